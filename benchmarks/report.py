#!/usr/bin/env python3
"""Prints the results of trials as tables, or writes the tables and the chart into a page."""

import argparse
import sys
from pathlib import Path

from trial.chart import draw_chart
from trial.page import replace_regions
from trial.plan import Json, read_versioned
from trial.results import join
from trial.tables import format_regions, format_report


def read_results(paths: list[Path]) -> Json:
    documents = [read_versioned(p / "results.json" if p.is_dir() else p) for p in paths]
    settings = {f"{document['target']} on the {document['device']}" for document in documents}
    if len(settings) > 1:
        sys.exit(
            f"error: a report is of one GPU, but these are of {' and '.join(sorted(settings))}"
        )
    results = join(result for document in documents for result in document["results"])
    return documents[-1] | {"results": list(results.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("results", type=Path, nargs="+", help="folders or files; a later one's rows replace others")
    add("--page", type=Path, metavar="PAGE.md", help="rewrite its marked regions, and PAGE.svg")
    add("--chart", type=Path, metavar="FILE.svg", help="write the chart here too")
    arguments = parser.parse_args()
    document = read_results(arguments.results)
    if arguments.page:
        chart = arguments.page.with_suffix(".svg")
        picture = f"![Each row's speed over the baseline's]({chart.name})"
        replace_regions(arguments.page, {"chart": picture} | format_regions(document))
        chart.write_text(draw_chart(document), encoding="utf-8")
    else:
        print(format_report(document), end="")
    if arguments.chart:
        arguments.chart.write_text(draw_chart(document), encoding="utf-8")


if __name__ == "__main__":
    main()
