"""Choosing where a call runs: on its arrays' GPU or, for the host's, on a GPU or the simulator."""

from __future__ import annotations

import logging
from collections.abc import Sequence

from heddle._compiler import Request
from heddle._device import HOST, Device, describe_device
from heddle._errors import ArgumentError, Error
from heddle._function import Function
from heddle._signature import Parameter, refuse
from heddle._simulator import simulate
from heddle.libheddle import View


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
        where = describe_device(device)
        if device != HOST and device[0] != self.signature.platform:
            raise refuse(first, f"is on {where}, which runs no code for {self.signature.target}")
        if device != HOST and place == "sim":
            raise refuse(first, f"is on {where}, but the simulator takes arrays on the CPU")
        for parameter, other in found:
            if other != device:
                raise refuse(
                    parameter,
                    f"must be on {where}, as '{first.name}' is, but is on {describe_device(other)}",
                )
        return device

    def run_from_host(self, views: list[View], place: str | None) -> None:
        if self._request and (place == "sim" or (place is None and not self._has_gpu())):
            simulate(self._request, self.function, views)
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
