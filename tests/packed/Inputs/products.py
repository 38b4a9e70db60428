"""Products of quantized operands, against NumPy."""

import unittest

import numpy as np
from harness import check, draw, random, run

GROUPS = """
func.func @f(%a: tensor<?x3x32xf16>, %q: tensor<40x3x32xi4>, %scale: tensor<40x3xf16>,
             %c: tensor<?x40xf32>) -> tensor<?x40xf32> {
  %empty = tensor.empty() : tensor<40x3x32xf16>
  %w = linalg.generic {iterator_types = ["parallel", "parallel", "parallel"],
      indexing_maps = [affine_map<(n, g, k) -> (n, g, k)>, affine_map<(n, g, k) -> (n, g)>,
                       affine_map<(n, g, k) -> (n, g, k)>]}
      ins(%q, %scale : tensor<40x3x32xi4>, tensor<40x3xf16>) outs(%empty : tensor<40x3x32xf16>) {
  ^bb0(%code: i4, %s: f16, %old: f16):
    %x = arith.sitofp %code : i4 to f16
    %y = arith.mulf %x, %s : f16
    linalg.yield %y : f16
  } -> tensor<40x3x32xf16>
  %d = linalg.contract indexing_maps = [affine_map<(m, n, g, k) -> (m, g, k)>,
      affine_map<(m, n, g, k) -> (n, g, k)>, affine_map<(m, n, g, k) -> (m, n)>]
      ins(%a, %w : tensor<?x3x32xf16>, tensor<40x3x32xf16>) outs(%c : tensor<?x40xf32>)
      -> tensor<?x40xf32>
  return %d : tensor<?x40xf32>
}"""

MICROSCALED = """
func.func @f(%a: tensor<9x2x32xf4E2M1FN>, %b: tensor<7x2x32xf4E2M1FN>, %sa: tensor<9x2xf8E8M0FNU>,
             %sb: tensor<7x2xf8E8M0FNU>, %c: tensor<9x7xf32>) -> tensor<9x7xf32> {
  %d = linalg.generic {iterator_types = ["parallel", "parallel", "reduction", "reduction"],
      indexing_maps = [affine_map<(m, n, g, k) -> (m, g, k)>, affine_map<(m, n, g, k) -> (n, g, k)>,
                       affine_map<(m, n, g, k) -> (m, g)>, affine_map<(m, n, g, k) -> (n, g)>,
                       affine_map<(m, n, g, k) -> (m, n)>]}
      ins(%a, %b, %sa, %sb : tensor<9x2x32xf4E2M1FN>, tensor<7x2x32xf4E2M1FN>,
                             tensor<9x2xf8E8M0FNU>, tensor<7x2xf8E8M0FNU>)
      outs(%c : tensor<9x7xf32>) {
  ^bb0(%x: f4E2M1FN, %y: f4E2M1FN, %s: f8E8M0FNU, %t: f8E8M0FNU, %sum: f32):
    %left = arith.scaling_extf %x, %s : f4E2M1FN, f8E8M0FNU to f32
    %right = arith.scaling_extf %y, %t : f4E2M1FN, f8E8M0FNU to f32
    %product = arith.mulf %left, %right : f32
    %next = arith.addf %sum, %product : f32
    linalg.yield %next : f32
  } -> tensor<9x7xf32>
  return %d : tensor<9x7xf32>
}"""


def draw_scales(*shape):
    return 2.0 ** random.integers(-2, 3, shape)


def draw_any(element, *shape):
    is_packed = element in ("i4", "i2", "f4E2M1FN")
    return np.float32(draw(element, *shape) if is_packed else draw_scales(*shape))


class Products(unittest.TestCase):
    def compare(self, payload, inputs, wanted, *options):
        """All sums are exact."""
        np.testing.assert_array_equal(run(payload, *inputs), wanted)
        check(payload, *options)

    def test_weights_with_a_scale_for_each_group(self):
        a, q, scale = np.float16(draw("i4", 5, 3, 32)), draw("i4", 40, 3, 32), draw_scales(40, 3)
        wanted = np.einsum("mgk,ngk,ng->mn", a, q, scale)
        self.compare(GROUPS, [a, q, scale, np.zeros((5, 40))], wanted, "--shape=arg0_0=5")

    def test_microscaled_operands(self):
        a, b = draw("f4E2M1FN", 9, 2, 32), draw("f4E2M1FN", 7, 2, 32)
        inputs = [a, b, draw_scales(9, 2), draw_scales(7, 2)]
        wanted = np.einsum("mgk,ngk,mg,ng->mn", *inputs)
        self.compare(MICROSCALED, [*inputs, np.zeros((9, 7))], wanted)

    def test_named_products_with_odd_rows(self):
        for x, y, z in (
            ("i4", "i4", "i32"),
            ("f16", "i2", "f32"),
            ("f4E2M1FN", "f4E2M1FN", "f32"),
            ("f8E4M3FN", "f8E8M0FNU", "f32"),
            ("f8E8M0FNU", "f8E8M0FNU", "f32"),
        ):
            a, b, c = f"tensor<19x35x{x}>", f"tensor<35x21x{y}>", f"tensor<19x21x{z}>"
            payload = f"""func.func @f(%a: {a}, %b: {b}, %c: {c}) -> {c} {{
              %d = linalg.matmul ins(%a, %b : {a}, {b}) outs(%c : {c}) -> {c}
              return %d : {c}
            }}"""
            a, b = draw_any(x, 19, 35), draw_any(y, 35, 21)
            with self.subTest(f"{x} times {y}"):
                self.compare(payload, [a, b, np.zeros((19, 21))], a @ b)


unittest.main()
