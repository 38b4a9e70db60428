//===-- Errors ------------------------------------------------------------===//

static _Thread_local char lastError[2048];

const char *NAME_error(void) { return lastError; }

// Sets the status and the message, unless an earlier failure has.
#ifdef __GNUC__
__attribute__((format(printf, 3, 4)))
#endif
static void fail(heddle_status *status, heddle_status failure,
                 const char *format, ...) {
  if (*status != HEDDLE_OK)
    return;
  *status = failure;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(lastError, sizeof lastError, format, arguments);
  va_end(arguments);
}

// Calls the driver, unless something has failed. True if all is still well.
#define TRY(status, function, ...)                                             \
  (*(status) == HEDDLE_OK && check(status, function(__VA_ARGS__), #function))
