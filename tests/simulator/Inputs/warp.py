import unittest

import numpy as np
from harness import POISON, TestCase, at, copy, run, store, when

LANES = np.arange(32)


def evaluate(body, block=32, **options):
    """The i32 %x of each thread."""
    out = np.zeros(block, np.int32)
    run(body + " " + store("%x", "%out", "%tid"), out=out, block=block, **options)
    return out


def shuffle(mode, offset, clamp, mask=-1, result="i32", name="%x"):
    flag = "" if result == "i32" else "{return_value_and_is_valid}"
    operands = f"%c{mask}, %tid, %c{offset}, %c{clamp}"
    return f"{name} = nvvm.shfl.sync {mode} {operands} {flag} : i32 -> {result} "


class Exchange(TestCase):
    def test_shuffles(self):
        self.equal(evaluate(shuffle("idx", 3, 31), block=64), [3] * 32 + [35] * 32)
        self.equal(evaluate(shuffle("bfly", 5, 31)), LANES ^ 5)
        self.equal(evaluate(shuffle("up", 2, 0)), np.where(LANES < 2, LANES, LANES - 2))
        self.equal(evaluate(shuffle("down", 2, 31)), np.where(LANES > 29, LANES, LANES + 2))

    def test_shuffles_in_segments_of_8(self):
        self.equal(evaluate(shuffle("idx", 1, 24 << 8 | 31)), LANES // 8 * 8 + 1)
        pair = "!llvm.struct<(i32, i1)>"
        body = shuffle("down", 3, 24 << 8 | 31, result=pair, name="%pair")
        body += f"%valid = llvm.extractvalue %pair[1] : {pair} %x = arith.extui %valid : i1 to i32"
        self.equal(evaluate(body), LANES % 8 < 5)

    def test_lanes_outside_the_mask(self):
        self.equal(evaluate(shuffle("idx", 20, 31, mask=0xFFFF), block=16), POISON)
        with self.faults("thread [16, 0, 0]", "mask 0xffff must include the thread's own lane"):
            evaluate(shuffle("idx", 0, 31, mask=0xFFFF))

    def test_lane_that_goes_elsewhere(self):
        with self.faults("deadlock", "waits for thread [7, 0, 0] to come to the same instruction"):
            run(when("ne, %tid, %c7", shuffle("idx", 0, 31)) + " nvvm.barrier0")

    def test_elect(self):
        body = "%one = nvvm.elect.sync -> i1 %x = arith.extui %one : i1 to i32"
        self.equal(evaluate(body, block=64).reshape(2, 32).sum(axis=1), 1)

    def test_votes(self):
        low = "%low = arith.cmpi ult, %tid, %c35 : i32 "
        ballots = evaluate(low + "%x = nvvm.vote.sync ballot %c-1, %low -> i32", block=96)
        self.equal(ballots[::32], [-1, 7, 0])
        for mode, expected in {"any": [1, 1, 0], "all": [1, 0, 0], "uni": [1, 0, 1]}.items():
            body = f"%y = nvvm.vote.sync {mode} %c-1, %low -> i1 %x = arith.extui %y : i1 to i32"
            self.equal(evaluate(low + body, block=96)[::32], expected)

    def test_wave_size(self):
        lane = """%low = rocdl.mbcnt.lo %c-1, %c0 : (i32, i32) -> i32
            %x = rocdl.mbcnt.hi %c-1, %low : (i32, i32) -> i32"""
        swap = """%other = arith.xori %tid, %c17 : i32 %byte = arith.muli %other, %c4 : i32
            %x = rocdl.ds_bpermute %byte, %tid : (i32, i32) -> i32"""
        first, threads = "%x = rocdl.readfirstlane %tid : i32", np.arange(128)
        for target, size in {"gfx942": 64, "gfx1100": 32}.items():
            self.equal(evaluate(lane, 128, target=target), threads % size)
            self.equal(evaluate(first, 128, target=target), threads // size * size)
            self.equal(evaluate(swap, 128, target=target), threads ^ 17)

    def test_amd_dimensions(self):
        options = {"target": "gfx950", "block": 5}
        self.equal(evaluate("%x = rocdl.workgroup.dim.x : i32", **options), 5)
        body = "%wide = rocdl.grid.dim.y : i64 %x = arith.trunci %wide : i64 to i32 "
        body += "%y = rocdl.workgroup.id.y : i32 " + store("%x", "%out", "%y")
        out = np.zeros(3, np.int32)
        run(body, out=out, target="gfx950", grid=[1, 3, 1], block=1)
        self.equal(out, 3)


class MatrixMoves(TestCase):
    """Lane l gives the address of row 31 - l, of 8 elements."""

    ROWS = np.arange(256, dtype=np.int16).reshape(32, 8)
    ADDRESS = "%row = arith.subi %c31, %tid : i32 " + at("%p", "%smem", "%row", "vector<8xi16>")

    def get_registers(self, count, layout):
        """By matrix, lane and half."""
        matrices = self.ROWS[::-1].reshape(4, 8, 8)[:count]
        return (matrices.transpose(0, 2, 1) if layout == "col" else matrices).reshape(count, 32, 2)

    def describe(self, layout):
        return f"""layout = #nvvm.mma_layout<{layout}>, eltType = #nvvm.ld_st_matrix_elt_type<b16>,
            shape = #nvvm.ld_st_matrix_shape<m = 8, n = 8>"""

    def load(self, count, layout, address=ADDRESS, block=32):
        result = "i32" if count == 1 else f"!llvm.struct<({', '.join(['i32'] * count)})>"
        out = np.zeros((32, count, 2), np.int16)
        body = f"""{copy("%rows", "%smem", 128)} nvvm.barrier0 {address}
            %x = nvvm.ldmatrix %p {{num = {count} : i32, {self.describe(layout)}}}
                : (!llvm.ptr<3>) -> {result}
            {store("%x", "%out", "%tid", result)}"""
        run(body, rows=self.ROWS, out=out, shared=512, block=block)
        return out.transpose(1, 0, 2)

    def test_load(self):
        for count, layout in [(1, "row"), (2, "col"), (4, "row"), (4, "col")]:
            self.equal(self.load(count, layout), self.get_registers(count, layout))

    def test_store(self):
        for count, layout in [(1, "col"), (2, "row"), (4, "row"), (4, "col")]:
            body = "".join(store("%c-1", "%smem", i) for i in range(128 - 32 * count))
            body = when("eq, %tid, %c0", body) + self.ADDRESS
            for i in range(count):
                body += f""" %i{i} = arith.addi %tid, %c{32 * i} : i32
                    {at(f"%q{i}", "%registers", f"%i{i}", "i32")}
                    %r{i} = llvm.load %q{i} : !llvm.ptr<1> -> i32"""
            body += f""" nvvm.stmatrix %p, {", ".join(f"%r{i}" for i in range(count))}
                {{{self.describe(layout)}}} : !llvm.ptr<3>{", i32" * count}
                nvvm.bar.warp.sync %c-1 : i32 {copy("%smem", "%out", 128)}"""
            out = np.zeros((32, 8), np.int16)
            run(body, registers=self.get_registers(count, layout).copy(), out=out, shared=512)
            self.equal(out[32 - 8 * count :], self.ROWS[32 - 8 * count :])
            self.equal(out[: 32 - 8 * count], -1)

    def test_misaligned_row(self):
        with self.faults("thread [1, 0, 0]", "misaligned"):
            self.load(1, "row", at("%p", "%smem", "%tid", "i64"))

    def test_partial_warp(self):
        with self.faults("needs 32 threads to execute it together, but has 20"):
            self.load(1, "row", block=20)


unittest.main()
