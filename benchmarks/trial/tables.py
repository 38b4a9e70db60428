"""A results.json as Markdown tables."""

import csv
from collections import Counter
from pathlib import Path
from statistics import geometric_mean

from trial.page import escape, format_table
from trial.plan import STAGES, Json
from trial.results import get_status, join

FLOORS = Path(__file__).absolute().parent.parent / "floors.tsv"
# The floors are set for this target alone.
FLOORS_TARGET = "sm_90a"
# By their keys in a result: the baseline, Triton, and PyTorch where the baseline is a copy.
RIVALS = ("vendor", "triton", "pytorch")


def list_timed(results: list[Json]) -> list[Json]:
    """Each result of the suite, with the rivals that were timed beside the same build. A model
    has only its race."""
    by_key, rows = join(results), []
    for result in results:
        if result["stage"] == "suite":
            rivals = by_key.get(("rivals", result["name"]), {})
            if rivals.get("fingerprint") != result["fingerprint"]:
                rivals = {}
            keys = (*RIVALS, "notes", "error")
            row = result | {key: rivals[key] for key in keys if rivals.get(key)}
            rows.append(row | {"heddle": None} if row["error"] else row)
        elif result["stage"] == "rivals" and result["work"].get("is_model"):
            reason = result.get("absent") or "torch.compile did not run"
            rows.append(result | {"no_vendor": reason})
    return rows


def get_ratio(row: Json, rival: str) -> float | None:
    """The rival's time over Heddle's in the same race."""
    if not row.get(rival) or not row.get("heddle"):
        return None
    return float(row[rival]["median_us"] / row[rival].get("heddle_us", row["heddle"]["median_us"]))


def format_number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def _format_time(timing: Json | None) -> str:
    return f"{timing['median_us']:.1f} ±{timing['spread']:.0%}" if timing else "-"


def describe_setting(document: Json) -> str:
    rows = list_timed(document["results"])
    rivals = {row[key]["library"] for row in rows for key in RIVALS if row.get(key)}
    return "; ".join([document["device"] or "No GPU", *sorted(rivals)])


def _summarize_group(name: str, rows: list[Json], floors: dict[str, str]) -> list[str]:
    cells, verdict = [name], "-"
    for rival in RIVALS:
        ratios = [(ratio, row["name"]) for row in rows if (ratio := get_ratio(row, rival))]
        mean = geometric_mean(ratio for ratio, _ in ratios) if ratios else None
        part = f" ({len(ratios)} of {len(rows)} rows)" if 0 < len(ratios) < len(rows) else ""
        worst = "{:.3f} {}".format(*min(ratios)) if ratios else "-"
        if rival != "vendor":
            cells += [format_number(mean, 3) + part, worst]
            continue
        if floors and mean:
            is_met = mean >= float(floors["mean"]) and min(ratios)[0] >= float(floors["worst"] or 0)
            verdict = "no" if not is_met else "incomplete" if part else "yes"
        cells += [format_number(mean, 3) + part, floors.get("mean", "-")]
        cells += [worst, floors.get("worst") or "-", verdict]
    return cells


def format_floors(document: Json) -> str:
    with FLOORS.open(encoding="utf-8") as file:
        floors = {cells["group"]: cells for cells in csv.DictReader(file, delimiter="\t")}
    if document["target"] != FLOORS_TARGET:
        floors = {}
    groups: dict[str, list[Json]] = {}
    for row in list_timed(document["results"]):
        if row["group"] != "ladder":
            groups.setdefault(row["group"], []).append(row)
    heading = ["Group", "Geometric mean", "Floor", "Worst row", "Floor", "Met"]
    table = format_table(
        [*heading, "Beside Triton", "Worst row", "Beside PyTorch", "Worst row"],
        [_summarize_group(name, rows, floors.get(name, {})) for name, rows in groups.items()],
    )
    return f"{escape(describe_setting(document))}.\n\n{table}"


def _format_row(row: Json) -> list[str]:
    ours, work = row.get("heddle"), row["work"]
    rate = work["operations"] / ours["median_us"] / 1e6 if ours and work["operations"] else None
    return [
        row["name"],
        work["problem"],
        work["schedule"],
        _format_time(ours) if ours else "failed",
        format_number(rate, 0),
        *(
            cell
            for rival in RIVALS
            for cell in (_format_time(row.get(rival)), format_number(get_ratio(row, rival), 3))
        ),
    ]


def _list_notes(row: Json) -> list[str]:
    notes = list(row.get("notes", []))
    if row["error"]:
        notes.append(row["error"])
    elif not row.get("vendor"):
        notes.append(f"no baseline: {row['no_vendor']}")
    elif row.get("no_vendor"):
        notes.append(f"the baseline is {row['vendor']['library']}, {row['vendor']['choice']}")
    if row.get("pytorch"):
        notes.append(f"PyTorch's time is that of {row['pytorch']['choice']}")
    return [f"- {escape(row['name'])}: {escape(note.splitlines()[0])}" for note in notes]


def format_timings(document: Json, is_ladder: bool) -> str:
    rows = [r for r in list_timed(document["results"]) if (r["group"] == "ladder") == is_ladder]
    heading = ["Row", "Problem", "Schedule", "µs", "TFLOP/s", "Baseline, µs", "Ratio"]
    table = [
        [*heading, "Triton, µs", "Ratio", "PyTorch, µs", "Ratio"],
        *map(_format_row, rows),
    ]
    if is_ladder:
        table = [[cells[0].removeprefix("ladder-"), *cells[3:7]] for cells in table]
    notes = "\n".join(note for row in rows for note in _list_notes(row))
    return f"{format_table(table[0], table[1:])}\n\n{notes}".strip()


def format_checks(document: Json) -> str:
    counts = Counter((result["stage"], get_status(result)) for result in document["results"])
    table = format_table(
        ["Stage", "Passed", "Failed", "Passed over"],
        [
            [stage, *(str(counts[stage, status]) for status in ("passed", "failed", "absent"))]
            for stage in STAGES
        ],
    )
    failures = [
        f"- {escape(result['name'])}: {escape(result['error'].splitlines()[0])}"
        for result in document["results"]
        if result["error"]
    ]
    return "\n".join([table, "", *failures]).strip()


def format_regions(document: Json) -> dict[str, str]:
    """By the names that docs/performance.md marks them with."""
    return {
        "checks": format_checks(document),
        "floors": format_floors(document),
        "timings": format_timings(document, is_ladder=False),
        "ladder": format_timings(document, is_ladder=True),
    }


def format_report(document: Json) -> str:
    method = (
        "Times are medians ± the interquartile range. A ratio is the rival's time over Heddle's,"
        " where the two took turns on the GPU."
    )
    return "\n\n".join([*format_regions(document).values(), method]) + "\n"
