"""Writes a function of linalg ops, whose dimensions have names.

    f = Function({"m": 3, "n": 5}, dynamic={"m"})
    x, bias = f.argument("mn", "f32"), f.argument("n", "f32")
    y = f.elementwise([x, bias], f.empty("mn", "f32"), "%r = arith.addf %x0, %x1 : f32")

A name is one letter, so a string lists a value's dimensions from the outermost inwards, and
indexing maps follow from the names.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Value:
    name: str
    dims: str
    element: str
    type: str
    # What an op indexes it by, if not by the loops of the same names.
    indices: tuple[str, ...] = ()

    @property
    def is_tensor(self) -> bool:
        return self.type.startswith("tensor")


def indexing_maps(loops: str, operands: Sequence[Value]) -> str:
    maps = (
        f"affine_map<({', '.join(loops)}) -> ({', '.join(v.indices or v.dims)})>" for v in operands
    )
    return f"indexing_maps = [{', '.join(maps)}]"


def typed(values: Sequence[Value]) -> str:
    return f"{', '.join(v.name for v in values)} : {', '.join(v.type for v in values)}"


@dataclass
class Function:
    sizes: dict[str, int]
    dynamic: set[str]
    arguments: list[Value] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    # Each dynamic size that no argument has: another dimension, and an affine function of its s0.
    derived: dict[str, tuple[str, str]] = field(default_factory=dict)

    def argument(self, dims: str, element: str, layout: str | None = None) -> Value:
        """A tensor or, given a layout, a memref."""
        shape = self._shape(dims, element)
        type = f"tensor<{shape}>" if layout is None else f"memref<{shape}, {layout}>"
        self.arguments.append(Value(f"%arg{len(self.arguments)}", dims, element, type))
        return self.arguments[-1]

    def empty(self, dims: str, element: str) -> Value:
        sizes = ", ".join([self._size(dim) for dim in dims if dim in self.dynamic])
        type = f"tensor<{self._shape(dims, element)}>"
        return Value(self._define(f"tensor.empty({sizes}) : {type}"), dims, element, type)

    def fill(self, out: Value, number: int | str) -> Value:
        is_float = isinstance(number, int) and not out.element.startswith("i")
        text = float(number) if is_float else number
        scalar = self._define(f"arith.constant {text} : {out.element}")
        return self.structured("fill", [Value(scalar, "", out.element, out.element)], out)

    def transpose(self, source: Value, dims: str) -> Value:
        out = self.empty(dims, source.element)
        order = [source.dims.index(dim) for dim in dims]
        op = f"linalg.transpose ins({typed([source])}) outs({typed([out])}) permutation = {order}"
        return replace(out, name=self._define(op))

    def reshaped_argument(self, dims: str, element: str) -> Value:
        """A tensor that is passed flat. Its sizes must be static."""
        flat = "xyz"[sum(argument.dims in "xyz" for argument in self.arguments)]
        self.sizes[flat] = 1
        for dim in dims:
            self.sizes[flat] *= self.sizes[dim]
        source = self.argument(flat, element)
        type = f"tensor<{self._shape(dims, element)}>"
        name = self._define(
            f"tensor.expand_shape {source.name} [{list(range(len(dims)))}] output_shape "
            f"{[self.sizes[dim] for dim in dims]} : {source.type} into {type}"
        )
        return Value(name, dims, element, type)

    def structured(self, op: str, ins: Sequence[Value], out: Value, region: str = "") -> Value:
        """`op` is a linalg op's name and attributes. A memref is updated in place."""
        inputs = f"\n      ins({typed(ins)})" if ins else ""
        text = f"linalg.{op}{inputs}\n      outs({typed([out])}){region}"
        if out.is_tensor:
            return replace(out, name=self._define(f"{text} -> {out.type}"))
        self.lines.append(text)
        return out

    def generic(self, loops: str, ins: Sequence[Value], out: Value, body: Sequence[str]) -> Value:
        """`body` computes %r from the operands' elements, %x0, %x1 and so on. With none, the op
        only moves its first input."""
        operands, result = [*ins, out], "%r" if body else "%x0"
        kinds = ", ".join('"parallel"' if dim in out.dims else '"reduction"' for dim in loops)
        elements = ", ".join(f"%x{i}: {v.element}" for i, v in enumerate(operands))
        lines = "".join(
            f"    {line}\n" for line in [*body, f"linalg.yield {result} : {out.element}"]
        )
        op = f"generic {{{indexing_maps(loops, operands)}, iterator_types = [{kinds}]}}"
        return self.structured(op, ins, out, f" {{\n  ^bb0({elements}):\n{lines}  }}")

    def elementwise(self, ins: Sequence[Value], out: Value, *body: str) -> Value:
        return self.generic(out.dims, ins, out, body)

    def reduce_to_several(
        self, loops: str, source: Value, outs: Sequence[Value], body: Sequence[str]
    ) -> list[Value]:
        """`body` computes %r0, %r1 and so on."""
        operands, types = [source, *outs], ", ".join(out.type for out in outs)
        kinds = ", ".join('"parallel"' if dim in outs[0].dims else '"reduction"' for dim in loops)
        elements = ", ".join(f"%x{i}: {v.element}" for i, v in enumerate(operands))
        results = [replace(out, name=f"%r{i}", type=out.element) for i, out in enumerate(outs)]
        lines = "".join(f"    {line}\n" for line in [*body, f"linalg.yield {typed(results)}"])
        name = f"%{len(self.lines)}"
        self.lines.append(
            f"{name}:{len(outs)} = linalg.generic {{{indexing_maps(loops, operands)}, "
            f"iterator_types = [{kinds}]}} ins({typed([source])}) outs({typed(outs)}) "
            f"{{\n  ^bb0({elements}):\n{lines}  }} -> ({types})"
        )
        return [replace(out, name=f"{name}#{i}") for i, out in enumerate(outs)]

    def derive(self, dim: str, source: str, expression: str, size: int) -> None:
        """A dimension whose size is `expression` of the source's."""
        self.sizes[dim] = size
        if source in self.dynamic:
            self.dynamic.add(dim)
            self.derived[dim] = (source, expression)

    def pad(self, source: Value, dims: str, low: list[int], high: list[int], number: str) -> Value:
        type = f"tensor<{self._shape(dims, source.element)}>"
        scalar = self._define(f"arith.constant {number} : {source.element}")
        indices = ", ".join(f"%i{dim}: index" for dim in dims)
        name = self._define(
            f"tensor.pad {source.name} low{low} high{high} {{\n  ^bb0({indices}):\n"
            f"    tensor.yield {scalar} : {source.element}\n  }} : {source.type} to {type}"
        )
        return Value(name, dims, source.element, type)

    def keep_dimension(self, source: Value) -> Value:
        """With one more dimension of size 1 at the end, which ops index by 0."""
        groups = [[i] for i in range(len(source.dims))]
        groups[-1:] = [[*group, len(groups)] for group in groups[-1:]]
        type = source.type.replace(f"{source.element}>", f"1x{source.element}>")
        name = self._define(
            f"tensor.expand_shape {source.name} {groups} output_shape "
            f"[{', '.join([*map(self._extent, source.dims), '1'])}] : {source.type} into {type}"
        )
        return Value(name, source.dims, source.element, type, (*source.dims, "0"))

    def regroup(self, source: Value, parts: str, whole: str) -> Value:
        """Joins the neighbouring dimensions `parts` into `whole`, or splits that into them."""
        joins = parts in source.dims
        apart = source.dims.replace(whole, parts)
        dims = source.dims.replace(parts, whole) if joins else apart
        first = apart.index(parts)
        groups = [[i] for i in range(len(apart))]
        groups[first : first + len(parts)] = [list(range(first, first + len(parts)))]
        type = f"tensor<{self._shape(dims, source.element)}>"
        op = (
            f"collapse_shape {source.name} {groups}"
            if joins
            else f"expand_shape {source.name} {groups} output_shape "
            f"[{', '.join(map(self._extent, dims))}]"
        )
        name = self._define(f"tensor.{op} : {source.type} into {type}")
        return Value(name, dims, source.element, type)

    def rotate(self, source: Value, by: int) -> Value:
        """Moves the first `by` of the last dimension, which is static, to its end."""
        outer, length, pieces = source.dims[:-1], self.sizes[source.dims[-1]], []
        for start, size in (by, length - by), (0, by):
            type = f"tensor<{self._shape(outer, f'{size}x{source.element}')}>"
            sizes = ", ".join([*map(self._extent, outer), str(size)])
            name = self._define(
                f"tensor.extract_slice {source.name}{[0] * len(outer) + [start]} [{sizes}] "
                f"{[1] * len(source.dims)} : {source.type} to {type}"
            )
            pieces.append(replace(source, name=name, type=type))
        names, types = typed(pieces).split(" : ")
        op = f"tensor.concat dim({len(outer)}) {names} : ({types}) -> {source.type}"
        return replace(source, name=self._define(op))

    def finish(self, *results: Value) -> str:
        arguments = ",\n                 ".join(f"{v.name}: {v.type}" for v in self.arguments)
        tensors = [result for result in results if result.is_tensor]
        arrow = f" -> ({', '.join(v.type for v in tensors)})" if tensors else ""
        lines = [*self.lines, f"return {typed(tensors)}" if tensors else "return"]
        return f"func.func @drawn({arguments}){arrow} {{\n  " + "\n  ".join(lines) + "\n}\n"

    def dynamic_shapes(self) -> list[str]:
        """The shape of each argument that has a dynamic size, as `--shape` takes it."""
        return [
            "x".join(str(self.sizes[dim]) for dim in argument.dims)
            for argument in self.arguments
            if self.dynamic.intersection(argument.dims)
        ]

    def _define(self, op: str) -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"{name} = {op}")
        return name

    def _shape(self, dims: str, element: str) -> str:
        return "x".join(
            [*("?" if d in self.dynamic else str(self.sizes[d]) for d in dims), element]
        )

    def _extent(self, dim: str) -> str:
        return self._size(dim) if dim in self.dynamic else str(self.sizes[dim])

    def _size(self, dim: str) -> str:
        if dim in self.derived:
            other, expression = self.derived[dim]
            size = self._size(other)
            return self._define(f"affine.apply affine_map<()[s0] -> ({expression})>()[{size}]")
        source = next(argument for argument in self.arguments if dim in argument.dims)
        position = self._define(f"arith.constant {source.dims.index(dim)} : index")
        return self._define(f"tensor.dim {source.name}, {position} : {source.type}")
