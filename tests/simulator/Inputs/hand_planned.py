"""hand_planned.py GENERATOR: a GEMM that ran on an H200 must give the right answer here too."""

import subprocess
import sys
import unittest

import numpy as np
from harness import Fault, TensorMap, TestCase, launch, small_integers

GENERATOR = sys.argv.pop()


class HandPlanned(TestCase):
    def check(self, m, n, k, blocks, a_t=0, b_t=0, cluster=2, drop=None, **options):
        options |= {"m": m, "n": n, "k": k, "a_t": a_t, "b_t": b_t, "cluster": cluster}
        flags = [f"--{key}={value}" for key, value in options.items()]
        module = subprocess.check_output([sys.executable, GENERATOR, *flags], text=True)
        shared = int(module.split(maxsplit=4)[3])
        if drop is not None:
            module = "\n".join(line for line in module.splitlines() if line.split()[0] != drop)

        a, b = small_integers(m, k), small_integers(k, n)
        stored_a = np.ascontiguousarray(a.T if a_t else a, np.float16)
        stored_b = np.ascontiguousarray(b.T if b_t else b, np.float16)
        by_tma, direct = (np.zeros((m, n), np.float16) for _ in range(2))
        arguments = {
            "a": TensorMap(stored_a, (64, 64) if a_t else (128, 64), 128),
            "b": TensorMap(stored_b, (64, 64), 128),
            "by_tma": TensorMap(by_tma, (64, 64), 128),
            "direct": direct,
        }
        launch(module, "gemm", arguments, grid=blocks, block=384, cluster=cluster, shared=shared)
        self.equal(by_tma if options.get("tma_store", 1) else direct, (a @ b).astype(np.float16))

    def test_layouts(self):
        for a_t in (0, 1):
            for b_t in (0, 1):
                with self.subTest(a_t=a_t, b_t=b_t):
                    self.check(256, 512, 320, blocks=4, a_t=a_t, b_t=b_t)

    def test_ragged(self):
        self.check(200, 328, 136, blocks=4)

    def test_several_tiles_a_block(self):
        self.check(520, 392, 200, blocks=2, bn=128, stages=3)

    def test_direct_stores_without_clusters(self):
        self.check(256, 512, 192, blocks=3, cluster=1, tma_store=0)

    def test_each_kind_of_synchronization_is_missed(self):
        self.check(256, 512, 320, blocks=2)
        for op in [
            "mbarrier.try_wait.parity",
            "mbarrier.arrive",
            "wgmma.fence.aligned",
            "wgmma.commit.group.sync.aligned",
            "wgmma.wait.group.sync.aligned",
            "cp.async.bulk.commit.group",
            "cp.async.bulk.wait_group",
            "fence.proxy",
            "barrier",
            "cluster.arrive",
        ]:
            with self.subTest(op), self.assertRaises((Fault, AssertionError)):
                self.check(256, 512, 320, blocks=2, drop=f"nvvm.{op}")


unittest.main()
