"""python -m trial.rivals compile|baseline|all BUNDLE...: prints a line of JSON for each row.

`compile` only fills Triton's cache, and `baseline` leaves Triton's product out.
"""

import contextlib
import json
import sys
import traceback
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import heddle
import torch

from trial.payloads import Row
from trial.plan import Json, read_plan
from trial.rivals import pytorch
from trial.rivals.timing import Call, Contender, Track, draw_operands


def list_triton_calls(row: Row | None, target: str) -> tuple[str, dict[str, Call]]:
    if row is None or not find_spec("triton"):
        return "Triton", {}
    from trial.rivals.triton_matmul import LIBRARY, Product, list_configurations

    multiprocessors = torch.cuda.get_device_properties(0).multi_processor_count
    choices = list_configurations(row, target)
    return LIBRARY, {repr(each): Product(row, each, target, multiprocessors) for each in choices}


def fill_cache(kernel: Any, row: Row | None) -> None:
    operands = draw_operands(kernel)
    for call in list_triton_calls(row, kernel.target)[1].values():
        # `measure` meets the same failure, and reports it.
        with contextlib.suppress(Exception):
            call(*operands)


def enter_fastest(track: Track, calls: dict[str, Call]) -> tuple[Contender | None, Json]:
    """Also gives the choice, and why any others failed."""
    entered, failures = {}, {}
    for choice, call in calls.items():
        try:
            entered[choice] = track.enter(call)
        except Exception as error:
            failures[choice] = f"{type(error).__name__}: {' '.join(str(error).split())[-300:]}"
    best = min(entered, key=lambda choice: entered[choice].turn_us, default="")
    return entered.get(best), {"choice": best, "failed_choices": failures}


def measure(kernel: Any, name: str, row: Row | None, uses_triton: bool) -> Json:
    exact, baselines = pytorch.describe(name, row)
    track = Track(kernel, exact)
    contenders = [track.enter(lambda *tensors: kernel(*tensors[:-1], out=tensors[-1]))]
    rivals, notes = {"vendor": (f"PyTorch {torch.__version__}", baselines)}, []
    if uses_triton and not find_spec("triton"):
        notes.append("there is no Triton")
    elif uses_triton:
        try:
            rivals["triton"] = list_triton_calls(row, kernel.target)
        except ImportError as error:
            notes.append(f"this Triton is too old: {error}")

    answer: Json = {}
    for key, (library, calls) in rivals.items():
        fastest, details = enter_fastest(track, calls)
        if fastest:
            contenders.append(fastest)
            answer[key] = {"library": library, **details}
        elif calls:
            notes.append(f"{library} failed: {next(iter(details['failed_choices'].values()))}")
    ours, *theirs = track.race(contenders)
    for rival, timing in zip(answer.values(), theirs, strict=True):
        rival.update(timing, heddle_us=ours["median_us"])
    return answer | {"heddle": ours, "notes": notes}


def main(mode: str, *bundles: str) -> None:
    works = {case.name: case.work for case in read_plan(Path.cwd())[1] if case.work}
    for bundle in map(Path, bundles):
        answer: Json = {"label": bundle.name}
        row = Row(**works[bundle.name]["row"]) if "row" in works[bundle.name] else None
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
