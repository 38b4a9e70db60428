"""Takes the manual's pages apart."""

import re
from dataclasses import dataclass
from pathlib import Path

FENCE = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


@dataclass
class Block:
    place: str
    language: str
    text: str


def list_pages(root: Path) -> list[Path]:
    return [*sorted(root.glob("*.md")), *sorted(root.glob("docs/*.md"))]


def list_blocks(page: Path) -> list[Block]:
    text = page.read_text()
    return [
        Block(
            f"{page.name}:{len(text[: fence.start()].splitlines()) + 1}",
            fence[2],
            re.sub(f"(?m)^{fence[1]}", "", fence[3]),
        )
        for fence in FENCE.finditer(text)
    ]


def get_prose(page: Path) -> str:
    return FENCE.sub("", page.read_text())
