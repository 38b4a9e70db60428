"""Scratch buffers that share memory."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from harness import describe_buffer

# Each takes a scratch buffer of one i32, and the output.
MODULE = """
llvm.func @store(%s: !llvm.ptr<1>, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
  %seven = llvm.mlir.constant(7 : i32) : i32
  llvm.store %seven, %s : i32, !llvm.ptr<1>
  llvm.return
}
llvm.func @load(%s: !llvm.ptr<1>, %out: !llvm.ptr<1>) attributes {nvvm.kernel} {
  %x = llvm.load %s : !llvm.ptr<1> -> i32
  llvm.store %x, %out : i32, !llvm.ptr<1>
  llvm.return
}
"""


def simulate(launches):
    """Runs such as "store a, load a" with `a` and `b` in one place, to an error or an output."""
    word = np.zeros(1, np.int32)
    buffers = [describe_buffer(name, word) | {"role": "scratch"} for name in "ab"]
    kernels = [
        {
            "name": name,
            **dict.fromkeys(("grid", "block", "cluster"), (1, 1, 1)),
            "shared_bytes": 0,
            "overlaps": False,
            "parameters": [{"kind": "pointer", "buffer": i} for i in ("ab".index(scratch), 2)],
        }
        for name, scratch in map(str.split, launches.split(","))
    ]
    manifest = {
        "format_version": 1,
        "name": "f",
        "target": "sm_80",
        "buffers": [*buffers, describe_buffer("fresh", word)],
        "variants": [{"guards": [], "kernels": kernels}],
        "problem": None,
        "checks": [],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "module").write_text(MODULE)
        Path(folder, "manifest").write_text(json.dumps(manifest))
        for name in ("scratch", "out"):
            word.tofile(Path(folder, name))
        command = ["simulate", "module", "manifest", "scratch", "scratch", "out"]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        return result.stderr or np.fromfile(Path(folder, "out"), np.int32)[0]


class Sharing(unittest.TestCase):
    def test_one_after_the_other(self):
        self.assertEqual(simulate("store a, load a, store b, load b"), 7)

    def test_while_the_first_is_still_needed(self):
        self.assertIn(
            "the workspace gives 'b' the memory of 'a', which 'load' still needs",
            simulate("store a, store b, load a"),
        )

    def test_what_the_first_left_is_no_value(self):
        self.assertIn("nobody has written", simulate("store a, load b"))


unittest.main()
