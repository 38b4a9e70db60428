"""Plain Triton kernels for the rows of layers.tsv. They are counted, and not timed."""

# Triton's kernels are not Python, and their annotations are not types.
# mypy: ignore-errors

from typing import Any

import triton
import triton.language as tl

from trial.layers import LAYER_EPSILON, PADDING, RMS_EPSILON, WINDOW, Convolution, Reduction
from trial.rivals.triton_matmul import Configuration, compile_for

# A longer row than the first takes a loop, in steps of the second.
LONGEST_ROW, STEP = 32768, 8192


@triton.jit
def load_row(x, start, N: tl.constexpr, BLOCK: tl.constexpr, other):
    j = start + tl.arange(0, BLOCK)
    return tl.load(x + j, j < N, other).to(tl.float32)


@triton.jit
def store_row(y, start, values, N: tl.constexpr, BLOCK: tl.constexpr):
    j = start + tl.arange(0, BLOCK)
    tl.store(y + j, values, j < N)


@triton.jit
def rms_norm(x, weight, y, N: tl.constexpr, BLOCK: tl.constexpr, EPSILON: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * N
    row = load_row(x + at, 0, N, BLOCK, 0.0)
    scaled = row * tl.rsqrt(tl.sum(row * row) / N + EPSILON)
    store_row(y + at, 0, scaled * load_row(weight, 0, N, BLOCK, 0.0), N, BLOCK)


@triton.jit
def layer_norm(x, weight, bias, y, N: tl.constexpr, BLOCK: tl.constexpr, EPSILON: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * N
    row = load_row(x + at, 0, N, BLOCK, 0.0)
    row = tl.where(tl.arange(0, BLOCK) < N, row - tl.sum(row) / N, 0.0)
    row *= tl.rsqrt(tl.sum(row * row) / N + EPSILON)
    row = row * load_row(weight, 0, N, BLOCK, 0.0) + load_row(bias, 0, N, BLOCK, 0.0)
    store_row(y + at, 0, row, N, BLOCK)


@triton.jit
def sum_powers(x, N: tl.constexpr, BLOCK: tl.constexpr):
    """A row's maximum, and the sum of exp(x - that), in one pass."""
    most, total = -float("inf"), 0.0
    for start in range(0, N, BLOCK):
        part = load_row(x, start, N, BLOCK, -float("inf"))
        higher = tl.maximum(most, tl.max(part))
        total = total * tl.exp(most - higher) + tl.sum(tl.exp(part - higher))
        most = higher
    return most, total


@triton.jit
def softmax(x, y, N: tl.constexpr, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * N
    if N <= BLOCK:
        row = load_row(x + at, 0, N, BLOCK, -float("inf"))
        powers = tl.exp(row - tl.max(row))
        store_row(y + at, 0, powers / tl.sum(powers), N, BLOCK)
    else:
        most, total = sum_powers(x + at, N, BLOCK)
        for start in range(0, N, BLOCK):
            part = load_row(x + at, start, N, BLOCK, 0.0)
            store_row(y + at, start, tl.exp(part - most) / total, N, BLOCK)


@triton.jit
def cross_entropy(x, labels, losses, N: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0).to(tl.int64)
    most, total = sum_powers(x + i * N, N, BLOCK)
    chosen = tl.load(x + i * N + tl.load(labels + i)).to(tl.float32)
    tl.store(losses + i, tl.log(total) - (chosen - most))


@triton.jit
def convolve(
    x,
    weights,
    y,
    N: tl.constexpr,
    H: tl.constexpr,
    W: tl.constexpr,
    C: tl.constexpr,
    F: tl.constexpr,
    P: tl.constexpr,
    Q: tl.constexpr,
    WINDOW: tl.constexpr,
    PADDING: tl.constexpr,
    STRIDE: tl.constexpr,
    CHANNELS_LAST: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
):
    """An implicit GEMM. Each step of K is some channels at one place of the window."""
    STEPS: tl.constexpr = (C + TK - 1) // TK
    pixel = tl.program_id(0) * TM + tl.arange(0, TM)[:, None]
    f = tl.program_id(1) * TN + tl.arange(0, TN)[None, :]
    n, p, q = pixel // (P * Q), pixel // Q % P, pixel % Q
    total = tl.zeros((TM, TN), tl.float32)
    for step in range(WINDOW * WINDOW * STEPS):
        place = step // STEPS
        c = step % STEPS * TK + tl.arange(0, TK)
        h = p * STRIDE + place // WINDOW - PADDING
        w = q * STRIDE + place % WINDOW - PADDING
        if CHANNELS_LAST:
            left = x + ((n * H + h) * W + w) * C + c[None, :]
            right = weights + (f * WINDOW * WINDOW + place) * C + c[:, None]
        else:
            left = x + ((n * C + c[None, :]) * H + h) * W + w
            right = weights + (f * C + c[:, None]) * WINDOW * WINDOW + place
        inside = (n < N) & (h >= 0) & (h < H) & (w >= 0) & (w < W) & (c[None, :] < C)
        a, b = tl.load(left, inside, 0.0), tl.load(right, (f < F) & (c[:, None] < C), 0.0)
        total = tl.dot(a, b, total, input_precision="ieee")
    at = pixel * F + f if CHANNELS_LAST else ((n * F + f) * P + p) * Q + q
    tl.store(y + at, total, (n < N) & (f < F))


ROW_KERNELS = {
    "rms_norm": (rms_norm, {"EPSILON": RMS_EPSILON}),
    "layer_norm": (layer_norm, {"EPSILON": LAYER_EPSILON}),
    "softmax": (softmax, {}),
    "cross_entropy": (cross_entropy, {}),
}


def _compile(kernel: Any, element: str, constants: dict, target: str, options: dict) -> Any:
    types = {"labels": "i64", "losses": "fp32"}
    usual = {"f16": "fp16", "f32": "fp32"}.get(element, element)
    buffers = {x: f"*{types.get(x, usual)}" for x in kernel.arg_names if x not in constants}
    return compile_for(target, kernel, buffers, constants, options)


def compile_reduction(layer: Reduction, target: str) -> Any:
    """A block for each row."""
    kernel, constants = ROW_KERNELS[layer.function]
    columns = layer.shape[1]
    loops = columns > LONGEST_ROW and kernel in (softmax, cross_entropy)
    block = STEP if loops else triton.next_power_of_2(columns)
    options = {"num_warps": min(max(block // 512, 1), 8)}
    constants = constants | {"N": columns, "BLOCK": block}
    return _compile(kernel, layer.element, constants, target, options)


def compile_convolution(layer: Convolution, chosen: Configuration, target: str) -> Any:
    constants = {size.upper(): layer.sizes[size] for size in "nhwcfpq"} | {
        "WINDOW": WINDOW,
        "PADDING": PADDING,
        "STRIDE": layer.stride,
        "CHANNELS_LAST": layer.layout == "nhwc",
        "TM": chosen.rows,
        "TN": chosen.columns,
        "TK": chosen.k_bytes // (4 if layer.element == "f32" else 2),
    }
    options = {"num_stages": chosen.stages, "num_warps": chosen.warps}
    return _compile(convolve, layer.element, constants, target, options)
