"""What can be counted of a row with no GPU, in Heddle's default kernel and in Triton's."""

import json
import math
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from trial.layers import Convolution, Layer, Reduction
from trial.machine_code import Code, MainLoop, disassemble, find_main_loop, read_code
from trial.payloads import Row
from trial.plan import Json
from trial.traffic import (
    Access,
    add_up,
    count_buffers,
    count_bytes,
    list_tile_accesses,
    list_triton_accesses,
)


@dataclass(frozen=True)
class Tile:
    rows: int
    columns: int
    k_bytes: int
    warps: int
    stages: int
    # Whether its rows go along N.
    is_swapped: bool
    # The blocks down and across that share their copies.
    cluster: tuple[int, int]


@dataclass(frozen=True)
class Counts:
    tile: Tile
    loop: MainLoop | None
    # Over the bytes of the inputs and the result: those of each buffer that each kernel takes, and
    # the same with an input's counted for each tile that loads it.
    memory_share: float
    cache_share: float


@dataclass(frozen=True)
class RowCounts:
    kernels: list[Code]
    # Over the bytes of the inputs and the result: those that the kernels load and store, with what
    # is common to all blocks counted once, and the same with that counted for each block.
    memory_share: float
    cache_share: float


@dataclass(frozen=True)
class Build:
    # One stage of tile IR.
    ir: str
    manifest: Json
    machine_code: str

    def list_kernels(self) -> list[Code]:
        kernels = self.manifest["variants"][0]["kernels"]
        return [read_code(self.machine_code, kernel["name"]) for kernel in kernels]


def build(heddle: Path, row: Row | Layer, target: str, stage: str) -> Build:
    def compile_row(*options: str) -> str:
        knobs = row.knobs if isinstance(row, Row) else []
        command = [str(heddle), "compile", "-", "--target", target, *knobs, *options]
        done = subprocess.run(command, input=row.payload(), capture_output=True, text=True)
        if done.returncode != 0:
            raise ValueError(f"{row.name}: {done.stderr.strip()}")
        return done.stdout

    with tempfile.TemporaryDirectory() as bundle:
        compile_row("-o", bundle)
        manifest = json.loads(Path(bundle, "manifest.json").read_text())
        if target.startswith("gfx"):
            code = compile_row("--emit", "asm")
        elif cubin := next(Path(bundle).glob("*.cubin"), None):
            code = disassemble(cubin.read_bytes())
        else:
            raise ValueError("there is no ptxas; set CUDA_HOME to a CUDA toolkit")
    return Build(compile_row("--emit", stage), manifest, code)


def _get_product(row: Row | Convolution) -> Row:
    return row.product if isinstance(row, Convolution) else row


def _orient(row: Row, tile: Tile) -> Row:
    """The product that the tile's rows and columns are of."""
    if not tile.is_swapped:
        return row
    flipped = row.layout[::-1].translate(str.maketrans("nt", "tn"))
    sizes = row.sizes | {"m": row.sizes["n"], "n": row.sizes["m"]}
    return replace(row, sizes=sizes, layout=flipped)


def _count_reloads(row: Row | Convolution, tile: Tile) -> int:
    """The bytes of the inputs that the tiles load, beyond the first time."""
    product = _get_product(row)
    batch, m, n, k = (_orient(product, tile).sizes[size] for size in "bmnk")
    down = math.ceil(m / (tile.rows * tile.cluster[0]))
    across = math.ceil(n / (tile.columns * tile.cluster[1]))
    weights = 2 if product.epilogue == "swiglu" else 1
    elements = batch * k * (m * (across - 1) + weights * n * (down - 1))
    if isinstance(row, Convolution):
        # Windows overlap.
        elements += product.sizes["m"] * k - math.prod(row.shape)
    return elements * count_bytes(product.operands)


def _read_tile(ir: str, row: Row, target: str) -> tuple[str, Tile]:
    """The kernel with the product, and its tile, from the first stage of tile IR."""
    [kernel] = [part for part in ir.split("tile.kernel @") if "tile.mma " in part]

    def read(attribute: str) -> dict[str, int]:
        found = re.search(rf"#tile\.{attribute}<([^>]*)>", kernel)
        return {key: int(n) for key, n in re.findall(r"(\w+) = (\d+)", found[1] if found else "")}

    block, mma, cluster = read("block"), read("mma"), read("cluster")
    warps = mma["rows"] * mma["columns"]
    if "#tile.fma" in kernel:
        warps = block["rows"] * block["columns"] // warps // (64 if "gfx9" in target else 32)
    depth = int(re.findall(r"tile\.mma .*? : (?:!tile\.shared|tensor)<\d+x(\d+)x", kernel)[0])
    return kernel.split()[0], Tile(
        block["rows"],
        block["columns"],
        depth * count_bytes(row.operands),
        warps,
        read("pipeline").get("stages", 1),
        block["rowLoop"] > block["columnLoop"],
        (cluster.get("rows", 1), cluster.get("columns", 1)),
    )


def count_heddle(heddle: Path, row: Row | Convolution, target: str) -> tuple[Counts, int]:
    """Also gives the least bytes that the row can move."""
    built = build(heddle, row, target, "build")
    kernel, tile = _read_tile(built.ir, _get_product(row), target)
    moved, least = count_buffers(built.manifest)
    shares = moved / least, (moved + _count_reloads(row, tile)) / least
    return Counts(tile, find_main_loop(built.machine_code, kernel), *shares), least


def _disassemble_triton(compiled: Any) -> str:
    return compiled.asm.get("amdgcn") or disassemble(compiled.asm["cubin"])


def count_triton(row: Row | Convolution, ours: Tile, least: int, target: str) -> Counts:
    """With the same tile, but that Triton's sides are powers of two, and that it has no cluster."""
    from trial.rivals.triton_layers import compile_convolution
    from trial.rivals.triton_matmul import Configuration, Product

    rows, columns = (1 << side.bit_length() - 1 for side in (ours.rows, ours.columns))
    tile = replace(ours, rows=rows, columns=columns, cluster=(1, 1))
    # Flattening would put the epilogue into the loop.
    chosen = Configuration(rows, columns, tile.k_bytes, tile.stages, tile.warps, flatten=False)
    if isinstance(row, Convolution):
        if tile.is_swapped:
            chosen = chosen._replace(rows=columns, columns=rows)
        compiled = compile_convolution(row, chosen, target)
    else:
        compiled = Product(_orient(row, tile), chosen, target, multiprocessors=132).compile()
    loop = find_main_loop(_disassemble_triton(compiled), compiled.name)
    return Counts(tile, loop, 1, 1 + _count_reloads(row, tile) / least)


def _count_rows(kernels: list[Code], accesses: list[Access], least: int) -> RowCounts:
    once, each = add_up(accesses)
    return RowCounts(kernels, once / least, each / least)


def count_heddle_rows(heddle: Path, layer: Reduction, target: str) -> tuple[RowCounts, int]:
    """Also gives the least bytes that the row can move."""
    built = build(heddle, layer, target, "shared")
    _, least = count_buffers(built.manifest)
    accesses = list(list_tile_accesses(built.ir, built.manifest))
    return _count_rows(built.list_kernels(), accesses, least), least


def count_triton_rows(layer: Reduction, least: int, target: str) -> RowCounts:
    from trial.rivals.triton_layers import compile_reduction

    compiled = compile_reduction(layer, target)
    accesses = list(list_triton_accesses(compiled.asm["ttir"], *layer.shape))
    return _count_rows([read_code(_disassemble_triton(compiled), compiled.name)], accesses, least)
