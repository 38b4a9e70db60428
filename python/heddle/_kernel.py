"""A compiled function, which hands a call to the code for its arrays' library."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any, Literal

from heddle import _eager
from heddle._errors import ArgumentError
from heddle._frameworks import get_framework
from heddle._runner import Runner
from heddle._signature import Parameter, check_scalar, refuse

# Each library's module, and the class of its arrays.
_ARRAY_TYPES = {"torch": "Tensor", "cupy": "ndarray", "numpy": "ndarray", "jax": "Array"}
# The library of each class of arrays that has been passed.
_libraries: dict[type, str] = {}


def _find_library(value: object) -> str | None:
    for library, name in _ARRAY_TYPES.items():
        if isinstance(value, getattr(sys.modules.get(library), name, ())):
            _libraries[type(value)] = library
            return library
    return None


class Kernel:
    """A compiled function, from `compile` or `load`. Several threads may call it at once."""

    def __init__(self, runner: Runner, remake: Callable[[], Kernel], summary: str = "") -> None:
        self._runner = runner
        self._remake = remake
        self._summary = summary
        self._signature = runner.signature

    @property
    def name(self) -> str:
        return self._signature.name

    @property
    def target(self) -> str:
        return self._signature.target

    @property
    def inputs(self) -> tuple[Parameter, ...]:
        return self._signature.inputs

    @property
    def results(self) -> tuple[Parameter, ...]:
        return self._signature.results

    @property
    def summary(self) -> str:
        """What `heddle compile` prints of each GPU kernel. Empty for a loaded bundle."""
        return self._summary

    def __repr__(self) -> str:
        inputs, results = (", ".join(map(str, each)) for each in (self.inputs, self.results))
        return f"<heddle.Kernel {self.name}({inputs}) -> ({results}) for {self.target}>"

    def __deepcopy__(self, memo: object) -> Kernel:
        """A kernel never changes, so the copies of a model that holds one share it."""
        return self

    def __reduce__(self) -> tuple[Callable[[], Kernel], tuple[()]]:
        """A pickle holds the sources and the options of a compile, or the path of a bundle."""
        return self._remake, ()

    def __call__(
        self, *inputs: Any, out: Any = None, device: Literal["cuda", "hip", "sim"] | None = None
    ) -> Any:
        """Gives the result, a tuple of several, or None, as arrays of the inputs' library.

        On a GPU's arrays it queues the kernels on the library's current stream and returns. Arrays
        on the CPU are copied to a GPU if one suits the target, and else run in the simulator.

        Args:
            inputs: Arrays of one library on one device. A scalar may be a Python number.
            out: An array for the result, or a tuple with an array or None for each.
            device: Where arrays on the CPU must run.

        Raises:
            ArgumentError: An argument has the wrong type, shape, strides, alignment or device.
        """
        signature = self._signature
        if device is not None:
            self._runner.check_place(device)
        if out is None:
            outs, given = [None] * len(signature.results), inputs
        else:
            outs = list(out) if isinstance(out, (tuple, list)) else [out]
            given = (*inputs, *outs)
        if len(inputs) != len(signature.inputs):
            raise ArgumentError(
                f"{self!r} takes {len(self.inputs)} input(s), but was given {len(inputs)}"
            )
        if len(outs) != len(signature.results):
            raise ArgumentError(
                f"{self!r} has {len(self.results)} result(s), but out has {len(outs)}"
            )

        # Most calls have only arrays, of classes that are known to be one library's.
        libraries = set(map(_libraries.get, map(type, given)))
        library = libraries.pop() if len(libraries) == 1 else None
        values: Sequence[Any] = inputs
        if library is None:
            library, values = self._classify(inputs, outs)
        if library != "jax":
            results = _eager.call(self._runner, get_framework(library), values, outs, device)
        elif any(each is not None for each in outs):
            raise ArgumentError("out cannot be used with JAX, whose arrays cannot be written")
        else:
            results = self._call_jax(values, device)
        return results[0] if len(results) == 1 else tuple(results) or None

    def _classify(self, inputs: Sequence[Any], outs: Sequence[Any]) -> tuple[str, list[Any]]:
        """The one library of all the arrays, and the inputs with their numbers made plain."""
        first: tuple[Parameter, str] | None = None
        values = [*inputs, *outs]
        for i, parameter in enumerate(self._signature.parameters):
            library = _find_library(values[i])
            if library is None:
                if i < len(inputs):
                    values[i] = check_scalar(parameter, values[i])
                elif values[i] is not None:
                    raise refuse(parameter, f"must be an array, but is {type(values[i]).__name__}")
            elif first is None:
                first = parameter, library
            elif library != first[1]:
                raise refuse(
                    parameter,
                    f"must be a {first[1]} array, as '{first[0].name}' is, but is {library}'s",
                )
        return first[1] if first else "numpy", values[: len(inputs)]

    @functools.cached_property
    def _call_jax(self) -> Callable[[Sequence[Any], str | None], list[Any]]:
        from heddle import _jax

        return _jax.stage(self._runner)
