"""The rows of quantized.tsv, and the linalg payload of each.

Each multiplies x, of m by k, by the transpose of weights of n by k. As in an export, a payload
first makes whole tensors of plain floats from its arguments, and then multiplies those.
"""

from dataclasses import dataclass
from pathlib import Path

from trial.linalg import Function
from trial.payloads import TYPES, Row
from trial.tsv import NAMES, SIZE, SIZE_OR_NONE, check_cells, read_tsv

FP8 = "f8e4m3"


@dataclass(frozen=True)
class Quantized:
    group: str
    name: str
    # A key of FUNCTIONS.
    function: str
    # Of the result and, but for fp8_blocks, of x.
    element: str
    m: int
    n: int
    k: int
    # How many share a scale along a side or, with experts, the rows of a block.
    block: int
    experts: int | None

    @property
    def product(self) -> Row:
        """The plain product of as many operations, which is the baseline."""
        operands = FP8 if self.function == "fp8_blocks" else self.element
        sizes = {"b": 1, "m": self.m, "n": self.n, "k": self.k}
        return Row(self.group, self.name, sizes, operands, self.element, "nt", "none")

    @property
    def operations(self) -> int:
        return self.product.operations

    @property
    def description(self) -> str:
        details = {
            "int4": f"int4 in groups of {self.block}",
            "fp8_blocks": f"scales for 1×{self.block} and {self.block}×{self.block}",
            "experts": f"{self.experts} experts",
        }
        return f"{self.m}×{self.n}×{self.k} {self.product.operands}, {details[self.function]}"

    def payload(self) -> str:
        f = Function({"m": self.m, "n": self.n, "k": self.k})
        return f.write(self.name, FUNCTIONS[self.function](f, self))


def _write_int4(f: Function, row: Quantized) -> str:
    """Byte p of a row holds codes 2p, in its low half, and 2p + 1. A weight is (code - 8) times the
    scale of its group g."""
    f.sizes |= {"p": row.k // 2, "u": 1, "h": 2, "g": row.k // row.block, "j": row.block}
    element = row.element
    x, words = f.take("x", "mk", element), f.take("words", "np", "i8")
    scales = f.take("scales", "ng", element)
    halves = [
        f.map([words], [f"%c = arith.constant {number} : i8", f"%y = {op} %a, %c : i8"], "i8")
        for op, number in (("arith.andi", 15), ("arith.shrui", 4))
    ]
    low, high = (f.reshape(half, p="pu") for half in halves)
    types = f"{f.get_type(low)}, {f.get_type(high)}"
    pairs = f.add("nph", "i8", f"tensor.concat dim(2) {low}, {high} : ({types}) ->")
    codes = f.reshape(f.reshape(pairs, k="ph"), k="gj")
    w = f.map([codes], [f"%y = arith.uitofp %a : i8 to {element}"], element)
    body = [f"%c = arith.constant 8.0 : {element}", f"%y = arith.subf %a, %c : {element}"]
    w = f.map([f.map([w], body, element), scales], [f"%y = arith.mulf %a, %b : {element}"], element)
    return f.convert(f.contract(x, f.reshape(w, k="gj"), "mn"), element)


def _write_fp8_blocks(f: Function, row: Quantized) -> str:
    """Each group g has a scale in f32 for each row of x, and for each band h of the weights."""
    f.sizes |= {"g": row.k // row.block, "h": row.n // row.block} | dict.fromkeys("ij", row.block)
    x, w = f.take("x", "mk", TYPES[FP8]), f.take("weights", "nk", TYPES[FP8])

    def scale(codes: str, scales: str, **parts: str) -> str:
        scaled = f.apply("arith.mulf", f.convert(f.reshape(codes, **parts)), scales)
        return f.reshape(scaled, **parts)

    x = scale(x, f.take("x_scales", "mg", "f32"), k="gj")
    w = scale(w, f.take("weight_scales", "hg", "f32"), n="hi", k="gj")
    return f.convert(f.contract(x, w, "mn"), row.element)


def _write_experts(f: Function, row: Quantized) -> str:
    """The rows go into blocks b of one expert e each, as examples/experts.mlir explains. No offsets
    make it read out of range, so a benchmark may draw any."""
    assert row.experts
    f.sizes |= {"e": row.experts, "o": row.experts + 1, "i": row.block}
    f.sizes["b"] = row.m // row.block + row.experts
    x, w = f.take("x", "mk", row.element), f.take("weights", "enk", row.element)
    offsets = f.take("offsets", "o", "i32")
    op = f"tensor.extract_slice {offsets}[0] [{row.experts}] [1] : {f.get_type(offsets)} to"
    starts = f.add("e", "i32", op)
    f.lines += [
        f"%height = arith.constant {row.block} : i32",
        f"%last = arith.constant {row.m - 1} : i32",
    ]

    def count(name: str, loop: int) -> list[str]:
        return [
            f"%{name}_index = linalg.index {loop} : index",
            f"%{name} = arith.index_cast %{name}_index : index to i32",
        ]

    def search(along: str, lines: list[str], found: str) -> str:
        """For each index %at, the largest `found` of the experts %e that have %started, or 0."""
        body = [
            *count("at", 0),
            *count("e", 1),
            *lines,
            f"%larger = arith.maxsi {found}, %out : i32",
            "%y = arith.select %started, %larger, %out : i32",
        ]
        return f.generic([starts], f.fill(along, "0", "i32"), body, loops=along + "e")

    def gather(source: str, by: str, indices: str, lines: list[str], *leading: str) -> str:
        """The lines compute the `leading` indices in i32. The others are the loops'."""
        rest = f.values[source][0][len(leading) :]
        body = [
            *lines,
            *(f"%{x}_at = arith.index_cast %{x} : i32 to index" for x in leading),
            *(f"%{x}_at = linalg.index {indices.index(x)} : index" for x in rest),
            f"%y = tensor.extract {source}[{', '.join(f'%{x}_at' for x in [*leading, *rest])}]"
            f" : {f.get_type(source)}",
        ]
        return f.generic([by], f.add(indices, row.element, "tensor.empty() :"), body)

    lines = [
        "%full_blocks = arith.divui %a, %height : i32",
        "%first_block = arith.addi %full_blocks, %e : i32",
        "%started = arith.cmpi ule, %first_block, %at : i32",
    ]
    experts = search("b", lines, "%e")
    lines = [
        *count("block", 0),
        "%e = arith.index_cast %a : i32 to index",
        f"%start = tensor.extract {starts}[%e] : {f.get_type(starts)}",
        "%rest = arith.remui %start, %height : i32",
        "%full_blocks = arith.subi %block, %a : i32",
        "%full_rows = arith.muli %full_blocks, %height : i32",
        "%y = arith.addi %full_rows, %rest : i32",
    ]
    first_rows = f.map([experts], lines, "i32")
    lines = [
        *count("i", 1),
        "%row = arith.addi %a, %i : i32",
        "%clamped = arith.minui %row, %last : i32",
    ]
    blocks = gather(x, first_rows, "bik", lines, "clamped"), gather(w, experts, "bnk", [], "a")
    products = f.convert(f.contract(*blocks, "bin"), row.element)
    lines = [
        "%started = arith.cmpi ule, %a, %at : i32",
        "%rest = arith.remui %a, %height : i32",
        "%spare = arith.muli %e, %height : i32",
        "%shift = arith.subi %spare, %rest : i32",
        "%place = arith.addi %at, %shift : i32",
    ]
    places = search("m", lines, "%place")
    lines = ["%block = arith.divui %a, %height : i32", "%i = arith.remui %a, %height : i32"]
    return gather(products, places, "mn", lines, "block", "i")


FUNCTIONS = {"int4": _write_int4, "fp8_blocks": _write_fp8_blocks, "experts": _write_experts}

_SIZES = ("m", "n", "k", "block")
_COLUMNS = {
    **NAMES,
    "function": ("|".join(FUNCTIONS), "one of " + ", ".join(FUNCTIONS)),
    "type": ("f16|bf16", "f16 or bf16"),
    **dict.fromkeys("mnk", SIZE),
    "block": ("32|64|128|256", "32, 64, 128 or 256"),
    "experts": SIZE_OR_NONE,
}


def _parse_quantized(cells: dict[str, str]) -> Quantized:
    check_cells(cells, _COLUMNS)
    function, sizes = cells["function"], {column: int(cells[column]) for column in _SIZES}
    experts = None if cells["experts"] == "-" else int(cells["experts"])
    if (function == "experts") != bool(experts):
        raise ValueError("'experts' must be a number for the function experts, and else -")
    for side in {"int4": "k", "fp8_blocks": "nk", "experts": ""}[function]:
        if sizes[side] % sizes["block"]:
            raise ValueError(f"{function} needs a 'block' that divides '{side}'")
    return Quantized(
        cells["group"], cells["name"], function, cells["type"], **sizes, experts=experts
    )


def read_quantized(path: Path) -> list[Quantized]:
    return read_tsv(path, _COLUMNS, _parse_quantized)
