"""The models of exports.tsv in PyTorch: in f64 to judge by, and compiled as the baseline."""

from typing import Any

import torch
from torch.nn import functional

from trial.layers import RMS_EPSILON
from trial.rivals.timing import Call, Exact


def _normalize(x: Any, weight: Any) -> Any:
    wide = x.to(torch.promote_types(x.dtype, torch.float32))
    scale = torch.rsqrt(wide.square().mean(-1, keepdim=True) + RMS_EPSILON)
    return weight * (wide * scale).to(x.dtype)


def _rotate(x: Any, cos: Any, sin: Any) -> Any:
    first, second = x.chunk(2, -1)
    return x * cos + torch.cat([-second, first], -1) * sin


def _compute_llama_layer(x: Any, cos: Any, sin: Any, *weights: Any) -> Any:
    first_norm, w_q, w_k, w_v, w_out, second_norm, w_gate, w_up, w_down = weights
    normal = _normalize(x, first_norm)
    q, k, v = (
        functional.linear(normal, w).unflatten(-1, (-1, cos.shape[-1])).transpose(1, 2)
        for w in (w_q, w_k, w_v)
    )
    heads = functional.scaled_dot_product_attention(
        _rotate(q, cos, sin), _rotate(k, cos, sin), v, is_causal=True, enable_gqa=True
    )
    x = x + functional.linear(heads.transpose(1, 2).flatten(2), w_out)
    normal = _normalize(x, second_norm)
    gated = functional.silu(functional.linear(normal, w_gate)) * functional.linear(normal, w_up)
    return x + functional.linear(gated, w_down)


MODELS: dict[str, Exact] = {"llama-layer": _compute_llama_layer}


def initialize(operands: list[Any]) -> list[Any]:
    """Scales each matrix as `torch.nn.Linear` would. With weights near 1, a softmax has one winner,
    which a rounding may change."""
    return [x * (3 * x.shape[-1]) ** -0.5 if x.ndim == 2 else x for x in operands]


def list_compiled_calls(name: str) -> dict[str, Call]:
    # The race records a graph of its own.
    mode = "max-autotune-no-cudagraphs"
    compiled = torch.compile(MODELS[name], mode=mode, dynamic=False, fullgraph=True)
    return {"torch.compile with max-autotune": lambda *tensors: compiled(*tensors[:-1])}
