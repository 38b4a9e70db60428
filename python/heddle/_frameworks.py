"""The array libraries that run eagerly: how each describes, allocates and orders its memory.

None is imported here: a library whose array was passed is loaded already. PyTorch's and CuPy's
allocators reuse a freed block only on the stream that it was allocated on, so a workspace may be
dropped as soon as its kernels are queued on that stream.
"""

from __future__ import annotations

import contextlib
import functools
import importlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from heddle._device import HOST, Device
from heddle._errors import Error
from heddle.libheddle import View, read_dlpack

_NO_CONTEXT = contextlib.nullcontext()


class Framework(ABC):
    def __init__(self, module: Any) -> None:
        self.module = module
        # To print a type takes longer than all the other checks of an array.
        self.name_dtype = functools.cache(lambda dtype: str(dtype).removeprefix("torch."))

    @abstractmethod
    def view(self, array: Any, written: bool) -> View:
        """Raises a BufferError, with the reason, if a kernel cannot use the array."""

    @abstractmethod
    def empty(self, shape: Sequence[int], dtype: str, device: Device) -> Any: ...

    def scalar(self, value: float, dtype: str, device: Device) -> Any:
        """Filled by a kernel, since a copy from the host would wait and could not be captured."""
        array = self.empty((), dtype, device)
        array.fill(value)
        return array

    def enter(self, device: Device) -> contextlib.AbstractContextManager[object]:
        """Allocating and `stream` happen within this."""
        return _NO_CONTEXT

    def stream(self, device: Device) -> int:
        """The current one of a GPU."""
        raise NotImplementedError

    def note_write(self, array: Any) -> None:  # noqa: B027
        """Tells the library that an array of the caller's has changed."""


def _numpy_dtype(name: str) -> Any:
    if not name.startswith(("bfloat", "float8")):
        return name
    try:
        return getattr(importlib.import_module("ml_dtypes"), name)
    except ImportError as error:
        raise Error(f"NumPy and CuPy have no {name} of their own; install ml_dtypes") from error


def _count_strides(array: Any) -> list[int]:
    """NumPy and CuPy have them in bytes, and their DLPack would round them."""
    if any(stride % array.itemsize for stride in array.strides):
        raise BufferError(f"its strides of {array.strides} bytes are not whole elements")
    return [stride // array.itemsize for stride in array.strides]


class NumPy(Framework):
    def view(self, array: Any, written: bool) -> View:
        # Not by DLPack, which NumPy refuses for ml_dtypes' types and for read-only arrays.
        if written and not array.flags.writeable:
            raise BufferError("it is read-only, and the kernel writes it")
        return View(HOST, array.ctypes.data, array.shape, _count_strides(array))

    def empty(self, shape: Sequence[int], dtype: str, device: Device) -> Any:
        return self.module.empty(shape, _numpy_dtype(dtype))


class CuPy(Framework):
    def view(self, array: Any, written: bool) -> View:
        # -1 asks for no synchronization: the kernels join CuPy's own stream.
        view = read_dlpack(array.__dlpack__(stream=-1))
        return View(view.device, view.address, view.shape, _count_strides(array))

    def empty(self, shape: Sequence[int], dtype: str, device: Device) -> Any:
        return self.module.empty(shape, _numpy_dtype(dtype))

    def enter(self, device: Device) -> Any:
        return self.module.cuda.Device(device[1])

    def stream(self, device: Device) -> int:
        return int(self.module.cuda.get_current_stream().ptr)


class PyTorch(Framework):
    def __init__(self, module: Any) -> None:
        super().__init__(module)
        self._to_dlpack = module.utils.dlpack.to_dlpack
        # PyTorch calls AMD's GPUs "cuda" too.
        self._convert_device = functools.cache(
            lambda device: module.device("cpu" if device == HOST else f"cuda:{device[1]}")
        )

    def view(self, array: Any, written: bool) -> View:
        if array.requires_grad and self.module.is_grad_enabled():
            raise BufferError(
                "it requires a gradient, and a kernel has none; detach it, or use torch.no_grad()"
            )
        if array.is_neg():
            raise BufferError("its negation is still to be done; call resolve_neg()")
        try:
            return read_dlpack(self._to_dlpack(array))
        except (BufferError, RuntimeError, ValueError) as error:
            # Older versions have no fp8 or fp4 in their DLPack.
            if self.name_dtype(array.dtype).startswith(("float8", "float4")):
                return self.view(array.view(self.module.uint8), written)
            raise BufferError(str(error)) from error

    def empty(self, shape: Sequence[int], dtype: str, device: Device) -> Any:
        torch = self.module
        return torch.empty(shape, dtype=getattr(torch, dtype), device=self._convert_device(device))

    def scalar(self, value: float, dtype: str, device: Device) -> Any:
        return self.empty((), dtype, device).fill_(value)

    def stream(self, device: Device) -> int:
        # As Triton and Inductor do: `torch.cuda.current_stream` takes microseconds.
        return int(self.module._C._cuda_getCurrentRawStream(device[1]))

    def note_write(self, array: Any) -> None:
        # So that autograd refuses a backward pass that needed the old values.
        if not array.is_inference():
            self.module.autograd.graph.increment_version(array)


_FRAMEWORKS: dict[str, type[Framework]] = {"numpy": NumPy, "cupy": CuPy, "torch": PyTorch}


@functools.cache
def _create(library: str, module: Any) -> Framework:
    return _FRAMEWORKS[library](module)


def get_framework(library: str) -> Framework:
    """NumPy also serves a call that has only numbers, and may then have to be imported."""
    return _create(library, sys.modules.get(library) or importlib.import_module(library))
