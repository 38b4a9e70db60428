"""Which nodes can go into a payload, once `_decompositions.py` has had its turn.

An operator is listed only if tests/torch compares it with PyTorch.
"""

from __future__ import annotations

import operator

import torch
from torch.fx import Graph, Node
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.utils._pytree import tree_leaves

from heddle.torch._nodes import get_value, is_arithmetic, is_number

# Their result has the type of their inputs.
ELEMENTWISE = """
    abs add atan ceil clamp cos div erf exp expm1 floor fmod log log10 log1p log2 maximum minimum
    mul neg pow reciprocal relu remainder round rsqrt sigmoid sin sqrt sub tanh
""".split()
COMPARISONS = "eq ge gt le lt ne".split()
BITWISE = "bitwise_and bitwise_not bitwise_or bitwise_xor __lshift__ __rshift__".split()
NARROW_INTEGERS = (torch.bool, torch.uint8, torch.int8, torch.int16)
_POINTWISE = {
    *ELEMENTWISE,
    *COMPARISONS,
    *BITWISE,
    *"""
    _to_copy bitwise_left_shift bitwise_right_shift clone convert_element_type isinf isnan
    lift_fresh_copy logical_and logical_not logical_or where
    """.split(),
}
_VIEWS = {"expand", "permute", "select", "slice", "squeeze", "unsqueeze", "view"}
_SOURCES = {"arange", "full", "full_like", "iota", "scalar_tensor"}
_PRODUCTS = {"bmm", "convolution", "mm"}
_OTHERS = set(
    """
    amax amin any avg_pool2d cat constant_pad_nd copy embedding flip gather index
    index_select max max_pool2d_with_indices min repeat slice_scatter sum
    """.split()
)
_TYPES = {
    *(torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64),
    *(torch.float8_e4m3fn, torch.float8_e5m2, torch.float16, torch.bfloat16),
    *(torch.float32, torch.float64),
}


def _get_name(node: Node) -> str:
    """Empty unless the node calls one of PyTorch's own operators, other than to cast bits."""
    if getattr(node.target, "namespace", "") not in ("aten", "prims"):
        return ""
    return "" if node.target is torch.ops.aten.view.dtype else str(node.target._opname)


def is_view(node: Node) -> bool:
    return _get_name(node) in _VIEWS


def is_pointwise(node: Node) -> bool:
    return _get_name(node) in _POINTWISE


def is_source(node: Node) -> bool:
    """Whether it makes a tensor from sizes and numbers."""
    return _get_name(node) in _SOURCES


def is_product(node: Node) -> bool:
    return _get_name(node) in _PRODUCTS


def computes_nothing(node: Node) -> bool:
    """Whether leaving it to PyTorch starts no kernel there."""
    tensors = [x for x in tree_leaves(get_value(node)) if isinstance(x, torch.Tensor)]
    if node.op != "call_function" or node.target is operator.getitem:
        return True
    if getattr(node.target, "is_view", False) or _get_name(node).startswith("empty"):
        return True
    if not tensors:
        return is_arithmetic(node) or all(map(is_number, node.all_input_nodes))
    return all(isinstance(x.numel(), int) and x.numel() == 0 for x in tensors)


def find_obstacle(node: Node) -> str | None:
    """Why a node that calls a function cannot go into a payload."""
    if node.target is operator.getitem:
        return find_obstacle(node.all_input_nodes[0])
    name = _get_name(node)
    if name not in _POINTWISE | _VIEWS | _SOURCES | _PRODUCTS | _OTHERS:
        return "Heddle has no such operator"
    values = tree_leaves([get_value(each) for each in (node, *node.all_input_nodes)])
    tensors = [x for x in values if isinstance(x, torch.Tensor)]
    if free_unbacked_symbols(values):
        return "a size depends on data"
    if any(isinstance(x, (torch.SymFloat, torch.SymBool)) for x in values):
        return "it takes a number that changes from call to call, and is no integer"
    if len({x.device for x in tensors if x.dim() or x is values[0]}) > 1:
        return "it moves data between devices"
    if any(isinstance(x.numel(), int) and x.numel() == 0 for x in tensors):
        return "a tensor is empty"
    if name == "max_pool2d_with_indices" and any(
        user.args[1] and user.users for user in node.users
    ):
        return "its indices are used"
    if (name in (*_PRODUCTS, "pow") or "pool" in name) and not tensors[0].is_floating_point():
        return "it is of integers"
    is_modular = name in ("fmod", "remainder") or node.kwargs.get("rounding_mode") == "floor"
    if is_modular and tensors[0].is_floating_point():
        return "Heddle has no exact remainder of floats"
    for x in tensors:
        if x.dtype not in _TYPES or x.layout != torch.strided:
            return f"Heddle has no {x.dtype if x.layout == torch.strided else x.layout}"
    return None


def find_obstacles(graph: Graph) -> dict[Node, str]:
    """A kernel's results all lie on one device, which is the graph's first GPU if it has any."""
    calls = [node for node in graph.nodes if node.op == "call_function"]
    devices = {
        node: x.device
        for node in calls
        for x in tree_leaves(get_value(node))
        if isinstance(x, torch.Tensor)
    }
    main = next((each for each in devices.values() if each.type != "cpu"), torch.device("cpu"))
    elsewhere = {
        node: f"it runs on {device}, and other ops on {main}"
        for node, device in devices.items()
        if device != main
    }
    return elsewhere | {node: reason for node in calls if (reason := find_obstacle(node))}
