import unittest

import numpy as np
from harness import TestCase, alone, at, load, run, store, when

READ, WRITE = load("%x", "%smem", 0), store("%c1", "%smem", 0)
DEFINE = alone(WRITE) + " nvvm.barrier0 "


def on(thread, body):
    return when(f"eq, %tid, %c{thread}", body) + " "


class Shared(TestCase):
    def test_found_in_either_order(self):
        for first, second in [(READ, WRITE), (WRITE, READ), (WRITE, WRITE)]:
            for a, b in [(0, 40), (40, 0), (1, 2)]:
                with self.subTest(a=a, b=b), self.faults("race", "shared memory", "is that"):
                    run(DEFINE + on(a, first) + on(b, second), block=64, shared=4)
            run(DEFINE + on(40, first) + "nvvm.barrier0 " + on(0, second), block=64, shared=4)

    def test_message_names_both_accesses(self):
        with self.faults(
            "kernel.mlir:3:",
            "'llvm.store' in block [0, 0, 0], thread [40, 0, 0] of 'kernel': race: writes 4 bytes "
            "at offset 0 of shared memory, but no barrier or wait lies between a read there",
            "kernel.mlir:2:",
            "'llvm.load' in block [0, 0, 0], thread [0, 0, 0] of 'kernel': is that read",
        ):
            run(on(0, READ) + "\n" + on(40, WRITE), block=64, shared=4)

    def test_no_reader_is_forgotten(self):
        """All read, but the writer does not wait for the warp that reads first."""
        barrier = when("uge, %tid, %c32", "nvvm.barrier id = %c1 number_of_threads = %c96")
        body = DEFINE + READ + barrier + on(127, WRITE)
        with self.faults("race", "thread [0, 0, 0]", "is that read"):
            run(body, block=128, shared=4)

    def test_neighbouring_bytes_do_not_race(self):
        body = at("%p", "%smem", "%tid") + " %byte = arith.trunci %tid : i32 to i8 "
        run(body + "llvm.store %byte, %p : i8, !llvm.ptr<3>", shared=32)

    def test_every_block_starts_unwritten(self):
        with self.faults("block [1, 0, 0]", "offset 0 of shared memory, which nobody has written"):
            run(when("eq, %bid, %c0", WRITE) + READ, grid=2, block=1, shared=4)

    def test_block_must_outlive_its_visitors(self):
        """Block 0 happens to read before block 1 exits."""
        visit = """%p = nvvm.mapa %smem, %c1 : !llvm.ptr<3> -> !llvm.ptr<7>
            %y = llvm.load volatile %p : !llvm.ptr<7> -> i32"""
        barrier = " nvvm.cluster.arrive nvvm.cluster.wait "
        body = WRITE + "nvvm.cluster.arrive " + when("eq, %bid, %c0", "nvvm.cluster.wait " + visit)
        body += when("eq, %bid, %c1", "nvvm.cluster.wait")
        options = {"grid": 2, "cluster": 2, "block": 1, "shared": 4}
        run(body + barrier, **options)
        with self.faults("uses the shared memory of block [1, 0, 0]", "exited"):
            run(body, **options)

    def test_wait_that_could_pass_on_an_older_phase(self):
        """Thread 1 waits for phase 2, with nothing to say that phase 0 is not the last."""
        arrive = "nvvm.mbarrier.arrive %bar : !llvm.ptr<3> "
        wait = "nvvm.mbarrier.try_wait.parity %bar, %c0, %c9 : !llvm.ptr<3>, i32, i32 "
        start = at("%bar", "%smem", 8) + " "
        start += alone("nvvm.mbarrier.init %bar, %c1 : !llvm.ptr<3>, i32") + " nvvm.barrier0 "
        run(start + on(0, WRITE + arrive) + on(33, wait + READ), block=64, shared=16)
        with self.faults("race"):
            run(
                start + on(0, 2 * arrive + WRITE + arrive) + on(33, wait + READ),
                block=64,
                shared=16,
            )


class Global(TestCase):
    def test_blocks_race(self):
        with self.faults("block [1, 0, 0]", "race", "of 'out'", "block [0, 0, 0]", "that write"):
            run(store("%bid", "%out", "%tid"), out=np.zeros(32, np.int32), grid=2)

    def test_overlapping_kernel_waits_first(self):
        def overlap(body):
            run(body, out=np.zeros(32, np.int32), overlaps=True, shared=4)

        wait = " nvvm.griddepcontrol wait "
        for access in (load("%x", "%out", "%tid"), store("%c1", "%out", "%tid")):
            overlap(alone(WRITE) + wait + access)
            for body in (access + wait, alone(wait) + access):
                with self.faults("race", "of 'out'", "needs a griddepcontrol.wait"):
                    overlap(body)

    def test_update_in_place(self):
        out = np.arange(32, dtype=np.int32)
        body = load("%x", "%out", "%tid") + "%y = arith.addi %x, %x : i32 "
        run(body + store("%y", "%out", "%tid"), out=out)
        self.equal(out, range(0, 64, 2))

    def test_output_starts_unwritten(self):
        with self.faults("reads 4 bytes at offset 4 of 'fresh', which nobody has written"):
            body = store("%c0", "%fresh", 0) + load("%x", "%fresh", 0) + load("%y", "%fresh", 1)
            run(body, fresh=np.zeros(2, np.int32), block=1)

    def test_load_that_is_masked_by_selects(self):
        def update(value):
            body = f"""{at("%mine", "%out", "%tid", "i32")}
                %inside = arith.cmpi ult, %tid, %c4 : i32
                %p = llvm.select %inside, %mine, %out : i1, !llvm.ptr<1>
                %x = llvm.load %p : !llvm.ptr<1> -> i32
                %y = {value} {when("ult, %tid, %c4", store("%y", "%out", "%tid"))}"""
            run(body, out=np.zeros(4, np.int32))

        update("llvm.select %inside, %x, %c0 : i1, i32")
        with self.faults("race"):
            update("llvm.add %x, %c1 : i32")

    def test_flag_needs_release_and_acquire(self):
        def hand_over(release, acquire, before="", after=""):
            data = np.zeros(2, np.int32)
            send = f"""{store("%c7", "%data", 0)} {before}
                llvm.store %c1, %flag atomic {release} {{alignment = 4}} : i32, !llvm.ptr<1>"""
            receive = f"""scf.while : () -> () {{
                  %f = llvm.load %flag atomic {acquire} {{alignment = 4}} : !llvm.ptr<1> -> i32
                  %unset = arith.cmpi eq, %f, %c0 : i32
                  scf.condition(%unset)
                }} do {{ scf.yield }}
                {after} {load("%x", "%data", 0)} {store("%x", "%data", 1)}"""
            body = when("eq, %bid, %c1", send) + when("eq, %bid, %c0", receive)
            run(body, data=data, flag=np.zeros(1, np.int32), grid=2, block=1)
            self.equal(data, 7)

        hand_over("release", "acquire")
        hand_over("monotonic", "monotonic", "llvm.fence release", "llvm.fence acquire")
        for orders in [("monotonic", "acquire"), ("release", "monotonic")]:
            with self.faults("race", "of 'data'"):
                hand_over(*orders)


unittest.main()
