"""Reads the SASS of each row of the benchmark on sm_90a, and of a few on the other targets."""

import shutil
import sys
from pathlib import Path

from trial.catalog import TABLES, read_rows
from trial.counting import count_heddle

MOST_AT_4096 = 55
OTHERS = {"sm_80": ["square-4k", "decode-16", "odd", "swiglu"], "sm_120": ["square-4k", "fp8"]}

faults = []
for row in read_rows(TABLES):
    for target in ["sm_90a", *(target for target in OTHERS if row.name in OTHERS[target])]:
        loop = count_heddle(Path(shutil.which("heddle")), row, target)[0].loop
        # Where K's steps are unrolled, the loop is over tiles, and the R2UR are its stores'.
        banned = ["LDL", "STL"] + ([] if loop.count("UTMASTG") else ["R2UR"])
        faults += [f"{row.name}, {target}: {n} {op}" for op in banned if (n := loop.count(op))]
        if (row.name, target) == ("square-4k", "sm_90a") and len(loop.instructions) > MOST_AT_4096:
            faults.append("\n".join([f"{len(loop.instructions)} at 4096³:", *loop.instructions]))
sys.exit("\n".join(faults) or 0)
