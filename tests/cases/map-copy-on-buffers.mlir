// EXPECT: error: map_copy_to_threads needs a copy on tensors
// RUN: not heddle apply %s 2>&1 | FileCheck %s
!op = !transform.any_op
#wg = #gpu.address_space<workgroup>
module attributes {transform.with_named_sequence, gpu.container_module} {
func.func @f(%g: memref<128x32xf16>, %s: memref<128x32xf16, #wg>) {
  linalg.copy ins(%g : memref<128x32xf16>) outs(%s : memref<128x32xf16, #wg>)
  return
}
transform.named_sequence @__transform_main(%r: !op {transform.readonly}) {
  %c = transform.structured.match ops{["linalg.copy"]} in %r : (!op) -> !op
  // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: map_copy_to_threads needs a linalg.copy on tensors, but this one is on buffers
  %f, %t = transform.structured.gpu.map_copy_to_threads %c total_num_threads = 128 desired_bit_alignment = 128 : (!op) -> (!op, !op)
  transform.yield
}
}
