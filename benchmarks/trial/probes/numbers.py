"""How the hardware rounds, on inputs that are made to show it, against Python's own arithmetic."""

import array
import math
import re
import struct
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random

from trial.probes import Subject, Wrong, call_heddle_run
from trial.probes.functions import FUNCTIONS, get_ulp, measure_error, round_to_f32

# NVIDIA's fp8 instructions keep this many bits below the leading one of their largest term.
FP8_FRACTION_BITS = 13
TF32_FRACTION_BITS = 10


def _run(
    subject: Subject, inputs: Sequence[tuple[tuple[int, ...], Sequence[float]]], count: int = 1
) -> list[Sequence[float]]:
    """Each input is a shape and its elements. The first `count` outputs must be of f32."""
    with tempfile.TemporaryDirectory() as scratch:
        words: list[str | Path] = []
        for index, (shape, values) in enumerate(inputs):
            header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode() + b"\n"
            path = Path(scratch, f"input{index}.npy")
            magic = b"\x93NUMPY\1\0" + struct.pack("<H", len(header))
            path.write_bytes(magic + header + array.array("f", values).tobytes())
            words += ["--input", path]
        outputs = [Path(scratch, f"output{index}.npy") for index in range(count)]
        for path in outputs:
            words += ["--output", path]
        call_heddle_run("run", subject.bundle, *words)
        files = (path.read_bytes() for path in outputs)
        return [array.array("f", x[10 + struct.unpack_from("<H", x, 8)[0] :]) for x in files]


def _make_matrix(
    rows: int, columns: int, element: Callable[[int, int], float]
) -> tuple[tuple[int, ...], list[float]]:
    return (rows, columns), [element(i, j) for i in range(rows) for j in range(columns)]


def fp8_sums(subject: Subject) -> str:
    """For a product of 16x16xK in the layout nt. Every sum starts with a term of 2^16.

    Element [i, j] then gets 2^(i+j-12) in the same instruction. In the last row and column it gets
    1/4 in each later step of 128 instead, which only an f32 sum can keep.
    """
    depth = subject.manifest["buffers"][0]["shape"][1]

    def element(row: int, k: int) -> float:
        if k == 0:
            return 256
        if row == 15:
            return 0.5 if k % 128 == 0 else 0
        return 2.0 ** (row - 6) if k == 1 else 0

    [sums] = _run(subject, [_make_matrix(16, depth, element)] * 2)
    if sums[-1] != (wanted := 65536 + (depth // 128 - 1) / 4):
        raise Wrong(f"the steps along K are not added in f32: wanted {wanted}, found {sums[-1]}")
    pairs = [(i, j) for i in range(15) for j in range(15)]
    lost = [i + j - 12 for i, j in pairs if sums[16 * i + j] != 65536 + 2.0 ** (i + j - 12)]
    kept = 15 - max(lost, default=-13)
    if kept < FP8_FRACTION_BITS:
        raise Wrong(f"an fp8 instruction keeps {kept} fraction bits, not {FP8_FRACTION_BITS}")
    return f"an fp8 instruction's sum keeps {kept} fraction bits"


def tf32_rounding(subject: Subject) -> None:
    """For a square product in any layout. Both inputs are diagonal, with ones in half of each, so
    the result's diagonal shows what became of the other halves."""
    size, random = subject.manifest["buffers"][0]["shape"][0], Random(0)
    values = [round_to_f32(random.uniform(1, 2) * random.choice([-1, 1])) for _ in range(size)]
    a = _make_matrix(size, size, lambda i, j: (i == j) * (1 if i % 2 else values[i]))
    b = _make_matrix(size, size, lambda i, j: (i == j) * (values[i] if i % 2 else 1))
    [product] = _run(subject, [a, b])
    for i, value in enumerate(values):
        found = product[i * size + i]
        if not abs(found - value) <= 2.0 ** -(TF32_FRACTION_BITS + 1):
            raise Wrong(f"input {i % 2} is not rounded to the nearest TF32: {value} became {found}")


def _list_arguments() -> list[tuple[float, float]]:
    """Pairs of special values; every exponent; the usual range; and ties between narrow floats."""
    random = Random(0)
    special = [0.0, 2.0**-149, 2.0**-126, 0.5, 1.0, 2.0, 3.0, 7.0, 1e9, 3e38, math.inf]
    special += [-value for value in special] + [math.nan]
    anything = array.array("f", random.randbytes(4 * 4096))
    pairs = [(x, y) for x in special for y in special]
    pairs += zip(anything[::2], anything[1::2], strict=True)
    for reach in (2, 12, 110):
        pairs += [(random.uniform(-reach, reach), random.uniform(-9, 9)) for _ in range(1024)]
    for bits in (3, 4, 8, 11):
        ties = (random.randrange(1 << bits, 2 << bits) / (1 << bits) for _ in range(512))
        pairs += [(tie * 2.0 ** random.randint(-18, 16), 1) for tie in ties]
    return [(round_to_f32(x), round_to_f32(y)) for x, y in pairs]


def ops(subject: Subject) -> str:
    """For a payload of the kind `ops`."""
    names = re.findall(r"(?m)^  // (\S+)$", (subject.row / "payload.mlir").read_text())
    pairs = _list_arguments()
    inputs = [((len(pairs),), column) for column in zip(*pairs, strict=True)]
    findings, faults = [], []
    for name, results in zip(names, _run(subject, inputs, len(names)), strict=True):
        function = FUNCTIONS[name]
        most_ulps, wrong = 0.0, []
        for (x, y), found in zip(pairs, results, strict=True):
            wanted = function.evaluate(x, y)
            error = measure_error(wanted, found)
            most_ulps = max(most_ulps, error and error / get_ulp(wanted))
            if error and not error <= function.bound(x, wanted):
                arguments = ", ".join(f"{each:.9g}" for each in (x, y)[: function.arity])
                wrong.append(f"{name}({arguments}) is {wanted:.9g}, but was {found:.9g}")
        findings.append(f"{name.split('.')[-1]} {most_ulps:.2g}")
        if wrong:
            faults.append(f"{wrong[0]}; {len(wrong)} of {len(pairs)} are beyond the bound")
    if faults:
        raise Wrong("\n".join(faults))
    return f"the most ulps: {', '.join(findings)}"
