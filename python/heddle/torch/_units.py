"""Compiles the parts of a graph, each distinct one once."""

from __future__ import annotations

import operator
import os
import re
import sys
import time
import warnings
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, field

from torch.fx import Node

from heddle import _loading
from heddle._compiler import Source
from heddle._errors import CompileError, CompileWarning
from heddle._kernel import Kernel
from heddle.torch._excerpt import Excerpt
from heddle.torch._lowering import Payload, Refusal, identify, lower
from heddle.torch._partition import Part, Partition

_QUIET_SECONDS = 5

Use = tuple[Part, Excerpt]


@dataclass
class Unit:
    """One payload, and the parts that share it."""

    payload: Payload
    uses: list[Use]
    kernel: Kernel = field(init=False)


def _list_op(node: Node) -> list[Node]:
    """An op with several results goes with the nodes that pick them."""
    whole = node.all_input_nodes[0] if node.target is operator.getitem else node
    return [whole, *(user for user in whole.users if user.target is operator.getitem)]


class Refused(Exception):
    """Of the node at that position in each use, or else of all their nodes."""

    def __init__(self, uses: Sequence[Use], position: int | None, reason: str) -> None:
        self.reasons: dict[Node, str] = {}
        for part, excerpt in uses:
            node = None if position is None else list(excerpt.origins.values())[position]
            is_inside = node and node not in excerpt.arguments
            self.reasons |= dict.fromkeys(_list_op(node) if is_inside else part.nodes, reason)


def lower_parts(partition: Partition) -> list[Unit]:
    groups: dict[tuple[str, str | None], list[Use]] = {}
    for part in partition.parts:
        if results := partition.list_results(part):
            excerpt = Excerpt(results, {*part.nodes, *partition.floating}.__contains__)
            groups.setdefault((identify(excerpt), part.pattern), []).append((part, excerpt))
    units = []
    for uses in groups.values():
        try:
            units.append(Unit(lower(uses[0][1], "part", {}), uses))
        except Refusal as refusal:
            raise Refused(uses, refusal.position, str(refusal)) from None
    return units


def _compile(unit: Unit, target: str, schedules: Mapping[str, Source]) -> None:
    pattern = unit.uses[0][0].pattern
    schedule = None if pattern is None else schedules[pattern]
    try:
        unit.kernel = _loading.compile(unit.payload.text, schedule=schedule, target=target)
    except CompileError as error:
        reason = re.search(r":\d+: error: (.*)", str(error))
        # To fall back would hide a mistake in the user's schedule, or in an option.
        if schedule is not None or not reason:
            raise
        line = re.search(r"<payload>:(\d+):", str(error))
        position = unit.payload.find_position(int(line[1])) if line else None
        raise Refused(unit.uses, position, reason[1]) from None


def compile_units(units: Sequence[Unit], target: str, schedules: Mapping[str, Source]) -> None:
    start = time.monotonic()
    with warnings.catch_warnings(), ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        # They speak of lines that the user has never seen. The report names each instruction.
        warnings.simplefilter("ignore", CompileWarning)
        jobs = [pool.submit(_compile, unit, target, schedules) for unit in units]
        while waiting := wait(jobs, _QUIET_SECONDS).not_done:
            done, seconds = len(jobs) - len(waiting), time.monotonic() - start
            print(
                f"heddle: {done} of {len(jobs)} parts compiled in {seconds:.0f} s", file=sys.stderr
            )
    for job in jobs:
        job.result()
