"""Runs the fenced blocks of the manual, and the examples in each `--help`.

Each page gets a new folder that looks like a built checkout, with no GPU in sight. Its blocks run
there in order. The function named `check_LANGUAGE` says what a block must do.

A comment that starts with `needs` or `takes minutes` marks what cannot run here: at the end of a
shell line, that line, and as a block's first line, the whole block, which then must only parse. A
call of Heddle that `needs a GPU` still runs, and must get as far as looking for one.
"""

import ast
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy
from markdown import Block, list_blocks, list_pages

ROOT = Path.cwd()
MARK = r"# (?:needs|takes minutes)\b.*"
LADDER = (ROOT / "schedules/ladder/10_cluster.mlir").read_text()
ATTENTION = (ROOT / "schedules/attention/06_overlap.mlir").read_text()

PRELUDE = r"""
set -eo pipefail
# A search is cut to one candidate.
heddle() {
  [[ $1 != tune || $* == *--candidates* ]] || set -- "$@" --candidates 1
  command heddle "$@"
}
without_gpu() {
  local output
  if output=$(eval "$1" 2>&1) || [[ $output != *error:*no*GPU* ]]; then
    echo "'$1' should have missed a GPU: $output" >&2
    return 1
  fi
}
"""

# Bazel has built everything already, and cannot run inside its own test.
DEV = rf"""#!/bin/bash
[[ $1 != run ]] || exec heddle "${{@:2}}"
grep -q "^$1[ )]" {ROOT}/dev || {{ echo "./dev has no command '$1'" >&2; exit 2; }}
"""


class Failure(Exception):
    pass


def run(command, text, may_fail=False):
    done = subprocess.run(
        command, input=text, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    if (done.returncode != 0) != may_fail:
        raise Failure(f"status {done.returncode}:\n{done.stdout}")
    return done.stdout


def prepare(folder):
    """Adds the files that examples take for granted."""
    os.chdir(folder)
    shutil.copytree(ROOT / "examples", "examples", copy_function=shutil.copyfile)
    for name in ["schedules", "tests"]:
        Path(name).symlink_to(ROOT / name)
    Path("bazel-bin").symlink_to(ROOT)
    Path("dev").write_text(DEV)
    Path("dev").chmod(0o755)
    shutil.copyfile("examples/matmul.mlir", "matmul.mlir")
    Path("mine.mlir").write_text(LADDER)
    numpy.save("a.npy", numpy.ones((256, 320), numpy.float16))
    numpy.save("b.npy", numpy.ones((320, 512), numpy.float16))


def is_marked(block):
    return re.match(MARK, block.text, re.IGNORECASE)


def check_sh(block):
    run(["bash", "-n"], block.text)
    if is_marked(block):
        return
    script = PRELUDE
    for line in block.text.replace("\\\n", "").splitlines():
        if re.match(r"(\S*/)?heddle.*# needs a GPU", line):
            script += f"without_gpu {shlex.quote(line)}\n"
        elif not re.search(MARK, line):
            script += line + "\n"
    run(["bash", "-c", script], "")


def check_console(block):
    """Each `$` line prints what follows it, in which `...` stands for anything."""
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:[^$].*\n)*)", block.text):
        found = run(["bash", "-c", PRELUDE + command], "", may_fail="error: " in shown)
        if not re.fullmatch(".*".join(map(re.escape, shown.split("..."))), found, re.DOTALL):
            raise Failure(f"'{command}' prints:\n{found}")


def check_excerpt(name, lines):
    """The lines start lines of a built-in schedule, and have all that its rung adds."""

    def list_steps(text):
        return [line.strip() for line in text.splitlines() if "transform.heddle" in line]

    path = ROOT / f"schedules/{name}.mlir"
    steps = list_steps(path.read_text())
    rungs = sorted(path.parent.iterdir())
    below = list_steps(rungs[rungs.index(path) - 1].read_text())
    shown = []
    for line in lines:
        shown += [step for step in steps if step.startswith(" ".join(line.split()))] or [line]
    if shown not in (steps, [step for step in steps if step not in below]):
        raise Failure(f"this is neither all of {name}, nor what that adds to the rung below")


def complete(steps, rung):
    """Puts steps after as much of a rung as defines the handles that they use."""
    defined = {name for line in re.findall(r"(?m)^[%\w, ]+=", steps) for name in line.split()}
    used = set(re.findall(r"%\w+", steps)) - {name.rstrip(",") for name in defined}
    lines = [line for line in rung.splitlines() if " = transform" in line]
    if re.search(r"heddle\.match_(?!contraction|reduction)", steps):
        # A matcher is given the contraction, and may refuse it.
        steps = (
            "transform.sequence %mm : !op failures(suppress) {\n"
            f"^bb0({used.pop() if '%mm' not in used else '%it'}: !op):\n{steps}}}\n"
        )
        used = {"%mm"}
    if "%keys" in used and "%qk" not in used:
        used.add("%score")  # The loop as fuse_into leaves it.
    while lines and not used & set(re.findall(r"%\w+", lines[-1].split("=")[0])):
        lines.pop()
    return "\n".join(["!op = !transform.any_op", *lines, steps])


def check_mlir(block):
    """A payload, a schedule or a few steps compile. `// LADDER/RUNG` starts an excerpt,
    and one of the Hopper ladder that has its first step is a whole file, which must be right."""
    first, *rest = block.text.splitlines()
    if first.startswith(("// ladder/", "// attention/", "// blackwell/")):
        check_excerpt(first[3:], rest)
        if first.startswith("// ladder/") and "%root" in block.text:
            words = ["matmul.mlir", "--target", "sm_90a", "--schedule", "-"]
            run(["heddle", "check", *words], block.text)
        return
    targets = {"mfma|stagger": "gfx950", "wmma": "gfx1100", "": "sm_90a"}
    target = next(each for mark, each in targets.items() if re.search(mark, block.text))
    if "func.func" in block.text:
        words, text = ["-"], block.text
    else:
        payload = "examples/mlp/mlp.mlir" if "make_variants" in block.text else "matmul.mlir"
        rung = LADDER
        if re.search(r"%(qk|keys)\b", block.text):
            payload, rung = "examples/attention.mlir", ATTENTION
        words = [payload, "--schedule", "-"]
        text = block.text if "@__transform_main" in block.text else complete(block.text, rung)
    run(["heddle", "apply", *words, "--target", target], text)


def check_python(block):
    ast.parse(block.text)
    if not is_marked(block):
        run([sys.executable, "-"], block.text)


def check_c(block):
    run(["gcc", "-std=c11", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-xc", "-"], block.text)


def check_starlark(block):
    """It is part of the example workspace, which tests/install builds."""
    workspace = (ROOT / "README.md").resolve().parent / "examples/bazel"
    if not any(
        block.text in (workspace / name).read_text() for name in ["BUILD.bazel", "WORKSPACE"]
    ):
        raise Failure("this is not in examples/bazel")


def check_json(block):
    json.loads(block.text)


def check_text(block):
    """A diagram or a message. It must not hide a command."""
    if re.search(r"(?m)^(\$ |\./dev |heddle(-\w+)? [a-z]+ )", block.text):
        raise Failure("a block of commands needs a language: sh or console")


def check_lua(block):
    """An editor's settings, which only that editor can judge."""


def list_help_examples():
    """Those of `heddle-run` work on what those of `heddle` have made."""
    lines = []
    for program in ["heddle", "heddle-run"]:
        commands = re.findall(r"(?m)^  (\w+) ", run([program, "--help"], ""))
        assert len(commands) >= 4, commands
        for command in commands:
            [example] = re.findall(r"\nexample:\n  (.+)", run([program, command, "--help"], ""))
            needs_gpu = program == "heddle-run" or command == "bench"
            line = example + (" # needs a GPU" if needs_gpu else "")
            lines.append(Block(f"{program} {command} --help", "sh", line))
    return lines


def count_failures(blocks):
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        prepare(folder)
        for block in blocks:
            try:
                globals()[f"check_{block.language or 'text'}"](block)
                print(f"{block.place}: ok")
            except (Failure, KeyError, SyntaxError, ValueError) as error:
                print(f"{block.place}: {error!s}", file=sys.stderr)
                failures += 1
        os.chdir(ROOT)
    return failures


if __name__ == "__main__":
    os.environ |= {"CUDA_VISIBLE_DEVICES": "-1", "HIP_VISIBLE_DEVICES": "-1"}
    if sys.argv[1] == "help":
        groups = [list_help_examples()]
    else:
        groups = [list_blocks(page) for page in list_pages(ROOT)]
    assert sum(map(len, groups)) > 10
    sys.exit(1 if sum(map(count_failures, groups)) else 0)
