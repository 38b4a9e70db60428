"""A whole module or function as one payload."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any

import torch
from torch import Tensor
from torch.export.graph_signature import InputKind, OutputKind
from torch.fx import Node
from torch.utils._pytree import tree_map_only

from heddle._errors import CompileError
from heddle.torch._decompositions import get_table
from heddle.torch._excerpt import Excerpt
from heddle.torch._lowering import Refusal, lower
from heddle.torch._nodes import find_line, get_value, name_op
from heddle.torch._support import find_obstacle


def _make_module(function: Any) -> Any:
    if isinstance(function, FunctionType):
        # PyTorch records an op's line only in a function of this name.
        code = function.__code__.replace(co_name="forward")
        function = FunctionType(
            code, function.__globals__, None, function.__defaults__, function.__closure__
        )
    module = type("Function", (torch.nn.Module,), {})()
    module.forward = function
    return module


def _trace(model: Any, args: tuple[Any, ...], dynamic_shapes: Any) -> Any:
    if not isinstance(model, torch.nn.Module):
        model = _make_module(model)
    seen: set[Tensor] = set()

    def separate(x: Tensor) -> Tensor:
        """PyTorch would take an example that is given twice for one argument."""
        x = x.clone() if x in seen else x
        seen.add(x)
        return x

    with torch.no_grad():
        args = tree_map_only(Tensor, separate, args)
        program = torch.export.export(model, args, dynamic_shapes=dynamic_shapes)
        return program.run_decompositions(get_table())


def _refuse(node: Node, reason: object) -> CompileError:
    return CompileError(f"{find_line(node)}: cannot export {name_op(node)}: {reason}")


def export(model: Callable[..., Any], args: Sequence[Any], dynamic_shapes: Any = None) -> str:
    """Gives the payload of a module or a function, with its weights as constants.

    The payload takes the tensors in `args`. It returns the new values of any that the model
    writes, and then the model's results.

    Args:
        model: What `torch.export` can trace.
        args: Example arguments. Those that are not tensors are fixed at these values.
        dynamic_shapes: The sizes that may change, as for `torch.export.export`.

    Raises:
        CompileError: With the operator that cannot be exported, and the line that calls it.
    """
    if not isinstance(args, (tuple, list)):
        raise TypeError(
            f"args must be a tuple of arguments, such as (x,), not {type(args).__name__}"
        )
    program = _trace(model, tuple(args), dynamic_shapes)
    nodes = {node.name: node for node in program.graph.nodes}
    stored = {**program.state_dict, **program.constants}
    arguments, weights = [], {}
    for spec in program.graph_signature.input_specs:
        if spec.kind != InputKind.USER_INPUT:
            weights[spec.arg.name] = stored[spec.target]
        elif isinstance(get_value(nodes[spec.arg.name]), torch.Tensor):
            arguments.append(nodes[spec.arg.name])

    results = []
    for spec in program.graph_signature.output_specs:
        node = nodes.get(spec.arg.name)
        if spec.kind not in (OutputKind.USER_OUTPUT, OutputKind.USER_INPUT_MUTATION):
            reason = f"it writes the model's own '{spec.target}'; pass that as an argument"
            raise _refuse(node, f"{reason}, or call eval()")
        if node and isinstance(get_value(node), torch.Tensor):
            results.append(node)
    if not results:
        raise CompileError("cannot export a model that returns no tensor")

    def admit(node: Node) -> bool:
        if node.op == "call_function" and (obstacle := find_obstacle(node)):
            raise _refuse(node, obstacle)
        return True

    excerpt = Excerpt(results, admit, arguments, follows_memory=False)
    if excerpt.carried:
        raise CompileError(
            f"cannot export the model: no tensor argument has the size {excerpt.carried[0]}"
        )
    name = re.sub(r"\W", "", getattr(model, "__name__", type(model).__name__), flags=re.ASCII)
    try:
        return lower(excerpt, name or "model", weights).text
    except Refusal as refusal:
        if refusal.position is None:
            raise CompileError(f"cannot export the model: {refusal}") from None
        raise _refuse(list(excerpt.origins.values())[refusal.position], refusal) from None
