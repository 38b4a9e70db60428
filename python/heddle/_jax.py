"""A call on JAX arrays, or on their tracers.

JAX's arrays cannot be written, and it has no current stream to ask for. So the kernel becomes an
operation of XLA's, a `buffer_callback`. XLA allocates its outputs, of which the workspace is one,
keeps every buffer alive, and hands the callback its stream. A memref that the kernel writes is an
output aliased to its input, which XLA copies first unless nothing else can see it.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from heddle._device import HOST, Device
from heddle._errors import Error
from heddle._runner import Runner
from heddle._signature import Parameter, check_dtype, get_array_dtype, refuse
from heddle.libheddle import View, read_dlpack

try:
    from jax.experimental.buffer_callback import buffer_callback
except ImportError as error:
    raise Error(
        f"Heddle needs jax.experimental.buffer_callback, which JAX {jax.__version__} lacks"
    ) from error


def stage(runner: Runner) -> Callable[[Sequence[Any], str | None], list[Any]]:
    """A function from the inputs to the results, and then the written memrefs."""
    signature = runner.signature
    operation = jax.jit(functools.partial(_trace, runner), static_argnums=(0, 1))

    def call(inputs: Sequence[Any], place: str | None) -> list[Any]:
        for parameter in signature.parameters:
            dtype = get_array_dtype(parameter)
            if jax.dtypes.canonicalize_dtype(jax.numpy.dtype(dtype)) != dtype:
                raise refuse(
                    parameter, f"is of {parameter.dtype}, for which JAX needs jax_enable_x64"
                )
        arrays = [_convert(*pair) for pair in zip(signature.inputs, inputs, strict=False)]
        found = []
        for parameter, array in zip(signature.inputs, arrays, strict=False):
            # JAX moves an array that is not committed to where the others are.
            if not isinstance(array, jax.core.Tracer) and array.committed:
                device, *others = array.devices()
                if others:
                    raise refuse(parameter, "is on several devices; call the kernel in shard_map")
                found.append((parameter, _locate(device)))
        default = jax.config.jax_default_device or jax.default_backend()
        if isinstance(default, str):
            default = jax.local_devices(backend=default)[0]
        device = runner.find_device(found or [(signature.inputs[0], _locate(default))], place)
        return list(operation(device, place, *arrays))

    return call


def _locate(device: Any) -> Device:
    if device.platform == "cpu":
        return HOST
    platform = device.platform
    if platform == "gpu":
        platform = "hip" if "rocm" in device.client.platform_version.lower() else "cuda"
    return platform, device.local_hardware_id


def _convert(parameter: Parameter, value: Any) -> Any:
    # Under `jit`, a Python number is a weakly typed tracer.
    weak = isinstance(value, jax.Array) and value.weak_type and value.ndim == 0
    if isinstance(value, (int, float)) or (
        weak and ("float" in parameter.dtype or value.dtype.kind != "f")
    ):
        return jax.numpy.asarray(value, parameter.dtype)
    check_dtype(parameter, str(value.dtype))
    return value


def _trace(runner: Runner, device: Device, place: str | None, *inputs: Any) -> Any:
    signature = runner.signature
    shapes, size = runner.function.plan([View(device, 0, x.shape) for x in inputs], device)
    types = [
        jax.ShapeDtypeStruct(shape, get_array_dtype(output))
        for output, shape in zip(signature.outputs, shapes, strict=False)
    ]
    written = [i for i, parameter in enumerate(signature.inputs) if parameter.written]
    aliases = {i: position for position, i in enumerate(written, len(signature.results))}

    def run(context: Any, outputs: Sequence[Any], *buffers: Any) -> None:
        ordered = [outputs[aliases[i]] if i in aliases else each for i, each in enumerate(buffers)]
        ordered += [*outputs[: len(signature.results)], outputs[-1]]
        *views, workspace = (read_dlpack(buffer.__dlpack__()) for buffer in ordered)
        # Under an outer `jit`, only now is the device certain.
        actual = runner.find_device([(signature.inputs[0], workspace.device)], place)
        if actual == HOST:
            runner.run_from_host(views, place)
        else:
            runner.function.launch(views, actual, workspace.address, size, context.stream)

    types.append(jax.ShapeDtypeStruct((size,), "uint8"))
    launch = buffer_callback(run, types, input_output_aliases=aliases, vmap_method="sequential")
    return launch(*inputs)[:-1]
