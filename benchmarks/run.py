#!/usr/bin/env python3
"""Times a prepared folder's rows on the GPU, and writes results.json, .md and .svg."""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

from plan import FORMAT_VERSION, Json, read_entries
from report import draw_chart, format_table

HERE = Path(__file__).absolute().parent


def bench(entries: list[Json]) -> list[Json]:
    """Heddle and the vendor's library, interleaved by heddle-run."""
    bundles = {
        e["row"]["name"]: f"rows/{e['row']['name']}/bundle" for e in entries if not e["error"]
    }
    measured = {}
    if bundles:
        command = [str(HERE / "heddle-run"), "bench", "--json", *bundles.values()]
        printed = subprocess.run(command, cwd=HERE, stdout=subprocess.PIPE, text=True).stdout
        if not printed:
            sys.exit("error: heddle-run printed no results")
        measured = dict(zip(bundles, json.loads(printed)["results"], strict=True))
    return [
        {**entry["row"], "schedule": entry["schedule"], "error": entry["error"]}
        | measured.get(entry["row"]["name"], {})
        for entry in entries
    ]


def call_rivals(words: list[str], deadline: float) -> list[Json]:
    """What rivals.py prints before it ends, crashes or runs out of time."""
    command = [sys.executable, str(HERE / "rivals.py"), *words]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            printed, _ = process.communicate(timeout=max(deadline - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            printed, _ = process.communicate()
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


def add_rivals(results: list[Json], arguments: argparse.Namespace) -> None:
    """Triton, and PyTorch where the vendor's library has no one call. A failure is only noted."""
    uses_triton = not arguments.no_triton and find_spec("triton") is not None
    waiting = {
        result["name"]: result
        for result in results
        if result["epilogue"] == "swiglu" or (uses_triton and result["group"] != "ladder")
    }
    if not waiting or arguments.rival_seconds <= 0 or find_spec("torch") is None:
        return
    deadline = time.monotonic() + arguments.rival_seconds
    if uses_triton:
        # Fills Triton's cache with every core, before anything is timed.
        names, jobs = list(waiting), min(len(waiting), os.cpu_count() or 1, 16)
        halfway = deadline - arguments.rival_seconds / 2
        with ThreadPoolExecutor(jobs) as pool:
            for job in range(jobs):
                pool.submit(call_rivals, ["compile", *names[job::jobs]], halfway)

    while waiting and time.monotonic() < deadline:
        # Baselines come first, in case time runs out.
        names = sorted(waiting, key=lambda name: waiting[name]["epilogue"] != "swiglu")
        answers = call_rivals(["all" if uses_triton else "baseline", *names], deadline)
        for answer in answers:
            result = waiting.pop(answer.pop("name"))
            result.update(answer)
            if answer.get("vendor") and not result["error"]:
                result["ratio"] = answer["vendor"]["median_us"] / result["heddle"]["median_us"]
        if not answers:
            break
    for result in waiting.values():
        result["no_triton"] = "it crashed, or ran out of time"


def write(results: list[Json], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    document = {"format_version": FORMAT_VERSION, "results": results}
    (folder / "results.json").write_text(json.dumps(document, indent=1) + "\n")
    (folder / "results.md").write_text(format_table(results))
    (folder / "results.svg").write_text(draw_chart(results))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help="names, patterns or groups (default: all)")
    parser.add_argument("-o", "--output", type=Path, default=HERE, metavar="DIR")
    parser.add_argument("--no-triton", action="store_true")
    parser.add_argument(
        "--rival-seconds",
        type=float,
        default=180,
        metavar="N",
        help="the most that Triton and PyTorch may take together (default: 180)",
    )
    arguments = parser.parse_intermixed_args()
    results = bench(read_entries(HERE, arguments.rows))
    write(results, arguments.output)
    add_rivals(results, arguments)
    write(results, arguments.output)
    print(format_table(results), end="")
    return 1 if any(result["error"] for result in results) else 0


if __name__ == "__main__":
    sys.exit(main())
