#!/usr/bin/env python3
"""Compiles the benchmark into a folder that runs on a GPU machine with no compiler."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

from payloads import Row, read_suite
from plan import FORMAT_VERSION, choose

HERE = Path(__file__).parent
ROOT = HERE.absolute().parent
LADDER = ROOT / "schedules/ladder"
RUNNER = ["run.py", "plan.py", "payloads.py", "report.py", "rivals.py", "triton_matmul.py"]


def list_rows() -> list[Row]:
    suite = read_suite(HERE / "suite.tsv")
    square = next(row for row in suite if row.name == "square-4k")
    ladder = [
        replace(square, group="ladder", name=f"ladder-{step.stem}")
        for step in sorted(LADDER.glob("*.mlir"))
    ]
    rows = suite + read_suite(HERE / "models.tsv") + ladder
    name, count = Counter(row.name for row in rows).most_common(1)[0]
    if count > 1:
        sys.exit(f"error: {count} rows are called '{name}'; give each a name of its own")
    return rows


def find_schedule(row: Row, arguments: argparse.Namespace) -> Path | None:
    if row.group == "ladder":
        return LADDER / f"{row.name.removeprefix('ladder-')}.mlir"
    tuned: Path = arguments.schedules / f"{row.name}.mlir"
    return tuned if tuned.exists() and not arguments.defaults and row.group != "models" else None


def compile_row(arguments: argparse.Namespace, row: Row) -> bool:
    """Writes the row's payload, bundle and entry. A refusal is recorded in the entry."""
    folder = arguments.folder / "rows" / row.name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    (folder / "payload.mlir").write_text(row.payload())
    schedule = find_schedule(row, arguments)
    command = [arguments.heddle, "compile", folder / "payload.mlir", "--target", arguments.target]
    command += ["--schedule", schedule] if schedule else row.knobs
    command += ["--with-checks", "-o", folder / "bundle"]
    compiler = subprocess.run(command, capture_output=True, text=True)

    error = None
    if compiler.returncode != 0:
        error = compiler.stderr.strip() or f"heddle ended with status {compiler.returncode}"
    elif row.problem:
        manifest = folder / "bundle/manifest.json"
        manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"problem": row.problem}))
    entry = {
        "format_version": FORMAT_VERSION,
        "position": list_rows().index(row),
        "row": asdict(row),
        "schedule": schedule.name if schedule else "default",
        "error": error,
    }
    (folder / "row.json").write_text(json.dumps(entry, indent=2) + "\n")
    print(f"{row.name}: {error or entry['schedule']}", flush=True)
    return error is None


def main() -> int:
    tools = ROOT / "bazel-bin/tools"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="rows that it already has stay, unless chosen")
    parser.add_argument("rows", nargs="*", help="names, patterns or groups (default: all)")
    parser.add_argument("--defaults", action="store_true", help="use no tuned schedule")
    parser.add_argument("--schedules", type=Path, default=HERE / "schedules", metavar="DIR")
    parser.add_argument("--target", default="sm_90a")
    parser.add_argument("--heddle", type=Path, default=tools / "heddle", metavar="PATH")
    parser.add_argument("--heddle-run", type=Path, default=tools / "heddle-run", metavar="PATH")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), metavar="N")
    arguments = parser.parse_intermixed_args()
    for tool in (arguments.heddle, arguments.heddle_run):
        if not tool.exists():
            parser.error(f"there is no {tool}; run ./dev build")
    rows = choose(list_rows(), arguments.rows)

    arguments.folder.mkdir(parents=True, exist_ok=True)
    for source in [*(HERE / name for name in RUNNER), arguments.heddle_run]:
        name = "heddle-run" if source == arguments.heddle_run else source.name
        shutil.copyfile(source, arguments.folder / name)
    for program in ("heddle-run", "run.py"):
        (arguments.folder / program).chmod(0o755)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        compiled = sum(pool.map(partial(compile_row, arguments), rows))
    print(f"{compiled} of {len(rows)} rows compiled. On the GPU machine: {arguments.folder}/run.py")
    return 0 if compiled == len(rows) else 1


if __name__ == "__main__":
    sys.exit(main())
