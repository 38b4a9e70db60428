"""What a filled folder holds.

    plan.json       the target, and every case in order
    rows/NAME/      a kernel: payload.mlir, perhaps schedule.mlir, bundle.zip, and row.json
    run, heddle-run, heddle/, trial/

A case is one kernel before one judge, and gives one result. Cases may share a kernel.
"""

import json
import os
import sys
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

# Of plan.json and of results.json.
FORMAT_VERSION = 2

# In order of value.
STAGES = ("mechanisms", "draws", "interfaces", "sanitizer", "suite", "rivals")
# Not initcheck, which would find nothing: heddle-run fills every buffer with poison.
SANITIZERS = ("memcheck", "racecheck", "synccheck")

Json = dict[str, Any]


@dataclass(frozen=True)
class Case:
    stage: str
    name: str
    # Its folder in rows/.
    kernel: str
    # "verify", "bench", "rivals", one of SANITIZERS, or MODULE.FUNCTION in probes/.
    judge: str
    # Only a timed case has these. `work` is what the tables say of it.
    group: str | None = None
    work: Json | None = None
    # The simpler case that this one adds a mechanism to.
    after: str | None = None
    # These two are known once the kernel is compiled. The first changes with the kernel, and
    # with the programs that run it.
    fingerprint: str = ""
    error: str | None = None


def choose(cases: list[Case], patterns: list[str]) -> list[Case]:
    """The cases whose stage, group or name matches a pattern; with no pattern, all."""

    def matches(case: Case, pattern: str) -> bool:
        return pattern in (case.stage, case.group) or fnmatchcase(case.name, pattern)

    for pattern in patterns:
        if not any(matches(case, pattern) for case in cases):
            kinds = dict.fromkeys([c.stage for c in cases] + [c.group for c in cases if c.group])
            sys.exit(
                f"error: no stage, group or row is called '{pattern}'; there are"
                f" {', '.join(kinds)}, and --list names the rows"
            )
    return [case for case in cases if any(matches(case, p) for p in patterns or ["*"])]


def list_cases(cases: list[Case]) -> str:
    return "".join(f"{case.stage}\t{case.group or '-'}\t{case.name}\n" for case in cases)


def read_versioned(path: Path) -> Json:
    try:
        contents = json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        sys.exit(f"error: cannot read {path}: {error}")
    version = contents.get("format_version") if isinstance(contents, dict) else None
    if version != FORMAT_VERSION:
        sys.exit(f"error: {path} has format {version}, but this script reads {FORMAT_VERSION}")
    return dict(contents)


def write_versioned(path: Path, contents: Json) -> None:
    """A kill leaves the old file or the new one."""
    draft = path.with_name(path.name + ".part")
    draft.write_text(json.dumps({"format_version": FORMAT_VERSION, **contents}) + "\n")
    os.replace(draft, path)


def read_plan(folder: Path) -> tuple[Json, list[Case]]:
    if not (folder / "plan.json").exists():
        sys.exit(f"error: {folder} has no plan.json; run the copy that ./dev trial DIR puts in DIR")
    plan = read_versioned(folder / "plan.json")
    return plan, [Case(**case) for case in plan["cases"]]
