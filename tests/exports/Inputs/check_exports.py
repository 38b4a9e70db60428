"""Checks the kernels of each export in `small/`, with the default schedule for sm_90a."""

import re
import subprocess
import sys
from pathlib import Path

SMALL = Path(__file__).parent / "small"
# No tile divides it, and every table of positions is longer.
DYNAMIC_SIZE = 19
# What `heddle check` says of elements at which a wrong kernel would pass.
BLIND = re.compile("be checked|say little|NaN")


def get_shapes(payload):
    arguments = re.search(r"func\.func @\w+\((.*?)\)", payload.read_text())[1]
    shapes = re.findall(r"tensor<([\d?x]*\?[\d?x]*)x\w+>", arguments)
    return [f"--shape={shape.replace('?', str(DYNAMIC_SIZE))}" for shape in shapes]


def main():
    payloads = sorted(SMALL.glob("*.mlir"))
    assert payloads
    failures = 0
    for payload in payloads:
        command = ["heddle", "check", payload, "--target=sm_90a", "--kernel-only"]
        done = subprocess.run(command + get_shapes(payload), capture_output=True, text=True)
        # On normal inputs, the few bits of an fp8 instruction do leave wide bounds.
        on_integers = re.sub("on normal inputs.*", "", done.stdout)
        if done.returncode != 0 or BLIND.search(on_integers + done.stderr):
            print(f"{payload.name} FAILED:\n{done.stdout}{done.stderr}")
            failures += 1
    return failures


if __name__ == "__main__":
    sys.exit(main())
