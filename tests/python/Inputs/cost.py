"""Times a call on the stand-in driver, with an array library that does next to nothing."""

import time
import timeit
import unittest

import payloads
import stand_ins

LIMIT_MICROSECONDS = 20
CALLS, ROUNDS = 200, 50


class ReadyTorch(stand_ins.Torch):
    """Each tensor has its capsule and its type ready, and `empty` gives one that exists."""

    class Tensor(stand_ins.Tensor):
        dtype = None

        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.dtype, self.ready = f"torch.{self.name}", self.capsule()

    def __init__(self):
        super().__init__()
        self.array_type = self.Tensor
        self.utils.dlpack.to_dlpack = lambda tensor: tensor.ready
        self.result = None

    def empty(self, shape, *, dtype, device):
        return self.result


@stand_ins.needs("libcuda.so.1")
class Cost(unittest.TestCase):
    def test_a_product_with_dynamic_sizes_and_tensor_maps(self):
        torch, matmul = ReadyTorch(), stand_ins.load(payloads.matmul(), "sm_90a", body=None)
        a, b = torch.make((256, 64), "float16"), torch.make((64, 256), "float16")
        c, torch.result = (torch.make((256, 256), "float32") for _ in range(2))
        self.assertIs(matmul(a, b, c), torch.result)

        # Other processes add no CPU time but by the caches, and the best round escapes that.
        before = stand_ins.gpu.countLaunches()
        timer = timeit.Timer(lambda: matmul(a, b, c), timer=time.process_time)
        microseconds = min(timer.repeat(ROUNDS, CALLS)) / CALLS * 1e6
        print(f"a call takes {microseconds:.1f} microseconds")
        self.assertEqual(stand_ins.gpu.countLaunches() - before, ROUNDS * CALLS)
        self.assertLessEqual(microseconds, LIMIT_MICROSECONDS)


unittest.main()
