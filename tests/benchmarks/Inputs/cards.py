"""Checks the code of each row of the suite: cards.py TARGET=MULTIPROCESSORS..."""

import json
import math
import re
import sys
from pathlib import Path
from shutil import which
from subprocess import run

from trial.catalog import ROOT, TABLES
from trial.counting import build
from trial.machine_code import estimate_matrix_share, find_main_loop
from trial.payloads import parse_row, read_suite

HEDDLE = Path(which("heddle"))
# For f16 at 8192³: Triton 3.9's fewest instructions for each 16x16 MFMA, and the share of cycles
# that llvm-mca gives to MFMA in its loop. Both are of a plain kernel with tiles of 256x256.
TRITON = {"gfx942": (1.64, 0.66), "gfx950": (2.23, 0.66)}
FUNCTIONS = {
    "min": min,
    "mod": int.__mod__,
    "max": max,
    "ceildiv": lambda x, y: -(-x // y),
    "floordiv": int.__floordiv__,
}


def list_faults(row, target, multiprocessors):
    def emit(stage):
        command = [HEDDLE, "compile", "-", "--target", target, *row.knobs, "--emit", stage]
        return run(command, input=row.payload(), text=True, capture_output=True, check=True).stdout

    kernels = json.loads(emit("manifest"))["variants"][0]["kernels"]
    names = FUNCTIONS | {"multiprocessors": multiprocessors}
    blocks = max(math.prod(eval(str(size), {}, names) for size in x["grid"]) for x in kernels)
    if blocks < 0.75 * multiprocessors:
        yield f"has {blocks} blocks"
    if target.startswith("sm_"):
        yield from re.findall(r"(?i).*warning.*|\b[1-9]\d* bytes spill stores", emit("report"))
        return
    code = emit("asm")
    yield from re.findall(r"private_segment_fixed_size [1-9]\d*", code)
    waits = [sys.executable, ROOT / "tests/gpu/amd/Inputs/lds_waits.py"]
    yield from run(waits, input=code, text=True, capture_output=True).stderr.splitlines()


def list_loop_faults(target):
    cells = dict.fromkeys("mnk", "8192") | dict.fromkeys(["in", "out"], "f16")
    row = parse_row(
        cells | {"group": "-", "name": "k", "batch": "1", "layout": "nt", "epilogue": "none"}
    )
    built = build(HEDDLE, row, target, "build")
    loop = find_main_loop(built.machine_code, "k_0")
    count, share = (
        len(loop.instructions) / len(loop.multiplies),
        estimate_matrix_share(loop, target),
    )
    print(f"{target}: {count:.2f} instructions for each MFMA, which has {share:.0%} of the cycles")
    if count > 1.05 * TRITON[target][0] or share < TRITON[target][1]:
        yield f"{target}'s main loop falls short of Triton's"


faults = []
for target, count in (each.split("=") for each in sys.argv[1:]):
    for row in read_suite(TABLES / "suite.tsv"):
        faults += [f"{row.name} on {target}: {x}" for x in list_faults(row, target, int(count))]
    faults += list_loop_faults(target) if target in TRITON else []
sys.exit("\n".join(faults) or None)
