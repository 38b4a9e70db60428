"""Times Triton and PyTorch by heddle-run's method, and prints a line of JSON for each row.

run.py calls `rivals.py compile|baseline|all ROW...`, in a process that it can lose.
"""

import contextlib
import json
import math
import statistics
import sys
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from payloads import EPILOGUES, Row
from plan import Json, read_entries

TYPES = {
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "tf32": torch.float32,
    "f8e4m3": torch.float8_e4m3fn,
    "i8": torch.int8,
    "i32": torch.int32,
}
ROTATED_BYTES = 200_000_000
SAMPLE_MICROSECONDS = 5000

# By name. A and B are views of [batch, M, K] and [batch, K, N], and `d` is the result.
Operands = dict[str, Any]
Call = Callable[[Operands], object]


def draw_operands(row: Row) -> Operands:
    def draw(letters: str, element: str, layout: str = "n") -> Any:
        if layout == "t":
            return draw(letters[0] + letters[:0:-1], element).mT
        shape = [row.sizes[letter] for letter in letters]
        if element in ("i8", "i32"):
            return torch.randint(-128, 128, shape, device="cuda", dtype=TYPES[element])
        return torch.randn(shape, device="cuda").to(TYPES[element])

    operands = {"a": draw("bmk", row.operands, row.layout[0]), "d": draw("bmn", row.result)}
    for name in ["b", "b2"] if row.epilogue == "swiglu" else ["b"]:
        operands[name] = draw("bkn", row.operands, row.layout[1])
    for name, at in EPILOGUES[row.epilogue][0].items():
        operands[name] = draw(at if at == "n" else "b" + at, row.result)
    return operands


def rotate(row: Row) -> list[Operands]:
    first = draw_operands(row)
    size = sum(x.numel() * x.element_size() for name, x in first.items() if name != "d")
    return [first, *(draw_operands(row) for _ in range(math.ceil(ROTATED_BYTES / size) - 1))]


def compute_exactly(row: Row, operands: Operands) -> Any:
    a = operands["a"].double()
    x = a @ operands["b"].double()
    for name in EPILOGUES[row.epilogue][0]:
        x += operands[name]
    if row.epilogue == "swiglu":
        return torch.nn.functional.silu(x) * (a @ operands["b2"].double())
    return torch.nn.functional.gelu(x, approximate="tanh") if row.epilogue == "bias_gelu" else x


def verify(call: Call, operands: Operands, wanted: Any) -> None:
    """Shows that a rival computes the row's function. How well it rounds is its own affair."""
    operands["d"].zero_()
    call(operands)
    allowed = (wanted.abs() + wanted.square().mean().sqrt()) / 16
    if not bool(((operands["d"] - wanted).abs() <= allowed).all()):
        raise ArithmeticError("wrong result")


def record(call: Call, copies: list[Operands], turns: int) -> Any:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for operands in copies * turns:
            call(operands)
    return graph


def replay(graph: Any, warm_up: int, rounds: int) -> list[float]:
    """The microseconds of each round."""
    marks = [torch.cuda.Event(enable_timing=True) for _ in range(rounds + 1)]
    for _ in range(warm_up):
        graph.replay()
    marks[0].record()
    for mark in marks[1:]:
        graph.replay()
        mark.record()
    torch.cuda.synchronize()
    return [marks[i].elapsed_time(marks[i + 1]) * 1000 for i in range(rounds)]


def time_fastest(calls: dict[str, Call], copies: list[Operands], wanted: Any) -> Json:
    """Raises the first failure, if every call fails."""
    turn_times, failures = {}, []
    for name, call in calls.items():
        try:
            verify(call, copies[0], wanted)
            turn_times[name] = statistics.median(replay(record(call, copies, 1), 2, 5))
        except Exception as error:
            failures.append(error)
    if not turn_times:
        raise failures[0]
    best = min(turn_times, key=lambda name: turn_times[name])
    turns = math.ceil(SAMPLE_MICROSECONDS / turn_times[best])
    count = turns * len(copies)
    # As many replays as two contenders get from heddle-run, for the same heat.
    samples = [time / count for time in replay(record(calls[best], copies, turns), 20, 30)]
    lower, median, upper = statistics.quantiles(samples, method="inclusive")
    return {
        "choice": best,
        "median_us": median,
        "spread": (upper - lower) / median,
        "calls_per_sample": count,
        "samples_us": samples,
        "failed_choices": [repr(error)[:300] for error in failures],
    }


def list_swiglu_calls() -> dict[str, Call]:
    def swiglu(gate: Callable[[Any, Any, Any], object], x: Operands) -> None:
        gate(x["a"][0] @ x["b"][0], x["a"][0] @ x["b2"][0], x["d"][0])

    def gate_eagerly(x: Any, y: Any, out: Any) -> None:
        torch.mul(torch.nn.functional.silu(x), y, out=out)

    calls: dict[str, Call] = {"two elementwise kernels": partial(swiglu, gate_eagerly)}
    if find_spec("triton"):
        from triton_matmul import gate

        calls["one elementwise kernel"] = partial(swiglu, gate)
    return calls


def measure(row: Row, uses_triton: bool) -> Json:
    copies = rotate(row)
    wanted = compute_exactly(row, copies[0])
    answer: Json = {"name": row.name}
    if row.epilogue == "swiglu":
        try:
            timing = time_fastest(list_swiglu_calls(), copies, wanted)
            answer["vendor"] = {"library": f"PyTorch {torch.__version__}", **timing}
        except Exception as error:
            answer["no_vendor"] = repr(error)
    if uses_triton:
        try:
            from triton_matmul import LIBRARY, list_calls

            answer["triton"] = {"library": LIBRARY, **time_fastest(list_calls(row), copies, wanted)}
        except Exception as error:
            answer["no_triton"] = repr(error)
    return answer


def fill_cache(row: Row) -> None:
    from triton_matmul import list_calls

    operands = draw_operands(row)
    for call in list_calls(row).values():
        # `measure` meets the same failure, and reports it.
        with contextlib.suppress(Exception):
            call(operands)


def main(mode: str, *names: str) -> None:
    for name in names:
        row = Row(**read_entries(Path(__file__).parent, [name])[0]["row"])
        if mode == "compile":
            fill_cache(row)
        else:
            print(json.dumps(measure(row, mode == "all")), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
