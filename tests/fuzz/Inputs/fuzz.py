"""Runs `heddle check` on seeded random scripts, and fails on a crash, a hang or a wrong result."""

import argparse
import os
import re
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

import payloads
import scripts

# Of the processor, so that a busy machine makes no hang.
CPU_SECONDS = 20
MEMORY_BYTES = 4 << 30
TARGETS = ["sm_90a", "sm_90a", "sm_80", "gfx942", "gfx1100"]


@dataclass(frozen=True)
class Case:
    text: str
    options: list[str]


def draw(seed: int) -> Case:
    random = Random(seed)
    if random.random() < 0.2:
        target = random.choice(TARGETS)
        payload = payloads.draw_for_kernel(random)
        steps = scripts.HardwareAuthor(random).write(target)
        return Case(payload.text + scripts.render(steps), ["--target", target])
    payload = payloads.draw_small(random)
    return Case(payload.text + scripts.render(scripts.UpstreamAuthor(random, payload).write()), [])


def limit() -> None:
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))


def run(command: list[str], folder: Path) -> tuple[int, str]:
    """The exit status, and the first error."""
    try:
        result = subprocess.run(
            command,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            env={**os.environ, "TMPDIR": str(folder)},
            preexec_fn=limit,
            timeout=30 * CPU_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return -1, ""
    lines = [line for line in result.stderr.splitlines() if re.search("error:|while app", line)]
    return result.returncode, " ".join(lines)[:500]


def judge(heddle: str, file: Path, options: list[str]) -> tuple[str, str]:
    """The verdict, which is "accepted", "refused" or a kind of fault, and the message."""
    status, error = run([heddle, "check", str(file), *options], file.parent)
    if status == 0:
        return "accepted", ""
    if status < 0:
        return "hang", f"killed by signal {-status}"
    if status != 1 or not error:
        return "crash", error
    if re.search("changed the result|wrong result|after this step", error):
        return "wrong", error
    # What the simulator finds, the compiler has let through.
    if options:
        compiled, _ = run([heddle, "compile", str(file), *options, "--emit=llvm"], file.parent)
        if compiled != 1:
            return "wrong", error
    return "refused", error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", default="heddle", help="the program to run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--least-accepted", type=int, default=1, help="fail if fewer are")
    parser.add_argument("--keep", type=Path, help="a folder for the scripts that show a fault")
    parser.add_argument("--verbose", action="store_true", help="print every verdict")
    arguments = parser.parse_args()

    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.first, arguments.first + arguments.count):
            case = draw(seed)
            file = Path(folder, f"{seed}.mlir")
            file.write_text(case.text)
            verdict, message = judge(arguments.heddle, file, case.options)
            verdicts[verdict] += 1
            is_fault = verdict not in ("accepted", "refused")
            if is_fault or arguments.verbose:
                message = message.replace(folder + os.sep, "")
                print(f"seed {seed}: {verdict}:", *case.options, message, flush=True)
            if is_fault and arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                (arguments.keep / file.name).write_text(case.text)
            file.unlink()

    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())))
    is_sound = verdicts["accepted"] + verdicts["refused"] == arguments.count
    return 0 if is_sound and verdicts["accepted"] >= arguments.least_accepted else 1


if __name__ == "__main__":
    sys.exit(main())
