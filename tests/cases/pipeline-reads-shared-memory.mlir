// EXPECT: ok: the loop is pipelined or left alone (or an error saying that it holds no copy into shared memory)
// RUN: not heddle apply %s 2>&1 | FileCheck %s
!op = !transform.any_op
#wg = #gpu.address_space<workgroup>
module attributes {transform.with_named_sequence, gpu.container_module} {
func.func @f(%s: memref<64xf32, #wg>, %o: memref<64xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c64 = arith.constant 60 : index
  %z = arith.constant 0.0 : f32
  scf.for %i = %c0 to %c64 step %c1 {
    %v = vector.transfer_read %s[%i], %z : memref<64xf32, #wg>, vector<4xf32>
    vector.transfer_write %v, %o[%i] : vector<4xf32>, memref<64xf32>
  }
  return
}
transform.named_sequence @__transform_main(%r: !op {transform.readonly}) {
  %l = transform.structured.match ops{["scf.for"]} in %r : (!op) -> !op
  // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: this loop holds no copy into shared memory, so there is nothing to pipeline
  %p = transform.nvgpu.pipeline_shared_memory_copies failures(propagate) %l {depth = 2} : (!op) -> !op
  transform.yield
}
}
