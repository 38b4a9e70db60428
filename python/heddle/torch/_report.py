"""Says what the back end made of each graph."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence

import torch
from torch.fx import Node

from heddle.torch._nodes import find_line, name_op
from heddle.torch._units import Unit

_graphs: list[str] = []


def _describe_sources(nodes: Iterable[Node]) -> str:
    """Such as "mm, silu at model.py:12,14"."""
    names, lines = dict[str, None](), dict[str, set[int]]()
    for node in nodes:
        called = node.meta.get("original_aten", node.target)
        if hasattr(called, "_opname"):
            names[called._opname] = None
        file, _, line = find_line(node).rpartition(":")
        if file:
            lines.setdefault(os.path.basename(file), set()).add(int(line))
    places = (f"{file}:{','.join(map(str, sorted(each)))}" for file, each in lines.items())
    return " at ".join(filter(None, [", ".join(names), ", ".join(places)]))


def _describe_unit(unit: Unit) -> Iterator[str]:
    part, excerpt = unit.uses[0]
    heading = f"  {part.module or 'the graph'}"
    if len(unit.uses) > 1:
        heading += f", and {len(unit.uses) - 1} more with the same code"
    if part.pattern is not None:
        heading += f", with the schedule for '{part.pattern}'"
    # The last variant serves every size.
    *others, summary = re.split(r"(?m)^\w+ for .*$", unit.kernel.summary)[1:]
    yield heading + (f", in the last of {len(others) + 1} variants:" if others else ":")
    origins = list(excerpt.origins.values())
    for name, lines, rest in re.findall(r"(?m)^ +(\w+): <payload>:([\d,-]+); (.*)", summary):
        numbers = [
            number
            for span in lines.split(",")
            for number in range(int(span.split("-")[0]), int(span.split("-")[-1]) + 1)
        ]
        positions = (unit.payload.find_position(number) for number in numbers)
        sources = _describe_sources(origins[each] for each in positions if each is not None)
        yield f"    {name}: {sources}; {rest}"


def _count(heading: str, entries: Iterable[str]) -> list[str]:
    lines = [
        f"    {each}{f' ({n} times)' if n > 1 else ''}" for each, n in Counter(entries).items()
    ]
    return [f"  {heading}:", *lines] if lines else []


def record(title: str, units: Sequence[Unit], left: Mapping[Node, str]) -> None:
    """`left` has the reason for each node that stays with PyTorch."""
    lines = [f"graph {len(_graphs)}, {title}"]
    for unit in units:
        lines += _describe_unit(unit)
    copies = [node for node in left if node.target is torch.ops.aten.copy_.default]
    lines += _count(
        "left to PyTorch",
        (f"{name_op(x)} at {find_line(x)}: {left[x]}" for x in left if x not in copies),
    )
    lines += _count("inputs that get their new values by a copy", map(find_line, copies))
    _graphs.append("\n".join(lines))


def report() -> str:
    """For each graph so far: every kernel with its source, and the ops that stay with PyTorch."""
    return "\n".join(_graphs)
