"""The runtime, through the C ABI of native/Library.cpp. Calls release the GIL."""

from __future__ import annotations

import array
import ctypes
import functools
import json
import os
from collections.abc import Sequence
from pathlib import Path

from heddle._errors import ArgumentError, Error
from heddle._packing import pack_shape, view_elements, view_inputs
from heddle._signature import Signature
from heddle._view import HOST, Device, View

_POINTER, _INT = ctypes.c_void_p, ctypes.c_int
_PROTOTYPES: dict[str, list[type]] = {
    "heddleFindTarget": [],
    "heddleOpen": [ctypes.c_char_p, _POINTER],
    "heddleCheckGpu": [_POINTER],
    "heddlePlan": [_POINTER, _POINTER, _INT, _POINTER],
    "heddleLaunch": [_POINTER, _POINTER, _INT, _POINTER, ctypes.c_size_t, _POINTER],
    "heddleRunFromHost": [_POINTER, _POINTER],
    "heddleSaveInputs": [_POINTER, _POINTER, _POINTER],
    "heddleLoadOutputs": [_POINTER, _POINTER, _POINTER],
}
_BAD_ARGUMENT = 2
_ALIGNMENT = 256


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(str(Path(__file__).parent / "libheddle.so"))
    library.heddleGetText.restype = ctypes.c_char_p
    for name, types in _PROTOTYPES.items():
        getattr(library, name).argtypes = types
    return library


def _text() -> str:
    return str(_library().heddleGetText(), errors="replace")


def _call(name: str, *arguments: object) -> None:
    if status := getattr(_library(), name)(*arguments):
        raise (ArgumentError if status == _BAD_ARGUMENT else Error)(_text())


def _encode(views: Sequence[View], address_mask: int = -1) -> bytes:
    words = [len(views)]
    for view in views:
        words += (view.address & address_mask, len(view.shape), *view.shape, *view.strides)
    return array.array("q", words).tobytes()


def _encode_paths(paths: Sequence[Path]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(paths))(*map(os.fsencode, paths))


def find_target() -> str:
    """Of the first GPU. Makes no context on it."""
    _call("heddleFindTarget")
    return _text()


class Function:
    """A bundle in memory, and on each GPU that has run it, until the process ends.

    `plan` takes the views of the inputs. The other methods take those of the results after them.
    """

    def __init__(self, folder: Path) -> None:
        self._handle = _POINTER()
        _call("heddleOpen", os.fsencode(folder), ctypes.byref(self._handle))
        self.signature = Signature(json.loads(_text()))
        self._recall_plan = functools.lru_cache(maxsize=256)(self._make_plan)

    def check_gpu(self) -> None:
        """Raises, with the reason, unless the first GPU suits the bundle."""
        _call("heddleCheckGpu", self._handle)

    def plan(self, views: Sequence[View], device: Device) -> tuple[list[tuple[int, ...]], int]:
        """Checks the inputs, and gives each output array's shape and the bytes of workspace."""
        if not self.signature.has_packing:
            return self._plan_elements(views, device)
        shapes, size = self._plan_elements(view_inputs(self.signature.inputs, views), device)
        return list(map(pack_shape, self.signature.outputs, shapes)), size

    def _plan_elements(
        self, views: Sequence[View], device: Device
    ) -> tuple[list[tuple[int, ...]], int]:
        # Of an address, only its alignment matters.
        return self._recall_plan(_encode(views, _ALIGNMENT - 1), device)

    def _describe(self, views: Sequence[View]) -> bytes:
        """The runtime counts the elements of a packed array, not its bytes."""
        signature = self.signature
        if not signature.has_packing:
            return _encode(views)
        inputs = view_inputs(signature.inputs, views)
        shapes, _ = self._plan_elements(inputs, HOST)
        results = map(view_elements, signature.results, views[len(inputs) :], shapes)
        return _encode([*inputs, *results])

    def _make_plan(self, arrays: bytes, device: Device) -> tuple[list[tuple[int, ...]], int]:
        ranks = [len(output.shape) for output in self.signature.outputs]
        sizes = (ctypes.c_int64 * (1 + sum(ranks)))()
        gpu = -1 if device == HOST else device.ordinal
        _call("heddlePlan", self._handle, arrays, gpu, sizes)
        rest = iter(sizes[1:])
        return [tuple(next(rest) for _ in range(rank)) for rank in ranks], sizes[0]

    def launch(
        self, views: Sequence[View], device: Device, workspace: int, size: int, stream: int
    ) -> None:
        _call(
            "heddleLaunch",
            self._handle,
            self._describe(views),
            device.ordinal,
            workspace,
            size,
            stream,
        )

    def run_from_host(self, views: Sequence[View]) -> None:
        _call("heddleRunFromHost", self._handle, self._describe(views))

    def save_inputs(self, views: Sequence[View], files: Sequence[Path]) -> None:
        _call("heddleSaveInputs", self._handle, self._describe(views), _encode_paths(files))

    def load_outputs(self, views: Sequence[View], files: Sequence[Path]) -> None:
        _call("heddleLoadOutputs", self._handle, self._describe(views), _encode_paths(files))
