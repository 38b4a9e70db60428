"""`torch.compile(model, backend="heddle")`.

AOTAutograd gives a graph of ATen's operators, and another for the backward pass. Each is cut into
parts, equal parts are compiled once, and the graph then calls those in place of their nodes.
"""

from __future__ import annotations

import functools
import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd
from torch.fx import GraphModule, Node

from heddle._compiler import Source
from heddle._errors import CompileError, CompileWarning
from heddle.torch import _report
from heddle.torch._attention import spell_out_attention
from heddle.torch._call import find_gpu
from heddle.torch._decompositions import get_table
from heddle.torch._nodes import find_line, name_op
from heddle.torch._partition import Partition
from heddle.torch._stitch import stitch
from heddle.torch._support import computes_nothing, find_obstacles
from heddle.torch._units import Refused, compile_units, lower_parts

_SIMULATED_TARGET = "sm_90a"


@dataclass(frozen=True)
class Options:
    target: str = field(default_factory=lambda: find_gpu() or _SIMULATED_TARGET)
    fallback: bool = True
    schedules: Mapping[str, Source] = field(default_factory=dict)


def _read_options(given: Mapping[str, Any]) -> Options:
    known = [each.name for each in fields(Options)]
    for name in given.keys() - known:
        raise ValueError(f"the back end has no option {name!r}; it has {', '.join(known)}")
    options = Options(**{name: value for name, value in given.items() if value is not None})
    if not isinstance(options.fallback, bool):
        raise TypeError(f"fallback must be True or False, not {options.fallback!r}")
    if not isinstance(options.schedules, Mapping):
        raise TypeError("schedules must map modules to scripts, as {'layers.*.mlp': 'mlp.mlir'}")
    return options


def _check_may_stay(left: Mapping[Node, str], options: Options) -> None:
    """A copy into one of the graph's inputs is PyTorch's own way to hand back a result."""
    for node, reason in left.items():
        if not options.fallback and node.target is not torch.ops.aten.copy_.default:
            raise CompileError(
                f"{find_line(node)}: cannot compile {name_op(node)}: {reason}; "
                "with the option fallback=True it stays with PyTorch"
            )


def _compile_graph(kind: str, options: Options, module: GraphModule, _: Sequence[Any]) -> Any:
    start = time.monotonic()
    obstacles = find_obstacles(module.graph)
    schedules = {} if kind == "backward" else options.schedules
    while True:
        partition = Partition(module.graph, obstacles.keys(), list(schedules))
        updates = {part.update for part in partition.parts}
        left = {
            x: why for x, why in obstacles.items() if not computes_nothing(x) and x not in updates
        }
        _check_may_stay(left, options)
        try:
            units = lower_parts(partition)
            compile_units(units, options.target, schedules)
            break
        except Refused as refused:
            obstacles |= refused.reasons
    for pattern in schedules.keys() - {part.pattern for part in partition.parts}:
        message = f"no module of this graph matches '{pattern}', so its schedule is not used"
        warnings.warn(message, CompileWarning, stacklevel=1)
    seconds = time.monotonic() - start
    _report.record(f"{kind}, for {options.target}, in {seconds:.1f} s", units, left)
    return make_boxed_func(stitch(module, units, obstacles.keys()).forward)


def backend(
    module: GraphModule,
    inputs: Sequence[Any],
    options: Mapping[str, Any] | None = None,
    **rest: Any,
) -> Any:
    if "mode" in rest:
        raise ValueError(f"the back end has no modes, such as {rest['mode']!r}; it takes options")
    chosen = _read_options(options or {})
    trace = aot_autograd(
        inference_compiler=functools.partial(_compile_graph, "inference", chosen),
        fw_compiler=functools.partial(_compile_graph, "forward", chosen),
        bw_compiler=functools.partial(_compile_graph, "backward", chosen),
        decompositions=get_table(),
        keep_inference_input_mutations=True,
    )
    with spell_out_attention():
        return trace(module, inputs)
