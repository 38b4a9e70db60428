// A softmax, a long sum of bf16, and a padded transpose, with a result each.
func.func @plain(%x: tensor<37x300xf32>, %y: tensor<37x4096xbf16>) -> (tensor<37x300xf32>, tensor<37xbf16>, tensor<303x40xf32>) {
  %blank = tensor.empty() : tensor<37x300xf32>
  %softmax = linalg.softmax dimension(1) ins(%x : tensor<37x300xf32>) outs(%blank : tensor<37x300xf32>) -> tensor<37x300xf32>

  %zeros = arith.constant dense<0.0> : tensor<37xbf16>
  %sums = linalg.reduce { arith.addf } ins(%y : tensor<37x4096xbf16>) outs(%zeros : tensor<37xbf16>) dimensions = [1]

  %one = arith.constant 1.0 : f32
  %tall = tensor.empty() : tensor<300x37xf32>
  %transposed = linalg.transpose ins(%x : tensor<37x300xf32>) outs(%tall : tensor<300x37xf32>) permutation = [1, 0]
  %padded = tensor.pad %transposed low[1, 2] high[2, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %one : f32
  } : tensor<300x37xf32> to tensor<303x40xf32>
  return %softmax, %sums, %padded : tensor<37x300xf32>, tensor<37xbf16>, tensor<303x40xf32>
}
