import unittest

import numpy as np
from harness import TestCase, at, copy, run, store

SOURCE = np.arange(1, 33, dtype=np.int8)
COMMIT = "nvvm.cp.async.commit.group "


def issue(to, size, source=0, source_size=None):
    extra = ("", "") if source_size is None else (f", %c{source_size}", ", i32")
    return f"""{at(f"%to{to}", "%smem", to)} {at(f"%from{to}", "%source", source)}
        nvvm.cp.async.shared.global %to{to}, %from{to}, {size}, cache = ca {extra[0]}
            : !llvm.ptr<3>, !llvm.ptr<1>{extra[1]} """


def observe(body, newest=0, size=32):
    """The first of 32 bytes of shared memory, which start as 0x07070707, after a wait."""
    out = np.zeros(32, np.int8)
    fill = "".join(store("%c117901063", "%smem", i) for i in range(8))
    body = f"{fill} {body} nvvm.cp.async.wait.group {newest} {copy('%smem', '%out', size // 4, 1)}"
    run(body, source=SOURCE, out=out, target="sm_80", block=1, shared=32)
    return list(out[:size])


class CpAsync(TestCase):
    def test_sizes(self):
        out = observe(issue(0, 4, 4) + issue(8, 8, 24) + issue(16, 16) + COMMIT)
        self.equal(out, [*SOURCE[4:8], 7, 7, 7, 7, *SOURCE[24:], *SOURCE[:16]])

    def test_zero_fill_reads_nothing(self):
        out = observe(issue(0, 16, 16, source_size=3) + issue(16, 16, 4096, source_size=0) + COMMIT)
        self.equal(out, [17, 18, 19] + [0] * 29)

    def test_a_wait_covers_old_groups_that_are_committed(self):
        body = issue(0, 8) + COMMIT + issue(8, 8) + COMMIT + issue(16, 8)
        self.equal(observe(body, newest=1, size=8), SOURCE[:8])
        self.equal(observe(body, newest=0, size=16), [*SOURCE[:8]] * 2)
        for newest, offset in ((1, 8), (0, 16)):
            with self.faults(f"race: reads 4 bytes at offset {offset}", "cp.async", "that write"):
                observe(body, newest)

    def test_faults(self):
        with self.faults("misaligned: writes 16 bytes at offset 8 of shared memory"):
            observe(issue(8, 16))
        with self.faults("misaligned: reads 8 bytes at offset 4 of 'source'"):
            observe(issue(0, 8, 4))
        with self.faults("out of bounds: reads 4 bytes at offset 32"):
            observe(issue(0, 4, 32))
        with self.faults("source size must be from 0 to 4, but is 8"):
            observe(issue(0, 4, source_size=8))


unittest.main()
