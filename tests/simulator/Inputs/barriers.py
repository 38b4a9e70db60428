import unittest

import numpy as np
from harness import TestCase, alone, at, load, run, store, when

RELEASE, ACQUIRE = (f' llvm.fence syncscope("workgroup") {way} ' for way in ("release", "acquire"))
SPLIT_BARRIER = "rocdl.s.barrier.signal id = -1 rocdl.s.barrier.wait id = -1"


def swap(barrier, distance, block, **options):
    """Threads `distance` apart exchange their ids through shared memory."""
    out = np.zeros(block, np.int32)
    body = f"""{store("%tid", "%smem", "%tid")}
        {barrier}
        %other = arith.xori %tid, %c{distance} : i32
        {load("%x", "%smem", "%other")} {store("%x", "%out", "%tid")}"""
    run(body, out=out, block=block, shared=4 * block, **options)
    return out


class Block(TestCase):
    def test_barriers(self):
        for target, barrier in [
            ("sm_80", "nvvm.barrier0"),
            ("sm_80", "nvvm.barrier"),
            ("sm_80", "nvvm.barrier id = %c15"),
            ("gfx90a", "rocdl.barrier"),
            ("gfx1100", RELEASE + "rocdl.s.barrier" + ACQUIRE),
            ("gfx1201", RELEASE + SPLIT_BARRIER + ACQUIRE),
        ]:
            with self.subTest(barrier):
                self.equal(swap(barrier, 64, 128, target=target), np.arange(128) ^ 64)

    def test_amd_barriers_need_both_fences(self):
        for barrier in (RELEASE + "rocdl.s.barrier", SPLIT_BARRIER + ACQUIRE):
            with self.subTest(barrier), self.faults("race"):
                swap(barrier, 64, 128, target="gfx1201")

    def test_warp_barrier_serves_the_warp_alone(self):
        shuffle = "%unused = nvvm.shfl.sync idx %c-1, %tid, %c0, %c31 : i32 -> i32"
        for barrier in ("nvvm.bar.warp.sync %c-1 : i32", shuffle):
            self.equal(swap(barrier, 1, 64), np.arange(64) ^ 1)
            with self.faults("race"):
                swap(barrier, 32, 64)

    def test_counted_barriers(self):
        barrier = """%half = arith.divui %tid, %c64 : i32
            nvvm.barrier id = %half number_of_threads = %c64"""
        self.equal(swap(barrier, 32, 128), np.arange(128) ^ 32)
        with self.faults("race"):
            swap(barrier, 64, 128)

    def test_arrive_does_not_wait(self):
        barrier = when("uge, %tid, %c32", "nvvm.barrier.arrive id = %c1 number_of_threads = %c64")
        barrier += when("ult, %tid, %c32", "nvvm.barrier id = %c1 number_of_threads = %c64")
        with self.faults("race: reads", "thread [0, 0, 0]", "is that write"):
            swap(barrier, 32, 64)

    def test_threads_that_exit_are_not_awaited(self):
        barrier = when("ult, %tid, %c64", "nvvm.barrier0")
        barrier += when("uge, %tid, %c64", "nvvm.bar.warp.sync %c-1 : i32")
        self.equal(swap(barrier, 1, 96), np.arange(96) ^ 1)

    def test_deadlock(self):
        body = when("ult, %tid, %c32", "nvvm.barrier0") + "\n"
        body += when("uge, %tid, %c32", "nvvm.barrier id = %c1 number_of_threads = %c64")
        with self.faults(
            "deadlock",
            "kernel.mlir:2:",
            "block [0, 0, 0], thread [0, 0, 0] of 'kernel' (and 31 more)",
            "waits for thread [32, 0, 0]",
            "kernel.mlir:3:",
            "waits for 64 threads at barrier 1, of which 32 have come",
        ):
            run(body, block=64)

    def test_bad_operands(self):
        with self.faults("id must be below 16, but is 16"):
            run("nvvm.barrier id = %c16")
        with self.faults("multiple of 32, but is 48"):
            run("nvvm.barrier id = %c1 number_of_threads = %c48")
        with self.faults("expects 96 threads at barrier 1, but those that are there expect 64"):
            body = when("ult, %tid, %c32", "nvvm.barrier id = %c1 number_of_threads = %c64")
            run(body + " nvvm.barrier id = %c1 number_of_threads = %c96", block=64)


class Cluster(TestCase):
    BARRIER = "nvvm.cluster.arrive nvvm.cluster.wait"

    def read_neighbour(self, before, after, rank="%other"):
        out = np.zeros(4, np.int32)
        body = f"""{store("%bid", "%smem", 0)} {before}
            %rank = nvvm.read.ptx.sreg.cluster.ctarank : i32
            %other = arith.xori %rank, %c1 : i32
            %p = nvvm.mapa %smem, {rank} : !llvm.ptr<3> -> !llvm.ptr<7>
            %x = llvm.load %p : !llvm.ptr<7> -> i32 {store("%x", "%out", "%bid")} {after}"""
        run(body, out=out, grid=4, block=1, cluster=2, shared=4)
        return out

    def test_remote_shared_memory(self):
        self.equal(self.read_neighbour(self.BARRIER, self.BARRIER), [1, 0, 3, 2])
        for before in ("", "nvvm.cluster.arrive.relaxed nvvm.cluster.wait"):
            with self.faults("race", "'llvm.", "block [0, 0, 0]"):
                self.read_neighbour(before, self.BARRIER)

    def test_block_that_has_exited(self):
        with self.faults("uses the shared memory of block", "exited"):
            self.read_neighbour(self.BARRIER, "")

    def test_rank_beyond_the_cluster(self):
        with self.faults("below the cluster's size of 2, but is 2"):
            self.read_neighbour(self.BARRIER, self.BARRIER, "%c2")

    def test_halves_out_of_order(self):
        with self.faults("has not arrived"):
            run("nvvm.cluster.wait")
        with self.faults("twice"):
            run("nvvm.cluster.arrive nvvm.cluster.arrive.relaxed")


def initialize(count):
    init = f"nvvm.mbarrier.init %bar, %c{count} : !llvm.ptr<3>, i32 nvvm.fence.mbarrier.init"
    return f"{at('%bar', '%smem', 8)} {when('eq, %tid, %c0', init)} {Cluster.BARRIER} "


def wait(parity):
    return f"nvvm.mbarrier.try_wait.parity %bar, {parity}, %c1000 : !llvm.ptr<3>, i32, i32 "


ARRIVE = "nvvm.mbarrier.arrive %bar : !llvm.ptr<3> "


class MBarrier(TestCase):
    def test_phases(self):
        """Thread 1 hands five values to thread 0, which answers on a second barrier."""
        out = np.zeros(5, np.int32)
        produce = f"""{store("%i", "%smem", 0)} {ARRIVE}
            %ok = nvvm.mbarrier.try_wait %free, %parity : !llvm.ptr<3>, i32 -> i1"""
        consume = f"""{wait("%parity")} {load("%x", "%smem", 0)} {store("%x", "%out", "%i")}
            nvvm.mbarrier.arrive %free, %c1 : !llvm.ptr<3>"""
        body = f"""{at("%free", "%smem", 16)}
            {when("eq, %tid, %c0", "nvvm.mbarrier.init %free, %c1 : !llvm.ptr<3>, i32")}
            {initialize(1)}
            scf.for %i = %c0 to %c5 step %c1 : i32 {{
              %parity = arith.andi %i, %c1 : i32
              {when("eq, %tid, %c1", produce)} {when("eq, %tid, %c0", consume)}
            }}"""
        run(body, out=out, shared=24)
        self.equal(out, range(5))

    def test_the_phase_before_the_first_is_complete(self):
        run(initialize(1) + wait("%c1"), shared=16)
        with self.faults("deadlock", "phase 0 of the mbarrier at offset 8", "lacks 1 of 1"):
            run(initialize(1) + wait("%c0"), shared=16)

    def test_remote_arrival(self):
        answer = load("%x", "%out", 1) + store("%x", "%out", 2)
        body = f"""{initialize(64)}
            %remote = nvvm.mapa %bar, %c0 : !llvm.ptr<3> -> !llvm.ptr<7>
            {alone(store("%c7", "%out", "%bid"))} nvvm.mbarrier.arrive %remote : !llvm.ptr<7>
            {when("eq, %bid, %c0", wait("%c0") + alone(answer))}
            {Cluster.BARRIER}"""
        out = np.zeros(3, np.int32)
        run(body, out=out, grid=2, cluster=2, shared=16)
        self.equal(out, 7)

    def test_bytes_that_never_come(self):
        expect = "nvvm.mbarrier.arrive.expect_tx %bar, %c512 : !llvm.ptr<3>, i32 "
        with self.faults("deadlock", "lacks 0 of 1 arrivals and 512 bytes"):
            run(initialize(1) + expect + wait("%c0"), block=1, shared=16)
        with self.faults("arrives 1 times at an mbarrier whose phase lacks only 0"):
            run(initialize(1) + expect + ARRIVE, block=1, shared=16)

    def test_misuse(self):
        for setup in (
            at("%bar", "%smem", 8) + " ",
            initialize(1) + store("%c0", "%smem", 3),
            initialize(1) + "nvvm.mbarrier.inval %bar : !llvm.ptr<3> ",
        ):
            with self.faults("not initialized, or was overwritten"):
                run(setup + ARRIVE, block=1, shared=16)
        with self.faults("count must be from 1 to 1048575, but is 0"):
            run(initialize(0), shared=16)
        with self.faults("misaligned"):
            run(at("%bar", "%smem", 4) + " " + ARRIVE, shared=16)


class RegisterPool(TestCase):
    def test_an_increase_needs_a_decrease(self):
        def trade(producer, consumers):
            body = when("ult, %tid, %c128", f"nvvm.setmaxregister decrease {producer}")
            body += when("uge, %tid, %c128", f"nvvm.setmaxregister increase {consumers}")
            run(body, block=384, attributes="nvvm.maxntid = array<i32: 384, 1, 1>")

        trade(40, 232)
        trade(24, 240)
        with self.faults("deadlock", "72 more registers a thread", "have given back 56"):
            trade(40, 240)


unittest.main()
