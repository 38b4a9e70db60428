#!/usr/bin/env python3
"""Results as a Markdown table and as an SVG chart. Prints the table of a results.json."""

import argparse
import math
from html import escape
from pathlib import Path
from statistics import geometric_mean

from plan import Json, read_versioned


def get_ratio(result: Json, rival: str) -> float | None:
    """The rival's time over Heddle's."""
    if not result.get(rival) or not result.get("heddle"):
        return None
    return float(result[rival]["median_us"] / result["heddle"]["median_us"])


def _number(value: float | None, decimals: int) -> str:
    return "-" if value is None else f"{value:.{decimals}f}"


def _time(timing: Json | None) -> str:
    return f"{timing['median_us']:.1f} ±{timing['spread']:.0%}" if timing else "-"


def _markdown(heading: list[str], rows: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(cells) + " |" for cells in [heading, ["---"] * len(heading), *rows]]


def _summarize(members: list[Json], rival: str) -> list[str]:
    ratios = [(ratio, r["name"]) for r in members if (ratio := get_ratio(r, rival))]
    if not ratios:
        return ["-", "-"]
    mean = f"{geometric_mean(ratio for ratio, _ in ratios):.3f}"
    if len(ratios) < len(members):
        mean += f" ({len(ratios)} of {len(members)} rows)"
    return [mean, "{:.3f} {}".format(*min(ratios))]


def _format_row(result: Json) -> list[str]:
    sizes = [result["sizes"][size] for size in "bmnk"]
    operations = 2 * math.prod(sizes) * (2 if result["epilogue"] == "swiglu" else 1)
    ours = result.get("heddle")
    shape = "×".join(map(str, sizes[sizes[0] == 1 :]))
    return [
        result["name"],
        f"{shape} {result['operands']} {result['layout']}",
        result["schedule"],
        _time(ours) if ours else "failed",
        _number(operations / ours["median_us"] / 1e6 if ours else None, 0),
        _time(result.get("vendor")),
        _number(get_ratio(result, "vendor"), 3),
        _time(result.get("triton")),
        _number(get_ratio(result, "triton"), 3),
    ]


def _list_notes(result: Json) -> list[str]:
    notes = []
    if result["error"]:
        notes.append(result["error"])
    elif not result.get("vendor"):
        notes.append(f"no baseline: {result['no_vendor']}")
    elif result.get("no_vendor"):
        notes.append(f"the baseline is {result['vendor']['library']}, not interleaved with Heddle")
    if result.get("no_triton"):
        notes.append(f"no Triton: {result['no_triton']}")
    return [f"- {result['name']}: {note.splitlines()[0]}" for note in notes]


def _describe_setting(results: list[Json]) -> str:
    devices = {result["device"] for result in results if "device" in result}
    rivals = {
        result[rival]["library"]
        for result in results
        for rival in ("vendor", "triton")
        if result.get(rival)
    }
    return "; ".join([*sorted(devices), *sorted(rivals)]) or "Nothing ran"


def format_table(results: list[Json]) -> str:
    groups: dict[str, list[Json]] = {}
    for result in results:
        groups.setdefault(result["group"], []).append(result)
    summary = _markdown(
        ["Group", "Geometric mean", "Worst row", "Beside Triton", "Worst row"],
        [[name, *_summarize(r, "vendor"), *_summarize(r, "triton")] for name, r in groups.items()],
    )
    rows = _markdown(
        [
            "Row",
            "Problem",
            "Schedule",
            "µs",
            "TFLOP/s",
            "Vendor, µs",
            "Ratio",
            "Triton, µs",
            "Ratio",
        ],
        [_format_row(result) for result in results],
    )
    method = (
        f"{_describe_setting(results)}. Times are medians ± the interquartile range, and a ratio is"
        " the rival's time over Heddle's. Triton is timed afterwards, not interleaved."
    )
    notes = [note for result in results for note in _list_notes(result)]
    return "\n\n".join("\n".join(part) for part in (summary, rows, [method], notes) if part) + "\n"


def draw_chart(results: list[Json]) -> str:
    """A bar for each row, from the vendor's speed to Heddle's, on a logarithmic axis."""
    left, width, top, pitch = 190, 600, 64, 18
    ratios = [ratio for result in results if (ratio := get_ratio(result, "vendor"))]
    low = max(math.floor(math.log2(min([0.5, *ratios]))), -3)
    high = math.ceil(math.log2(max([2, *ratios])))
    bottom = top + pitch * len(results)

    def place(ratio: float) -> float:
        return round(left + width * (min(max(math.log2(ratio), low), high) - low) / (high - low), 1)

    def text(x: float, y: float, words: str, anchor: str = "start") -> str:
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'

    shapes = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(10, 18, "Speed over the vendor library's: Heddle as a bar, Triton as a dot"),
        text(10, 34, _describe_setting(results)),
    ]
    for power in range(low, high + 1):
        x, color = place(2**power), "#ddd" if power else "#333"
        shapes.append(f'<path d="M{x} {top - 4}V{bottom}" stroke="{color}"/>')
        shapes.append(text(x, top - 8, f"{2**power:g}×", "middle"))
    for index, result in enumerate(results):
        y, ratio = top + pitch * index, get_ratio(result, "vendor")
        shapes.append(text(left - 10, y + 12, result["name"], "end"))
        shapes.append(text(left + width + 12, y + 12, _number(ratio, 2)))
        if ratio is None:
            continue
        start, end = sorted((place(1), place(ratio)))
        color = "#2a6fb0" if ratio >= 1 else "#d9822b"
        shapes.append(f'<path d="M{start} {y + 8}H{end}" stroke="{color}" stroke-width="12"/>')
        if over_triton := get_ratio(result, "triton"):
            shapes.append(f'<circle cx="{place(ratio / over_triton)}" cy="{y + 8}" r="3"/>')
    size = f'width="{left + width + 60}" height="{bottom + 10}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
    )
    return "\n".join([head, *shapes, "</svg>\n"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, nargs="+", help="a later file's rows replace others")
    parser.add_argument("--chart", type=Path, metavar="FILE.svg")
    arguments = parser.parse_args()
    merged = {r["name"]: r for path in arguments.results for r in read_versioned(path)["results"]}
    print(format_table(list(merged.values())), end="")
    if arguments.chart:
        arguments.chart.write_text(draw_chart(list(merged.values())))
