"""attention.py TABLE FOLDER: shrinks each row, runs its payload, and compares it with NumPy."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy
from numpy.typing import NDArray
from trial.attention import Attention, read_attention

Array = NDArray[numpy.generic]
TABLE, FOLDER = map(Path, sys.argv[1:])
random = numpy.random.default_rng(0)


def shrink(row: Attention) -> Attention:
    """NumPy has no bf16, and only a low cap changes scores of this size."""
    keys = 208 if row.is_decoding else 150
    return replace(
        row,
        element="f16",
        batch=2 if row.is_decoding else 1,
        heads=2 if row.heads == row.kv_heads else 4,
        kv_heads=2,
        head_size=row.head_size // 4,
        queries=min(row.queries, keys),
        keys=keys,
        window=row.window and (keys if row.is_causal else 20),
        cap=row.cap and 2,
    )


def find_seen(row: Attention) -> Array:
    every = numpy.ones((row.queries, row.keys), bool)
    return numpy.triu(numpy.tril(every), 1 - row.window) if row.window else every


def attend(row: Attention, q: Array, k: Array, v: Array) -> Array:
    k, v = (x.astype("f8").repeat(row.heads // row.kv_heads, 1) for x in (k, v))
    scores = q @ k.swapaxes(2, 3) / numpy.sqrt(row.head_size)
    if row.cap:
        scores = row.cap * numpy.tanh(scores / row.cap)
    powers = numpy.exp(scores) * find_seen(row)
    return powers / powers.sum(3, keepdims=True) @ v


def scatter(row: Attention, cache: Array, table: Array) -> Array:
    pages = numpy.empty((table.size, row.page, row.kv_heads, row.head_size), cache.dtype)
    pages[table.ravel()] = cache.swapaxes(1, 2).reshape(pages.shape)
    return pages


def run(row: Attention, inputs: list[Array]) -> Array:
    (FOLDER / "f.mlir").write_text(row.payload())
    command = ["heddle", "run", "f.mlir", "--target=sm_90a", "--device=sim", "--output=y.npy"]
    for position, array in enumerate(inputs):
        numpy.save(FOLDER / f"{position}.npy", array)
        command.append(f"--input={position}.npy")
    subprocess.run(command, cwd=FOLDER, check=True)
    return numpy.load(FOLDER / "y.npy")


for row in map(shrink, read_attention(TABLE)):
    q = random.normal(0, 2, (row.batch, row.heads, row.queries, row.head_size)).astype("f2")
    k, v = random.normal(0, 1, (2, row.batch, row.kv_heads, row.keys, row.head_size)).astype("f2")
    inputs = [q, k, v]
    if row.page:
        table = random.permutation(row.batch * row.keys // row.page).reshape(row.batch, -1)
        inputs = [q, scatter(row, k, table), scatter(row, v, table), table]
    wanted = attend(row, q, k, v)
    numpy.testing.assert_allclose(run(row, inputs), wanted, atol=3e-3, err_msg=row.name)
    if not row.is_decoding:
        assert row.operations == 4 * q.size // row.queries * find_seen(row).sum(), row.name
