// EXPECT: ok: two buffers per promoted operand and an unchanged result (or an error saying why the allocation cannot be multibuffered)
// RUN: not heddle apply %s 2>&1 | FileCheck %s
func.func @project(%x: tensor<48x24xf32>, %w: tensor<24x80xf32>, %y: tensor<48x80xf32>) -> tensor<48x80xf32> {
  %r = linalg.matmul ins(%x, %w : tensor<48x24xf32>, tensor<24x80xf32>)
                     outs(%y : tensor<48x80xf32>) -> tensor<48x80xf32>
  return %r : tensor<48x80xf32>
}

module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.consumed}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %t, %k = transform.structured.tile_using_for %mm tile_sizes [0, 0, 4] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %buf = transform.bufferization.one_shot_bufferize layout{IdentityLayoutMap} %root {bufferize_function_boundaries = true} : (!transform.any_op) -> !transform.any_op
    %fn = transform.structured.match ops{["func.func"]} in %buf : (!transform.any_op) -> !transform.any_op
    %m2 = transform.structured.match ops{["linalg.matmul"]} in %buf : (!transform.any_op) -> !transform.any_op
    %p = transform.structured.promote %m2 {operands_to_promote = [0, 1]} : (!transform.any_op) -> !transform.any_op
    %al = transform.structured.match ops{["memref.alloc"]} in %buf : (!transform.any_op) -> !transform.op<"memref.alloc">
    // CHECK: :[[#@LINE+1]]:{{[0-9]+}}: error: this allocation cannot be multibuffered: it is filled by a linalg.copy of a view, not by a memref.copy of the whole
    %mb = transform.memref.multibuffer %al {factor = 2 : i64} : (!transform.op<"memref.alloc">) -> !transform.any_op
    transform.yield
  }
}
