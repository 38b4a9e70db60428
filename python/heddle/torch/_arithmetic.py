"""Decompositions that give PyTorch's meaning to arithmetic, where torch-mlir's would differ.

torch-mlir takes uint8 for signed, rounds each step to 16 bits, passes some integers through
floats, and drops NaN in a maximum. So it gets operands of one type of at least 32 bits, and
selects in place of maxima. A function here returns NotImplemented to leave an op as it is.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import ELEMENTWISE_TYPE_PROMOTION_KIND, elementwise_dtypes

from heddle.torch._support import BITWISE, COMPARISONS, ELEMENTWISE, NARROW_INTEGERS

aten = torch.ops.aten

_WIDER = dict.fromkeys(NARROW_INTEGERS, torch.int32) | dict.fromkeys(
    [torch.float16, torch.bfloat16], torch.float32
)
_GIVE_FLOATS = """
    atan cos div erf exp expm1 log log10 log1p log2 reciprocal rsqrt sigmoid sin sqrt tanh
""".split()


def widen(x: Tensor) -> Tensor:
    return x.to(_WIDER.get(x.dtype, x.dtype))


def _select(is_better: Callable[..., Tensor], x: Tensor, y: Any) -> Tensor:
    """NaN wins."""
    if isinstance(y, Tensor):
        return torch.where(is_better(y, x) | y.isnan(), y, x)
    return torch.where(is_better(x.new_full((), y), x), y, x)


def _clamp(x: Tensor, min: Any = None, max: Any = None) -> Tensor:
    x = x if min is None else _select(torch.gt, x, min)
    return x if max is None else _select(torch.lt, x, max)


def _equal(x: Tensor, y: Any) -> Any:
    """torch-mlir takes x == x to be true, even of NaN."""
    return ~(x != y) if x.dim() == y.dim() else NotImplemented


def _power(x: Any, y: Any) -> Any:
    """PyTorch takes roots for these, which differ at -inf."""
    root = {0.5: torch.sqrt, -0.5: torch.rsqrt}.get(y) if isinstance(y, float) else None
    return root(x) if root else NotImplemented


def _fmod(x: Tensor, y: Tensor) -> Tensor:
    return x - torch.div(x, y, rounding_mode="trunc") * y


def _divide(x: Tensor, y: Tensor, rounding_mode: str) -> Any:
    if rounding_mode == "trunc":
        return NotImplemented
    quotient = torch.div(x, y, rounding_mode="trunc")
    return quotient - ((quotient * y != x) & ((x < 0) != (y < 0))).to(x.dtype)


def _shift(is_left: bool, x: Tensor, amount: Tensor) -> Tensor:
    """LLVM leaves a shift by the whole width undefined."""
    most = torch.iinfo(x.dtype).bits - 1
    is_within = (amount >= 0) & (amount <= most)
    amount = torch.where(is_within, amount, most)
    if is_left:
        return torch.where(is_within, torch.bitwise_left_shift(x, amount), 0)
    return torch.bitwise_right_shift(x, amount)


_FOR_FLOATS: dict[str, Callable[..., Tensor]] = {
    "maximum": functools.partial(_select, torch.gt),
    "minimum": functools.partial(_select, torch.lt),
    "clamp": _clamp,
    "eq": _equal,
    "pow": _power,
    # torch-mlir's own stops the kernel at a zero.
    "reciprocal": lambda x: x.new_ones(()) / x,
}
_FOR_INTEGERS: dict[str, Callable[..., Tensor]] = {
    "div": _divide,
    "fmod": _fmod,
    "neg": lambda x: x * -1,
    "__lshift__": functools.partial(_shift, True),
    "__rshift__": functools.partial(_shift, False),
}


def _compute(op: Any, *args: Any, **kwargs: Any) -> Any:
    name = op._opname
    kinds = ELEMENTWISE_TYPE_PROMOTION_KIND
    gives_float = name in _GIVE_FLOATS and not kwargs.get("rounding_mode")
    kind = kinds.INT_TO_FLOAT if gives_float else kinds.DEFAULT
    dtype = elementwise_dtypes(*args, type_promotion_kind=kind)[1]
    is_logic = dtype == torch.bool and name in BITWISE
    wide = dtype if is_logic else _WIDER.get(dtype, dtype)
    device = next(x.device for x in args if isinstance(x, Tensor))

    def convert(x: Any) -> Any:
        if isinstance(x, Tensor):
            # A float of rank 0 multiplies a bf16 as an f32, but is compared with it as a bf16.
            keeps_digits = x.is_floating_point() and name not in COMPARISONS
            return (x if keeps_digits else x.to(dtype)).to(wide)
        if x is None or name == "pow" or (dtype.is_floating_point and name not in COMPARISONS):
            return x
        exact = torch.full((), x, dtype=wide if dtype.is_floating_point else None, device=device)
        return exact.to(wide) if name == "clamp" else convert(exact)

    operands = list(map(convert, args))
    own = (_FOR_FLOATS if dtype.is_floating_point else _FOR_INTEGERS).get(name)
    result = own(*operands, **kwargs) if own else NotImplemented
    if result is NotImplemented:
        if all(new is old for new, old in zip(operands, args, strict=True)):
            return NotImplemented
        result = op.overloadpacket(*operands, **kwargs)
    return result if name in COMPARISONS else result.to(dtype)


def _make(op: Any, *args: Any, dtype: Any = None, **kwargs: Any) -> Any:
    """A tensor from numbers."""
    dtype = dtype or getattr(args[0], "dtype", None)
    if dtype not in NARROW_INTEGERS or dtype == torch.bool:
        return NotImplemented
    return op(*args, dtype=torch.int32, **kwargs).to(dtype)


def _where(condition: Tensor, x: Tensor, y: Tensor) -> Any:
    if x.dtype == y.dtype:
        return NotImplemented
    dtype = torch.result_type(x, y)
    return torch.where(condition, x.to(dtype), y.to(dtype))


def _sum(x: Tensor, *args: Any, dtype: Any = None, **kwargs: Any) -> Any:
    if x.dtype not in NARROW_INTEGERS and dtype not in NARROW_INTEGERS:
        return NotImplemented
    dtype = dtype or torch.int64
    return widen(x.to(dtype)).sum(*args, **kwargs).to(dtype)


def _bound(op: Any, x: Tensor, *args: Any, **kwargs: Any) -> Any:
    """The greatest or the least."""
    if x.dtype not in NARROW_INTEGERS:
        return NotImplemented
    return op(widen(x), *args, **kwargs).to(x.dtype)


def _locate(bound: Any, x: Tensor, dim: int | None = None, keepdim: bool = False) -> Tensor:
    """The first place that has the bound, or the first NaN."""
    if dim is None or not x.dim():
        return _locate(bound, x.flatten(), 0).view([1] * x.dim() if keepdim else [])
    rows = x.movedim(dim, -1)
    is_wanted = (rows == bound(rows, -1, True)) | (rows != rows)
    places = torch.arange(rows.shape[-1], device=x.device)
    found = torch.where(is_wanted, places, torch.iinfo(torch.int64).max).amin(-1)
    return found.unsqueeze(dim % x.dim()) if keepdim else found


def _bound_and_locate(bound: Any, x: Tensor, dim: int, keepdim: bool = False) -> Any:
    return bound(x, dim, keepdim), _locate(bound, x, dim, keepdim)


def list_rules() -> dict[Any, Callable[..., Any]]:
    rules: dict[Any, Callable[..., Any]] = {aten.where.self: _where}
    for name in (*ELEMENTWISE, *COMPARISONS, *BITWISE):
        packet = getattr(aten, name)
        for op in (getattr(packet, overload) for overload in packet.overloads()):
            is_pointwise = torch.Tag.pointwise in op.tags or name.endswith("shift__")
            if is_pointwise and not op._schema.is_mutable and "Tensor" in str(op._schema):
                rules[op] = functools.partial(_compute, op)
    sources = aten.full.default, aten.full_like.default, aten.scalar_tensor.default
    for op in *sources, aten.arange.start_step:
        rules[op] = functools.partial(_make, op)
    rules[aten.sum.default] = rules[aten.sum.dim_IntList] = _sum
    for name, bound in ("max", torch.amax), ("min", torch.amin):
        for op in getattr(aten, name).default, getattr(aten, f"a{name}").default:
            rules[op] = functools.partial(_bound, op)
        rules[getattr(aten, name).dim] = functools.partial(_bound_and_locate, bound)
        rules[getattr(aten, f"arg{name}").default] = functools.partial(_locate, bound)
    return rules
