"""A results.json as an SVG chart."""

import math
from html import escape

from trial.plan import Json
from trial.tables import describe_setting, format_number, get_ratio, list_timed


def draw_chart(document: Json) -> str:
    """A bar for each row, from the baseline's speed to Heddle's, on a logarithmic axis."""
    results = [row for row in list_timed(document["results"]) if row["group"] != "ladder"]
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
        text(10, 18, "Speed over the baseline's: Heddle as a bar, Triton as a dot"),
        text(10, 34, describe_setting(document)),
    ]
    for power in range(low, high + 1):
        x, color = place(2**power), "#ddd" if power else "#333"
        shapes.append(f'<path d="M{x} {top - 4}V{bottom}" stroke="{color}"/>')
        shapes.append(text(x, top - 8, f"{2**power:g}×", "middle"))
    for index, result in enumerate(results):
        y, ratio = top + pitch * index, get_ratio(result, "vendor")
        shapes.append(text(left - 10, y + 12, result["name"], "end"))
        shapes.append(text(left + width + 12, y + 12, format_number(ratio, 2)))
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
