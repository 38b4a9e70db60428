"""Checks each form with the default schedules, and whether it reaches the matrix unit."""

import re
import subprocess
from pathlib import Path

forms = sorted(Path(__file__).parent.glob("*.mlir"))
assert forms
for form in forms:
    for target in ["sm_90a", "sm_80", "gfx942"]:
        print(form.name, target, flush=True)
        request = [form, "--target", target]
        report = subprocess.check_output(["heddle", "check", *request, "--kernel-only"], text=True)
        assert "could not be checked" not in report, report
        tiles = subprocess.check_output(["heddle", "compile", *request, "--emit=build"], text=True)
        if "matrix unit" in form.read_text().splitlines()[0]:
            products = re.findall(r"tile\.mma .*", tiles)
            assert products and all(re.search("wgmma|mma_sync|mfma", x) for x in products)
        if form.stem in ["cache-write-in-place", "experts-by-block", "slice-at-runtime-offset"]:
            assert tiles.count("tile.kernel ") == 1, "a view needs no kernel of its own"
