"""Choosing where a call runs: on its arrays' GPU or, for the host's, on a GPU or the simulator."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Sequence
from pathlib import Path

from heddle._compiler import Request
from heddle._errors import ArgumentError, Error
from heddle._native import Function
from heddle._signature import Parameter, refuse
from heddle._view import HOST, Device, View


class Runner:
    """`place` is the `device` option of a call: "cuda", "hip", "sim" or None."""

    def __init__(self, function: Function, request: Request | None) -> None:
        self.function = function
        self.signature = function.signature
        self._request = request
        self._has_told_of_simulator = False

    def check_place(self, place: str | None) -> None:
        name, target, platform = self.signature.name, self.signature.target, self.signature.platform
        if place not in (None, "sim", platform):
            raise ArgumentError(f"device must be '{platform}' or 'sim' for {target}, not {place!r}")
        if place == "sim" and self._request is None:
            raise ArgumentError(
                f"device is 'sim', but '{name}' was loaded from a bundle and the simulator needs "
                "the source; use heddle.compile"
            )

    def find_device(self, found: Sequence[tuple[Parameter, Device]], place: str | None) -> Device:
        """The one device that all the arrays are on."""
        if not found:
            return HOST
        first, device = next((each for each in found if each[1] != HOST), found[0])
        if device != HOST and device.platform != self.signature.platform:
            raise refuse(first, f"is on {device}, which runs no code for {self.signature.target}")
        if device != HOST and place == "sim":
            raise refuse(first, f"is on {device}, but the simulator takes arrays on the CPU")
        for parameter, other in found:
            if other != device:
                raise refuse(
                    parameter, f"must be on {device}, as '{first.name}' is, but is on {other}"
                )
        return device

    def run_from_host(self, views: Sequence[View], place: str | None) -> None:
        if self._request and (place == "sim" or (place is None and not self._has_gpu())):
            self._simulate(self._request, views)
        else:
            self.function.run_from_host(views)

    def _has_gpu(self) -> bool:
        try:
            self.function.check_gpu()
        except Error as reason:
            if not self._has_told_of_simulator:
                self._has_told_of_simulator = True
                logging.getLogger("heddle").warning(
                    "running '%s' in the simulator: %s", self.signature.name, reason
                )
            return False
        return True

    def _simulate(self, request: Request, views: Sequence[View]) -> None:
        with tempfile.TemporaryDirectory(prefix="heddle-") as folder:
            inputs = [Path(folder, f"in{i}.npy") for i in range(len(self.signature.inputs))]
            outputs = [Path(folder, f"out{i}.npy") for i in range(len(self.signature.outputs))]
            arguments: list[str | Path] = ["--device", "sim"]
            for option, files in (("--input", inputs), ("--output", outputs)):
                for file in files:
                    arguments += [option, file]
            self.function.save_inputs(views, inputs)
            request.run("run", arguments, Error)
            self.function.load_outputs(views, outputs)
