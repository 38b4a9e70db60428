"""Draws products whose weights a loaded index chooses, with what NumPy expects of them.

The weights are e experts of n by k. As in an export, a gather copies each chosen expert whole.
"""

from dataclasses import dataclass, replace
from random import Random

import numpy
from computed import Array, Computed, Result, round_to
from formula import Formula, multiply_inside
from function import Value
from random_packing import write_extract, write_index_op
from random_products import multiply
from random_quantized import (
    Drawn,
    add_bias,
    draw_named_product,
    expect_product,
    narrow,
    round_up,
)
from random_weights import (
    Format,
    Operand,
    dequantize,
    draw_format,
    draw_plain,
    draw_small,
    draw_store,
    make_generator,
)
from targets import Target


@dataclass(frozen=True)
class Choice:
    """A tensor of indices along e."""

    value: Value
    # Whether a negative index counts from the end, as in PyTorch.
    wraps: bool = False

    def gather(self, f: Computed, source: Value) -> Value:
        x = Formula(f, self.value, False, source.dims.replace("e", self.value.dims))
        type, lines, index = self.value.element, [], "$x"
        if self.wraps:
            lines = [
                f"$r_zero = arith.constant 0 : {type}",
                f"$r_count = arith.constant {f.sizes['e']} : {type}",
                f"$r_wraps = arith.cmpi slt, $x, $r_zero : {type}",
                f"$r_wrapped = arith.addi $x, $r_count : {type}",
                f"{(index := '$r_index')} = arith.select $r_wraps, $r_wrapped, $x : {type}",
            ]
        lines.append(f"$r_at = arith.index_cast {index} : {type} to index")
        x.step([*lines, write_extract(source, {"e": "$r_at"})], source.element)
        return x.emit()


def _draw_choice(random: Random, f: Computed, dims: str) -> tuple[Choice, Array]:
    wraps, count, bits = random.random() < 0.5, f.sizes["e"], random.choice([32, 64])
    indices = make_generator(random).integers(-count * wraps, count, f.shape(dims), f"int{bits}")
    return Choice(f.given(dims, f"i{bits}", indices), wraps), indices


def _draw_function(random: Random, form: Format | None, sizes: dict[str, int]) -> Computed:
    """Those of `sizes` may be dynamic."""
    dynamic = {dim for dim in sizes if random.random() < 0.6} if random.random() < 0.25 else set()
    sizes |= {
        "e": random.choice([1, 2, 3, 4, 8]),
        "n": random.choice([8, 40, 64, 67, 128]),
        "k": random.choice([32, 64, 100, 128, 256]),
    }
    if sizes["m"] <= 8 and random.random() < 0.2:
        sizes |= {"n": 32, "k": 2048}
    for axis in "nk" if form else "":
        sizes[axis] = round_up(sizes[axis], form.find_multiple(axis))
    return Computed(sizes, dynamic)


def _draw_weights(
    random: Random, f: Computed, choice: Choice, form: Format | None, element: str, dims: str = "nk"
) -> Operand:
    """The formula gives the chosen experts, and the numbers are those of all. Quantized experts are
    dequantized after the gather, or before."""
    store, shape = draw_store(random, f, "e", may_be_constant=True), f.shape("e")

    def gather(dims: str, element: str, array: Array) -> Value:
        return choice.gather(f, store(dims, element, array))

    if not form:
        return draw_plain(random, f, gather, shape, dims, element)
    if random.random() < 0.7:
        return dequantize(random, f, gather, form, shape, dims, element)
    w = dequantize(random, f, store, form, shape, dims, element)
    return replace(w, formula=Formula(f, choice.gather(f, w.formula.finish()), False))


def _take(x: Operand, index: object) -> Operand:
    return replace(x, numbers=x.numbers[index], slack=x.slack[index])


def _multiply(random: Random, x: Formula, w: Formula, dims: str) -> Value:
    if random.random() < 0.2:
        return multiply_inside(x, w, dims)
    return draw_named_product(random, x.f, x.finish(), w.finish(), dims)


def _draw_blocks(random: Random, form: Format | None, element: str) -> tuple[Computed, Result]:
    """An expert for each block b of m rows."""
    sizes = {"b": random.choice([1, 2, 3, 5]), "m": random.choice([1, 7, 16, 32, 64, 70, 128])}
    f = _draw_function(random, form, sizes)
    x = draw_plain(random, f, f.given, (), "bmk", element)
    choice, indices = _draw_choice(random, f, "b")
    w = _draw_weights(random, f, choice, form, element)
    y = _multiply(random, x.formula, w.formula, "bmn")
    return f, Result(y, *expect_product(x, _take(w, indices)))


def _draw_tokens(random: Random, form: Format | None, element: str) -> tuple[Computed, Result]:
    """Each of m tokens has t experts, whose results may be weighted and added."""
    f = _draw_function(random, form, {"m": random.choice([1, 1, 2, 5, 8, 19])})
    f.sizes["t"] = random.choice([1, 2, 2, 4])
    x = draw_plain(random, f, f.given, (), "mk", element)
    choice, indices = _draw_choice(random, f, "mt")
    w = _draw_weights(random, f, choice, form, element)
    rows = _take(x, numpy.s_[:, None, None])
    low, high = (end[:, :, 0] for end in expect_product(rows, _take(w, indices)))
    if random.random() < 0.5:
        y = multiply_inside(x.formula, w.formula, "mtn")
    else:
        # PyTorch's einsum: each token is a batch of one row, with its experts side by side.
        one, wide = f.fresh(1), f.fresh(f.sizes["t"] * f.sizes["n"])
        a = f.regroup(x.formula.finish(), one + "k", "k")
        b = f.regroup(f.transpose(w.formula.finish(), "mktn"), "tn", wide)
        y = f.structured("batch_matmul", [a, b], f.fill(f.empty("m" + one + wide, "f32"), 0))
        flat = f.fresh(f.sizes[wide])
        y = f.regroup(f.regroup(y, one + wide, flat), "tn", flat)
    if random.random() < 0.5:
        return f, Result(y, low, high)

    gates = 2.0 ** make_generator(random).integers(-2, 1, (*f.shape("mt"), 1))
    body = ["%term = arith.mulf %x0, %x1 : f32", "%r = arith.addf %x2, %term : f32"]
    ins = [y, f.given("mt", "f32", gates[..., 0])]
    y = f.generic("mnt", ins, f.fill(f.empty("mn", "f32"), 0), body)
    low, high = low * gates, high * gates
    # Each addition rounds once, unless the terms are multiples of 2^-8 with a sum below 2^16.
    magnitude = numpy.maximum(abs(low), abs(high)).sum(1)
    is_exact = ((low == high) & (low % 2**-8 == 0)).all(1) & (magnitude < 2**16)
    error = numpy.where(is_exact, 0, f.sizes["t"] * 2**-23 * magnitude)
    return f, Result(y, low.sum(1) - error, high.sum(1) + error)


def _find_last(f: Computed, starts: Value, dim: str, lines: list[str]) -> Value:
    """For each index along `dim`, the largest %found over the experts whose %first is not past it,
    or 0. The lines compute both from the expert's number, %e, and its first row, %start."""
    type = starts.element
    body = [
        "%at = linalg.index 0 : index",
        "%e = linalg.index 1 : index",
        f"%start = arith.index_castui %x0 : {type} to index",
        *lines,
        "%has_begun = arith.cmpi ule, %first, %at : index",
        f"%number = arith.index_cast %found : index to {type}",
        f"%larger = arith.maxsi %number, %x1 : {type}",
        f"%r = arith.select %has_begun, %larger, %x1 : {type}",
    ]
    return f.generic(dim + "e", [starts], f.fill(f.empty(dim, type), 0), body)


def _draw_groups(random: Random, form: Format | None, element: str) -> tuple[Computed, Result]:
    """Each expert has a run of the r rows, which may be empty. They go into blocks b of m rows,
    as examples/experts.mlir explains."""
    block, rows = random.choice([16, 32, 64, 128]), random.choice([1, 20, 64, 130, 200])
    f = _draw_function(random, form, {"m": block})
    f.dynamic.clear()
    f.sizes |= {"r": rows, "e": min(f.sizes["e"], 512 // block)}
    f.sizes["b"] = rows // block + f.sizes["e"]
    ends = [0, rows, rows // block * block, *(random.randint(0, rows) for _ in range(5))]
    offsets = numpy.array([0, *sorted(random.choices(ends, k=f.sizes["e"] - 1))])
    x = draw_plain(random, f, f.given, (), "rk", element)
    bits = random.choice([32, 64])
    starts = f.given("e", f"i{bits}", offsets.astype(f"int{bits}"))

    first_block = [
        *write_index_op("%whole", "divui", "%start", block),
        "%first = arith.addi %whole, %e : index",
    ]
    shift = [
        *write_index_op("%spare", "muli", "%e", block),
        *write_index_op("%rest", "remui", "%start", block),
        "%found = arith.subi %spare, %rest : index",
    ]
    experts = _find_last(f, starts, "b", [*first_block, *write_index_op("%found", "addi", "%e", 0)])
    first_row = write_index_op("%first", "addi", "%start", 0)
    read_shift = f"$r_shift = arith.index_cast $x : {starts.element} to index"

    blocks = Formula(f, _find_last(f, starts, "b", [*first_block, *shift]), False, "bmk")
    lines = [
        read_shift,
        *write_index_op("$r_first", "muli", "%at_b", block),
        "$r_place = arith.addi $r_first, %at_m : index",
        "$r_row = arith.subi $r_place, $r_shift : index",
        *write_index_op("$r_clamped", "minui", "$r_row", rows - 1),
        write_extract(x.formula.emit(), {"r": "$r_clamped"}),
    ]
    blocks.step(lines, element)
    blocks.emit()
    w = _draw_weights(random, f, Choice(experts), form, element)
    products = _multiply(random, blocks, w.formula, "bmn")

    y = Formula(f, _find_last(f, starts, "r", [*first_row, *shift]), False, "rn")
    lines = [
        read_shift,
        "$r_place = arith.addi %at_r, $r_shift : index",
        *write_index_op("$r_block", "divui", "$r_place", block),
        *write_index_op("$r_row", "remui", "$r_place", block),
        write_extract(products, {"b": "$r_block", "m": "$r_row"}),
    ]
    y.step(lines, "f32")
    owners = numpy.searchsorted(offsets, numpy.arange(rows), "right") - 1
    return f, Result(y.emit(), *(end[owners, range(rows)] for end in expect_product(x, w)))


def _draw_adapters(random: Random, form: Format | None, element: str) -> tuple[Computed, Result]:
    """LoRA: all requests b share the weights, and each adds an adapter of rank r."""
    sizes = {"b": random.choice([1, 2, 4]), "m": random.choice([1, 1, 9, 32, 70])}
    f = _draw_function(random, form, sizes)
    f.sizes["r"] = random.choice([4, 8, 16, 64])
    x = draw_plain(random, f, f.given, (), "bmk", element)
    choice, indices = _draw_choice(random, f, "b")
    if form:
        w = dequantize(random, f, draw_store(random, f), form, (), "nk", element)
    else:
        w = draw_plain(random, f, draw_store(random, f), (), "nk", element)
    down = _draw_weights(random, f, choice, None, element, "rk")
    up = draw_small(random, f.shape("enr"))

    inputs = x.formula.finish()
    shared = draw_named_product(random, f, inputs, w.formula.finish(), "bmn")
    hidden = draw_named_product(random, f, inputs, down.formula.finish(), "bmr")
    hidden = narrow(f, Result(hidden, *expect_product(x, _take(down, indices))), element)
    chosen = choice.gather(f, f.given("enr", element, up))
    y = Formula(f, shared, False)
    y.combine("addf", multiply(f, "bmnr", hidden.value, chosen, "bmn"))
    # These are integers, far below 2^24.
    added = hidden.low @ up[indices].swapaxes(1, 2)
    return f, Result(y.emit(), *(round_to(end + added, "f32") for end in expect_product(x, w)))


def draw_experts(random: Random, target: Target) -> Drawn:
    form = draw_format(random, target) if random.random() < 0.35 else None
    element = random.choice(["f16", "bf16"] if form else ["f16", "f16", "bf16", "bf16", "f32"])
    kinds = [_draw_blocks, _draw_tokens, _draw_groups, _draw_adapters]
    f, y = random.choices(kinds, [3, 3, 3, 2])[0](random, form, element)
    if random.random() < 0.2:
        y = add_bias(random, f, y, "n")
    return f, [narrow(f, y, element) if random.random() < 0.6 else y], None
