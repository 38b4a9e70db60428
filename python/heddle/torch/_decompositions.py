"""Rewrites PyTorch's operators into the few that `_support.py` lists, as a graph is traced.

A function here returns NotImplemented to leave an op as it is.
"""

from __future__ import annotations

import functools
import itertools
import math
import sys
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._decomp import core_aten_decompositions, get_decompositions

from heddle.torch import _attention
from heddle.torch._arithmetic import list_rules, widen
from heddle.torch._nodes import get_hint, get_memory_order, is_known

aten = torch.ops.aten
Function = Callable[..., Any]

# PyTorch's own rules, beyond those that give its core operators.
_BORROWED = """
    _adaptive_avg_pool2d _batch_norm_no_update _batch_norm_with_update_functional _log_softmax
    _native_batch_norm_legit _native_batch_norm_legit_functional _softmax addmm elu gelu hardtanh
    _native_batch_norm_legit_no_training leaky_relu native_batch_norm native_dropout
    native_group_norm native_layer_norm reflection_pad1d reflection_pad2d replication_pad2d
    select_scatter upsample_bilinear2d upsample_nearest1d upsample_nearest2d
""".split()
# The most terms that a running sum may take as a masked reduction.
_MOST_TERMS = 1 << 26

_own: dict[Any, Function] = {_attention.OPERATOR: _attention.attend}


def _rule(*ops: Any) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        _own.update(dict.fromkeys(ops, function))
        return function

    return register


def _count_along(x: Tensor, dim: int, length: Any = None) -> Tensor:
    """0, 1, 2 and so on along a dimension of `x`, in a shape that broadcasts over the others."""
    shape = [1] * x.dim()
    shape[dim] = x.shape[dim] if length is None else length
    return torch.arange(shape[dim], device=x.device).view(shape)


@_rule(aten.alias.default, aten.detach.default, aten.lift_fresh_copy.default)
def _(x: Tensor) -> Tensor:
    return x.view(x.shape)


@_rule(aten._assert_tensor_metadata.default)
def _(*args: Any, **kwargs: Any) -> None:
    """Tracing has checked it."""


def _is_whole(start: Any, end: Any, step: Any) -> bool:
    return (
        (start is None or is_known(start == 0))
        and is_known(step == 1)
        and (end is None or is_known(end == sys.maxsize))
    )


@_rule(aten.slice.Tensor)
def _(x: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1) -> Any:
    return x if _is_whole(start, end, step) else NotImplemented


@_rule(aten.slice_scatter.default)
def _(
    x: Tensor, part: Tensor, dim: int = 0, start: Any = None, end: Any = None, step: Any = 1
) -> Any:
    is_alike = part.is_contiguous() and x.is_contiguous() and part.dtype == x.dtype
    return part if is_alike and _is_whole(start, end, step) else NotImplemented


@_rule(aten.split_with_sizes.default)
def _(x: Tensor, sizes: Sequence[Any], dim: int = 0) -> list[Tensor]:
    """PyTorch's own rule speaks of strides, which a payload's tensors do not have."""
    ends = list(itertools.accumulate(sizes, initial=0))
    return [aten.slice(x, dim, start, end) for start, end in itertools.pairwise(ends)]


@_rule(aten.unbind.int)
def _(x: Tensor, dim: int = 0) -> list[Tensor]:
    return [x.select(dim, index) for index in range(x.shape[dim])]


@_rule(aten.sign.default)
def _(x: Tensor) -> Tensor:
    return ((x > 0).int() - (x < 0).int()).to(x.dtype)


@_rule(aten.mean.dim, aten.mean.default)
def _(x: Tensor, dim: Sequence[int] | None = None, keepdim: bool = False, dtype: Any = None) -> Any:
    dims = list(dim or range(x.dim()))
    total = widen(x.to(dtype or x.dtype)).sum(dims, keepdim)
    return (total / math.prod(x.shape[d] for d in dims if x.dim())).to(dtype or x.dtype)


@_rule(aten.var_mean.correction)
def _find_moments(
    x: Tensor, dim: Sequence[int] | None = None, correction: Any = None, keepdim: bool = False
) -> tuple[Tensor, Tensor]:
    """In two passes of f32. The lowering's own takes f64, which most GPUs do slowly."""
    dims, wide = list(dim or range(x.dim())), widen(x)
    mean = wide.mean(dims, keepdim=True)
    centered = wide - mean
    count = math.prod(x.shape[d] for d in dims) - (1 if correction is None else correction)
    variance = (centered * centered).sum(dims, keepdim) / count
    return variance.to(x.dtype), mean.reshape(variance.shape).to(x.dtype)


@_rule(aten.var.correction)
def _(*args: Any, **kwargs: Any) -> Tensor:
    return _find_moments(*args, **kwargs)[0]


@_rule(aten.cat.default)
def _(tensors: Sequence[Tensor], dim: int = 0) -> Any:
    """A cache starts as an empty vector, whatever its rank will be."""
    dtype = functools.reduce(torch.promote_types, [x.dtype for x in tensors])
    kept = [x.to(dtype) for x in tensors if not is_known(x.numel() == 0)]
    if len(kept) == 1:
        return kept[0].clone(memory_format=torch.contiguous_format)
    is_plain = len(kept) == len(tensors) and all(x.dtype == dtype for x in tensors)
    return NotImplemented if is_plain or not kept else torch.cat(kept, dim)


@_rule(aten.copy.default)
def _(old: Tensor, new: Tensor, non_blocking: bool = False) -> Any:
    """The result has the old value's order in memory, which is all that it needs of that."""
    if old.device != new.device or get_memory_order(old) != list(range(old.dim())):
        return NotImplemented
    return new.to(old.dtype).expand(old.shape).clone(memory_format=torch.contiguous_format)


@_rule(aten.cumsum.default)
def _(x: Tensor, dim: int, dtype: Any = None) -> Any:
    if not x.dim() or get_hint(x.numel()) * get_hint(x.shape[dim]) > _MOST_TERMS:
        return NotImplemented
    dim %= x.dim()
    terms = x.to(dtype or (x.dtype if x.is_floating_point() else torch.int64)).unsqueeze(dim)
    is_earlier = _count_along(terms, dim + 1) <= _count_along(terms, dim, x.shape[dim])
    return torch.where(is_earlier, terms, 0).sum(dim + 1, dtype=terms.dtype)


@_rule(aten.index_put.default)
def _(x: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False) -> Any:
    """A write at a vector of positions, as into a cache. Each element looks for its writer."""
    given = [(dim, index) for dim, index in enumerate(indices) if index is not None]
    if accumulate or len(given) > 1:
        return NotImplemented
    [(dim, index)] = given
    if index.dtype == torch.bool and values.dim() == 0:
        shape = [*[1] * dim, *index.shape, *[1] * (x.dim() - dim - index.dim())]
        return torch.where(index.view(shape), values.to(x.dtype), x)
    if index.dtype == torch.bool or index.dim() != 1:
        return NotImplemented
    length, count = x.shape[dim], index.shape[0]
    # Gathering the positions stops the kernel at one that is out of range.
    places = torch.arange(length, device=x.device)
    index = places[index]
    writers = torch.where(places[:, None] == index, torch.arange(count, device=x.device), -1)
    writer = writers.amax(1)
    values = values.to(x.dtype).expand(*x.shape[:dim], count, *x.shape[dim + 1 :])
    is_written = (writer >= 0).view(_count_along(x, dim).shape)
    return torch.where(is_written, values.index_select(dim, writer.clamp(min=0)), x)


@_rule(aten.scatter.value, aten.scatter.src)
def _(x: Tensor, dim: int, index: Tensor, values: Any) -> Any:
    """One element of each row, as in the gradient of a cross-entropy."""
    wanted = list(x.shape)
    wanted[dim] = 1
    shapes = [index.shape, *([values.shape] if isinstance(values, Tensor) else [])]
    if not all(is_known(a == b) for shape in shapes for a, b in zip(shape, wanted, strict=False)):
        return NotImplemented
    places = _count_along(x, dim)
    return torch.where(places == places.flatten()[index], values, x).to(x.dtype)


@functools.cache
def get_table() -> dict[Any, Function]:
    table = dict(core_aten_decompositions())
    table |= get_decompositions([getattr(aten, name) for name in _BORROWED if hasattr(aten, name)])
    return list_rules() | table | _own
