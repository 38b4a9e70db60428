"""Where an array lies, in terms that no framework owns, and how DLPack tells it."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import NamedTuple


class Device(NamedTuple):
    platform: str
    """One of "cpu", "cuda" and "hip"."""
    ordinal: int = 0

    def __str__(self) -> str:
        return "the CPU" if self == HOST else f"{self.platform}:{self.ordinal}"


HOST = Device("cpu")


class View(NamedTuple):
    """It does not keep its array alive."""

    device: Device
    address: int
    shape: Sequence[int]
    strides: Sequence[int]
    """In elements."""
    counts_elements: bool = False
    """Of a packed array: whether the shape and the strides count its elements, not its bytes."""


def dense_view(device: Device, address: int, shape: Sequence[int]) -> View:
    strides = [1] * len(shape)
    for dim in reversed(range(1, len(shape))):
        strides[dim - 1] = strides[dim] * shape[dim]
    return View(device, address, shape, strides)


class _DLTensor(ctypes.Structure):
    """As in dlpack.h. A `DLManagedTensor` starts with one."""

    _fields_ = [
        ("data", ctypes.c_size_t),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    ]


# By `DLDeviceType`. Pinned memory is the host's, and managed memory the GPU's.
_PLATFORMS = {1: "cpu", 2: "cuda", 3: "cpu", 10: "hip", 11: "cpu", 13: "cuda"}

_open_capsule = ctypes.PYFUNCTYPE(ctypes.POINTER(_DLTensor), ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def read_dlpack(capsule: object) -> View:
    """Leaves the capsule unconsumed, so that its producer frees it."""
    tensor = _open_capsule(capsule, b"dltensor").contents
    platform = _PLATFORMS.get(tensor.device_type)
    if platform is None:
        raise BufferError(f"Heddle cannot run on DLPack's device type {tensor.device_type}")
    device = HOST if platform == "cpu" else Device(platform, tensor.device_id)
    address = tensor.data + tensor.byte_offset
    shape = tensor.shape[: tensor.ndim]
    if not tensor.strides:
        return dense_view(device, address, shape)
    return View(device, address, shape, tensor.strides[: tensor.ndim])
