"""The rows of layers.tsv in PyTorch: in f64 to judge by, and as rivals."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from trial.layers import LAYER_EPSILON, PADDING, RMS_EPSILON, Convolution, Reduction
from trial.rivals.timing import Call, Exact


def _rms_norm(x: Any, weight: Any) -> Any:
    return functional.rms_norm(x, weight.shape, weight, RMS_EPSILON)


def _layer_norm(x: Any, weight: Any, bias: Any) -> Any:
    return functional.layer_norm(x, weight.shape, weight, bias, LAYER_EPSILON)


def _softmax(x: Any) -> Any:
    return torch.softmax(x, -1)


def _cross_entropy(x: Any, labels: Any) -> Any:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    return functional.cross_entropy(wide, labels.long(), reduction="none")


ROW_FUNCTIONS: dict[str, Exact] = {
    "rms_norm": _rms_norm,
    "layer_norm": _layer_norm,
    "softmax": _softmax,
    "cross_entropy": _cross_entropy,
}


def _convolve(layer: Convolution, x: Any, weights: Any) -> Any:
    if layer.layout == "nchw":
        return functional.conv2d(x, weights, None, layer.stride, PADDING)
    # These are views, in the format that PyTorch calls channels_last.
    x, weights = x.permute(0, 3, 1, 2), weights.permute(0, 3, 1, 2)
    return functional.conv2d(x, weights, None, layer.stride, PADDING).permute(0, 2, 3, 1)


def _allocate_result(function: Callable[..., Any]) -> Call:
    """PyTorch has no `out` for these, and a copy into one would count against it."""
    return lambda *tensors: function(*tensors[:-1])


def get_exact(layer: Reduction | Convolution) -> Exact:
    if isinstance(layer, Convolution):
        return partial(_convolve, layer)
    return ROW_FUNCTIONS[layer.function]


def list_cudnn_calls(layer: Convolution) -> dict[str, Call]:
    def convolve(*arguments: Any) -> Any:
        with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
            return _convolve(layer, *arguments)

    library = "MIOpen" if torch.version.hip else "cuDNN"
    return {f"{library} in benchmark mode": _allocate_result(convolve)}


def list_compiled_calls(layer: Reduction) -> dict[str, Call]:
    compiled = torch.compile(ROW_FUNCTIONS[layer.function], dynamic=False, fullgraph=True)
    return {"torch.compile": _allocate_result(compiled)}


# Each takes a source and a destination. Either may be the faster.
COPIES: dict[str, Call] = {
    "a copy of the same bytes, by the driver": lambda source, to: to.copy_(source),
    "a copy of the same bytes, by a kernel": lambda source, to: torch.neg(source, out=to),
}
