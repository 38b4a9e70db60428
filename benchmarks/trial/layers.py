"""The rows of layers.tsv, which are not plain products, and the linalg payload of each.

A payload has one op for each of PyTorch's, as an export does, and computes in f32.
"""

import math
from dataclasses import dataclass
from pathlib import Path

from trial.attention import Attention
from trial.linalg import Function
from trial.payloads import Row
from trial.quantized import Quantized
from trial.tsv import NAMES, SIZE, SIZE_OR_NONE, check_cells, read_tsv

RMS_EPSILON, LAYER_EPSILON = 1e-6, 1e-5
# A convolution's side, and the zeros on each side of its image.
WINDOW, PADDING = 3, 1


def _normalize(f: Function, x: str, element: str, epsilon: float) -> str:
    squares = f.average(f.apply("arith.mulf", x, x))
    scale = f.apply("math.rsqrt", f.apply_with("arith.addf", squares, epsilon))
    weight = f.convert(f.take("weight", "j", element))
    return f.apply("arith.mulf", f.apply("arith.mulf", x, scale), weight)


def _write_rms_norm(f: Function, x: str, element: str) -> str:
    return f.convert(_normalize(f, x, element, RMS_EPSILON), element)


def _write_layer_norm(f: Function, x: str, element: str) -> str:
    scaled = _normalize(f, f.apply("arith.subf", x, f.average(x)), element, LAYER_EPSILON)
    bias = f.convert(f.take("bias", "j", element))
    return f.convert(f.apply("arith.addf", scaled, bias), element)


def _write_softmax(f: Function, x: str, element: str) -> str:
    return f.convert(f.softmax(x), element)


def _write_cross_entropy(f: Function, x: str, element: str) -> str:
    """Each row's loss, in f32. Their mean would hide a wrong one."""
    shifted = f.subtract_maximum(x)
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
        f = Function(dict(zip("ij", self.shape, strict=True)))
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
        f = Function(self.sizes | {side.upper(): self.sizes[side] + 2 * PADDING for side in "hw"})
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


Layer = Reduction | Convolution | Attention | Quantized

_FUNCTIONS = [*ROW_FUNCTIONS, *CONVOLUTIONS]
_COLUMNS = {
    **NAMES,
    "function": ("|".join(_FUNCTIONS), "one of " + ", ".join(_FUNCTIONS)),
    "type": ("f16|bf16|f32", "f16, bf16 or f32"),
    "shape": (f"{SIZE[0]}(x{SIZE[0]})+", "sizes with x between, such as 64x128"),
    "filters": SIZE_OR_NONE,
    "stride": SIZE_OR_NONE,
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
