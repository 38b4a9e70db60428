import unittest

import numpy as np
from harness import POISON, TestCase, at, copy, load, run, store


class Global(TestCase):
    def test_past_the_end(self):
        with self.faults(
            "kernel.mlir:3:",
            "'llvm.store' in block [1, 0, 0], thread [31, 0, 0] of 'kernel'",
            "out of bounds: writes 4 bytes at offset 252 of 'out', which has 252",
        ):
            body = "%base = arith.muli %bid, %c32 : i32 %i = arith.addi %tid, %base : i32\n"
            body += store("%c0", "%out", "%i")
            run(body, out=np.zeros(63, np.int32), grid=2)

    def test_before_the_start(self):
        with self.faults("out of bounds: reads 4 bytes at offset -4 of 'b'"):
            run(load("%x", "%b", -1), a=np.zeros(4, np.int32), b=np.zeros(4, np.int32))

    def test_wild_pointer(self):
        with self.faults("the address 0x1234 is in no buffer"):
            run("%p = llvm.inttoptr %n : i64 to !llvm.ptr<1> " + load("%x", "%p", 0), n=0x1234)

    def test_vectors_are_aligned_by_default(self):
        with self.faults("misaligned: reads 16 bytes at offset 8", "of 16, but is only one of 8"):
            body = at("%p", "%a", 8) + " %x = llvm.load volatile %p : !llvm.ptr<1> -> vector<4xf32>"
            run(body, a=np.zeros(8, np.int32))

    def test_buffers_are_aligned_no_better_than_promised(self):
        with self.faults("misaligned", "multiple of 32, but is only one of 16"):
            body = "%x = llvm.load volatile %a {alignment = 32} : !llvm.ptr<1> -> i32"
            run(body, a=np.zeros(8, np.int32))

    def test_inputs_are_read_only(self):
        a = np.zeros(1, np.int32)
        a.flags.writeable = False
        with self.faults("writes to 'a', which is only to be read"):
            run(store("%c1", "%a", 0), a=a)

    def test_atomics(self):
        total = np.zeros(1, np.int32)
        body = '%old = llvm.atomicrmw add %total, %tid syncscope("device") monotonic'
        run(body + " : !llvm.ptr<1>, i32", total=total, grid=3)
        self.equal(total, 3 * sum(range(32)))

    def test_masks(self):
        def move(mask):
            out = np.zeros(3, np.int32)
            vector, pointer = "vector<4xi32>", "!llvm.ptr<1>"
            body = f"""%read = arith.constant dense<{mask}> : vector<4xi1>
                %write = arith.constant dense<[true, true, true, false]> : vector<4xi1>
                %else = arith.constant dense<9> : {vector}
                %x = llvm.intr.masked.load %a, %read, %else {{alignment = 16 : i32}}
                    : ({pointer}, vector<4xi1>, {vector}) -> {vector}
                llvm.intr.masked.store %x, %out, %write {{alignment = 16 : i32}}
                    : {vector}, vector<4xi1> into {pointer}"""
            run(body, a=np.array([1, 2, 3], np.int32), out=out, block=1)
            return out

        self.equal(move("[true, false, true, false]"), [1, 9, 3])
        with self.faults("out of bounds: reads 4 bytes at offset 12 of 'a'"):
            move("[true, false, true, true]")

    def test_memcpy(self):
        body = """"llvm.intr.memcpy"(%out, %a, %n) <{isVolatile = false}>
            : (!llvm.ptr<1>, !llvm.ptr<1>, i64) -> ()"""
        a, out = np.arange(4, dtype=np.int32), np.zeros(3, np.int32)
        run(body, a=a, out=out, n=12, block=1)
        self.equal(out, a[:3])
        with self.faults("out of bounds: writes 16 bytes"):
            run(body, a=a, out=out, n=16)


class Shared(TestCase):
    def test_past_the_end(self):
        with self.faults("thread [16, 0, 0]", "offset 64 of shared memory, which has 64"):
            run(store("%c0", "%smem", "%tid"), shared=64)

    def test_addresses_fit_32_bits_and_may_be_generic(self):
        out = np.zeros(32, np.int32)
        body = f"""{at("%p", "%smem", "%tid", "i32")}
            %bits = llvm.ptrtoint %p : !llvm.ptr<3> to i32
            %q = llvm.inttoptr %bits : i32 to !llvm.ptr<3>
            %generic = llvm.addrspacecast %q : !llvm.ptr<3> to !llvm.ptr
            llvm.store %tid, %generic : i32, !llvm.ptr
            {copy("%smem", "%out", 32)}"""
        run(body, out=out, shared=128)
        self.equal(out, range(32))

    def test_static_variables_lie_apart_from_dynamic_memory(self):
        out = np.zeros(2, np.int32)
        body = f"""%p = llvm.mlir.addressof @fixed : !llvm.ptr<3>
            llvm.store %c1, %p : i32, !llvm.ptr<3> {store("%c2", "%smem", 0)}
            %x = llvm.load %p : !llvm.ptr<3> -> i32 {load("%y", "%smem", 0)}
            {store("%x", "%out", 0)} {store("%y", "%out", 1)}"""
        fixed = "llvm.mlir.global internal @fixed() {addr_space = 3 : i32} : i32"
        run(body, declarations=fixed, out=out, block=1, shared=4)
        self.equal(out, [1, 2])


class Polling(TestCase):
    def relay(self, blocks):
        """Each block waits for the flag of the next, and sets its own to one more."""
        flags = np.array([0] * blocks + [1], np.int32)
        body = f"""%next = arith.addi %bid, %c1 : i32 {at("%p", "%flags", "%next", "i32")}
            %seen = scf.while : () -> i32 {{
              %flag = llvm.load %p atomic acquire {{alignment = 4}} : !llvm.ptr<1> -> i32
              %unset = arith.cmpi eq, %flag, %c0 : i32
              scf.condition(%unset) %flag : i32
            }} do {{ ^bb0(%unused: i32): scf.yield }}
            %mine = arith.addi %seen, %c1 : i32
            {at("%q", "%flags", "%bid", "i32")}
            llvm.store %mine, %q atomic release {{alignment = 4}} : i32, !llvm.ptr<1>"""
        run(body, flags=flags, grid=blocks)
        return flags

    def test_a_block_that_spins_yields_to_the_others(self):
        self.equal(self.relay(4), [5, 4, 3, 2, 1])

    def test_more_blocks_than_multiprocessors(self):
        with self.faults("deadlock", "kernel.mlir:4:", "waits for the memory that it polls"):
            self.relay(5)


class Variables(TestCase):
    def test_alloca(self):
        def write_one_and_read_another(block, space):
            out, pointer = np.zeros(block, np.int32), f"!llvm.ptr<{space}>"
            body = f"""%array = llvm.alloca %c4 x i32 : (i32) -> {pointer}
                %p = llvm.getelementptr %array[%tid] : ({pointer}, i32) -> {pointer}, i32
                llvm.store %c7, %p : i32, {pointer}
                nvvm.barrier0
                %x = llvm.load %array : {pointer} -> i32 {store("%x", "%out", "%tid")}"""
            run(body, out=out, block=block)
            return out

        self.equal(write_one_and_read_another(4, 0), [7, POISON, POISON, POISON])
        self.equal(write_one_and_read_another(2, 5), [7, POISON])
        with self.faults("thread [4, 0, 0]", "offset 16 of a variable, which has 16"):
            write_one_and_read_another(5, 0)

    def test_constant_table(self):
        table = """llvm.mlir.global internal constant @table(dense<[5, 6]> : tensor<2xi32>)
            {addr_space = 1 : i32} : !llvm.array<2 x i32>"""
        body = "%table = llvm.mlir.addressof @table : !llvm.ptr<1> "
        body += load("%x", "%table", "%tid") + store("%x", "%out", "%tid")
        out = np.zeros(3, np.int32)
        run(body, declarations=table, out=out, block=2)
        self.equal(out, [5, 6, 0])
        with self.faults("out of bounds: reads 4 bytes at offset 8"):
            run(body, declarations=table, out=out, block=3)


unittest.main()
