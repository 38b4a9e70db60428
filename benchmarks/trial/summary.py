"""What a run prints last: failures first, then what was found, in about a screen."""

import textwrap
from collections import Counter, defaultdict

from trial.plan import STAGES, Case, Json
from trial.results import Results, get_status
from trial.tables import RIVALS, get_ratio, list_timed

MOST_FAILURES, MOST_CHARACTERS = 10, 600


def _wrap(lead: str, words: list[str]) -> str:
    return textwrap.fill(
        lead + " ".join(words), 120, subsequent_indent="  ", break_on_hyphens=False
    )


def _list_failures(results: list[Json]) -> list[str]:
    """A case that adds to one that failed too is only named, below that one."""
    failed = [result for result in results if get_status(result) == "failed"]
    bases = {result["name"]: result["after"] for result in failed}
    followers = defaultdict(list)
    for result in failed:
        cause = result["name"]
        while bases[cause] in bases:
            cause = bases[cause]
        if cause != result["name"]:
            followers[cause].append(result["name"])

    causes = [result for result in failed if result["after"] not in bases]
    lines = []
    for result in causes[:MOST_FAILURES]:
        error = result["error"]
        error = error if len(error) <= MOST_CHARACTERS else error[:MOST_CHARACTERS] + " [...]"
        lines.append(f"FAILED {result['name']} ({result['stage']}): {error}".replace("\n", "\n  "))
        if followers[result["name"]]:
            lines.append(_wrap("  and these, which add to it: ", followers[result["name"]]))
    if rest := [result["name"] for result in causes[MOST_FAILURES:]]:
        lines.append(_wrap("FAILED too: ", rest))
    return lines


def _list_findings(results: list[Json]) -> list[str]:
    named = defaultdict(list)
    for result in results:
        for text in [result.get("absent"), *result.get("notes", [])]:
            if text:
                named[text.splitlines()[0][:200]].append(result["name"])
    return [
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {text}"
        for text, names in named.items()
    ]


def _list_times(results: list[Json]) -> list[str]:
    lines = []
    for row in list_timed(results):
        if row.get("heddle"):
            ratios = (get_ratio(row, rival) for rival in RIVALS)
            cells = "".join(f"{ratio:8.3f}" if ratio else f"{'-':>8}" for ratio in ratios)
            lines.append(f"{row['name']:24}{row['heddle']['median_us']:10.1f}{cells}")
    heading = f"{'':24}{'us':>10}{'vendor':>8}{'Triton':>8}{'PyTorch':>8}"
    return [heading, *lines] if lines else []


def summarize(cases: list[Case], stored: Results) -> str:
    results = [result for case in cases if (result := stored.find(case))]
    counts = []
    for stage in STAGES:
        found = (stored.find(case) for case in cases if case.stage == stage)
        if tally := Counter(get_status(result) if result else "not reached" for result in found):
            counts.append(f"{stage}: {', '.join(f'{n} {status}' for status, n in tally.items())}")
    if len(results) < len(cases):
        counts.append("The same command goes on from here.")
    parts = [_list_failures(results), _list_findings(results), _list_times(results), counts]
    return "\n\n".join("\n".join(part) for part in parts if part)
