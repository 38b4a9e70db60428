"""Flash attention in Triton, for the rows of attention.tsv. It is counted, and not timed.

The steps that a mask touches have loops of their own, powers are of 2 with the scale folded in,
and TMA copies K and V where Heddle's kernel uses it too.
"""

# Triton's kernels are not Python, and their annotations are not types.
# mypy: ignore-errors

import contextlib
import io
import math
from typing import Any

import triton
import triton.language as tl
from triton.language.extra import libdevice

from trial.attention import Attention
from trial.rivals.triton_matmul import Configuration, compile_for, load_tile

LOG2_E = tl.constexpr(math.log2(math.e))
# Finite, so that a step whose keys are all masked leaves no NaN.
LOWEST = tl.constexpr(-1e30)


@triton.jit
def absorb(state, scores, values, FACTOR: tl.constexpr):
    """Adds some keys to each row's maximum, its sum of 2^(FACTOR * score), and its result."""
    most, total, sums = state
    higher = tl.maximum(most, tl.max(scores, 1) * FACTOR)
    powers = tl.exp2(scores * FACTOR - higher[:, None])
    decay = tl.exp2(most - higher)
    sums = tl.dot(powers.to(values.dtype), values, sums * decay[:, None])
    return higher, total * decay + tl.sum(powers, 1), sums


@triton.jit
def start_rows(TM: tl.constexpr, D: tl.constexpr):
    zeros = tl.zeros((TM,), tl.float32)
    return zeros + LOWEST, zeros, tl.zeros((TM, D), tl.float32)


@triton.jit
def score(queries, keys, SCALE: tl.constexpr, CAP: tl.constexpr):
    """But for a constant factor, which `absorb` takes."""
    scores = tl.dot(queries, tl.trans(keys))
    if CAP:
        scores = libdevice.tanh(scores * (SCALE / CAP))
    return scores


@triton.jit
def prefill(
    q,
    k,
    v,
    out,
    M: tl.constexpr,
    N: tl.constexpr,
    D: tl.constexpr,
    SHARERS: tl.constexpr,
    SCALE: tl.constexpr,
    CAP: tl.constexpr,
    WINDOW: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TMA: tl.constexpr,
):
    """A block for each TM queries of each head."""
    row, head = tl.program_id(0) * TM, tl.program_id(1)
    i = row + tl.arange(0, TM)[:, None]
    queries = load_tile(q, head, row, 0, M, D, TM, D, TMA)
    # All rows see the keys from `clear` to `edge`, and some see those from `first` to `end`.
    first, clear, edge, end = 0, 0, N // TN * TN, N
    if WINDOW:
        edge, end = (row + 1) // TN * TN, tl.minimum(row + TM, N)
        if WINDOW < N:
            first = tl.maximum(row + 1 - WINDOW, 0) // TN * TN
            clear = tl.minimum(tl.cdiv(tl.maximum(row + TM - WINDOW, 0), TN) * TN, edge)
    bounds = first, clear, edge, end

    state = start_rows(TM, D)
    for part in tl.static_range(3):
        for at in range(bounds[part], bounds[part + 1], TN):
            keys = load_tile(k, head // SHARERS, at, 0, N, D, TN, D, TMA)
            scores = score(queries, keys, SCALE, CAP)
            if part != 1:
                j = at + tl.arange(0, TN)[None, :]
                seen = (j <= i) & (i - j < WINDOW) if WINDOW else j < N
                scores = tl.where(seen, scores, -float("inf"))
            values = load_tile(v, head // SHARERS, at, 0, N, D, TN, D, TMA)
            state = absorb(state, scores, values, (CAP if CAP else SCALE) * LOG2_E)
    _, total, sums = state
    tl.store(out + (head * M + i) * D + tl.arange(0, D)[None, :], sums / total[:, None], i < M)


@triton.jit
def decode(
    q,
    k,
    v,
    table,
    parts,
    logs,
    N: tl.constexpr,
    D: tl.constexpr,
    KV_HEADS: tl.constexpr,
    SHARERS: tl.constexpr,
    SCALE: tl.constexpr,
    CAP: tl.constexpr,
    PAGE: tl.constexpr,
    SPAN: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
):
    """A block for each SPAN keys of each head of K. Its rows are the heads that share it.

    The kernel that joins the parts by their `logs` has no main loop, and is left out.
    """
    part, head = tl.program_id(0), tl.program_id(1)
    queries = load_tile(q, head, 0, 0, SHARERS, D, TM, D, False)
    d = tl.arange(0, D)[None, :]
    state = start_rows(TM, D)
    for step in range(SPAN // TN):
        j = part * SPAN + step * TN + tl.arange(0, TN)
        inside = j < N if N % SPAN else tl.full((TN,), True, tl.int1)
        if PAGE:
            page = tl.load(table + head // KV_HEADS * (N // PAGE) + j // PAGE, inside, 0)
            places = (page.to(tl.int32) * PAGE + j % PAGE) * KV_HEADS + head % KV_HEADS
        else:
            places = head * N + j
        at = places[:, None] * D + d
        scores = score(queries, tl.load(k + at, inside[:, None], 0.0), SCALE, CAP)
        scores = tl.where(inside[None, :], scores, -float("inf"))
        values = tl.load(v + at, inside[:, None], 0.0)
        state = absorb(state, scores, values, (CAP if CAP else SCALE) * LOG2_E)
    most, total, sums = state
    r = tl.arange(0, TM)
    rows = (head * SHARERS + r) * tl.num_programs(0) + part
    tl.store(parts + rows[:, None] * D + d, sums / total[:, None], r[:, None] < SHARERS)
    tl.store(logs + rows, most + tl.log2(total), r < SHARERS)


def _compile(
    target: str, kernel: Any, buffers: dict, constants: dict, options: dict
) -> tuple[Any, str]:
    """Also gives ptxas's report, which Triton only prints, and only if its cache is not used."""
    knobs, printed = triton.knobs, io.StringIO()
    with knobs.nvidia.scope(), knobs.compilation.scope(), contextlib.redirect_stdout(printed):
        knobs.nvidia.dump_ptxas_log = knobs.compilation.always_compile = True
        compiled = compile_for(target, kernel, buffers, constants, options)
    if target.startswith("sm_") and "spill stores" not in printed.getvalue():
        raise ValueError("it printed no report of ptxas's")
    return compiled, printed.getvalue()


def compile_attention(
    row: Attention, chosen: Configuration, span: int, target: str
) -> tuple[Any, str]:
    """The tile is queries by keys. A decoding block takes `span` keys."""
    element = "fp16" if row.element == "f16" else row.element
    buffers = dict.fromkeys("qkv", f"*{element}")
    constants = {
        "N": row.keys,
        "D": row.head_size,
        "SHARERS": row.heads // row.kv_heads,
        "SCALE": row.scale,
        "CAP": row.cap or 0,
        "TM": chosen.rows,
        "TN": chosen.columns,
    }
    options = {"num_stages": chosen.stages, "num_warps": chosen.warps, "enable_fp_fusion": True}
    if row.is_decoding:
        buffers |= {"table": "*i64", "parts": "*fp32", "logs": "*fp32"}
        constants |= {"KV_HEADS": row.kv_heads, "PAGE": row.page or 0, "SPAN": span}
        return _compile(target, decode, buffers, constants, options)
    if chosen.tma:
        heights = {"q": chosen.rows, "k": chosen.columns, "v": chosen.columns}
        buffers = {x: f"tensordesc<{element}{[n, row.head_size]}>" for x, n in heights.items()}
    constants |= {"M": row.queries, "WINDOW": row.window or 0, "TMA": chosen.tma}
    return _compile(target, prefill, buffers | {"out": f"*{element}"}, constants, options)
