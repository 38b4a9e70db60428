import importlib.util
import unittest

import heddle
import numpy
import payloads
from numpy import uint8
from numpy.testing import assert_array_equal


def build(*parts):
    return heddle.compile(payloads.convert(*parts), target="sm_80")


class Packed(unittest.TestCase):
    def refuse(self, message, kernel, *inputs, **options):
        with self.assertRaisesRegex(heddle.ArgumentError, message):
            kernel(*inputs, **options)

    def test_rows_of_whole_bytes(self):
        widen, x = build("?x?", "i4", "extsi", "i8"), uint8([[0x21, 0xF8], [0x07, 0x00]])
        self.assertEqual(str(widen.inputs[0]), "int4[arg0_0, arg0_1]")
        for array in (x, x.view("int8")):
            assert_array_equal(widen(array), [[1, 2, -8, -1], [7, 0, 0, 0]])
        self.refuse("do not tell", widen, x.ravel())
        self.refuse(r"must have the strides \[2, 1\]", widen, x.T)
        self.refuse("uint8 or int8, with 2 elements of int4 in each byte", widen, x.astype("i4"))

        packed = build("?x?", "i8", "trunci", "i4")(widen(x))
        self.assertEqual(packed.dtype, uint8)
        assert_array_equal(packed, x)

    def test_rows_that_end_within_a_byte(self):
        elements = numpy.int8([[1, 2, 3], [4, 5, 6], [7, 8, 9]])
        x = uint8([0x21, 0x43, 0x65, 0x87, 0x09])
        narrow, out = build("?x3", "i8", "trunci", "i4"), numpy.full(5, 0xFF, uint8)
        assert_array_equal(narrow(elements), x)
        assert_array_equal(narrow(elements, out=out), x)
        self.refuse(r"must have the shape \[5\], but have \[4\]", narrow, elements, out=out[:4])

        x[-1] |= 0xF0
        for shape in ("3x3", "?x3"):
            assert_array_equal(build(shape, "i4", "extui", "i8")(x), elements)
        self.refuse("its bytes must have the shape", build("3x3", "i4", "extui", "i8"), x[:4])
        assert_array_equal(build("5", "i2", "extui", "i8")(uint8([0xE4, 2])), [0, 1, 2, 3, 2])

    def test_another_input_gives_an_odd_size(self):
        matmul = heddle.compile(
            payloads.matmul()
            .replace("%b: tensor<?x?xf16>", "%b: tensor<?x?xi4>")
            .replace(", tensor<?x?xf16>)", ", tensor<?x?xi4>)"),
            target="sm_80",
        )
        a, c = numpy.ones((1, 2), "f2"), numpy.zeros((1, 3), "f4")
        assert_array_equal(matmul(a, uint8([0x21, 0x43, 0x65]), c), [[5, 7, 9]])

    def test_microscaling_floats(self):
        assert_array_equal(
            build("4", "f4E2M1FN", "extf", "f32")(uint8([0x71, 0x2D])), [0.5, 6, -3, 1]
        )
        assert_array_equal(build("2", "f8E8M0FNU", "extf", "f32")(uint8([126, 130])), [0.5, 8])

    @unittest.skipUnless(importlib.util.find_spec("ml_dtypes"), "ml_dtypes is not installed")
    def test_the_types_of_ml_dtypes(self):
        types = importlib.import_module("ml_dtypes")
        for element, op, dtype, values in (
            ("i4", "sitofp", types.int4, [-8, 7, -1]),
            ("i4", "uitofp", types.uint4, [15, 8, 1]),
            ("i2", "sitofp", types.int2, [-2, 1, -1]),
            ("f4E2M1FN", "extf", types.float4_e2m1fn, [-6, 0.5, 3]),
            ("f8E8M0FNU", "extf", types.float8_e8m0fnu, [0.25, 1, 64]),
        ):
            x = numpy.array([values] * 3).T.copy()
            assert_array_equal(build("?x?", element, op, "f32")(x.astype(dtype)), x)
        scales = build("2", "f32", "truncf", "f8E8M0FNU")(numpy.float32([0.5, 8]))
        self.assertEqual(scales.dtype, types.float8_e8m0fnu)
        assert_array_equal(scales.view(uint8), [126, 130])


unittest.main()
