"""Takes each barrier, wait and fence out of a kernel in turn, and counts what is caught.

    mutate.py PAYLOAD TARGET[:SCHEDULE]...

`heddle` and `simulate` must be on the PATH. A mutant is caught if the simulator ends its launch
with an error, or if its result differs from the whole kernel's.
"""

import json
import math
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

# AMD's waits for LDS alone are left to the test of the machine code.
SYNCHRONIZES = re.compile(
    r"nvvm\.(barrier\w*|bar\.warp\.sync|cluster\.(arrive|wait)|fence[\w.]*"
    r"|mbarrier\.(arrive|try_wait)[\w.]*|[\w.]*(commit|wait)[._]group|wgmma\.fence)"
    r"|nvvm\.griddepcontrol wait|rocdl\.(s\.)?barrier[\w.]*|llvm\.fence|wgmma\.wait_group"
    r"|nvvm\.tcgen05\.(commit|wait|dealloc)|rocdl\.s\.waitcnt (?!49279|64519)"
)
TYPES = {"f16": np.float16, "f32": np.float32}


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, check=False)


def take_out(line):
    """A wait that passes the accumulator through stays, and waits for nothing."""
    return re.sub(r"aligned \d+;", "aligned 9999;", line) if "llvm.inline_asm" in line else ""


class Kernel:
    def __init__(self, payload, name, folder):
        target, _, schedule = name.partition(":")
        command = ["heddle", "compile", payload, "--target", target]
        command += ["--schedule", schedule] if schedule else []
        self.folder = Path(folder)
        self.manifest = self.folder / "bundle/manifest.json"
        subprocess.check_output([*command, "-o", self.manifest.parent])
        text = subprocess.check_output([*command, "--emit=threads"], text=True)
        self.lines = [line for line in text.splitlines() if "tile.buffer" not in line]
        random = np.random.default_rng(0)
        self.images = [
            random.integers(-4, 5, math.prod(buffer["shape"])).astype(TYPES[buffer["type"]])
            for buffer in json.loads(self.manifest.read_text())["buffers"]
        ]

    def simulate(self, lines):
        """What the simulator said, and what the buffers hold afterwards."""
        source = self.folder / "kernel.mlir"
        source.write_text("\n".join(lines))
        files = [self.folder / f"buffer{index}" for index in range(len(self.images))]
        for image, file in zip(self.images, files, strict=True):
            image.tofile(file)
        result = run("simulate", source, self.manifest, *files)
        if result.returncode != 0 and " in block [" not in result.stderr:
            sys.exit(f"the kernel did not run: {result.stderr}")
        return result.stderr, [file.read_bytes() for file in files]

    def judge_mutants(self):
        error, wanted = self.simulate(self.lines)
        if error:
            sys.exit(f"the whole kernel fails: {error}")
        for index, line in enumerate(self.lines):
            if op := SYNCHRONIZES.search(line):
                error, found = self.simulate(
                    [*self.lines[:index], take_out(line), *self.lines[index + 1 :]]
                )
                kinds = [kind for kind in ("race", "deadlock") if f"{kind}:" in error]
                kinds += ["other error"] * bool(error) + ["wrong result"] * (found != wanted)
                yield index + 1, op[0], [*kinds, "missed"][0]


def summarize(name, counts):
    caught = counts.total() - counts["missed"]
    kinds = ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items()))
    print(f"{name}: {caught} of {counts.total()} caught ({kinds})", flush=True)


def main(payload, *names):
    total = Counter()
    for name in names:
        counts = Counter()
        with tempfile.TemporaryDirectory() as folder:
            for line, op, verdict in Kernel(payload, name, folder).judge_mutants():
                counts[verdict] += 1
                if verdict == "missed":
                    print(f"  missed: {op}, line {line} of --emit=threads")
        summarize(name, counts)
        total += counts
    summarize("all", total)


if __name__ == "__main__":
    main(*sys.argv[1:])
