"""The real JAX launches on the stand-in driver, with its CPU's buffers passed off as a GPU's."""

import unittest
from types import SimpleNamespace
from unittest import mock

import jax
import payloads
import stand_ins
from heddle import _jax
from heddle.libheddle import read_dlpack
from jax.experimental.buffer_callback import buffer_callback
from stand_ins import launches

STREAM = 0x770


def read_as_gpu(capsule):
    return read_dlpack(stand_ins.set_dlpack_device(capsule, (stand_ins.CUDA, 1)))


def call_with_stream(run, *types, **options):
    context = SimpleNamespace(stream=STREAM)
    return buffer_callback(lambda _, *buffers: run(context, *buffers), *types, **options)


@stand_ins.needs("libcuda.so.1")
@mock.patch.multiple(
    _jax,
    read_dlpack=read_as_gpu,
    buffer_callback=call_with_stream,
    _locate=lambda device: ("cuda", 1),
)
class Jax(unittest.TestCase):
    def test_xlas_buffers_and_stream_reach_the_kernels(self):
        matmul = stand_ins.load(payloads.matmul(), "sm_90a")
        ones = jax.numpy.ones
        a, b, c = ones((5, 19), "f2"), ones((19, 7), "f2"), ones((5, 7), "f4")
        d = jax.block_until_ready(matmul(a, b, c))
        values = stand_ins.arguments()
        self.assertEqual(
            [values[name] for name in ("arg0", "arg1", "arg2", "result0")],
            [array.unsafe_buffer_pointer() for array in (a, b, c, d)],
        )
        self.assertEqual({(each.device, each.stream) for each in launches}, {(1, STREAM)})
        scratch = [value for key, value in values.items() if str(key).startswith("scratch")]
        self.assertEqual([(bool(value), value % 256) for value in scratch], [(True, 0)] * 2)


unittest.main()
