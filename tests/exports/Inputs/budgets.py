"""Holds the default schedules to budgets.tsv, where each dynamic size is 4,096."""

import csv
import json
import math
import re
import subprocess
from pathlib import Path

HERE = Path(__file__).parent
TARGETS = ["sm_90a", "sm_89", "sm_100a", "gfx950"]
TOPIC_TARGETS = {
    "attention": ["sm_90a", "sm_80", "sm_100a", "gfx942", "gfx950", "gfx1201"],
    "quantized": ["sm_90a", "sm_80", "sm_100a", "gfx942", "gfx950"],
}
FUNCTIONS = {
    "min": min,
    "max": max,
    "mod": lambda x, y: x % y,
    "floordiv": lambda x, y: x // y,
    "ceildiv": lambda x, y: -(-x // y),
}


class Sizes(dict):
    def __missing__(self, name):
        return 132 if name == "multiprocessors" else 4096


def evaluate(size):
    """A manifest's expressions are Python's too."""
    return eval(str(size), {}, Sizes(FUNCTIONS))


def emit(payload, target, stage):
    command = ["heddle", "compile", HERE / f"real/{payload}.mlir", "--target", target]
    return subprocess.check_output([*command, "--emit", stage], text=True)


def measure(payload, target):
    """The kernels, the megabytes of workspace, and the blocks of the widest grid."""
    variants = json.loads(emit(payload, target, "manifest"))["variants"]
    variant = next(each for each in variants if all(map(evaluate, each["guards"])))
    blocks = max(math.prod(map(evaluate, kernel["grid"])) for kernel in variant["kernels"])
    return len(variant["kernels"]), evaluate(variant["workspace"]["bytes"]) / 1e6, blocks


with (HERE / "budgets.tsv").open() as file:
    for row in csv.DictReader(file, delimiter="\t"):
        for target in TOPIC_TARGETS.get(row["topic"], TARGETS):
            kernels, megabytes, blocks = measure(row["payload"], target)
            print(row["payload"], target, kernels, megabytes, blocks)
            assert kernels <= int(row["kernels"]) and megabytes <= int(row["workspace_mb"])
            assert row["blocks"] == "-" or blocks >= int(row["blocks"])
            if row["matrix_unit"] == "yes":
                products = re.findall(r"tile\.mma .*", emit(row["payload"], target, "build"))
                assert products and all(
                    re.search("wgmma|tcgen05|mma_sync|mfma|wmma", x) for x in products
                )

_, one_layer, _ = measure("llama_prefill", "sm_90a")
_, two_layers, _ = measure("llama_prefill_2layers", "sm_90a")
assert two_layers < 1.1 * one_layer, (one_layer, two_layers)
