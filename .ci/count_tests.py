"""Counts the test cases of a Bazel run, from its build events, and exits 1 if anything failed."""

import argparse
import json
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree


def reports(events: Path) -> Iterator[Path]:
    """Yields the JUnit report of each test that ran."""
    for line in events.read_text().splitlines():
        for output in json.loads(line).get("testResult", {}).get("testActionOutput", []):
            if output["name"] == "test.xml":
                yield Path(unquote(urlparse(output["uri"]).path))


def outcome(case: ElementTree.Element) -> str:
    if case.find("failure") is not None or case.find("error") is not None:
        return "failed"
    return "passed" if case.find("skipped") is None else "skipped"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("events", type=Path)
    parser.add_argument("--test-status", type=int, required=True)
    parser.add_argument("--install-status", type=int, required=True)
    parser.add_argument("--lint-status", type=int, required=True)
    options = parser.parse_args()

    counts: Counter[str] = Counter()
    for report in reports(options.events):
        for case in ElementTree.parse(report).iter("testcase"):
            result = outcome(case)
            counts[result] += 1
            if result != "passed":
                print(f"{result}: {case.get('classname')} {case.get('name')}")

    counts["failed" if options.install_status else "passed"] += 1

    # A build that broke has no failed case to show for it, and neither has the lint.
    failed = max(counts["failed"], int(options.test_status != 0)) + int(options.lint_status != 0)
    skipped = f", {counts['skipped']} skipped" if counts["skipped"] else ""
    print(f"{counts['passed']} passed, {failed} failed{skipped}")
    return int(failed != 0)


if __name__ == "__main__":
    sys.exit(main())
