//===-- Launching ---------------------------------------------------------===//

// All that a call changes, on the caller's stack.
typedef struct {
  const NAME_module *module;
  const void *sizes;
  Stream stream;
  const void *const *arguments;
  void *workspace;
  size_t workspaceBytes;

  // A launch makes two passes, so that a wrong argument launches nothing.
  enum { kMeasuring, kChecking, kLaunching } pass;
  int64_t scratchBytes;
  heddle_status status;
} Call;

// One pass over the function: it places the arguments, and then the scratch
// buffers and the kernels of the first variant whose guards hold.
static void run(Call *call);

#define REFUSE(call, ...)                                                      \
  fail(&(call)->status, HEDDLE_INVALID_ARGUMENT, __VA_ARGS__)

static bool holds(Call *call, int64_t condition) {
  if (condition == kUndefined)
    REFUSE(call, "arithmetic on the sizes overflows 64 bits, or divides by 0");
  return call->status == HEDDLE_OK && condition;
}

// From the buffer's address to the end of its last element.
static int64_t countBytes(Call *call, const Buffer *buffer) {
  bool isEmpty = false;
  for (int i = 0; i < buffer->rank; ++i) {
    if (!holds(call, atMost(0, buffer->shape[i])))
      REFUSE(call, "dimension %d of '%s' has the negative size %" PRId64, i,
             buffer->name, buffer->shape[i]);
    isEmpty |= buffer->shape[i] == 0;
  }
  if (isEmpty)
    return 0;

  int64_t first = buffer->offset, last = buffer->offset;
  for (int i = 0; i < buffer->rank; ++i) {
    bool allowsAny = buffer->allowsAnyStride && buffer->allowsAnyStride[i];
    if (buffer->shape[i] > 1 && !allowsAny &&
        !holds(call, atMost(1, buffer->strides[i])))
      REFUSE(call,
             "dimension %d of '%s' needs a positive stride, but has %" PRId64,
             i, buffer->name, buffer->strides[i]);
    int64_t reach = mul(add(buffer->shape[i], -1), buffer->strides[i]);
    first = add(first, min(reach, 0));
    last = add(last, max(reach, 0));
  }
  if (!holds(call, atMost(0, first)))
    REFUSE(call, "'%s' has elements before its address: its offset is %" PRId64,
           buffer->name, buffer->offset);
  int64_t bytes = mul(add(last, 1), buffer->elementBytes);
  return holds(call, bytes) ? bytes : 0;
}

// Checks a buffer, and returns its address.
static uintptr_t place(Call *call, const Buffer *buffer) {
  int64_t bytes = countBytes(call, buffer), start = call->scratchBytes;
  if (buffer->kind == kScratch)
    call->scratchBytes = add(
        start, mul(ceildiv(bytes, kWorkspaceAlignment), kWorkspaceAlignment));
  if (!holds(call, atMost(call->scratchBytes, PTRDIFF_MAX)))
    REFUSE(call, "the workspace is too large for this host");
  if (call->pass == kMeasuring)
    return 0;

  uintptr_t address =
      buffer->kind == kArgument   ? (uintptr_t)call->arguments[buffer->index]
      : buffer->kind == kConstant ? call->module->constants[buffer->index]
                                  : (uintptr_t)call->workspace + (size_t)start;
  if (!address && bytes == 0)
    return call->module->nowhere;
  if (buffer->kind != kArgument)
    return address;
  if (!address)
    REFUSE(call, "'%s' is null, but must hold %" PRId64 " bytes", buffer->name,
           bytes);
  if (address % (unsigned)buffer->alignment != 0)
    REFUSE(call, "'%s' must be aligned to %d bytes, but is at 0x%" PRIxPTR,
           buffer->name, buffer->alignment, address);
  return address;
}

static void checkLaunch(Call *call, const Launch *launch) {
  const Kernel *kernel = &kernels[launch->kernel];
  for (int axis = 0; axis < 3; ++axis) {
    int64_t blocks = launch->grid[axis];
    if (!holds(call, atMost(0, blocks)) || blocks > INT32_MAX ||
        !holds(call, equal(mod(blocks, kernel->cluster[axis]), 0)))
      REFUSE(call,
             "these sizes give %s a grid of %" PRId64 " blocks along %c, which "
             "must be whole clusters and under 2^31",
             kernel->name, blocks, "xyz"[axis]);
  }
  // Only to see that each is defined: `min` is undefined if an operand is.
  int64_t least = 0;
  for (int i = 0; i < kernel->parameterCount; ++i) {
    const Parameter *parameter = &launch->parameters[i];
    const TensorMap *map = &parameter->map;
    least = min(least, min(parameter->value, map->offsetBytes));
    for (int j = 0; j < map->rank; ++j)
      least = min(least, min(map->sizes[j], j ? map->strideBytes[j - 1] : 0));
  }
  holds(call, least);
}

static void enqueue(Call *call, const Launch *launch) {
  const Kernel *kernel = &kernels[launch->kernel];
  ParameterBytes bytes[kMostParameters];
  void *addresses[kMostParameters] = {0};
  for (int i = 0; i < kernel->parameterCount; ++i) {
    const Parameter *parameter = &launch->parameters[i];
    if (parameter->kind == kPointer)
      bytes[i].pointer = parameter->buffer;
    else if (parameter->kind == kScalar)
      bytes[i].scalar = parameter->value;
    else
      encodeTensorMap(&call->status, parameter->buffer, &parameter->map,
                      &bytes[i]);
    addresses[i] = &bytes[i];
  }
  launchKernel(&call->status, kernel, &call->module->kernels[launch->kernel],
               launch->grid, call->stream, addresses);
}

// A kernel whose grid is empty is not launched.
static void launch(Call *call, const Launch *launch) {
  if (call->pass != kLaunching)
    checkLaunch(call, launch);
  else if (launch->grid[0] && launch->grid[1] && launch->grid[2])
    enqueue(call, launch);
}

static bool makePass(Call *call) {
  call->scratchBytes = 0;
  if (call->module)
    run(call);
  else
    REFUSE(call, "'module' is null; NAME_load gives one");
  return call->status == HEDDLE_OK;
}

static heddle_status measure(Call *call, size_t *bytes) {
  call->pass = kMeasuring;
  if (bytes)
    *bytes = makePass(call) ? (size_t)call->scratchBytes : 0;
  else
    REFUSE(call, "'bytes' is null");
  return call->status;
}

static heddle_status checkAndLaunch(Call *call) {
  call->pass = kChecking;
  if (makePass(call) && call->scratchBytes > 0) {
    size_t given = call->workspace ? call->workspaceBytes : 0;
    if (given < (size_t)call->scratchBytes)
      REFUSE(call,
             "the workspace must have %" PRId64
             " bytes, but has %zu; ask NAME_workspace_size",
             call->scratchBytes, given);
    if ((uintptr_t)call->workspace % kWorkspaceAlignment != 0)
      REFUSE(call, "the workspace must be aligned to %d bytes, but is at %p",
             kWorkspaceAlignment, call->workspace);
  }
  // It may be anything where none is needed.
  if (call->scratchBytes == 0)
    call->workspace = NULL;

  Visit visit;
  if (call->status == HEDDLE_OK &&
      enter(&call->status, &call->module->gpu, &visit)) {
    call->pass = kLaunching;
    makePass(call);
    leave(&call->status, visit);
  }
  return call->status;
}
