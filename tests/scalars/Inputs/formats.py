"""MLIR's scalar types, as bit patterns and as the numbers that they stand for."""

from dataclasses import dataclass

import numpy as np

COUNT = 4096
random = np.random.default_rng(0)


def draw_bits(width, count):
    return random.integers(0, 2**width, count, np.uint64)


def mix(ends, others):
    """Three columns, which hold each pair of the ends, and then the others in any order."""
    x, y = (grid.ravel() for grid in np.meshgrid(ends, ends))
    columns = (x, y, random.permutation(x))
    return [np.concatenate([c, random.permutation(others)])[:COUNT] for c in columns]


@dataclass(frozen=True)
class Integer:
    name: str
    width: int

    def decode(self, bits):
        """As signed Python integers."""
        half = 2 ** (self.width - 1)
        return (bits.astype(object) + half) % (2 * half) - half

    def encode(self, values):
        return np.array([int(value) % 2**self.width for value in values], np.uint64)

    def draw(self):
        top = 2 ** (self.width - 1)
        ends = [0, 1, 2, 3, 7, self.width - 1, top - 1, top]
        # Just beside a tie of each float, where rounding twice goes wrong.
        ties = [(2**n + 1 << 62 - n >> s) + 1 for n in (8, 11, 24, 53) for s in range(0, 50, 4)]
        sizes = draw_bits(self.width, 2048) >> draw_bits(6, 2048) % np.uint64(self.width)
        others = [*ties, *sizes, *self.decode(draw_bits(self.width, 1500)), *range(-150, 150)]
        return mix(self.encode(ends + [-x for x in ends]), self.encode(others))


@dataclass(frozen=True)
class Float:
    name: str
    width: int
    fraction: int
    bias: int
    largest: float
    has_infinity: bool = True
    has_negative_zero: bool = True

    def decode(self, bits):
        sign, magnitude = np.divmod(bits, np.uint64(2 ** (self.width - 1)))
        exponent, fraction = np.divmod(np.int64(magnitude), 2**self.fraction)
        digits = np.longdouble(fraction + (exponent > 0) * 2**self.fraction)
        size = np.ldexp(digits, np.maximum(exponent, 1) - self.bias - self.fraction)
        beyond = np.where(self.has_infinity & (fraction == 0), np.inf, np.nan)
        size = np.where(size > self.largest, beyond, size)
        if not self.has_negative_zero:
            size[(sign == 1) & (magnitude == 0)] = np.nan
        return np.where(sign == 1, -size, size).astype(np.float64)

    def get_least_normal(self):
        return 2.0 ** (bool(self.fraction) - self.bias)

    def get_ulp(self, x):
        exponent = np.where(x == 0, -self.bias, np.frexp(x)[1] - 1)
        return np.ldexp(np.longdouble(1), np.maximum(exponent, 1 - self.bias) - self.fraction)

    def round(self, x, mode="to_nearest_even"):
        """An overflow is an infinity, also in a type that has none."""
        x = np.longdouble(x)
        ulp = self.get_ulp(x)
        rounded = MODES[mode](x / ulp) * ulp
        # A direction that leads towards zero stops at the largest number.
        stays = np.isfinite(x) & (MODES[mode](np.copysign(0.75, x)) == 0)
        beyond = np.copysign(np.where(stays, self.largest, np.inf), x)
        return np.float64(np.where(np.abs(rounded) > self.largest, beyond, rounded))

    def encode(self, values):
        if self.width >= 32:
            dtype = np.dtype(f"f{self.width // 8}")
            return np.uint64(np.array(values, dtype).view(f"u{dtype.itemsize}"))
        every = self.decode(np.arange(2**self.width, dtype=np.uint64))
        patterns = {repr(value): bits for bits, value in enumerate(every)}
        return np.uint64([patterns.get(repr(x), patterns.get("nan")) for x in self.round(values)])

    def draw(self):
        tiny = 2.0 ** (1 - self.bias)
        ends = [0, np.inf, np.nan, 1, 2, 3, 0.5, 2.5, 0.1, 1e4, 1e-8, self.largest, tiny]
        ends += [tiny / 2**self.fraction]
        # At and beside a tie of each narrower float, where rounding twice goes wrong.
        ties = [
            sign * (1 + odd * 2.0**-n + hair * 2.0**-self.fraction)
            for n in (3, 4, 8, 11, 24)
            for odd in (1, 3)
            for hair in (-1, 0, 1)
            for sign in (-1, 1)
        ]
        others = [
            ties,
            random.normal(0, 2, 700),
            random.uniform(-155, 130, 500),
            1 + random.normal(0, 1, 300) * 2.0 ** random.integers(-24, 0, 300),
            np.pi / 2 * random.integers(-(10**6), 10**6, 152),
            random.normal(0, 1, 600) * 2.0 ** random.integers(-30, 66, 600),
        ]
        others = [self.encode(np.concatenate(others)), draw_bits(self.width, 1000)]
        return mix(self.encode(ends + [-float(x) for x in ends]), np.concatenate(others))


class Saturating(Float):
    """f4E2M1FN. It has no NaN, and takes one for its largest number."""

    def round(self, x, mode="to_nearest_even"):
        rounded = np.clip(super().round(x, mode), -self.largest, self.largest)
        return np.where(np.isnan(rounded), self.largest, rounded)


class Scale(Float):
    """f8E8M0FNU: an exponent alone. Ties go up, since 2 is the even multiple of an ulp."""

    def decode(self, bits):
        return np.where(bits == 255, np.nan, np.ldexp(1.0, np.int64(bits) - self.bias))

    def get_ulp(self, x):
        return np.ldexp(np.longdouble(1), np.maximum(np.frexp(x)[1] - 1, -self.bias))

    def round(self, x, mode="to_nearest_even"):
        return super().round(np.maximum(np.abs(np.longdouble(x)), 2.0**-self.bias), mode)


MODES = {
    "to_nearest_even": np.rint,
    "to_nearest_away": lambda x: np.copysign(np.floor(np.abs(x) + 0.5), x),
    "toward_zero": np.trunc,
    "upward": np.ceil,
    "downward": np.floor,
}

I1, I32, I64 = Integer("i1", 1), Integer("i32", 32), Integer("i64", 64)
INDEX = Integer("index", 64)
INTEGERS = [I1, Integer("i4", 4), Integer("i5", 5), Integer("i8", 8), Integer("i16", 16), I32, I64]

F32 = Float("f32", 32, 23, 127, float(np.finfo(np.float32).max))
F64 = Float("f64", 64, 52, 1023, float(np.finfo(np.float64).max))
FLOATS = [
    Float("f8E4M3FN", 8, 3, 7, 448, has_infinity=False),
    Float("f8E5M2", 8, 2, 15, 57344),
    Float("f8E4M3FNUZ", 8, 3, 8, 240, has_infinity=False, has_negative_zero=False),
    Float("f8E5M2FNUZ", 8, 2, 16, 57344, has_infinity=False, has_negative_zero=False),
    Scale("f8E8M0FNU", 8, 0, 127, 2.0**127, has_infinity=False, has_negative_zero=False),
    Saturating("f4E2M1FN", 4, 1, 1, 6, has_infinity=False),
    Float("f16", 16, 10, 15, 65504),
    Float("bf16", 16, 7, 127, 255 * 2.0**120),
    F32,
    F64,
]
