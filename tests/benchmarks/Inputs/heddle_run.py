#!/usr/bin/python3
"""Stands in for `heddle-run bench --json`. The vendor takes 8 us, and Heddle 2, 16, 128..."""

import json
import sys

results = [
    {
        "label": label,
        "error": None,
        "device": "A GPU",
        "heddle": {"median_us": 2 * 8**index, "spread": 0.01},
        "vendor": {"median_us": 8, "spread": 0.02, "library": "A library"},
    }
    for index, label in enumerate(sys.argv[3:])
]
print(json.dumps({"format_version": 1, "results": results}))
