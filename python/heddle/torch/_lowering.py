"""From an excerpt to a payload, by torch-mlir's importer and its lowering to linalg."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch_mlir import ir
from torch_mlir.dialects import torch as torch_dialect
from torch_mlir.extras import fx_importer
from torch_mlir.passmanager import PassManager

from heddle.torch._excerpt import Excerpt
from heddle.torch._nodes import get_constant, get_value

_PIPELINE = """builtin.module(
    torchdynamo-export-to-torch-backend-pipeline,
    torch-backend-to-linalg-on-tensors-backend-pipeline)"""
# An op's location is a line of this made-up file: the position of its node in the excerpt.
_FILE = "node"
_LOCATION = re.compile(rf'"?{_FILE}"?:(\d+):')


class Refusal(Exception):
    """`position` is that of the excerpt's node that is to blame, if one is known."""

    def __init__(self, reason: str, position: int | None) -> None:
        super().__init__(reason)
        self.position = position


@dataclass(frozen=True)
class Payload:
    text: str
    # For each line, the position of the node that it comes from.
    positions: list[int | None]

    def find_position(self, line: int) -> int | None:
        """An op with a body has its location at its end."""
        return next((each for each in self.positions[line - 1 :] if each is not None), None)


class _Weights(fx_importer.FxImporterHooks):  # type: ignore[misc]
    """Hands over a weight's bytes. The importer would make a Python number of each element."""

    def resolve_literal(self, importer: Any, literal: Any, info: Any = None) -> Any:
        if not isinstance(literal, torch.Tensor) or literal.numel() <= 1:
            return None
        data = literal.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
        kind = fx_importer.create_mlir_tensor_type(literal)
        value = ir.DenseResourceElementsAttr.get_from_buffer(data, "weight", kind, alignment=8)
        result = importer._cc.tensor_to_vtensor_type(literal)
        return ir.Operation.create("torch.vtensor.literal", [result], [], {"value": value}).result


def _format_shape(shape: torch.Size) -> str:
    """A symbol that PyTorch has found to be a constant is written as one."""
    return ",".join("?" if size is None else str(size) for size in map(get_constant, shape))


class _Types(fx_importer.ContextCache):  # type: ignore[misc]
    """Gives the importer each node's type and location."""

    def __init__(self, context: Any, excerpt: Excerpt) -> None:
        super().__init__(context)
        self._positions = {node: position for position, node in enumerate(excerpt.origins)}
        self.latest: int | None = None

    def format_asm_shape(self, shape: torch.Size) -> str:
        return _format_shape(shape)

    def get_node_location(self, node: Node) -> Any:
        self.latest = self._positions.get(node)
        if self.latest is None:
            return ir.Location.unknown(self._c)
        return ir.Location.file(_FILE, self.latest, 0, self._c)


def identify(excerpt: Excerpt) -> str:
    """Excerpts for which this is the same have the same payload."""

    def describe(node: Node) -> str:
        value = get_value(node)
        kind = (value.dtype, _format_shape(value.shape)) if isinstance(value, torch.Tensor) else ()
        return f"{node} = {node.target} {node.args} {node.kwargs} : {kind}"

    return "\n".join(map(describe, excerpt.graph.nodes))


def _get_builtin_type(value: Any) -> Any:
    sizes, element = re.findall(r"<\[(.*)\],(?:[su](?=i))?(\w+)>", str(value.type))[0]
    return ir.Type.parse(f"tensor<{'x'.join([*filter(None, sizes.split(',')), element])}>")


def _lower_dynamic_view(view: Any) -> None:
    """Where two dynamic sizes are joined, torch-mlir would take the second to be 1."""
    source, sizes = view.operands

    def create(name: str, kind: Any, *operands: Any) -> Any:
        return ir.Operation.create(name, [kind], list(operands)).result

    with view.context, view.location, ir.InsertionPoint(view):
        wide = ir.IntegerType.get_signless(64)
        numbers = [create("torch_c.to_i64", wide, size) for size in sizes.owner.operands]
        shape = create(
            "tensor.from_elements", ir.RankedTensorType.get([len(numbers)], wide), *numbers
        )
        tensor = create("torch_c.to_builtin_tensor", _get_builtin_type(source), source)
        tensor = create("tensor.reshape", _get_builtin_type(view.result), tensor, shape)
        view.result.replace_all_uses_with(
            create("torch_c.from_builtin_tensor", view.result.type, tensor)
        )
    view.erase()


def _find_position(text: str) -> int | None:
    found = _LOCATION.search(text)
    return int(found[1]) if found else None


def _print_locations(module: Any) -> str:
    return str(module.get_asm(enable_debug_info=True, use_local_scope=True, large_resource_limit=0))


def _find_op(text: str, name: str) -> str | None:
    """The text from the first such op on."""
    found = re.search(name, text)
    return text[found.start() :] if found else None


def lower(excerpt: Excerpt, name: str, weights: Mapping[str, torch.Tensor]) -> Payload:
    """`weights` has the value of each node that has no inputs, and is not an argument."""
    context = ir.Context()
    torch_dialect.register_dialect(context)
    passes = PassManager.parse(_PIPELINE, context)
    # This loads the dialects that the passes make ops of.
    passes.run(ir.Module.parse("", context).operation)
    importer = fx_importer.FxImporter(context=context, hooks=_Weights())
    importer._cc = types = _Types(context, excerpt)
    graph = GraphModule(dict(weights), excerpt.graph).graph
    try:
        function = importer.import_stateless_graph(graph, func_name=name)
    except (AssertionError, KeyError, NotImplementedError, TypeError) as error:
        raise Refusal(f"torch-mlir cannot import it: {error}", types.latest) from None
    # PyTorch makes a constant of any size that is 1, so no dynamic size is broadcast.
    function.attributes["torch.assume_strict_symbolic_shapes"] = ir.UnitAttr.get(context)

    for op in list(function.regions[0].blocks[0].operations):
        if op.name == "torch.aten.view" and "?" in str(op.result.type):
            _lower_dynamic_view(op)

    module = importer.module.operation
    try:
        passes.run(module)
    except ir.MLIRError as error:
        # A constant may be blamed, though it is only left over from the op that failed.
        first = error.error_diagnostics[0]
        left = _find_op(_print_locations(module), r"torch\.(?:aten|prims|operator)[\w.]*")
        place = left if left and "torch.constant" in first.message else str(first.location)
        raise Refusal("torch-mlir cannot lower it", _find_position(place)) from None
    located = _print_locations(module)
    if left := _find_op(located, r"tm_tensor\.\w+"):
        raise Refusal(f"torch-mlir lowers it to {left.split()[0]}", _find_position(left))
    positions = list(map(_find_position, located.splitlines()))
    return Payload(module.get_asm(use_local_scope=not weights), positions)
