//===-- Loading -----------------------------------------------------------===//

// Nothing in it changes between loading and unloading.
struct NAME_module {
  Gpu gpu;
  LoadedKernel kernels[COUNT(kernels)];
  uintptr_t constants[COUNT(constants)];
  // Where an empty buffer lies if it has no address: a tensor map needs one.
  uintptr_t nowhere;
};

static void fill(heddle_status *status, NAME_module *module) {
  // A function with nothing to compute has no code.
  if (kernels[0].name)
    loadCode(status, &module->gpu);
  for (size_t i = 0; kernels[i].name; ++i)
    loadKernel(status, &module->gpu, &kernels[i], &module->kernels[i]);
  module->nowhere = allocate(status, 1);
  for (size_t i = 0; constants[i].contents; ++i) {
    if (constants[i].bytes == 0)
      continue;
    module->constants[i] = allocate(status, constants[i].bytes);
    upload(status, module->constants[i], &constants[i]);
  }
}

// Gives back as much as `fill` took.
static void drain(heddle_status *status, const NAME_module *module) {
  for (size_t i = 0; constants[i].contents; ++i)
    if (module->constants[i])
      release(status, module->constants[i]);
  if (module->nowhere)
    release(status, module->nowhere);
  if (module->gpu.code)
    unloadCode(status, &module->gpu);
}

heddle_status NAME_load(NAME_module **module) {
  heddle_status status = HEDDLE_OK;
  if (!module) {
    fail(&status, HEDDLE_INVALID_ARGUMENT, "'module' is null");
    return status;
  }
  *module = NULL;
  NAME_module *loaded = calloc(1, sizeof *loaded);
  if (!loaded) {
    fail(&status, HEDDLE_OUT_OF_MEMORY, "the host is out of memory");
    return status;
  }

  Visit visit;
  openGpu(&status, &loaded->gpu);
  if (enter(&status, &loaded->gpu, &visit)) {
    fill(&status, loaded);
    if (status != HEDDLE_OK)
      drain(&status, loaded);
    leave(&status, visit);
  }
  if (status == HEDDLE_OK) {
    *module = loaded;
  } else {
    closeGpu(&status, &loaded->gpu);
    free(loaded);
  }
  return status;
}

heddle_status NAME_unload(NAME_module *module) {
  heddle_status status = HEDDLE_OK;
  if (!module)
    return status;
  Visit visit;
  if (enter(&status, &module->gpu, &visit)) {
    drain(&status, module);
    leave(&status, visit);
  }
  closeGpu(&status, &module->gpu);
  free(module);
  return status;
}
