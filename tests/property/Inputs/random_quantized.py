"""Draws products of quantized operands, with their inputs and what NumPy expects of them.

The activations are m by k and the weights n by k, whichever way they lie.
"""

import math
from dataclasses import replace
from random import Random

import numpy
from computed import Array, Computed, Result, round_to
from formula import Formula, multiply_inside
from function import Value
from random_payload import draw_contraction
from random_quantized_schedule import draw_quantized_schedule
from random_weights import (
    F4_VALUES,
    Format,
    Operand,
    dequantize,
    draw_format,
    draw_integers,
    draw_plain,
    draw_small,
    draw_store,
    make_generator,
)
from targets import FP8, Target

Drawn = tuple[Computed, list[Result], str | None]

ROWS = [1, 1, 2, 5, 8, 16, 16, 17, 33, 64, 70, 128, 200]
COLUMNS = [8, 24, 40, 64, 67, 128, 136, 256]
DEPTHS = [32, 64, 100, 128, 256, 256, 384, 512]
# Of the plain products, those with a drawn schedule.
SCHEDULED_SHARE = 0.25


def round_up(size: int, multiple: int) -> int:
    return math.ceil(size / multiple) * multiple


def draw_function(random: Random, *forms: Format) -> Computed:
    """With sizes that suit the formats. Now and then K is long and the result small."""
    sizes = {"m": random.choice(ROWS), "n": random.choice(COLUMNS), "k": random.choice(DEPTHS)}
    if random.random() < 0.15:
        sizes = {"m": random.choice([1, 4, 16]), "n": random.choice([16, 40, 64])}
        sizes["k"] = random.choice([2048, 2300, 4096])
    for axis in "nk":
        sizes[axis] = round_up(sizes[axis], math.lcm(*(form.find_multiple(axis) for form in forms)))
    dims = [
        dim for dim, chance in {"m": 0.8, "n": 0.3, "k": 0.3}.items() if random.random() < chance
    ]
    dynamic = set(dims) if random.random() < 0.25 else set()
    # No argument would have the size n.
    if any(form.packing and form.packing.axis == "n" for form in forms):
        dynamic -= {"n"}
    return Computed(sizes, dynamic)


def _find_units(x: Array) -> Array:
    """For each row, the largest power of two that divides all its elements."""
    fractions, exponents = numpy.frexp(x)
    digits = (fractions * 2**53).astype("i8")
    units = numpy.where(x == 0, 2.0**60, (digits & -digits) * 2.0 ** (exponents - 53))
    return units.min(-1, keepdims=True)


def expect_product(x: Operand, w: Operand) -> tuple[Array, Array]:
    """The range of x times the transpose of w, summed in f32 in any order."""

    def multiply(a: Array, b: Array) -> Array:
        return a @ b.swapaxes(-1, -2)

    magnitude = multiply(abs(x.numbers) + x.slack, abs(w.numbers) + w.slack)
    error = magnitude - multiply(abs(x.numbers), abs(w.numbers))
    # A sum is exact if no part of it has more than 24 bits. Else each addition may be truncated,
    # and a term rounded once for each of its three multiplications.
    is_exact = magnitude < 2**24 * multiply(_find_units(x.numbers), _find_units(w.numbers))
    error += numpy.where(is_exact, 0, (x.numbers.shape[-1] + 3) * 2**-23 * magnitude)
    middle = multiply(x.numbers, w.numbers)
    return middle - error, middle + error


def draw_named_product(random: Random, f: Computed, a: Value, b: Value, dims: str) -> Value:
    """PyTorch transposes the weights first."""
    if b.dims.endswith("k") and random.random() < 0.4:
        b = f.transpose(b, b.dims[:-2] + "k" + b.dims[-2])
    return draw_contraction(random, f, dims + "k", a, b, f.fill(f.empty(dims, "f32"), 0))


def _draw_product(
    random: Random, target: Target, x: Operand, w: Operand, forms: list[Format]
) -> tuple[Result, str | None]:
    """Also gives a schedule, or nothing for the default."""
    f, (low, high) = x.formula.f, expect_product(x, w)
    is_first = random.random() < 0.25
    a, b = (w.formula, x.formula) if is_first else (x.formula, w.formula)
    dims, script = "mn", None
    if is_first and random.random() < 0.7:
        dims, low, high = "nm", low.T, high.T
    style = random.choices(["named", "inside", "grouped"], [14, 4, 2])[0]
    if style == "grouped":
        # The product has a loop over the groups, and another within each.
        a.emit(), b.emit()
    if style != "named":
        return Result(multiply_inside(a, b, dims), low, high), None
    if random.random() < SCHEDULED_SHARE:
        # A schedule that maps f32 to NVIDIA's instructions asks for TF32, which must lose nothing.
        is_lossy = any((round_to(each.numbers, "tf32") != each.numbers).any() for each in (x, w))
        if target.is_nvidia and is_lossy:
            target = replace(target, more_types=tuple(set(target.more_types) - {"f32"}))
        script = draw_quantized_schedule(random, target, a.element, forms, is_first)
    return Result(draw_named_product(random, f, a.finish(), b.finish(), dims), low, high), script


def add_bias(random: Random, f: Computed, y: Result, dim: str) -> Result:
    bias, x = draw_small(random, f.shape(dim), 9), Formula(f, y.value, False)
    x.combine("addf", f.given(dim, "f32", bias))
    bias = bias.reshape([-1 if each == dim else 1 for each in y.value.dims])
    return Result(x.emit(), *(round_to(end + bias, "f32") for end in (y.low, y.high)))


def narrow(f: Computed, y: Result, element: str) -> Result:
    """Unless f16 would overflow."""
    if element == "f16" and max(abs(y.low).max(), abs(y.high).max()) > 65504:
        return y
    x = Formula(f, y.value, False)
    x.convert("truncf", element)
    return Result(x.emit(), *(round_to(end, element) for end in (y.low, y.high)))


def _quantize(random: Random, target: Target, f: Computed, y: Result) -> list[Result]:
    """Codes, and a scale for each row or each block of a row. Every op here is correctly rounded,
    so NumPy's f32 gives the same bits."""
    code = random.choice(["i8", target.fp8[0]])
    largest = {"i8": 127, "f8E4M3FN": 448, "f8E4M3FNUZ": 240}[code]
    last, numbers = y.value.dims[-1], y.low.astype("f4")
    x = Formula(f, y.value, random.random() < 0.5)
    block = random.choice([size for size in (0, 8, 32, 128) if f.sizes[last] % max(size, 1) == 0])
    if block:
        x.split(last, f.count(last, block) + f.within(last, block))
        numbers = numbers.reshape(f.shape(x.dims))
    body = ["%size = math.absf %x0 : f32", "%r = arith.maximumf %size, %x1 : f32"]
    most = f.generic(x.dims, [x.emit()], f.fill(f.empty(x.dims[:-1], "f32"), 0), body)
    scale = Formula(f, most, x.is_chain)
    scale.apply("maximumf", 2**-10)
    scale.apply("divf", largest)
    x.combine("divf", scale.emit())
    x.apply("minimumf", largest)
    x.apply("maximumf", -largest)
    scales = numpy.maximum(abs(numbers).max(-1), numpy.float32(2**-10)) / numpy.float32(largest)
    codes = (numbers / scales[..., None]).clip(-largest, largest).reshape(y.low.shape)
    if code == "i8":
        x.step(["$r = math.roundeven $x : f32"], "f32")
    x.convert("fptosi" if code == "i8" else "truncf", code)
    codes = numpy.rint(codes) if code == "i8" else round_to(codes.astype("f8"), code)
    return [Result(x.finish(), codes, codes), Result(scale.emit(), scales, scales)]


def _draw_epilogue(
    random: Random, target: Target, f: Computed, y: Result, element: str, columns: str = "n"
) -> list[Result]:
    if random.random() < 0.3:
        y = add_bias(random, f, y, columns)
    if random.random() < 0.2 and y.is_exact:
        return _quantize(random, target, f, y)
    return [narrow(f, y, element) if random.random() < 0.6 else y]


def _draw_weights_only(random: Random, target: Target) -> Drawn:
    form, element = draw_format(random, target), random.choice(["f16", "bf16"])
    f = draw_function(random, form)
    store = draw_store(random, f) if random.random() < 0.3 else f.given
    x = draw_plain(random, f, store, (), "mk", element)
    w = dequantize(random, f, draw_store(random, f, "", True), form, (), "nk", element)
    y, script = _draw_product(random, target, x, w, [form])
    return f, _draw_epilogue(random, target, f, y, element), script


def _draw_both_scaled(random: Random, target: Target) -> Drawn:
    """Both operands are bytes, with scales for the same groups of k."""
    code, element = random.choice(["i8", *target.fp8]), random.choice(["f32", "bf16"])
    group = random.choice([32, 64, 128, 128, 128, 256, 48, None])
    spread = random.choices(["broadcast", "repeat", "extract"], [6, 1, 2])[0]
    rows = (
        1 if group else random.choice([1, None]),
        random.choice([1, 32, 128, 128] if group else [1]),
    )
    forms = [Format(code, blocks=(each, group), spread=spread) for each in rows]
    f = draw_function(random, *forms)
    stores = f.given, draw_store(random, f, "", True)
    x, w = (
        dequantize(random, f, store, form, (), dims, element, is_small=True)
        for store, form, dims in zip(stores, forms, ("mk", "nk"), strict=True)
    )
    y, script = _draw_product(random, target, x, w, forms)
    return f, _draw_epilogue(random, target, f, y, "bf16"), script


def _draw_microscaled(random: Random, target: Target) -> Drawn:
    """mxfp8, mxfp4 or nvfp4 on both sides."""
    codes, scale, group = random.choice(
        [
            ([random.choice(FP8) for _ in range(2)], "f8E8M0FNU", 32),
            (["f4E2M1FN"] * 2, "f8E8M0FNU", 32),
            (["f4E2M1FN"] * 2, "f8E4M3FN", 16),
        ]
    )
    f, generator = draw_function(random, Format("i8", blocks=(1, group))), make_generator(random)
    count, within = f.count("k", group), f.within("k", group)
    operands = []
    for rows, code in zip("mn", codes, strict=True):
        shape = f.shape(rows + "k")
        numbers = generator.choice(F4_VALUES, shape) * generator.choice([-1, 1], shape)
        scales = 2.0 ** generator.integers(-2, 3, f.shape(rows + count))
        x = Formula(f, f.given(rows + "k", code, numbers), False)
        x.convert("extf", "f32")
        x.split("k", count + within)
        lines = [f"$r_s = arith.extf $y : {scale} to f32", "$r = arith.mulf $x, $r_s : f32"]
        if group == 16 and random.random() < 0.8:
            scales *= generator.choice([1, 1.5], scales.shape)
            lines[1:] = ["$r_a = math.absf $r_s : f32", "$r = arith.mulf $x, $r_a : f32"]
        x.step(lines, "f32", f.given(rows + count, scale, scales))
        operands.append(Operand(x, numbers * scales.repeat(group, -1), 0 * numbers))
    x, w = (each.formula for each in operands)
    if random.random() < 0.5:
        value = multiply_inside(x, w, "mn")
    else:
        value = draw_named_product(random, f, x.finish(), w.finish(), "mn")
    y = Result(value, *expect_product(*operands))
    return f, _draw_epilogue(random, target, f, y, "bf16"), None


def _draw_zero_point(random: Random, f: Computed) -> tuple[Value, int]:
    number = random.choice([0, -128, random.randint(-128, 127), random.randint(-128, 127)])
    return f.scalar(number, "i32", is_argument=random.random() < 0.3), number


def _draw_bytes(random: Random, f: Computed, dims: str, order: str) -> tuple[Value, Array]:
    """The tensor has the dimensions in `order`."""
    codes = draw_integers(random, f.shape(dims), 8, True)
    return f.given(order, "i8", numpy.einsum(f"{dims}->{order}", codes)), codes.astype("i8")


def _draw_named_matmul(random: Random) -> tuple[Computed, Value, Array]:
    f, batch = draw_function(random), random.choice(["", "", "b"])
    f.sizes["b"] = random.choice([1, 2, 3])
    a, x = _draw_bytes(random, f, batch + "mk", batch + "mk")
    b, w = _draw_bytes(random, f, batch + "kn", batch + random.choice(["kn", "kn", "nk"]))
    b = b if b.dims.endswith("n") else f.transpose(b, batch + "kn")
    (zero_a, zero_x), (zero_b, zero_w) = (_draw_zero_point(random, f) for _ in range(2))
    op, out = f"quantized_{'batch_' * len(batch)}matmul", f.fill(f.empty(batch + "mn", "i32"), 0)
    return f, f.structured(op, [a, b, zero_a, zero_b], out), (x - zero_x) @ (w - zero_w)


def _draw_convolution(random: Random) -> tuple[Computed, Value, Array]:
    """Images b of h by w by c are padded with their zero point to H by W. Windows of r by s give
    p by q pixels, for each of n filters."""
    taps, stride, padding = (
        random.choice([1, 2, 3, 3]),
        random.choice([1, 1, 2]),
        random.randrange(2),
    )
    sizes = {"b": random.choice([1, 2]), "c": random.choice([3, 16, 32, 64]), "r": taps, "s": taps}
    sizes["n"] = random.choice([8, 32, 40])
    for side, padded, pixel in "hHp", "wWq":
        sizes[side] = random.choice([3, 8, 13])
        sizes[padded] = sizes[side] + 2 * padding
        sizes[pixel] = (sizes[padded] - taps) // stride + 1
    f = Computed(sizes, {"b"} if random.random() < 0.2 else set())
    name, image, filters = random.choice(
        [
            ("nhwc_hwcf", "bhwc", "rscn"),
            ("nhwc_fhwc", "bhwc", "nrsc"),
            ("nchw_fchw", "bchw", "ncrs"),
        ]
    )
    (a, x), (b, w) = _draw_bytes(random, f, "bhwc", image), _draw_bytes(random, f, "rscn", filters)
    zero_x = random.randint(-128, 127)
    zero_a, (zero_b, zero_w) = f.scalar(zero_x, "i32", False), _draw_zero_point(random, f)
    widths = [padding * (dim in "hw") for dim in image]
    a = f.pad(a, image.replace("hw", "HW"), widths, widths, str(zero_x)) if padding else a
    dims = image.replace("hw", "pq").replace("c", "n")
    steps = f"dilations = dense<1> : vector<2xi64>, strides = dense<{stride}> : vector<2xi64>"
    op, out = f"conv_2d_{name}_q {{{steps}}}", f.fill(f.empty(dims, "i32"), 0)

    x = numpy.pad(x - zero_x, [(0, 0), (padding, padding), (padding, padding), (0, 0)])
    windows = numpy.lib.stride_tricks.sliding_window_view(x, (taps, taps), (1, 2))
    sums = numpy.einsum(f"bpqcrs,rscn->{dims}", windows[:, ::stride, ::stride], w - zero_w)
    return f, f.structured(op, [a, b, zero_a, zero_b], out), sums


def _draw_generic_matmul(random: Random) -> tuple[Computed, Value, Array]:
    """Each operand is signed or not, and has a zero point for each of its rows, or one, or none."""
    f, factors, numbers = draw_function(random), [], []
    for rows, zero_dims in ("m", random.choice(["m", "", "", None])), ("n", "n"):
        is_signed, store = random.random() < 0.6, draw_store(random, f) if rows == "n" else f.given
        extend = "extsi" if is_signed else "extui"
        codes = draw_integers(random, f.shape(rows + "k"), 8, is_signed)
        x = Formula(f, store(rows + "k", "i8", codes.view("i1")), random.random() < 0.3)
        x.convert(extend, "i32")
        numbers.append(codes.astype("i8"))
        if zero_dims is not None:
            zeros = draw_integers(random, f.shape(zero_dims), 8, is_signed)
            lines = [
                f"$r_zero = arith.{extend} $y : i8 to i32",
                "$r = arith.subi $x, $r_zero : i32",
            ]
            x.step(lines, "i32", f.given(zero_dims, "i8", zeros.view("i1")))
            numbers[-1] -= zeros[..., None]
        factors.append(x)
    return f, multiply_inside(*factors, "mn"), numbers[0] @ numbers[1].T


def _draw_zero_points(random: Random, target: Target) -> Drawn:
    """Sums in i32, which may then be scaled."""
    kinds = [_draw_named_matmul, _draw_convolution, _draw_generic_matmul]
    f, value, sums = random.choice(kinds)(random)
    y = Result(value, sums, sums)
    if random.random() < 0.5:
        return f, [y], None
    x = Formula(f, value, random.random() < 0.5)
    x.convert("sitofp", "f32")
    x.apply("mulf", 2**-8)
    floats = round_to(sums.astype("f8"), "f32") * 2**-8
    y = replace(y, value=x.emit(), low=floats, high=floats)
    return f, _draw_epilogue(random, target, f, y, "f16"), None


def draw_quantized(random: Random, target: Target) -> Drawn:
    kinds = [_draw_weights_only, _draw_both_scaled, _draw_zero_points, _draw_microscaled]
    return random.choices(kinds, [13, 4, 3, 4])[0](random, target)
