"""Fills folders from small tables, and runs them on a stand-in GPU whose kernels misbehave."""

import json
import os
import shutil
import subprocess
import sys
import time
import unittest
from pathlib import Path

ROOT = Path.cwd()
SCRATCH = Path(os.environ["SCRATCH"])

MECHANISMS = """
first  |       | * | 16x16x8 f32 nn | tile_to_blocks [16, 16] | verify memcheck
second | first |   |                | tile_k 8
third  | second
fourth | first
fifth  | first
rows   | first | | rows.mlir --shape 3x100 | | c.variants python.numpy_arrays
"""
SUITE = """\
group\tname\tbatch\tm\tn\tk\tin\tout\tlayout\tepilogue
core\tsmall\t1\t16\t24\t32\tf16\tf16\tnn\tnone
"""
LAYERS = """\
group\tname\tfunction\ttype\tshape\tfilters\tstride
rows\tnorm\trms_norm\tbf16\t8x64\t-\t-
convolution\timage\tconv3x3_nhwc\tf16\t1x8x8x16\t16\t2
labelled\tloss\tcross_entropy\tbf16\t64x40\t-\t-
"""
ATTENTION = """\
group\tname\ttype\tbatch\theads\tkv_heads\thead_size\tqueries\tkeys\twindow\tcap\tpage
attention\tcausal\tbf16\t1\t2\t1\t32\t40\t40\t40\t-\t-
decoding\tpaged\tbf16\t2\t4\t2\t32\t1\t64\t-\t-\t16
"""
QUANTIZED = """\
group\tname\tfunction\ttype\tm\tn\tk\tblock\texperts
int4-decoding\tnibbles\tint4\tf16\t4\t32\t64\t32\t-
quantized\trouted\texperts\tbf16\t40\t16\t32\t32\t3
"""


class Folder:
    def __init__(self, target, name=None):
        top = SCRATCH / (name or target)
        self.target, self.path = target, top / "folder"
        self.tables, self.bundles = top / "tables", top / "bundles"
        shutil.copytree(ROOT / "benchmarks/kernels", self.tables / "kernels")
        (self.tables / "mechanisms.txt").write_text(MECHANISMS)
        (self.tables / "suite.tsv").write_text(SUITE)

    def fill(self, *words, path=None):
        command = [sys.executable, ROOT / "benchmarks/prepare.py", path or self.path]
        command += ["--target", self.target, "--tables", self.tables, "--draws", "0"]
        command += ["--heddle", shutil.which("heddle"), "--heddle-run", shutil.which("heddle-run")]
        command += ["--libheddle", ROOT / "python/heddle/libheddle.so", *words]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        for archive in self.path.glob("rows/*/bundle.zip"):
            shutil.rmtree(self.bundles / archive.parent.name, ignore_errors=True)
            shutil.unpack_archive(archive, self.bundles / archive.parent.name)
        return done

    def start(self, output, *words, path="", **mishaps):
        """There is no tool on the machine, but for those in `path`."""
        environment = {
            "PATH": str(path or SCRATCH),
            "CUDA_HOME": str(SCRATCH),
            "ROCM_PATH": str(SCRATCH),
            "TMPDIR": str(SCRATCH),
            "LD_LIBRARY_PATH": str(ROOT / "tests/runtime/fake"),
            "LD_PRELOAD": str(ROOT / "tests/benchmarks/libstand_in.so"),
            "STAND_IN_BUNDLES": str(self.bundles),
        } | {f"STAND_IN_{function}": mishap for function, mishap in mishaps.items()}
        return subprocess.Popen(
            [sys.executable, self.path / "run", "-o", output, *words],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )


def list_processes(folder):
    """Those that work in it."""
    found = []
    for link in Path("/proc").glob("[0-9]*/cwd"):
        try:
            found += [link] if link.readlink() == folder.resolve() else []
        except OSError:
            continue
    return found


class Rehearsal(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Folder("sm_90a")
        filled = cls.folder.fill()
        assert filled.returncode == 0, filled.stdout
        cls.layers = Folder("sm_90a", "layers")
        (cls.layers.tables / "layers.tsv").write_text(LAYERS)
        (cls.layers.tables / "attention.tsv").write_text(ATTENTION)
        (cls.layers.tables / "quantized.tsv").write_text(QUANTIZED)
        groups = ["rows", "convolution", "labelled", "attention", "decoding"]
        filled = cls.layers.fill(*groups, "int4-decoding", "quantized")
        assert filled.returncode == 0, filled.stdout

    def setUp(self):
        self.output = SCRATCH / self.id()

    def attempt(self, status, *words, folder=None, **options):
        process = (folder or self.folder).start(self.output, *words, **options)
        printed, _ = process.communicate(timeout=200)
        self.assertEqual(process.returncode, status, printed)
        return printed

    def read(self):
        path = self.output / "results.json"
        results = json.loads(path.read_text())["results"] if path.exists() else []
        return {f"{result['stage']} {result['name']}": result for result in results}

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.05)

    def test_a_whole_run(self):
        printed = self.attempt(0)
        self.assertIn("mechanisms: 5 passed\ninterfaces: 2 passed\nsanitizer: 1 absent\n", printed)
        self.assertIn("first:memcheck: there is no compute-sanitizer", printed)
        self.assertIn("rivals: 1 absent", printed)
        # The stand-in's kernels take 1 ms, and its library's 2 ms.
        self.assertRegex(printed, r"\nsmall +1000.0 +2.000 +- +-\n")
        files = sorted(path.name for path in self.output.rglob("*"))
        self.assertEqual(files, ["log.txt", "results.json", "results.md", "results.svg"])
        table = (self.output / "results.md").read_text()
        self.assertIn("| core | 2.000 | 1.00 | 2.000 small | 0.95 | yes |", table)
        self.assertFalse([path for path in self.folder.path.rglob("*") if path.is_symlink()])

    def test_layers_are_verified_and_then_timed(self):
        words = ["rows", "convolution"]
        printed = self.attempt(1, *words, folder=self.layers, norm="idle")
        self.assertRegex(printed, r"FAILED norm \(suite\): .*found nan")
        self.assertNotIn("heddle", self.read()["suite norm"])
        printed = self.attempt(0, *words, "--again", folder=self.layers)
        self.assertIn("suite: 2 passed\nrivals: 2 absent", printed)
        table = (self.output / "results.md").read_text()
        self.assertIn("| norm | rms_norm 8×64 bf16 | default | 1000.0 ±0% | - |", table)
        self.assertIn("| 1×8×8×16 f16 nhwc to 16, 3×3, stride 2 | default | 1000.0 ±0% |", table)
        for group in words:
            self.assertIn(f"| {group} | - | 0.85 | - | 0.70 | - |", table)

    def test_labels_are_timed_in_range(self):
        self.assertIn("suite: 1 passed", self.attempt(0, "loss", folder=self.layers))

    def test_attention_is_verified_and_then_timed(self) -> None:
        words = ["attention", "decoding"]
        printed = self.attempt(1, *words, folder=self.layers, causal="idle")
        self.assertRegex(printed, r"FAILED causal \(suite\): .*found nan")
        printed = self.attempt(0, *words, "--again", folder=self.layers)
        self.assertIn("suite: 2 passed\nrivals: 2 absent", printed)
        table = (self.output / "results.md").read_text()
        self.assertIn("| causal | 1×2/1×40×32 bf16, causal | default | 1000.0 ±0% | 0 |", table)
        self.assertIn("bf16, 64 keys, pages of 16 | default | 1000.0 ±0% | - |", table)
        self.assertIn("| attention | - | 0.90 | - | 0.80 | - |", table)
        self.assertIn("| decoding | - | 0.85 | - | 0.70 | - |", table)

    def test_quantized_rows_are_verified_and_then_timed(self) -> None:
        words = ["int4-decoding", "quantized"]
        printed = self.attempt(1, *words, folder=self.layers, routed="idle")
        self.assertRegex(printed, r"FAILED routed \(suite\): .*found nan")
        printed = self.attempt(0, *words, "--again", folder=self.layers)
        self.assertIn("suite: 2 passed\nrivals: 2 absent", printed)
        table = (self.output / "results.md").read_text()
        self.assertIn("| nibbles | 4×32×64 f16, int4 in groups of 32 | default |", table)
        self.assertIn("| int4-decoding | - | 3.0 | - | - | - |", table)
        self.assertIn("| quantized | - | 0.85 | - | 0.75 | - |", table)

    def test_mishaps_cost_only_their_own_cases(self):
        mishaps = {"second": "hang", "third": "idle", "fourth": "fault", "small": "crash"}
        words = ["mechanisms", "suite", "--jobs", "1", "--timeout", "3"]
        printed = self.attempt(1, *words, **mishaps)
        summary = printed[printed.index("\n\n") + 2 :]
        self.assertRegex(summary, r"^FAILED second \(mechanisms\): it had not finished after 3 s")
        self.assertIn("\n  and these, which add to it: third\nFAILED fourth", summary)
        self.assertIn("CUDA_ERROR_ILLEGAL_ADDRESS", summary)
        self.assertRegex(summary, r"FAILED small \(suite\): .* 'Aborted'")
        self.assertIn("mechanisms: 2 passed, 3 failed", summary)
        self.assertIn("found nan", self.read()["mechanisms third"]["error"])

        # Failures stand until they are asked for again.
        self.attempt(1, "fourth")
        self.assertIn("mechanisms: 2 passed\n", self.attempt(0, "f[oi][uf]*", "--again"))

    def test_the_probes_see_a_wrong_result(self):
        printed = self.attempt(1, "interfaces", rows="idle")
        self.assertIn("with 1 rows, at [0, 0]: wanted", printed)
        self.assertIn("from the host, a result of (5, 136) has", printed)

    def test_a_second_run_goes_on_after_a_kill(self):
        process = self.folder.start(self.output, "mechanisms", "--jobs", "1", fourth="hang")
        self.wait_until(lambda: "mechanisms third" in self.read())
        process.kill()
        process.communicate()
        self.wait_until(lambda: not list_processes(self.folder.path))
        self.assertEqual(len(self.read()), 3)
        # These would fail if they were tried again.
        printed = self.attempt(0, "mechanisms", second="fault", third="fault")
        self.assertIn("2 cases to try", printed)
        self.assertIn("mechanisms: 5 passed", printed)

    def test_it_ends_in_time_and_later_stages_get_their_turn(self):
        began = time.monotonic()
        words = ["second", "sanitizer", "--seconds", "6", "--timeout", "100"]
        printed = self.attempt(3, *words, second="hang")
        self.assertLess(time.monotonic() - began, 15)
        self.assertIn("mechanisms: 1 not reached\nsanitizer: 1 absent\n", printed)
        self.wait_until(lambda: not list_processes(self.folder.path))

    def test_a_tool_that_was_absent_is_tried_again(self):
        self.attempt(0, "sanitizer")
        tool = self.output / "bin/compute-sanitizer"
        tool.parent.mkdir()
        tool.write_text('#!/bin/sh\necho "========= Invalid write, says $2"; exit $6\n')
        tool.chmod(0o755)
        printed = self.attempt(1, "sanitizer", path=tool.parent)
        self.assertIn("FAILED first:memcheck (sanitizer): Invalid write, says memcheck", printed)

    def test_nothing_is_recorded_where_no_kernel_runs(self):
        self.assertIn("error: the plainest kernel failed", self.attempt(1, first="fault"))
        self.assertEqual(self.read(), {})

    def test_an_unknown_row(self):
        self.assertIn("no stage, group or row is called 'cor'", self.attempt(1, "cor"))

    def test_other_files_are_not_filled_over(self):
        filled = self.folder.fill(path=self.folder.tables)
        self.assertEqual(filled.returncode, 2)
        self.assertIn("holds other files", filled.stdout)

    def test_refilling_for_amd(self):
        folder = Folder("gfx942")
        self.assertIn("4 kernels compiled", folder.fill("second", "third", "rows:*").stdout)
        self.assertIn("interfaces: 2 passed", self.attempt(0, folder=folder))
        self.assertIn("name another folder", self.attempt(1))

        changed = MECHANISMS.replace("tile_k 8", "tile_to_blocks [8, 16]")
        (folder.tables / "mechanisms.txt").write_text(changed)
        (folder.tables / "small.mlir").write_text("broken")
        filled = folder.fill("second", "core", "--schedules", folder.tables)
        self.assertEqual(filled.returncode, 1)
        self.assertIn("2 kernels compiled, 1 up to date, 1 with errors", filled.stdout)
        printed = self.attempt(1, "mechanisms", "suite", folder=folder)
        self.assertIn("2 cases to try", printed)
        self.assertIn("FAILED small (suite): it did not compile: schedule.mlir:1:", printed)


unittest.main()
