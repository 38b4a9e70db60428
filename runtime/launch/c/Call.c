// Picks a call's variant, checks its arguments, and queues its kernels.

#include "runtime/launch/c/Launcher.h"

#include <inttypes.h>
#include <string.h>

// Null if all hold.
static const Guard *findFailedGuard(Call *call, const Variant *variant) {
  for (int i = 0; i < variant->guardCount; ++i)
    if (!holds(call, getValue(call->slots, variant->guards[i].condition)))
      return &variant->guards[i];
  return NULL;
}

static const Variant *pickVariant(Call *call) {
  const Function *function = call->function;
  for (int i = 0; i < function->variantCount; ++i)
    if (!findFailedGuard(call, &function->variants[i]))
      return &function->variants[i];
  if (call->outcome.status != kOk)
    return NULL;

  char text[kMessageBytes] = "";
  for (int i = 0; i < function->sizeCount; ++i)
    launcherAppend(text, sizeof text, "%s%s = %" PRId64, i ? ", " : ": ",
                   function->sizeNames[i], call->sizes[i]);
  for (int i = 0; i < function->variantCount; ++i) {
    const char *need = findFailedGuard(call, &function->variants[i])->need;
    if (i == 0 || !strstr(text, need))
      launcherAppend(text, sizeof text, "%s%s", i ? ", or " : "; it needs ",
                     need);
  }
  HEDDLE_REFUSE(call, "no variant serves these sizes%s", text);
  return NULL;
}

static void checkDefined(Call *call, const Size *sizes, int count) {
  for (int i = 0; i < count; ++i)
    holds(call, getValue(call->slots, sizes[i]));
}

static void checkKernel(Call *call, const Kernel *kernel) {
  checkDefined(call, kernel->grid, 3);
  for (int axis = 0; axis < 3; ++axis) {
    int64_t blocks = getValue(call->slots, kernel->grid[axis]);
    if (blocks < 0 || blocks > INT32_MAX || blocks % kernel->cluster[axis] != 0)
      HEDDLE_REFUSE(call,
                    "these sizes give %s a grid of %" PRId64 " blocks along "
                    "%c, which must be whole clusters of %u and under 2^31",
                    kernel->name, blocks, "xyz"[axis], kernel->cluster[axis]);
    // Its parameters will not be needed.
    if (blocks == 0)
      return;
  }
  for (int i = 0; i < kernel->parameterCount; ++i) {
    const Parameter *parameter = &kernel->parameters[i];
    checkDefined(call, &parameter->value, 1);
    if (parameter->kind == kTensorMap) {
      checkDefined(call, parameter->map->sizes, parameter->map->rank);
      checkDefined(call, parameter->map->strideBytes, parameter->map->rank - 1);
    }
  }
}

HEDDLE_SHARED const Variant *launcherPlan(Call *call) {
  const Variant *variant =
      launcherMeasureBuffers(call) ? pickVariant(call) : NULL;
  if (!variant)
    return NULL;
  int64_t bytes = getValue(call->slots, variant->workspaceBytes);
  if (!holds(call, compute(kAtMost, bytes, PTRDIFF_MAX)))
    HEDDLE_REFUSE(call, "the workspace is too large for this host");
  for (int i = 0; i < variant->kernelCount; ++i)
    checkKernel(call, &call->function->kernels[variant->firstKernel + i]);
  return call->outcome.status == kOk ? variant : NULL;
}

static void setAddress(Call *call, Place *place, uintptr_t address) {
  const Buffer *buffer = place->buffer;
  if (!address && place->end > 0)
    HEDDLE_REFUSE(call, "%s is null, but must hold %" PRId64 " bytes",
                  buffer->name, place->end);
  if (address % (uint64_t)buffer->alignment != 0)
    HEDDLE_REFUSE(
        call, "%s must be aligned to %" PRId64 " bytes, but is at 0x%" PRIxPTR,
        buffer->name, buffer->alignment, address);
  place->address = address ? address : call->module->nowhere;
}

// A kernel whose grid is empty is not launched.
static void enqueue(Call *call, int position, void *stream) {
  const Driver *driver = call->module->driver;
  const Kernel *kernel = &call->function->kernels[position];
  unsigned grid[3];
  for (int axis = 0; axis < 3; ++axis) {
    grid[axis] = (unsigned)getValue(call->slots, kernel->grid[axis]);
    if (grid[axis] == 0)
      return;
  }
  for (int i = 0; i < kernel->parameterCount; ++i) {
    const Parameter *parameter = &kernel->parameters[i];
    Argument *argument = &call->arguments[i];
    call->argumentAddresses[i] = argument;
    int64_t value = getValue(call->slots, parameter->value);
    if (parameter->kind == kScalar) {
      argument->scalar = value;
      continue;
    }
    uintptr_t address =
        call->places[parameter->buffer].address + (uintptr_t)value;
    if (parameter->kind == kPointer)
      argument->pointer = address;
    else
      driver->encodeTensorMap(&call->outcome, parameter->map, call->slots,
                              address, argument);
  }
  driver->launch(&call->outcome, kernel, &call->module->kernels[position], grid,
                 stream, call->argumentAddresses);
  if (call->outcome.status != kOk)
    launcherAppend(call->outcome.message, kMessageBytes,
                   " (launching the kernel '%s')", kernel->name);
}

HEDDLE_SHARED void launcherLaunch(Call *call, void *workspace,
                                  size_t workspaceBytes, void *stream) {
  const Variant *variant = launcherPlan(call);
  if (!variant)
    return;
  const Module *module = call->module;
  const int count = call->function->bufferCount;
  for (int i = 0; i < count; ++i)
    setAddress(call, &call->places[i],
               i < call->pointerCount ? (uintptr_t)call->pointers[i]
                                      : module->constants[i]);

  const Size one = {.constant = 1};
  const Buffer scratch = {.name = "the workspace",
                          .isWritten = true,
                          .elementBytes = 1,
                          .alignment = kWorkspaceAlignment,
                          .rank = 1,
                          .shape = &variant->workspaceBytes,
                          .strides = &one};
  const int64_t needed = getValue(call->slots, variant->workspaceBytes);
  const size_t given = workspace ? workspaceBytes : 0;
  if (given < (size_t)needed)
    HEDDLE_REFUSE(call,
                  "at these sizes the workspace must have %" PRId64
                  " bytes, but has %zu",
                  needed, given);
  call->places[count] = (Place){.buffer = &scratch, .end = needed};
  // It may be anything where none is needed.
  setAddress(call, &call->places[count], needed ? (uintptr_t)workspace : 0);
  launcherCheckOverlaps(call, count + 1);
  call->places[count].buffer = NULL;

  int before = 0;
  if (!module->driver->enter(&call->outcome, &module->gpu, &before))
    return;
  for (int i = 0; i < variant->kernelCount && call->outcome.status == kOk; ++i)
    enqueue(call, variant->firstKernel + i, stream);
  module->driver->leave(&call->outcome, &module->gpu, before);
}
