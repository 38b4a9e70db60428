"""Draws how small integers lie in words, packs them so, and writes the ops that unpack them.

Along the packed axis, a word's fields are `run` elements apart. With two fields in a word:

    run 1       word i holds elements 2i and 2i + 1
    run 16      in each block of 32, word i holds elements i and i + 16, as in GGUF's Q4_0
    no run      word i holds element i of each half of the row
"""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

import numpy
from computed import Array, Computed
from formula import Formula
from function import Value

# Takes dimensions, an element type and contents, and gives the tensor. The contents may have
# further axes in front, and the tensor further dimensions, in any order.
Store = Callable[[str, str, Array], Value]

AWQ_ORDER = (0, 4, 1, 5, 2, 6, 3, 7)


@dataclass(frozen=True)
class Packing:
    bits: int
    word_bits: int
    axis: str
    run: int | None
    # Where the shifts come from: "index", "range" (a tensor made from the index), "table", or
    # "concat" (a constant for each field). "extract" also finds the word by a division.
    method: str
    # For each field of a word in the elements' order, its place from the low end.
    order: tuple[int, ...]

    @property
    def fields(self) -> int:
        return len(self.order)

    @property
    def multiple(self) -> int:
        """What must divide the axis."""
        return self.fields * (self.run or 1)


def draw_packing(random: Random, bits: int, axis: str) -> Packing:
    word_bits = random.choice([each for each in (8, 8, 16, 32, 32) if each >= 2 * bits])
    order = list(range(word_bits // bits))
    run = random.choice([1, 1, 1, None, 16 if len(order) <= 4 else 2])
    methods = ["index", "range", "table"]
    methods += ["concat", "concat"] * (len(order) <= 8) + ["extract"] * (run is not None)
    method = random.choice(methods)
    if method in ("table", "concat") and random.random() < 0.5:
        order = AWQ_ORDER if len(order) == 8 else order[::-1]
    return Packing(bits, word_bits, axis, run, method, tuple(order))


def pack(packing: Packing, codes: Array, axis: int) -> Array:
    """The bits that no field has are ones."""
    rows = numpy.moveaxis(codes.astype("i8") % 2**packing.bits, axis, -1)
    run = packing.run or rows.shape[-1] // packing.fields
    fields = rows.reshape(*rows.shape[:-1], -1, packing.fields, run)
    words = (fields << packing.bits * numpy.array(packing.order)[:, None]).sum(-2)
    words |= -1 << packing.bits * packing.fields
    words = numpy.moveaxis(words.reshape(*rows.shape[:-1], -1), -1, axis)
    return words.astype(f"int{packing.word_bits}")


def write_extract(tensor: Value, indices: dict[str, str], result: str = "$r") -> str:
    """A line for a formula. A dimension that `indices` lacks takes the loop of its name."""
    listed = ", ".join(indices.get(dim, f"%at_{dim}") for dim in tensor.dims)
    return f"{result} = tensor.extract {tensor.name}[{listed}] : {tensor.type}"


def write_index_op(result: str, op: str, x: str, number: int) -> list[str]:
    return [
        f"{result}_c = arith.constant {number} : index",
        f"{result} = arith.{op} {x}, {result}_c : index",
    ]


def unpack(
    random: Random,
    f: Computed,
    store: Store,
    packing: Packing,
    dims: str,
    codes: Array,
    is_signed: bool,
    is_chain: bool,
    group: int | None = None,
) -> Formula:
    """The formula gives each code in the words' type. `group` is how many share a scale along the
    packed axis."""
    axis, bits, type = packing.axis, packing.bits, f"i{packing.word_bits}"
    along, field = f.count(axis, packing.fields), f.within(axis, packing.fields)
    packed = pack(packing, codes, dims.index(axis) - len(dims))
    words = store(dims.replace(axis, along), type, packed)

    # A signed field goes to the word's top and comes back down. Another goes down and is masked.
    spare = packing.word_bits - bits
    shift = "shli" if is_signed else random.choice(["shrui", "shrsi"])
    amounts = [spare - bits * place if is_signed else bits * place for place in packing.order]
    isolate = ("shrsi", spare) if is_signed else ("andi", 2**bits - 1)

    def write_amount(place: str, result: str) -> list[str]:
        return [
            *write_index_op("$r_times", "muli", place, -bits if is_signed else bits),
            *(write_index_op("$r_from", "addi", "$r_times", spare) if is_signed else []),
            f"{result} = arith.index_cast $r_{'from' if is_signed else 'times'} : index to {type}",
        ]

    if packing.method == "extract":
        x, at = Formula(f, None, is_chain, words.dims.replace(along, axis)), f"%at_{axis}"
        lines, place = write_index_op("$r_at", "divui", at, packing.fields), at
        if packing.run > 1:
            lines = [
                *write_index_op("$r_block", "divui", at, packing.multiple),
                *write_index_op("$r_first", "muli", "$r_block", packing.run),
                *write_index_op("$r_rest", "remui", at, packing.run),
                "$r_at = arith.addi $r_first, $r_rest : index",
                *write_index_op(place := "$r_runs", "divui", at, packing.run),
            ]
        lines += [
            write_extract(words, {along: "$r_at"}, "$r_word"),
            *write_index_op("$r_place", "remui", place, packing.fields),
            *write_amount("$r_place", "$r_by"),
            f"$r = arith.{shift} $r_word, $r_by : {type}",
        ]
        x.step(lines, type)
        x.apply(*isolate)
        return x

    if packing.run is None:
        parts = field + along
    elif packing.run > 1:
        parts = f.count(axis, packing.multiple) + field + f.fresh(packing.run)
    elif group and group % packing.fields == 0 and f.sizes[axis] % group == 0 and not is_chain:
        parts = f.count(axis, group) + f.fresh(group // packing.fields) + field
    else:
        parts = along + field
    if (word_parts := parts.replace(field, "")) != along:
        words = f.regroup(words, word_parts, along)

    if packing.method == "concat":
        pieces, unit, last = [], f.fresh(1), word_parts[-1]
        for amount in amounts:
            piece = Formula(f, words, is_chain)
            if amount:
                piece.apply(shift, amount)
            if (shift, amount) != ("shrui", spare):
                piece.apply(*isolate)
            pieces.append(piece.emit())
        if packing.run is None:
            return Formula(f, f.concat(pieces, along, axis), is_chain)
        beside = last + unit if packing.run == 1 else unit + last
        pieces = [f.regroup(piece, beside, last) for piece in pieces]
        x = Formula(f, f.concat(pieces, unit, field), is_chain)
        x.parts[axis] = parts
        return x

    x = Formula(f, words, is_chain, words.dims.replace(word_parts, parts))
    x.parts[axis] = parts
    if packing.method == "index":
        x.step(
            [*write_amount(f"%at_{field}", "$r_by"), f"$r = arith.{shift} $x, $r_by : {type}"], type
        )
    elif packing.method == "range":
        table = Formula(f, None, False, field)
        table.step(write_amount(f"%at_{field}", "$r"), type)
        x.combine(shift, table.emit())
    else:
        x.combine(shift, f.constant(field, type, numpy.array(amounts)))
    x.apply(*isolate)
    return x
