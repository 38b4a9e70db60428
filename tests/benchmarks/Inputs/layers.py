"""Reads the machine code and the tile IR of each row of a layers.tsv."""

import argparse
import shutil
import sys
from pathlib import Path

from trial.counting import build, count_heddle_rows
from trial.layers import Convolution, read_layers
from trial.machine_code import find_main_loop
from trial.traffic import count_bytes

MOST_SHARE = 1.05
HEDDLE = Path(shutil.which("heddle"))


def check_spills(kernels):
    if spilled := max(kernel.local_bytes for kernel in kernels):
        yield f"it spills {spilled} bytes"


def check_convolution(layer, target):
    built = build(HEDDLE, layer, target, "build")
    yield from check_spills(built.list_kernels())
    loop = find_main_loop(built.machine_code, built.manifest["variants"][0]["kernels"][-1]["name"])
    if not loop:
        yield "its last kernel has no main loop"
    elif loop.divisions:
        yield f"its main loop has {', '.join(loop.divisions)}"


def check_reduction(layer, target, on_chip):
    counts, _ = count_heddle_rows(HEDDLE, layer, target)
    yield from check_spills(counts.kernels)
    if layer.shape[1] * count_bytes(layer.element) > on_chip:
        return
    # Less than the least would be a fault of the counting.
    if not 1 <= counts.memory_share <= MOST_SHARE:
        yield f"it moves {counts.memory_share:.2f} times the least bytes"
    if (widths := {n for kernel in counts.kernels for n in kernel.load_widths}) != {16}:
        yield f"its loads are of {sorted(widths)} bytes"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("table", type=Path)
parser.add_argument("--targets", nargs="+", default=["sm_90a", "sm_80", "gfx942"])
parser.add_argument("--on-chip", type=int, default=65536, help="the longest row that is, in bytes")
arguments = parser.parse_args()

faults = []
for layer in read_layers(arguments.table):
    for target in arguments.targets:
        if isinstance(layer, Convolution):
            found = check_convolution(layer, target)
        else:
            found = check_reduction(layer, target, arguments.on_chip)
        faults += [f"{layer.name}, {target}: {fault}" for fault in found]
sys.exit("\n".join(faults) or 0)
