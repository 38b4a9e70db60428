"""Draws a quantized matrix of rows by k: its format, its numbers, and the ops that dequantize it.

NumPy computes (code - zero) * scale from the codes as they were drawn, before any packing.
"""

import math
from dataclasses import dataclass, replace
from random import Random

import numpy
from computed import FORMATS, Array, Computed, round_to
from formula import Formula
from function import Value
from random_packing import Packing, Store, draw_packing, unpack, write_extract, write_index_op
from targets import Target

# The share of formats whose tensors have elements of i4, i2 or f4E2M1FN.
NARROW_TYPE_SHARE = 0.15

GROUPS = [16, 32, 32, 64, 64, 128, 128, 128, 256, 48, 24]
F4_VALUES = [0, 0.5, 1, 1.5, 2, 3, 4, 6]
# NF4's table, in 128ths so that bf16 holds it.
NF4 = [-128, -89, -67, -51, -36, -24, -12, 0, 10, 21, 32, 43, 56, 72, 93, 128]


@dataclass(frozen=True)
class Format:
    # The type of a code, which is an integer of any width if it is packed.
    code: str
    packing: Packing | None = None
    is_signed: bool = True
    has_table: bool = False
    # How many share a scale along the rows and along k, where None is all. No blocks, no scale.
    blocks: tuple[int | None, int | None] | None = None
    # How a block's scale reaches its elements: "broadcast", "repeat" or "extract".
    spread: str = "broadcast"
    # Nothing, "constant", "float", "integer", "packed", or "minimum": zero * -scale, added last.
    zero: str | None = None
    zero_packing: Packing | None = None

    @property
    def bits(self) -> int:
        return int(self.code[1])

    def find_multiple(self, axis: str) -> int:
        """What must divide the size of "n" or "k"."""
        packings = filter(None, [self.packing, self.zero_packing])
        block = self.blocks["nk".index(axis)] if self.blocks and self.spread != "extract" else 1
        return math.lcm(block or 1, *(each.multiple for each in packings if each.axis == axis))


@dataclass(frozen=True)
class Operand:
    formula: Formula
    # Rows by k, with no rounding.
    numbers: Array
    # How far the payload's roundings move each, which a kernel may do or leave out.
    slack: Array


def draw_format(random: Random, target: Target) -> Format:
    group = random.choice(GROUPS)
    blocks = random.choices(
        [None, (None, None), (1, None), (1, group), (random.choice([16, 32, 64, 128]), group)],
        [1, 1, 3, 12, 2],
    )[0]
    spread = random.choices(["broadcast", "repeat", "extract"], [6, 1, 2])[0]
    form = Format("i8", is_signed=random.random() < 0.35, blocks=blocks, spread=spread)
    if random.random() < NARROW_TYPE_SHARE:
        form = replace(form, code=random.choice(["i4", "i4", "i2", "f4E2M1FN", "f4E2M1FN"]))
    elif random.random() < 0.75:
        bits = random.choices([4, 2, 8, 1, 3], [12, 3, 2, 1, 1])[0]
        packing = draw_packing(random, bits, random.choice("kkkn"))
        form = replace(form, code=f"i{bits}", packing=packing)
    elif random.random() < 0.4:
        form = replace(form, code=random.choice(target.fp8))

    if form.code.startswith("f"):
        return form
    if form.bits == 4 and random.random() < 0.15:
        return replace(form, is_signed=False, has_table=True)
    zeros = [None, None] if form.is_signed else [None, "constant", "constant", "constant"]
    if blocks:
        zeros += ["float"] if form.is_signed else ["float", "float", "integer", "minimum"]
        zeros += ["packed", "packed"] * (blocks[0] == 1 and not form.is_signed)
    if (zero := random.choice(zeros)) == "packed":
        form = replace(form, zero_packing=draw_packing(random, form.bits, "n"))
    return replace(form, zero=zero)


def draw_store(random: Random, f: Computed, lead: str = "", may_be_constant: bool = False) -> Store:
    """The tensors have the dimensions `lead` in front, and may all be transposed."""
    is_transposed = random.random() < 0.35
    is_constant = may_be_constant and random.random() < 0.15

    def store(dims: str, element: str, array: Array) -> Value:
        if is_transposed and len(dims) == 2:
            dims, array = dims[::-1], array.swapaxes(-1, -2)
        is_static = not f.dynamic.intersection(lead + dims)
        make = f.constant if is_constant and is_static else f.given
        return make(lead + dims, element, array)

    return store


def make_generator(random: Random) -> numpy.random.Generator:
    return numpy.random.default_rng(random.getrandbits(32))


def draw_integers(random: Random, shape: tuple[int, ...], bits: int, is_signed: bool) -> Array:
    low = -(2 ** (bits - 1)) if is_signed else 0
    return make_generator(random).integers(low, low + 2**bits, shape, "i1" if is_signed else "u1")


def draw_small(random: Random, shape: tuple[int, ...], most: int = 2) -> Array:
    return make_generator(random).integers(-most, most + 1, shape).astype("f8")


def draw_plain(
    random: Random, f: Computed, store: Store, shape: tuple[int, ...], dims: str, element: str
) -> Operand:
    """Not quantized. `shape` is that of the axes in front of `dims`."""
    numbers = draw_small(random, shape + f.shape(dims))
    return Operand(Formula(f, store(dims, element, numbers), False), numbers, 0 * numbers)


def _draw_codes(random: Random, form: Format, shape: tuple[int, ...], is_small: bool) -> Array:
    generator = make_generator(random)
    if form.code.startswith("i"):
        return draw_integers(random, shape, form.bits, form.is_signed)
    if form.code == "f4E2M1FN":
        return generator.choice(F4_VALUES, shape) * generator.choice([-1, 1], shape)
    if is_small:
        return draw_small(random, shape, 4)
    # Each row keeps to a few binades, so that its sums are exact. Some rows are subnormal.
    fraction, least = FORMATS[form.code]
    exponents = generator.integers(max(least - fraction, -11), 2, (*shape[:-1], 1))
    return round_to(draw_small(random, shape, 15) * 2.0**exponents, form.code)


@dataclass
class _Blocks:
    """Tensors with an element for each block of a formula's."""

    x: Formula
    # The size of a block along each axis, where None is the whole.
    sizes: dict[str, int | None]
    spread: str

    @property
    def counts(self) -> dict[str, str]:
        """Their dimension for each axis that has several blocks."""
        count = self.x.f.count
        return {axis: axis if n == 1 else count(axis, n) for axis, n in self.sizes.items() if n}

    @property
    def dims(self) -> str:
        return "".join(self.counts.values())

    def expand(self, array: Array) -> Array:
        """In NumPy, to broadcast over the elements."""
        places = dict(zip(self.sizes, (-2, -1), strict=True))
        array = numpy.expand_dims(
            array, [at for axis, at in places.items() if not self.sizes[axis]]
        )
        for axis, at in places.items():
            if size := self.sizes[axis]:
                array = array.take(numpy.arange(self.x.f.sizes[axis]) // size, at)
        return array

    def combine(self, random: Random, tensor: Value, lines: list[str], element: str) -> None:
        """Adds a step to the formula, in which $y is the block's element of the tensor."""
        x, f = self.x, self.x.f
        blocked = {axis: dim for axis, dim in self.counts.items() if dim != axis}
        if self.spread == "extract":
            reads = []
            for axis in self.counts:
                x.split(axis, axis)
            for axis, dim in blocked.items():
                reads += write_index_op(f"$r_at{dim}", "divui", f"%at_{axis}", self.sizes[axis])
            indices = {dim: f"$r_at{dim}" for dim in blocked.values()}
            reads.append(write_extract(tensor, indices, "$r_y"))
            return x.step([*reads, *(line.replace("$y", "$r_y") for line in lines)], element)
        for axis, dim in blocked.items():
            parts = dim + f.within(axis, self.sizes[axis])
            if self.spread == "repeat":
                out = f.empty(tensor.dims.replace(dim, parts), tensor.element)
                tensor = f.regroup(f.elementwise([tensor], out), parts, axis)
            elif not x.parts.get(axis, "").startswith(dim):
                x.split(axis, parts)
        for axis, parts in x.parts.items():
            tensor = f.regroup(tensor, parts, axis) if axis in tensor.dims else tensor
        if tensor.dims and random.random() < 0.3:
            tensor = f.keep_dimension(tensor)
        x.step(lines, element, tensor)


def _resize(x: Formula, is_signed: bool, element: str) -> None:
    is_wider = int(element[1:]) > int(x.element[1:])
    x.convert(("extsi" if is_signed else "extui") if is_wider else "trunci", element)


def _to_float(random: Random, x: Formula, form: Format, is_signed: bool, element: str) -> None:
    if form.code.startswith("f"):
        return x.convert("extf", element)
    if random.random() < 0.3:
        _resize(x, is_signed, "i8" if form.bits < 8 and x.element != "i8" else "i32")
    has_clear_top = int(x.element[1:]) > form.bits
    x.convert(
        "sitofp" if is_signed or has_clear_top and random.random() < 0.5 else "uitofp", element
    )


def _look_up(random: Random, x: Formula, codes: Array, element: str) -> Array:
    f, entries = x.f, numpy.array(NF4) / 128
    table = random.choice([f.constant, f.given])(dim := f.fresh(len(NF4)), element, entries)
    lines = [f"$r_at = arith.index_castui $x : {x.element} to index"]
    x.step([*lines, write_extract(table, {dim: "$r_at"})], element)
    return entries[codes]


def _subtract_integers(
    random: Random, form: Format, store: Store, blocks: _Blocks, zeros: Array
) -> None:
    x = blocks.x
    if form.zero_packing:
        arguments = form.zero_packing, blocks.dims, zeros, False, x.is_chain
        unpacked = unpack(random, x.f, store, *arguments)
    else:
        unpacked = Formula(x.f, store(blocks.dims, "i8", zeros.view("i1")), x.is_chain)
    element = "i8" if form.bits < 8 and random.random() < 0.5 else "i32"
    _resize(unpacked, False, element)
    _resize(x, False, element)
    blocks.combine(random, unpacked.finish(), [f"$r = arith.subi $x, $y : {element}"], element)


def dequantize(
    random: Random,
    f: Computed,
    store: Store,
    form: Format,
    shape: tuple[int, ...],
    dims: str,
    element: str,
    is_small: bool = False,
) -> Operand:
    """`shape` is that of the axes in front of `dims`. With `is_small`, fp8 codes are integers up
    to 4, whose products add up exactly in NVIDIA's 14 bits."""
    generator, is_chain = make_generator(random), random.random() < 0.4
    sizes = dict(zip(dims, form.blocks or (None, None), strict=True))
    codes = _draw_codes(random, form, shape + f.shape(dims), is_small)
    if packing := form.packing:
        group = sizes[packing.axis] if sizes[packing.axis] != 1 else None
        x = unpack(random, f, store, packing, dims, codes, form.is_signed, is_chain, group)
    else:
        stored = codes.view("i1") if form.code == "i8" else codes
        x = Formula(f, store(dims, form.code, stored), is_chain)
    blocks = _Blocks(x, sizes, form.spread)
    each = shape + f.shape(blocks.dims)
    working = "f32" if form.blocks and random.random() < 0.2 else element

    numbers, is_signed = codes.astype("f8"), form.is_signed
    zeros = draw_integers(random, each, form.bits, form.is_signed)
    middle = 2 ** (form.bits - 1)
    if form.zero:
        numbers -= middle if form.zero == "constant" else blocks.expand(zeros)
    if form.zero in ("integer", "packed"):
        _subtract_integers(random, form, store, blocks, zeros)
        # A difference has a bit more than a code.
        x.convert("sitofp", working)
    elif form.zero == "constant" and random.random() < 0.5:
        if int(x.element[1:]) == form.bits:
            _resize(x, False, "i32")
        x.apply("subi", middle)
        _to_float(random, x, form, True, working)
    elif form.has_table:
        numbers = _look_up(random, x, codes, working)
    elif form.code == "f4E2M1FN" and form.blocks:
        scales = 2.0 ** generator.integers(-3, 1, each)
        lines = [f"$r = arith.scaling_extf $x, $y : f4E2M1FN, f8E8M0FNU to {working}"]
        if random.random() < 0.5:
            x.convert("extf", working)
            lines = [
                f"$r_scale = arith.extf $y : f8E8M0FNU to {working}",
                f"$r = arith.mulf $x, $r_scale : {working}",
            ]
        blocks.combine(random, store(blocks.dims, "f8E8M0FNU", scales), lines, working)
        x.convert("truncf", element)
        return Operand(x, numbers * blocks.expand(scales), 0 * numbers)
    else:
        _to_float(random, x, form, is_signed, working)
        if form.zero == "constant":
            x.apply("subf", middle)

    def combine(op: str, array: Array) -> None:
        tensor = store(blocks.dims, working, numpy.asarray(array, "f8"))
        blocks.combine(random, tensor, [f"$r = arith.{op} $x, $y : {working}"], working)

    if form.zero == "float":
        combine("subf", zeros)
    if form.blocks:
        scales = 2.0 ** generator.integers(-3, 1, each) * generator.choice([1, 1, 1, -1], each)
        # Powers of two would not show that a scale has lost its fraction.
        if form.zero != "minimum" and random.random() < 0.2:
            scales = round_to(scales * generator.uniform(1, 2, each), working)
        combine("mulf", scales)
        numbers = numbers * blocks.expand(scales)
        if form.zero == "minimum":
            combine("addf", zeros * -scales)
    x.convert("truncf", element)
    return Operand(x, numbers, abs(round_to(round_to(numbers, "f32"), element) - numbers))
