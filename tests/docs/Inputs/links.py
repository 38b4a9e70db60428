#!/usr/bin/python3
"""Every link and every path in the manual leads somewhere, and the README lists every page.

A link may name any file of the checkout, so this looks at the checkout itself.
"""

import re
import sys
from pathlib import Path

sys.dont_write_bytecode = True

from markdown import get_prose, list_pages  # noqa: E402

ROOT = Path("README.md").resolve().parent
FOLDERS = {path.parent.name for path in ROOT.glob("*/BUILD.bazel")}


def list_anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", get_prose(page))
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def find_faults(page):
    prose = get_prose(page)
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in list_anchors(target)):
            yield f"the link to {link} is broken"
    # A name in capitals stands for any.
    for folder, rest in re.findall(r"`(\w+)/([\w./*-]+)`", prose):
        is_path = folder in FOLDERS and not re.search(r"\b[A-Z]{3,}\b", rest)
        if is_path and not list((ROOT / folder).glob(rest)):
            yield f"there is no {folder}/{rest}"
    if page.parent != ROOT and f"(docs/{page.name})" not in (ROOT / "README.md").read_text():
        yield "the README does not list this page"


faults = [f"{page.name}: {fault}" for page in list_pages(ROOT) for fault in find_faults(page)]
sys.exit("\n".join(faults) or None)
