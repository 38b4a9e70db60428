"""The rows of attention.tsv in PyTorch: in f64 to judge by, and as rivals."""

import itertools
import math
from functools import cache, partial
from typing import Any

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

from trial.attention import Attention
from trial.rivals.timing import Call

BACK_ENDS = {
    "cuDNN": SDPBackend.CUDNN_ATTENTION,
    "flash": SDPBackend.FLASH_ATTENTION,
    "efficient": SDPBackend.EFFICIENT_ATTENTION,
}


def _is_seen(row: Attention, query: Any, key: Any) -> Any:
    return (key <= query) & (query - key < row.window)


def _cap(row: Attention, scores: Any) -> Any:
    return torch.tanh(scores / row.cap) * row.cap


def compute_exactly(row: Attention, q: Any, k: Any, v: Any, table: Any = None) -> Any:
    """A head at a time, since the scores of all would not fit."""
    if row.page:
        k, v = (pages[table.long()].flatten(1, 2).transpose(1, 2) for pages in (k, v))
    queries, keys = (torch.arange(n, device=q.device) for n in (row.queries, row.keys))
    hidden = ~_is_seen(row, queries[:, None], keys) if row.window else None
    result = torch.empty_like(q)
    for b, head in itertools.product(range(row.batch), range(row.heads)):
        shared = head // (row.heads // row.kv_heads)
        scores = q[b, head] @ k[b, shared].T * row.scale
        if row.cap:
            scores = _cap(row, scores)
        if hidden is not None:
            scores.masked_fill_(hidden, -math.inf)
        result[b, head] = torch.softmax(scores, -1) @ v[b, shared]
    return result


def needs_flex(row: Attention) -> bool:
    """SDPA has no cap, and skips no keys outside a window."""
    return bool(row.cap or (row.window and not row.is_causal))


def list_sdpa_calls(row: Attention) -> dict[str, Call]:
    """A back end that cannot take the row fails, and the others race."""
    if row.page or needs_flex(row):
        return {}

    def attend(back_end: Any, stacks: bool, q: Any, k: Any, v: Any, out: Any) -> Any:
        rows = q.view(row.batch, row.kv_heads, -1, row.head_size) if stacks else q
        shares = rows.shape[1] != row.kv_heads
        with sdpa_kernel(back_end):
            result = scaled_dot_product_attention(
                rows, k, v, is_causal=row.is_causal, enable_gqa=shares
            )
        return result.reshape(q.shape)

    forms = {"": False}
    if row.is_decoding and row.heads != row.kv_heads:
        forms[", with the heads that share K as rows"] = True
    return {
        f"SDPA's {name} back end{form}": partial(attend, back_end, stacks)
        for name, back_end in BACK_ENDS.items()
        for form, stacks in forms.items()
    }


def list_flex_calls(row: Attention) -> dict[str, Call]:
    from torch.nn.attention.flex_attention import create_block_mask, flex_attention

    compiled = torch.compile(flex_attention, dynamic=False, fullgraph=True)

    def is_seen(batch: Any, head: Any, query: Any, key: Any) -> Any:
        return _is_seen(row, query, key)

    def cap(score: Any, batch: Any, head: Any, query: Any, key: Any) -> Any:
        return _cap(row, score)

    @cache
    def make_mask(device: Any) -> Any:
        """The first call, which is not timed, makes it."""
        return create_block_mask(is_seen, None, None, row.queries, row.keys, device)

    def attend(q: Any, k: Any, v: Any, out: Any) -> Any:
        mask = make_mask(q.device) if row.window else None
        shares = row.heads != row.kv_heads
        return compiled(q, k, v, cap if row.cap else None, mask, enable_gqa=shares)

    return {"FlexAttention, compiled": attend}
