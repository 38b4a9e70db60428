"""Reads assembly, and fails if on any path a wave reaches a barrier with an LDS access in flight.

LDS accesses complete in order, so a wait for a count of N leaves at most the last N.
"""

import re
import sys

MOST = 64


def find_races(lines):
    labels = {line[:-1]: at for at, line in enumerate(lines) if line.endswith(":")}
    # For each line, the most accesses that may be in flight there. A label with no dot is a kernel.
    worst = {}
    work = [(at, 0) for label, at in labels.items() if not label.startswith(".")]
    while work:
        at, count = work.pop()
        if at == len(lines) or worst.get(at, -1) >= count:
            continue
        worst[at] = count
        op, _, operands = lines[at].partition(" ")
        if re.match("ds_(read|write|load|store)", op):
            count = min(count + 1, MOST)
        elif op == "s_waitcnt" and (left := re.search(r"lgkmcnt\((\d+)\)", operands)):
            count = min(count, int(left[1]))
        elif re.fullmatch(r"s_wait_(\w+_)?dscnt", op):
            count = min(count, int(operands, 0) % MOST)
        assert not op.startswith("s_setpc"), "cannot follow a long branch"
        if re.match("s_c?branch", op):
            work.append((labels[operands], count))
        if op not in ("s_branch", "s_endpgm"):
            work.append((at + 1, count))
    barriers = [at for at in worst if re.fullmatch(r"s_barrier(_signal .*)?", lines[at])]
    assert barriers, "there is no barrier to check"
    return [at for at in barriers if worst[at] > 0]


lines = [" ".join(line.split(";")[0].split()) for line in sys.stdin]
if races := find_races(lines):
    sys.exit("\n".join(f"line {at + 1}: a barrier with LDS accesses in flight" for at in races))
