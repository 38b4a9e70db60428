#!/usr/bin/env python3
"""Tries the kernels of this folder on the GPU. Run again, it goes on where it stopped."""

import argparse
import asyncio
import contextlib
import math
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from trial.chart import draw_chart
from trial.plan import STAGES, Case, choose, list_cases, read_plan
from trial.processes import Launcher
from trial.results import Results, get_status
from trial.stages import Trial
from trial.summary import summarize
from trial.tables import format_report

HERE = Path(__file__).absolute().parent
# Of --seconds, for stopping the last processes and writing the tables.
CLOSING_SHARE, MOST_CLOSING_SECONDS = 0.1, 10


def parse_seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) < math.inf:
            return float(text)
    raise argparse.ArgumentTypeError(f"needs a number of seconds above 0, not '{text}'")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("rows", nargs="*", help=f"stages ({', '.join(STAGES)}), groups, names or patterns")
    add("-o", "--output", type=Path, default=HERE, metavar="DIR", help="default: this folder")
    add("--seconds", type=parse_seconds, default=540, metavar="N", help="in all (default: 540)")
    add("--timeout", type=parse_seconds, default=10, metavar="N", help="for a small kernel (10)")
    add("--again", action="store_true", help="also try what has a result already")
    add("--list", action="store_true", help="name the cases, and try nothing")
    add("--jobs", type=int, default=len(os.sched_getaffinity(0)), metavar="N")
    add("--no-triton", action="store_true")
    add("--rival-seconds", type=float, default=math.inf, metavar="N", help="for that stage alone")
    arguments = parser.parse_intermixed_args()
    if arguments.jobs < 1:
        parser.error(f"--jobs needs 1 or more, not {arguments.jobs}")
    return arguments


async def conduct(trial: Trial, first: Case, deadline: float) -> None:
    answer = {"error": first.error} if first.error else await trial.greet(first)
    if answer["error"]:
        sys.exit(f"error: the plainest kernel failed, so no other was tried: {answer['error']}")
    trial.results.set_device(answer["device"])
    print(f"On the {answer['device']}: {len(trial.waiting)} cases to try", flush=True)
    if first in trial.waiting:
        trial.record(first, answer)
    await trial.run(deadline)


async def conduct_until(trial: Trial, first: Case, deadline: float) -> None:
    """An interruption ends the run as the deadline does."""
    task = asyncio.current_task()
    assert task
    loop = asyncio.get_running_loop()
    for interruption in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(interruption, task.cancel)
    loop.call_later(deadline - time.monotonic(), task.cancel)
    with contextlib.suppress(asyncio.CancelledError):
        await conduct(trial, first, deadline)


def main() -> int:
    arguments = parse_arguments()
    closing = min(arguments.seconds * CLOSING_SHARE, MOST_CLOSING_SECONDS)
    deadline = time.monotonic() + arguments.seconds - closing
    plan, cases = read_plan(HERE)
    chosen = choose(cases, arguments.rows)
    if arguments.list:
        print(list_cases(chosen), end="")
        return 0

    output: Path = arguments.output
    try:
        output.mkdir(parents=True, exist_ok=True)
        log = (output / "log.txt").open("a", encoding="utf-8")
    except OSError as error:
        sys.exit(f"error: cannot write the results into {output}: {error}")
    results = Results(output / "results.json", plan)
    with log, tempfile.TemporaryDirectory(prefix="heddle-trial-") as scratch:
        trial = Trial(
            Launcher(HERE, log),
            results,
            Path(scratch),
            limit=arguments.timeout,
            jobs=arguments.jobs,
            uses_triton=not arguments.no_triton,
            rival_seconds=arguments.rival_seconds,
            waiting=[case for case in chosen if arguments.again or not results.is_settled(case)],
        )
        if trial.waiting:
            asyncio.run(conduct_until(trial, cases[0], deadline))

    (output / "results.md").write_text(format_report(results.document), encoding="utf-8")
    (output / "results.svg").write_text(draw_chart(results.document), encoding="utf-8")
    print(f"\n{summarize(chosen, results)}\nThe results are in {output}.")
    found = filter(None, map(results.find, chosen))
    return 1 if any(get_status(result) == "failed" for result in found) else 3 * bool(trial.waiting)


if __name__ == "__main__":
    sys.exit(main())
