"""Stand-ins for a GPU, and for as much of PyTorch and CuPy as the package calls.

An array's memory is a NumPy array's, and so is its DLPack capsule, but for the device in it.
"""

import contextlib
import ctypes
import json
import struct
import subprocess
import sys
import tempfile
import unittest
import weakref
from pathlib import Path
from types import SimpleNamespace

import heddle
import numpy

CPU, CUDA, ROCM = 1, 2, 10

gpu = ctypes.CDLL("tests/python/libstand_in.so", ctypes.RTLD_GLOBAL)
gpu.installGpus(2)
launches = []
_bodies = []


def needs(driver):
    found = Path("tests/runtime/fake", driver).exists()
    return unittest.skipUnless(found, f"built without the headers of {driver}")


def arguments():
    """The parameters of all the launches, by the names of their buffers and sizes."""
    return {key: value for launch in launches for key, value in launch.values.items()}


def load(payload, target, body=lambda launch: None):
    """Compiles and loads a bundle, and has its kernels recorded in `launches` if given a body."""
    with tempfile.TemporaryDirectory() as folder:
        command = ["heddle", "compile", "-", "--target", target, "-o", folder]
        subprocess.run(command, input=payload.encode(), check=True)
        manifest = json.loads(Path(folder, "manifest.json").read_text())
        for position, variant in enumerate(manifest["variants"]):
            for kernel in variant["kernels"]:
                _add_kernel(manifest["buffers"], position, kernel, body)
        return heddle.load(folder)


def _add_kernel(buffers, variant, kernel, body):
    parameters = kernel["parameters"]
    sizes = [128 if parameter["kind"] == "tensor_map" else 8 for parameter in parameters]

    @ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_size_t)
    def record(name, stream, device, address):
        launch = SimpleNamespace(variant=variant, stream=stream, device=device, values={})
        # The stand-in's tensor map starts with its address.
        for parameter, size in zip(parameters, sizes, strict=True):
            key = (
                buffers[parameter["buffer"]]["name"]
                if "buffer" in parameter
                else parameter["value"]
            )
            (launch.values[key],) = struct.unpack("q", ctypes.string_at(address, 8))
            address += size
        launches.append(launch)
        body(launch)

    _bodies.append(record)
    array = (ctypes.c_size_t * len(sizes))(*sizes)
    callback = record if body else None
    gpu.addKernel(kernel["name"].encode(), array, ctypes.c_size_t(len(sizes)), callback)


def memory_at(address, count, element=ctypes.c_float):
    return numpy.ctypeslib.as_array((element * count).from_address(address))


def set_dlpack_device(capsule, device):
    get = ctypes.PYFUNCTYPE(ctypes.c_size_t, ctypes.py_object, ctypes.c_char_p)
    tensor = get(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    memory_at(tensor + 8, 2, ctypes.c_int32)[:] = device
    return capsule


class Array:
    def __init__(self, data, dtype, device):
        self.data, self.name, self.device = data, dtype, device
        self.address, self.strides, self.itemsize = data.ctypes.data, data.strides, data.itemsize
        self.version = 0

    def like(self, data):
        return type(self)(data, self.name, self.device)

    def capsule(self):
        return set_dlpack_device(self.data.__dlpack__(), self.device)


class Library:
    """Each GPU has a current stream. `blocks` lists what was allocated."""

    def __init__(self, name, array_type):
        self.array_type, self.kind, self.streams, self.blocks = array_type, CUDA, [0, 0], []
        sys.modules[name] = self

    def make(self, shape, dtype, ordinal=0):
        """On the CPU if `ordinal` is None. Aligned to 16 bytes and no more."""
        stored = numpy.dtype("u1" if "float8" in dtype else "u2" if dtype == "bfloat16" else dtype)
        size = int(numpy.prod(shape)) * stored.itemsize
        block = numpy.zeros(size + 256, "u1")
        start = (16 - block.ctypes.data) % 256
        data = block[start : start + size].view(stored).reshape(shape)
        device = (CPU, 0) if ordinal is None else (self.kind, ordinal)
        array = self.array_type(data, dtype, device)
        self.blocks.append(
            SimpleNamespace(start=array.address, size=size, alive=weakref.ref(block))
        )
        return array


class Tensor(Array):
    requires_grad = False
    dtype = property(lambda self: f"torch.{self.name}")

    def is_neg(self):
        return False

    is_inference = is_neg

    def view(self, dtype):
        return Tensor(self.data.view(dtype), dtype, self.device)

    def fill_(self, value):
        self.data[...] = value
        return self


class Torch(Library):
    Tensor, device = Tensor, str
    uint8, int8, float16, float32 = "uint8", "int8", "float16", "float32"
    bfloat16, float8_e4m3fn = "bfloat16", "float8_e4m3fn"

    def __init__(self):
        super().__init__("torch", Tensor)
        self.utils = SimpleNamespace(dlpack=SimpleNamespace(to_dlpack=Tensor.capsule))
        self._C = self.autograd = self.graph = self

    def empty(self, shape, *, dtype, device):
        return self.make(shape, dtype, None if device == "cpu" else int(device.split("cuda:")[1]))

    def _cuda_getCurrentRawStream(self, device):
        return self.streams[device]

    def is_grad_enabled(self):
        return True

    def increment_version(self, tensor):
        tensor.version += 1


class CupyArray(Array):
    dtype = property(lambda self: self.name)

    def __dlpack__(self, *, stream):
        assert stream == -1
        return self.capsule()

    def fill(self, value):
        self.data[...] = value


class Cupy(Library):
    ndarray = CupyArray

    def __init__(self):
        super().__init__("cupy", CupyArray)
        self.cuda, self.current = self, 0

    def empty(self, shape, dtype):
        return self.make(shape, dtype, self.current)

    @contextlib.contextmanager
    def Device(self, ordinal):
        before, self.current = self.current, ordinal
        try:
            yield
        finally:
            self.current = before

    def get_current_stream(self):
        return SimpleNamespace(ptr=self.streams[self.current])
