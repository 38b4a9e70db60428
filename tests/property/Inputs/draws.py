"""Draws a target, a payload and a schedule from each seed, and simulates the kernel.

Every result must be right. A drawn schedule may be refused, at one of its own lines, but only
rarely; a default schedule never. `heddle check` judges most kinds. The kinds `quantized` and
`experts` bring their own inputs, and NumPy judges those; their bundles have the usual checks.

    draws.py --seeds 0:2000
    draws.py --seeds 417:418 --keep /tmp/draws
    draws.py --seeds 0:200 --targets sm_80,sm_90a --bundles /tmp/bundles
    heddle-run verify /tmp/bundles/*

A seed gives the same draw as long as the lists of targets and kinds are the same.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from random import Random

import numpy
from computed import Result
from random_attention import draw_attention
from random_experts import draw_experts
from random_payload import draw_payload
from random_products import draw_chain, draw_convolution, draw_einsum
from random_quantized import draw_quantized
from random_rows import draw_rows
from random_schedule import draw_schedule
from targets import TARGETS

OTHER_KINDS = {
    "rows": draw_rows,
    "convolution": draw_convolution,
    "einsum": draw_einsum,
    "chain": draw_chain,
    "attention": draw_attention,
}
NUMPY_KINDS = {"quantized": draw_quantized, "experts": draw_experts}
KINDS = ["contraction", *OTHER_KINDS, *NUMPY_KINDS]
MOST_REFUSED = 0.1
TIMEOUT_SECONDS = 300
LDS_WAITS = Path(__file__).parents[2] / "gpu/amd/Inputs/lds_waits.py"


class Outcome(Enum):
    PASSED = "passed"
    REFUSED = "refused"
    FAILED = "failed"


@dataclass(frozen=True)
class Draw:
    name: str
    payload: Path
    target: str
    schedule: Path | None
    knobs: list[str]
    shapes: list[str]
    multiprocessors: int
    # Only a draw that NumPy judges has these.
    inputs: list[Path] = field(default_factory=list)
    results: list[Result] = field(default_factory=list)

    @property
    def outputs(self) -> list[Path]:
        return [self.payload.with_suffix(f".output{i}.npy") for i in range(len(self.results))]

    @property
    def request(self) -> list[str]:
        """What every command takes."""
        script = ["--schedule", str(self.schedule)] if self.schedule else []
        return [str(self.payload), "--target", self.target, *script, *self.knobs]


def draw(seed: int, targets: list[str], kinds: list[str], folder: Path) -> Draw:
    """Writes the draw's files into `folder`."""
    random = Random(seed)
    target, kind = TARGETS[random.choice(targets)], kinds[seed % len(kinds)]
    inputs, wanted = [], []
    if kind in NUMPY_KINDS:
        function, wanted, script = NUMPY_KINDS[kind](random, target)
        text, sizes = function.finish(*(each.value for each in wanted)), function.dynamic_shapes()
        inputs = function.save_inputs(folder / str(seed))
    elif kind in OTHER_KINDS:
        function, results, script = OTHER_KINDS[kind](random, target)
        text, sizes = function.finish(*results), function.dynamic_shapes()
    else:
        payload = draw_payload(random, target)
        text, sizes = payload.text, payload.shapes
        script = None if payload.is_empty else draw_schedule(random, target, payload)
    file, schedule, knobs = folder / f"{seed}.mlir", None, []
    file.write_text(text)
    if script and (wanted or random.random() < 0.65):
        schedule = folder / f"{seed}.schedule.mlir"
        schedule.write_text(script)
    elif target.is_nvidia and not wanted and random.random() < 0.5:
        knobs = ["--set", "tf32=1"]
    shapes = [f"--shape={shape}" for shape in sizes]
    multiprocessors = random.choice([4, 4, 5, 16])
    name = f"{seed}-{target.name}"
    return Draw(name, file, target.name, schedule, knobs, shapes, multiprocessors, inputs, wanted)


def print_draw(seed: int, drawn: Draw) -> None:
    files = {"payload": drawn.payload, "schedule": drawn.schedule}
    print(json.dumps({"seed": seed, **files, "options": drawn.knobs + drawn.shapes}, default=str))


def run(command: list[str]) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, -1, "", f"no end in {TIMEOUT_SECONDS} s\n")


def is_refused(heddle: str, drawn: Draw, error: str) -> bool:
    """The simulator may blame a step's line too, so this asks the compiler alone."""
    if drawn.schedule is None or not error.startswith(f"{drawn.schedule}:"):
        return False
    result = run([heddle, "compile", *drawn.request, "--emit=threads"])
    return result.returncode == 1 and result.stderr == error


def list_faults(drawn: Draw) -> list[str]:
    """Where the outputs of a run differ from NumPy's."""
    pairs = zip(drawn.results, drawn.outputs, strict=True)
    faults = ((path, result.find_fault(numpy.load(path))) for result, path in pairs)
    return [f"{path.name}: {fault}\n" for path, fault in faults if fault]


def list_code_faults(heddle: str, drawn: Draw) -> list[str]:
    """ptxas must not warn, and AMD's barriers must wait for LDS."""
    is_amd = drawn.target.startswith("gfx")
    result = run([heddle, "compile", *drawn.request, f"--emit={'asm' if is_amd else 'report'}"])
    if result.returncode != 0:
        return [result.stderr]
    if not is_amd:
        return re.findall(r"(?i)ptxas.*warning.*\n", result.stdout + result.stderr)
    if "s_barrier" not in result.stdout:
        return []
    command = [sys.executable, str(LDS_WAITS)]
    waits = subprocess.run(command, input=result.stdout, capture_output=True, text=True)
    return [waits.stderr] if waits.returncode else []


def attempt(heddle: str, drawn: Draw, bundles: Path | None, reads_code: bool) -> Outcome:
    if bundles:
        options = ["compile", "--with-checks", "-o", str(bundles / drawn.name)]
    elif drawn.results:
        options = ["run", "--device=sim", f"--multiprocessors={drawn.multiprocessors}"]
        options += [f"--input={path}" for path in drawn.inputs]
        options += [f"--output={path}" for path in drawn.outputs]
    else:
        options = ["check", "--kernel-only", f"--multiprocessors={drawn.multiprocessors}"]
    command = [heddle, *options, *drawn.request, *drawn.shapes]
    result = run(command)
    faults = list_faults(drawn) if result.returncode == 0 and not bundles else []
    if result.returncode == 0 and reads_code:
        faults += list_code_faults(heddle, drawn)
    if result.returncode == 0 and not faults and "could not be checked" not in result.stdout:
        return Outcome.PASSED
    if is_refused(heddle, drawn, result.stderr):
        print(f"{drawn.name} is refused: {result.stderr.splitlines()[0]}", flush=True)
        return Outcome.REFUSED
    print(f"{drawn.name} FAILED with status {result.returncode}: {shlex.join(command)}")
    print(result.stdout + result.stderr + "".join(faults), flush=True)
    return Outcome.FAILED


def parse_seeds(text: str) -> range:
    first, end = text.split(":")
    if seeds := range(int(first), int(end)):
        return seeds
    raise argparse.ArgumentTypeError(f"{text} holds no seed; END must exceed FIRST")


def parse_targets(text: str) -> list[str]:
    if unknown := set(text.split(",")) - TARGETS.keys():
        raise argparse.ArgumentTypeError(f"{min(unknown)} is not among {', '.join(TARGETS)}")
    return text.split(",")


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--seeds", type=parse_seeds, default="0:60", metavar="FIRST:END")
    parser.add_argument("--targets", type=parse_targets, default=list(TARGETS), metavar="T,...")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--heddle", default="heddle", help="the compiler, if not on the PATH")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep each draw's files here")
    parser.add_argument(
        "--bundles", type=Path, metavar="DIR", help="write bundles for a GPU, and simulate nothing"
    )
    parser.add_argument(
        "--machine-code", action="store_true", help="also check what LLVM and ptxas make"
    )
    parser.add_argument(
        "--list", action="store_true", help="only keep the files, and name them in lines of JSON"
    )
    options = parser.parse_args()
    if options.list and not options.keep:
        parser.error("--list needs --keep")
    for wanted in filter(None, [options.keep, options.bundles]):
        wanted.mkdir(parents=True, exist_ok=True)
    if options.list:
        for seed in options.seeds:
            print_draw(seed, draw(seed, options.targets, options.kinds, options.keep))
        return 0

    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        counts = Counter(
            attempt(
                options.heddle,
                draw(seed, options.targets, options.kinds, folder),
                options.bundles,
                options.machine_code,
            )
            for seed in options.seeds
        )
    print(", ".join(f"{counts[outcome]} {outcome.value}" for outcome in Outcome))
    if counts[Outcome.REFUSED] > max(1, MOST_REFUSED * len(options.seeds)):
        print("too many refusals: the steps take less than random_schedule.py expects of them")
        return 1
    return 1 if counts[Outcome.FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
