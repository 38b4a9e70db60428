"""Markdown, and the regions of a page that a command rewrites.

<!-- begin floors -->
What the command writes.
<!-- end floors -->
"""

import re
import sys
from pathlib import Path


def escape(text: str) -> str:
    """Results come from other people's machines. This keeps their text from being markup."""
    plain = re.sub(r"[\\`*|\[\]]|\b_|_\b", r"\\\g<0>", " ".join(text.split()))
    return plain.replace("&", "&amp;").replace("<", "&lt;")


def format_table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join("| " + " | ".join(map(escape, cells)) + " |" for cells in lines)


def replace_regions(page: Path, regions: dict[str, str]) -> None:
    """A region that the page lacks is added at its end."""
    try:
        text = page.read_text(encoding="utf-8")
    except OSError as error:
        sys.exit(f"error: cannot read {page}: {error}")
    for name, contents in regions.items():
        begin, end = f"<!-- begin {name} -->", f"<!-- end {name} -->"
        if begin not in text and end not in text:
            text += f"\n{begin}\n{end}\n"
        if text.count(begin) != 1 or text.count(end) != 1 or text.find(end) < text.find(begin):
            sys.exit(f"error: {page} must have {begin} once, and {end} once after it")
        text = f"{text[: text.find(begin)]}{begin}\n\n{contents}\n\n{text[text.find(end) :]}"
    page.write_text(text, encoding="utf-8")
