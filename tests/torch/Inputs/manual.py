"""Runs the pages' examples that need PyTorch: manual.py PAGE..."""

import re
import sys
from pathlib import Path

import common  # noqa: F401

for page in map(Path, sys.argv[1:]):
    blocks = re.findall(r"(?s)```python\n(# needs PyTorch\n.*?)```", page.read_text())
    assert blocks, page
    for block in blocks:
        exec(compile(block, str(page), "exec"), {})
