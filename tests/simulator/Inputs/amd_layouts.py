"""amd_layouts.py FOLDER: operands placed by AMD's own tables must give the right product."""

import csv
import sys
import unittest
from pathlib import Path

import numpy as np
from amd import run_instruction
from harness import TestCase

FOLDER = Path(sys.argv.pop())
TARGETS = {"cdna2": "gfx90a", "cdna3": "gfx942", "rdna3": "gfx1100", "rdna4": "gfx1201"}
WMMA = {"wmma.f32.16x16x16.f16": "f16", "wmma.f32.16x16x16.bf16": "bf16"}

# The instructions that each table describes, with the format of their inputs.
INSTRUCTIONS = {
    "cdna2_v_mfma_f32_16x16x16bf16_1k": {"mfma.f32.16x16x16bf16.1k": "bf16"},
    "cdna2_v_mfma_f32_16x16x16f16": {"mfma.f32.16x16x16f16": "f16"},
    "cdna2_v_mfma_f32_16x16x4f32": {"mfma.f32.16x16x4f32": "f32"},
    "cdna2_v_mfma_f32_32x32x8bf16_1k": {"mfma.f32.32x32x8bf16.1k": "bf16"},
    "cdna2_v_mfma_f32_32x32x8f16": {"mfma.f32.32x32x8f16": "f16"},
    "cdna2_v_mfma_i32_16x16x16i8": {"mfma.i32.16x16x16i8": "s8"},
    "cdna3_v_mfma_f32_16x16x16_bf16": {"mfma.f32.16x16x16bf16.1k": "bf16"},
    "cdna3_v_mfma_f32_16x16x16_f16": {"mfma.f32.16x16x16f16": "f16"},
    "cdna3_v_mfma_f32_16x16x32_fp8_fp8": {
        "mfma.f32.16x16x32.fp8.fp8": "e4m3fnuz",
        "mfma.f32.16x16x32.bf8.bf8": "e5m2fnuz",
    },
    "cdna3_v_mfma_f32_16x16x4_f32": {"mfma.f32.16x16x4f32": "f32"},
    "cdna3_v_mfma_f32_32x32x8_bf16": {"mfma.f32.32x32x8bf16.1k": "bf16"},
    "cdna3_v_mfma_f32_32x32x8_f16": {"mfma.f32.32x32x8f16": "f16"},
    "cdna3_v_mfma_i32_16x16x32_i8": {"mfma.i32.16x16x32.i8": "s8"},
    "rdna3_wave32_v_wmma_f32_16x16x16_f16": WMMA | {"wmma.i32.16x16x16.iu8": "s8"},
    "rdna4_wave32_v_wmma_f32_16x16x16_f16": WMMA | {"wmma.i32.16x16x16.iu8": "s8"},
}


def read_layouts(path):
    places = {"A": {}, "B": {}, "D": {}}
    with path.open() as file:
        for matrix, *numbers in list(csv.reader(file))[1:]:
            row, column, lane, register, low, high = map(int, numbers)
            places[matrix][lane, (32 * register + low) // (high - low + 1)] = (row, column)
    return [
        np.array([table[key] for key in sorted(table)]).T.reshape(2, max(table)[0] + 1, -1)
        for table in places.values()
    ]


class Layouts(TestCase):
    def test_every_table(self):
        self.assertEqual({path.stem for path in FOLDER.glob("*.csv")}, set(INSTRUCTIONS))
        for table, instructions in INSTRUCTIONS.items():
            layouts = read_layouts(FOLDER / f"{table}.csv")
            for name, format in instructions.items():
                with self.subTest(table=table, instruction=name):
                    self.equal(*run_instruction(TARGETS[table[:5]], name, format, format, layouts))


unittest.main()
