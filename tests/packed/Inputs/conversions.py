"""f4E2M1FN and f8E8M0FNU, against their tables. `heddle check` adds the reference."""

import unittest

import numpy as np
from harness import F4, SCALES, assert_same, check, elementwise, run

np.seterr(all="ignore")


def to_f4(x):
    """The nearest value, and of two the one with an even code."""
    order = [0, 2, 4, 6, 1, 3, 5, 7]
    distances = np.abs(np.minimum(np.abs(x), 8)[:, None].astype("f8") - F4[order])
    return np.where(np.isnan(x), 6, np.copysign(F4[order][distances.argmin(1)], x))


def to_scale(x):
    codes = np.searchsorted(1.5 * np.float64(SCALES[:-1]), np.abs(np.float64(x)), side="right")
    return SCALES[codes]


def surround(values):
    """Each, and its neighbours in its type, with both signs."""
    near = [np.nextafter(values, values.dtype.type(end)) for end in (0, np.inf)]
    return np.concatenate([sign * each for each in (values, *near) for sign in (1, -1)])


class Conversions(unittest.TestCase):
    def compare(self, types, body, inputs, wanted):
        payload = elementwise([len(inputs[0])], *types, body)
        with self.subTest(body):
            found = run(payload, *inputs, results=len(wanted))
            for pair in zip(found if len(wanted) > 1 else [found], wanted, strict=True):
                assert_same(*pair)
            check(payload)

    def extend(self, element, bits, values):
        wide = ["f16", "bf16", "f32", "f64"]
        body = [f"%y{i} = arith.extf %x0 : {element} to {to}" for i, to in enumerate(wide)]
        body.append(f"%y4 = arith.bitcast %x0 : {element} to i{bits}")
        body.append(f"%y5 = arith.bitcast %x1 : i{bits} to {element}")
        codes = np.arange(2**bits, dtype="u1")
        signed = np.int8(codes << 8 - bits) >> 8 - bits
        self.compare(
            ([element, f"i{bits}"], [*wide, f"i{bits}", element]),
            "\n".join(body),
            [values, codes],
            [np.float16(values), values, values, values, signed, values],
        )

    def test_every_f4(self):
        self.extend("f4E2M1FN", 4, F4)

    def test_every_scale(self):
        self.extend("f8E8M0FNU", 8, SCALES)

    def truncate(self, element, points, expect):
        for wide, dtype in (("f16", "f2"), ("f32", "f4"), ("f64", "f8")):
            x = surround(np.array([*points, 0, 1e-42, 3e38, np.inf, np.nan]).astype(dtype))
            body = f"%y0 = arith.truncf %x0 : {wide} to {element}"
            self.compare(([wide], [element]), body, [x], [expect(x)])

    def test_rounding_to_f4(self):
        self.truncate("f4E2M1FN", np.arange(0, 9, 0.25), to_f4)

    def test_rounding_to_a_scale(self):
        self.truncate("f8E8M0FNU", np.outer([1, 1.5], np.float64(SCALES)).ravel(), to_scale)

    def test_constants_that_the_types_lack(self):
        for wide, nan in (("f32", "0x7FC00000"), ("f64", "0x7FF8000000000000")):
            body = f"""%nan = arith.constant {nan} : {wide}
                %negative = arith.constant -8.0 : {wide}
                %y0 = arith.truncf %nan : {wide} to f4E2M1FN
                %y1 = arith.truncf %negative : {wide} to f4E2M1FN
                %y2 = arith.truncf %negative : {wide} to f8E8M0FNU"""
            types = ["f32"], ["f4E2M1FN", "f4E2M1FN", "f8E8M0FNU"]
            self.compare(types, body, [F4[:1]], np.float32([[6], [-6], [8]]))

    def test_arithmetic(self):
        x, y = (each.ravel() for each in np.meshgrid(F4, F4))
        body = """%y0 = arith.addf %x0, %x1 : f4E2M1FN
            %y1 = arith.mulf %x0, %x1 : f4E2M1FN
            %y2 = arith.cmpf olt, %x0, %x1 : f4E2M1FN"""
        types = ["f4E2M1FN"] * 2, ["f4E2M1FN", "f4E2M1FN", "i1"]
        self.compare(types, body, [x, y], [to_f4(x + y), to_f4(x * y), x < y])

        x, y = SCALES[64:192], SCALES[190:62:-1]
        body = "%y0 = arith.addf %x0, %x1 : f8E8M0FNU\n%y1 = arith.negf %x0 : f8E8M0FNU"
        self.compare((["f8E8M0FNU"] * 2,) * 2, body, [x, y], [to_scale(x + y), x])

    def test_scaled_conversions(self):
        x, scale = (each.ravel() for each in np.meshgrid(F4, SCALES))
        body = "%y0 = arith.scaling_extf %x0, %x1 : f4E2M1FN, f8E8M0FNU to f32"
        self.compare((["f4E2M1FN", "f8E8M0FNU"], ["f32"]), body, [x, scale], [x * scale])

        x, scale = (each.ravel() for each in np.meshgrid(np.arange(-64, 64) / 8, SCALES[124:131]))
        body = "%y0 = arith.scaling_truncf %x0, %x1 : f32, f8E8M0FNU to f4E2M1FN"
        self.compare((["f32", "f8E8M0FNU"], ["f4E2M1FN"]), body, [x, scale], [to_f4(x / scale)])

    def test_a_wide_scale_is_its_exponent(self):
        scale = np.float32([1, 1.99, -3, 0.3])
        for wide in ("f16", "f32", "f64"):
            body = f"%y0 = arith.scaling_extf %x0, %x1 : f4E2M1FN, {wide} to f16"
            wanted = np.float16([3, 3, 6, 0.75])
            self.compare((["f4E2M1FN", wide], ["f16"]), body, [F4[[5] * 4], scale], [wanted])


unittest.main()
