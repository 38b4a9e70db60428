import unittest

import numpy as np
from harness import POISON, TestCase, launch, load, run, store


class Launch(TestCase):
    def test_special_registers(self):
        grid, block, cluster = [4, 3, 2], [5, 4, 2], [2, 1, 2]
        vectors = ["tid", "ntid", "ctaid", "nctaid"]
        vectors += ["cluster.ctaid", "cluster.nctaid", "clusterid", "nclusterid"]
        registers = [f"{name}.{axis}" for name in vectors for axis in "xyz"]
        registers += ["laneid", "warpsize", "cluster.ctarank", "cluster.nctarank"]
        body = [f"%{name} = nvvm.read.ptx.sreg.{name} : i32" for name in registers]
        index = "%c0"
        digits = [f"{name}.{axis}" for name in ("ctaid", "tid") for axis in "zyx"]
        for i, (name, size) in enumerate(zip(digits, grid[::-1] + block[::-1], strict=True)):
            body += [f"%scaled{i} = arith.muli {index}, %c{size} : i32"]
            body += [f"%index{i} = arith.addi %scaled{i}, %{name} : i32"]
            index = f"%index{i}"
        for i, name in enumerate(registers):
            body += [f"%at{i} = arith.addi {index}, %c{i * 960} : i32"]
            body += [store(f"%{name}", "%out", f"%at{i}")]
        out = np.zeros((len(registers), 960), np.int32)
        run("\n".join(body), out=out, grid=grid, block=block, cluster=cluster)

        ids = np.indices(grid[::-1] + block[::-1]).reshape(6, -1)[::-1]
        thread, block_id = ids[:3], ids[3:]
        grid, block, cluster = (np.array(size)[:, None] for size in (grid, block, cluster))
        local = block_id % cluster
        expected = [thread, block, block_id, grid]
        expected += [local, cluster, block_id // cluster, grid // cluster]
        expected += [np.arange(960) % 40 % 32, 32, local[0] + 2 * local[2], 4]
        self.equal(out, np.vstack([part + np.zeros(960, int) for part in expected]))

    def test_scalars_and_functions(self):
        out = np.zeros(1, np.int64)
        run(
            "%twice = llvm.call @double(%n) : (i64) -> i64 " + store("%twice", "%out", 0, "i64"),
            declarations="""llvm.func @double(%x: i64) -> i64 {
                %y = llvm.add %x, %x : i64
                llvm.return %y : i64 }""",
            out=out,
            n=2**40 + 1,
            block=1,
        )
        self.equal(out, [2**41 + 2])

    def test_rounding_to_bf16(self):
        values = np.array([0x3F808000, 0x3F818000, 0x3F808001, 0x7F7FFFFF], np.uint32)
        out = np.zeros(4, np.uint16)
        body = f"""{load("%x", "%values", 0, "vector<4xf32>")}
            %y = arith.truncf %x : vector<4xf32> to vector<4xbf16>
            {store("%y", "%out", 0, "vector<4xbf16>")}"""
        run(body, values=values, out=out, block=1)
        self.equal(out, [0x3F80, 0x3F82, 0x3F81, 0x7F80])

    def test_undefined_values_are_poison(self):
        out = np.zeros(1, np.int32)
        run("%x = llvm.mlir.undef : i32 " + store("%x", "%out", 0), out=out, block=1)
        self.equal(out, POISON)

    def test_empty_grid(self):
        out = np.zeros(1, np.int32)
        run(store("%c1", "%out", 0), out=out, grid=0)
        self.equal(out, 0)

    def test_grid_of_broken_clusters(self):
        with self.faults("whole clusters of [2, 1, 1]"):
            run("", grid=3, cluster=2)

    def test_division_by_zero(self):
        with self.faults("thread [5, 0, 0]", "divides by zero"):
            body = "%d = arith.subi %tid, %c5 : i32 %q = arith.divsi %c1, %d : i32 "
            run(body + store("%q", "%smem", "%tid"), shared=128)

    def test_division_that_overflows(self):
        for op in ("divsi", "remsi"):
            body = "%least = arith.constant -2147483648 : i32 %d = arith.subi %c5, %tid : i32 "
            body += f"%odd = arith.ori %d, %c1 : i32 %q = arith.{op} %least, %odd : i32 "
            with self.faults("thread [6, 0, 0]", "the least integer by -1"):
                run(body + store("%q", "%smem", "%tid"), shared=128)

    def test_rounding_from_f64_to_bf16(self):
        """Through f32, it would round twice, and give 256 for 257.000001."""
        out = np.zeros(32, np.int32)
        body = """
            %start = arith.constant 257.000001 : f64
            %step = arith.sitofp %tid : i32 to f64
            %sum = arith.addf %start, %step : f64
            %narrow = arith.truncf %sum : f64 to bf16
            %rounded = arith.fptosi %narrow : bf16 to i32
        """
        run(body + store("%rounded", "%out", "%tid"), out=out)
        self.equal(out, 258 + np.arange(32) // 2 * 2)

    def test_trap(self):
        with self.faults("kernel.mlir:2", "traps"):
            run("llvm.intr.trap")


class Load(TestCase):
    def test_every_op_without_a_model_is_named(self):
        with self.faults(":2:", "no model of 'nvvm.read.ptx.sreg.clock'", ":3:", "brk"):
            run("""%now = nvvm.read.ptx.sreg.clock : i32
                   llvm.inline_asm has_side_effects "brkpt;", "" : () -> ()""")

    def test_op_of_another_target(self):
        with self.faults("no model of 'nvvm.wgmma.fence.aligned'"):
            run("nvvm.wgmma.fence.aligned", target="sm_120")
        with self.faults("no model of 'nvvm.barrier0'"):
            run("nvvm.barrier0", target="gfx942")

    def test_external_function(self):
        with self.faults("'llvm.call' to a function that the module does not define"):
            run("llvm.call @abort() : () -> ()", declarations="llvm.func @abort()")

    def test_unknown_target(self):
        with self.faults("no model of the target 'sm_35'"):
            run("", target="sm_35")

    def test_signature(self):
        module = "llvm.func @f(%n: i32) { llvm.return }"
        with self.faults("kernel 'g'", "no such"):
            launch(module, "g", {})
        with self.faults("passes 0 parameters to 'f', but it takes 1"):
            launch(module, "f", {})
        with self.faults("parameter 0 of 'f' must be an i64"):
            launch(module, "f", {"n": 1})


unittest.main()
