"""Makes the graph that runs: calls of the compiled parts, and what stays with PyTorch."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node, Proxy
from torch.utils._sympy.interp import sympy_interp
from torch.utils._sympy.reference import PythonReferenceAnalysis

from heddle.torch._call import Call
from heddle.torch._nodes import get_constant, get_value, is_arithmetic
from heddle.torch._units import Unit


class _Stitcher:
    def __init__(self) -> None:
        self.graph = Graph()
        self.copies: dict[Node, Any] = {}

    def find(self, node: Node) -> Any:
        """Views and sizes are computed only where PyTorch's side needs them."""
        if node not in self.copies:
            if (
                is_arithmetic(node)
                and node.op == "call_function"
                and isinstance(get_value(node), torch.SymInt)
            ):
                self.copies[node] = self.compute_size(get_value(node))
            else:
                self.copies[node] = self.graph.node_copy(node, self.find)
        return self.copies[node]

    def _list_sizes(self) -> Iterator[tuple[Any, Node, int | None]]:
        for node, copy in self.copies.items():
            value = get_value(node)
            sizes = enumerate(value.shape) if isinstance(value, torch.Tensor) else [(None, value)]
            yield from ((x.node.expr, copy, dim) for dim, x in sizes if isinstance(x, torch.SymInt))

    def compute_size(self, size: Any) -> Any:
        """From the sizes that are at hand, since the tensor that has it may never be stored."""
        if get_constant(size) is not None:
            return get_constant(size)
        wanted = size.node.expr
        sources = {expr: (copy, dim) for expr, copy, dim in reversed(list(self._list_sizes()))}

        def read(expr: Any) -> Node:
            copy, dim = sources[expr]
            return copy if dim is None else self.graph.call_method("size", (copy, dim))

        if wanted in sources:
            return read(wanted)
        symbols = {symbol: Proxy(read(symbol)) for symbol in wanted.free_symbols}
        return sympy_interp(PythonReferenceAnalysis, symbols, wanted).node


def stitch(module: GraphModule, units: Sequence[Unit], staying: Collection[Node]) -> GraphModule:
    """Each part runs where its last node stood."""
    calls = {part.nodes[-1]: (unit, part, each) for unit in units for part, each in unit.uses}
    updates = {part.update for _, part, _ in calls.values()}
    made = _Stitcher()
    for node in module.graph.nodes:
        if node in calls:
            unit, part, excerpt = calls[node]
            overwrites = part.update and excerpt.arguments.index(part.update.args[0])
            arguments = (
                *map(made.find, excerpt.arguments),
                *map(made.compute_size, excerpt.carried),
            )
            call = made.graph.call_function(Call(unit.kernel, excerpt, overwrites), arguments)
            for position, result in enumerate(excerpt.results):
                made.copies[result] = made.graph.call_function(operator.getitem, (call, position))
        elif node in updates:
            made.copies[node] = made.find(node.args[0])
        elif node.op != "call_function" or (node in staying and not is_arithmetic(node)):
            made.find(node)
    return GraphModule(module, made.graph)
