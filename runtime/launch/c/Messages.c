// The words of a failure.

#include "runtime/launch/c/Launcher.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

HEDDLE_SHARED void launcherFail(Outcome *outcome, Status status,
                                const char *format, ...) {
  if (outcome->status != kOk)
    return;
  outcome->status = status;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(outcome->message, kMessageBytes, format, arguments);
  va_end(arguments);
}

HEDDLE_SHARED void launcherAppend(char *text, size_t bytes, const char *format,
                                  ...) {
  size_t length = strlen(text);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text + length, bytes - length, format, arguments);
  va_end(arguments);
}

HEDDLE_SHARED const char *launcherFormatList(char text[kListBytes],
                                             const int64_t *slots,
                                             const Size *sizes, int count) {
  text[0] = '[';
  text[1] = '\0';
  for (int i = 0; i < count; ++i)
    launcherAppend(text, kListBytes, "%s%" PRId64, i ? ", " : "",
                   getValue(slots, sizes[i]));
  launcherAppend(text, kListBytes, "]");
  return text;
}
