"""Triton kernels for the rows of quantized.tsv, with a block for each tile of the result."""

# Triton's kernels are not Python, and their annotations are not types.
# mypy: ignore-errors

from typing import Any

import triton
import triton.language as tl

from trial.quantized import Quantized
from trial.rivals.triton_matmul import Configuration, compile_for, load_tile


@triton.jit
def find_tile(DOWN: tl.constexpr, ACROSS: tl.constexpr):
    """Tiles go down bands of 8 rows, so that a wave shares operands in L2."""
    band, within = tl.program_id(0) // (8 * ACROSS), tl.program_id(0) % (8 * ACROSS)
    height = tl.minimum(DOWN - band * 8, 8)
    return band * 8 + within % height, within // height


@triton.jit
def store_tile(y, row, column, end, tile, N: tl.constexpr):
    """Only the rows before `end`."""
    i = row + tl.arange(0, tile.shape[0])[:, None]
    j = column + tl.arange(0, tile.shape[1])[None, :]
    tl.store(y + i * N + j, tile, (i < end) & (j < N))


@triton.jit
def int4(
    x,
    words,
    scales,
    y,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    BLOCK: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
):
    """The weights are the first factor, which wgmma can take from registers."""
    # BITS are those of the float BASE, whose last place is 1. So no code needs a conversion.
    BITS: tl.constexpr = 0x6400 if x.dtype.element_ty == tl.float16 else 0x4300
    BASE: tl.constexpr = 1024 if x.dtype.element_ty == tl.float16 else 128
    down, across = find_tile((M + TM - 1) // TM, (N + TN - 1) // TN)
    row, column = down * TM, across * TN
    total = tl.zeros((TN, TM), tl.float32)
    for k in range(0, K, TK):
        pairs = load_tile(words, 0, column, k // 2, N, K // 2, TN, TK // 2, False)
        scale = load_tile(scales, 0, column, k // BLOCK, N, K // BLOCK, TN, 1, False)
        codes = tl.interleave(pairs & 15, pairs >> 4 & 15)
        right = load_tile(x, 0, row, k, M, K, TM, TK, False)
        floats = (codes.to(tl.int16) | BITS).to(scale.dtype, bitcast=True) - (BASE + 8)
        total = tl.dot(floats * scale, right.T, total)
    store_tile(y, row, column, M, total.T, N)


@triton.jit
def fp8_blocks(
    x,
    weights,
    x_scales,
    weight_scales,
    y,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    BLOCK: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
):
    """Each step's sum starts from zero, and is scaled in f32."""
    down, across = find_tile((M + TM - 1) // TM, (N + TN - 1) // TN)
    row, column = down * TM, across * TN
    bands = column // BLOCK
    if TN > BLOCK:
        bands = tl.minimum(column + tl.arange(0, TN), N - 1)[None, :] // BLOCK
    total = tl.zeros((TM, TN), tl.float32)
    for k in range(0, K, TK):
        left = load_tile(x, 0, row, k, M, K, TM, TK, False)
        right = load_tile(weights, 0, column, k, N, K, TN, TK, False)
        scale = load_tile(x_scales, 0, row, k // BLOCK, M, K // BLOCK, TM, 1, False)
        scale *= tl.load(weight_scales + bands * (K // BLOCK) + k // BLOCK)
        total += tl.dot(left, right.T) * scale
    store_tile(y, row, column, M, total, N)


@triton.jit
def experts(
    x,
    weights,
    offsets,
    y,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    EXPERTS: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
):
    """The rows go into blocks as the payload's do, but a block with no rows does nothing."""
    down, across = find_tile(M // TM + EXPERTS, (N + TN - 1) // TN)
    expert = 0
    for e in tl.static_range(1, EXPERTS):
        expert += (tl.load(offsets + e) // TM + e <= down).to(tl.int32)
    row, end = (down - expert) * TM + tl.load(offsets + expert) % TM, tl.load(offsets + expert + 1)
    if row < end:
        chosen = weights + expert.to(tl.int64) * N * K
        total = tl.zeros((TM, TN), tl.float32)
        for k in range(0, K, TK):
            left = load_tile(x, 0, row, k, M, K, TM, TK, False)
            right = load_tile(chosen, 0, across * TN, k, N, K, TN, TK, False)
            total = tl.dot(left, right.T, total)
        store_tile(y, row, across * TN, end, total, N)


KERNELS = {"int4": int4, "fp8_blocks": fp8_blocks, "experts": experts}


class Product:
    """One row's kernel in one configuration, whose tile is of m by n."""

    def __init__(self, row: Quantized, chosen: Configuration) -> None:
        self.row, self.kernel = row, KERNELS[row.function]
        tm, tn = chosen.rows, chosen.columns
        tk = chosen.k_bytes // (1 if row.function == "fp8_blocks" else 2)
        self.constants = {"M": row.m, "N": row.n, "K": row.k, "TM": tm, "TN": tn}
        if row.experts:
            self.constants |= {"EXPERTS": row.experts, "TK": tk}
            down = row.m // tm + row.experts
        else:
            # A step has one scale for each row.
            self.constants |= {"BLOCK": row.block, "TK": min(tk, row.block)}
            down = triton.cdiv(row.m, tm)
        self.blocks = down * triton.cdiv(row.n, tn)
        self.options = {
            "num_stages": chosen.stages,
            "num_warps": chosen.warps,
            "enable_fp_fusion": True,
        }

    def __call__(self, *tensors: Any) -> None:
        """Takes the payload's arguments, then its result."""
        self.kernel[(self.blocks,)](*tensors, **self.constants, **self.options)

    def compile(self, target: str) -> Any:
        """What a call would compile, with no GPU and no PyTorch."""
        usual = "fp16" if self.row.element == "f16" else self.row.element
        types = {"words": "i8", "offsets": "i32", "x_scales": "fp32", "weight_scales": "fp32"}
        if self.kernel is fp8_blocks:
            types |= dict.fromkeys(("x", "weights"), "fp8e4nv")
        names = (name for name in self.kernel.arg_names if name not in self.constants)
        buffers = {name: f"*{types.get(name, usual)}" for name in names}
        return compile_for(target, self.kernel, buffers, self.constants, self.options)


def list_calls(row: Quantized, target: str) -> dict[str, Any]:
    """By their configurations. Some may need too much shared memory."""
    if row.m <= 64:
        rows = max(triton.next_power_of_2(row.m), 16)
        shapes = [(rows, 64, 256, 4, 4), (rows, 128, 256, 4, 8), (rows, 32, 256, 6, 2)]
    elif row.function == "int4":
        shapes = [(256, 128, 128, 3, 8), (128, 128, 128, 4, 8), (128, 64, 256, 3, 4)]
    elif row.function == "fp8_blocks":
        shapes = [(128, 128, 128, 4, 8), (64, 128, 128, 4, 4), (128, 64, 128, 4, 4)]
    else:
        shapes = [(128, 256, 128, 3, 8), (128, 256, 128, 4, 8), (128, 128, 128, 4, 4)]
    chosen = [Configuration(*shape, tma=False, flatten=False) for shape in shapes]
    if target != "sm_90a":
        # The other GPUs have less shared memory.
        chosen = [each._replace(stages=3 if target.startswith("sm_") else 2) for each in chosen]
    return {repr(each): Product(row, each) for each in chosen}
