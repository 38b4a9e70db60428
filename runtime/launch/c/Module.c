// Puts a function's code and constants on a GPU, and takes them off again.

#include "runtime/launch/c/Launcher.h"

#include <string.h>

HEDDLE_SHARED bool launcherSuits(const char *target, const char *architecture) {
  if (strncmp(target, "sm_", 3) != 0 || strncmp(architecture, "sm_", 3) != 0)
    return strcmp(target, architecture) == 0;
  // PTX runs on every later GPU, unless its target ends in "a". For Heddle,
  // sm_90 means sm_90a.
  char *suffix;
  long needed = strtol(target + 3, &suffix, 10);
  long found = strtol(architecture + 3, NULL, 10);
  return *suffix || needed == 90 ? found == needed : found >= needed;
}

static void fill(Outcome *outcome, Module *module) {
  const Function *function = module->function;
  const Driver *driver = module->driver;
  // A function with nothing to compute has no code.
  if (function->kernelCount > 0)
    module->code = driver->loadCode(outcome, &module->gpu, function);
  for (int i = 0; i < function->kernelCount && outcome->status == kOk; ++i) {
    const Kernel *kernel = &function->kernels[i];
    module->kernels[i].multiprocessors = module->gpu.multiprocessors;
    driver->loadKernel(outcome, &module->gpu, module->code, kernel,
                       &module->kernels[i]);
    if (outcome->status != kOk)
      launcherAppend(outcome->message, kMessageBytes,
                     " (loading the kernel '%s')", kernel->name);
  }
  module->nowhere = driver->allocate(outcome, 1);
  for (int i = 0; i < function->bufferCount; ++i) {
    const Buffer *buffer = &function->buffers[i];
    if (buffer->contentBytes == 0)
      continue;
    module->constants[i] = driver->allocate(outcome, buffer->contentBytes);
    driver->upload(outcome, module->constants[i], buffer->contents,
                   buffer->contentBytes);
  }
}

// Gives back as much as `fill` took.
static void drain(Outcome *outcome, const Module *module) {
  const Driver *driver = module->driver;
  for (int i = 0; i < module->function->bufferCount; ++i)
    if (module->constants[i])
      driver->release(outcome, module->constants[i]);
  if (module->nowhere)
    driver->release(outcome, module->nowhere);
  if (module->code)
    driver->unloadCode(outcome, module->code);
}

static void destroy(Outcome *outcome, Module *module) {
  module->driver->close(outcome, &module->gpu);
  free(module->kernels);
  free(module->constants);
  free(module);
}

static void *allocateZeros(Outcome *outcome, int count, size_t bytesEach) {
  void *memory = calloc(count > 0 ? (size_t)count : 1, bytesEach);
  if (!memory)
    launcherFail(outcome, kOutOfMemory, "the host is out of memory");
  return memory;
}

HEDDLE_SHARED Module *launcherLoad(Outcome *outcome, const Function *function,
                                   const Driver *driver) {
  Module *module = allocateZeros(outcome, 1, sizeof *module);
  if (!module)
    return NULL;
  module->function = function;
  module->driver = driver;
  module->kernels =
      allocateZeros(outcome, function->kernelCount, sizeof *module->kernels);
  module->constants =
      allocateZeros(outcome, function->bufferCount, sizeof *module->constants);

  Gpu *gpu = &module->gpu;
  driver->open(outcome, gpu);
  driver->identify(outcome, gpu);
  if (!launcherSuits(function->target, gpu->architecture))
    launcherFail(
        outcome, kUnsupportedGpu,
        "code for %s does not run on the %s (%s); compile for that GPU",
        function->target, gpu->name, gpu->architecture);
  int before = 0;
  if (driver->enter(outcome, gpu, &before)) {
    fill(outcome, module);
    if (outcome->status != kOk)
      drain(outcome, module);
    driver->leave(outcome, gpu, before);
  }
  if (outcome->status == kOk)
    return module;
  destroy(outcome, module);
  return NULL;
}

HEDDLE_SHARED void launcherUnload(Outcome *outcome, Module *module) {
  int before = 0;
  if (module->driver->enter(outcome, &module->gpu, &before)) {
    drain(outcome, module);
    module->driver->leave(outcome, &module->gpu, before);
  }
  destroy(outcome, module);
}
