"""The kernel's side of the page: the pictures and the figures."""

import json
import os
import re
import unittest
from pathlib import Path

from pages import INPUTS, MATMUL, ROOT, ROWS, TILED, VIEWS, PageTest

HAS_PTXAS = Path(os.environ["CUDA_HOME"], "bin/ptxas").exists()

FED = [
    *TILED,
    "transform.heddle.map_to_mma %op wgmma warps [4, 1] : !op",
    "transform.heddle.copy_with %a, %b tma : !op, !op",
    "transform.heddle.pipeline %k stages 3 : !op",
]
PRODUCER = "transform.heddle.specialize_warps %k : !op"
PERSIST = "transform.heddle.persist %grid group 2 : !op"

DYNAMIC = """func.func @f(%a: tensor<?x?xf16>, %b: tensor<?x128xf16>, %c: tensor<?x128xf32>)
    -> tensor<?x128xf32> {
  %d = linalg.matmul ins(%a, %b : tensor<?x?xf16>, tensor<?x128xf16>)
                     outs(%c : tensor<?x128xf32>) -> tensor<?x128xf32>
  return %d : tensor<?x128xf32>
}"""

BUFFERS = """func.func @f(%a: memref<16x4xf32>, %b: memref<4x32xf32>, %c: memref<16x32xf32>) {
  linalg.matmul ins(%a, %b : memref<16x4xf32>, memref<4x32xf32>) outs(%c : memref<16x32xf32>)
  return
}"""


class Kernels(PageTest):
    def list_tiles(self):
        """Each tile's block, wave, first row and first column, and its part of K."""
        self.show("Tiles")
        self.browser.focus("#view input")
        tiles = []
        for _ in self.browser.texts("#view rect.tile"):
            numbers = list(map(int, re.findall(r"\d+", self.browser.text("#tile-readout"))))
            tiles.append((*numbers[:3], numbers[4], *numbers[6:]))
            self.browser.press("ArrowRight")
        return tiles

    def list_spans(self, kind):
        """Where each bar of this kind starts and ends in the pipeline's picture."""
        bars = f"[...document.querySelectorAll('rect.{kind}')].map((bar) => bar.getBBox())"
        return sorted(self.browser.evaluate(f"{bars}.map(({{x, width}}) => [x, x + width])"))

    def test_tiles_go_down_a_group_of_rows(self):
        self.explain(self.matmul(192, 384, 64), "--multiprocessors=4", steps=[*FED, PERSIST])
        # The example of tile.coords, whose last group is lower.
        order = [(0, 0), (1, 0), (0, 1), (1, 1), (0, 2), (1, 2), (2, 0), (2, 1), (2, 2)]
        self.assertEqual(
            self.list_tiles(),
            [(i % 4, i // 4 + 1, 64 * m, 128 * n, 0, 63) for i, (m, n) in enumerate(order)],
        )
        self.assertRegex(self.card("Waves"), "estimate 2.3 9 tiles, up to 4 at once")

    def test_a_cluster_takes_neighbours(self):
        cluster = "transform.heddle.cluster %grid [2, 1] : !op"
        self.explain(self.matmul(128, 256, 64), steps=[*FED, cluster])
        places = [tile[2:4] for tile in self.list_tiles()]
        self.assertEqual(places, [(0, 0), (64, 0), (0, 128), (64, 128)])

    def test_stream_k_cuts_the_last_tile_and_adds_a_kernel(self):
        stream = "transform.heddle.stream_k %grid : !op"
        self.explain(self.matmul(192, 128, 256), "--multiprocessors=2", steps=[*FED, stream])
        self.assertEqual(self.list_tiles()[2:], [(0, 2, 128, 0, 0, 127), (1, 2, 128, 0, 128, 255)])
        self.browser.focus("#kernel-choice select")
        self.browser.press("ArrowDown")
        self.assertEqual([tile[2] for tile in self.list_tiles()], [128, 144, 160, 176])

    def test_threads_hold_wgmmas_accumulator_as_the_isa_draws_it(self):
        self.explain(MATMUL, steps=FED)
        self.show("Threads")
        cells = [int(text) for text in self.browser.texts("#view text.overlay")]
        self.assertEqual(cells, [4 * (m % 8) + n % 8 // 2 for m in range(16) for n in range(24)])
        self.browser.focus("#tile-map")
        self.browser.press(*["ArrowDown"] * 25, *["ArrowRight"] * 5)
        self.assertEqual(
            self.browser.text("#thread-readout"),
            "Row 25, column 5: element 3 of thread 38 (warp 1, lane 6)",
        )

    def test_shared_memory_has_its_buffers_and_their_swizzle(self):
        self.explain(MATMUL, steps=FED)
        self.show("Shared memory")
        self.assertEqual(
            self.rows("#buffers"),
            ["arg0 64×64 f16 0 3 × 8 KiB 128 B", "arg1 64×128 f16 24,576 3 × 16 KiB 128 B"],
        )
        cells = "[...document.querySelectorAll('text')].filter((t) => /^row 5/.test(t.textContent))"
        in_place = f"{cells}.sort((a, b) => a.getBBox().x - b.getBBox().x)"
        self.assertEqual(
            self.browser.evaluate(f"{in_place}.map((cell) => cell.textContent)"),
            [f"row 5 · {chunk ^ 5}" for chunk in range(8)],
        )

    def test_a_column_conflicts_until_its_rows_are_padded(self):
        source = (INPUTS / "transpose.mlir").read_text()
        for target, pitch, counts in [
            ("sm_80", 32, "32 1,024 992 32-way"),
            ("sm_80", 33, "32 32 0 none"),
            ("gfx942", 34, "32 64 32 2-way"),
            ("gfx950", 34, "32 32 0 none"),
        ]:
            padded = source.replace("32x32xf32, #gpu", f"32x{pitch}xf32, #gpu")
            self.explain(self.write("transpose.mlir", padded), target=target)
            self.assertIn(counts.split()[-1], self.card("Bank conflicts"))
            self.show("Shared memory")
            write, read = self.rows("#accesses")
            self.assertRegex(write, "^write .* 32 32 0 none$")
            self.assertRegex(read, f"^read .* {counts}$")
            self.assertEqual(bool(self.browser.texts("#phase .late")), "way" in counts)

    def test_a_scripts_own_launch_is_drawn_from_its_stores(self):
        forall = "transform.structured.tile_using_forall"
        steps = [
            '%mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op',
            f"%part, %grid = {forall} %mm tile_sizes [8, 16]"
            " (mapping = [#gpu.block<x>, #gpu.block<y>]) : (!op) -> (!op, !op)",
            f"%own, %all = {forall} %part tile_sizes [2, 4]"
            " (mapping = [#gpu.thread<y>, #gpu.thread<x>]) : (!op) -> (!op, !op)",
            '%f = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op',
            "%l = transform.gpu.map_forall_to_blocks %f generate_gpu_launch : (!op) -> !op",
            "transform.gpu.map_nested_forall_to_threads %l block_dims = [4, 4, 1] : (!op) -> !op",
        ]
        self.explain(self.write("f.mlir", BUFFERS), steps=steps, target="gfx1100")
        self.assertEqual(
            [tile[2:] for tile in self.list_tiles()], [(0, 0), (8, 0), (0, 16), (8, 16)]
        )
        self.show("Threads")
        cells = [int(text) for text in self.browser.texts("#view text.overlay")]
        self.assertEqual(cells, [m // 2 * 4 + n // 4 for m in range(8) for n in range(16)])
        self.choose("map_forall_to_blocks")
        self.assertIn("gpu.launch", " ".join(self.browser.texts("#diff .added")))

    def test_ldmatrix_and_cp_async_are_counted(self):
        steps = [
            *TILED,
            "transform.heddle.map_to_mma %op mma_sync warps [1, 4] : !op",
            "transform.heddle.copy_with %a, %b cp_async : !op, !op",
        ]
        self.explain(MATMUL, steps=steps, target="sm_80")
        self.show("Shared memory")
        # Five steps of 8 KiB, at 512 bytes a request, and each of four warps reads them all.
        self.assertRegex(self.rows("#accesses")[0], "write arg0 nvvm.cp.async.* 80 320 0 none")
        self.assertRegex(self.rows("#accesses")[1], "read arg0 nvvm.ldmatrix.* 320 1,280 0 none")

    def test_copies_run_ahead_only_in_a_pipeline(self):
        for steps, ahead in [(FED[:-1], 1), (FED, 2)]:
            self.explain(MATMUL, steps=steps)
            self.show("Pipeline")
            first_product = self.list_spans("mma")[0][0]
            self.assertEqual(sum(x < first_product for x, _ in self.list_spans("copy")), ahead)

    def test_one_team_stores_while_the_other_multiplies(self):
        teams = [*FED, PRODUCER, PERSIST, "transform.heddle.alternate_tiles %grid : !op"]
        self.explain(MATMUL, "--multiprocessors=2", steps=teams)
        self.show("Pipeline")
        self.assertEqual(self.browser.text("#view h2"), "3 stages of arg0, arg1, filled by tma")
        self.assertRegex(
            "|".join(self.rows("#roles")), "Producer 8–11 .*Team 0 0–3 multiply.*Team 1 4–7 "
        )
        products, (start, end) = self.list_spans("mma"), self.list_spans("store")[0]
        self.assertEqual(len(products), 10)
        self.assertTrue(any(start < x < end for x, _ in products))

    def test_each_variant_is_shown_at_sizes_that_select_it(self):
        self.explain(self.write("f.mlir", DYNAMIC), "--shape", "100x70", steps=FED)
        self.assertRegex(self.browser.text("#sizes"), r"= 100, \w+ = 70$")
        self.assertEqual(self.list_tiles(), [(0, 1, 0, 0, 0, 69), (1, 1, 64, 0, 0, 69)])
        # TMA cannot take rows of 70, so this variant repacks them first.
        self.assertEqual(len(self.browser.texts("#kernel-choice span option")), 2)
        self.browser.focus("#kernel-choice select")
        self.browser.press("Home")
        self.assertRegex(self.browser.text("#sizes"), r"= 100, \w+ = 64, to select this")
        self.assertEqual(self.list_tiles()[0], (0, 1, 0, 0, 0, 63))

    def test_the_variants_of_a_dynamic_m_are_shown_at_their_bounds(self):
        self.explain(self.write("f.mlir", ROWS), "--shape", "arg0_0=5")
        bounds = [16, 64, 256, 1024]
        conditions = [*(f"if arg0_0 <= {bound}" for bound in bounds), "otherwise"]
        names = self.browser.texts("#kernel-choice > label option")
        self.browser.focus("#kernel-choice select")
        for name, condition, rows in zip(names, conditions, [5, *bounds[1:], 4096], strict=True):
            self.assertRegex(name, rf"^\d of 5: {condition}, tiles of \d+×\d+$")
            self.assertRegex(self.browser.text("#sizes"), rf"^Shown at arg0_0 = {rows}\b")
            self.browser.press("ArrowDown")

    def test_the_parts_of_a_split_k_lie_along_the_whole_of_it(self):
        split = "%mm = transform.heddle.split_k %all 3 : (!op) -> !op"
        steps = [FED[0].replace("%mm", "%all"), split, *FED[1:]]
        for k, ends in [(384, [127, 255, 383]), (296, [127, 255, 295])]:
            self.explain(self.matmul(64, 256, k), steps=steps)
            self.assertEqual(
                [tile[3:] for tile in self.list_tiles()],
                [(n, 128 * part, end) for part, end in enumerate(ends) for n in (0, 128)],
            )
            self.assertIn("2 tiles of 64×128, each in 3 parts", self.browser.text("#view h2"))
            self.assertIn(f"arg1: {k}×256", self.browser.texts("#view text"))

    def test_a_decode_shape_is_swapped_and_bound_by_memory(self):
        self.explain(self.matmul(16, 14336, 4096))
        self.assertIn("estimate Global memory", self.card("Likely bottleneck"))
        self.show("Tiles")
        labels = self.browser.texts("#view text")
        self.assertEqual(labels[:3], ["arg1ᵀ", "14336×4096", "arg0ᵀ: 4096×16"])

    def test_roles_have_their_own_registers_only_if_they_trade_them(self):
        rung = ROOT / "schedules/ladder/07_producer.mlir"
        self.explain(MATMUL, "--schedule", rung)
        self.show("Pipeline")
        self.assertEqual([row.split()[-1] for row in self.rows("#roles")], ["40", "232"])
        self.explain(MATMUL, steps=[*FED, PRODUCER])
        count = self.card("Registers").split()[2]
        self.show("Pipeline")
        self.assertEqual([row.split()[-1] for row in self.rows("#roles")], [count] * 2)

    def test_a_problem_larger_than_memory(self):
        steps = [*TILED, "transform.heddle.map_to_fma %op [8, 8] : !op"]
        self.explain(self.matmul(1 << 17, 1 << 17, 1 << 20), steps=steps)
        self.assertIn("2,097,152 blocks", self.card("Grid"))
        self.show("Tiles")
        self.assertIn("Only the first 8,192", self.browser.text("#view"))
        self.show("Shared memory")
        self.assertIn("It stopped early", self.browser.text("#view"))

    def test_the_ladder_climbs_from_one_bottleneck_to_the_next(self):
        payload = self.matmul(4096, 4096, 1024)
        for rung, bottleneck in [
            ("01_blocks", "Loads by each thread"),
            ("02_shared_memory", "Shared memory"),
            ("05_tma", "Waiting for copies"),
            ("06_pipeline", "Matrix units"),
        ]:
            self.explain(payload, "--schedule", ROOT / f"schedules/ladder/{rung}.mlir")
            self.assertIn(f"estimate {bottleneck}", self.card("Likely bottleneck"))

    def test_registers_are_unknown_without_ptxas(self):
        self.explain(MATMUL, steps=TILED, env=os.environ | {"CUDA_HOME": str(self.folder)})
        self.assertIn("unknown", self.card("Registers"))
        self.assertIn("≤", self.card("Occupancy"))

    def test_the_default_of_every_target(self):
        targets = re.findall(r"^(?:sm_|gfx)\w+", self.heddle("targets"), re.MULTILINE)
        self.assertGreaterEqual(len(targets), 10)
        for target in targets:
            self.explain(MATMUL, target=target)
            emit = ["compile", MATMUL, "--target", target, "--emit"]
            # The product comes first, before any kernel that sums its parts.
            kernel = json.loads(self.heddle(*emit, "manifest"))["variants"][0]["kernels"][0]
            self.assertIn(f"{kernel['shared_bytes']:,} of", self.card("Shared memory"))
            if target == "gfx942" or (target == "sm_80" and HAS_PTXAS):
                pattern = rf"(?s){kernel['name']}\b.*?(\d+) (vector )?registers"
                count = re.search(pattern, self.heddle(*emit, "report"))[1]
                self.assertIn(f" {count} for each thread", self.card("Registers"))
            for view in VIEWS[2:]:
                self.show(view)
                self.assertTrue(self.browser.texts("#view svg"), (target, view))

    def test_light_dark_and_narrow(self):
        self.explain(MATMUL, steps=[*FED, PRODUCER])
        papers = []
        for scheme in ("light", "dark"):
            self.browser.open(self.page, width=360, scheme=scheme)
            paper = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
            papers.append(int(re.search(r"\d+", paper)[0]))
            for view in VIEWS:
                self.show(view)
                widths = "[document.documentElement, document.getElementById('view')]"
                spare = self.browser.evaluate(f"{widths}.map((e) => e.clientWidth - e.scrollWidth)")
                self.assertEqual(spare, [0, 0], view)
        self.assertGreater(papers[0], 200)
        self.assertLess(papers[1], 50)


unittest.main()
