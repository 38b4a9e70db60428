"""The script's side of the page: steps, handles, diffs, errors, and the user's text."""

import json
import os
import unittest

from pages import MATMUL, ROOT, ROWS, TILED, VIEWS, PageTest, script


class Steps(PageTest):
    def test_a_step_shows_its_diff_and_its_handles(self):
        self.explain(MATMUL, "--schedule", ROOT / "schedules/ladder/10_cluster.mlir")
        self.assertEqual(len(self.browser.texts("#steps li")), 11)
        self.choose("tile_k")
        self.assertIn("tile_k %tile 64", self.browser.text("#source .chosen"))
        tile, step, loop, _, mm, _ = self.rows(".handles")
        self.assertRegex(tile, "%tile operand linalg.matmul .* consumed by this step")
        self.assertIn("%step result linalg.matmul -> tensor<128x256xf32>", step)
        self.assertIn("%k result scf.for", loop)
        self.assertEqual(mm, "%mm in scope consumed by step 2, line 3")
        self.assertRegex("\n".join(self.browser.texts("#diff .added")), r"scf\.for .*%k\n")
        # Every value after the loop has a new number, and that is no change.
        (removed,) = self.browser.texts("#diff .removed")
        self.assertIn("linalg.matmul", removed)

        self.browser.click(".handles .link", "step 2")
        self.assertIn("tile_to_blocks", self.browser.text("#steps [aria-selected=true]"))
        self.choose("pipeline")
        self.assertRegex(self.browser.text("#diff mark"), "tile.pipeline<stages = 4")

    def test_the_last_diff_ends_in_what_apply_prints(self):
        self.explain(MATMUL, steps=TILED)
        self.choose("promote_operands")
        while self.browser.texts("#diff .fold"):
            self.browser.click("#diff .fold")
        self.browser.evaluate("document.querySelectorAll('.chip').forEach((c) => c.remove())")
        printed = self.heddle("apply", MATMUL, "--schedule", "s.mlir", "--target", "sm_90a")
        lines = [" ".join(line.split()) for line in printed.strip().splitlines()]
        self.assertEqual(
            self.browser.texts("#diff .line:not(.removed) .text"),
            [line for line in lines if not line.startswith("#loc")],
        )

    def test_matchers_loops_and_libraries(self):
        tiling = script(
            "%n = transform.param.constant 32 : i64 -> !transform.param<i64>",
            "%t, %g = transform.heddle.tile_to_blocks %mm [%n, 64]"
            " : (!op, !transform.param<i64>) -> (!op, !op)",
            name="tile",
            argument="%mm",
        ).replace("readonly", "consumed")
        matcher = """transform.named_sequence @is_huge(%op: !op {transform.readonly}) -> !op {
            transform.heddle.match_untiled %op inputs [f16] : !op
            %tiles = transform.heddle.count_tiles %op [128, 128] : (!op) -> !transform.param<i64>
            %many = transform.param.constant 99 : i64 -> !transform.param<i64>
            transform.match.param.cmpi ge %tiles, %many : !transform.param<i64>
            transform.yield %op : !op
        }"""
        steps = [
            "%huge = transform.collect_matching @is_huge in %root : (!op) -> !op",
            "transform.include @tile failures(propagate) (%huge) : (!op) -> ()",
            TILED[0],
            "transform.foreach %mm : !op { ^bb0(%one: !op):",
            "transform.include @tile failures(propagate) (%one) : (!op) -> () }",
        ]
        self.explain(MATMUL, "--library", self.write("lib.mlir", tiling + matcher), steps=steps)
        self.assertEqual(
            self.browser.texts("#steps li"),
            [
                "1 collect_matching @is_huge in %root no match",
                "5 match_contraction in %root",
                "6 foreach %mm",
                "7 include @tile (%one)",
                "8 param.constant 32",
                "9 tile_to_blocks %mm [32, 64]",
            ],
        )
        self.choose("collect_matching")
        self.assertRegex(self.rows("#matchers")[0], r"match_untiled .* 1 of \d\d ops")
        self.assertIn("%tiles = 8, %many = 99 0 of 1 op", self.rows("#matchers")[-1])
        self.choose("tile_to_blocks")
        self.assertEqual(self.browser.text("#file-name"), "lib.mlir")
        # The first include consumed its own %mm, and this one's was alive all the same.
        self.choose("param.constant")
        self.assertIn("%mm in scope linalg.matmul", self.rows(".handles")[1])
        self.browser.click("#idle-switch input")
        self.assertEqual(len(self.browser.texts("#steps li")), 9)

    def test_a_step_names_its_function_where_there_are_several(self):
        helper = MATMUL.read_text().replace("func.func @matmul", "func.func private @inner")
        types = "(tensor<256x320xf16>, tensor<320x512xf16>) -> tensor<256x512xf16>"
        caller = f"""func.func @outer(%a: tensor<256x320xf16>, %b: tensor<320x512xf16>)
                -> tensor<256x512xf16> {{
            %c = call @inner(%a, %b) : {types}
            return %c : tensor<256x512xf16>
        }}"""
        # A script that matches calls runs before they are inlined.
        calls = '%calls = transform.structured.match ops{["func.call"]} in %root : (!op) -> !op'
        self.explain(self.write("two.mlir", caller + helper), steps=[calls, *TILED])
        self.choose("tile_k")
        self.assertRegex(self.browser.texts("#view .note")[0], ", in @inner$")

    def test_the_steps_of_one_variant_can_be_seen_alone(self):
        steps = [
            TILED[0].replace("%mm", "%all"),
            "%few = transform.heddle.make_variants %all rows [16] : (!op) -> !op",
            "%both = transform.merge_handles %few, %all : !op",
            "transform.foreach %both : !op { ^bb0(%mm: !op):",
            "%tile, %grid = transform.heddle.tile_to_blocks %mm",
            "    [16, 32] : (!op) -> (!op, !op) }",
        ]
        self.explain(self.write("f.mlir", ROWS), steps=steps)
        turns = ["5 tile_to_blocks %mm [16, 32] @f_rows16", "6 tile_to_blocks %mm [16, 32] @f"]
        self.assertEqual(self.browser.texts("#steps li")[4:], turns)
        self.choose("make_variants")
        self.assertIn("func.func private @f_rows16", " ".join(self.browser.texts("#diff .added")))
        self.browser.focus("#function-choice select")
        self.browser.press("End")
        self.assertEqual(self.browser.texts("#steps li")[4:], turns[1:])
        self.assertEqual(self.browser.text("#steps [aria-selected=true]"), turns[1])

    def test_the_keyboard_reaches_everything(self):
        self.explain(MATMUL, steps=TILED)
        self.browser.press("Tab", "End", "ArrowUp")
        self.assertEqual(self.browser.text("#view h2"), "tile_k %tile 64")
        self.browser.press("Tab", "Tab")
        for view in VIEWS:
            self.assertEqual(self.browser.text("#tabs [aria-selected=true]:focus"), view)
            self.browser.press("ArrowRight")
        self.browser.press("ArrowLeft", "ArrowLeft", "Tab", "Tab", "Tab", "ArrowDown")
        self.assertIn("Row 1, column 0", self.browser.text("#thread-readout"))


class Failures(PageTest):
    def check(self, where, message, line, steps):
        self.assertIn(where, self.browser.text("#subtitle"))
        self.assertRegex(self.browser.texts(".diagnostic.error p")[0], f"{message}.*s.mlir:{line}:")
        self.assertEqual(self.browser.text("#source .failed .number"), str(line))
        self.assertEqual(len(self.browser.texts("#steps [role=option]")), steps)

    def test_in_parsing(self):
        self.explain(MATMUL, steps=[TILED[0], "transform.heddle.pipeline %mm 4"], status=1)
        self.check("before any step", "expected 'stages'", line=4, steps=0)

    def test_in_a_step(self):
        wrong = "transform.heddle.pipeline %k stages 99 : !op"
        tma = "transform.heddle.copy_with %a, %b tma : !op, !op"
        self.explain(MATMUL, steps=[*TILED, tma, wrong, tma], status=1)
        self.check("in a step", "99 stages need", line=8, steps=6)
        self.assertIn("pipeline", self.browser.text("#steps .failed[aria-selected=true]"))

    def test_a_dead_handle(self):
        twin = TILED[0].replace("%mm", "%twin")
        late = "%t, %g = transform.heddle.tile_to_blocks %twin [8, 8] : (!op) -> (!op, !op)"
        self.explain(MATMUL, steps=[twin, *TILED[:2], late], status=1)
        self.check("in a step", "invalidated", line=6, steps=4)
        self.assertIn("tile_to_blocks %twin", self.browser.text("#steps .failed"))
        self.assertIn(
            "%twin in scope died with %mm, consumed by step 3, line 5", self.rows(".handles")
        )

    def test_in_the_lowering(self):
        lone = "transform.heddle.specialize_warps %k : !op"
        persist = "transform.heddle.persist %grid group 2 : !op"
        self.explain(MATMUL, steps=[*TILED, lone, persist], status=1)
        self.check("in the lowering", "a producer issues TMA copies", line=7, steps=6)
        self.assertIn("specialize_warps", self.browser.text("#steps .failed"))

    def test_with_no_place(self):
        self.explain(MATMUL, "--shape", "M=3", status=1)
        self.assertIn("--shape names the size 'M'", self.browser.text(".diagnostic.error"))

    def test_the_page_never_replaces_an_input(self):
        name = self.write("s.mlir", script(*TILED))
        self.heddle(
            "explain", MATMUL, "--target=sm_80", "--schedule", name, "-o", f"./{name}", status=2
        )
        self.assertEqual((self.folder / name).read_text(), script(*TILED))


class Text(PageTest):
    MARKUP = "</script><!--<script><img src=x onerror=alert(1)>&amp;/* CODE */]]>"
    ODD, SHOWN = os.fsdecode(b"\x01\xff\xe2\x80\xae\xc3\xa9"), "\\u{1}\ufffd\\u{202e}\u00e9"

    def check(self, places):
        everything = self.browser.evaluate("document.querySelectorAll('script, img').length")
        self.assertEqual(everything, 2)
        for selector, text in places.items():
            self.assertIn(text, " ".join(self.browser.texts(selector)), selector)

    def test_names_strings_comments_and_file_names_stay_text(self):
        (self.folder / "<!--<").mkdir()
        name = f"<!--</script><img src=x>{self.ODD}.mlir"
        shown = name.replace(self.ODD, self.SHOWN)
        quoted = json.dumps(self.MARKUP)
        note = f"transform.annotate %mm {quoted} : !op // {self.ODD}\0"
        payload = MATMUL.read_text().replace("@matmul", f"@{quoted}")
        self.explain(self.write(name, payload + script(TILED[0], note, *TILED[1:])))
        self.assertIn(self.MARKUP, self.browser.evaluate("document.title"))
        for view in VIEWS:
            self.show(view)
            self.check({})
        self.choose("annotate")
        self.check(
            {
                "#title": self.MARKUP,
                "#subtitle": shown,
                "#file-name": shown,
                "#steps": self.MARKUP,
                "#source .chosen": f"{quoted} : !op // {self.SHOWN}\\u{{0}}",
                "#diff .added": self.MARKUP,
            }
        )

    def test_a_message_stays_text(self):
        step = f"transform.include @{json.dumps(self.MARKUP)} failures(propagate) () : () -> ()"
        self.explain(MATMUL, steps=[step], status=1)
        self.check({".diagnostic.error": self.MARKUP})

    def test_a_location_brings_no_other_file_into_the_page(self):
        self.write("other.txt", "not for the page\n")
        wrong = 'transform.heddle.pipeline %mm stages 2 : !op loc("other.txt":1:1)'
        self.explain(MATMUL, steps=[TILED[0], wrong], status=1)
        self.check({".diagnostic.error": "other.txt:1:1"})
        self.assertNotIn("not for the page", self.page.read_text())


unittest.main()
