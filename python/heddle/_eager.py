"""A call on arrays of PyTorch, CuPy or NumPy. Each line here is paid for at every launch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from heddle._device import HOST
from heddle._frameworks import Framework, NumPy
from heddle._packing import pack_elements
from heddle._runner import Runner
from heddle._signature import Parameter, check_dtype, count_per_byte, get_array_dtype, refuse
from heddle.libheddle import View


def _is_unpacked(framework: Framework, parameter: Parameter, dtype: str) -> bool:
    """Whether this input is of one of ml_dtypes' types, which give each element a byte."""
    return (
        isinstance(framework, NumPy)
        and count_per_byte(parameter) > 1
        and not parameter.written
        and dtype.removeprefix("u") == parameter.dtype
    )


def call(
    runner: Runner,
    framework: Framework,
    inputs: Sequence[Any],
    results: Sequence[Any],
    place: str | None,
) -> list[Any]:
    """Each input is an array or a Python number, and each result an array or None."""
    signature, count = runner.signature, len(inputs)
    parameters = signature.parameters
    arrays = [*inputs, *results]
    # None stands for an array that is still to be made.
    views: list[Any] = [None] * len(arrays)
    missing, written, devices = [], [], set()
    for i, array in enumerate(arrays):
        if array is None or isinstance(array, (int, float)):
            missing.append(i)
            continue
        parameter, dtype = parameters[i], framework.name_dtype(array.dtype)
        if dtype != parameter.dtype or signature.has_packing:
            if _is_unpacked(framework, parameter, dtype):
                arrays[i] = pack_elements(framework.module, parameter, array)
                address = framework.view(arrays[i], False).address
                views[i] = View(HOST, address, array.shape, counts_elements=True)
                continue
            check_dtype(parameter, dtype)
        try:
            view = views[i] = framework.view(array, parameter.written)
        except BufferError as error:
            raise refuse(parameter, f"cannot be passed: {error}") from None
        devices.add(view.device)
        if parameter.written:
            written.append(array)

    # Only arrays that are all on one suitable GPU need no closer look.
    device = devices.pop() if devices else HOST
    if devices or device[0] != signature.platform or place == "sim":
        found = [
            (parameter, view.device)
            for parameter, view in zip(parameters, views, strict=False)
            if view
        ]
        device = runner.find_device(found, place)

    with framework.enter(device):
        for i in missing:
            if i < count:
                arrays[i] = framework.scalar(arrays[i], parameters[i].dtype, device)
                views[i] = framework.view(arrays[i], True)
        shapes, size = runner.function.plan(views[:count], device)
        for i in missing:
            if i >= count:
                dtype = get_array_dtype(parameters[i])
                arrays[i] = framework.empty(shapes[i - count], dtype, device)
                views[i] = framework.view(arrays[i], True)

        if device == HOST:
            runner.run_from_host(views, place)
        else:
            workspace = framework.empty((size,), "uint8", device) if size else None
            address = framework.view(workspace, True).address if size else 0
            runner.function.launch(views, device, address, size, framework.stream(device))
    for array in written:
        framework.note_write(array)
    return arrays[count:]
