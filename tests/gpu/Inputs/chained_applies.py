"""Counts the affine.apply ops on standard input that take the result of another."""

import re
import sys

applied, chained, total = {}, 0, 0
for line in sys.stdin:
    # A name may be used again in another region.
    if definition := re.match(r"\s*(%\w+)(?::\d+)? = (\S+)(.*)", line):
        name, op, rest = definition.groups()
        if op == "affine.apply":
            total += 1
            chained += any(applied.get(operand) for operand in re.findall(r"%\w+", rest))
        applied[name] = op == "affine.apply"
print(f"{chained} of {total} are chained")
