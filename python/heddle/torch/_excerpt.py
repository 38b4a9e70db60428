"""Copies some nodes of a graph into a graph of their own, which takes and gives only tensors."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.fx import Graph, Node

from heddle.torch._nodes import get_memory_order, get_value, is_number

aten = torch.ops.aten
_ARITHMETIC = {"Add": operator.add, "Mul": operator.mul, "FloorDiv": operator.floordiv}


def invert(order: Sequence[int]) -> list[int]:
    return sorted(range(len(order)), key=order.__getitem__)


class Excerpt:
    """What `results` are computed from, back to the nodes that are not `is_inside`.

    A size is read from a tensor that has it. If none has, it travels as the length of a *carrier*:
    a further argument, whose elements nothing reads. With `follows_memory`, each argument and each
    result has its dimensions in the order in which they lie, so that a transposed weight needs no
    copy.
    """

    def __init__(
        self,
        results: Sequence[Node],
        is_inside: Callable[[Node], bool],
        arguments: Sequence[Node] = (),
        follows_memory: bool = True,
    ) -> None:
        self.graph = Graph()
        self.results = list(results)
        self.arguments = list(arguments)
        # The sizes that the arguments after those carry.
        self.carried: list[torch.SymInt | int] = []
        # For each node of the new graph, the one that it stands for.
        self.origins: dict[Node, Node] = {}
        self._follows_memory = follows_memory
        self._copies: dict[Node, Any] = {}
        self._parameters: list[Node] = []

        nodes = self._gather(is_inside)
        for argument in self.arguments:
            self._add_parameter(get_value(argument).permute(self.get_order(argument)))
        for argument, parameter in zip(self.arguments, self._parameters, strict=True):
            self._copies[argument] = self._permute(argument, parameter, invert)
        for node in nodes:
            self._copies[node] = self._copy(node)
        # An array tells a kernel where to run.
        if follows_memory and not self._parameters:
            self._carry(1)
        self.graph.output([self._permute(x, self._copies[x], list) for x in self.results])

    def get_order(self, node: Node) -> list[int]:
        value = get_value(node)
        return get_memory_order(value) if self._follows_memory else list(range(value.dim()))

    def _gather(self, is_inside: Callable[[Node], bool]) -> list[Node]:
        """The nodes inside, in order. Also completes the arguments."""
        found: set[Node] = set()
        waiting = list(self.results)
        while waiting:
            node = waiting.pop()
            if node not in found and node not in self.arguments and is_inside(node):
                found.add(node)
                waiting += [each for each in node.all_input_nodes if not is_number(each)]
        nodes = sorted(found)
        for node in nodes:
            for each in node.all_input_nodes:
                if each not in found and each not in self.arguments and not is_number(each):
                    self.arguments.append(each)
        return nodes

    def _add(self, origin: Node, target: Any, args: Any, kwargs: Any, value: Any) -> Node:
        kind = "call_function" if callable(target) else "get_attr"
        node = self.graph.create_node(kind, target, args, kwargs, f"v{len(self.origins)}")
        node.meta["val"] = value
        self.origins[node] = origin
        return node

    def _add_parameter(self, value: torch.Tensor) -> Node:
        last = self._parameters[-1] if self._parameters else None
        with self.graph.inserting_after(last) if last else self.graph.inserting_before():
            self._parameters.append(self.graph.placeholder(f"arg{len(self._parameters)}"))
        self._parameters[-1].meta["val"] = value
        return self._parameters[-1]

    def _permute(self, origin: Node, node: Node, turn: Callable[[list[int]], list[int]]) -> Node:
        order = turn(self.get_order(origin))
        if order == sorted(order):
            return node
        value = get_value(node).permute(order)
        return self._add(origin, aten.permute.default, (node, order), {}, value)

    def _copy(self, node: Node) -> Node:
        value = get_value(node)
        if node.op != "call_function":
            # torch-mlir's importer fails on a weight that has two readers. The clone folds away.
            weight = self._add(node, node.name, (), {}, value)
            return self._add(node, aten.clone.default, (weight,), {}, value)

        def find(each: Node) -> Any:
            return self._find_size(node, get_value(each)) if is_number(each) else self._copies[each]

        if node.target is aten.view.default:
            if str(value.shape) == str(get_value(node.args[0]).shape):
                return find(node.args[0])
            sizes = [self._find_size(node, size) for size in value.shape]
            return self._add(node, node.target, (find(node.args[0]), sizes), {}, value)
        args, kwargs = torch.fx.map_arg((node.args, node.kwargs), find)
        return self._add(node, node.target, args, kwargs, value)

    def _find_size(self, user: Node, size: Any) -> Any:
        if not isinstance(size, torch.SymInt):
            return size
        found = self._compute(user, size, size.node.expr)
        if found is not None:
            return found
        # PyTorch compiles again if a later call gives another answer.
        if size < 0:
            return int(size)
        self._carry(size)
        return self._compute(user, size, size.node.expr)

    def _compute(self, user: Node, size: torch.SymInt, expr: Any) -> Node | int | None:
        """A part of the formula of a size, if the arguments' sizes give it."""
        if expr.is_Integer:
            return int(expr)
        for tensor in self._parameters:
            for dim, length in enumerate(get_value(tensor).shape):
                if isinstance(length, torch.SymInt) and length.node.expr == expr:
                    return self._add(user, aten.sym_size.int, (tensor, dim), {}, size)
        op = _ARITHMETIC.get(type(expr).__name__)
        terms = [self._compute(user, size, each) for each in expr.args] if op else [None]
        if None in terms:
            return None
        return functools.reduce(lambda *both: self._add(user, op, both, {}, size), terms)

    def _carry(self, size: Any) -> None:
        self.carried.append(size)
        self._add_parameter(get_value(self.results[0]).new_empty([size], dtype=torch.bool))
