"""quantized.py TABLE EXAMPLE FOLDER: shrinks each row, runs it, and compares it with NumPy.

Small integers and scales that are powers of two make every sum exact.
"""

import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy
from trial.quantized import read_quantized

TABLE, EXAMPLE, FOLDER = map(Path, sys.argv[1:])
# For 4 experts and 200 rows: uneven; empty at each end and between; at the blocks' edges; and with
# a short last block for every expert.
OFFSETS = [
    [0, 10, 75, 160, 200],
    [0, 0, 131, 131, 200],
    [0, 200, 200, 200, 200],
    [0, 0, 0, 0, 200],
    [0, 64, 128, 192, 200],
    [0, 65, 130, 195, 200],
]
random = numpy.random.default_rng(0)


def draw(*shape):
    return random.integers(-2, 3, shape).astype("f4")


def draw_scales(*shape):
    return 2 ** random.integers(-2, 1, shape).astype("f4")


def run(payload, *inputs):
    (FOLDER / "f.mlir").write_text(payload)
    command = ["heddle", "run", "f.mlir", "--target=sm_90a", "--device=sim", "--output=y.npy"]
    for position, array in enumerate(inputs):
        numpy.save(FOLDER / f"{position}.npy", array)
        command.append(f"--input={position}.npy")
    subprocess.run(command, cwd=FOLDER, check=True)
    return numpy.load(FOLDER / "y.npy")


def check(payload, inputs, wanted):
    numpy.testing.assert_array_equal(run(payload, *inputs), wanted.astype("f2"))


def check_int4(row):
    x, codes = draw(row.m, row.k), random.integers(0, 16, (row.n, row.k), "u1")
    words, scales = codes[:, ::2] | codes[:, 1::2] << 4, draw_scales(row.n, row.k // row.block)
    w = (codes - 8.0) * scales.repeat(row.block, 1)
    check(row.payload(), [x, words.view("i1"), scales], x @ w.T)


def check_fp8_blocks(row):
    x, w, groups = draw(row.m, row.k), draw(row.n, row.k), row.k // row.block
    x_scales, w_scales = draw_scales(row.m, groups), draw_scales(row.n // row.block, groups)
    scaled = w * w_scales.repeat(row.block, 0).repeat(row.block, 1)
    check(row.payload(), [x, w, x_scales, w_scales], x * x_scales.repeat(row.block, 1) @ scaled.T)


def check_experts(payload):
    x, w = draw(200, 128), draw(4, 96, 128)
    for offsets in OFFSETS:
        runs = [x[start:end] @ w[e].T for e, (start, end) in enumerate(pairwise(offsets))]
        check(payload, [x, w, numpy.array(offsets, "i4")], numpy.concatenate(runs))
    # Offsets that make no sense stop nothing, and each row is still some row times some expert.
    products = {each.tobytes() for each in (x @ w.swapaxes(1, 2) + 0).astype("f2").reshape(-1, 96)}
    found = run(payload, x, w, numpy.array([63, -1, 2**31 - 1, 5, -200], "i4"))
    assert all(each.tobytes() in products for each in found + 0)


for row in read_quantized(TABLE):
    # NumPy has no bf16.
    small = replace(row, element="f16", m=min(row.m, 200), n=256, k=384)
    if row.experts:
        check_experts(replace(small, n=96, k=128, experts=4).payload())
    else:
        {"int4": check_int4, "fp8_blocks": check_fp8_blocks}[row.function](small)
check_experts(EXAMPLE.read_text())
