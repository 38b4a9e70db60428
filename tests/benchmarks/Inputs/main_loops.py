"""Reads the main loop of each row of the benchmark on sm_90a, and of a few on other targets."""

import shutil
import sys
from pathlib import Path

from trial.catalog import TABLES, read_rows
from trial.counting import count_heddle

# The most instructions that a loop may have, and the MMAs that it must have among them.
BOUNDS = {
    "sm_90a": {
        "square-4k": (55, 8),
        "ragged": (44, 4),
        "decode-16": (42, 4),
        "f32": (553, 512),
        "fp8": (141, 4),
        "swiglu": (55, 8),
    },
    "sm_80": {
        "square-4k": (225, 128),
        "decode-16": (127, 64),
        "odd": (320, 128),
        "swiglu": (250, 128),
    },
    "gfx942": {
        "square-4k": (226, 128),
        "llm-up": (208, 128),
        "ragged": (256, 128),
        "decode-16": (107, 16),
    },
}
OTHERS = BOUNDS | {"sm_120": ["square-4k", "fp8"]}

faults = []
for row in read_rows(TABLES):
    for target in (each for each in OTHERS if each == "sm_90a" or row.name in OTHERS[each]):
        loop = count_heddle(Path(shutil.which("heddle")), row, target)[0].loop
        # Where K's steps are unrolled, the loop is over tiles, and the R2UR are its stores'.
        banned = ["LDL", "STL"] + ([] if loop.count("UTMASTG") else ["R2UR"])
        faults += [f"{row.name}, {target}: {n} {op}" for op in banned if (n := loop.count(op))]
        size, multiplies = found = len(loop.instructions), len(loop.multiplies)
        most, wanted = BOUNDS.get(target, {}).get(row.name, found)
        if size > most or multiplies != wanted:
            fault = f"{row.name}, {target}: {size} for {multiplies} MMAs, not {most} for {wanted}:"
            faults.append("\n".join([fault, *loop.instructions]))
sys.exit("\n".join(faults) or 0)
