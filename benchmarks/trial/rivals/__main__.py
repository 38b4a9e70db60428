"""python -m trial.rivals compile|baseline|all BUNDLE...: prints a line of JSON for each row.

`compile` only fills Triton's cache. `baseline` leaves out what needs Triton.
"""

import contextlib
import json
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import heddle
import torch

from trial.attention import Attention
from trial.layers import Convolution, Layer, Reduction
from trial.payloads import Row
from trial.plan import Json, read_plan
from trial.quantized import Quantized
from trial.rivals import (
    pytorch,
    pytorch_attention,
    pytorch_layers,
    pytorch_models,
    pytorch_quantized,
)
from trial.rivals.timing import Call, Contender, Exact, Track, draw_operands

PYTORCH = f"PyTorch {torch.__version__}"


@dataclass(frozen=True)
class Rival:
    library: str
    # The fastest of these races.
    calls: dict[str, Call]
    enter: Callable[[Track, Call], Contender] = Track.enter


def read_row(work: Json) -> Row | Layer | None:
    """None for a row of exports.tsv."""
    for kind in (Row, Reduction, Convolution, Attention, Quantized):
        if (key := kind.__name__.lower()) in work:
            row: Row | Layer = kind(**work[key])
            return row
    return None


def describe(name: str, row: Row | Layer | None) -> tuple[Exact, dict[str, Rival]]:
    """The row's function, and the rivals that need no Triton, by their keys in a result."""
    copy = Rival(PYTORCH, pytorch_layers.COPIES, Track.enter_copy)
    if isinstance(row, Reduction):
        return pytorch_layers.get_exact(row), {"vendor": copy}
    if isinstance(row, Convolution):
        cudnn = Rival(PYTORCH, pytorch_layers.list_cudnn_calls(row))
        return pytorch_layers.get_exact(row), {"vendor": cudnn}
    if isinstance(row, Attention):
        sdpa = Rival(PYTORCH, pytorch_attention.list_sdpa_calls(row))
        rivals = {"vendor": copy, "pytorch": sdpa} if row.is_decoding else {"vendor": sdpa}
        return partial(pytorch_attention.compute_exactly, row), rivals
    if isinstance(row, Quantized):
        draw = partial(pytorch_quantized.draw_plain_operands, row)
        calls = pytorch_quantized.list_plain_calls(row)
        plain = Rival(PYTORCH, calls, partial(Track.enter_stand_in, draw=draw))
        return pytorch_quantized.get_exact(row), {"vendor": plain}
    if name in pytorch_models.MODELS:
        return pytorch_models.MODELS[name], {}
    exact, baselines = pytorch.describe(name, row)
    return exact, {"vendor": Rival(PYTORCH, baselines)}


def list_triton_rivals(row: Row | Layer | None, target: str) -> dict[str, Rival]:
    """Those that need Triton, by their keys in a result."""
    if isinstance(row, Reduction):
        return {"pytorch": Rival(PYTORCH, pytorch_layers.list_compiled_calls(row))}
    if isinstance(row, Attention) and pytorch_attention.needs_flex(row) and not row.page:
        flex = Rival(PYTORCH, pytorch_attention.list_flex_calls(row))
        return {"pytorch" if row.is_decoding else "vendor": flex}
    if not isinstance(row, Row | Quantized):
        return {}
    from trial.rivals import triton_quantized
    from trial.rivals.triton_matmul import LIBRARY, Product, list_configurations

    if isinstance(row, Quantized):
        return {"triton": Rival(LIBRARY, triton_quantized.list_calls(row, target))}
    multiprocessors = torch.cuda.get_device_properties(0).multi_processor_count
    choices = list_configurations(row, target)
    calls = {repr(each): Product(row, each, target, multiprocessors) for each in choices}
    return {"triton": Rival(LIBRARY, dict(calls))}


def fill_cache(kernel: Any, row: Row | Layer | None) -> None:
    operands = draw_operands(kernel)
    for rival in list_triton_rivals(row, kernel.target).values():
        for call in rival.calls.values():
            # `measure` meets the same failure, and reports it.
            with contextlib.suppress(Exception):
                call(*operands)


def enter_fastest(track: Track, rival: Rival) -> tuple[Contender | None, Json]:
    """Also gives the choice, and why any others failed."""
    entered, failures = {}, {}
    for choice, call in rival.calls.items():
        try:
            entered[choice] = rival.enter(track, call)
        except Exception as error:
            failures[choice] = f"{type(error).__name__}: {' '.join(str(error).split())[-300:]}"
    best = min(entered, key=lambda choice: entered[choice].turn_us, default="")
    return entered.get(best), {"choice": best, "failed_choices": failures}


def measure(kernel: Any, name: str, row: Row | Layer | None, uses_triton: bool) -> Json:
    exact, rivals = describe(name, row)
    is_model = name in pytorch_models.MODELS
    track = Track(kernel, exact, pytorch_models.initialize if is_model else list)
    contenders = [track.enter(lambda *tensors: kernel(*tensors[:-1], out=tensors[-1]))]
    notes = []
    if uses_triton and not find_spec("triton"):
        notes.append("there is no Triton")
    elif uses_triton and is_model:
        # Not in `fill_cache`: autotuning needs the GPU to itself.
        rivals["vendor"] = Rival(PYTORCH, pytorch_models.list_compiled_calls(name))
    elif uses_triton:
        try:
            rivals |= list_triton_rivals(row, kernel.target)
        except ImportError as error:
            notes.append(f"this Triton is too old: {error}")

    answer: Json = {}
    for key, rival in rivals.items():
        fastest, details = enter_fastest(track, rival)
        if fastest:
            contenders.append(fastest)
            answer[key] = {"library": rival.library, **details}
        elif rival.calls:
            failure = next(iter(details["failed_choices"].values()))
            notes.append(f"{rival.library} failed: {failure}")
    ours, *theirs = track.race(contenders)
    for entry, timing in zip(answer.values(), theirs, strict=True):
        entry.update(timing, heddle_us=ours["median_us"])
    return answer | {"heddle": ours, "notes": notes}


def main(mode: str, *bundles: str) -> None:
    works = {case.name: case.work for case in read_plan(Path.cwd())[1] if case.work}
    for bundle in map(Path, bundles):
        answer: Json = {"label": bundle.name}
        row = read_row(works[bundle.name])
        try:
            if not torch.cuda.is_available():
                answer["absent"] = "this PyTorch sees no GPU"
            elif mode == "compile":
                fill_cache(heddle.load(bundle), row)
            else:
                answer |= measure(heddle.load(bundle), bundle.name, row, mode == "all")
        except torch.cuda.OutOfMemoryError:
            answer["absent"] = "the GPU has too little memory for the result in f64"
        except Exception as error:
            answer["error"] = f"{error!r}\n{traceback.format_exc(limit=-3)}"
        print(json.dumps(answer), flush=True)
        # After a kernel's fault, nothing more works in this process.
        if answer.get("error"):
            return


if __name__ == "__main__":
    main(*sys.argv[1:])
