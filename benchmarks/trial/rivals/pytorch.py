"""Each row's function in PyTorch: in f64 to judge by, and as a baseline."""

from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import Any

import torch
from torch.nn.functional import gelu, silu

from trial.payloads import Row
from trial.rivals.timing import Call, Exact

# Writes silu(x) times y into its third argument.
Gate = Callable[[Any, Any, Any], object]


def _orient(row: Row, a: Any, *weights: Any) -> list[Any]:
    """As A[M,K] and B[K,N]."""
    ta, tb = (letter == "t" for letter in row.layout)
    return [a.mT if ta else a, *(b.mT if tb else b for b in weights)]


def _compute_row(row: Row, *arguments: Any) -> Any:
    if row.epilogue == "swiglu":
        a, b, b2 = _orient(row, *arguments)
        return silu(a @ b) * (a @ b2)
    a, b = _orient(row, *arguments[:2])
    x = sum(arguments[2:], a @ b)
    return gelu(x, approximate="tanh") if row.epilogue == "bias_gelu" else x


def _run_swiglu(row: Row, gate: Gate, *tensors: Any) -> None:
    a, b, b2 = _orient(row, *tensors[:3])
    gate(a @ b, a @ b2, tensors[3])


def _compute_swiglu_block(x: Any, w_gate: Any, w_up: Any, w_down: Any) -> Any:
    return x + (silu(x @ w_gate.T) * (x @ w_up.T)) @ w_down.T


def _run_swiglu_block(gate: Gate, x: Any, w_gate: Any, w_up: Any, w_down: Any, out: Any) -> None:
    hidden = x[0] @ w_gate.T
    gate(hidden, x[0] @ w_up.T, hidden)
    torch.addmm(x[0], hidden, w_down.T, out=out[0])


def _list_gated(run: Callable[..., None]) -> dict[str, Call]:
    def gate_eagerly(x: Any, y: Any, out: Any) -> None:
        torch.mul(silu(x), y, out=out)

    calls: dict[str, Call] = {"with the gate in two kernels": partial(run, gate_eagerly)}
    if find_spec("triton"):
        from trial.rivals.triton_matmul import gate

        calls["with the gate in one kernel"] = partial(run, gate)
    return calls


def describe(name: str, row: Row | None) -> tuple[Exact, dict[str, Call]]:
    """The function of a row of the suite or of exports.tsv, and its baselines by their names."""
    if row is None:
        exact, run = EXPORTS[name]
        return exact, _list_gated(run)
    baselines = _list_gated(partial(_run_swiglu, row)) if row.epilogue == "swiglu" else {}
    return partial(_compute_row, row), baselines


EXPORTS = {"swiglu-block": (_compute_swiglu_block, _run_swiglu_block)}
