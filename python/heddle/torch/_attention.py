"""Attention as its definition, from which Heddle makes one kernel."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator
from unittest import mock

import torch
from torch import Tensor

OPERATOR = torch.ops.aten.scaled_dot_product_attention.default


def attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    if enable_gqa:
        key, value = (x.repeat_interleave(query.shape[-3] // x.shape[-3], -3) for x in (key, value))
    wide = torch.promote_types(query.dtype, torch.float32)
    scores = query.to(wide) @ key.to(wide).mT
    scores = scores * (1 / math.sqrt(query.shape[-1]) if scale is None else scale)
    if is_causal:
        rows, columns = (torch.arange(n, device=query.device) for n in scores.shape[-2:])
        scores = torch.where(columns <= rows[:, None], scores, -math.inf)
    if attn_mask is None:
        weights = scores.softmax(-1)
    else:
        is_switch = attn_mask.dtype == torch.bool
        scores = torch.where(attn_mask, scores, -math.inf) if is_switch else scores + attn_mask
        # A row that is wholly masked gives zeros.
        weights = torch.ops.aten._safe_softmax(scores, -1)
    if dropout_p:
        weights = torch.dropout(weights, dropout_p, train=True)
    return weights.to(value.dtype) @ value


@contextlib.contextmanager
def spell_out_attention() -> Iterator[None]:
    """Otherwise PyTorch picks one of its own kernels before any decomposition has its turn."""
    try:
        with mock.patch.dict(
            OPERATOR.py_kernels, {torch.DispatchKey.CompositeImplicitAutograd: attend}
        ):
            OPERATOR._dispatch_cache.clear()
            yield
    finally:
        OPERATOR._dispatch_cache.clear()
