"""What can be counted of a row with no GPU, in Heddle's default kernel and in Triton's."""

import json
import math
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from trial.machine_code import MainLoop, disassemble, find_main_loop
from trial.payloads import Row
from trial.plan import Json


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


def _count_bytes(element: str) -> int:
    return int(re.findall(r"\d+", element)[0]) // 8


def _orient(row: Row, tile: Tile) -> Row:
    """The product that the tile's rows and columns are of."""
    if not tile.is_swapped:
        return row
    flipped = row.layout[::-1].translate(str.maketrans("nt", "tn"))
    sizes = row.sizes | {"m": row.sizes["n"], "n": row.sizes["m"]}
    return replace(row, sizes=sizes, layout=flipped)


def _count_reloads(row: Row, tile: Tile) -> int:
    """The bytes of the inputs that the tiles load, beyond the first time."""
    batch, m, n, k = (_orient(row, tile).sizes[size] for size in "bmnk")
    down = math.ceil(m / (tile.rows * tile.cluster[0]))
    across = math.ceil(n / (tile.columns * tile.cluster[1]))
    weights = 2 if row.epilogue == "swiglu" else 1
    return batch * k * _count_bytes(row.operands) * (m * (across - 1) + weights * n * (down - 1))


def _count_traffic(manifest: Json) -> tuple[int, int]:
    """The bytes that all the kernels take, and the least possible."""
    buffers = manifest["buffers"]
    sizes = [math.prod(buffer["shape"]) * _count_bytes(buffer["type"]) for buffer in buffers]
    moved = sum(
        sizes[buffer]
        for kernel in manifest["variants"][0]["kernels"]
        for buffer in {each["buffer"] for each in kernel["parameters"] if "buffer" in each}
    )
    return moved, sum(
        n for n, each in zip(sizes, buffers, strict=True) if each["role"] != "scratch"
    )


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
    depth = int(re.findall(r"tile\.mma .*? : memref<\d+x(\d+)x", kernel)[0])
    return kernel.split()[0], Tile(
        block["rows"],
        block["columns"],
        depth * _count_bytes(row.operands),
        warps,
        read("pipeline").get("stages", 1),
        block["rowLoop"] > block["columnLoop"],
        (cluster.get("rows", 1), cluster.get("columns", 1)),
    )


def count_heddle(heddle: Path, row: Row, target: str) -> tuple[Counts, int]:
    """Also gives the least bytes that the row can move."""

    def compile_row(*options: str) -> str:
        command = [str(heddle), "compile", "-", "--target", target, *row.knobs, *options]
        done = subprocess.run(command, input=row.payload(), capture_output=True, text=True)
        if done.returncode != 0:
            raise ValueError(f"{row.name}: {done.stderr.strip()}")
        return done.stdout

    kernel, tile = _read_tile(compile_row("--emit", "build"), row, target)
    with tempfile.TemporaryDirectory() as bundle:
        compile_row("-o", bundle)
        moved, least = _count_traffic(json.loads(Path(bundle, "manifest.json").read_text()))
        if target.startswith("gfx"):
            code = compile_row("--emit", "asm")
        elif cubin := next(Path(bundle).glob("*.cubin"), None):
            code = disassemble(cubin.read_bytes())
        else:
            raise ValueError("there is no ptxas; set CUDA_HOME to a CUDA toolkit")
    shares = moved / least, (moved + _count_reloads(row, tile)) / least
    return Counts(tile, find_main_loop(code, kernel), *shares), least


def count_triton(row: Row, ours: Tile, least: int, target: str) -> Counts:
    """With the same tile, but that Triton's sides are powers of two, and that it has no cluster."""
    from trial.rivals.triton_matmul import Configuration, Product

    rows, columns = (1 << side.bit_length() - 1 for side in (ours.rows, ours.columns))
    tile = replace(ours, rows=rows, columns=columns, cluster=(1, 1))
    # Flattening would put the epilogue into the loop.
    chosen = Configuration(rows, columns, tile.k_bytes, tile.stages, tile.warps, flatten=False)
    compiled = Product(_orient(row, tile), chosen, target, multiprocessors=132).compile()
    code = compiled.asm["amdgcn"] if "gfx" in target else disassemble(compiled.asm["cubin"])
    return Counts(
        tile, find_main_loop(code, compiled.name), 1, 1 + _count_reloads(row, tile) / least
    )
