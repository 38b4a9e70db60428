"""Cuts a graph into parts, each of which becomes a payload.

A part is a run of nodes in the graph's own order. It ends at an operator that stays with PyTorch,
at the edge of a repeated layer, so that the layers' parts come out equal, and where an input gets
its new value.

Some nodes *float*: they belong to no part, and each part that needs one computes it. Those are
views, and what follows from sizes alone, such as a causal mask.
"""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

import torch
from torch.fx import Graph, Node

from heddle.torch._nodes import get_value, is_arithmetic, is_known, is_number, list_modules
from heddle.torch._support import is_pointwise, is_product, is_source, is_view

aten = torch.ops.aten


@dataclass
class Part:
    # The module that it lies in, if it was cut for that.
    module: str | None
    # The pattern of the user's that has a schedule for it.
    pattern: str | None
    nodes: list[Node] = field(default_factory=list)
    # The `copy_` that its last node makes needless, by writing to that input itself.
    update: Node | None = None


def _find_layers(graph: Graph) -> set[str]:
    """The paths of the numbered modules that have several products, and others of their class."""
    products = Counter(
        module for node in filter(is_product, graph.nodes) for module in list_modules(node)
    )
    by_class = defaultdict(list)
    for (path, kind), count in products.items():
        if count > 1 and path.rpartition(".")[2].isdigit():
            by_class[kind].append(path)
    return {path for paths in by_class.values() if len(paths) > 1 for path in paths}


def _list_readers(node: Node) -> Iterator[Node]:
    """What reads its elements, through any views."""
    for user in node.users:
        if getattr(user.target, "is_view", False) or user.target is operator.getitem:
            yield from _list_readers(user)
        elif not is_arithmetic(user):
            yield user


def _can_write_in_place(update: Node) -> bool:
    """Whether the new value reads the old only at the element that it writes, and alone does."""
    old, new = update.args[:2]
    assert isinstance(old, Node) and isinstance(new, Node)
    before, after = get_value(old), get_value(new)
    reads_in_place = is_pointwise(new) or (
        new.target is aten.slice_scatter.default and new.args[1] is not old
    )
    return (
        reads_in_place
        and set(_list_readers(old)) == {new, update}
        and all(user in (new, update) or is_arithmetic(user) for user in old.users)
        and (before.dtype, before.dim()) == (after.dtype, after.dim())
        and all(is_known(a == b) for a, b in zip(before.shape, after.shape, strict=True))
        and before.is_contiguous()
        and after.is_contiguous()
        # The caller must not be handed the input's memory as a result.
        and all(reader.op != "output" for reader in _list_readers(new))
    )


class Partition:
    def __init__(self, graph: Graph, staying: Collection[Node], patterns: Sequence[str]) -> None:
        supported = {x for x in graph.nodes if x.op == "call_function" and x not in staying}
        self.floating: set[Node] = set()
        made_of_sizes: set[Node] = set()
        for node in filter(supported.__contains__, graph.nodes):
            inputs = [each for each in node.all_input_nodes if not is_number(each)]
            is_cheap = is_source(node) or is_pointwise(node) or is_view(node)
            if is_cheap and made_of_sizes.issuperset(inputs):
                made_of_sizes.add(node)
            if is_view(node) or node in made_of_sizes:
                self.floating.add(node)

        # What PyTorch's side of the graph reads, through any views.
        self._wanted: set[Node] = set()
        for node in reversed(graph.nodes):
            if not is_arithmetic(node) and (
                node not in supported or (node in self._wanted and is_view(node))
            ):
                self._wanted.update(node.all_input_nodes)

        self.parts: list[Part] = []
        self._cut(graph, supported, patterns)

    def _cut(self, graph: Graph, supported: set[Node], patterns: Sequence[str]) -> None:
        layers = _find_layers(graph)
        copies = graph.find_nodes(op="call_function", target=aten.copy_.default)
        updates = {copy.args[1]: copy for copy in copies if _can_write_in_place(copy)}
        part = None
        for node in graph.nodes:
            if node not in supported:
                if node.op == "call_function" and not is_arithmetic(node):
                    part = None
                continue
            if node in self.floating and (is_view(node) or node not in self._wanted):
                continue
            paths = ["", *(path for path, _ in list_modules(node))]
            matches = [(x, each) for x in paths for each in patterns if fnmatchcase(x, each)]
            # "layers.*" means each layer, and not each module inside one.
            outermost = {pattern: path for path, pattern in reversed(matches)}
            scheduled = [(path, each) for path, each in matches if outermost[each] == path]
            inner = [(path, None) for path in paths if path in layers]
            place = (scheduled or inner or [(None, None)])[-1]
            is_component = node.target is operator.getitem
            if not part or ((part.module, part.pattern) != place and not is_component):
                part = Part(*place)
                self.parts.append(part)
            part.nodes.append(node)
            if node in updates:
                part.update, part = updates[node], None

    def list_results(self, part: Part) -> list[Node]:
        """The part's nodes that PyTorch or another part reads."""
        own = set(part.nodes)

        def escapes(node: Node) -> bool:
            return any(
                escapes(user) if user in self.floating and is_view(user) else user not in own
                for user in node.users
                if not is_arithmetic(user)
            )

        return [
            node
            for node in part.nodes
            if node in self._wanted or (node not in self.floating and escapes(node))
        ]
