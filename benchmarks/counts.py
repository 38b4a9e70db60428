#!/usr/bin/env python3
"""Counts what each row's default kernel does, beside Triton's for the same tile. Needs no GPU."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

from trial.catalog import ROOT, TABLES, read_rows
from trial.counting import Counts, count_heddle, count_triton
from trial.machine_code import find_nvdisasm
from trial.page import escape, format_table, replace_regions
from trial.payloads import Row

HEADING = [
    "Row",
    "Tile",
    "Main loop",
    "MMAs",
    "For each MMA",
    "Registers",
    "Local bytes",
    "Memory ÷ least",
    "L2 ÷ least",
]


def list_cells(counts: Counts) -> list[str]:
    cells = ["-"] * 5
    if loop := counts.loop:
        size, multiplies = len(loop.instructions), len(loop.multiplies)
        numbers = [size, multiplies, f"{size / multiplies:.2f}", loop.registers, loop.local_bytes]
        cells = list(map(str, numbers))
    return [*cells, f"{counts.memory_share:.2f}", f"{counts.cache_share:.1f}"]


def count_row(heddle: Path, target: str, row: Row) -> tuple[list[str], list[str]]:
    """Its cells, and notes."""
    ours, least = count_heddle(heddle, row, target)
    tile, cells, notes = f"{ours.tile.rows}x{ours.tile.columns}", list_cells(ours), []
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
    pairs = zip(cells, list_cells(theirs), strict=True)
    return [row.name, tile, *map(" / ".join, pairs)], notes


def format_counts(target: str, counted: list[tuple[list[str], list[str]]]) -> str:
    if find_spec("triton"):
        beside = (
            f"Each pair is Heddle's / Triton {version('triton')}'s. Triton's loop also issues its"
            " copies; where Heddle leaves those to a producer warp, they are not counted."
        )
    else:
        beside = "Triton was not installed, so its kernels are left out."
    lead = f"**These are counts, not timings**: the default kernels for {target}. {beside}"
    table = format_table(HEADING, [cells for cells, _ in counted])
    notes = "\n".join(f"- {cells[0]}: {escape(note)}" for cells, each in counted for note in each)
    return f"{lead}\n\n{table}\n\n{notes}".strip()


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

    rows, chosen = read_rows(TABLES), set()
    for pattern in arguments.rows or ["*"]:
        names = {row.name for row in rows if row.group == pattern or fnmatchcase(row.name, pattern)}
        if not names:
            known = dict.fromkeys([row.group for row in rows] + [row.name for row in rows])
            parser.error(f"no row or group is called '{pattern}'; there are {', '.join(known)}")
        chosen |= names
    count = partial(count_row, arguments.heddle.absolute(), arguments.target)
    try:
        with ProcessPoolExecutor(arguments.jobs) as pool:
            counted = list(pool.map(count, [row for row in rows if row.name in chosen]))
    except ValueError as error:
        sys.exit(f"error: {error}")
    text = format_counts(arguments.target, counted)
    if arguments.page:
        replace_regions(arguments.page, {"counts": text})
    else:
        print(text)


if __name__ == "__main__":
    main()
