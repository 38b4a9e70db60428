"""Runs the payloads of quantized.md and experts.md in the simulator, against NumPy."""

import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
from markdown import list_blocks

random = np.random.default_rng(0)
TEXTS = [
    *(block.text for block in list_blocks(Path("docs/quantized.md"))),
    *(block.text for block in list_blocks(Path("docs/experts.md"))),
    Path("examples/experts.mlir").read_text(),
]
TARGETS = ["sm_90a", "sm_80", "gfx942"]


def draw(*shape):
    """Small integers, whose sums are exact."""
    return np.float32(random.integers(-2, 3, shape))


def heddle(command, function, target, *options):
    [text] = [each for each in TEXTS if f"func.func @{function}(" in each]
    words = ["heddle", command, "-", "--target", target, *options]
    return subprocess.run(words, input=text, text=True, capture_output=True)


def run(function, inputs, target):
    """The result, or else the error's text."""
    with tempfile.TemporaryDirectory() as folder:
        options = ["--device=sim", f"--output={folder}/y.npy"]
        for position, array in enumerate(inputs):
            np.save(f"{folder}/{position}.npy", array)
            options.append(f"--input={folder}/{position}.npy")
        done = heddle("run", function, target, *options)
        return done.stderr if done.returncode else np.load(f"{folder}/y.npy")


class Payloads(unittest.TestCase):
    def compare(self, function, inputs, wanted, targets=TARGETS):
        for target in targets:
            with self.subTest(target):
                np.testing.assert_array_equal(run(function, inputs, target), wanted)

    def test_int4(self):
        x, q = draw(16, 4, 128), np.int8(random.integers(-8, 8, (256, 4, 128)))
        scales = 2 ** draw(256, 4)
        wanted = np.einsum("mgk,ngk,ng->mn", x, q, scales)
        self.compare("int4", [x.reshape(16, 512), q, scales], wanted, ["sm_90a"])

    def test_an_expert_for_each_block(self):
        x, w, expert = draw(5, 64, 128), draw(8, 128, 96), np.int32([7, 0, 3, 3, 1])
        self.compare("by_block", [x, w, expert], x @ w[expert])

    def test_experts_for_each_token(self):
        x, w, expert = draw(3, 128), draw(8, 96, 128), np.int32([[7, 0], [2, 2], [0, 5]])
        self.compare("by_token", [x, w, expert], np.einsum("mk,mtnk->mtn", x, w[expert]))

    def test_groups_of_uneven_size(self):
        x, w = draw(200, 128), draw(4, 96, 128)
        for offsets in [0, 1, 1, 130, 200], [0, 0, 0, 0, 200], [0, 64, 128, 200, 200]:
            owners = np.repeat(range(4), np.diff(offsets))
            wanted = np.einsum("mk,mnk->mn", x, w[owners])
            self.compare("experts", [x, w, np.int32(offsets)], wanted, ["sm_90a"])

    def test_adapters(self):
        x, w, downs, ups = draw(3, 40, 128), draw(128, 96), draw(4, 128, 16), draw(4, 16, 96)
        adapter = np.int64([3, 0, 3])
        wanted = x @ w + x @ downs[adapter] @ ups[adapter]
        self.compare("adapters", [x, w, downs, ups, adapter], wanted)

    def test_an_index_out_of_range_traps_before_it_is_read(self):
        for target in TARGETS:
            for bad in 8, -1, 2**31 - 1:
                inputs = [draw(5, 64, 128), draw(8, 128, 96), np.int32([7, 0, 3, bad, 1])]
                self.assertIn("the kernel traps", run("by_block", inputs, target))

    def test_the_weights_are_read_in_place(self):
        for function, feed in (
            ("int4", "wgmma fed by tma"),
            ("by_block", "wgmma fed by tma"),
            ("by_token", "fma"),
        ):
            with self.subTest(function), tempfile.TemporaryDirectory() as folder:
                summary = heddle("compile", function, "sm_90a", "-o", folder).stderr
                self.assertRegex(summary, f"(?s)1 kernel.*{feed}.*workspace: 0 bytes")


unittest.main()
