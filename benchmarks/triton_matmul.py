"""The Triton rival: a persistent product with the suite's epilogues, in a few configurations."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from payloads import Row

try:
    from triton.tools.tensor_descriptor import TensorDescriptor
except ImportError:
    TensorDescriptor = None

LIBRARY = f"Triton {triton.__version__}"


@triton.jit
def load_tile(
    x,
    z,
    row,
    column,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    TMA: tl.constexpr,
):
    """From the `z`th of the dense ROWS by COLUMNS matrices at `x`, with zeros outside it."""
    if TMA:
        tile = x.load([z * ROWS + row, column])
    else:
        i = row + tl.arange(0, HEIGHT)[:, None]
        j = column + tl.arange(0, WIDTH)[None, :]
        tile = tl.load(x + (z * ROWS + i) * COLUMNS + j, (i < ROWS) & (j < COLUMNS), 0.0)
    return tile


@triton.jit
def load_operand(
    x,
    z,
    row,
    column,
    ROWS: tl.constexpr,
    COLUMNS: tl.constexpr,
    HEIGHT: tl.constexpr,
    WIDTH: tl.constexpr,
    TMA: tl.constexpr,
    TRANSPOSED: tl.constexpr,
):
    if TRANSPOSED:
        tile = tl.trans(load_tile(x, z, column, row, COLUMNS, ROWS, WIDTH, HEIGHT, TMA))
    else:
        tile = load_tile(x, z, row, column, ROWS, COLUMNS, HEIGHT, WIDTH, TMA)
    return tile


@triton.jit
def multiply(
    a,
    b,
    b2,
    bias,
    r,
    d,
    BATCH: tl.constexpr,
    M: tl.constexpr,
    N: tl.constexpr,
    K: tl.constexpr,
    TM: tl.constexpr,
    TN: tl.constexpr,
    TK: tl.constexpr,
    TA: tl.constexpr,
    TB: tl.constexpr,
    TMA_IN: tl.constexpr,
    TMA_OUT: tl.constexpr,
    SUM: tl.constexpr,
    RESULT: tl.constexpr,
    PRECISION: tl.constexpr,
    EPILOGUE: tl.constexpr,
    BLOCKS: tl.constexpr,
    FLATTEN: tl.constexpr,
):
    DOWN: tl.constexpr = (M + TM - 1) // TM
    ACROSS: tl.constexpr = (N + TN - 1) // TN
    for tile in tl.range(tl.program_id(0), BATCH * DOWN * ACROSS, BLOCKS, flatten=FLATTEN):
        # Tiles go down bands of 8 rows, so that a wave shares operands in L2.
        z = tile // (DOWN * ACROSS)
        band = tile % (DOWN * ACROSS) // (8 * ACROSS)
        within = tile % (DOWN * ACROSS) % (8 * ACROSS)
        height = tl.minimum(DOWN - band * 8, 8)
        row = (band * 8 + within % height) * TM
        column = within // height * TN

        x = tl.zeros((TM, TN), SUM)
        x2 = tl.zeros((TM, TN), SUM)
        for step in range((K + TK - 1) // TK):
            left = load_operand(a, z, row, step * TK, M, K, TM, TK, TMA_IN, TA)
            right = load_operand(b, z, step * TK, column, K, N, TK, TN, TMA_IN, TB)
            x = tl.dot(left, right, x, input_precision=PRECISION, out_dtype=SUM)
            if EPILOGUE == "swiglu":
                right2 = load_operand(b2, z, step * TK, column, K, N, TK, TN, TMA_IN, TB)
                x2 = tl.dot(left, right2, x2, input_precision=PRECISION, out_dtype=SUM)

        if EPILOGUE == "swiglu":
            x = x * tl.sigmoid(x) * x2
        elif EPILOGUE != "none":
            x += load_tile(bias, 0, 0, column, 1, N, 1, TN, False).to(tl.float32)
            if EPILOGUE == "bias_gelu":
                x = x * tl.sigmoid(x * (1.595769122 + 0.071354816 * x * x))
            else:
                x += load_tile(r, z, row, column, M, N, TM, TN, False).to(tl.float32)
        if TMA_OUT:
            d.store([z * M + row, column], x.to(RESULT))
        else:
            i = row + tl.arange(0, TM)[:, None]
            j = column + tl.arange(0, TN)[None, :]
            tl.store(d + (z * M + i) * N + j, x.to(RESULT), (i < M) & (j < N))


@triton.jit
def gate_elements(x, y, out, count, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    first = tl.load(x + at, at < count).to(tl.float32)
    tl.store(out + at, first * tl.sigmoid(first) * tl.load(y + at, at < count), at < count)


def gate(x: Any, y: Any, out: Any) -> None:
    """silu(x) times y."""
    gate_elements[(triton.cdiv(x.numel(), 2048),)](x, y, out, x.numel(), BLOCK=2048)


class Configuration(NamedTuple):
    rows: int
    columns: int
    k_bytes: int
    stages: int
    warps: int
    tma: bool = True
    # Whether one tile's loads start during the epilogue of the last.
    flatten: bool = True


def _launch(row: Row, chosen: Configuration, x: dict[str, Any]) -> None:
    batch, m, n, k = (row.sizes[size] for size in "bmnk")
    tm, tn, tk = chosen.rows, chosen.columns, chosen.k_bytes // x["a"].element_size()
    ta, tb = (letter == "t" for letter in row.layout)
    stored = dict(x)
    for name, transposed in (("a", ta), ("b", tb), ("b2", tb)):
        if transposed and name in x:
            stored[name] = x[name].mT

    def describe(boxes: dict[str, list[int]]) -> bool:
        """Replaces the named operands by TMA descriptors, if all can have one."""
        names = [name for name in boxes if name in stored]
        aligned = all(stored[name].shape[2] * x[name].element_size() % 16 == 0 for name in names)
        # A descriptor sees a batch as one tall matrix.
        apart = batch == 1 or all(stored[name].shape[1] % boxes[name][0] == 0 for name in names)
        if not (chosen.tma and TensorDescriptor and aligned and apart):
            return False
        for name in names:
            stored[name] = TensorDescriptor.from_tensor(stored[name].flatten(0, 1), boxes[name])
        return True

    box_b = [tn, tk] if tb else [tk, tn]
    tma_in = describe({"a": [tk, tm] if ta else [tm, tk], "b": box_b, "b2": box_b})
    tma_out = describe({"d": [tm, tn]})
    tiles = batch * triton.cdiv(m, tm) * triton.cdiv(n, tn)
    blocks = min(tiles, torch.cuda.get_device_properties(0).multi_processor_count)
    results = {"f16": tl.float16, "bf16": tl.bfloat16, "f32": tl.float32, "i32": tl.int32}
    multiply[(blocks,)](
        *(stored.get(name, x["d"]) for name in ("a", "b", "b2", "bias", "r", "d")),
        *(batch, m, n, k, tm, tn, tk, ta, tb, tma_in, tma_out),
        SUM=tl.int32 if row.operands == "i8" else tl.float32,
        RESULT=results[row.result],
        PRECISION="ieee" if row.operands == "f32" else "tf32",
        EPILOGUE=row.epilogue,
        BLOCKS=blocks,
        FLATTEN=chosen.flatten,
        num_stages=chosen.stages,
        num_warps=chosen.warps,
    )


def list_calls(row: Row) -> dict[str, Callable[[dict[str, Any]], object]]:
    """One for each configuration that may suit the row. Some may need too much shared memory."""
    m, n = row.sizes["m"], row.sizes["n"]
    if row.operands == "f32":
        shapes = [(128, 128, 64, 3, 8, False, False), (128, 64, 128, 3, 4, False, False)]
    elif row.epilogue == "swiglu":
        shapes = [(128, 128, 128, 4, 8), (128, 128, 128, 3, 8), (128, 64, 128, 4, 4, False, False)]
    elif m <= 64 or m * n <= 256 * 256:
        rows = 16 if m <= 16 else 64
        shapes = [(rows, 128, 256, 4, 4), (rows, 64, 256, 6, 4), (rows, 32, 512, 4, 4)]
        shapes += [(16, 32, 512, 6, 2, False, False)]
    else:
        shapes = [(128, 256, 128, 3, 8), (128, 256, 128, 4, 8, False, False)]
        shapes += [(128, 128, 128, 5, 8), (128, 128, 128, 4, 4), (64, 128, 128, 6, 4)]
    chosen = [Configuration(*shape) for shape in shapes]
    return {repr(each): partial(_launch, row, each) for each in chosen}
