import unittest

import numpy as np
from harness import (
    PROXY_FENCE,
    TestCase,
    at,
    copy,
    encode,
    run,
    small_integers,
    store,
    swizzle,
    when,
)

FENCE = "nvvm.wgmma.fence.aligned "
COMMIT = "nvvm.wgmma.commit.group.sync.aligned "
SWIZZLE_CODES = {0: 0, 128: 1, 64: 2, 32: 3}
B_OFFSET = 8192


class Operand:
    """A matrix [M or N, K] in shared memory, in slabs one swizzle wide, as TMA would leave it."""

    def __init__(self, bits, span, is_k_major, offset):
        stored = np.ascontiguousarray(bits if is_k_major else bits.T).view(np.uint8)
        width = max(span, 16)
        slabs = stored.reshape(len(stored), -1, width).transpose(1, 0, 2)
        self.image = swizzle(slabs, span)
        slab, atom = slabs[0].size, 8 * width
        leading, stride = (atom, slab) if span == 0 and not is_k_major else (slab, atom)
        self.fields = leading >> 4 << 16 | stride >> 4 << 32 | SWIZZLE_CODES[span] << 62
        self.starts = [
            offset
            + (32 * step // width * slab + 32 * step % width if is_k_major else step * 2 * atom)
            for step in range(4)
        ]

    def describe(self, name, step):
        bits = np.uint64(self.fields + (self.starts[step] >> 4)).astype(np.int64)
        return f"{name}.0 = arith.constant {bits} : i64 {name} = arith.addi {name}.0, %base : i64 "


class Kernel:
    """Multiplies in four steps of K. Accumulators go by name; %init is C."""

    def __init__(self, a="f16", b=None, n=64, span=128, a_k_major=True, b_k_major=True):
        self.formats, self.n = (a, b or a), n
        self.d = "s32" if a in ("s8", "u8") else "f32"
        self.element = "i32" if self.d == "s32" else "f32"
        self.type = f"!llvm.struct<({', '.join([self.element] * (n // 2))})>"
        self.layouts = ("row" if a_k_major else "col", "col" if b_k_major else "row")
        k = 128 // encode(np.zeros(1), a).itemsize
        self.a, self.b, self.c = small_integers(64, k), small_integers(k, n), small_integers(64, n)
        if a == "u8":
            self.a += 200
        self.operands = (
            Operand(encode(self.a, a), span, a_k_major, 0),
            Operand(encode(self.b.T, b or a), span, b_k_major, B_OFFSET),
        )

    def multiply(self, name, start="%init", scale_d="one", scale_a="one"):
        body, previous = "", start
        for step in range(4):
            result = name if step == 3 else f"{name}.{step}"
            body += self.operands[0].describe(f"{result}.a", step)
            body += self.operands[1].describe(f"{result}.b", step)
            body += f"""{result} = nvvm.wgmma.mma_async {result}.a, {result}.b, {previous},
                #nvvm.shape<m = 64, n = {self.n}, k = {self.a.shape[1] // 4}>,
                D [<{self.d}>, <{scale_d if step == 0 else "one"}>],
                A [<{self.formats[0]}>, <{scale_a}>, <{self.layouts[0]}>],
                B [<{self.formats[1]}>, <one>, <{self.layouts[1]}>] : {self.type} -> {self.type} """
            previous = result
        return body

    def multiply_from_registers(self, name):
        """The same in f16, with each thread's part of A loaded from %fragments."""
        slots = range(self.n // 2)
        sums = ", ".join(f"${i}" for i in slots)
        a = ", ".join(f"${self.n + i}" for i in range(4))
        constraints = ["=f" for _ in slots] + [str(i) for i in slots] + list("rrrrl")
        transposed = int(self.layouts[1] == "row")
        words = "!llvm.array<16 x i32>"
        body = at("%mine", "%fragments", "%tid", words)
        body += f" %words = llvm.load %mine : !llvm.ptr<1> -> {words} "
        body += "".join(f"%w{i} = llvm.extractvalue %words[{i}] : {words} " for i in range(16))
        body, previous = body + FENCE, "%init"
        for step in range(4):
            result = name if step == 3 else f"{name}.{step}"
            body += self.operands[1].describe(f"{result}.b", step)
            for i in slots:
                body += f"{result}.c{i} = llvm.extractvalue {previous}[{i}] : {self.type} "
            operands = [f"{result}.c{i}" for i in slots] + [f"%w{4 * step + i}" for i in range(4)]
            text = (
                f"wgmma.mma_async.sync.aligned.m64n{self.n}k16.f32.f16.f16 "
                f"{{{sums}}}, {{{a}}}, ${self.n + 4}, 1, 1, 1, {transposed};"
            )
            body += f"""{result} = llvm.inline_asm has_side_effects "{text}",
                "{",".join(constraints)}" {", ".join(operands)}, {result}.b
                : ({"f32, " * len(slots)}i32, i32, i32, i32, i64) -> {self.type} """
            previous = result
        return body

    def wait(self, name, accumulator, newest=0):
        slots = range(self.n // 2)
        body = "".join(
            f"{name}.{i} = llvm.extractvalue {accumulator}[{i}] : {self.type} " for i in slots
        )
        constraints = ["=f" if self.d == "f32" else "=r" for _ in slots] + [str(i) for i in slots]
        return f"""{body} {name} = llvm.inline_asm has_side_effects
            "wgmma.wait_group.sync.aligned {newest};", "{",".join(constraints)}"
            {", ".join(f"{name}.{i}" for i in slots)}
            : ({", ".join(self.element for _ in slots)}) -> {self.type} """

    def run(self, body=None, proxy_fence=PROXY_FENCE, **buffers):
        """The accumulator named %result."""
        body = body or FENCE + self.multiply("%d") + COMMIT + self.wait("%result", "%d")
        image = np.concatenate([operand.image for operand in self.operands])
        # Rows are (warp, half, quad) and columns (block, lane in the quad, element).
        tiled = encode(self.c, self.d).reshape(4, 2, 8, -1, 4, 2)
        registers = np.ascontiguousarray(tiled.transpose(0, 2, 4, 3, 1, 5))
        body = f"""{copy("%image", "%smem", image.size // 4, 128)} {proxy_fence} nvvm.barrier0
            %address = llvm.ptrtoint %smem : !llvm.ptr<3> to i64
            %four = arith.constant 4 : i64 %base = arith.shrui %address, %four : i64
            {at("%p", "%registers", "%tid", self.type)}
            %init = llvm.load %p : !llvm.ptr<1> -> {self.type}
            {body} llvm.store %result, %p : {self.type}, !llvm.ptr<1>"""
        run(body, image=image, registers=registers, block=128, shared=image.size, **buffers)
        return registers.transpose(0, 4, 1, 3, 2, 5).reshape(64, self.n)


class Values(TestCase):
    def check(self, **options):
        with self.subTest(**options):
            kernel = Kernel(**options)
            self.equal(kernel.run(), kernel.a @ kernel.b + kernel.c)

    def test_formats(self):
        for a, b in [("bf16",) * 2, ("tf32",) * 2, ("s8",) * 2, ("u8", "s8"), ("e4m3", "e5m2")]:
            self.check(a=a, b=b)

    def test_widths(self):
        for n in (8, 24, 256):
            self.check(n=n)

    def test_layouts(self):
        for span in SWIZZLE_CODES:
            self.check(span=span, a_k_major=False)
            self.check(span=span, b_k_major=False, n=128)
            self.check(span=span, a="s8")

    def test_scales(self):
        kernel = Kernel()
        body = FENCE + kernel.multiply("%d", scale_d="zero", scale_a="neg")
        self.equal(kernel.run(body + COMMIT + kernel.wait("%result", "%d")), -kernel.a @ kernel.b)

    def test_first_operand_in_registers(self):
        """The PTX ISA's fragment of A for m64nNk16."""
        for b_k_major in (True, False):
            kernel = Kernel(b_k_major=b_k_major)
            kernel.operands[0].image[:] = 0
            # Rows are (warp, half, quad) and columns (step, half, lane in the quad, element).
            tiled = encode(kernel.a, "f16").reshape(4, 2, 8, 4, 2, 4, 2)
            fragments = np.ascontiguousarray(tiled.transpose(0, 2, 5, 3, 4, 1, 6))
            body = kernel.multiply_from_registers("%d") + COMMIT + kernel.wait("%result", "%d")
            self.equal(kernel.run(body, fragments=fragments), kernel.a @ kernel.b + kernel.c)

    def test_tf32_ignores_the_low_bits(self):
        kernel = Kernel(a="tf32")
        kernel.operands[0].image.view(np.uint32)[:] |= 0x1FFF
        self.equal(kernel.run(), kernel.a @ kernel.b + kernel.c)

    def test_fp8_keeps_13_bits(self):
        """Beside 2^14, each product loses its lowest bit."""
        kernel = Kernel(a="e4m3", n=8)
        kernel.c[:] = 20000
        products = kernel.a[:, :, None] * kernel.b
        self.equal(kernel.run(), 20000 + (2 * np.trunc(products / 2)).sum(axis=1))


class Asynchrony(TestCase):
    kernel = Kernel(n=8)
    product = kernel.a @ kernel.b

    def test_a_wait_gives_only_the_groups_that_it_covers(self):
        k = self.kernel
        body = FENCE + k.multiply("%old") + COMMIT + k.multiply("%new") + COMMIT
        self.equal(k.run(body + k.wait("%result", "%old", 1)), self.product + k.c)
        self.equal(k.run(body + k.wait("%result", "%new", 1)), np.nan)

    def test_accumulator_goes_on_through_a_wait(self):
        k = self.kernel
        body = FENCE + k.multiply("%d") + COMMIT + k.wait("%e", "%d", 1)
        body += k.multiply("%f", "%e") + COMMIT + k.wait("%result", "%f")
        self.equal(k.run(body), 2 * self.product + k.c)

    def test_missing_commit_or_untied_wait(self):
        k = self.kernel
        self.equal(k.run(FENCE + k.multiply("%d") + k.wait("%result", "%d")), np.nan)
        untied = "nvvm.wgmma.wait.group.sync.aligned 0 "
        self.equal(k.run(FENCE + k.multiply("%result") + COMMIT + untied), np.nan)

    def test_missing_fence(self):
        k = self.kernel
        first = k.multiply("%d") + COMMIT + k.wait("%e", "%d")
        second = k.multiply("%f", "%e") + COMMIT + k.wait("%result", "%f")
        self.equal(k.run(FENCE + first + FENCE + second), 2 * self.product + k.c)
        for body in (first + FENCE + second, FENCE + first + second):
            with self.faults("needs a wgmma.fence"):
                k.run(body)

    def test_missing_proxy_fence(self):
        with self.faults("race", "no fence.proxy.async", "'llvm.store'", "is that write"):
            self.kernel.run(proxy_fence="")

    def test_proxy_fence_covers_only_what_happens_before_it(self):
        with self.faults("race", "no fence.proxy.async", "is that write"):
            self.kernel.run(proxy_fence=when("eq, %tid, %c127", PROXY_FENCE))
        after_barrier = "nvvm.barrier0 " + when("eq, %tid, %c127", PROXY_FENCE)
        self.equal(self.kernel.run(proxy_fence=after_barrier), self.product + self.kernel.c)

    def test_operand_overwritten_in_flight(self):
        k = self.kernel
        body = FENCE + k.multiply("%d") + COMMIT + store("%c77", "%smem", 0)
        with self.faults("race: writes", "'nvvm.wgmma.mma_async'", "is that read"):
            k.run(body + k.wait("%result", "%d"))

    def test_descriptor_out_of_bounds(self):
        kernel = Kernel(n=8)
        kernel.operands[1].starts[3] += 1024
        with self.faults("'nvvm.wgmma.mma_async'", "out of bounds"):
            kernel.run()


unittest.main()
