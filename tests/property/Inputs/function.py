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

    @property
    def is_tensor(self) -> bool:
        return self.type.startswith("tensor")


def indexing_maps(loops: str, operands: Sequence[Value]) -> str:
    maps = (f"affine_map<({', '.join(loops)}) -> ({', '.join(v.dims)})>" for v in operands)
    return f"indexing_maps = [{', '.join(maps)}]"


def typed(values: Sequence[Value]) -> str:
    return f"{', '.join(v.name for v in values)} : {', '.join(v.type for v in values)}"


@dataclass
class Function:
    sizes: dict[str, int]
    dynamic: set[str]
    arguments: list[Value] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)

    def argument(self, dims: str, element: str, layout: str | None = None) -> Value:
        """A tensor or, given a layout, a memref."""
        shape = self._shape(dims, element)
        type = f"tensor<{shape}>" if layout is None else f"memref<{shape}, {layout}>"
        self.arguments.append(Value(f"%arg{len(self.arguments)}", dims, element, type))
        return self.arguments[-1]

    def empty(self, dims: str, element: str) -> Value:
        sizes = ", ".join(self._size(dim) for dim in dims if dim in self.dynamic)
        type = f"tensor<{self._shape(dims, element)}>"
        return Value(self._define(f"tensor.empty({sizes}) : {type}"), dims, element, type)

    def fill(self, out: Value, number: int) -> Value:
        text = str(number if out.element.startswith("i") else float(number))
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
        text = f"linalg.{op}\n      ins({typed(ins)})\n      outs({typed([out])}){region}"
        if out.is_tensor:
            return replace(out, name=self._define(f"{text} -> {out.type}"))
        self.lines.append(text)
        return out

    def generic(self, loops: str, ins: Sequence[Value], out: Value, body: Sequence[str]) -> Value:
        """`body` computes %r from the operands' elements, %x0, %x1 and so on."""
        operands = [*ins, out]
        kinds = ", ".join('"parallel"' if dim in out.dims else '"reduction"' for dim in loops)
        elements = ", ".join(f"%x{i}: {v.element}" for i, v in enumerate(operands))
        lines = "".join(f"    {line}\n" for line in [*body, f"linalg.yield %r : {out.element}"])
        op = f"generic {{{indexing_maps(loops, operands)}, iterator_types = [{kinds}]}}"
        return self.structured(op, ins, out, f" {{\n  ^bb0({elements}):\n{lines}  }}")

    def elementwise(self, ins: Sequence[Value], out: Value, *body: str) -> Value:
        return self.generic(out.dims, ins, out, body)

    def finish(self, result: Value) -> str:
        arguments = ",\n                 ".join(f"{v.name}: {v.type}" for v in self.arguments)
        arrow = f" -> {result.type}" if result.is_tensor else ""
        lines = [*self.lines, f"return {typed([result])}" if result.is_tensor else "return"]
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

    def _size(self, dim: str) -> str:
        source = next(argument for argument in self.arguments if dim in argument.dims)
        position = self._define(f"arith.constant {source.dims.index(dim)} : index")
        return self._define(f"tensor.dim {source.name}, {position} : {source.type}")
