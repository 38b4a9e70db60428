import unittest

import numpy as np
from harness import TestCase, load, run, store
from registers import multiply

# The PTX ISA's formulas for the row and column of element i, by K: g is the lane / 4, and t the
# lane % 4.
LAYOUTS = {
    8: (
        lambda g, t, i: (g + 8 * np.isin(i, (1, 3)), t + 4 * (i >= 2)),
        lambda g, t, i: (t + 4 * i, g),
    ),
    16: (
        lambda g, t, i: (g + 8 * np.isin(i, (2, 3, 6, 7)), 2 * t + (i & 1) + 8 * (i >= 4)),
        lambda g, t, i: (2 * t + (i & 1) + 8 * (i >= 2), g),
    ),
    32: (
        lambda g, t, i: (g + 8 * (i % 8 >= 4), 4 * t + (i & 3) + 16 * (i >= 8)),
        lambda g, t, i: (4 * t + (i & 3) + 16 * (i >= 4), g),
    ),
}


def tabulate(layout, slots):
    lane, i = np.indices((32, slots))
    return np.array(layout(lane // 4, lane % 4, i))


def mma(k, a, b, c, overflow="wrapped", operands=None):
    packed = "vector<2xf16>"
    inputs = packed if a == "f16" else "i32"
    sums = {"f16": [packed] * 2, "f32": ["f32"] * 4, "s32": ["i32"] * 4}[c]
    registers = {"a": [inputs] * 4, "b": [inputs] * 2, "c": sums}
    types = {x: f"!llvm.struct<({', '.join(parts)})>" for x, parts in registers.items()}
    body, names = "", {}
    for x, parts in registers.items():
        names[x] = ", ".join(f"%{x}.{i}" for i in range(len(parts)))
        for i in range(len(parts)):
            body += f"%{x}.{i} = llvm.extractvalue %{x}[{i}] : {types[x]} "

    if a in ("e4m3", "e5m2"):
        body += f"""%d = llvm.call_intrinsic "llvm.nvvm.mma.m16n8k32.row.col.f32.{a}.{b}.f32"(
            {", ".join(names.values())}) : ({", ".join([inputs] * 6 + sums)}) -> {types["c"]}"""
    else:
        body += f"""%d = nvvm.mma.sync A[{names["a"]}] B[{names["b"]}] C[{names["c"]}] {{
            {f"intOverflowBehavior = #nvvm.mma_int_overflow<{overflow}>," if c == "s32" else ""}
            layoutA = #nvvm.mma_layout<row>, layoutB = #nvvm.mma_layout<col>,
            multiplicandAPtxType = #nvvm.mma_type<{a}>, multiplicandBPtxType = #nvvm.mma_type<{b}>,
            shape = #nvvm.shape<m = 16, n = 8, k = {k}>
        }} : ({inputs}, {inputs}, {sums[0]}) -> {types["c"]}"""

    layouts = [tabulate(LAYOUTS[k][0], k // 2), tabulate(LAYOUTS[k][1], k // 4)]
    layouts.append(tabulate(lambda g, t, i: (g + 8 * (i >= 2), 2 * t + (i & 1)), 4))
    return multiply(body, list(types.values()), (a, b, c), layouts, "sm_89", operands)


class MmaSync(TestCase):
    def test_formats(self):
        for form in [
            (16, "f16", "f16", "f32"),
            (16, "f16", "f16", "f16"),
            (16, "bf16", "bf16", "f32"),
            (8, "tf32", "tf32", "f32"),
            (32, "s8", "s8", "s32"),
            (32, "e4m3", "e4m3", "f32"),
            (32, "e5m2", "e4m3", "f32"),
        ]:
            with self.subTest(form):
                self.equal(*mma(*form))

    def test_integer_overflow(self):
        operands = [np.full((16, 32), 255), np.ones((32, 8), int), np.full((16, 8), 2**31 - 1)]
        wrapped, exact = mma(32, "u8", "s8", "s32", "wrapped", operands)
        self.equal(wrapped, exact - 2**32)
        self.equal(mma(32, "u8", "s8", "s32", "satfinite", operands)[0], 2**31 - 1)

    def test_fp8_keeps_13_bits(self):
        """Beside 2^14, a product of 1 is dropped, and one of 3 counts as 2."""
        for factor, kept in [(1, 0), (2, 2), (3, 2), (-3, -2)]:
            operands = [np.full((16, 32), factor), np.ones((32, 8)), np.full((16, 8), 20000)]
            found, _ = mma(32, "e4m3", "e5m2", "f32", operands=operands)
            self.equal(found, 20000 + 32 * kept)

    def test_rounding_to_tf32(self):
        for mode, expected in {"rna": [1, 2, 1], "rn": [0, 2, 1], "rz": [0, 1, 0]}.items():
            values = np.array([0x3F801000, 0x3F803000, 0x3F801001], np.int32)
            body = f"""{load("%x", "%values", "%tid", "f32")}
                %y = nvvm.convert.float.to.tf32 %x {{rnd = #nvvm.fp_rnd_mode<{mode}>}}
                {store("%y", "%values", "%tid")}"""
            run(body, values=values, block=3)
            self.equal(values, 0x3F800000 + 0x2000 * np.array(expected))


unittest.main()
