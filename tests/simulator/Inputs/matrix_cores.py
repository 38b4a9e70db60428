import re
import unittest

import numpy as np
from amd import run_instruction
from harness import TestCase, small_integers


def get_layouts(target, name):
    """By the formulas of AMD's instruction set guides."""
    size, k = map(int, re.search(r"(\d+)x\d+x(\d+)", name).groups())
    lanes = 32 if name.startswith("wmma") else 64
    inputs = k if target == "gfx1100" else size * k // lanes
    lane, slot = np.indices((lanes, inputs))
    b = np.array([(lane // size * inputs + slot) % k, lane % size])
    lane, slot = np.indices((lanes, size * size // lanes))
    row = {"gfx1100": 2 * slot + lane // 16, "gfx1201": 8 * (lane // 16) + slot}
    row = row.get(target, 8 * (slot // 4) + 4 * (lane // size) + slot % 4)
    return [b[::-1], b, np.array([row, lane % size])]


def multiply(target, name, a, b=None, **options):
    return run_instruction(target, name, a, b or a, get_layouts(target, name), **options)


class MatrixCores(TestCase):
    def test_instructions(self):
        for form in [
            ("gfx90a", "mfma.f32.32x32x2f32", "f32"),
            ("gfx90a", "mfma.f32.16x16x16f16", "f16"),
            ("gfx90a", "mfma.i32.32x32x8i8", "s8"),
            ("gfx942", "mfma.f32.32x32x8bf16.1k", "bf16"),
            ("gfx942", "mfma.f32.16x16x8.xf32", "tf32"),
            ("gfx942", "mfma.f32.32x32x16.bf8.fp8", "e5m2fnuz", "e4m3fnuz"),
            ("gfx950", "mfma.f32.16x16x32.fp8.bf8", "e4m3", "e5m2"),
            ("gfx950", "mfma.f32.16x16x32.f16", "f16"),
            ("gfx950", "mfma.f32.32x32x16.f16", "f16"),
            ("gfx950", "mfma.f32.16x16x32.bf16", "bf16"),
            ("gfx950", "mfma.f32.32x32x16.bf16", "bf16"),
            ("gfx950", "mfma.i32.16x16x64.i8", "s8"),
            ("gfx1100", "wmma.f32.16x16x16.bf16", "bf16"),
            ("gfx1100", "wmma.i32.16x16x16.iu8", "s8"),
            ("gfx1201", "wmma.f32.16x16x16.f16", "f16"),
            ("gfx1201", "wmma.f32.16x16x16.fp8_bf8", "e4m3", "e5m2"),
        ]:
            with self.subTest(form):
                self.equal(*multiply(*form))

    def test_unsigned_integers(self):
        operands = [small_integers(16, 16) + offset for offset in (200, 0, 0)]
        self.equal(*multiply("gfx1201", "wmma.i32.16x16x16.iu8", "u8", "s8", operands=operands))

    def test_rdna3_needs_both_halves_of_the_wave_to_agree(self):
        a, b, c = get_layouts("gfx1100", "wmma.f32.16x16x16.f16")
        a = a.copy()
        a[1, 16:] ^= 1
        with self.faults("lanes that hold element", "must agree"):
            run_instruction("gfx1100", "wmma.f32.16x16x16.f16", "f16", "f16", [a, b, c])

    def test_forms_without_a_model(self):
        with self.faults("no model of 'rocdl.mfma.f32.16x16x32.f16'"):
            multiply("gfx942", "mfma.f32.16x16x32.f16", "f16")
        with self.faults("no model"):
            multiply("gfx942", "mfma.f32.16x16x16f16", "f16", modifier=1)
        with self.faults("no model"):
            layouts = get_layouts("gfx1100", "wmma.f32.16x16x16.f16")
            run_instruction("gfx1201", "wmma.f32.16x16x16.f16", "f16", "f16", layouts)


unittest.main()
