"""Scalar steps on a tensor's elements, which can be written out in three ways.

    w = Formula(f, codes, is_chain=False)
    w.convert("sitofp", "f16")
    w.combine("mulf", scales)

`w.emit()` writes both steps as one generic. With `is_chain`, each would have had a generic of its
own. `multiply_inside` writes them into the body of a product instead.
"""

import re
from collections.abc import Sequence

from computed import Computed
from function import Value
from random_payload import arith


def _define_indices(loops: str, body: list[str]) -> list[str]:
    used = sorted(set(re.findall(r"%at_(\w)", " ".join(body))))
    return [f"%at_{dim} = linalg.index {loops.index(dim)} : index" for dim in used] + body


class Formula:
    def __init__(self, f: Computed, source: Value | None, is_chain: bool, dims: str = "") -> None:
        """`dims` are the result's, if it has more than the source."""
        self.f, self.source, self.is_chain = f, source, is_chain
        self.dims = dims or source.dims
        self.element = source.element if source else ""
        self.steps: list[tuple[Sequence[str], Value | None]] = []
        # The dimensions that are split at present, each with its parts.
        self.parts: dict[str, str] = {}

    def step(self, lines: Sequence[str], element: str, operand: Value | None = None) -> None:
        """The lines compute $r from the value so far, $x, and the operand's element, $y. They may
        define other names that start with $r. %at_k is the index along the dimension k."""
        self.steps.append((lines, operand))
        self.element = element
        if self.is_chain:
            self.emit()

    def convert(self, op: str, element: str) -> None:
        if element != self.element:
            self.step([f"$r = arith.{op} $x : {self.element} to {element}"], element)

    def apply(self, op: str, number: float) -> None:
        type = self.element
        text = number if type.startswith("i") else f"{number:.9e}"
        self.step(
            [f"$r_c = arith.constant {text} : {type}", f"$r = arith.{op} $x, $r_c : {type}"], type
        )

    def combine(self, op: str, operand: Value) -> None:
        self.step([f"$r = arith.{op} $x, $y : {self.element}"], self.element, operand)

    def split(self, whole: str, parts: str) -> None:
        """Reshapes the tensor so that it has `parts` for `whole`, which may be `whole` itself."""
        if parts == self.parts.get(whole, whole):
            return
        self.emit()
        if whole in self.parts:
            self.source = self.f.regroup(self.source, self.parts.pop(whole), whole)
        if parts != whole:
            self.source, self.parts[whole] = self.f.regroup(self.source, parts, whole), parts
        self.dims = self.source.dims

    def emit(self) -> Value:
        if self.steps:
            ins: list[Value] = []
            body, name = self.write(ins, "%v")
            body = [re.sub(rf"{name}\b", "%r", line) for line in body]
            out = self.f.empty(self.dims, self.element)
            self.source = self.f.elementwise(ins, out, *_define_indices(self.dims, body))
            self.steps = []
        return self.source

    def finish(self) -> Value:
        """With no dimension split."""
        for whole in list(self.parts):
            self.split(whole, whole)
        return self.emit()

    def write(self, ins: list[Value], prefix: str) -> tuple[list[str], str]:
        """Adds to a generic's inputs, and gives lines for its body and the name of their result."""

        def take(operand: Value | None) -> str:
            ins.extend([operand] if operand else [])
            return f"%x{len(ins) - 1}"

        body, name = [], take(self.source)
        for position, (lines, operand) in enumerate(self.steps):
            names = {"$x": name, "$y": take(operand), "$r": (name := f"{prefix}{position}")}
            for line in lines:
                for mark, meaning in names.items():
                    line = line.replace(mark, meaning)
                body.append(line)
        return body, name


def multiply_inside(a: Formula, b: Formula, dims: str) -> Value:
    """One generic that computes both factors and sums over k, in f32 or i32."""
    f, wide = a.f, "i32" if a.element.startswith("i") else "f32"
    parts = a.parts.get("k") or b.parts.get("k") or "k"
    for factor in a, b:
        factor.split("k", parts)
        factor.is_chain = False
        factor.convert("extsi" if wide == "i32" else "extf", wide)
    splits = {whole: each for whole, each in (a.parts | b.parts).items() if whole != "k"}
    apart = "".join(splits.get(dim, dim) for dim in dims)
    ins: list[Value] = []
    (first, x), (second, y) = a.write(ins, "%a"), b.write(ins, "%b")
    body = [
        *first,
        *second,
        f"%product = {arith('mul', wide)} {x}, {y} : {wide}",
        f"%r = {arith('add', wide)} %x{len(ins)}, %product : {wide}",
    ]
    loops = apart + parts
    result = f.generic(loops, ins, f.fill(f.empty(apart, wide), 0), _define_indices(loops, body))
    for whole, each in splits.items():
        result = f.regroup(result, each, whole)
    return result
