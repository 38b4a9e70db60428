// Runs matmul.mlir on an NVIDIA GPU, with nothing but the driver:
//
//     heddle compile matmul.mlir --target sm_90a -o matmul
//     cc main.c matmul/matmul.c -Imatmul -I/usr/local/cuda/include -lcuda

#include "matmul.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { M = 256, N = 512, K = 320 };

// The bits of two f16 numbers.
enum { kOne = 0x3c00, kThreeHundredAndTwenty = 0x5d00 };

static void checkCuda(CUresult result) {
  if (result != CUDA_SUCCESS) {
    fprintf(stderr, "CUDA error %d\n", (int)result);
    exit(1);
  }
}

static void checkHeddle(heddle_status status) {
  if (status != HEDDLE_OK) {
    fprintf(stderr, "%s\n", matmul_error());
    exit(1);
  }
}

int main(void) {
  CUdevice device;
  CUcontext context;
  CUstream stream;
  checkCuda(cuInit(0));
  checkCuda(cuDeviceGet(&device, 0));
  checkCuda(cuDevicePrimaryCtxRetain(&context, device));
  checkCuda(cuCtxSetCurrent(context));
  checkCuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));

  matmul_module *module;
  size_t workspaceBytes;
  checkHeddle(matmul_load(&module));
  checkHeddle(matmul_workspace_size(module, &workspaceBytes));

  static uint16_t ones[K * N], product[M * N];
  for (int i = 0; i < K * N; ++i)
    ones[i] = kOne;
  CUdeviceptr a, b, c, workspace = 0;
  checkCuda(cuMemAlloc(&a, sizeof *ones * M * K));
  checkCuda(cuMemAlloc(&b, sizeof ones));
  checkCuda(cuMemAlloc(&c, sizeof product));
  if (workspaceBytes > 0)
    checkCuda(cuMemAlloc(&workspace, workspaceBytes));
  checkCuda(cuMemcpyHtoDAsync(a, ones, sizeof *ones * M * K, stream));
  checkCuda(cuMemcpyHtoDAsync(b, ones, sizeof ones, stream));

  checkHeddle(matmul_launch(module, (void *)a, (void *)b, (void *)c,
                            (void *)workspace, workspaceBytes, stream));

  checkCuda(cuMemcpyDtoHAsync(product, c, sizeof product, stream));
  checkCuda(cuStreamSynchronize(stream));
  checkHeddle(matmul_unload(module));

  int right = 0;
  for (int i = 0; i < M * N; ++i)
    right += product[i] == kThreeHundredAndTwenty;
  printf("%d of %d elements are right\n", right, M * N);
  return right != M * N;
}
