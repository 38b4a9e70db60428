import json
import math
import re
import subprocess
import sys
import tempfile
import unittest
import xml.dom.minidom
from pathlib import Path
from unittest import mock

import numpy
from trial.catalog import TABLES, list_kernels
from trial.machine_code import find_main_loop, find_shortest_turn, read_code
from trial.mechanisms import read_mechanisms
from trial.probes import Subject, Wrong, numbers
from trial.traffic import add_up, list_tile_accesses, list_triton_accesses


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))


class Report(Case):
    def save(self, name, *results, device="A GPU"):
        document = {"format_version": 2, "target": "sm_90a", "device": device, "results": results}
        (self.folder / name).write_text(json.dumps(document))
        return self.folder / name

    def result(self, name, group="core", stage="suite", ours=2, fingerprint="", **rivals):
        work = {"problem": "a problem", "operations": 4e6, "schedule": "default"}
        timings = {
            key: {"median_us": time, "spread": 0.01, "library": key}
            | ({"heddle_us": ours} if stage == "rivals" else {})
            for key, time in (rivals | {"heddle": ours}).items()
        }
        known = {"stage": stage, "group": group, "name": name, "fingerprint": fingerprint}
        return known | {"work": work, "error": None} | timings

    def report(self, *words):
        command = [sys.executable, TABLES / "report.py", *words]
        return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    def test_ratios_and_floors(self):
        first = self.save(
            "first",
            self.result("win", vendor=1),
            self.result("loss", vendor=1),
            self.result("near", "skinny", vendor=2),
            self.result("lost", "skinny") | {"error": "a <b>|fault\nand more"},
        )
        second = self.save(
            "second",
            self.result("win", vendor=8),
            self.result("win", stage="rivals", ours=3, triton=6),
            self.result("loss", stage="rivals", fingerprint="of another build", triton=6),
        )
        text = self.report(first, second).stdout
        self.assertIn(
            "| core | 1.414 | 1.00 | 0.500 loss | 0.95 | no | 2.000 (1 of 2 rows) |", text
        )
        self.assertIn(
            "| skinny | 1.000 (1 of 2 rows) | 1.00 | 1.000 near | 0.90 | incomplete", text
        )
        self.assertIn("| 2.0 ±1% | 2 | 8.0 ±1% | 4.000 | 6.0 ±1% | 2.000 |", text)
        self.assertIn("| lost | a problem | default | failed |", text)
        self.assertIn("\n- lost: a &lt;b>\\|fault\n", text)
        self.assertIn("A GPU; triton; vendor.", text)
        other = self.save("other", device="Another")
        self.assertIn("a report is of one GPU", self.report(first, other).stdout)

    def test_a_row_kernel_is_held_to_the_copy(self):
        results = self.save(
            "results",
            self.result("norm", "rows") | {"no_vendor": "it is no product"},
            self.result("norm", "rows", "rivals", ours=5, vendor=4, pytorch=10),
        )
        document = json.loads(results.read_text())
        document["results"][1]["vendor"]["choice"] = "a copy"
        document["results"][1]["pytorch"]["choice"] = "torch.compile"
        results.write_text(json.dumps(document))
        text = self.report(results).stdout
        self.assertIn("| rows | 0.800 | 0.85 | 0.800 norm | 0.70 | no | - | - | 2.000 |", text)
        self.assertIn("| 4.0 ±1% | 0.800 | - | - | 10.0 ±1% | 2.000 |", text)
        self.assertIn("- norm: the baseline is vendor, a copy", text)
        self.assertIn("- norm: PyTorch's time is that of torch.compile", text)

    def test_a_model_has_only_its_race(self):
        [model] = [k for k in list_kernels("sm_90a", TABLES, 0, None) if k.name == "llama-layer"]
        [case] = model.cases
        race = self.result(case.name, case.group, stage=case.stage, ours=2, vendor=1.8)
        race["vendor"]["choice"] = "torch.compile"
        text = self.report(self.save("model", race | {"work": case.work})).stdout
        self.assertIn("| model | 0.900 | 0.95 | 0.900 llama-layer | - | no |", text)

    def test_a_page_keeps_its_prose(self):
        page = self.folder / "page.md"
        page.write_text("Before\n<!-- begin floors -->\nstale\n<!-- end floors -->\nAfter\n")
        rows = self.result("win", vendor=8), self.result("loss", vendor=1)
        results = self.save("results.json", *rows, device="<GPU>")
        self.report(self.folder, "--page", page)
        text = page.read_text()
        self.assertRegex(text, r"(?s)^Before\n.*\| core \|.*<!-- end floors -->\nAfter\n.*page.svg")
        self.assertNotIn("stale", text)
        self.report(results, "--page", page)
        self.assertEqual(page.read_text(), text)

        chart = (self.folder / "page.svg").read_text()
        xml.dom.minidom.parseString(chart)
        self.assertIn('d="M390.0 72H790.0"', chart)
        self.assertIn('d="M190.0 90H390.0"', chart)

        page.write_text("<!-- begin floors -->\nProse\n")
        self.assertIn("<!-- end floors --> once", self.report(results, "--page", page).stdout)
        self.assertIn("Prose", page.read_text())


class Mechanisms(Case):
    def read(self, text):
        (self.folder / "table").write_text(text)
        return read_mechanisms(self.folder / "table", "sm_80")

    def test_rows_inherit_and_multiply(self):
        rows = self.read(
            "a | | sm_* | 8x8x8 f32 nn | tile_to_blocks [4, 4]; tile_k 2\n"
            "b | a | | 8x8x8 {f16/i8} nn | tile_k {4/8}\n"
            "c | a | gfx*\n"
        )
        self.assertEqual(" ".join(row.name for row in rows), "a b-f16-4 b-f16-8 b-i8-4 b-i8-8")
        self.assertEqual(rows[-1].steps, "tile_to_blocks [4, 4]; tile_k 8")
        with self.assertRaisesRegex(SystemExit, "table:2: no row above is called 'z'"):
            self.read("\nb | z")

    def test_every_schedule_applies(self):
        """Those of three targets, among which are all the instructions."""
        seen = set()
        for target in ("sm_90a", "gfx942", "gfx1201"):
            for kernel in list_kernels(target, TABLES, 0, None):
                if kernel.cases[0].group or kernel.name in seen:
                    continue
                seen.add(kernel.name)
                (self.folder / "schedule").write_text(kernel.schedule or "")
                words = ["--schedule", self.folder / "schedule"] if kernel.schedule else []
                command = ["heddle", "compile", "-", "--target", target, "--emit=build", *words]
                done = subprocess.run(command, input=kernel.payload, capture_output=True, text=True)
                self.assertEqual(done.returncode, 0, f"{kernel.name}: {done.stderr}")
        self.assertGreater(len(seen), 100)

    def test_a_quantized_row_takes_its_tuned_schedule(self):
        (self.folder / "int4-decode.mlir").write_text("tuned")
        kernels = {each.name: each for each in list_kernels("sm_90a", TABLES, 0, self.folder)}
        self.assertEqual(kernels["int4-decode"].schedule, "tuned")
        self.assertEqual(kernels["int4-decode"].cases[0].work["schedule"], "int4-decode.mlir")
        self.assertIsNone(kernels["int4-prefill"].schedule)

    def test_draws(self):
        kernels = [
            k for k in list_kernels("gfx942", TABLES, 6, None) if k.cases[0].stage == "draws"
        ]
        self.assertEqual(len({kernel.payload for kernel in kernels}), 6)
        self.assertTrue(any(kernel.schedule for kernel in kernels))


class Numbers(Case):
    """NumPy stands in for a GPU that rounds well, and for one that does not."""

    def judge(self, probe, compute, shape=(), payload=""):
        def run(*words):
            inputs, outputs = (
                [words[i + 1] for i, word in enumerate(words) if word == option]
                for option in ("--input", "--output")
            )
            with numpy.errstate(all="ignore"):
                numpy.save(outputs[0], compute(*map(numpy.load, inputs)).astype("float32"))

        (self.folder / "manifest.json").write_text(json.dumps({"buffers": [{"shape": shape}]}))
        (self.folder / "payload.mlir").write_text(payload)
        with mock.patch.object(numbers, "call_heddle_run", run):
            return probe(Subject(self.folder, self.folder))

    def test_tf32(self):
        def cut(x, half):
            return ((x.view("uint32") + half) >> 13 << 13).astype("uint32").view("float32")

        self.judge(numbers.tf32_rounding, lambda a, b: cut(a, 4096) @ cut(b, 4096), (64, 64))
        with self.assertRaisesRegex(Wrong, "input 1 is not rounded"):
            self.judge(numbers.tf32_rounding, lambda a, b: cut(a, 4096) @ cut(b, 0), (64, 64))

    def test_fp8(self):
        def keep(bits, step):
            def compute(a, b):
                terms = (a[:, None] * b[None]).reshape(16, 16, -1, step)
                unit = 2.0 ** (numpy.frexp(terms.max(-1, keepdims=True))[1] - 1 - bits)
                return (terms // unit * unit).sum((2, 3))

            return self.judge(numbers.fp8_sums, compute, (16, 1024))

        self.assertIn("keeps 13 fraction bits", keep(13, 128))
        with self.assertRaisesRegex(Wrong, "keeps 12 fraction bits"):
            keep(12, 128)
        with self.assertRaisesRegex(Wrong, "not added in f32"):
            keep(13, 1024)

    def test_ops(self):
        for op, right, wrong in [
            ("arith.remf", numpy.fmod, lambda x, y: x - numpy.trunc(x / y) * y),
            ("arith.divf", numpy.divide, lambda x, y: x * (1 / y)),
            ("f16", lambda x, y: x.astype("float16"), lambda x, y: x.clip(max=65504).astype("e")),
            (
                "math.exp",
                lambda x, y: numpy.exp(x.astype("float64")),
                lambda x, y: numpy.exp2(x * numpy.float32(math.log2(math.e))),
            ),
        ]:
            self.judge(numbers.ops, right, payload=f"  // {op}\n")
            with self.assertRaisesRegex(Wrong, re.escape(op)):
                self.judge(numbers.ops, wrong, payload=f"  // {op}\n")


class Traffic(unittest.TestCase):
    def test_tile_ir(self):
        """A row of 100 is loaded twice in steps of 64, and every block loads the same weights."""
        ir = """
#view = #tile.view<buffer 0 of f16, sizes () -> (10, 100), strides () -> (100, 1)>
  tile.kernel @k {
    %c0 = arith.constant 0 : index
    %c64 = arith.constant 64 : index
    %c100 = arith.constant 100 : index
    %id = gpu.block_id x
    %0:2 = tile.coords %id
    scf.for %arg0 = %c0 to %c100 step %c64 {
      %1 = tile.window #view[%0#0, %arg0] in_bounds [true, false] : !tile.global<1x64xf16>
      %2 = tile.load %1 : !tile.global<1x64xf16> -> tensor<1x64xf16>
      %3 = tile.load %1 : !tile.global<1x64xf16> -> tensor<1x64xf16>
    }
    %1 = tile.window #view[%c0, %c0] in_bounds [true, true] : !tile.global<1x8xf16>
    %2 = tile.load %1 : !tile.global<1x8xf16> -> tensor<1x8xf16>
    %3 = tile.window #view[%0#0, %c0] in_bounds [true, true] : !tile.global<1x1xf32>
    tile.store %2 to %3 : tensor<1x1xf32> -> !tile.global<1x1xf32>"""
        manifest = {"variants": [{"kernels": [{"name": "k", "grid": [10, 1, 1]}]}]}
        self.assertEqual(add_up(list(list_tile_accesses(ir, manifest))), (4056, 4200))
        with self.assertRaisesRegex(ValueError, "cannot count the turns"):
            list(list_tile_accesses(ir.replace("to %c100", "to %id"), manifest))

    def test_triton_ir(self):
        ir = """
    %i = tt.get_program_id x : i32
    %p = tt.addptr %x, %i : tensor<128x!tt.ptr<bf16>>, tensor<128xi32>
    %w = tt.load %weight, %mask : tensor<128x!tt.ptr<bf16>>
    tt.store %p, %w, %mask : tensor<128x!tt.ptr<bf16>>"""
        self.assertEqual(add_up(list(list_triton_accesses(ir, 10, 100))), (2200, 4000))


class MachineCode(unittest.TestCase):
    def assemble(self, code: str) -> str:
        text = "".join(
            f"//----- nvinfo : EIATTR_{key}\n .word index@({name})\n /*0*/ .word {value:#x}\n"
            for name, values in (("other", (1, 2)), ("kernel", (168, 16)))
            for key, value in zip(("REGCOUNT", "FRAME_SIZE"), values, strict=True)
        )
        text += "kernel:\n  /*0000*/ NOP ;\n"
        for label, instructions in re.findall(r"(\S+:) (.*)", code):
            text += f"{label}\n" + "".join(f"  /*0010*/ {x} ;\n" for x in instructions.split(";"))
        return text

    def test_the_main_loop_is_the_innermost_that_multiplies(self):
        """A loop over tiles, with a peeled step, the main loop, and a wait that is tried again."""
        code = """
            .L_tile: HGMMA.64x8x16 R0; R2UR UR4, R1
            .L_step: SYNCS.PHASECHK P1; @!P1 BRA `(.L_retry)
            .L_ready: R2UR UR4, R1; HGMMA.64x8x16 R0; @P2 LDL.64 R2, [R1]
            .L_divide: I2F.RP R3, R3; @P1 MUFU.RCP R3, R3; CALL.REL `(div); @P0 BRA `(.L_step)
            .L_load: MUFU.RCP R3, R3; LDG.E.128 R4, [R2]; @P0 LDG.E.U16 R4, [R2]
            .L_store: STG.E [R2], R0; @P0 BRA `(.L_store); @P0 BRA `(.L_tile); EXIT
            .L_retry: SYNCS.PHASECHK P1; @!P1 BRA `(.L_retry); BRA `(.L_ready)"""
        text = self.assemble(code)
        loop = find_main_loop(text, "kernel")
        self.assertEqual((len(loop.instructions), loop.multiplies), (9, ["HGMMA.64x8x16"]))
        self.assertEqual(loop.divisions, ["I2F.RP", "MUFU.RCP", "CALL.REL"])
        self.assertEqual(read_code(text, "kernel").load_widths, {2, 16})
        self.assertEqual((loop.count("R2UR"), loop.count("LDL", "STL")), (1, 1))
        self.assertEqual((loop.registers, loop.local_bytes), (168, 16))

    def test_the_shortest_turn_skips_masks_but_no_multiplies(self) -> None:
        """A loop that always masks, then one that may skip its mask, and even its whole step."""
        code = """
            .L_edge: HGMMA R0; FSEL R0; FSEL R1; FSEL R2; FSEL R3; MUFU.EX2 R0; HGMMA R4
            .L_more: @P0 BRA `(.L_edge)
            .L_step: @P2 BRA `(.L_next); HGMMA R0; @P1 BRA `(.L_clear); FSEL R0; MUFU.EX2 R1; LDL R2
            .L_clear: MUFU.EX2 R0; HGMMA R4; STL R2
            .L_next: @P0 BRA `(.L_step); EXIT"""
        step = find_shortest_turn(self.assemble(code), "kernel")
        self.assertEqual((len(step.instructions), step.count("FSEL")), (7, 0))
        self.assertEqual((step.multiplies, step.powers), (["HGMMA"] * 2, ["MUFU.EX2"]))
        self.assertEqual(step.count_local_accesses(), 1)
        self.assertIsNone(find_shortest_turn(self.assemble(".L_a: HGMMA R0; EXIT"), "kernel"))

    def test_arithmetic_and_multiply_adds(self) -> None:
        """Loads, waits and what a warp computes once for all its threads are no arithmetic."""
        code = """
            .L_step: LDS.128 R4, [R2]; LOP3.LUT R0; @P1 HFMA2 R0; SHF.R.U32.HI R0; SHFL.IDX R0
            .L_more: UIADD3 UR4; FENCE.VIEW.ASYNC; WARPGROUP.ARRIVE; IMAD.MOV.U32 R2
            .L_last: HGMMA.64x16x16.F32 R8; HMMA.16816.F32 R8; @P0 BRA `(.L_step); EXIT"""
        loop = find_main_loop(self.assemble(code), "kernel")
        self.assertEqual(loop.arithmetic, ["LOP3.LUT", "HFMA2", "SHF.R.U32.HI", "IMAD.MOV.U32"])
        self.assertEqual(loop.count_multiply_adds(32), 64 * 16 * 16 / 128 + 16 * 8 * 16 / 32)

    def test_amd(self):
        command = ["heddle", "compile", TABLES / "kernels/dynamic-k.mlir", "--target", "gfx942"]
        text, report = (
            subprocess.check_output([*command, "--emit", stage], text=True)
            for stage in ("asm", "report")
        )
        kernel, registers = re.match(r"(\w+): (\d+) vector registers", report).groups()
        loop = find_main_loop(text, kernel)
        self.assertRegex(loop.multiplies[0], "v_mfma_i32")
        self.assertGreaterEqual(loop.count("s_barrier"), 2)
        self.assertEqual(loop.registers, int(registers))
        divided = text.replace("\ts_barrier", "\tv_rcp_iflag_f32_e32 v1, v1")
        self.assertEqual(loop.divisions, [])
        self.assertEqual(len(find_main_loop(divided, kernel).divisions), loop.count("s_barrier"))


unittest.main()
