"""The runtime's function, for callers who pass packed elements as their bytes."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path

from heddle import libheddle
from heddle._device import HOST, Device
from heddle._packing import pack_shape, view_elements, view_inputs
from heddle._signature import Signature
from heddle.libheddle import View


class Function:
    """`plan` takes the views of the inputs. The others take those of the results after them."""

    def __init__(self, folder: Path) -> None:
        self._native = libheddle.Function(os.fsencode(folder))
        self.signature = Signature(json.loads(self._native.manifest))

    def check_gpu(self) -> None:
        """Raises, with the reason, unless the first GPU suits the bundle."""
        self._native.check_gpu()

    def plan(self, views: list[View], device: Device) -> tuple[Sequence[Sequence[int]], int]:
        """Checks the inputs, and gives each output array's shape and the bytes of workspace."""
        gpu = None if device == HOST else device[1]
        if not self.signature.has_packing:
            return self._native.plan(views, gpu)
        shapes, size = self._native.plan(view_inputs(self.signature.inputs, views), gpu)
        return list(map(pack_shape, self.signature.outputs, shapes)), size

    def _unpack(self, views: list[View]) -> list[View]:
        """The runtime counts the elements of a packed array, not its bytes."""
        signature = self.signature
        if not signature.has_packing:
            return views
        inputs = view_inputs(signature.inputs, views)
        shapes, _ = self._native.plan(inputs, None)
        return [*inputs, *map(view_elements, signature.results, views[len(inputs) :], shapes)]

    def launch(
        self, views: list[View], device: Device, workspace: int, size: int, stream: int
    ) -> None:
        self._native.launch(self._unpack(views), device[1], workspace, size, stream)

    def run_from_host(self, views: list[View]) -> None:
        self._native.run_from_host(self._unpack(views))

    def save_inputs(self, views: list[View], files: Sequence[Path]) -> None:
        self._native.save_inputs(self._unpack(views), list(map(os.fsencode, files)))

    def load_outputs(self, views: list[View], files: Sequence[Path]) -> None:
        self._native.load_outputs(self._unpack(views), list(map(os.fsencode, files)))
