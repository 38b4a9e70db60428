"""The Triton rival: a persistent product with the suite's epilogues, in a few configurations."""

from typing import Any, NamedTuple

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.tools.tensor_descriptor import TensorDescriptor

from trial.payloads import Row

LIBRARY = f"Triton {triton.__version__}"
TYPES = {
    "f16": tl.float16,
    "bf16": tl.bfloat16,
    "f32": tl.float32,
    "tf32": tl.float32,
    "f8e4m3": tl.float8e4nv,
    "i8": tl.int8,
    "i32": tl.int32,
}
BUFFERS = ("a", "b", "b2", "bias", "r", "d")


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
def accumulate(left, right, x, PRECISION: tl.constexpr, PROMOTE_EVERY: tl.constexpr):
    return tl.dot(
        left,
        right,
        x,
        input_precision=PRECISION,
        max_num_imprecise_acc=PROMOTE_EVERY,
        out_dtype=x.dtype,
    )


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
    PROMOTE_EVERY: tl.constexpr,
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
            x = accumulate(left, right, x, PRECISION, PROMOTE_EVERY)
            if EPILOGUE == "swiglu":
                right2 = load_operand(b2, z, step * TK, column, K, N, TK, TN, TMA_IN, TB)
                x2 = accumulate(left, right2, x2, PRECISION, PROMOTE_EVERY)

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


def has_tma(target: str) -> bool:
    return target.startswith("sm_") and target.endswith("a")


def compile_for(target: str, kernel: Any, buffers: dict, constants: dict, options: dict) -> Any:
    """Needs no GPU. `buffers` has the type of each of the first parameters, in order."""
    aligned = {
        (index,): [["tt.divisibility", 16]]
        for index, each in enumerate(buffers.values())
        if each.startswith("*")
    }
    if target.startswith("sm_"):
        gpu = GPUTarget("cuda", int(target.strip("sm_a")), 32)
    else:
        gpu = GPUTarget("hip", target, 64 if target.startswith("gfx9") else 32)
    signature = {name: buffers.get(name, "constexpr") for name in kernel.arg_names}
    source = ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, target=gpu, options=options)


class Configuration(NamedTuple):
    rows: int
    columns: int
    k_bytes: int
    stages: int
    warps: int
    tma: bool = True
    # Whether one tile's loads start during the epilogue of the last.
    flatten: bool = True


class Product:
    """`multiply`, for one row in one configuration on one target."""

    def __init__(self, row: Row, chosen: Configuration, target: str, multiprocessors: int) -> None:
        batch, m, n, k = (row.sizes[size] for size in "bmnk")
        self.row, self.target = row, target
        self.types = {
            name: TYPES[row.operands if name in ("a", "b", "b2") else row.result]
            for name in BUFFERS
        }
        tm, tn = chosen.rows, chosen.columns
        tk = chosen.k_bytes * 8 // self.types["a"].primitive_bitwidth
        ta, tb = (letter == "t" for letter in row.layout)
        # The box of each buffer that TMA copies.
        self.boxes: dict[str, list[int]] = {}

        def describe(matrices: dict[str, tuple[list[int], list[int]]]) -> bool:
            """Each has its shape as it lies in memory, and a tile's. All get a box, or none."""
            for name, (shape, box) in matrices.items():
                is_aligned = shape[1] * self.types[name].primitive_bitwidth % 128 == 0
                # A descriptor sees a batch as one tall matrix.
                is_apart = batch == 1 or shape[0] % box[0] == 0
                if not (chosen.tma and has_tma(target) and is_aligned and is_apart):
                    return False
            self.boxes |= {name: box for name, (_, box) in matrices.items()}
            return True

        lhs = ([k, m], [tk, tm]) if ta else ([m, k], [tm, tk])
        rhs = ([n, k], [tn, tk]) if tb else ([k, n], [tk, tn])
        self.blocks = min(batch * triton.cdiv(m, tm) * triton.cdiv(n, tn), multiprocessors)
        self.options = {"num_stages": chosen.stages, "num_warps": chosen.warps}
        # AMD's guides recommend the 16x16 MFMA for products. Left to itself, Triton takes 32x32.
        self.options |= {"matrix_instr_nonkdim": 16} if target.startswith("gfx9") else {}
        self.constants = {
            **{"BATCH": batch, "M": m, "N": n, "K": k, "TM": tm, "TN": tn, "TK": tk},
            "TA": ta,
            "TB": tb,
            "TMA_IN": describe({"a": lhs} | {b: rhs for b in ("b", "b2") if b in row.arguments}),
            "TMA_OUT": describe({"d": ([m, n], [tm, tn])}),
            "SUM": tl.int32 if row.operands == "i8" else tl.float32,
            "RESULT": self.types["d"],
            "PRECISION": "tf32" if row.operands == "tf32" and target.startswith("sm_") else "ieee",
            # Left to itself, Triton never moves fp8's sums to f32, and so does less than Heddle.
            "PROMOTE_EVERY": min(128, tk) if self.types["a"].is_fp8() else 0,
            "EPILOGUE": row.epilogue,
            "BLOCKS": self.blocks,
            "FLATTEN": chosen.flatten,
        }

    def __call__(self, *tensors: Any) -> None:
        """Takes the payload's arguments, then its result."""
        buffers = dict(zip([*self.row.arguments, "d"], tensors, strict=True))
        for name, box in self.boxes.items():
            buffers[name] = TensorDescriptor.from_tensor(buffers[name].flatten(0, -2), box)
        arguments = (buffers.get(name, tensors[-1]) for name in BUFFERS)
        multiply[(self.blocks,)](*arguments, **self.constants, **self.options)

    def compile(self) -> Any:
        """What a call would compile, with no GPU and no PyTorch."""
        elements = {name: each.name.replace("int", "i") for name, each in self.types.items()}
        buffers = {
            name: f"tensordesc<{each}{self.boxes[name]}>" if name in self.boxes else f"*{each}"
            for name, each in elements.items()
        }
        return compile_for(self.target, multiply, buffers, self.constants, self.options)


def list_configurations(row: Row, target: str) -> list[Configuration]:
    """Those that may suit the row. Some may need too much shared memory."""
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
    if target in ("sm_90a", "sm_100a", "sm_103a"):
        return chosen
    # The other GPUs have less shared memory, and no TMA.
    stages = 3 if target.startswith("sm_") else 2
    smaller = (each._replace(stages=stages, tma=False, flatten=False) for each in chosen)
    return list(dict.fromkeys(smaller))
