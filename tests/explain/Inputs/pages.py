"""What the tests of the page share: one browser, and a folder to run `heddle explain` in."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

from browser import Browser

INPUTS = Path(__file__).parent
ROOT = INPUTS.parents[2]
MATMUL = ROOT / "examples/matmul.mlir"
VIEWS = ["Step", "Summary", "Tiles", "Threads", "Shared memory", "Pipeline"]

ROWS = """func.func @f(%a: tensor<?x64xf16>, %b: tensor<64x128xf16>, %c: tensor<?x128xf32>)
    -> tensor<?x128xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x64xf16>, tensor<64x128xf16>)
                     outs(%c : tensor<?x128xf32>) -> tensor<?x128xf32>
  return %d : tensor<?x128xf32>
}"""

TILED = [
    "%mm = transform.heddle.match_contraction in %root : (!op) -> !op",
    "%tile, %grid = transform.heddle.tile_to_blocks %mm [64, 128] : (!op) -> (!op, !op)",
    "%step, %k = transform.heddle.tile_k %tile 64 : (!op) -> (!op, !op)",
    "%op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)",
]


def script(*steps, name="__transform_main", argument="%root"):
    """The first step is on line 3."""
    head = f"transform.named_sequence @{name}({argument}: !op {{transform.readonly}}) {{"
    return "\n".join(["!op = !transform.any_op", head, *steps, "transform.yield", "}", ""])


class PageTest(unittest.TestCase):
    maxDiff = None

    @classmethod
    def setUpClass(cls):
        cls.browser = Browser()
        cls.addClassCleanup(cls.browser.close)

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.page = self.folder / "page.html"

    def tearDown(self):
        self.assertEqual(self.browser.problems, [])

    def write(self, name, text):
        (self.folder / name).write_bytes(os.fsencode(text))
        return name

    def matmul(self, m, n, k):
        text = MATMUL.read_text().replace("256x320", f"{m}x{k}").replace("320x512", f"{k}x{n}")
        return self.write("matmul.mlir", text.replace("256x512", f"{m}x{n}"))

    def heddle(self, *arguments, status=0, env=None):
        result = subprocess.run(
            ["heddle", *arguments], cwd=self.folder, capture_output=True, env=env, check=False
        )
        self.assertEqual(result.returncode, status, result.stderr)
        return result.stdout.decode()

    def explain(self, payload, *options, steps=None, target="sm_90a", **how):
        if steps:
            options += ("--schedule", self.write("s.mlir", script(*steps)))
        self.assertEqual(self.browser.problems, [])
        self.heddle("explain", payload, "--target", target, "-o", self.page, *options, **how)
        self.browser.open(self.page)

    def show(self, view):
        self.browser.click("#tabs button", view)

    def choose(self, step):
        self.browser.click("#steps li", step)

    def card(self, name):
        self.show("Summary")
        return self.browser.text(f'.card[data-name="{name}"]')

    def rows(self, table):
        return self.browser.texts(f"{table} tbody tr")
