"""Compares the functions of forms.mlir with NumPy, and tries each guard on both of its sides."""

import subprocess
import sys
from pathlib import Path

import numpy
from runner import check, run

FILE = Path(__file__).with_name("forms.mlir")
RANDOM = numpy.random.default_rng(0)
TRAP = "the kernel traps"
failures = []


def draw(*shape, dtype="float32"):
    """Small integers, whose sums are exact."""
    return RANDOM.integers(-4, 5, shape).astype(dtype)


def half(*shape):
    return draw(*shape, dtype="float16")


def product(a, b):
    return a.astype("float32") @ b.astype("float32")


def replaced(array, place, values):
    copy = array.copy()
    copy[place] = values
    return copy


def gives(function, inputs, *wanted, target="sm_90a"):
    found = run(FILE, function, inputs, len(wanted), target)
    if isinstance(found, str) or not all(map(numpy.array_equal, found, wanted)):
        failures.append(f"@{function} should give {wanted}, but gave {found}")


def refuses(function, inputs, *phrases):
    found = run(FILE, function, inputs)
    if not isinstance(found, str) or not all(phrase in found for phrase in phrases):
        failures.append(f"@{function} should say {phrases}, but gave {found}")


def try_sizes():
    x = draw(5, dtype="int32")
    gives("size_divsi", [x], x - 1)
    gives("size_divsi_shape", [draw(5)], numpy.ones(2))
    a, b = half(3, 8, 16), half(3, 16, 8)
    gives("batch_size_by_max", [a, b], product(a, b))
    refuses("batch_size_by_max", [a, b[:2]], "must have the shape")
    w = half(32, 24)
    for x in half(0, 32), half(1, 32), half(70, 32):
        gives("clamped_slice_of_dynamic_rows", [x, w], product(x[1:], w))
    for x in draw(2, 8), draw(7, 8):
        gives("last_rows", [x], x[-3:])
    check(FILE, "last_rows", ["7x8"])
    x = draw(11)
    gives("dynamic_stride", [x, draw(3)], x[::3])
    refuses("dynamic_stride", [x, draw(0)], "no divisor may be 0")
    x, y = draw(5, dtype="int32"), draw(5, dtype="int32")
    gives("dim_in_body", [x, y], x * 5 + y)
    gives("dim_in_body", [x, y[:1]], x + y[0])
    refuses("dim_in_body", [x, y[:4]], "must read within its operands")
    x, c = half(70, 32), draw(70, 24)
    gives("dim_in_epilogue", [x, w, c], product(x, w) + c + 70)


def try_guards():
    x, table = draw(17, 8), draw(16, 8)
    gives("slice_unguarded", [x[:16], table], x[:16] + table)
    refuses("slice_unguarded", [x, table], "arg0_0 <= 16", "this slice must lie within")
    gives("all_but_four", [draw(4)], numpy.ones(0))
    refuses("all_but_four", [draw(3)], "no size may be negative")
    gives("asserts", [x[0, :2], draw(3)], x[0, :2])
    refuses("asserts", [draw(1), draw(3)], "x needs two elements")
    refuses("asserts", [draw(2), draw(2)], "y must be short, or unlike x")
    cache, new = draw(12, 8), draw(3, 8)
    gives("append", [cache, draw(9, 8), new], replaced(cache, slice(9, 12), new))
    refuses("append", [cache, draw(10, 8), new], "this slice must lie within")
    x, w, y = draw(7), draw(3), draw(5)
    gives("convolution", [x, w, y], y + numpy.correlate(x, w))
    refuses("convolution", [x[:6], w, y], "must read within its operands")


def try_branches():
    x, y = draw(5, 8), draw(5, 8)
    gives("broadcast_if_one", [x, y], x + y)
    gives("broadcast_if_one", [x, y[:1]], x + y[:1])
    refuses("broadcast_if_one", [x, y[:4]], "must agree")
    x, w = half(5, 32), half(32, 24)
    gives("product_in_branch", [x, w], product(x[4:], w))
    gives("product_in_branch", [x[:4], w], numpy.ones((3, 24)))
    gives("product_in_branch", [x[:0], w], numpy.ones((1, 24)))
    check(FILE, "product_in_branch", ["9x32"])


def try_offsets():
    index = numpy.int64
    cache, row = draw(16, 8), draw(1, 8)
    gives("index_argument", [cache, row, index(15)], replaced(cache, 15, row))
    for outside in 16, -1, 2**32 + 3:
        refuses("index_argument", [cache, row, index(outside)], TRAP)
    cache, k = draw(2, 2, 48, 32), draw(2, 2, 1, 32)
    wanted = replaced(cache, numpy.s_[:, :, 47:], k)
    gives("cache_write_on_tensors", [cache, k, index(47)], wanted)
    for target in "sm_90a", "gfx942":
        gives("cache_write_in_place", [cache, k, index(47)], wanted, target=target)
    for outside in 48, -1, 2**32 + 3:
        refuses("cache_write_in_place", [cache, k, index(outside)], TRAP)
    check(FILE, "cache_write_in_place", [])
    x = draw(64)
    gives("insert_one_element", [x], replaced(x, 5, 53))
    w, x = half(3, 32, 40), half(24, 32)
    for layer, clamped in (1, 1), (-7, 0), (9, 2):
        gives("slice_at_runtime_offset", [w, x, numpy.int32(layer)], product(x, w[clamped]))
    x = draw(6, 9)
    gives("window", [x, index(4), numpy.int32(4)], x[4:, 4:])
    refuses("window", [x, index(4), numpy.int32(5)], TRAP)
    refuses("window", [x[:1], index(0), numpy.int32(0)], "this slice must lie within")


def try_subviews():
    cache, k, w, out = half(24, 32), half(32), half(32, 16), draw(24, 16)
    new = replaced(cache, 3, k)
    gives("write_then_read", [cache, k, numpy.int64(3), w, out], new, out + product(new, w))
    x = draw(16)
    gives("read_then_write", [x, draw(16), numpy.int64(2)], replaced(x, 2, 7), x)
    x = draw(700)
    gives("overlapping", [x, numpy.int64(9)], replaced(x, slice(9, 609), x[9:609] + x[:600]))
    c, part = draw(40, 21), numpy.s_[8:32, 4:20]
    gives("product_into_subview", [cache, w, c], replaced(c, part, c[part] + product(cache, w)))

    # A token is written by one kernel, which reads nothing of the cache.
    command = ["heddle", "compile", FILE, "--function=cache_write_in_place", "--target=sm_90a"]
    tiles = subprocess.check_output([*command, "--emit=build"], text=True)
    assert tiles.count("tile.kernel ") == 1 and tiles.count("tile.load ") == 1, tiles
    assert "overwritten" not in tiles, tiles


for attempt in try_sizes, try_guards, try_branches, try_offsets, try_subviews:
    attempt()
sys.exit("\n\n".join(failures) or None)
