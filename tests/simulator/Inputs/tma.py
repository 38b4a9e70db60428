import unittest

import numpy as np
from harness import PROXY_FENCE, TensorMap, TestCase, at, copy, load, run, store, swizzle, when

WAIT = "nvvm.mbarrier.try_wait.parity %bar, %c0, %c1000 : !llvm.ptr<3>, i32, i32"
COMMIT = "nvvm.cp.async.bulk.commit.group "
CLUSTER_BARRIER = "nvvm.cluster.arrive nvvm.cluster.wait"


def count(*shape):
    return np.arange(1, np.prod(shape) + 1, dtype=np.int32).reshape(shape)


def format_box(corner):
    return f"box[{', '.join(f'%c{coordinate}' for coordinate in corner[::-1])}]"


def load_box(source, corner, before=WAIT, after="", offset=0, blocks=1, mask=None, first=None):
    """What each block finds in its shared memory between `before` and `after`.

    `first` is what it does there before the copy.
    """
    first = first or store("%c0", "%smem", 0) + PROXY_FENCE
    words = np.prod(source.box)
    out = np.zeros((blocks, *source.box), np.int32)
    issue = f"""{at("%local", "%smem", offset)}
        %to = llvm.addrspacecast %local : !llvm.ptr<3> to !llvm.ptr<7>
        %mask = arith.constant {mask or 0} : i16
        nvvm.prefetch tensormap, %source : !llvm.ptr
        nvvm.cp.async.bulk.tensor.shared.cluster.global %to, %source, %bar, {format_box(corner)}
            {"multicast_mask = %mask" if mask else ""} : !llvm.ptr<7>, !llvm.ptr"""
    body = f"""{at("%bar", "%smem", 8192)} {first}
        nvvm.mbarrier.init %bar, %c1 : !llvm.ptr<3>, i32
        nvvm.mbarrier.arrive.expect_tx %bar, %c{4 * words} : !llvm.ptr<3>, i32
        {CLUSTER_BARRIER} {when("eq, %bid, %c0", issue)} {before}
        {at("%mine", "%out", "%bid", f"!llvm.array<{words} x i32>")}
        {copy("%smem", "%mine", words, 1)} {after} {CLUSTER_BARRIER}"""
    run(body, source=source, out=out, block=1, grid=blocks, cluster=blocks, shared=8200)
    return out


def issue_store(corner):
    return f"""nvvm.fence.proxy {{kind = #nvvm.proxy_kind<async.shared>,
                                 space = #nvvm.shared_space<cta>}}
        nvvm.cp.async.bulk.tensor.global.shared.cta %to, %smem, {format_box(corner)}
            : !llvm.ptr, !llvm.ptr<3> """


def wait_for_stores(newest, read=""):
    return f"nvvm.cp.async.bulk.wait_group {newest} {read} "


def store_box(image, to, body):
    run(
        f"{copy('%image', '%smem', image.nbytes // 4, 1)} {body}",
        image=image,
        to=to,
        block=1,
        shared=image.nbytes,
    )


class Load(TestCase):
    def test_ranks_with_zero_fill(self):
        for rank in range(1, 6):
            shape, box = (3, 2, 4, 3, 12)[-rank:], (2, 3, 2, 4, 8)[-rank:]
            corner = (2, -1, 1, 1, 8)[-rank:]
            tensor = count(*shape)
            window = tuple(
                slice(start + 8, start + 8 + size) for start, size in zip(corner, box, strict=True)
            )
            self.equal(load_box(TensorMap(tensor, box), corner)[0], np.pad(tensor, 8)[window])

    def test_rows_that_end_within_a_chunk(self):
        out = load_box(TensorMap(count(2, 8), (2, 12), shape=(2, 5)), (0, -4))
        self.equal(out[0], np.pad(count(2, 8)[:, :5], ((0, 0), (4, 3))))

    def test_swizzles(self):
        for span in (32, 64, 128):
            tensor = count(32, 32)
            out = load_box(TensorMap(tensor, (32, span // 4), span), (0, 0))
            self.equal(out.view(np.uint8).ravel(), swizzle(tensor[:, : span // 4], span))

    def test_multicast(self):
        self.equal(load_box(TensorMap(count(8), (8,)), (0,), blocks=2, mask=3), [count(8)] * 2)
        with self.faults("deadlock", "block [1, 0, 0]", "32 bytes"):
            load_box(TensorMap(count(8), (8,)), (0,), blocks=2, mask=1)
        with self.faults("mask 5 names a rank beyond the cluster's 2 blocks"):
            load_box(TensorMap(count(8), (8,)), (0,), blocks=2, mask=5)

    def test_read_before_the_wait(self):
        with self.faults("race: reads", "'nvvm.cp.async.bulk.tensor", "is that write"):
            load_box(TensorMap(count(8), (8,)), (0,), CLUSTER_BARRIER, WAIT)

    def test_refill_needs_a_proxy_fence(self):
        source, write = TensorMap(count(8), (8,)), store("%c0", "%smem", 0)
        read = write + PROXY_FENCE + load("%x", "%smem", 0)
        self.equal(load_box(source, (0,), first=read + PROXY_FENCE)[0], count(8))
        for first, use in [(read, "read"), (write, "write")]:
            with self.faults("race: writes", "no fence.proxy.async", f"is that {use}"):
                load_box(source, (0,), first=first)

    def test_exit_without_a_wait(self):
        with self.faults("'nvvm.cp.async.bulk.tensor", "exits while this copy may still write"):
            load_box(TensorMap(count(8), (8,)), (0,), before="", offset=128)

    def test_refusals(self):
        for source, corner, offset, message in [
            (TensorMap(count(8), (8,)), (0,), 64, "shared address must be a multiple of 128"),
            (TensorMap(count(8), (8,)), (0,), 8192, "out of bounds"),
            (TensorMap(count(8), (8,)), (2,), 0, "starts at byte 8"),
            (TensorMap(count(8), (8,)), (0, 0), 0, "has 1 dimension, but the copy has 2"),
            (TensorMap(count(8), (6,)), (0,), 0, "rows must be a multiple of 16 bytes"),
            (TensorMap(count(8), (260,)), (0,), 0, "256"),
            (TensorMap(count(8), (8,), shape=(0,)), (0,), 0, "sizes must be from 1"),
            (TensorMap(count(4), (8,), shape=(8,)), (0,), 0, "at offset 16 of 'source'"),
            (TensorMap(count(2, 6), (2, 4)), (0, 0), 0, "strides must be multiples of 16"),
            (TensorMap(count(16), (16,), 32), (0,), 0, "swizzle of 32"),
        ]:
            with self.subTest(message), self.faults(message):
                load_box(source, corner, offset=offset)


class Store(TestCase):
    def test_swizzles_and_clipping(self):
        for span in (0, 32, 64, 128):
            width = max(span, 32) // 4
            box, out = count(2, 8, width), np.zeros((3, 8, 40), np.int32)
            to = TensorMap(out, box.shape, span, shape=(3, 7, width))
            body = issue_store((1, 2, 4)) + COMMIT + wait_for_stores(0, "{read}")
            store_box(swizzle(box, span), to, body)
            expected = np.zeros_like(out)
            expected[1:, 2:7, 4:width] = box[:, :5, :-4]
            self.equal(out, expected)

    def test_rows_end_with_a_whole_piece(self):
        """So only in the workspace may they end inside one."""
        box, out = count(2, 8), np.zeros((2, 12), np.int32)
        to = TensorMap(out, box.shape, shape=(2, 5))
        body = issue_store((0, 0)) + COMMIT + wait_for_stores(0)
        with self.faults("out of bounds", "12 bytes past the end of a row of 'to'"):
            store_box(box, to, body)
        body = copy("%image", "%smem", box.size, 1) + body.replace("%to,", "%scratch,")
        run(body, image=box, scratch=to, block=1, shared=box.nbytes)
        self.equal(out, np.pad(box, ((0, 0), (0, 4))))

    def test_source_may_change_only_after_its_group_is_read(self):
        def overwrite(waits):
            out = np.zeros(4, np.int32)
            body = issue_store((0,)) + waits + store("%c9", "%smem", 0)
            store_box(count(4), TensorMap(out, (4,)), body + COMMIT + wait_for_stores(0))
            return out

        self.equal(overwrite(COMMIT + wait_for_stores(0, "{read}")), count(4))
        self.equal(overwrite(COMMIT + COMMIT + wait_for_stores(1, "{read}")), count(4))
        for waits in (COMMIT + wait_for_stores(1, "{read}"), wait_for_stores(0)):
            with self.faults("race: writes", "'nvvm.cp.async.bulk.tensor", "is that read"):
                overwrite(waits)

    def test_exit_without_a_wait(self):
        with self.faults("exits while this store may still read"):
            store_box(count(4), TensorMap(count(4), (4,)), issue_store((0,)) + COMMIT)

    def test_negative_coordinates(self):
        with self.faults("must not be negative, but are [-4]"):
            store_box(count(4), TensorMap(count(4), (4,)), issue_store((-4,)))


unittest.main()
