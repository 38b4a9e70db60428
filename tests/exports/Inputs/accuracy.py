"""Runs exports in f16 and bf16, and compares their error with that of PyTorch's own kernels.

PyTorch computes each of these ops in f32 from the rounded inputs, and rounds once. An error is
the root of the mean square of the distance from the unrounded answer.
"""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

SMALL = Path(__file__).parent / "small"
TYPES = ["f16", "bf16"]


def round_to(kind, values):
    values = np.asarray(values, np.float32)
    if kind == "f16":
        return values.astype(np.float16).astype(np.float32)
    bits = values.view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype(np.uint32).view(np.float32)


def export(name, kind):
    return re.sub("b?f16", kind, (SMALL / f"{name}.mlir").read_text())


def run(payload, *inputs):
    with tempfile.TemporaryDirectory() as folder:
        command = ["heddle", "run", "-", "--target=sm_90a", "--device=sim"]
        for position, values in enumerate(inputs):
            np.save(f"{folder}/{position}.npy", values)
            command += ["--input", f"{folder}/{position}.npy"]
        command += ["--output", f"{folder}/out.npy"]
        done = subprocess.run(command, input=payload, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return np.load(f"{folder}/out.npy").astype(np.float64)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


def layer_norm(x, weight, bias):
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


SOFTMAX_OP = """func.func @f(%x: tensor<2x4096xT>) -> tensor<2x4096xT> {
  %y = linalg.softmax dimension(1) ins(%x : tensor<2x4096xT>) outs(%x : tensor<2x4096xT>)
      -> tensor<2x4096xT>
  return %y : tensor<2x4096xT>
}"""

SOFTMAX_ON_BUFFERS = """func.func @f(%x: memref<2x4096xT>) {
  linalg.softmax dimension(1) ins(%x : memref<2x4096xT>) outs(%x : memref<2x4096xT>)
  return
}"""

AVERAGE_POOL = """func.func @f(%x: tensor<1x32x32x8xT>) -> tensor<1x2x2x8xT> {
  %zeros = arith.constant dense<0.0> : tensor<1x2x2x8xT>
  %window = tensor.empty() : tensor<16x16xT>
  %sum = linalg.pooling_nhwc_sum {strides = dense<16> : vector<2xi64>}
      ins(%x, %window : tensor<1x32x32x8xT>, tensor<16x16xT>)
      outs(%zeros : tensor<1x2x2x8xT>) -> tensor<1x2x2x8xT>
  %count = arith.constant dense<256.0> : tensor<1x2x2x8xT>
  %mean = arith.divf %sum, %count : tensor<1x2x2x8xT>
  return %mean : tensor<1x2x2x8xT>
}"""

CONVOLUTION = """func.func @f(%x: tensor<1x3x3x512xT>, %w: tensor<3x3x512x4xT>)
    -> tensor<1x1x1x4xT> {
  %zeros = arith.constant dense<0.0> : tensor<1x1x1x4xT>
  %y = linalg.conv_2d_nhwc_hwcf ins(%x, %w : tensor<1x3x3x512xT>, tensor<3x3x512x4xT>)
      outs(%zeros : tensor<1x1x1x4xT>) -> tensor<1x1x1x4xT>
  return %y : tensor<1x1x1x4xT>
}"""

MEAN_ON_BUFFERS = """func.func @f(%x: memref<4x4096xT>, %y: memref<4xT>) {
  %zero = arith.constant 0.0 : T
  %count = arith.constant 4096.0 : T
  linalg.fill ins(%zero : T) outs(%y : memref<4xT>)
  linalg.reduce { arith.addf } ins(%x : memref<4x4096xT>) outs(%y : memref<4xT>) dimensions = [1]
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
      outs(%y : memref<4xT>) {
  ^bb0(%sum: T):
    %mean = arith.divf %sum, %count : T
    linalg.yield %mean : T
  }
  return
}"""

MOVED = """func.func @f(%x: tensor<64x3xT>) -> tensor<2xT> {
  %squares = arith.mulf %x, %x : tensor<64x3xT>
  %empty = tensor.empty() : tensor<3x64xT>
  %rows = linalg.transpose ins(%squares : tensor<64x3xT>) outs(%empty : tensor<3x64xT>)
      permutation = [1, 0]
  %zero = arith.constant dense<0.0> : tensor<3xT>
  %sums = linalg.reduce {arith.addf} ins(%rows : tensor<3x64xT>) outs(%zero : tensor<3xT>)
      dimensions = [1]
  %some = tensor.extract_slice %sums[1] [2] [1] : tensor<3xT> to tensor<2xT>
  %norms = math.sqrt %some : tensor<2xT>
  return %norms : tensor<2xT>
}"""


class Accuracy(unittest.TestCase):
    def compare(self, payload, function, *inputs):
        """`payload` is the name of an export, or text with T for the type."""
        for kind in TYPES:
            with self.subTest(kind):
                text = payload.replace("T", kind) if "{" in payload else export(payload, kind)
                rounded = [round_to(kind, values) for values in inputs]
                exact = function(*(values.astype(np.float64) for values in rounded))
                ours = np.linalg.norm(run(text, *rounded).reshape(exact.shape) - exact)
                theirs = np.linalg.norm(round_to(kind, exact) - exact)
                print(f"{self.id()} in {kind}: {ours:.3g}, where PyTorch has {theirs:.3g}")
                self.assertLessEqual(ours, 3 * theirs)

    def test_ones(self):
        self.assertEqual(list(run(export("ones_sum", "bf16"), np.ones((2, 4096)))), [4096, 4096])

    def test_layer_norm(self):
        weight, bias = normal(4096, seed=1), normal(4096, seed=2)
        self.compare("layer_norm_4096_f16", layer_norm, normal(4, 4096) + 1, weight, bias)

    def test_layer_norm_whose_squares_overflow_f16(self):
        x = normal(4, 4096)
        x[:, 7] = 3000
        weight = np.where(np.arange(4096) == 7, 0.02, normal(4096, seed=1))
        self.compare("layer_norm_4096_f16", layer_norm, x, weight, normal(4096, seed=2) / 64)

    def test_softmax(self):
        self.compare("softmax", softmax, normal(37, 200) * 3)

    def test_softmax_op(self):
        self.compare(SOFTMAX_OP, softmax, normal(2, 4096))
        self.compare(SOFTMAX_ON_BUFFERS, softmax, normal(2, 4096))

    def test_global_pool_whose_sum_overflows_f16(self):
        self.compare("global_avg_pool_bf16", lambda x: x.mean((2, 3)), normal(1, 4, 56, 56) + 30)

    def test_pool_whose_sum_overflows_f16(self):
        x = normal(1, 32, 32, 8) * 20 + 300
        self.compare(AVERAGE_POOL, lambda x: x.reshape(2, 16, 2, 16, 8).mean((1, 3)), x)

    def test_norm_through_a_transpose_and_a_slice(self):
        self.compare(MOVED, lambda x: np.linalg.norm(x, axis=0)[1:], normal(64, 3) + 300)

    def test_bias_gradient(self):
        self.compare("bias_grad_bf16", lambda x: x.sum(0), normal(4096, 16))

    def test_convolution(self):
        x, w = normal(1, 3, 3, 512), normal(3, 3, 512, 4, seed=1)
        self.compare(CONVOLUTION, lambda x, w: np.tensordot(x, w, 3), x, w)

    def test_mean_on_buffers_whose_sum_overflows_f16(self):
        self.compare(MEAN_ON_BUFFERS, lambda x: x.mean(1), normal(4, 4096) + 30)


if __name__ == "__main__":
    unittest.main()
