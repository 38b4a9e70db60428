"""A prepared folder. `rows/NAME/` holds `payload.mlir`, `bundle/`, and `row.json`, its entry."""

import json
import sys
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from payloads import Row

# Of `row.json` and of `results.json`.
FORMAT_VERSION = 1

Json = dict[str, Any]


def choose(rows: list[Row], patterns: list[str]) -> list[Row]:
    """The rows whose name or group matches a pattern; with no pattern, all."""

    def matches(row: Row, pattern: str) -> bool:
        return fnmatch(row.name, pattern) or row.group == pattern

    for pattern in patterns:
        if not any(matches(row, pattern) for row in rows):
            names = dict.fromkeys([row.group for row in rows] + [row.name for row in rows])
            sys.exit(f"error: no row or group is called '{pattern}'; there are {', '.join(names)}")
    return [row for row in rows if any(matches(row, pattern) for pattern in patterns or ["*"])]


def read_versioned(path: Path) -> Json:
    contents: Json = json.loads(path.read_text())
    if (version := contents.get("format_version")) != FORMAT_VERSION:
        sys.exit(f"error: {path} has format {version}, but this script reads {FORMAT_VERSION}")
    return contents


def read_entries(folder: Path, patterns: list[str]) -> list[Json]:
    entries = [read_versioned(path) for path in folder.glob("rows/*/row.json")]
    if not entries:
        sys.exit(f"error: {folder} has no rows; run the copy of this script that prepare.py makes")
    entries.sort(key=lambda entry: entry["position"])
    chosen = choose([Row(**entry["row"]) for entry in entries], patterns)
    return [entry for entry in entries if Row(**entry["row"]) in chosen]
