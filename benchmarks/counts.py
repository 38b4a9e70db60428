#!/usr/bin/env python3
"""Counts what each row's default kernel does, beside Triton's for the same tile. Needs no GPU."""

import argparse
import os
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from trial.attention import Attention
from trial.catalog import ROOT, TABLES, list_layers, read_rows
from trial.counting import (
    AttentionCounts,
    Counts,
    QuantizedCounts,
    RowCounts,
    count_heddle,
    count_heddle_attention,
    count_heddle_quantized,
    count_heddle_rows,
    count_triton,
    count_triton_attention,
    count_triton_quantized,
    count_triton_rows,
)
from trial.layers import Convolution, Layer, Reduction
from trial.machine_code import MainLoop, estimate_matrix_share, find_nvdisasm, get_opcode
from trial.page import escape, format_table, replace_regions
from trial.payloads import Row
from trial.quantized import Quantized
from trial.tables import format_number

LOOP = ["Tile", "Main loop", "MMAs", "For each MMA"]
LAST = ["Registers", "Local bytes", "Memory ÷ least", "L2 ÷ least"]
# Each kind of row has a table.
HEADINGS = {
    Row: ["Row", *LOOP, *LAST],
    Convolution: ["Convolution", *LOOP, *LAST, "Divisions"],
    Reduction: ["Row kernel", "Bytes a load", *LAST],
    Attention: [
        "Attention",
        "Tile",
        "Step",
        "MMAs",
        "ex2",
        "ex2 ÷ scores",
        *LAST[:2],
        "Local in step",
        "Serialized",
    ],
    Quantized: ["Quantized", *LOOP, "For each weight", *LAST[:2], "Local in loop", LAST[2]],
}
# How many of the opcodes that differ most a note names, each way.
MOST_OPCODES = 6

# A row's cells, and notes.
Counted = tuple[list[str], list[str]]


def list_cells(row: Row | Convolution, counts: Counts) -> list[str]:
    cells = ["-"] * 5
    if loop := counts.loop:
        size, multiplies = len(loop.instructions), len(loop.multiplies)
        numbers = [size, multiplies, f"{size / multiplies:.2f}", loop.registers, loop.local_bytes]
        cells = list(map(str, numbers))
    cells += [f"{counts.memory_share:.2f}", f"{counts.cache_share:.1f}"]
    if isinstance(row, Convolution):
        cells.append(str(len(loop.divisions)) if loop else "-")
    return cells


def list_row_cells(counts: RowCounts) -> list[str]:
    widths = {width for kernel in counts.kernels for width in kernel.load_widths}
    return [
        ", ".join(map(str, sorted(widths, reverse=True))),
        str(max(kernel.registers for kernel in counts.kernels)),
        str(max(kernel.local_bytes for kernel in counts.kernels)),
        f"{counts.memory_share:.2f}",
        f"{counts.cache_share:.2f}",
    ]


def count_reduction(heddle: Path, target: str, layer: Reduction) -> Counted:
    ours, least = count_heddle_rows(heddle, layer, target)
    cells = list_row_cells(ours)
    notes = [f"Heddle has {len(ours.kernels)} kernels"] if ours.kernels[1:] else []
    if not find_spec("triton"):
        return [layer.name, *cells], notes
    try:
        theirs = count_triton_rows(layer, least, target)
    except Exception as error:
        return [layer.name, *cells], [*notes, f"Triton failed: {str(error)[-200:]}"]
    pairs = zip(cells, list_row_cells(theirs), strict=True)
    return [layer.name, *map(" / ".join, pairs)], notes


def list_attention_cells(counts: AttentionCounts, scores: float) -> list[str]:
    step = counts.step
    return [
        *(str(len(each)) for each in (step.instructions, step.multiplies, step.powers)),
        f"{len(step.powers) / scores:.2f}",
        *map(str, (step.registers, step.local_bytes, step.count_local_accesses())),
        "yes" if counts.is_serialized else "no",
    ]


def compare_opcodes(ours: MainLoop, theirs: MainLoop) -> str:
    def list_excess(loop: MainLoop, other: MainLoop) -> str:
        mine, others = (
            Counter(get_opcode(each).split(".")[0] for each in x.instructions)
            for x in (loop, other)
        )
        excess = (mine - others).most_common(MOST_OPCODES)
        return ", ".join(f"{opcode} +{n}" for opcode, n in excess) or "nothing"

    return (
        f"Heddle's step has {list_excess(ours, theirs)}; Triton's has {list_excess(theirs, ours)}"
    )


def count_attention(heddle: Path, target: str, row: Attention) -> Counted:
    ours, tile, kernels = count_heddle_attention(heddle, row, target)
    lead, scores = [row.name, f"{tile.rows}x{tile.keys}"], tile.count_scores(target)
    cells = list_attention_cells(ours, scores)
    notes = [f"Heddle has {kernels} kernels"] if kernels > 1 else []
    if not find_spec("triton"):
        return [*lead, *cells], notes
    try:
        theirs = count_triton_attention(row, tile, target)
    except Exception as error:
        return [*lead, *cells], [*notes, f"Triton failed: {str(error)[-200:]}"]
    pairs = zip(cells, list_attention_cells(theirs, scores), strict=True)
    return [*lead, *map(" / ".join, pairs)], [*notes, compare_opcodes(ours.step, theirs.step)]


def list_quantized_cells(counts: QuantizedCounts) -> list[str]:
    loop = counts.loop
    size, multiplies = len(loop.instructions), len(loop.multiplies)
    return [
        f"{counts.tile.rows}x{counts.tile.columns}",
        *map(str, (size, multiplies, f"{size / multiplies:.2f}")),
        format_number(counts.unpacking, 2),
        *map(str, (loop.registers, loop.local_bytes, loop.count_local_accesses())),
        f"{counts.memory_share:.2f}",
    ]


def count_quantized(heddle: Path, target: str, row: Quantized) -> Counted:
    ours, kernels = count_heddle_quantized(heddle, row, target)
    cells = list_quantized_cells(ours)
    notes = [f"Heddle has {kernels} kernels"] if kernels > 1 else []
    if not find_spec("triton"):
        return [row.name, *cells], notes
    try:
        theirs = count_triton_quantized(row, ours.tile, target)
    except Exception as error:
        return [row.name, *cells], [*notes, f"Triton failed: {str(error)[-200:]}"]
    if ours.loop.multiplies[0] != theirs.loop.multiplies[0]:
        notes.append(f"the MMAs are {ours.loop.multiplies[0]} / {theirs.loop.multiplies[0]}")
    pairs = zip(cells, list_quantized_cells(theirs), strict=True)
    return [row.name, *map(" / ".join, pairs)], [*notes, compare_opcodes(ours.loop, theirs.loop)]


def count_row(heddle: Path, target: str, row: Row | Layer) -> Counted:
    if isinstance(row, Quantized):
        return count_quantized(heddle, target, row)
    if isinstance(row, Attention):
        return count_attention(heddle, target, row)
    if isinstance(row, Reduction):
        return count_reduction(heddle, target, row)
    ours, least = count_heddle(heddle, row, target)
    tile, cells, notes = f"{ours.tile.rows}x{ours.tile.columns}", list_cells(row, ours), []
    if ours.loop and ours.loop.count("UTMASTG", "STG"):
        notes.append("K is so short that Heddle's loop is over whole tiles, epilogue included")
    if not find_spec("triton"):
        return [row.name, tile, *cells], notes
    try:
        theirs = count_triton(row, ours.tile, least, target)
    except Exception as error:
        return [row.name, tile, *cells], [*notes, f"Triton failed: {str(error)[-200:]}"]
    if (other := f"{theirs.tile.rows}x{theirs.tile.columns}") != tile:
        tile += f" / {other}"
    elif ours.loop and theirs.loop and ours.loop.multiplies[0] != theirs.loop.multiplies[0]:
        notes.append(f"the MMAs are {ours.loop.multiplies[0]} / {theirs.loop.multiplies[0]}")
    shares = [estimate_matrix_share(each.loop, target) for each in (ours, theirs) if each.loop]
    if len(shares) == 2 and all(shares):
        pair = " / ".join(f"{share:.0%}" for share in shares)
        notes.append(f"llvm-mca gives MFMA {pair} of a wave's cycles")
    pairs = zip(cells, list_cells(row, theirs), strict=True)
    return [row.name, tile, *map(" / ".join, pairs)], notes


def format_counts(target: str, rows: list[Row | Layer], counted: list[Counted]) -> str:
    if find_spec("triton"):
        beside = (
            f"Each pair is Heddle's / Triton {version('triton')}'s. Triton's loop also issues its"
            " copies; where Heddle leaves those to a producer warp, they are not counted."
        )
    else:
        beside = "Triton was not installed, so its kernels are left out."
    lead = f"**These are counts, not timings**: the default kernels for {target}. {beside}"
    parts = [lead]
    for kind, heading in HEADINGS.items():
        if part := [each for row, each in zip(rows, counted, strict=True) if isinstance(row, kind)]:
            notes = (f"- {cells[0]}: {escape(note)}" for cells, each in part for note in each)
            parts += [format_table(heading, [cells for cells, _ in part]), "\n".join(notes)]
    return "\n\n".join(filter(None, parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help="groups, names or patterns (default: all)")
    add("--target", default="sm_90a", help="default: %(default)s")
    add("--page", type=Path, metavar="PAGE.md", help="write the table into its marked region")
    add("--heddle", type=Path, default=ROOT / "bazel-bin/tools/heddle", metavar="PATH")
    add("--jobs", type=int, default=os.cpu_count(), metavar="N")
    arguments = parser.parse_intermixed_args()
    if not arguments.heddle.exists():
        parser.error(f"there is no {arguments.heddle}; ./dev build makes it")
    if arguments.target.startswith("sm_") and not find_nvdisasm():
        parser.error("there is no nvdisasm in CUDA_HOME or on PATH; NVDISASM may name one")

    rows: list[Row | Layer] = [*read_rows(TABLES), *list_layers(TABLES)]
    chosen = set()
    for pattern in arguments.rows or ["*"]:
        names = {row.name for row in rows if row.group == pattern or fnmatchcase(row.name, pattern)}
        if not names:
            known = dict.fromkeys([row.group for row in rows] + [row.name for row in rows])
            parser.error(f"no row or group is called '{pattern}'; there are {', '.join(known)}")
        chosen |= names
    rows = [row for row in rows if row.name in chosen]
    count = partial(count_row, arguments.heddle.absolute(), arguments.target)
    try:
        with ProcessPoolExecutor(arguments.jobs) as pool:
            counted = list(pool.map(count, rows))
    except ValueError as error:
        sys.exit(f"error: {error}")
    text = format_counts(arguments.target, rows, counted)
    if arguments.page:
        replace_regions(arguments.page, {"counts": text})
    else:
        print(text)


if __name__ == "__main__":
    main()
