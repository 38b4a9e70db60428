"""What a node of PyTorch's graphs computes, and where in the model it comes from."""

from __future__ import annotations

import operator
import os
import re
from typing import Any

import torch
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import statically_known_true

_TORCH = os.path.dirname(torch.__file__) + os.sep


def get_value(node: Node) -> Any:
    """A fake tensor, a symbolic number, or a tuple of those."""
    return node.meta.get("val")


def is_number(node: Node) -> bool:
    return isinstance(get_value(node), (torch.SymInt, torch.SymFloat, torch.SymBool, int, float))


def is_arithmetic(node: Node) -> bool:
    """Whether it gives a number, and reads no tensor's elements for that."""
    asks_size = getattr(node.target, "_opname", "").startswith("sym_")
    return is_number(node) and (asks_size or all(map(is_number, node.all_input_nodes)))


def is_known(condition: Any) -> bool:
    """Whether it holds at every size. Asking makes PyTorch assume nothing."""
    return bool(statically_known_true(condition))


def get_hint(size: Any) -> int:
    """A size in the call that is being traced, or 0 if that depends on data."""
    return int(size.node.hint or 0) if isinstance(size, torch.SymInt) else int(size)


def get_constant(size: Any) -> int | None:
    if not isinstance(size, torch.SymInt):
        return int(size)
    return int(size.node.expr) if size.node.expr.is_number else None


def get_memory_order(tensor: torch.Tensor) -> list[int]:
    """The dimensions, from the slowest. One of a single element keeps its place."""
    moving = [dim for dim in range(tensor.dim()) if get_constant(tensor.shape[dim]) != 1]
    strides = [get_hint(stride) for stride in tensor.stride()]
    if any(strides[dim] == 0 for dim in moving):
        return list(range(tensor.dim()))
    places = dict(zip(moving, sorted(moving, key=lambda dim: -strides[dim]), strict=True))
    return [places.get(dim, dim) for dim in range(tensor.dim())]


def find_line(node: Node) -> str:
    """The innermost that is not PyTorch's own, as "file:line". Else the innermost of all."""
    frames = re.findall(r'File "([^"]+)", line (\d+)', node.meta.get("stack_trace") or "")
    frames = [frame for frame in frames if not frame[0].startswith(_TORCH)] or frames
    return ":".join(frames[-1]) if frames else "an unknown line"


def name_op(node: Node) -> str:
    """The operator that the model called, and what it became if that is another."""
    if node.target is operator.getitem:
        return name_op(node.all_input_nodes[0])
    called, own = (
        str(getattr(op, "overloadpacket", op))
        for op in (node.meta.get("original_aten", node.target), node.target)
    )
    return own if called == own else f"{own} (in {called})"


def list_modules(node: Node) -> list[tuple[str, str]]:
    """From the outermost, the path and the class of each, such as "layers.3.mlp"."""
    stack = node.meta.get("nn_module_stack") or node.meta.get("fwd_nn_module_stack") or {}
    modules = []
    for path, kind in stack.values():
        # A path starts with the variable that holds the model, as in L['self']._modules['a'].b.
        words = re.findall(r"\w+", re.sub(r"^\w\['args'\]\[\d+\]|^\w\['\w+'\]", "", path))
        modules.append((".".join(word for word in words if word != "_modules"), str(kind)))
    return modules
