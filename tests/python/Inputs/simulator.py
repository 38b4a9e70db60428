import copy
import pickle
import tempfile
import unittest
from pathlib import Path

import heddle
import numpy
import payloads
from numpy.testing import assert_array_equal

random = numpy.random.default_rng(0)


def draw(*shape, dtype="float32"):
    return random.integers(-2, 3, shape).astype(dtype)


def build(payload, target="sm_80", **options):
    return heddle.compile(payload, target=target, **options)


class Results(unittest.TestCase):
    def test_each_variant_of_a_dynamic_product(self):
        matmul = build(payloads.matmul(), "sm_90a")
        for m, k, n in ((24, 64, 40), (5, 19, 7), (0, 8, 8), (1, 1, 1)):
            a, b, c = draw(m, k, dtype="f2"), draw(k, n, dtype="f2"), draw(m, n)
            before = c.copy()
            result = matmul(a, b, c, device="sim")
            self.assertEqual(result.dtype, numpy.float32)
            assert_array_equal(result, a.astype("f4") @ b + before)
            assert_array_equal(c, before)

    def test_each_variant_of_a_dynamic_m(self):
        matmul, b = build(payloads.matmul(k=2048, n=72), "sm_90a"), draw(2048, 72, dtype="f2")
        for m in (0, 16, 17, 65, 257, 1025):
            a, c = draw(m, 2048, dtype="f2"), draw(m, 72)
            assert_array_equal(matmul(a, b, c, device="sim"), a.astype("f4") @ b + c)

    def test_an_accumulator_in_place(self):
        a, b, c = draw(9, 16, dtype="f2"), draw(16, 8, dtype="f2"), draw(9, 8)
        expected = a @ b + c
        self.assertIs(build(payloads.matmul(), "gfx942")(a, b, c, out=c, device="sim"), c)
        assert_array_equal(c, expected)

    def test_several_results_some_of_them_given(self):
        x, y = numpy.array([2**60 + 1, -3]), numpy.array([2, 5])
        x.flags.writeable = False
        given = numpy.zeros(2, "int64")
        total, product = build(payloads.sum_and_product("i64"))(x, y, out=(None, given))
        self.assertIs(product, given)
        assert_array_equal(total, x + y)
        assert_array_equal(product, x * y)

    def test_scalars_and_a_strided_memref_written_in_place(self):
        x, whole = draw(6, 10)[:, 1:8], draw(14, 6)
        expected = whole.copy()
        expected[::2].T[...] += x * 0.5 - 128
        self.assertIsNone(build(payloads.scale())(x, 0.5, numpy.int8(-128), whole[::2].T))
        assert_array_equal(whole, expected)

    def test_a_memref_with_a_fixed_layout(self):
        x, y = draw(4, 8)[:, 3:7], numpy.zeros((4, 4), "f4")
        scale = build(payloads.scale("memref<4x4xf32, strided<[8, 1], offset: 3>>"))
        scale(x, numpy.array(2, "f4"), 0, y)
        assert_array_equal(y, x * 2)

    def test_the_exported_model_with_its_constants(self):
        folder = Path("examples/mlp")
        mlp = build(folder / "mlp.mlir")
        self.assertEqual((mlp.name, mlp.target), ("mlp", "sm_80"))
        self.assertEqual([(x.dtype, x.shape[1]) for x in mlp.inputs], [("float32", 28)])
        with self.assertLogs("heddle") as logs:
            result = mlp(numpy.load(folder / "input.npy"))
        self.assertIn("running 'mlp' in the simulator", logs.output[0])
        numpy.testing.assert_allclose(result, numpy.load(folder / "output.npy"), atol=1e-6)

    def test_a_kernel_outlives_its_source(self):
        with tempfile.NamedTemporaryFile("w") as file:
            print(payloads.transpose("i1"), file=file, flush=True)
            transpose = build(file.name)
        x = draw(2, 3) > 0
        for kernel in (copy.deepcopy(transpose), pickle.loads(pickle.dumps(transpose))):
            self.assertEqual(kernel.target, "sm_80")
            assert_array_equal(kernel(x, device="sim"), x.T)
        self.assertNotIn(b"heddle._", pickle.dumps(transpose))

    def test_a_stride_means_nothing_where_the_size_is_one(self):
        b, c = draw(4, 4), draw(1, 4)
        matmul = build(payloads.matmul("f32"))
        for a in (numpy.broadcast_to(draw(4), (1, 4)), draw(1, 4)[::-1]):
            self.assertLessEqual(a.strides[0], 0)
            assert_array_equal(matmul(a, b, c, device="sim"), a @ b + c)


class Refusals(unittest.TestCase):
    def refuse(self, message, kernel, *inputs, **options):
        with self.subTest(message), self.assertRaises(heddle.ArgumentError) as caught:
            kernel(*inputs, **options)
        self.assertIn(message, str(caught.exception))

    def test_inputs(self):
        f = build(payloads.matmul("f32"))
        a, b, c = draw(4, 4), draw(4, 4), draw(4, 4)
        self.refuse("takes 3 input(s), but was given 2", f, a, b)
        self.refuse("('arg1') must be of float32, but is of float64", f, a, b.astype("f8"), c)
        self.refuse("('arg1') must be of float32, but is of >f4", f, a, b.astype(">f4"), c)
        self.refuse("('arg1') must have the shape", f, a, draw(5, 4), c)
        self.refuse("('arg2') must have the shape", f, a, b, draw(16))
        self.refuse("input 1 ('arg1') must have the strides", f, a, b.T, c)
        self.refuse("('arg0') must be an array of float32[", f, a.tolist(), b, c)
        self.refuse("('arg0') must be an array of float32[", f, 1.0, b, c)
        packed = numpy.zeros((4, 4), "f4,i1")["f0"]
        self.refuse("('arg0') cannot be passed: its strides of (20, 5) bytes", f, packed, b, c)
        self.refuse("device must be 'cuda' or 'sim'", f, a, b, c, device="hip")

    def test_expanded_and_flipped_arrays(self):
        f, scale, x = build(payloads.matmul("f32")), build(payloads.scale()), draw(4, 4)
        rows = numpy.lib.stride_tricks.as_strided(draw(4), (4, 4), (0, 4))
        for strides, odd in (
            ("[0, 1]", rows),
            ("[1, 0]", rows.T),
            ("[4, -1]", draw(4, 4)[:, ::-1]),
        ):
            self.refuse("('arg1') must have the strides", f, x, odd, x)
            self.refuse(f"but has {strides}", f, x, x, x, out=odd)
            self.refuse(f"strides {strides}", scale, x, 1, 1, odd)

    def test_sizes_that_no_variant_serves(self):
        f = build(payloads.HALVES)
        self.refuse("no variant of 'halves' serves arg0_0 = 3, arg1_0 = 2", f, draw(3), draw(2))

    def test_out(self):
        f = build(payloads.matmul("f32"))
        a, b, rows = draw(4, 4), draw(4, 4), draw(5, 4)
        c, fixed = rows[:4], draw(4, 4)
        fixed.flags.writeable = False
        for message, out in (
            ("output 0 ('result0') must have the shape [4, 4], but has [5, 4]", draw(5, 4)),
            ("('result0') must be of float32", draw(4, 4, dtype="f2")),
            ("('result0') must have the strides", draw(4, 4).T),
            ("('result0') cannot be passed: it is read-only", fixed),
            ("('result0') must be an array, but is float", 0.0),
            ("('result0') shares memory with input 0 ('arg0')", a),
            ("('result0') shares memory with input 2 ('arg2')", rows[1:]),
            ("has 1 result(s), but out has 2", (c, c)),
        ):
            self.refuse(message, f, a, b, c, out=out)
        x, transpose = draw(2, 3), build(payloads.transpose("f32"))
        self.refuse("shares memory with input 0", transpose, x, out=x.reshape(3, 2))
        x, both = draw(4), build(payloads.sum_and_product("f32"))
        self.refuse("shares memory with output 0", both, x, x, out=(a[0], a[0]))

    def test_scalars_and_memrefs(self):
        f, x, y = build(payloads.scale()), draw(4, 4), draw(4, 4)
        self.refuse("('arg2') must be of int8, which cannot hold 128", f, x, 1, 128, y)
        self.refuse("('arg2') must be of int8, which cannot hold 1.5", f, x, 1, 1.5, y)
        self.refuse("('arg1') must be of float32, which cannot hold -1e+39", f, x, -1e39, 1, y)
        self.refuse("('arg1') must be of float32, which cannot hold 1000", f, x, 10**400, 1, y)
        self.refuse("('arg1') must be a number, or an array of float32[]", f, x, "1", 1, y)
        self.refuse("('arg0') has the strides [-4, 1], but none may be", f, x[::-1], 1, 1, y)
        sliding = numpy.lib.stride_tricks.as_strided(y, strides=(4, 4))
        self.refuse("('arg3') is written, but its strides [1, 1]", f, x, 1, 1, sliding)

    def test_the_compilers_messages(self):
        def fail(message, payload, **options):
            with self.subTest(message), self.assertRaisesRegex(heddle.CompileError, message):
                heddle.compile(payload, **{"target": "sm_80", **options})

        good = payloads.matmul()
        fail(r"^<payload>:3:\d+: error: .*linalg\.matmull", good.replace(".matmul", ".matmull"))
        fail(r"^<schedule>:1:\d+: error", good, schedule="module {")
        fail(r"^examples/mlp/input\.npy:", "examples/mlp/input.npy")
        fail("cannot read the payload nowhere.mlir: No such file", "nowhere.mlir")
        fail("unknown target 'sm_91'", good, target="sm_91")
        fail("no GPU to take the target from", good, target=None)
        fail("stagez", good, knobs={"stagez": 2})
        fail("other", good, function="other")
        with self.assertRaisesRegex(TypeError, "the schedule must be a path, MLIR text or bytes"):
            build(good, schedule=4)

    def test_a_folder_that_is_no_bundle(self):
        with self.assertRaisesRegex(heddle.Error, "examples: a bundle is a folder with"):
            heddle.load("examples")


unittest.main()
