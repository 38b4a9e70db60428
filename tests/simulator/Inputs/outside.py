"""Triton's code gives the exact product in the simulator, and not with an error planted in it."""

import re
import unittest

import numpy as np
import triton_kernels as kernels
from harness import Fault, TensorMap, TestCase, encode, launch, random, small_integers
from triton_ir import compile_kernel

# By code, from the OCP Microscaling Formats specification.
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, 0, -0.5, -1, -1.5, -2, -3, -4, -6])


class Case:
    """`inputs` are arrays, or for a tensor descriptor an array and its type in Triton's words."""

    def __init__(self, kernel, target, inputs, types, wanted, constants=None, **options):
        self.kernel, self.target, self.inputs, self.wanted = kernel, target, inputs, wanted
        types = [*types, "*i32" if wanted.dtype == np.int32 else "*fp32"]
        self.module, self.metadata = compile_kernel(
            kernel, types, constants or {}, target, **options
        )

    def run(self, module):
        metadata, arguments = self.metadata, []
        boxes = getattr(metadata, "tensordesc_meta", None) or [None] * len(self.inputs)
        for array, box in zip(self.inputs, boxes, strict=True):
            if box:
                arguments += [TensorMap(array, tuple(box["block_size"]), 16 << box["swizzle"])]
                arguments += [*array.shape, array.shape[1], 1]
            else:
                arguments.append(array)
        found = np.zeros_like(self.wanted)
        # Each kernel ends with two pointers to scratch memory.
        arguments += [found, np.zeros(16, np.int8), np.zeros(16, np.int8)]
        launch(
            module,
            self.kernel.__name__,
            {f"argument{i}": each for i, each in enumerate(arguments)},
            self.target,
            grid=metadata.num_ctas,
            block=metadata.num_warps * (64 if self.target[0] == "g" else 32),
            cluster=metadata.num_ctas,
            shared=metadata.shared,
        )
        return found


def multiply_by_tma(target, m, n, step, element="f16", turned=False, roles=False):
    a, b = small_integers(m, 256), small_integers(n, 256)
    word = {"f16": "fp16", "s8": "i8"}[element]
    types = [
        f"tensordesc<{word}{each}>" for each in ([m, step], [step, n] if turned else [n, step])
    ]
    inputs = [encode(a, element), encode(b.T.copy() if turned else b, element)]
    wanted = (a @ b.T).astype("i4" if element == "s8" else "f4")
    constants = {"K": 256, "TURNED": turned, "ROLES": roles}
    return Case(kernels.by_tma, target, inputs, types, wanted, constants, num_stages=3)


def multiply_scaled(target, format, group):
    def draw():
        powers = random.integers(-2, 3, (128, 512 // group))
        scales = np.uint8(powers + 127 if group == 32 else powers + 7 << 3)
        if format == "e4m3":
            values = small_integers(128, 512)
            stored = encode(values, format)
        else:
            codes = random.integers(0, 16, (128, 512))
            values, stored = E2M1[codes], np.uint8(codes[:, ::2] | codes[:, 1::2] << 4)
        return values * np.repeat(2.0**powers, group, 1), stored, scales

    (a, x, s), (b, y, t) = draw(), draw()
    element, scale = "*fp8e4nv" if format == "e4m3" else "*u8", "*u8" if group == 32 else "*fp8e4nv"
    constants = {"K": 512, "FORMAT": format, "GROUP": group}
    options = {"num_stages": 1} | ({"matrix_instr_nonkdim": 16} if target == "gfx950" else {})
    types, wanted = [element, element, scale, scale], np.float32(a @ b.T)
    return Case(kernels.scaled, target, [x, y, s, t], types, wanted, constants, **options)


def swap(op, first, second):
    """Exchanges two of the op's operands, by their positions."""

    def replace(match):
        operands = match[2].split(", ")
        operands[first], operands[second] = operands[second], operands[first]
        return match[1] + ", ".join(operands)

    return rf"({re.escape(op)} )([%\w, ]*\w)", replace


def flip(op, position, type, bits):
    """Flips bits of one of the op's operands."""

    def replace(match):
        operands, name = match[3].split(", "), f"%flipped{match.start()}"
        made = f"{name}_bits = llvm.mlir.constant({bits} : {type}) : {type}\n"
        made += f"{name} = llvm.xor {operands[position]}, {name}_bits : {type}\n"
        operands[position] = name
        return made + match[1] + match[2] + ", ".join(operands)

    return rf"((?:%\w+ = )?)({re.escape(op)} )([%\w, ]*\w)", replace


class Triton(TestCase):
    def check(self, case, *errors):
        """Each error is a pattern in the module, and what replaces it."""
        self.equal(case.run(case.module), case.wanted)
        for pattern, replacement in errors:
            module, count = re.subn(pattern, replacement, case.module)
            self.assertTrue(count, pattern)
            with self.subTest(pattern):
                try:
                    self.assertFalse(np.array_equal(case.run(module), case.wanted))
                except Fault as fault:
                    # The module must be refused as it runs, and not as it is read.
                    self.assertRegex(str(fault), r" in block \[|deadlock")

    def test_tcgen05(self):
        swizzle, stride = (flip("nvvm.tcgen05.mma", 1, "i64", 1 << bit) for bit in (62, 37))
        self.check(multiply_by_tma("sm_100a", 128, 128, 64), swizzle, stride)

    def test_tcgen05_with_a_second_operand_along_n(self):
        major, leading = (
            flip("nvvm.tcgen05.mma", 3, "i32", 1 << 16),
            flip("nvvm.tcgen05.mma", 2, "i64", 1 << 24),
        )
        self.check(multiply_by_tma("sm_100a", 128, 128, 64, turned=True), major, leading)

    def test_tcgen05_with_64_rows(self):
        halves = r"constant\(32 : i64\) : i64(?=\n(.*\n)?.*tcgen05\.ld)", "constant(16 : i64) : i64"
        self.check(multiply_by_tma("sm_100a", 64, 64, 32), halves)

    def test_tcgen05_with_integers(self):
        sign = flip("nvvm.tcgen05.mma", 3, "i32", 1 << 7)
        self.check(multiply_by_tma("sm_100a", 128, 64, 64, "s8"), sign)

    def test_roles(self):
        no_wait = r"nvvm\.mbarrier\.try_wait\.parity .*", ""
        self.check(multiply_by_tma("sm_100a", 128, 128, 64, roles=True), no_wait)

    def test_a_pair(self):
        a, b = small_integers(256, 64), small_integers(128, 64)
        layout = repr(kernels.gl.NVMMASharedLayout(128, 16, rank=2, cga_layout=[[1, 0]]))
        types = [f"tensordesc<fp16[{rows},64],{layout}>" for rows in (256, 128)]
        inputs, wanted = [encode(a, "f16"), encode(b, "f16")], np.float32(a @ b.T)
        case = Case(kernels.pair, "sm_100a", inputs, types, wanted, num_ctas=2)
        self.check(case, ("shape_16x256b", "shape_32x32b"), swap("nvvm.tcgen05.mma", 1, 2))

    def test_scales_in_tensor_memory(self):
        op = "nvvm.tcgen05.mma.block_scale"
        self.check(multiply_scaled("sm_100a", "e4m3", 32), flip(op, 3, "i32", 1 << 29))
        self.check(multiply_scaled("sm_100a", "e2m1", 32), flip(op, 3, "i32", 1 << 5))
        self.check(multiply_scaled("sm_100a", "e2m1", 16), swap(op, 5, 6))

    def test_tma_on_sm_120a(self):
        self.check(
            multiply_by_tma("sm_120a", 64, 64, 64),
            ("layout<row>, shape = #nvvm.ld", "layout<col>, shape = #nvvm.ld"),
        )

    def test_scales_of_mma_sync(self):
        exchanged = r"scaleA(\[.*?\]) scaleB(\[.*?\])", r"scaleA\2 scaleB\1"
        for format, group in ("e4m3", 32), ("e2m1", 32), ("e2m1", 16):
            self.check(multiply_scaled("sm_120a", format, group), exchanged)

    def test_scales_of_mfma(self):
        for format in "e4m3", "e2m1":
            exchanged = swap("rocdl.mfma.scale.f32.16x16x128.f8f6f4", 6, 8)
            self.check(multiply_scaled("gfx950", format, 32), exchanged)

    def test_direct_loads_and_transposing_reads(self):
        a, b = small_integers(64, 256), small_integers(256, 64)
        inputs, constants = [encode(a, "f16"), encode(b, "f16")], {"K": 256, "TURNED": True}
        options = {"num_stages": 2, "matrix_instr_nonkdim": 16}
        case = Case(
            kernels.by_threads,
            "gfx950",
            inputs,
            ["*fp16"] * 2,
            np.float32(a @ b),
            constants,
            **options,
        )
        self.check(case, (r"rocdl\.ds\.read\.tr16\.b64", "llvm.load"), (r"rocdl\.s\.waitcnt 0", ""))

    def test_wgmma_from_registers(self):
        a, b = small_integers(64, 64), small_integers(64, 64)
        inputs = [encode(a, "f16"), encode(b, "f16")]
        case = Case(kernels.chain, "sm_90a", inputs, ["*fp16"] * 2, np.float32(a @ b.T @ b))
        self.check(case, swap('r,r,r,r,l"', 33, 34))


unittest.main()
