"""Every op of `arith` and `math`, at every type, with what NumPy, libm or Python makes of it.

An op reads %x, %y and %z, which have its type; %d, a divisor; and %n, an i32.
"""

import ctypes
import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
from formats import F32, F64, FLOATS, I1, INDEX, INTEGERS, MODES, Float, Integer

libm = ctypes.CDLL("libm.so.6")


def from_libm(name, arity=1):
    prototype = ctypes.CFUNCTYPE(*[ctypes.c_double] * (arity + 1))
    return np.vectorize(prototype((name, libm)))


@dataclass
class Case:
    """`expect` takes the operands that `text` names. It gives None for an undefined element."""

    text: str
    operand: Float | Integer
    results: tuple[Float | Integer, ...]
    expect: Callable | None  # None if the op is refused.
    ulps: int = 0  # Of f32, or of f64. With 0, the result is correctly rounded.
    mode: str = "to_nearest_even"


def order_zeros(choose, both):
    """As `choose`, with -0 below 0."""
    return lambda x, y: np.where((x == 0) & (y == 0), both(x, y), choose(x, y))


maximum = order_zeros(np.maximum, np.add)
minimum = order_zeros(np.minimum, lambda x, y: -(-x - y))


def either_zero(choose):
    return lambda x, y: np.where((x == 0) & (y == 0), None, choose(x, y))


EXACT = {
    "arith.negf %x": np.negative,
    "arith.addf %x, %y": np.add,
    "arith.subf %x, %y": np.subtract,
    "arith.mulf %x, %y": np.multiply,
    "arith.remf %x, %y": np.fmod,
    "arith.maximumf %x, %y": maximum,
    "arith.minimumf %x, %y": minimum,
    "arith.maxnumf %x, %y": either_zero(np.fmax),
    "arith.minnumf %x, %y": either_zero(np.fmin),
    "math.absf %x": np.abs,
    "math.ceil %x": np.ceil,
    "math.floor %x": np.floor,
    "math.trunc %x": np.trunc,
    "math.round %x": from_libm("round"),
    "math.roundeven %x": np.rint,
    "math.sqrt %x": np.sqrt,
    "math.copysign %x, %y": lambda x, y: np.where(np.isnan(y), None, np.copysign(x, y)),
    "math.clampf %x to [%y, %z]": lambda x, y, z: np.where(y <= z, maximum(minimum(x, z), y), None),
}

UNARY = """acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log log10
    log1p log2 sin sinh tan tanh"""
TRANSCENDENTAL = {f"math.{name} %x": from_libm(name) for name in UNARY.split()} | {
    "math.atan2 %x, %y": np.arctan2,
    "math.powf %x, %y": from_libm("pow", 2),
}

RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}


def list_float_cases(t):
    of, is_wide = f" : {t.name}", t == F64
    for text, expect in EXACT.items():
        yield Case(text + of, t, (t,), expect)
    for text, expect in TRANSCENDENTAL.items():
        yield Case(text + of, t, (t,), None if is_wide else expect, 4)
    both = None if is_wide else lambda x: (np.sin(x), np.cos(x))
    yield Case("math.sincos %x" + of, t, (t, t), both, 4)
    yield Case(f"math.fpowi %x, %n{of}, i32", t, (t,), None if is_wide else from_libm("pow", 2), 4)
    yield Case("math.rsqrt %x" + of, t, (t,), lambda x: 1 / np.sqrt(x), 4)
    yield Case("math.fma %x, %y, %z" + of, t, (t,), from_libm("fma", 3), 2 * (t.width < 32))
    # float_functions.py shows which quotients are correctly rounded.
    yield Case("arith.divf %x, %y" + of, t, (t,), np.divide, 1 * (not is_wide))
    yield Case("arith.constant 1.5" + of, t, (t,), lambda: 1.5)
    yield Case(f"arith.select %is, %x, %y{of}", t, (t,), np.where)

    def is_normal(x):
        return np.isfinite(x) & (np.abs(x) >= t.get_least_normal())

    classes = {"nan": np.isnan, "inf": np.isinf, "finite": np.isfinite, "normal": is_normal}
    for name, expect in classes.items():
        yield Case(f"math.is{name} %x" + of, t, (I1,), expect)
    for name, holds in RELATIONS.items():
        for prefix, if_nan in (("o", False), ("u", True)):

            def compare(x, y, holds=holds, if_nan=if_nan):
                return np.where(np.isnan(x) | np.isnan(y), if_nan, holds(x, y))

            yield Case(f"arith.cmpf {prefix}{name}, %x, %y" + of, t, (I1,), compare)
    yield Case("arith.cmpf uno, %x, %y" + of, t, (I1,), lambda x, y: np.isnan(x) | np.isnan(y))
    yield Case("arith.cmpf ord, %x, %y" + of, t, (I1,), lambda x, y: ~np.isnan(x) & ~np.isnan(y))


def as_scale(x):
    """The f8E8M0FNU with the exponent that `x` has as an f32."""
    power = np.where(x == 0, -127, np.maximum(np.frexp(x)[1] - 1, -127))
    return np.where(np.isfinite(x), 2.0**power, np.nan)


def list_float_conversions(t):
    for to in FLOATS:
        types = f": {t.name} to {to.name}"
        if to.width > t.width:
            yield Case(f"arith.extf %x {types}", t, (to,), np.positive)
        if to.width < t.width:
            yield Case(f"arith.truncf %x {types}", t, (to,), np.positive)
            for mode in MODES:
                expect = np.positive if to.width > 8 or mode == "to_nearest_even" else None
                yield Case(f"arith.truncf %x {mode} {types}", t, (to,), expect, mode=mode)
    for to, (name, share) in product(INTEGERS, (("fptosi", 0.5), ("fptoui", 0))):

        def cut(x, least=-int(share * 2**to.width), count=2**to.width):
            return [int(v) if math.isfinite(v) and 0 <= int(v) - least < count else None for v in x]

        yield Case(f"arith.{name} %x : {t.name} to {to.name}", t, (to,), cut)
    if t.width == 16:
        types = f"%x, %y : {t.name}, {t.name}"
        yield Case(f"arith.scaling_extf {types} to f32", t, (F32,), lambda x, y: x * as_scale(y))

        def scale_down(x, y):
            return t.round(x / t.round(as_scale(y)))

        yield Case(f"arith.scaling_truncf {types} to f8E5M2", t, (FLOATS[1],), scale_down)
    if t == FLOATS[0]:
        yield Case(f"arith.scaling_extf %x, %y : {t.name}, {t.name} to f32", t, (F32,), None)


def list_integer_cases(t):
    size = 2**t.width

    def u(x):
        return x % size

    def fits(x):
        return x if -size <= 2 * x < size else None

    def divide(x, d):
        return abs(x) // abs(d) * (1 if (x < 0) == (d < 0) else -1)

    def shift(how):
        return lambda x, y: how(x, u(y)) if u(y) < t.width else None

    def power(x, y):
        return pow(x, abs(y), size) if y >= 0 or abs(x) == 1 else 0 if x else None

    def case(text, expect, *results, types=t.name):
        results = results or (t,)
        arity = text.count("%")
        return Case(f"{text} : {types}", t, results, np.frompyfunc(expect, arity, len(results)))

    for text, expect in {
        "arith.addi %x, %y": operator.add,
        "arith.subi %x, %y": operator.sub,
        "arith.muli %x, %y": operator.mul,
        "arith.andi %x, %y": operator.and_,
        "arith.ori %x, %y": operator.or_,
        "arith.xori %x, %y": operator.xor,
        "arith.divsi %x, %d": lambda x, d: fits(divide(x, d)),
        "arith.divui %x, %d": lambda x, d: u(x) // u(d),
        "arith.ceildivsi %x, %d": lambda x, d: fits(-(-x // d)),
        "arith.ceildivui %x, %d": lambda x, d: -(-u(x) // u(d)),
        "arith.floordivsi %x, %d": lambda x, d: fits(x // d),
        "arith.remsi %x, %d": lambda x, d: x - d * divide(x, d),
        "arith.remui %x, %d": lambda x, d: u(x) % u(d),
        "arith.shli %x, %y": shift(operator.lshift),
        "arith.shrsi %x, %y": shift(operator.rshift),
        "arith.shrui %x, %y": shift(lambda x, y: u(x) >> y),
        "arith.maxsi %x, %y": max,
        "arith.minsi %x, %y": min,
        "arith.maxui %x, %y": lambda x, y: max(u(x), u(y)),
        "arith.minui %x, %y": lambda x, y: min(u(x), u(y)),
        "arith.select %is, %x, %y": lambda holds, x, y: x if holds else y,
        "math.absi %x": abs,
        "math.ctlz %x": lambda x: t.width - u(x).bit_length(),
        "math.cttz %x": lambda x: (x & -x).bit_length() - 1 if x else t.width,
        "math.ctpop %x": lambda x: u(x).bit_count(),
        "math.ipowi %x, %y": power,
    }.items():
        yield case(text, expect)
    yield case("arith.mulsi_extended %x, %y", lambda x, y: (x * y, x * y >> t.width), t, t)
    yield case("arith.mului_extended %x, %y", lambda x, y: (x * y, u(x) * u(y) >> t.width), t, t)
    if t != INDEX:
        text, types = "arith.addui_extended %x, %y", f"{t.name}, i1"
        yield case(text, lambda x, y: (x + y, u(x) + u(y) >= size), t, I1, types=types)
    for name, holds in RELATIONS.items():
        for prefix in [""] if name in ("eq", "ne") else "su":
            read = u if prefix == "u" else int

            def compare(x, y, holds=holds, read=read):
                return holds(read(x), read(y))

            yield case(f"arith.cmpi {prefix}{name}, %x, %y", compare, I1)

    def convert(name, read, to):
        return case(f"arith.{name} %x", read, to, types=f"{t.name} to {to.name}")

    for to in INTEGERS if t == INDEX else [INDEX]:
        yield from (convert("index_cast", int, to), convert("index_castui", u, to))
    for to in [] if t == INDEX else INTEGERS:
        if to.width > t.width:
            yield from (convert("extsi", int, to), convert("extui", u, to))
        if to.width < t.width:
            yield convert("trunci", int, to)
    for to in [] if t == INDEX else FLOATS:
        yield from (convert("sitofp", int, to), convert("uitofp", u, to))
        if to.width == t.width:
            yield convert("bitcast", lambda x, to=to: to.decode(np.uint64([u(x)]))[0], to)


CASES = {t: [*list_float_cases(t), *list_float_conversions(t)] for t in FLOATS}
CASES |= {t: list(list_integer_cases(t)) for t in [*INTEGERS, INDEX]}
