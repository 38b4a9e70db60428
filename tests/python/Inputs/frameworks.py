"""Kernels on a real library's arrays, on the CPU: frameworks.py PyTorch|Jax"""

import importlib
import unittest

import heddle
import numpy
import payloads
from numpy.testing import assert_array_equal

NARROW = {"bf16": "bfloat16", "f8E4M3FN": "float8_e4m3fn", "f8E5M2": "float8_e5m2"}
ROWS = numpy.arange(12, dtype="f4").reshape(3, 4)


def build(payload):
    return heddle.compile(payload, target="sm_89")


class Case(unittest.TestCase):
    def refuse(self, message, kernel, *inputs, **options):
        with self.assertRaisesRegex(heddle.ArgumentError, message):
            kernel(*inputs, **options)


class PyTorch(Case):
    def setUp(self):
        self.torch = importlib.import_module("torch")
        self.x = self.torch.tensor(ROWS)

    def test_narrow_floats(self):
        for element, name in NARROW.items():
            x = self.x[:2, :3].contiguous().to(getattr(self.torch, name))
            y = build(payloads.transpose(element))(x)
            self.assertEqual(y.dtype, x.dtype)
            assert_array_equal(y.float(), x.float().T)

    def test_microscaling_floats(self):
        codes = self.torch.tensor([0x7D, 0x81], dtype=self.torch.uint8)
        widen = build(payloads.convert("4", "f4E2M1FN", "extf", "f32"))
        assert_array_equal(widen(codes.view(self.torch.float4_e2m1fn_x2)), [-3, 6, 0.5, 0])
        widen = build(payloads.convert("2", "f8E8M0FNU", "extf", "f32"))
        assert_array_equal(widen(codes.view(self.torch.float8_e8m0fnu)), [0.25, 4])

    def test_views_and_scalars(self):
        y = self.torch.zeros(3, 3)
        build(payloads.scale())(self.x[:, 1:], 0.5, self.torch.tensor(2).char(), y.T)
        assert_array_equal(y.T, ROWS[:, 1:] / 2 + 2)

    def test_an_expanded_tensor_is_named(self):
        both, x = build(payloads.sum_and_product("f32")), self.x[0]
        self.refuse(r"'arg1'.* but has \[0\]", both, x, x[:1].expand(4))

    def test_autograd(self):
        both, x = build(payloads.sum_and_product("f32")), self.x[0]
        weight = self.torch.nn.Parameter(x.clone())
        self.refuse("'arg1'.* requires a gradient", both, x, weight)
        loss, saved = (weight * (kept := x + 1)).sum(), kept
        with self.torch.no_grad():
            both(x, weight, out=(saved, None))
        assert_array_equal(saved, 2 * x)
        with self.assertRaisesRegex(RuntimeError, "modified by an inplace operation"):
            loss.backward()
        with self.torch.inference_mode():
            assert_array_equal(both(x, x, out=(None, x + 0))[1], x * x)

    def test_tensors_that_are_not_plain_memory(self):
        both, x = build(payloads.sum_and_product("f32")), self.x[0]
        negated = self.torch.complex(x, x).conj().imag
        for other in (x.to("meta"), x.to_sparse(), negated):
            self.refuse(r"\('arg1'\) cannot be passed", both, x, other)


class Jax(Case):
    def setUp(self):
        self.jax = importlib.import_module("jax")
        self.x = self.jax.numpy.asarray(ROWS)

    def test_packed_bytes(self):
        x = self.jax.numpy.array([[0x21, 0x43], [0x65, 0x87]], "uint8")
        wide = build(payloads.convert("?x4", "i4", "extui", "i8"))(x)
        assert_array_equal(wide, [[1, 2, 3, 4], [5, 6, 7, 8]])
        assert_array_equal(build(payloads.convert("?x4", "i8", "trunci", "i4"))(wide), x)

    def test_narrow_floats_in_jax_and_in_numpy(self):
        for element, name in NARROW.items():
            transpose, x = build(payloads.transpose(element)), self.x[:2, :3].astype(name)
            for array in (x, numpy.asarray(x)):
                y = transpose(array)
                self.assertEqual((type(y), y.dtype), (type(array), x.dtype))
                assert_array_equal(y.astype("f4"), x.astype("f4").T)

    def test_several_results_under_jit(self):
        both = build(payloads.sum_and_product("f32"))
        total, product = self.jax.jit(lambda x: both(x[0], x[1] + 1))(self.x)
        assert_array_equal(total, ROWS[0] + ROWS[1] + 1)
        assert_array_equal(product, ROWS[0] * (ROWS[1] + 1))

    def test_vmap_launches_once_for_each(self):
        both = build(payloads.sum_and_product("f32"))
        _, product = self.jax.vmap(both, (0, None))(self.x, self.x[1])
        assert_array_equal(product, ROWS * ROWS[1])

    def test_a_written_memref_is_returned_and_left_as_it_was(self):
        scale, y = build(payloads.scale()), self.x + 1
        for call in (scale, self.jax.jit(scale)):
            assert_array_equal(call(self.x, 0.5, 2, y), ROWS + 1 + ROWS / 2 + 2)
            assert_array_equal(y, ROWS + 1)

    def test_refusals(self):
        both, x = build(payloads.sum_and_product("f32")), self.x[0]
        for call in (both, self.jax.jit(both)):
            self.refuse("'arg1'.* but is of float16", call, x, x.astype("f2"))
            self.refuse("'arg1'.* must have the shape", call, x, x[1:])
        self.refuse("out cannot be used with JAX", both, x, x, out=(x, None))
        self.refuse("'arg0'.* jax_enable_x64", build(payloads.sum_and_product("f64")), x, x)


unittest.main()
