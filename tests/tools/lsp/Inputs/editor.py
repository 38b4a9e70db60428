"""Talks to heddle-lsp as an editor does."""

import json
import subprocess
import tempfile
import unittest
from pathlib import Path

URI = "file:///work%20in%20progress/schedule.mlir"
LADDER = Path("schedules/ladder/10_cluster.mlir").read_text()
PLUGIN_SCRIPT = Path("examples/plugin/schedule.mlir")
INCLUDING = """\
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @mine(%any: !op {transform.readonly}) {
    transform.yield
  }
  transform.named_sequence @__transform_main(%root: !op {transform.readonly}) {
    transform.include @mine failures(propagate) (%root) : (!op) -> ()
    transform.include @fma_for_the_rest failures(propagate) (%root) : (!op) -> ()
    transform.yield
  }
}
"""
# The compiler takes sequences that stand in no module, too.
BARE = INCLUDING.replace("module attributes {transform.with_named_sequence} {", "")[:-2]


class Editor:
    def __init__(self, *options):
        self.server = subprocess.Popen(
            ["heddle-lsp", *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.count = 0
        self.text = None
        self.capabilities = self.ask("initialize", {"capabilities": {}})["capabilities"]
        self.send(method="initialized", params={})

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self):
        length = int(self.server.stdout.readline().removeprefix(b"Content-Length: "))
        self.server.stdout.readline()
        return json.loads(self.server.stdout.read(length))

    def ask(self, method, params):
        self.count += 1
        self.send(id=self.count, method=method, params=params)
        reply = self.receive()
        assert reply["id"] == self.count
        return reply["result"]

    def edit(self, text):
        """Replaces the document's text, and returns its diagnostics."""
        self.count += 1
        document = {"uri": URI, "version": self.count}
        if self.text is None:
            document |= {"languageId": "mlir", "text": text}
            self.send(method="textDocument/didOpen", params={"textDocument": document})
        else:
            params = {"textDocument": document, "contentChanges": [{"text": text}]}
            self.send(method="textDocument/didChange", params=params)
        self.text = text
        published = self.receive()["params"]
        assert (published["uri"], published["version"]) == (URI, self.count)
        return published["diagnostics"]

    def position(self, marked):
        """The place of the `|` in a piece of the text."""
        before = self.text[: self.text.index(marked.replace("|", "")) + marked.index("|")]
        units = len(before.split("\n")[-1].encode("utf-16-le")) // 2
        return {"line": before.count("\n"), "character": units}

    def ask_at(self, method, marked, **more):
        params = {"textDocument": {"uri": URI}, "position": self.position(marked), **more}
        return self.ask("textDocument/" + method, params)

    def hover(self, marked):
        return self.ask_at("hover", marked)["contents"]["value"]

    def complete(self, marked):
        return {item["label"]: item for item in self.ask_at("completion", marked)["items"]}

    def close(self):
        self.ask("shutdown", None)
        self.send(method="exit")
        self.server.communicate(timeout=30)
        assert self.server.returncode == 0


class EditorTest(unittest.TestCase):
    def start(self, *options):
        editor = Editor(*options)
        self.addCleanup(editor.close)
        return editor

    def setUp(self):
        self.editor = self.start()

    def test_every_script_and_example_opens_clean(self):
        paths = [*Path("schedules").glob("*/*.mlir"), *Path("examples").rglob("*.mlir")]
        paths.remove(PLUGIN_SCRIPT)
        self.assertGreater(len(paths), 20)
        for path in paths:
            with self.subTest(path):
                self.assertEqual(self.editor.edit(path.read_text()), [])
        payload = Path("examples/matmul.mlir").read_text()
        for text in ["", BARE, LADDER + payload, LADDER.replace("\n", "\r\n")]:
            self.assertEqual(self.editor.edit(text), [])

    def test_a_slip_is_marked_where_it_is(self):
        library = Path("schedules/library/fma.mlir").read_text()
        payload = Path("examples/matmul.mlir").read_text()
        for text, right, wrong, place, message in [
            (LADDER, ".pipeline", ".pipelin", "|transform.heddle.pipelin", "did you mean"),
            (LADDER, "stages 4", "stage 4", "|stage 4", "expected 'stages'"),
            (LADDER, "%k stages", "%j stages", "|%j", "no earlier step defines"),
            (LADDER, "wgmma", "wgma", "|transform.heddle.map_to_mma", "no instruction 'wgma'"),
            (LADDER, "%op wgmma", "%step wgmma", "|transform.heddle.map_to_mma", "was consumed"),
            (INCLUDING, "the_rest", "the_rst", "|transform.include @fma", "'@fma_for_the_rest'?"),
            (library, "heddle.tile_k", "tile_k", "|transform.tile_k", "transform.heddle.tile_k'?"),
            (payload, "truncf", "extf", "|arith.extf", "incompatible"),
            (
                INCLUDING,
                "rest failures(propagate) (%root) : (!op)",
                "rest failures(propagate) () : ()",
                "|transform.include @fma",
                "takes 1 argument, 0 given",
            ),
            (
                LADDER,
                "transform.heddle.specialize_warps %k",
                'transform.annotate %root "é😀" = %none : !transform.any_op, !transform.any_op',
                "|%none",
                "",
            ),
        ]:
            with self.subTest(wrong):
                [found] = self.editor.edit(text.replace(right, wrong, 1))
                self.assertIn(message, found["message"])
                self.assertEqual(found["severity"], 1)
                self.assertEqual(found["range"]["start"], self.editor.position(place))
                self.assertNotEqual(found["range"]["end"], found["range"]["start"])
        self.assertEqual(self.editor.edit(LADDER), [])

    def test_a_note_points_at_the_step_that_consumed_a_handle(self):
        [found] = self.editor.edit(LADDER.replace("%op wgmma", "%step wgmma"))
        [note] = found["relatedInformation"]
        self.assertEqual(
            note["location"]["range"]["start"], self.editor.position("|transform.heddle.promote")
        )

    def test_a_sequence_that_nothing_includes_is_checked(self):
        unused = "transform.named_sequence @unused() {\n transform.include @absent "
        unused += "failures(propagate) () : () -> ()\n transform.yield\n}\n"
        [found] = self.editor.edit(BARE + unused)
        self.assertIn("defines @absent", found["message"])

    def test_hover_shows_documentation_even_in_a_broken_file(self):
        self.assertTrue(self.editor.edit(LADDER.replace("[2, 1]", "[2,")))
        text = self.editor.hover("transform.heddle.pipe|line")
        self.assertIn("Copies the operands of later steps", text)
        self.assertIn("transform.heddle.pipeline %k stages 4", text)
        self.assertNotIn("transform.heddle.persist", text)

    def test_hover_shows_a_library_sequence(self):
        self.editor.edit(INCLUDING)
        text = self.editor.hover("|@fma_for")
        self.assertIn("@fma_for_the_rest(!transform.any_op {transform.readonly})", text)
        self.assertIn("schedules/library/fma.mlir", text)

    def test_values_and_symbols_are_found_beside_an_undeclared_include(self):
        for text in [INCLUDING, BARE]:
            self.editor.edit(text)
            use = "rest failures(propagate) (%ro|ot)"
            self.assertIn("!transform.any_op", self.editor.hover(use))
            [definition] = self.editor.ask_at("definition", use)
            self.assertEqual(definition["range"]["start"], self.editor.position("|%root: "))
            uses = self.editor.ask_at("references", use, context={"includeDeclaration": True})
            self.assertEqual(sorted(use["range"]["start"]["line"] for use in uses), [5, 6, 7])
            self.assertEqual(self.editor.ask_at("definition", "@fma_|for"), [])
            outline = self.editor.ask("textDocument/documentSymbol", {"textDocument": {"uri": URI}})
            sequences = outline[0]["children"] if text is INCLUDING else outline
            self.assertEqual([each["name"] for each in sequences], ["mine", "__transform_main"])

    def test_values_are_found_among_bare_steps(self):
        self.editor.edit(LADDER)
        [definition] = self.editor.ask_at("definition", "persist %gr|id")
        self.assertEqual(definition["range"]["start"], self.editor.position("|%grid = "))
        uses = self.editor.ask_at("references", "%gr|id = ", context={"includeDeclaration": True})
        self.assertEqual(sorted(use["range"]["start"]["line"] for use in uses), [2, 9, 10, 11])

    def test_a_plugin_adds_its_steps(self):
        script = PLUGIN_SCRIPT.read_text()
        self.assertIn("unknown op", self.editor.edit(script)[0]["message"])
        self.assertEqual(self.start("--load-dialect-plugin=examples/plugin.so").edit(script), [])

    def test_completion_offers_ops(self):
        self.assertIn(".", self.editor.capabilities["completionProvider"]["triggerCharacters"])
        for typed in ["transform.", "transform.heddle.", "%x, %y = transform.heddle.ti"]:
            self.editor.edit(f"{LADDER}{typed} // here")
            items = self.editor.complete(f"{typed}| // here")
            self.assertEqual("transform.include" in items, typed == "transform.")
            item = items["transform.heddle.tile_k"]
            self.assertIn("or another reduction in steps", item["documentation"]["value"])
            start = self.editor.position("|" + typed.split()[-1] + " // here")
            end = self.editor.position("| // here")
            self.assertEqual(
                item["textEdit"], {"range": {"start": start, "end": end}, "newText": item["label"]}
            )
            for name, item in items.items():
                self.assertTrue("documentation" in item or ".heddle." not in name, name)

    def test_completion_offers_sequences_and_handles(self):
        self.editor.edit(INCLUDING.replace("@fma_for_the_rest", "@"))
        self.assertLessEqual({"@mine", "@fma_for_the_rest"}, set(self.editor.complete("@| ")))
        self.editor.edit(LADDER.replace("%grid [2, 1]", "%"))
        offered = {name.lstrip("%") for name in self.editor.complete("cluster %|")}
        self.assertLessEqual({"grid", "k"}, offered)

    def test_a_library_of_the_users(self):
        script = INCLUDING.replace("fma_for_the_rest", "extra")
        self.assertIn("defines @extra", self.editor.edit(script)[0]["message"])
        with tempfile.NamedTemporaryFile("w") as library:
            library.write(
                "// Does nothing.\ntransform.named_sequence @extra("
                "%op: !transform.any_op {transform.readonly}) {\n  transform.yield\n}\n"
            )
            library.flush()
            editor = self.start("--stdio", "--library", library.name)
            self.assertEqual(editor.edit(script), [])
            self.assertIn("Does nothing.", editor.hover("@ex|tra"))
        self.assertIn("cannot read", editor.edit(script)[0]["message"])

    def test_every_prefix_of_a_script_is_survived(self):
        for length in range(0, len(INCLUDING), 23):
            for found in self.editor.edit(INCLUDING[:length]):
                self.assertNotIn("internal error", found["message"])
        far = {"textDocument": {"uri": URI}, "position": {"line": 999, "character": 999}}
        self.assertIsNone(self.editor.ask("textDocument/hover", far))

    def test_a_script_that_upstream_cannot_verify_is_survived(self):
        self.editor.edit(INCLUDING.replace("(%root) : (!op)", "(%root, %root) : (!op, !op)"))
        self.assertIsNone(self.editor.ask_at("hover", "(%ro|ot, %root)"))
        self.assertEqual(self.editor.edit(INCLUDING), [])

    def test_closing_clears_the_diagnostics(self):
        self.assertTrue(self.editor.edit("nonsense"))
        self.editor.send(method="textDocument/didClose", params={"textDocument": {"uri": URI}})
        self.assertEqual(self.editor.receive()["params"], {"uri": URI, "diagnostics": []})
        self.assertIsNone(self.editor.ask_at("hover", "non|sense"))


unittest.main()
