"""Kernels as PyTorch operators, on CPU tensors in the simulator."""

import unittest

import heddle
import torch
from heddle.torch import custom_op
from torch._dynamo.testing import CompileCounterWithBackend
from torch.testing import assert_close

SUM_AND_PRODUCT = """
!t = tensor<?xf32>
func.func @both(%x: !t, %y: !t) -> (!t, !t) {
  %sum = linalg.add ins(%x, %y : !t, !t) outs(%x : !t) -> !t
  %product = linalg.mul ins(%x, %y : !t, !t) outs(%x : !t) -> !t
  return %sum, %product : !t, !t
}"""

# The result has min(ceildiv(n, 2), 5) elements.
EVEN_ELEMENTS = """
func.func @even(%x: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xf32>
  %count = affine.min affine_map<()[n] -> (n ceildiv 2, 5)>()[%n]
  %y = tensor.extract_slice %x[0] [%count] [2] : tensor<?xf32> to tensor<?xf32>
  return %y : tensor<?xf32>
}"""

ACCUMULATE = """
#same = affine_map<(i) -> (i)>
func.func @accumulate(%x: memref<?xf32>, %factor: f32, %shift: i32, %y: memref<?xf32>) {
  linalg.generic {indexing_maps = [#same, #same], iterator_types = ["parallel"]}
      ins(%x : memref<?xf32>) outs(%y : memref<?xf32>) {
  ^bb0(%element: f32, %old: f32):
    %scaled = arith.mulf %element, %factor : f32
    %float = arith.sitofp %shift : i32 to f32
    %shifted = arith.addf %scaled, %float : f32
    %new = arith.addf %old, %shifted : f32
    linalg.yield %new : f32
  }
  return
}"""

NARROW = """
func.func @narrow(%x: tensor<?x?xi4>) -> tensor<?x?xi2> {
  %y = arith.trunci %x : tensor<?x?xi4> to tensor<?x?xi2>
  return %y : tensor<?x?xi2>
}"""


def build(payload, name, **options):
    return custom_op(heddle.compile(payload, target="sm_80"), name, **options)


def count(size):
    return torch.arange(size, dtype=torch.float32)


class CustomOp(unittest.TestCase):
    def compile_once(self, function):
        """The test fails if the function's graph breaks, or is compiled a second time."""
        counter = CompileCounterWithBackend("aot_eager")
        self.addCleanup(lambda: self.assertEqual(counter.frame_count, 1))
        return torch.compile(function, backend=counter, fullgraph=True, dynamic=True)

    def test_several_results(self):
        both = build(SUM_AND_PRODUCT, "both")
        torch.library.opcheck(both, (count(4), count(4) + 1))
        compiled = self.compile_once(lambda x: torch.cat(torch.ops.heddle.both(x, x + 1)))
        for x in (count(3), count(9)):
            assert_close(compiled(x), torch.cat([2 * x + 1, x * (x + 1)]))

    def test_a_results_size_is_an_expression(self):
        even = build(EVEN_ELEMENTS, "tests::even")
        torch.library.opcheck(even, (count(7),))
        compiled = self.compile_once(lambda x: (y := even(x)) + y.shape[0])
        for size in (5, 8, 30):
            wanted = count(size)[:10:2]
            assert_close(compiled(count(size)), wanted + len(wanted))

    def test_scalars_and_a_written_memref(self):
        accumulate = build(ACCUMULATE, "accumulate")
        torch.library.opcheck(accumulate, (count(4), 0.5, 3, count(4)))

        def twice(x, shift, y):
            accumulate(x, 0.5, shift, y)
            between = y.clone()
            accumulate(x, 2, shift, y)
            return between

        compiled = self.compile_once(twice)
        for size, shift in ((4, 3), (6, 7)):
            x, y = count(size), torch.ones(size)
            assert_close(compiled(x, shift, y), 1 + x / 2 + shift)
            assert_close(y, 1 + 2.5 * x + 2 * shift)

    def test_scalars_as_tensors(self):
        accumulate, y = build(ACCUMULATE, "from_tensors", tensor_scalars=True), torch.zeros(4)
        accumulate(count(4), torch.tensor(2.0), torch.tensor(1, dtype=torch.int32), y)
        assert_close(y, 2 * count(4) + 1)

    def test_packed_bytes(self):
        narrow = build(NARROW, "narrow")
        x = torch.tensor([[0x10, 0x32], [0x33, 0x00]], dtype=torch.uint8)
        self.assertEqual(narrow(x).tolist(), [[0xE4], [0x0F]])
        torch.library.opcheck(narrow, (x,))

    def test_a_gradient_can_be_registered(self):
        both, x = build(SUM_AND_PRODUCT, "with_gradient"), count(3).requires_grad_()
        both.register_autograd(lambda _, of_sum, of_product: (of_sum, of_sum))
        both(x, x)[0].sum().backward()
        assert_close(x.grad, torch.full((3,), 2.0))

    def test_wrong_arguments_are_named_when_traced(self):
        both, x = build(SUM_AND_PRODUCT, "traced"), count(4).to("meta")
        for other, error, message in (
            (x.half(), heddle.ArgumentError, "must be of float32"),
            (x[None], heddle.ArgumentError, r"must have the shape .*, but has \[1, 4\]"),
            (x[1:], RuntimeError, r"must have the shape \[4\], but has \[3\]"),
        ):
            with self.assertRaisesRegex(error, rf"\('arg1'\) {message}"):
                both(x, other)

    def test_a_wrong_kernel_or_name(self):
        with self.assertRaisesRegex(TypeError, "the kernel must be from heddle.compile"):
            custom_op(SUM_AND_PRODUCT, "text")
        with self.assertRaisesRegex(ValueError, "the name must be like"):
            build(SUM_AND_PRODUCT, "my op")


unittest.main()
