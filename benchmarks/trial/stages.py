"""Puts each case before its judge: on many cores, or alone on the GPU if it is timed."""

import asyncio
import json
import math
import os
import shutil
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from trial.plan import SANITIZERS, STAGES, Case, Json
from trial.processes import Launcher
from trial.results import Results

# How many times a small kernel's limit the slower kinds of work get. The first use of a vendor's
# library or of a framework reads gigabytes from the disk.
TIMED_PATIENCE, LOADING_PATIENCE = 3, 6
# For a model, torch.compile times many candidates for each product.
MODEL_PATIENCE = 30
# Past about this many, GPU contexts only wait for one another to be created.
MOST_CONTEXTS = 8
SANITIZER_FOUND_ERRORS = 86


def find_sanitizer() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda", "bin")
    return shutil.which("compute-sanitizer", path=f"{os.environ.get('PATH', '')}:{toolkit}")


@dataclass
class Trial:
    launcher: Launcher
    results: Results
    # Where bundles are unpacked.
    scratch: Path
    # For one small kernel, in seconds.
    limit: float
    jobs: int
    uses_triton: bool
    rival_seconds: float
    waiting: list[Case] = field(default_factory=list)

    def record(self, case: Case, answer: Json) -> None:
        self.results.add(case, answer)
        self.waiting.remove(case)

    def unpack(self, case: Case) -> str:
        bundle = self.scratch / case.kernel
        if not bundle.exists():
            shutil.unpack_archive(
                self.launcher.folder / "rows" / case.kernel / "bundle.zip", bundle
            )
        return str(bundle)

    async def call_heddle_run(
        self, verb: str, cases: list[Case], limit: float, record: Callable[[Case, Json], None]
    ) -> None:
        options = ["--json", "--timeout", str(math.ceil(limit))]

        def make_command(rest: list[Case]) -> list[str]:
            return ["./heddle-run", verb, *options, *map(self.unpack, rest)]

        # heddle-run keeps the limit itself, unless the kernel that it has killed will not die.
        await self.launcher.ask(cases, make_command, 2 * math.ceil(limit) + 1, record)

    async def greet(self, case: Case) -> Json:
        """Verifies one case by itself, and does not record it."""
        answer: Json = {}
        limit = self.limit * LOADING_PATIENCE
        await self.call_heddle_run("verify", [case], limit, lambda _, found: answer.update(found))
        return answer

    async def probe(self, case: Case) -> None:
        row = self.launcher.folder / "rows" / case.kernel
        command = [sys.executable, "-Bm", "trial.probes", case.judge, self.unpack(case), str(row)]
        patience = LOADING_PATIENCE if case.judge.startswith("python.") else TIMED_PATIENCE
        await self.launcher.ask([case], lambda _: command, self.limit * patience, self.record)

    async def sanitize(self, case: Case) -> None:
        if not (sanitizer := find_sanitizer()):
            return self.record(case, {"absent": "there is no compute-sanitizer"})
        command = [sanitizer, "--tool", case.judge, "--print-limit", "3"]
        command += ["--error-exitcode", str(SANITIZER_FOUND_ERRORS)]
        command += ["./heddle-run", "run", bundle := self.unpack(case)]
        sizes = json.loads(Path(bundle, "manifest.json").read_text())["checks"][0]["sizes"]
        command += [f"--shape={name}={size}" for name, size in sizes.items()]
        limit, began = self.limit * TIMED_PATIENCE, time.monotonic()
        status, text = await self.launcher.run(command, limit)
        answer: Json = {"seconds": round(time.monotonic() - began, 2)}
        if "Device not supported" in text:
            answer["absent"] = "compute-sanitizer does not support this GPU"
        elif status is None:
            answer["error"] = f"it had not finished after {limit:g} s\n{text}".strip()
        elif status != 0:
            answer["error"] = text.replace("========= ", "")[:4000] or f"the status is {status}"
        self.record(case, answer)

    async def check(self, cases: list[Case]) -> None:
        """Starting a process costs more than verifying a kernel, so those go in batches."""
        count = min(self.jobs, MOST_CONTEXTS)
        slots = asyncio.Semaphore(count)

        async def judge(batch: list[Case]) -> None:
            async with slots:
                if batch[0].judge == "verify":
                    await self.call_heddle_run("verify", batch, self.limit, self.record)
                else:
                    await (self.sanitize if batch[0].judge in SANITIZERS else self.probe)(batch[0])

        verified = [case for case in cases if case.judge == "verify"]
        batches = [verified[job::count] for job in range(min(count, len(verified)))]
        await gather([judge(b) for b in batches + [[c] for c in cases if c.judge != "verify"]])

    async def time_rivals(self, cases: list[Case], seconds: float) -> None:
        for case in cases:
            if not find_spec("torch"):
                self.record(case, {"absent": "there is no PyTorch"})
            elif (self.results.find(replace(case, stage="suite")) or {}).get("error"):
                self.record(case, {"absent": "Heddle's kernel has failed already"})
        cases = [case for case in cases if case in self.waiting]

        def make_command(mode: str, rest: list[Case]) -> list[str]:
            return [sys.executable, "-Bm", "trial.rivals", mode, *map(self.unpack, rest)]

        if self.uses_triton and find_spec("triton"):
            # Fills Triton's cache with every core, before anything is timed.
            count = min(self.jobs, len(cases))
            commands = [make_command("compile", cases[job::count]) for job in range(count)]
            await gather([self.launcher.run(command, seconds / 2) for command in commands])
        race = partial(make_command, "all" if self.uses_triton else "baseline")
        models = [case for case in cases if case.work and case.work.get("is_model")]
        others = [case for case in cases if case not in models]
        for some, patience in ((others, LOADING_PATIENCE), (models, MODEL_PATIENCE)):
            await self.launcher.ask(some, race, self.limit * patience, self.record)

    async def run_stage(self, stage: str, seconds: float) -> None:
        cases, began = [case for case in self.waiting if case.stage == stage], time.monotonic()
        if stage == "rivals":
            seconds = min(seconds, self.rival_seconds)
            work = self.time_rivals(cases, seconds)
        elif stage == "suite":
            work = self.call_heddle_run("bench", cases, self.limit * TIMED_PATIENCE, self.record)
        else:
            work = self.check(cases)
        try:
            await asyncio.wait_for(work, seconds)
        except asyncio.TimeoutError:
            print(f"{stage}: its time is up", flush=True)
        spent, done = time.monotonic() - began, sum(case not in self.waiting for case in cases)
        self.rival_seconds -= spent if stage == "rivals" else 0
        print(f"{stage}: {done} of {len(cases)} cases in {spent:.0f} s", flush=True)

    async def run(self, deadline: float) -> None:
        """So that many hangs in one stage cannot silence the rest, each first gets only half of the
        time that is left. What they did not reach gets a second round."""
        for case in [case for case in self.waiting if case.error]:
            self.record(case, {"error": f"it did not compile: {case.error}"})
        for share in (0.5, 1):
            stages = [s for s in STAGES if any(case.stage == s for case in self.waiting)]
            for stage in stages:
                left = deadline - time.monotonic()
                if left > 0 and (stage != "rivals" or self.rival_seconds > 0):
                    await self.run_stage(stage, left * (1 if stage == stages[-1] else share))


async def gather(jobs: list[Awaitable[object]]) -> None:
    """Even when it is cancelled, returns only after each job has stopped its processes."""
    for outcome in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(outcome, Exception):
            raise outcome
