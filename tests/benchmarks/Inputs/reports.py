"""reports.py SUITE...: compiles each row for sm_90a, and reads ptxas's report."""

import re
import subprocess
import sys
from pathlib import Path

from trial.payloads import read_suite

for suite in sys.argv[1:]:
    for row in read_suite(Path(suite)):
        report = subprocess.check_output(
            ["heddle", "compile", "-", "--target", "sm_90a", "--emit", "report", *row.knobs],
            input=row.payload(),
            text=True,
        )
        frames = re.findall(r"(\d+) bytes (?:stack frame|spill stores)", report)
        assert set(frames) == {"0"}, f"{row.name} spills:\n{report}"
        assert "Performance Loss" not in report, f"{row.name}:\n{report}"
