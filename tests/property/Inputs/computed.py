"""A function that comes with its inputs, and with the results that NumPy expects of them."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from string import ascii_letters

import numpy
from function import Function, Value, typed

Array = numpy.ndarray

# Each float's bits of fraction, and the exponent of its least normal number.
FORMATS = {
    "f32": (23, -126),
    "tf32": (10, -126),
    "f16": (10, -14),
    "bf16": (7, -126),
    "f8E4M3FN": (3, -6),
    "f8E5M2": (2, -14),
    "f8E4M3FNUZ": (3, -7),
    "f8E5M2FNUZ": (2, -15),
}
# The kinds name these dimensions themselves.
RESERVED = "bemnkrt"


def round_to(x: Array, element: str) -> Array:
    """To the nearest, ties to even. Nothing may overflow."""
    fraction, least = FORMATS[element]
    unit = 2.0 ** (numpy.maximum(numpy.frexp(x)[1] - 1, least) - fraction)
    return numpy.rint(x / unit) * unit


@dataclass(frozen=True)
class Result:
    """A value, and the range of each of its elements. Most ranges hold one number."""

    value: Value
    low: Array
    high: Array

    @property
    def is_exact(self) -> bool:
        return numpy.array_equal(self.low, self.high)

    def find_fault(self, found: Array) -> str | None:
        if found.shape != self.low.shape:
            return f"its shape is {found.shape}, not {self.low.shape}"
        wrong = numpy.argwhere(~((self.low <= found) & (found <= self.high)))
        if not len(wrong):
            return None
        at = tuple(wrong[0].tolist())
        return (
            f"{len(wrong)} of {found.size} elements are wrong; {list(at)} is {found[at]},"
            f" but NumPy gives {self.low[at]} to {self.high[at]}"
        )


@dataclass
class Computed(Function):
    inputs: list[Array] = field(default_factory=list)
    # The dimensions that `count` and `within` have named, by what they were asked.
    named: dict[tuple[str, str, int], str] = field(default_factory=dict)

    def given(self, dims: str, element: str, array: Array) -> Value:
        """An argument with these contents."""
        assert array.shape == self.shape(dims), (dims, array.shape)
        self.inputs.append(array if element.startswith("i") else array.astype("f4"))
        return self.argument(dims, element)

    def constant(self, dims: str, element: str, array: Array) -> Value:
        def spell(x: list | float) -> str:
            if isinstance(x, list):
                return f"[{', '.join(map(spell, x))}]"
            return str(x) if element.startswith("i") else f"{x:.9e}"

        type = f"tensor<{self._shape(dims, element)}>"
        name = self._define(f"arith.constant dense<{spell(array.tolist())}> : {type}")
        return Value(name, dims, element, type)

    def scalar(self, number: int, element: str, is_argument: bool) -> Value:
        if not is_argument:
            return Value(self._define(f"arith.constant {number} : {element}"), "", element, element)
        self.arguments[-1] = replace(self.given("", element, numpy.array(number)), type=element)
        return self.arguments[-1]

    def concat(self, pieces: list[Value], dim: str, whole: str) -> Value:
        """Along `dim`, which becomes `whole`."""
        first, (names, types) = pieces[0], typed(pieces).split(" : ")
        dims = first.dims.replace(dim, whole)
        type = f"tensor<{self._shape(dims, first.element)}>"
        op = f"tensor.concat dim({first.dims.index(dim)}) {names} : ({types}) -> {type}"
        return Value(self._define(op), dims, first.element, type)

    def shape(self, dims: str) -> tuple[int, ...]:
        return tuple(self.sizes[dim] for dim in dims)

    def fresh(self, size: int) -> str:
        """A new static dimension."""
        dim = next(each for each in ascii_letters if each not in [*self.sizes, *RESERVED])
        self.sizes[dim] = size
        return dim

    def count(self, whole: str, block: int) -> str:
        """The dimension that counts the blocks of `whole`. The last block may be short."""
        if (key := ("count", whole, block)) not in self.named:
            size, division = self.sizes[whole], "ceil" if self.sizes[whole] % block else "floor"
            self.named[key] = dim = self.fresh(0)
            self.derive(dim, whole, f"s0 {division}div {block}", math.ceil(size / block))
        return self.named[key]

    def within(self, whole: str, block: int) -> str:
        """The dimension along one block of `whole`."""
        if (key := ("within", whole, block)) not in self.named:
            self.named[key] = self.fresh(block)
        return self.named[key]

    def save_inputs(self, stem: Path) -> list[Path]:
        paths = [Path(f"{stem}.input{position}.npy") for position in range(len(self.inputs))]
        for path, array in zip(paths, self.inputs, strict=True):
            numpy.save(path, array)
        return paths

    def _size(self, dim: str) -> str:
        """From an argument if one has the dimension, as an exporter would take it."""
        if any(dim in argument.dims for argument in self.arguments):
            self.derived.pop(dim, None)
        return super()._size(dim)
