"""A call on arrays of PyTorch, CuPy or NumPy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from heddle._frameworks import Framework, NumPy
from heddle._packing import pack_elements
from heddle._runner import Runner
from heddle._signature import Parameter, check_dtype, count_per_byte, get_array_dtype, refuse
from heddle._view import HOST, View, dense_view


def _is_unpacked(framework: Framework, parameter: Parameter, array: Any) -> bool:
    """Whether this input is of one of ml_dtypes' types, which give each element a byte."""
    return (
        isinstance(framework, NumPy)
        and count_per_byte(parameter) > 1
        and not parameter.written
        and framework.dtype(array).removeprefix("u") == parameter.dtype
    )


def call(
    runner: Runner,
    framework: Framework,
    inputs: Sequence[Any],
    results: Sequence[Any],
    place: str | None,
) -> list[Any]:
    """Each input is an array or a Python number, and each result an array or None."""
    signature = runner.signature
    parameters = signature.inputs + signature.results
    arrays = [*inputs, *results]

    def describe(i: int, parameter: Parameter, array: Any) -> View:
        if _is_unpacked(framework, parameter, array):
            arrays[i] = pack_elements(framework.module, parameter, array)
            address = framework.view(arrays[i], False).address
            return dense_view(HOST, address, array.shape)._replace(counts_elements=True)
        check_dtype(parameter, framework.dtype(array))
        try:
            return framework.view(array, parameter.written)
        except BufferError as error:
            raise refuse(parameter, f"cannot be passed: {error}") from None

    views = {
        i: describe(i, parameters[i], array)
        for i, array in enumerate(arrays)
        if array is not None and not isinstance(array, (int, float))
    }
    written = [arrays[i] for i in views if parameters[i].written]
    device = runner.find_device([(parameters[i], view.device) for i, view in views.items()], place)

    def supply(i: int, array: Any) -> None:
        arrays[i], views[i] = array, framework.view(array, True)

    with framework.enter(device):
        for i, parameter in enumerate(signature.inputs):
            if i not in views:
                supply(i, framework.scalar(arrays[i], parameter.dtype, device))
        shapes, size = runner.function.plan([views[i] for i in range(len(inputs))], device)
        for i, shape in zip(range(len(inputs), len(arrays)), shapes):
            if i not in views:
                supply(i, framework.empty(shape, get_array_dtype(parameters[i]), device))

        ordered = [views[i] for i in range(len(arrays))]
        if device == HOST:
            runner.run_from_host(ordered, place)
        else:
            workspace = framework.empty((size,), "uint8", device) if size else None
            address = framework.view(workspace, True).address if size else 0
            runner.function.launch(ordered, device, address, size, framework.stream(device))
    for array in written:
        framework.note_write(array)
    return arrays[len(inputs) :]
