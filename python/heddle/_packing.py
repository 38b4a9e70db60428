"""Elements that are narrower than a byte, which a caller passes as the bytes that they fill.

The bytes of a 6x8 array of int4 have the shape 6x4. Where a row does not fill its last byte, as in
3x5, the next row starts in that byte, and so the bytes are flat: 8 of them. Flat bytes are taken
for any shape.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from heddle._signature import Parameter, count_per_byte, refuse
from heddle.libheddle import View


def pack_shape(parameter: Parameter, shape: Sequence[int]) -> tuple[int, ...]:
    """The shape of the array that holds a parameter's elements."""
    per_byte = count_per_byte(parameter)
    if per_byte == 1:
        return tuple(shape)
    if shape and shape[-1] % per_byte == 0:
        return (*shape[:-1], shape[-1] // per_byte)
    return (-(-math.prod(shape) // per_byte),)


def pack_elements(numpy: Any, parameter: Parameter, array: Any) -> Any:
    """Flat bytes, of a NumPy array whose type, from ml_dtypes, gives each element a byte."""
    per_byte = count_per_byte(parameter)
    bits = 8 // per_byte
    codes = array.ravel().view("uint8") & (1 << bits) - 1
    lanes = numpy.pad(codes, (0, -codes.size % per_byte)).reshape(-1, per_byte)
    return (lanes << numpy.arange(0, 8, bits, "uint8")).sum(1, "uint8")


def view_elements(parameter: Parameter, view: View, shape: Sequence[int]) -> View:
    """From the view of an array to that of the elements in it, which have this shape."""
    if count_per_byte(parameter) == 1:
        return view
    wanted = pack_shape(parameter, shape)
    if tuple(view.shape) not in (wanted, (math.prod(wanted),)):
        raise refuse(
            parameter,
            f"has {list(shape)} elements of {parameter.dtype}, so its bytes must have the shape "
            f"{list(wanted)}, but have {list(view.shape)}",
        )
    dense = View(view.device, view.address, view.shape).strides
    if 0 not in view.shape and any(
        size > 1 and stride != needed
        for size, stride, needed in zip(view.shape, view.strides, dense, strict=False)
    ):
        raise refuse(
            parameter,
            f"is packed, so its bytes must have the strides {list(dense)}, but have "
            f"{list(view.strides)}; pass a copy",
        )
    return View(view.device, view.address, shape)


def find_shape(
    parameter: Parameter, shape: Sequence[int], known: dict[int | str, int]
) -> list[int]:
    """Of the elements in bytes of this shape. A size that is not `known` is the most they hold."""
    per_byte = count_per_byte(parameter)
    sizes = [size if isinstance(size, int) else known.get(size) for size in parameter.shape]
    if len(shape) == len(sizes):
        found = [*shape[:-1], shape[-1] * per_byte] if sizes else []
    elif sum(size is None for size in sizes) <= 1:
        others = math.prod(size for size in sizes if size)
        found = [math.prod(shape) * per_byte // others] * len(sizes)
    else:
        raise refuse(
            parameter,
            f"has sizes that bytes of the shape {list(shape)} do not tell; give them "
            f"{len(sizes)} dimensions, with {per_byte} elements of a row in each byte",
        )
    return [guess if size is None else size for size, guess in zip(sizes, found, strict=False)]


def view_inputs(parameters: Sequence[Parameter], views: Sequence[View]) -> list[View]:
    """`view_elements` of each input, with the shape that the inputs imply."""
    known: dict[int | str, int] = {}
    for parameter, view in zip(parameters, views, strict=False):
        if count_per_byte(parameter) == 1 or view.counts_elements:
            known.update(zip(parameter.shape, view.shape, strict=False))
    result = []
    for parameter, view in zip(parameters, views, strict=False):
        if count_per_byte(parameter) > 1 and not view.counts_elements:
            view = view_elements(parameter, view, find_shape(parameter, view.shape, known))
            known.update(zip(parameter.shape, view.shape, strict=False))
        result.append(view)
    return result
