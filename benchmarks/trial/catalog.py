"""Every kernel that a trial tries on a target, from the tables, and the cases that try it."""

import csv
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path

from trial.attention import read_attention
from trial.layers import Layer, read_layers
from trial.mechanisms import read_mechanisms
from trial.payloads import Row, read_suite
from trial.plan import SANITIZERS, Case, Json
from trial.quantized import Quantized, read_quantized

TABLES = Path(__file__).absolute().parent.parent
ROOT = TABLES.parent
LADDERS = {"sm_90a": "ladder", "sm_100a": "blackwell", "sm_103a": "blackwell"}


@dataclass(frozen=True)
class Kernel:
    name: str
    cases: list[Case]
    payload: str
    schedule: str | None = None
    # For `heddle compile`.
    options: list[str] = field(default_factory=list)
    # For its manifest, where the vendor's library has an epilogue that the compiler cannot name.
    problem: Json | None = None
    # Whether its bundle has samples of the right outputs.
    has_checks: bool = True


def _find_stage(judge: str) -> str:
    if judge in SANITIZERS:
        return "sanitizer"
    return "mechanisms" if judge == "verify" or judge.startswith("numbers.") else "interfaces"


def _list_mechanisms(table: Path, target: str) -> Iterator[Kernel]:
    for row in read_mechanisms(table, target):
        judges = row.judges.split() or ["verify"]
        cases = []
        for judge in judges:
            name = row.name if judge == "verify" else f"{row.name}:{judge}"
            after = row.name if judge != "verify" and "verify" in judges else row.after
            if judge not in SANITIZERS or target.startswith("sm_"):
                cases.append(Case(_find_stage(judge), name, row.name, judge, after=after or None))
        try:
            payload, options = row.write_payload(table.parent / "kernels")
        except (OSError, ValueError) as error:
            sys.exit(f"error: {table}: cannot make the payload of '{row.name}': {error}")
        yield Kernel(row.name, cases, payload, row.write_schedule(), options)


def _list_draws(count: int, target: str) -> Iterator[Kernel]:
    if count <= 0:
        return
    script = ROOT / "tests/property/Inputs/draws.py"
    with tempfile.TemporaryDirectory() as folder:
        words = ["--seeds", f"0:{count}", "--targets", target, "--keep", folder, "--list"]
        for line in subprocess.check_output([sys.executable, "-B", script, *words]).splitlines():
            drawn = json.loads(line)
            name = f"draw-{drawn['seed']}"
            schedule = Path(drawn["schedule"]).read_text() if drawn["schedule"] else None
            cases = [Case("draws", name, name, "verify")]
            yield Kernel(
                name, cases, Path(drawn["payload"]).read_text(), schedule, drawn["options"]
            )


def _list_timed_cases(group: str, name: str, work: Json) -> list[Case]:
    ours = Case("suite", name, name, "bench", group, work)
    return [ours] if group == "ladder" else [ours, replace(ours, stage="rivals", judge="rivals")]


def _time_row(row: Row, schedule: Path | None) -> Kernel:
    work = {
        "problem": row.description,
        "operations": row.operations,
        "schedule": schedule.name if schedule else "default",
        "row": asdict(row),
    }
    cases = _list_timed_cases(row.group, row.name, work)
    if schedule:
        return Kernel(row.name, cases, row.payload(), schedule.read_text(), [], row.problem)
    return Kernel(row.name, cases, row.payload(), None, row.knobs, row.problem)


def _list_exports(table: Path) -> Iterator[Kernel]:
    with table.open(encoding="utf-8") as file:
        for cells in csv.DictReader(file, delimiter="\t"):
            name, operations = cells["name"], int(cells["operations"])
            work = {"problem": cells["problem"], "operations": operations, "schedule": "default"}
            payload = (table.parent / "kernels" / f"{name}.mlir").read_text()
            judge = cells.get("judge", "reference")
            if judge == "reference":
                yield Kernel(name, _list_timed_cases(cells["group"], name, work), payload)
            elif judge == "pytorch":
                # The reference is too slow for a whole model, so only `rivals` verifies it.
                race = Case(
                    "rivals", name, name, "rivals", cells["group"], work | {"is_model": True}
                )
                yield Kernel(name, [race], payload, has_checks=False)
            else:
                sys.exit(f"error: {table}: 'judge' takes reference or pytorch, not '{judge}'")


def _time_layer(layer: Layer, schedule: Path | None) -> Kernel:
    work = {
        "problem": layer.description,
        "operations": layer.operations,
        "schedule": schedule.name if schedule else "default",
        type(layer).__name__.lower(): asdict(layer),
    }
    cases = _list_timed_cases(layer.group, layer.name, work)
    return Kernel(layer.name, cases, layer.payload(), schedule.read_text() if schedule else None)


def _find_schedule(tuned: Path | None, name: str) -> Path | None:
    return next(tuned.glob(f"{name}.mlir"), None) if tuned else None


def _list_layers(layers: list[Layer], tuned: Path | None) -> Iterator[Kernel]:
    for layer in layers:
        is_tuned = isinstance(layer, Quantized)
        yield _time_layer(layer, _find_schedule(tuned, layer.name) if is_tuned else None)


def list_layers(tables: Path) -> list[Layer]:
    return [
        *(layer for table in tables.glob("layers.tsv") for layer in read_layers(table)),
        *(layer for table in tables.glob("attention.tsv") for layer in read_attention(table)),
        *(layer for table in tables.glob("quantized.tsv") for layer in read_quantized(table)),
    ]


def read_rows(tables: Path) -> list[Row]:
    paths = (tables / name for name in ("suite.tsv", "models.tsv"))
    return [row for path in paths if path.exists() for row in read_suite(path)]


def _list_products(rows: list[Row], tuned: Path | None, target: str) -> Iterator[Kernel]:
    for row in rows:
        yield _time_row(row, _find_schedule(tuned, row.name) if row.group != "models" else None)
    for square in (row for row in rows if row.name == "square-4k" and target in LADDERS):
        for rung in sorted((ROOT / "schedules" / LADDERS[target]).glob("*.mlir")):
            yield _time_row(replace(square, group="ladder", name=f"ladder-{rung.stem}"), rung)


def list_kernels(target: str, tables: Path, draws: int, tuned: Path | None) -> list[Kernel]:
    """Of the `tables`, only mechanisms.txt must exist. `tuned` has schedules for some rows."""
    kernels = [
        *_list_mechanisms(tables / "mechanisms.txt", target),
        *_list_draws(draws, target),
        *(kernel for table in tables.glob("exports.tsv") for kernel in _list_exports(table)),
        *_list_products(read_rows(tables), tuned, target),
        *_list_layers(list_layers(tables), tuned),
    ]
    for name, count in Counter(kernel.name for kernel in kernels).items():
        if count > 1:
            sys.exit(f"error: {count} rows are called '{name}'; give each a name of its own")
    return kernels
