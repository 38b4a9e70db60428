"""Products of one tile in Triton, and in its lower-level language, Gluon: c = a * transpose(b)."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia import blackwell
from triton.experimental.gluon.language.nvidia.blackwell import mbarrier, tma


@triton.jit
def store(c, sums):
    rows, columns = tl.arange(0, sums.shape[0])[:, None], tl.arange(0, sums.shape[1])[None, :]
    tl.store(c + rows * sums.shape[1] + columns, sums)


@triton.jit
def load(matrix, k, rows: tl.constexpr, step: tl.constexpr, length: tl.constexpr):
    return tl.load(matrix + tl.arange(0, rows)[:, None] * length + k + tl.arange(0, step)[None, :])


@triton.jit
def by_tma(a, b, c, K: tl.constexpr, TURNED: tl.constexpr, ROLES: tl.constexpr):
    """If `TURNED`, b has K rows."""
    columns: tl.constexpr = b.block_shape[1] if TURNED else b.block_shape[0]
    sums = tl.zeros((a.block_shape[0], columns), c.dtype.element_ty)
    for k in tl.range(0, K, a.block_shape[1], warp_specialize=ROLES):
        second = b.load([k, 0]) if TURNED else b.load([0, k]).T
        sums = tl.dot(a.load([0, k]), second, sums, out_dtype=sums.dtype)
    store(c, sums)


@triton.jit
def by_threads(a, b, c, K: tl.constexpr, TURNED: tl.constexpr):
    sums = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 64):
        second = load(b + k * 64, 0, 64, 64, 64) if TURNED else load(b, k, 64, 64, K).T
        sums = tl.dot(load(a, k, 64, 64, K), second, sums)
    store(c, sums)


@triton.jit
def chain(a, b, c):
    """(a * transpose(b)) * b, whose first result stays in registers."""
    second = load(b, 0, 64, 64, 64)
    store(c, tl.dot(tl.dot(load(a, 0, 64, 64, 64), second.T).to(tl.float16), second))


@triton.jit
def scaled(a, b, sa, sb, c, K: tl.constexpr, FORMAT: tl.constexpr, GROUP: tl.constexpr):
    packing: tl.constexpr = 2 if FORMAT == "e2m1" else 1
    sums = tl.zeros((128, 128), tl.float32)
    for k in range(0, K, 256):
        x = load(a, k // packing, 128, 256 // packing, K // packing)
        y = load(b, k // packing, 128, 256 // packing, K // packing)
        s = load(sa, k // GROUP, 128, 256 // GROUP, K // GROUP)
        t = load(sb, k // GROUP, 128, 256 // GROUP, K // GROUP)
        sums = tl.dot_scaled(x, s, FORMAT, y.T, t, FORMAT, sums)
    store(c, sums)


@gluon.jit
def pair(a, b, c):
    """Two blocks share one instruction of 256x128, and read their sums in the shape 16x256b."""
    x = gl.allocate_shared_memory(a.dtype, a.block_shape, a.layout)
    y = gl.allocate_shared_memory(b.dtype, b.block_shape, b.layout)
    full, done = mbarrier.allocate_mbarrier(two_ctas=True), mbarrier.allocate_mbarrier()
    mbarrier.init(full, count=1)
    mbarrier.init(done, count=1)
    mbarrier.expect(full, a.nbytes_per_cta + b.nbytes_per_cta)
    tma.async_load(a, [0, 0], full, x)
    tma.async_load(b, [0, 0], full, y)
    mbarrier.wait(full, 0, deps=[x, y])
    layout: gl.constexpr = blackwell.TensorMemoryLayout((128, 128), 1, [[1, 0]], two_ctas=True)
    memory = blackwell.allocate_tensor_memory(gl.float32, [256, 128], layout)
    blackwell.tcgen05_mma(x, y.permute((1, 0)), memory, use_acc=False, mbarriers=[done])
    mbarrier.wait(done, 0)
    held: gl.constexpr = memory.get_reg_layout(instr_variant="16x256b")
    rows = gl.arange(0, 256, gl.SliceLayout(1, held))[:, None]
    gl.store(
        c + rows * 128 + gl.arange(0, 128, gl.SliceLayout(0, held))[None, :], memory.load(held)
    )
