"""heddle-run's method, in PyTorch: rotating operands, graphs, and contenders that take turns."""

import math
import statistics
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch

from trial.plan import Json

ROTATED_BYTES = 200_000_000
SAMPLE_MICROSECONDS = 5000
WARM_UP_ROUNDS, ROUNDS = 10, 15

# Both take a payload's arguments. A call then takes a tensor for the result, which it fills unless
# it returns one of its own.
Call = Callable[..., object]
Exact = Callable[..., Any]


def draw_operands(kernel: Any) -> list[Any]:
    def draw(parameter: Any) -> Any:
        dtype = getattr(torch, parameter.dtype)
        if dtype.is_floating_point:
            return torch.randn(parameter.shape, device="cuda").to(dtype)
        if dtype == torch.int64 and len(parameter.shape) == 2:
            # A table of pages, which names each once.
            return torch.randperm(math.prod(parameter.shape), device="cuda").view(parameter.shape)
        if dtype == torch.int64:
            # Labels, which choose among the first input's columns.
            return torch.randint(kernel.inputs[0].shape[-1], parameter.shape, device="cuda")
        if dtype == torch.int32:
            # Where each expert's rows start, and the last one's end. Their numbers go as 1, 2, 3...
            steps = torch.arange(parameter.shape[0], device="cuda").cumsum(0)
            return (steps * kernel.inputs[0].shape[0] // steps[-1]).to(dtype)
        return torch.randint(-128, 128, parameter.shape, device="cuda", dtype=dtype)

    return [draw(parameter) for parameter in kernel.inputs + kernel.results]


def _draw_copies(draw: Callable[[], list[Any]]) -> list[list[Any]]:
    """Of the inputs and the result, so many that the inputs overflow the cache."""
    first = draw()
    more = math.ceil(ROTATED_BYTES / sum(tensor.nbytes for tensor in first[:-1])) - 1
    return [first, *(draw() for _ in range(more))]


@dataclass(frozen=True)
class Contender:
    call: Call
    # Its arguments, for each call of a turn.
    operands: list[list[Any]]
    # The norm of its result's error, over that of the result. A copy or a stand-in has none.
    error: float | None
    # Roughly, for one call on each copy of the operands.
    turn_us: float


class Track:
    """Copies of one row's operands, too many for the cache."""

    def __init__(
        self, kernel: Any, exact: Exact, adjust: Callable[[list[Any]], list[Any]] = list
    ) -> None:
        self._copies = _draw_copies(lambda: adjust(draw_operands(kernel)))
        self._wanted = exact(*(tensor.double() for tensor in self._copies[0][:-1]))

    def enter(self, call: Call) -> Contender:
        """Raises an ArithmeticError if the call computes another function than the row's."""
        result, wanted = self._copies[0][-1].zero_(), self._wanted
        returned = call(*self._copies[0])
        error = (returned if isinstance(returned, torch.Tensor) else result) - wanted
        allowed = (wanted.abs() + wanted.square().mean().sqrt()) / 16
        if wrong := int((~(error.abs() <= allowed)).sum()):
            raise ArithmeticError(f"{wrong} of {wanted.numel()} elements are far from f64's")
        return _time_roughly(call, self._copies, float(error.norm() / wanted.norm()))

    def enter_copy(self, copy: Call) -> Contender:
        """What it reads and writes adds up to the bytes of the row's inputs and result."""
        words = sum(tensor.nbytes for tensor in self._copies[0]) // 2 // 4
        pairs = [[torch.randn(words, device="cuda") for _ in range(2)] for _ in self._copies]
        copy(*pairs[0])
        return _time_roughly(copy, pairs, None)

    def enter_stand_in(self, call: Call, draw: Callable[[], list[Any]]) -> Contender:
        """It computes another function, of operands of its own, which `draw` gives."""
        copies = _draw_copies(draw)
        call(*copies[0])
        return _time_roughly(call, copies, None)

    def race(self, contenders: list[Contender]) -> list[Json]:
        turns = [math.ceil(SAMPLE_MICROSECONDS / each.turn_us) for each in contenders]
        graphs = [_record(x.call, x.operands, n) for x, n in zip(contenders, turns, strict=True)]
        timings = []
        for index, rounds in enumerate(_replay(graphs, WARM_UP_ROUNDS, ROUNDS)):
            samples = [time / (turns[index] * len(contenders[index].operands)) for time in rounds]
            lower, median, upper = statistics.quantiles(samples, method="inclusive")
            timing: Json = {"median_us": median, "spread": (upper - lower) / median}
            timings.append(timing | {"samples_us": samples, "norm_error": contenders[index].error})
        return timings


def _time_roughly(call: Call, operands: list[list[Any]], error: float | None) -> Contender:
    [samples] = _replay([_record(call, operands, 1)], 2, 5)
    return Contender(call, operands, error, statistics.median(samples))


def _record(call: Call, operands: list[list[Any]], turns: int) -> Any:
    graph = torch.cuda.CUDAGraph()
    # Holding the last results makes those that a call allocates rotate too.
    results: deque[object] = deque(maxlen=len(operands))
    with torch.cuda.graph(graph):
        for arguments in operands * turns:
            results.append(call(*arguments))
    return graph


def _replay(graphs: list[Any], warm_up: int, rounds: int) -> list[list[float]]:
    """For each graph, its microseconds in each round."""
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(rounds * len(graphs) + 1)]
    for graph in graphs * warm_up:
        graph.replay()
    marks[0].record()
    for graph, mark in zip(graphs * rounds, marks[1:], strict=True):
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    times = [marks[i].elapsed_time(marks[i + 1]) * 1000 for i in range(len(marks) - 1)]
    return [times[index :: len(graphs)] for index in range(len(graphs))]
