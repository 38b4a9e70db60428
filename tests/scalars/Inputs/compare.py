"""Runs the table's ops in the simulator, for the target that is given, and judges each result.

The second argument picks the operands' types: `narrow` for those of up to 8 bits, else `wide`.
"""

import re
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np
from formats import COUNT, F32, F64, I32, INDEX, Float, random
from table import CASES

np.seterr(all="ignore")
TARGET, GROUP = sys.argv.pop(1), sys.argv.pop(1)
CHOSEN = {t: cases for t, cases in CASES.items() if (t.width <= 8) == (GROUP == "narrow")}
TENSOR = f"tensor<{COUNT}xi64>"


def from_bits(name, t):
    """Every value travels as its bits, in an i64."""
    if t == INDEX:
        return f"%{name} = arith.index_cast %{name}.in : i64 to index"
    cut = "bitcast" if t.width == 64 else "trunci"
    return f"""%{name}.bits = arith.{cut} %{name}.in : i64 to i{t.width}
        %{name} = arith.bitcast %{name}.bits : i{t.width} to {t.name}"""


def to_bits(name, t):
    if t == INDEX:
        return f"%{name}.out = arith.index_cast %{name} : index to i64"
    widen = "bitcast" if t.width == 64 else "extui"
    return f"""%{name}.bits = arith.bitcast %{name} : {t.name} to i{t.width}
        %{name}.out = arith.{widen} %{name}.bits : i{t.width} to i64"""


def write_payload(cases, types):
    lines, results = [from_bits(name, t) for name, t in types.items()], []
    lines.append("%is = arith.trunci %n : i32 to i1")
    for case in cases:
        names = [f"r{len(results) + i}" for i in range(len(case.results))]
        lines.append(f"%{', %'.join(names)} = {case.text}")
        lines += map(to_bits, names, case.results)
        results += names

    def repeat(text, names):
        return ", ".join(text.replace("@", name) for name in names)

    tensors, body = repeat(TENSOR, results), "\n".join(lines)
    return f"""func.func @f({repeat(f"%@s: {TENSOR}", types)}) -> ({tensors}) {{
      %empty = tensor.empty() : {TENSOR}
      {repeat("%@s", results)} = linalg.generic {{iterator_types = ["parallel"],
          indexing_maps = [{repeat("affine_map<(i) -> (i)>", [*types, *results])}]}}
          ins({repeat("%@s", types)} : {repeat(TENSOR, types)})
          outs({repeat("%empty", results)} : {tensors}) {{
      ^bb0({repeat("%@.in: i64", [*types, *results])}):
        {body}
        linalg.yield {repeat("%@.out", results)} : {repeat("i64", results)}
      }} -> ({tensors})
      return {repeat("%@s", results)} : {tensors}
    }}"""


def get_types(t):
    return dict.fromkeys("xyzd", t) | {"n": I32}


def draw_operands(t):
    x, y, z = t.draw()
    d = np.where(y == 0, np.uint64(1), y)
    # The least integer over -1 is undefined, and stops the simulator.
    x[(x == 2 ** (t.width - 1)) & (d == 2**t.width - 1)] = 0
    small = I32.encode(random.integers(-9, 9, COUNT))
    n = np.where(random.random(COUNT) < 0.8, small, I32.draw()[1])
    return {"x": x, "y": y, "z": z, "d": d, "n": n}


def run(cases, types, operands):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        payload = folder / "payload.mlir"
        payload.write_text(write_payload(cases, types))
        command = ["heddle", "run", payload, "--target", TARGET, "--device", "sim"]
        for name, bits in operands.items():
            np.save(folder / name, bits.view(np.int64))
            command += ["--input", folder / f"{name}.npy"]
        outputs = [folder / f"{i}.npy" for i in range(sum(len(case.results) for case in cases))]
        subprocess.check_output([*command, *(f"--output={file}" for file in outputs)])
        return [np.load(file).view(np.uint64) for file in outputs]


def judge_floats(found, wanted, t, case):
    wanted = np.longdouble(wanted)
    is_special = (wanted == 0) | ~np.isfinite(wanted)
    # The last half of an ulp is the rounding's.
    error = max(case.ulps - 0.5, 0) * (F64 if t == F64 else F32).get_ulp(wanted)
    low, high = (
        t.round(np.where(is_special, wanted, wanted + e), case.mode) for e in (-error, error)
    )
    may_be_nan = np.isnan(wanted) | (not t.has_infinity) & (np.isinf(low) | np.isinf(high))
    has_sign = np.signbit(found) == np.signbit(t.round(wanted))
    has_sign |= (not t.has_negative_zero) & (found == 0)
    # A type with no sign turns the ends of a negative range round.
    is_within = (np.minimum(low, high) <= found) & (found <= np.maximum(low, high))
    return np.where(np.isnan(found), may_be_nan, is_within & has_sign)


class Ops(unittest.TestCase):
    def judge(self, case, t, bits, wanted, arguments):
        wanted = np.broadcast_to(np.array(wanted, object), COUNT)
        defined = np.flatnonzero([value is not None for value in wanted])
        self.assertGreater(len(defined), 20)
        found, wanted = t.decode(bits[defined]), wanted[defined]
        if isinstance(t, Float):
            is_right = judge_floats(found, wanted, t, case)
        else:
            is_right = bits[defined] == t.encode(wanted)
        faults = [
            f"{[x[defined[i]] for x in arguments]} gives {found[i]}, not {wanted[i]}"
            for i in np.flatnonzero(~is_right)
        ]
        self.assertFalse(faults[:4], f"{len(faults)} elements are wrong")

    def test_results(self):
        for t, cases in CHOSEN.items():
            cases = [case for case in cases if case.expect]
            types, operands = get_types(t), draw_operands(t)
            values = {name: types[name].decode(bits) for name, bits in operands.items()}
            values["is"] = operands["n"] % 2 == 1
            with self.subTest(t.name):
                results = iter(run(cases, types, operands))
                for case in cases:
                    arguments = [values[name] for name in re.findall(r"%(\w+)", case.text)]
                    wanted = case.expect(*arguments)
                    parts = wanted if len(case.results) > 1 else [wanted]
                    for to, part in zip(case.results, parts, strict=True):
                        with self.subTest(case.text):
                            self.judge(case, to, next(results), part, arguments)

    def test_refusals(self):
        for case in (case for cases in CHOSEN.values() for case in cases if not case.expect):
            with self.subTest(case.text):
                payload = write_payload([case], get_types(case.operand))
                command = ["heddle", "compile", "-", "--target", TARGET, "--emit=asm"]
                done = subprocess.run(command, input=payload, text=True, capture_output=True)
                line = payload[: payload.index(case.text)].count("\n") + 1
                self.assertEqual(done.returncode, 1, done.stderr)
                self.assertRegex(done.stderr, rf":{line}:\d+: error: .*(cannot compile|only round)")

    def test_the_table_has_every_op(self):
        dialects = Path(shutil.which("FileCheck")).resolve().parents[1] / "include/mlir/Dialect"
        headers = [dialects / f"{name}/IR/{name}Ops.h.inc" for name in ("Arith", "Math")]
        text = "".join(header.read_text() for header in headers)
        ops = set(re.findall(r'StringLiteral\("((?:arith|math)\.\w+)"\)', text))
        self.assertEqual({case.text.split()[0] for cases in CASES.values() for case in cases}, ops)


unittest.main()
