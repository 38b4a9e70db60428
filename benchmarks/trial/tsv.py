"""Reads a table of rows, which may come from a spreadsheet. A slip is an error at its line."""

import csv
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# What each column must match, and the same in words.
Columns = dict[str, tuple[str, str]]
SIZE = ("[1-9][0-9]*", "a whole number, 1 or more")
SIZE_OR_NONE = (f"{SIZE[0]}|-", f"{SIZE[1]}, or -")
NAMES = {
    "group": (".+", "a name"),
    "name": (r"[A-Za-z][\w-]*", "a letter, then letters, digits, _ and -"),
}


def check_cells(cells: dict[str, str], columns: Columns) -> None:
    for column, (pattern, wanted) in columns.items():
        if not re.fullmatch(pattern, cell := cells.get(column, ""), re.ASCII):
            raise ValueError(f"'{column}' must be {wanted}, but is {cell!r}")


def read_tsv(path: Path, columns: Columns, parse: Callable[[dict[str, str]], T]) -> list[T]:
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        reader = csv.reader(file, delimiter="\t")
        lines = ([cell.strip() for cell in line] for line in reader)
        filled = filter(any, lines)
        heading = next(filled, [])
        if not columns.keys() <= set(heading):
            sys.exit(f"error: {path} must start with {', '.join(columns)}, with tabs between")
        try:
            return [parse(dict(zip(heading, line, strict=False))) for line in filled]
        except ValueError as error:
            sys.exit(f"error: {path}:{reader.line_num}: {error}")
