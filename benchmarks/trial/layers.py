"""The rows of layers.tsv, which are not plain products, and the linalg payload of each.

A payload has one op for each of PyTorch's, as an export does, and computes in f32.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from trial.payloads import Row
from trial.tsv import NAMES, SIZE, check_cells, read_tsv

RMS_EPSILON, LAYER_EPSILON = 1e-6, 1e-5
# A convolution's side, and the zeros on each side of its image.
WINDOW, PADDING = 3, 1


def _tensor(shape: list[int], element: str) -> str:
    return f"tensor<{'x'.join([*map(str, shape), element])}>"


class _Function:
    """Writes a payload. A value is known by its name, and its indices by a letter for each."""

    def __init__(self, sizes: dict[str, int]) -> None:
        self.sizes = sizes
        self.arguments: list[str] = []
        self.lines: list[str] = []
        self.values: dict[str, tuple[str, str]] = {}

    def get_type(self, value: str) -> str:
        indices, element = self.values[value]
        return _tensor([self.sizes[index] for index in indices], element)

    def take(self, name: str, indices: str, element: str) -> str:
        self.values[f"%{name}"] = indices, element
        self.arguments.append(f"%{name}: {self.get_type(f'%{name}')}")
        return f"%{name}"

    def add(self, indices: str, element: str, op: str) -> str:
        """`op` ends where the result's type belongs."""
        name = f"%{len(self.values)}"
        self.values[name] = indices, element
        self.lines += f"{name} = {op} {self.get_type(name)}".splitlines()
        return name

    def list_operands(self, inputs: list[str], output: str) -> str:
        types = ", ".join(map(self.get_type, inputs))
        return f"ins({', '.join(inputs)} : {types}) outs({output} : {self.get_type(output)})"

    def fill(self, indices: str, number: str) -> str:
        empty = self.add(indices, "f32", "tensor.empty() :")
        self.lines.append(f"{(start := f'%start{empty[1:]}')} = arith.constant {number} : f32")
        outs = f"outs({empty} : {self.get_type(empty)})"
        return self.add(indices, "f32", f"linalg.fill ins({start} : f32) {outs} ->")

    def generic(self, inputs: list[str], output: str, body: list[str]) -> str:
        """The body goes from %a, %b and %out to %y. It reduces what the output has no index for."""
        loops = max((self.values[each][0] for each in inputs), key=len)
        indices, element = self.values[output]
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(self.values[each][0])})>"
            for each in [*inputs, output]
        )
        kinds = ", ".join('"parallel"' if loop in indices else '"reduction"' for loop in loops)
        scalars = (f"%{x}: {self.values[each][1]}" for x, each in zip("ab", inputs, strict=False))
        lines = [
            f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{kinds}]}}",
            f"    {self.list_operands(inputs, output)} {{",
            f"^bb0({', '.join(scalars)}, %out: {element}):",
            *(f"  {line}" for line in [*body, f"linalg.yield %y : {element}"]),
            "} ->",
        ]
        return self.add(indices, element, "\n".join(lines))

    def map(self, inputs: list[str], body: list[str], element: str = "f32") -> str:
        indices = self.values[inputs[0]][0]
        return self.generic(inputs, self.add(indices, element, "tensor.empty() :"), body)

    def apply(self, op: str, *inputs: str) -> str:
        return self.map([*inputs], [f"%y = {op} {', '.join(['%a', '%b'][: len(inputs)])} : f32"])

    def apply_with(self, op: str, value: str, number: float) -> str:
        body = [f"%c = arith.constant {number:.9e} : f32", f"%y = {op} %a, %c : f32"]
        return self.map([value], body)

    def convert(self, value: str, element: str = "f32") -> str:
        if (before := self.values[value][1]) == element:
            return value
        op = "arith.extf" if element == "f32" else "arith.truncf"
        return self.map([value], [f"%y = {op} %a : {before} to {element}"], element)

    def reduce(self, value: str, op: str = "arith.addf", start: str = "0.0") -> str:
        return self.generic([value], self.fill("i", start), [f"%y = {op} %a, %out : f32"])

    def average(self, value: str) -> str:
        return self.apply_with("arith.divf", self.reduce(value), self.sizes["j"])

    def write(self, name: str, result: str) -> str:
        returned = self.get_type(result)
        body = "".join(f"  {line}\n" for line in [*self.lines, f"return {result} : {returned}"])
        head = f"func.func @{name.replace('-', '_')}({', '.join(self.arguments)}) -> {returned}"
        return f"{head} {{\n{body}}}\n"


def _normalize(f: _Function, x: str, element: str, epsilon: float) -> str:
    squares = f.average(f.apply("arith.mulf", x, x))
    scale = f.apply("math.rsqrt", f.apply_with("arith.addf", squares, epsilon))
    weight = f.convert(f.take("weight", "j", element))
    return f.apply("arith.mulf", f.apply("arith.mulf", x, scale), weight)


def _write_rms_norm(f: _Function, x: str, element: str) -> str:
    return f.convert(_normalize(f, x, element, RMS_EPSILON), element)


def _write_layer_norm(f: _Function, x: str, element: str) -> str:
    scaled = _normalize(f, f.apply("arith.subf", x, f.average(x)), element, LAYER_EPSILON)
    bias = f.convert(f.take("bias", "j", element))
    return f.convert(f.apply("arith.addf", scaled, bias), element)


def _subtract_maximum(f: _Function, x: str) -> str:
    return f.apply("arith.subf", x, f.reduce(x, "arith.maximumf", "0xFF800000"))


def _write_softmax(f: _Function, x: str, element: str) -> str:
    powers = f.apply("math.exp", _subtract_maximum(f, x))
    return f.convert(f.apply("arith.divf", powers, f.reduce(powers)), element)


def _write_cross_entropy(f: _Function, x: str, element: str) -> str:
    """Each row's loss, in f32. Their mean would hide a wrong one."""
    shifted = _subtract_maximum(f, x)
    total = f.reduce(f.apply("math.exp", shifted))
    logs = f.apply("arith.subf", shifted, f.apply("math.log", total))
    body = [
        "%row = linalg.index 0 : index",
        "%label = arith.index_cast %a : i64 to index",
        f"%y = tensor.extract {logs}[%row, %label] : {f.get_type(logs)}",
    ]
    return f.apply("arith.negf", f.map([f.take("labels", "i", "i64")], body))


ROW_FUNCTIONS = {
    "rms_norm": _write_rms_norm,
    "layer_norm": _write_layer_norm,
    "softmax": _write_softmax,
    "cross_entropy": _write_cross_entropy,
}
# The layouts of the image and of the weights, as PyTorch lays them out for each.
CONVOLUTIONS = {"conv3x3_nhwc": ("nhwc", "fhwc"), "conv3x3_nchw": ("nchw", "fchw")}


@dataclass(frozen=True)
class Reduction:
    """A function of each row of a matrix."""

    group: str
    name: str
    function: str
    element: str
    shape: list[int]

    @property
    def description(self) -> str:
        return f"{self.function} {'×'.join(map(str, self.shape))} {self.element}"

    @property
    def operations(self) -> None:
        """Its time goes into moving bytes."""

    def payload(self) -> str:
        f = _Function(dict(zip("ij", self.shape, strict=True)))
        x = f.convert(f.take("x", "ij", self.element))
        return f.write(self.name, ROW_FUNCTIONS[self.function](f, x, self.element))


@dataclass(frozen=True)
class Convolution:
    group: str
    name: str
    function: str
    element: str
    # Of the image, as it lies in memory.
    shape: list[int]
    filters: int
    stride: int

    @property
    def layout(self) -> str:
        return CONVOLUTIONS[self.function][0]

    @property
    def sizes(self) -> dict[str, int]:
        """The result is n by p by q by f, and the window r by s."""
        image = dict(zip(self.layout, self.shape, strict=True))
        p, q = ((image[side] + 2 * PADDING - WINDOW) // self.stride + 1 for side in "hw")
        return image | {"f": self.filters, "p": p, "q": q, "r": WINDOW, "s": WINDOW}

    @property
    def description(self) -> str:
        image = f"{'×'.join(map(str, self.shape))} {self.element} {self.layout}"
        return f"{image} to {self.filters}, {WINDOW}×{WINDOW}, stride {self.stride}"

    @property
    def product(self) -> Row:
        """The product that it amounts to: pixels by filters, over the window's channels."""
        m, k = (math.prod(self.sizes[size] for size in sizes) for sizes in ("npq", "rsc"))
        sizes = {"b": 1, "m": m, "n": self.filters, "k": k}
        return Row(self.group, self.name, sizes, self.element, self.element, "nt", "none")

    @property
    def operations(self) -> int:
        return self.product.operations

    def payload(self) -> str:
        image, filters = CONVOLUTIONS[self.function]
        f = _Function(self.sizes | {side.upper(): self.sizes[side] + 2 * PADDING for side in "hw"})
        x = f.take("x", image, self.element)
        weights = f.take("weights", filters.replace("hw", "rs"), self.element)
        widths = [PADDING * (index in "hw") for index in image]
        f.lines.append(f"%zero = arith.constant 0.0 : {self.element}")
        pad = [
            f"tensor.pad {x} low{widths} high{widths} {{",
            f"^bb0({', '.join(f'%{index}: index' for index in image)}):",
            f"  tensor.yield %zero : {self.element}",
            f"}} : {f.get_type(x)} to",
        ]
        padded = f.add(image.replace("hw", "HW"), self.element, "\n".join(pad))
        indices = image.replace("hw", "pq").replace("c", "f")
        operands = f.list_operands([padded, weights], f.fill(indices, "0.0"))
        steps = f"dilations = dense<1> : vector<2xi64>, strides = dense<{self.stride}>"
        op = f"linalg.conv_2d_{image}_{filters} {{{steps} : vector<2xi64>}}\n    {operands} ->"
        return f.write(self.name, f.convert(f.add(indices, "f32", op), self.element))


Layer = Reduction | Convolution

_FUNCTIONS = [*ROW_FUNCTIONS, *CONVOLUTIONS]
_SIZE_OR_NONE = (f"{SIZE[0]}|-", f"{SIZE[1]}, or -")
_COLUMNS = {
    **NAMES,
    "function": ("|".join(_FUNCTIONS), "one of " + ", ".join(_FUNCTIONS)),
    "type": ("f16|bf16|f32", "f16, bf16 or f32"),
    "shape": (f"{SIZE[0]}(x{SIZE[0]})+", "sizes with x between, such as 64x128"),
    "filters": _SIZE_OR_NONE,
    "stride": _SIZE_OR_NONE,
}


def _parse_layer(cells: dict[str, str]) -> Layer:
    check_cells(cells, _COLUMNS)
    function, shape = cells["function"], [int(size) for size in cells["shape"].split("x")]
    known = cells["group"], cells["name"], function, cells["type"], shape
    extras = [int(cells[column]) for column in ("filters", "stride") if cells[column] != "-"]
    if function in CONVOLUTIONS:
        if (len(shape), len(extras)) != (4, 2):
            raise ValueError(f"{function} needs a 'shape' of 4 sizes, 'filters' and a 'stride'")
        return Convolution(*known, *extras)
    if len(shape) != 2 or extras:
        raise ValueError(f"{function} needs a 'shape' of 2 sizes, and - for 'filters' and 'stride'")
    return Reduction(*known)


def read_layers(path: Path) -> list[Layer]:
    return read_tsv(path, _COLUMNS, _parse_layer)
