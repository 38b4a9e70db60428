import ctypes
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import heddle
import numpy
import payloads
import stand_ins
from numpy.testing import assert_array_equal
from stand_ins import arguments, gpu, launches, load, memory_at, needs


class Case(unittest.TestCase):
    def setUp(self):
        launches.clear()
        self.torch, self.cupy = stand_ins.Torch(), stand_ins.Cupy()

    def operands(self, library, m, k, n, ordinal=0):
        shapes = {"float16": [(m, k), (k, n)], "float32": [(m, n)]}
        return [library.make(shape, dtype, ordinal) for dtype in shapes for shape in shapes[dtype]]

    def refuse(self, message, kernel, *inputs, **options):
        with self.assertRaises(heddle.ArgumentError) as caught:
            kernel(*inputs, **options)
        self.assertIn(message, str(caught.exception))
        self.assertEqual(launches, [])

    def check_no_copy(self, matmul, library):
        library.streams = [0, 0x1230]
        for ordinal in (1, 0):
            a, b, c = self.operands(library, 24, 64, 40, ordinal)
            matmul(a, b, c)
            launches.clear()
            allocations = gpu.countAllocations()
            d = matmul(a, b, c)
            self.assertEqual((d.data.shape, d.name, d.device), ((24, 40), "float32", a.device))
            self.assertEqual(
                [arguments()[name] for name in ("arg0", "arg1", "arg2", "result0")],
                [array.address for array in (a, b, c, d)],
            )
            places = {(launch.device, launch.stream) for launch in launches}
            self.assertEqual(places, {(ordinal, library.streams[ordinal])})
            self.assertEqual(gpu.countAllocations(), allocations)


@needs("libcuda.so.1")
class Cuda(Case):
    @classmethod
    def setUpClass(cls):
        cls.matmul = load(payloads.matmul(), "sm_90a")

    def test_arrays_go_in_as_they_lie_on_the_current_stream(self):
        self.check_no_copy(self.matmul, self.torch)
        self.check_no_copy(self.matmul, self.cupy)

    def test_packed_bytes_go_in_as_they_lie(self):
        widen = load(payloads.convert("?x8", "i2", "extsi", "i4"), "sm_90a")
        x = self.torch.make((3, 2), "uint8", 0)
        y = widen(x)
        self.assertEqual((y.data.shape, y.name), ((3, 4), "uint8"))
        self.assertEqual([arguments()["arg0"], arguments()["result0"]], [x.address, y.address])

    def test_any_thread_may_call_and_keeps_its_context(self):
        def call():
            self.matmul(*self.operands(self.torch, 8, 8, 8, 1))
            return gpu.getCurrentDevice()

        with ThreadPoolExecutor(1) as pool:
            self.assertEqual(pool.submit(call).result(), -1)
        self.assertEqual(launches[0].device, 1)

    def test_a_variant_with_a_workspace(self):
        self.matmul(*self.operands(self.torch, 24, 64, 40))
        aligned = launches.pop().variant
        launches.clear()
        arrays = self.operands(self.torch, 5, 19, 7)
        alive = []
        self.torch._cuda_getCurrentRawStream = lambda device: (
            alive.append(self.torch.blocks[-1].alive() is not None) or 0
        )
        self.matmul(*arrays)
        self.assertGreater(launches[0].variant, aligned)
        workspace = self.torch.blocks[-1]
        scratch = {value for key, value in arguments().items() if str(key).startswith("scratch")}
        self.assertEqual(len(scratch), 2)
        for address in scratch:
            self.assertEqual(address % 256, 0)
            self.assertIn(address, range(workspace.start, workspace.start + workspace.size))
        self.assertEqual(alive, [True])
        self.assertIsNone(workspace.alive())

    def test_the_rows_choose_the_variant(self):
        matmul = load(payloads.matmul(k=2048, n=72), "sm_90a")
        # The first size comes again, when its plan is remembered.
        for variant, m in ((0, 1), (0, 16), (1, 17), (2, 256), (3, 257), (4, 1025), (0, 1)):
            launches.clear()
            arrays = self.operands(self.cupy, m, 2048, 72)
            result = matmul(*arrays)
            self.assertEqual({launch.variant for launch in launches}, {variant})
            self.assertEqual((result.data.shape, arguments()["arg0_0"]), ((m, 72), m))
            self.assertEqual(arguments()["result0"], result.address)

    def test_out(self):
        a, b, c = self.operands(self.torch, 24, 64, 40)
        self.assertIs(self.matmul(a, b, c, out=c), c)
        self.assertEqual(arguments()["result0"], c.address)
        self.assertEqual((a.version, c.version), (0, 1))

    def test_scalars_strides_and_offsets(self):
        seen = []

        def read_scalars(launch):
            seen.extend(memory_at(launch.values["arg1"], 1))
            seen.extend(memory_at(launch.values["arg2"], 1, ctypes.c_int8))

        scale = load(payloads.scale(), "sm_80", read_scalars)
        for library in (self.torch, self.cupy):
            x, y = library.make((6, 10), "float32"), library.make((7, 6), "float32")
            scale(x.like(x.data[:, 1:8]), 0.5, -3, y.like(y.data.T))
            expected = {"arg0": x.address, "arg0_offset": 1, "arg0_stride0": 10}
            expected |= {"arg3": y.address, "arg3_stride0": 1, "arg3_stride1": 6}
            self.assertEqual({key: launches[-1].values[key] for key in expected}, expected)
        self.assertEqual(seen, [0.5, -3] * 2)

    def test_a_repeated_layout_gets_its_own_addresses_and_checks(self):
        scale, torch = load(payloads.scale(), "sm_80"), self.torch
        for column in (1, 2, 1):
            x, y = torch.make((6, 10), "float32"), torch.make((6, 7), "float32")
            scale(x.like(x.data[:, column : column + 7]), 0.5, -3, y)
            expected = {"arg0": x.address, "arg0_offset": column, "arg3": y.address}
            self.assertEqual({key: launches[-1].values[key] for key in expected}, expected)

        a, b, c = self.operands(torch, 8, 8, 8)
        self.matmul(a, b, c, out=torch.make((8, 8), "float32"))
        launches.clear()
        rows = torch.make((9, 8), "float32")
        upper, lower = rows.like(rows.data[:8]), rows.like(rows.data[1:])
        self.refuse("shares memory with input 2", self.matmul, a, b, upper, out=lower)

    def test_constants_are_uploaded_once(self):
        mlp = load(Path("examples/mlp/mlp.mlir").read_text(), "sm_80")
        x = self.torch.make((3, 28), "float32")
        before = gpu.countAllocations()
        mlp(x)
        mlp(x)
        # The launcher has one more, for empty buffers.
        self.assertEqual(gpu.countAllocations() - before, 6 + 1)
        # The first element of each of the model's resources, after its alignment.
        text = Path("examples/mlp/mlp.mlir").read_text()
        constants = [value for key, value in arguments().items() if str(key).startswith("constant")]
        self.assertEqual(len(constants), 6)
        for address in constants:
            self.assertIn("0x04000000" + ctypes.string_at(address, 4).hex().upper(), text)

    def test_host_arrays_are_copied_to_the_gpu_and_back(self):
        def transpose(launch):
            x, y = (memory_at(launch.values[name], 6) for name in ("arg0", "result0"))
            y[:] = x.reshape(2, 3).T.ravel()

        loaded = load(payloads.transpose("f32"), "sm_90a", transpose)
        compiled = heddle.compile(payloads.transpose("f32"))
        self.assertEqual(compiled.target, "sm_90a")
        x = numpy.arange(6, dtype="f4").reshape(2, 3)
        for kernel in (loaded, compiled):
            assert_array_equal(kernel(x), x.T)
        self.assertEqual(len(launches), 2)
        assert_array_equal(compiled(x, device="sim"), x.T)
        assert_array_equal(heddle.compile(payloads.transpose("f32"), target="sm_120")(x), x.T)
        self.assertEqual(len(launches), 2)

        gpu.failCall(b"synchronize", 700)
        self.addCleanup(gpu.failCall, b"synchronize", 0)
        with self.assertRaisesRegex(heddle.Error, "CUDA_ERROR_ILLEGAL_ADDRESS"):
            loaded(x)

    def test_refusals(self):
        torch, f = self.torch, self.matmul
        a, b, c = self.operands(torch, 8, 8, 8)
        on_other, on_host = torch.make((8, 8), "float16", 1), torch.make((8, 8), "float16", None)
        self.refuse("('arg1') must be on cuda:0, as 'arg0' is, but is on cuda:1", f, a, on_other, c)
        self.refuse("('arg0') must be on cuda:0, as 'arg1' is, but is on the CPU", f, on_host, b, c)
        self.refuse(
            "('result0') must be on cuda:0", f, a, b, c, out=torch.make((8, 8), "float32", 1)
        )
        self.refuse("('arg1') must be a torch array, as 'arg0' is, but is numpy's", f, a, b.data, c)
        self.refuse("('arg1') must have the strides", f, a, b.like(b.data.T), c)
        skewed = b.like(torch.make((65,), "float16").data[1:].reshape(8, 8))
        self.refuse("('arg1') must start at a multiple of 16 bytes", f, a, skewed, c)
        rows = torch.make((9, 8), "float32")
        upper, lower = rows.like(rows.data[:8]), rows.like(rows.data[1:])
        self.refuse("('result0') shares memory with input 2", f, a, b, upper, out=lower)
        self.refuse("the simulator needs the source", f, a, b, c, device="sim")
        compiled = heddle.compile(payloads.transpose("f16"), target="sm_80")
        self.refuse("('arg0') is on cuda:0, but the simulator takes", compiled, a, device="sim")
        b.requires_grad = True
        self.refuse("('arg1') cannot be passed: it requires a gradient", f, a, b, c)
        torch.kind = stand_ins.ROCM
        on_amd = self.operands(torch, 8, 8, 8)
        self.refuse("('arg0') is on hip:0, which runs no code for sm_90a", f, *on_amd)

    def test_a_gpu_that_is_too_old(self):
        transpose = heddle.compile(payloads.transpose("f16"), target="sm_120")
        with self.assertRaisesRegex(heddle.Error, "code for sm_120 does not run on the Fake GPU"):
            transpose(self.torch.make((2, 3), "float16"))


@needs("libamdhip64.so.5")
class Hip(Case):
    def test_arrays_go_in_as_they_lie_on_the_current_stream(self):
        matmul = load(payloads.matmul(), "gfx942")
        for library in (self.torch, self.cupy):
            library.kind = stand_ins.ROCM
            self.check_no_copy(matmul, library)
        matmul(*self.operands(self.cupy, 8, 8, 8, 1))
        self.assertEqual(gpu.getCurrentDevice(), 0)


class NarrowFloats(Case):
    def test_their_bits_pass_through_the_simulator(self):
        for element, dtype, bits in (
            ("bf16", "bfloat16", [0x3F80, 0xC049, 0x0001, 0x7F7F, 0x8000, 0xFF80]),
            ("f8E4M3FN", "float8_e4m3fn", [0x38, 0xC4, 0x01, 0x7E, 0x80, 0x00]),
        ):
            x = self.torch.make((2, 3), dtype, None)
            x.data.flat = bits
            y = heddle.compile(payloads.transpose(element), target="sm_89")(x, device="sim")
            self.assertEqual(y.name, dtype)
            assert_array_equal(y.data, x.data.T)


unittest.main()
