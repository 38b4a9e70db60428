"""What each op on f32 should give: the C library's result in double precision."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass

# Unlike Python's `math`, it gives C's special values and raises nothing.
_LIBM = ctypes.CDLL("libm.so.6")
# For an approximation, as docs/checking.md has it; and for a result that is rounded correctly.
APPROXIMATE, EXACT = 8, 0.5


@dataclass(frozen=True)
class Function:
    compute: Callable[..., float]
    ulps: float
    arity: int = 1

    def evaluate(self, x: float, y: float) -> float:
        return self.compute(*(x, y)[: self.arity])


def _find_in_libm(name: str, ulps: float = APPROXIMATE, arity: int = 1) -> Function:
    prototype = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity)
    return Function(prototype((name, _LIBM)), ulps, arity)


def round_to_f32(x: float) -> float:
    return ctypes.c_float(x).value


def count_ulps(wanted: float, found: float) -> float:
    """In f32's, though `wanted` has more bits. An infinity follows the largest number."""
    if math.isnan(wanted) or math.isnan(found):
        return 0 if math.isnan(wanted) and math.isnan(found) else math.inf
    wanted, found = (max(-(2.0**128), min(x, 2.0**128)) for x in (wanted, found))
    exponent = math.frexp(wanted)[1] if wanted else -math.inf
    return float(abs(found - wanted) / 2.0 ** max(exponent - 24, -149))


def _divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _round_to(fraction_bits: int, least_exponent: int, largest: float, beyond: float) -> Function:
    """To nearest, ties to even. `least_exponent` is that of the smallest normal number."""

    def compute(x: float) -> float:
        if math.isfinite(x):
            step = 2.0 ** (max(math.frexp(x)[1] - 1, least_exponent) - fraction_bits)
            x = round(x / step) * step
        return math.copysign(beyond, x) if abs(x) > largest else x

    return Function(compute, 0)


_sqrt = _find_in_libm("sqrt", EXACT)
_NAMED_AS_IN_C = "exp exp2 expm1 log log2 log10 log1p tanh erf erfc sin cos atan cbrt"

FUNCTIONS = {
    **{f"math.{name}": _find_in_libm(name) for name in _NAMED_AS_IN_C.split()},
    **{f"math.{name}": _find_in_libm(name, 0) for name in ("floor", "ceil")},
    "math.roundeven": _find_in_libm("rint", 0),
    "math.atan2": _find_in_libm("atan2", arity=2),
    "math.powf": _find_in_libm("pow", arity=2),
    "math.sqrt": _sqrt,
    "math.rsqrt": Function(lambda x: _divide(1, _sqrt.compute(x)), APPROXIMATE),
    "arith.divf": Function(_divide, EXACT, 2),
    "arith.remf": _find_in_libm("fmod", 0, 2),
    "f16": _round_to(10, -14, 65504, math.inf),
    "bf16": _round_to(7, -126, 255 * 2.0**120, math.inf),
    "f8e4m3": _round_to(3, -6, 448, math.nan),
    "f8e5m2": _round_to(2, -14, 57344, math.inf),
}
