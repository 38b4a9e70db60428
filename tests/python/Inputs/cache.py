import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import heddle
import numpy
import payloads
from heddle import _compiler

PAYLOAD = payloads.matmul("f32", 32, 32, 32)
SCHEDULE = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op) {
    transform.include @mine failures(propagate) (%root) : (!transform.any_op) -> ()
    transform.yield
  }
}"""
LIBRARY = """
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @mine(%root: !op {transform.readonly}) {
    %depth = transform.tune.knob<"depth"> options = [8, 16] -> !transform.param<i64>
    %mm = transform.heddle.match_contraction in %root : (!op) -> !op
    %tile, %grid = transform.heddle.tile_to_blocks %mm [32, 32] : (!op) -> (!op, !op)
    %step, %k = transform.heddle.tile_k %tile %depth : (!op, !transform.param<i64>) -> (!op, !op)
    %op, %a, %b = transform.heddle.promote_operands %step [0, 1] : (!op) -> (!op, !op, !op)
    transform.heddle.map_to_fma %op [4, 4] : !op
    transform.yield
  }
}"""


class Cache(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        # With no ptxas there, compiles are quick.
        variables = {"HEDDLE_CACHE": f"{self.folder}/cache", "CUDA_HOME": f"{self.folder}/cuda"}
        self.enterContext(mock.patch.dict(os.environ, variables))

    def compiles(self, payload=PAYLOAD, target="sm_80", **options):
        """Whether the compiler had to run."""
        with mock.patch("subprocess.run", wraps=subprocess.run) as run:
            heddle.compile(payload, target=target, **options)
        return any("compile" in call.args[0] for call in run.call_args_list)

    def assert_compiles_once(self, *arguments, **options):
        self.assertTrue(self.compiles(*arguments, **options))
        self.assertFalse(self.compiles(*arguments, **options))

    def entries(self):
        return sorted((self.folder / "cache/kernels/v2").iterdir())

    def test_the_payload_the_target_and_the_function(self):
        path = self.folder / "payload.mlir"
        path.write_text(PAYLOAD)
        self.assert_compiles_once(path)
        self.assert_compiles_once(path, "gfx942")
        path.write_text(PAYLOAD + payloads.transpose("f32"))
        self.assert_compiles_once(path, function="matmul")
        self.assert_compiles_once(path, function="transpose")

    def test_the_schedule_its_library_and_its_knobs(self):
        library = self.folder / "library.mlir"
        library.write_text(LIBRARY)
        options = {"schedule": SCHEDULE, "libraries": [library]}
        self.assert_compiles_once(**options)
        self.assert_compiles_once(**options, knobs={"depth": 16})
        library.write_text(LIBRARY.replace("[8, 16]", "[16, 8]"))
        self.assert_compiles_once(**options)
        self.assert_compiles_once(
            schedule=SCHEDULE.replace("propagate", "suppress"), libraries=[library]
        )

    def test_the_compiler_and_the_assembler(self):
        program = Path(shutil.copy(_compiler._HEDDLE, self.folder))
        program.chmod(0o755)
        with mock.patch.object(_compiler, "_HEDDLE", program):
            self.assert_compiles_once()
            with program.open("ab") as file:
                file.write(b"newer")
            self.assert_compiles_once()
        self.assertIn("libLLVM", str(_compiler._identify_tools()))

        self.assert_compiles_once(target="gfx942")
        (self.folder / "cuda/bin").mkdir(parents=True)
        (self.folder / "cuda/bin/ptxas").touch()
        self.assert_compiles_once(target="gfx942")

    def test_a_damaged_entry_is_written_again(self):
        self.compiles(target="sm_86")
        (other,) = self.entries()
        self.compiles()
        (entry,) = set(self.entries()) - {other}
        good = entry.read_bytes()
        for bad in (b"", good[:-1], good.replace(b".entry", b".entrx"), other.read_bytes()):
            entry.write_bytes(bad)
            self.assert_compiles_once()

    def test_processes_that_race(self):
        script = f"import heddle; assert heddle.compile({PAYLOAD!r}, target='sm_80').name"
        processes = [subprocess.Popen([sys.executable, "-B", "-c", script]) for _ in range(4)]
        self.assertEqual([process.wait() for process in processes], [0] * 4)
        self.assertEqual(len(self.entries()), 1)
        self.assertFalse(self.compiles())

    def test_threads_that_race(self):
        def build(element):
            return heddle.compile(payloads.transpose(element), target="sm_80").inputs[0].dtype

        with ThreadPoolExecutor(4) as pool:
            self.assertEqual(list(pool.map(build, ["i8", "i16"] * 2)), ["int8", "int16"] * 2)
        self.assertEqual(len(self.entries()), 2)

    def test_a_hit_runs_no_program_and_keeps_the_summary(self):
        summary = heddle.compile(PAYLOAD, target="sm_80").summary
        self.assertRegex(summary, r"^matmul for sm_80: 1 kernel\n  \w+: <payload>:3; a grid of ")
        with mock.patch("subprocess.run", side_effect=AssertionError):
            self.assertEqual(heddle.compile(PAYLOAD, target="sm_80").summary, summary)

    def test_a_cache_that_cannot_be_written(self):
        (self.folder / "cache").touch()
        with self.assertLogs("heddle") as logs:
            self.assertTrue(self.compiles())
        self.assertIn("set HEDDLE_CACHE", logs.output[0])

    def simulates_from_source(self, kernel, x):
        with mock.patch("subprocess.run", wraps=subprocess.run) as run:
            numpy.testing.assert_array_equal(kernel(x, x, device="sim")[1], x * x)
        return "--save" in run.call_args.args[0]

    def test_the_simulator_compiles_once_for_all_sizes(self):
        def build(element):
            return heddle.compile(payloads.sum_and_product(element), target="sm_80")

        x = numpy.arange(300, dtype="i4")
        self.assertTrue(self.simulates_from_source(build("i32"), x))
        self.assertFalse(self.simulates_from_source(build("i32"), x[:7]))
        (entry,) = (entry for entry in self.entries() if entry.suffix == ".sim")
        self.assertTrue(self.simulates_from_source(build("f32"), x.astype("f4")))

        entry.write_bytes(entry.read_bytes()[:-1])
        self.assertTrue(self.simulates_from_source(build("i32"), x))
        self.assertFalse(self.simulates_from_source(build("i32"), x))

    def test_a_saved_simulation_still_faults_at_the_payloads_line(self):
        kernel = heddle.compile(payloads.LOOK_UP, target="sm_80")
        for _ in range(2):
            with self.assertRaisesRegex(heddle.Error, r"<payload>:\d+:\d+.*index is out of range"):
                kernel(numpy.zeros(4, "f4"), numpy.array(9, "i4"), device="sim")
            self.assertEqual(len(self.entries()), 2)

    def test_a_hit_repeats_the_warnings(self):
        remark = 'transform.debug.emit_remark_at %mm, "look here" : !op\n    %tile,'
        options = {"schedule": SCHEDULE, "libraries": [LIBRARY.replace("%tile,", remark)]}
        for expected in (True, False):
            with self.assertWarnsRegex(heddle.CompileWarning, "<payload>:.*look here") as caught:
                self.assertEqual(self.compiles(**options), expected)
            self.assertNotIn("a grid of", str(caught.warning))
        with self.assertWarns(heddle.CompileWarning):
            self.assertNotIn("look", heddle.compile(PAYLOAD, target="sm_80", **options).summary)


unittest.main()
