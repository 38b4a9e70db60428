"""What each op on f32 should give: the C library's result in double precision."""

import ctypes
import math
from collections.abc import Callable
from dataclasses import dataclass

# Unlike Python's `math`, it gives C's special values and raises nothing.
_LIBM = ctypes.CDLL("libm.so.6")
_BEYOND_F32 = 2.0**128

# The error that docs/payloads.md allows, for an argument and the true result.
Bound = Callable[[float, float], float]


def get_ulp(y: float) -> float:
    """f32's, at a number that may have more bits."""
    exponent = math.frexp(min(abs(y), _BEYOND_F32))[1] if y else -math.inf
    return float(2.0 ** max(exponent - 24, -149))


def _allow_ulps(count: float) -> Bound:
    return lambda x, y: count * get_ulp(y)


@dataclass(frozen=True)
class Function:
    compute: Callable[..., float]
    bound: Bound
    arity: int = 1

    def evaluate(self, x: float, y: float) -> float:
        return self.compute(*(x, y)[: self.arity])


def _find_in_libm(name: str, bound: Bound, arity: int = 1) -> Function:
    prototype = ctypes.CFUNCTYPE(ctypes.c_double, *[ctypes.c_double] * arity)
    return Function(prototype((name, _LIBM)), bound, arity)


def round_to_f32(x: float) -> float:
    return ctypes.c_float(x).value


def measure_error(wanted: float, found: float) -> float:
    """An infinity counts as the number after the largest, and a NaN matches only a NaN."""
    if math.isnan(wanted) or math.isnan(found):
        return 0 if math.isnan(wanted) and math.isnan(found) else math.inf
    wanted, found = (max(-_BEYOND_F32, min(x, _BEYOND_F32)) for x in (wanted, found))
    return abs(found - wanted)


def _divide(x: float, y: float) -> float:
    return x / y if y else x * math.copysign(math.inf, y)


def _round_to(fraction_bits: int, least_exponent: int, largest: float, beyond: float) -> Function:
    """To nearest, ties to even. `least_exponent` is that of the smallest normal number."""

    def compute(x: float) -> float:
        if math.isfinite(x):
            step = 2.0 ** (max(math.frexp(x)[1] - 1, least_exponent) - fraction_bits)
            x = round(x / step) * step
        return math.copysign(beyond, x) if abs(x) > largest else x

    return Function(compute, _allow_ulps(0))


def _bound_quotient(x: float, y: float) -> float:
    return get_ulp(y) * (1.5 if min(abs(x), abs(y)) < 2.0**-100 else 0.5)


_sqrt = _find_in_libm("sqrt", _allow_ulps(0.5))
_TRANSCENDENTAL = "atan cos erf erfc exp exp2 expm1 log log10 log1p log2 sin tanh"

FUNCTIONS = {
    **{f"math.{f}": _find_in_libm(f, _allow_ulps(4)) for f in _TRANSCENDENTAL.split()},
    **{f"math.{f}": _find_in_libm(f, _allow_ulps(0)) for f in ("floor", "ceil")},
    "math.roundeven": _find_in_libm("rint", _allow_ulps(0)),
    "math.sqrt": _sqrt,
    "math.rsqrt": Function(lambda x: _divide(1, _sqrt.compute(x)), _allow_ulps(4)),
    "arith.divf": Function(_divide, _bound_quotient, 2),
    "arith.remf": _find_in_libm("fmod", _allow_ulps(0), 2),
    "f16": _round_to(10, -14, 65504, math.inf),
    "bf16": _round_to(7, -126, 255 * 2.0**120, math.inf),
    "f8e4m3": _round_to(3, -6, 448, math.nan),
    "f8e5m2": _round_to(2, -14, 57344, math.inf),
}
