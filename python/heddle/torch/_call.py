"""A part of a graph as it runs."""

from __future__ import annotations

import functools
import logging
from typing import Any, Literal

import torch

from heddle import libheddle
from heddle._errors import Error
from heddle._kernel import Kernel
from heddle.torch._excerpt import Excerpt, invert
from heddle.torch._nodes import get_value

_ALIGNMENT = 16


@functools.cache
def find_gpu() -> str | None:
    """The target of the first."""
    try:
        return libheddle.find_target()
    except Error:
        logging.getLogger("heddle").warning("there is no GPU, so the model runs in the simulator")
        return None


def _unless_plain(order: list[int]) -> list[int] | None:
    return None if order == sorted(order) else order


class Call:
    """Takes the excerpt's arguments and then its carried sizes, and gives a list of its results.

    With `overwrites`, the last result goes into the argument at that position.
    """

    def __init__(self, kernel: Kernel, excerpt: Excerpt, overwrites: int | None) -> None:
        self.__name__ = kernel.name
        self._kernel, self._overwrites = kernel, overwrites
        self._device = get_value(excerpt.results[0]).device
        self._place: Literal["sim"] | None = None if find_gpu() else "sim"
        self._orders = [_unless_plain(excerpt.get_order(node)) for node in excerpt.arguments]
        self._results = [
            (_unless_plain(invert(excerpt.get_order(node))), get_value(node).dtype)
            for node in excerpt.results
        ]

    def _prepare(self, x: torch.Tensor, order: list[int] | None) -> torch.Tensor:
        """It stays where it lies if it is dense and aligned, as weights are."""
        if x.requires_grad:
            x = x.detach()
        x = (x.permute(order) if order else x).to(self._device).contiguous()
        if x.data_ptr() % _ALIGNMENT:
            x = x.clone()
        # A payload's integers have no sign.
        return x.view(torch.int8) if x.dtype == torch.uint8 else x

    def __call__(self, *arguments: Any) -> list[torch.Tensor]:
        inputs = list(map(self._prepare, arguments, self._orders))
        inputs += [
            torch.empty(size, dtype=torch.bool, device=self._device)
            for size in arguments[len(inputs) :]
        ]
        outs: list[torch.Tensor | None] = [None] * len(self._results)
        if self._overwrites is not None:
            outs[-1] = inputs[self._overwrites]
        made = self._kernel(*inputs, out=outs, device=self._place)
        results = []
        for x, (order, dtype) in zip(
            made if isinstance(made, tuple) else [made], self._results, strict=True
        ):
            x = x if x.dtype == dtype else x.view(dtype)
            results.append(x.permute(order) if order else x)
        if self._overwrites is not None:
            old = arguments[self._overwrites]
            if old.data_ptr() != results[-1].data_ptr():
                old.copy_(results[-1])
        return results
