"""The array libraries that run eagerly: how each describes, allocates and orders its memory.

None is imported here: a library whose array was passed is loaded already. PyTorch's and CuPy's
allocators reuse a freed block only on the stream that it was allocated on, so a workspace may be
dropped as soon as its kernels are queued on that stream.
"""

from __future__ import annotations

import contextlib
import importlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from heddle._errors import Error
from heddle._view import HOST, Device, View, read_dlpack


class Framework(ABC):
    def __init__(self, module: Any) -> None:
        self.module = module

    @abstractmethod
    def view(self, array: Any, written: bool) -> View:
        """Raises a BufferError, with the reason, if a kernel cannot use the array."""

    @abstractmethod
    def empty(self, shape: Sequence[int], dtype: str, device: Device) -> Any: ...

    def dtype(self, array: Any) -> str:
        return str(array.dtype)

    def scalar(self, value: float, dtype: str, device: Device) -> Any:
        """Filled by a kernel, since a copy from the host would wait and could not be captured."""
        array = self.empty((), dtype, device)
        array.fill(value)
        return array

    def enter(self, device: Device) -> contextlib.AbstractContextManager[object]:
        """Allocating and `stream` happen within this."""
        return contextlib.nullcontext()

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
        return read_dlpack(array.__dlpack__(stream=-1))._replace(strides=_count_strides(array))

    def empty(self, shape: Sequence[int], dtype: str, device: Device) -> Any:
        return self.module.empty(shape, _numpy_dtype(dtype))

    def enter(self, device: Device) -> Any:
        return self.module.cuda.Device(device.ordinal)

    def stream(self, device: Device) -> int:
        return int(self.module.cuda.get_current_stream().ptr)


class PyTorch(Framework):
    def view(self, array: Any, written: bool) -> View:
        torch = self.module
        if array.requires_grad and torch.is_grad_enabled():
            raise BufferError(
                "it requires a gradient, and a kernel has none; detach it, or use torch.no_grad()"
            )
        if array.is_neg():
            raise BufferError("its negation is still to be done; call resolve_neg()")
        try:
            # Older versions have no fp8 or fp4 in their DLPack.
            is_small = self.dtype(array).startswith(("float8", "float4"))
            plain = array.view(torch.uint8) if is_small else array
            return read_dlpack(torch.utils.dlpack.to_dlpack(plain))
        except (RuntimeError, ValueError) as error:
            raise BufferError(str(error)) from error

    def empty(self, shape: Sequence[int], dtype: str, device: Device) -> Any:
        # PyTorch calls AMD's GPUs "cuda" too.
        place = "cpu" if device == HOST else f"cuda:{device.ordinal}"
        return self.module.empty(shape, dtype=getattr(self.module, dtype), device=place)

    def dtype(self, array: Any) -> str:
        return str(array.dtype).removeprefix("torch.")

    def scalar(self, value: float, dtype: str, device: Device) -> Any:
        return self.empty((), dtype, device).fill_(value)

    def stream(self, device: Device) -> int:
        return int(self.module.cuda.current_stream(device.ordinal).cuda_stream)

    def note_write(self, array: Any) -> None:
        # So that autograd refuses a backward pass that needed the old values.
        if not array.is_inference():
            self.module.autograd.graph.increment_version(array)


FRAMEWORKS: dict[str, type[Framework]] = {"numpy": NumPy, "cupy": CuPy, "torch": PyTorch}
