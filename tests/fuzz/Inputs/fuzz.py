"""Compiles seeded random scripts, and fails on a fault.

A fault is a crash, a hang, a kernel that `heddle check` finds wrong, or the refusal of a step that
stock MLIR applies with the right result.
"""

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
import stock

# Of the processor, so that a busy machine makes no hang.
CPU_SECONDS = 20
MEMORY_BYTES = 4 << 30
TARGETS = ["sm_90a", "sm_90a", "sm_80", "gfx942", "gfx1100"]
SOUND = ("compiled", "scheduled", "refused")
# One run on integers can be right in spite of these: a race, another order of roundings, and
# numbers that mean nothing. And upstream loses a handle only if a later step uses it.
SLIPS = (
    "would race|change the order|is negative|is too large|given for a|is repeated|not exist"
    "|tracking listener"
)


@dataclass(frozen=True)
class Case:
    payload: str
    script: str
    target: str


def draw(seed: int) -> Case:
    random = Random(seed)
    target = random.choice(TARGETS)
    if random.random() < 0.2:
        payload = payloads.draw_for_kernel(random)
        steps = scripts.HardwareAuthor(random).write(target)
    else:
        payload = payloads.draw_small(random)
        steps = scripts.UpstreamAuthor(random, payload).write()
    return Case(payload.text, scripts.render(steps), target)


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


def judge(heddle: str, file: Path, case: Case) -> tuple[str, str]:
    """The verdict, which is one of SOUND or a kind of fault, and the message."""
    options = [str(file), "--target", case.target]
    status, error = run([heddle, "compile", *options, "--emit=llvm"], file.parent)
    verdict = "refused"
    if status == 0:
        status, error = run([heddle, "check", *options], file.parent)
        verdict = "wrong" if status else "compiled"
    if status < 0:
        return "hang", f"killed by signal {-status}"
    if status > 1 or (status and not error):
        return "crash", error
    if verdict != "refused":
        return verdict, error
    # The steps may all have been taken, and have left no kernel's form.
    place = re.search(r"\.mlir:(\d+):", error)
    if not place or int(place[1]) <= case.payload.count("\n"):
        return "scheduled", error
    if run([heddle, "compile", *options, "--emit=scheduled"], file.parent)[0] == 0:
        return "scheduled", error
    # Stock MLIR applies the steps up to the refused one.
    lines = case.script.splitlines(keepends=True)[: int(place[1]) - case.payload.count("\n")]
    script = "".join(lines) + "transform.yield }}"
    is_judged = not re.search(r"transform\.(heddle|gpu)", script) and not re.search(SLIPS, error)
    is_valid = is_judged and stock.is_right(case.payload, script)
    return "valid but refused" if is_valid else "refused", error


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heddle", default="heddle", help="the program to run")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--least-compiled", type=int, default=1, help="fail if fewer are")
    parser.add_argument("--keep", type=Path, help="a folder for the scripts that show a fault")
    parser.add_argument("--verbose", action="store_true", help="print every verdict")
    arguments = parser.parse_args()

    verdicts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(arguments.first, arguments.first + arguments.count):
            case = draw(seed)
            file = Path(folder, f"{seed}.mlir")
            file.write_text(case.payload + case.script)
            verdict, message = judge(arguments.heddle, file, case)
            verdicts[verdict] += 1
            is_fault = verdict not in SOUND
            if is_fault or arguments.verbose:
                message = message.replace(folder + os.sep, "")
                print(f"seed {seed}: {verdict}:", case.target, message, flush=True)
            if is_fault and arguments.keep:
                arguments.keep.mkdir(parents=True, exist_ok=True)
                (arguments.keep / file.name).write_text(file.read_text())
            file.unlink()

    print(", ".join(f"{count} {verdict}" for verdict, count in sorted(verdicts.items())))
    is_sound = verdicts.keys() <= set(SOUND)
    return 0 if is_sound and verdicts["compiled"] >= arguments.least_compiled else 1


if __name__ == "__main__":
    sys.exit(main())
