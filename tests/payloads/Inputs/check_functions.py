"""Runs `heddle check` on each function of a file, for each target, with the default schedule.

Two kinds of comment apply to the next function:

    // KERNELS: 2              How many kernels it becomes: `1 to 2` if the targets differ.
    // SHAPES: 5x16 16x3       The shapes of its dynamic inputs. Each such line is one check.

Other options go to `heddle check`.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Function:
    name: str
    kernels: range | None
    shapes: list[list[str]]


def find_functions(text: str) -> Iterator[Function]:
    for comments, name in re.findall(r"(.*?)func\.func @(\w+)", text, re.DOTALL):
        kernels = re.search(r"// KERNELS: (\d+)(?: to (\d+))?", comments)
        counts = range(int(kernels[1]), int(kernels[2] or kernels[1]) + 1) if kernels else None
        shapes = [line.split() for line in re.findall(r"// SHAPES: (.*)", comments)]
        yield Function(name, counts, shapes or [[]])


def heddle(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["heddle", *arguments], capture_output=True, text=True)


def find_faults(function: Function, request: list[str], options: list[str]) -> Iterator[str]:
    for shapes in function.shapes:
        check = heddle("check", *request, *options, *(f"--shape={shape}" for shape in shapes))
        if check.returncode != 0 or "could not be checked" in check.stdout:
            yield check.stdout + check.stderr
            return
    if function.kernels is not None:
        tiles = heddle("compile", *request, "--emit=build")
        found = tiles.stdout.count("tile.kernel ")
        if tiles.returncode != 0 or found not in function.kernels:
            yield f"expected {list(function.kernels)} kernel(s), but found {found}\n{tiles.stderr}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("file", type=Path)
    parser.add_argument("--targets", default="sm_80,sm_90a,gfx942,gfx1201")
    arguments, options = parser.parse_known_args()
    functions = list(find_functions(arguments.file.read_text()))
    if not functions:
        parser.error(f"{arguments.file} has no public function")

    status = 0
    for function in functions:
        for target in arguments.targets.split(","):
            request = [str(arguments.file), "--function", function.name, "--target", target]
            for fault in find_faults(function, request, options):
                print(f"@{function.name} FAILED on {target}:\n{fault}")
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
