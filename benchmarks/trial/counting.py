"""What can be counted of a row with no GPU, in Heddle's default kernel and in Triton's."""

import json
import math
import re
import subprocess
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from trial.attention import Attention
from trial.layers import Convolution, Layer, Reduction
from trial.machine_code import (
    Code,
    MainLoop,
    disassemble,
    find_main_loop,
    find_shortest_turn,
    read_code,
)
from trial.payloads import Row
from trial.plan import Json
from trial.quantized import Quantized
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
class AttentionTile:
    rows: int
    # Those of a step, and of all the steps of a block.
    keys: int
    span: int
    warps: int
    stages: int
    uses_tma: bool

    def count_scores(self, target: str) -> float:
        """Those of a step, for each thread."""
        return self.rows * self.keys / self.warps / _count_lanes(target)


@dataclass(frozen=True)
class AttentionCounts:
    # A step that no mask touches.
    step: MainLoop
    # Whether ptxas made each wgmma wait for the one before.
    is_serialized: bool


@dataclass(frozen=True)
class QuantizedCounts:
    tile: Tile
    loop: MainLoop
    # The loop's arithmetic, over the int4 weights that it multiplies. None if it unpacks none.
    unpacking: float | None
    # The bytes of each buffer that each kernel takes, over those of the inputs and the result.
    memory_share: float


@dataclass(frozen=True)
class Build:
    # One stage of tile IR.
    ir: str
    manifest: Json
    machine_code: str

    def list_kernels(self) -> list[Code]:
        kernels = self.manifest["variants"][0]["kernels"]
        return [read_code(self.machine_code, kernel["name"]) for kernel in kernels]


def _count_lanes(target: str) -> int:
    return 64 if "gfx9" in target else 32


def _compile(heddle: Path, row: Row | Layer, target: str, *options: str) -> str:
    knobs = row.knobs if isinstance(row, Row) else []
    command = [str(heddle), "compile", "-", "--target", target, *knobs, *options]
    done = subprocess.run(command, input=row.payload(), capture_output=True, text=True)
    if done.returncode != 0:
        raise ValueError(f"{row.name}: {done.stderr.strip()}")
    return done.stdout


def build(heddle: Path, row: Row | Layer, target: str, stage: str) -> Build:
    compile_row = partial(_compile, heddle, row, target)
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


def _read_attribute(kernel: str, attribute: str) -> dict[str, int]:
    found = re.search(rf"#tile\.{attribute}<([^>]*)>", kernel)
    return {key: int(n) for key, n in re.findall(r"(\w+) = (\d+)", found[1] if found else "")}


def _read_tile(ir: str, row: Row, target: str) -> tuple[str, Tile]:
    """The kernel with the product, and its tile, from the first stage of tile IR."""
    [kernel] = [part for part in ir.split("tile.kernel @") if "tile.mma " in part]
    read = partial(_read_attribute, kernel)
    block, mma, cluster = read("block"), read("mma"), read("cluster")
    warps = mma["rows"] * mma["columns"]
    if "#tile.fma" in kernel:
        warps = block["rows"] * block["columns"] // warps // _count_lanes(target)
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


def _count_unpacking(loop: MainLoop, m: int, target: str) -> float:
    """Each weight of a tile meets its `m` rows of x."""
    return len(loop.arithmetic) * m / loop.count_multiply_adds(_count_lanes(target))


def _require_main_loop(machine_code: str, kernel: str) -> MainLoop:
    if not (loop := find_main_loop(machine_code, kernel)):
        raise ValueError(f"{kernel} has no loop that multiplies")
    return loop


def count_heddle_quantized(
    heddle: Path, row: Quantized, target: str
) -> tuple[QuantizedCounts, int]:
    """Also gives how many kernels there are."""
    built = build(heddle, row, target, "build")
    name, tile = _read_tile(built.ir, row.product, target)
    loop, unpacking = _require_main_loop(built.machine_code, name), None
    kernels = {
        each["name"]: each["parameters"] for each in built.manifest["variants"][0]["kernels"]
    }
    # The packed words are the second argument.
    if row.function == "int4" and any(each.get("buffer") == 1 for each in kernels[name]):
        unpacking = _count_unpacking(loop, tile.columns if tile.is_swapped else tile.rows, target)
    moved, least = count_buffers(built.manifest)
    return QuantizedCounts(tile, loop, unpacking, moved / least), len(kernels)


def count_triton_quantized(row: Quantized, ours: Tile, target: str) -> QuantizedCounts:
    """With the same tile, but that its sides are powers of two, and a step at least 64 bytes."""
    from trial.rivals.triton_matmul import Configuration
    from trial.rivals.triton_quantized import Product

    sides = ours.rows, ours.columns, max(ours.k_bytes, 64), ours.warps
    rows, columns, k_bytes, warps = (1 << side.bit_length() - 1 for side in sides)
    m, n = (columns, rows) if ours.is_swapped else (rows, columns)
    compiled = Product(row, Configuration(m, n, k_bytes, ours.stages, warps)).compile(target)
    loop = _require_main_loop(_disassemble_triton(compiled), compiled.name)
    unpacking = _count_unpacking(loop, m, target) if row.function == "int4" else None
    return QuantizedCounts(replace(ours, rows=rows, columns=columns), loop, unpacking, 1)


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


def _count_step(machine_code: str, kernel: str, report: str) -> AttentionCounts:
    if not (step := find_shortest_turn(machine_code, kernel)):
        raise ValueError(f"{kernel} has no loop over the keys")
    return AttentionCounts(step, bool(re.search(r"C751[0-4]|are serialized", report)))


def count_heddle_attention(
    heddle: Path, row: Attention, target: str
) -> tuple[AttentionCounts, AttentionTile, int]:
    """Also gives the tile, and how many kernels there are."""
    built = build(heddle, row, target, "build")
    kernels = built.ir.split("tile.kernel @")[1:]
    fused = [each for each in kernels if "#tile.online" in each and each.count("tile.mma ") == 2]
    if not fused:
        raise ValueError(f"{row.name}: no kernel has both products in one loop")
    read = partial(_read_attribute, kernel := fused[0])
    keys = read("online")["length"]
    tile = AttentionTile(
        read("block")["rows"],
        keys,
        math.ceil(int(re.findall(r"scf\.for .* to %c(\d+)", kernel)[0]) / keys) * keys,
        read("mma")["rows"] * read("mma")["columns"],
        read("pipeline").get("stages", 1),
        "#tile.tma" in kernel,
    )
    report = _compile(heddle, row, target, "--emit", "report")
    return _count_step(built.machine_code, kernel.split()[0], report), tile, len(kernels)


def count_triton_attention(row: Attention, tile: AttentionTile, target: str) -> AttentionCounts:
    from trial.rivals.triton_attention import compile_attention
    from trial.rivals.triton_matmul import Configuration

    head_bytes = row.head_size * count_bytes(row.element)
    # Triton loads a page's number a stage ahead of the page.
    stages = tile.stages + bool(row.page)
    chosen = Configuration(tile.rows, tile.keys, head_bytes, stages, tile.warps, tile.uses_tma)
    compiled, report = compile_attention(row, chosen, tile.span, target)
    return _count_step(_disassemble_triton(compiled), compiled.name, report)
