"""What a kernel takes and gives, from its manifest. The runtime checks shapes and strides."""

from __future__ import annotations

import math
import numbers
import sys
from dataclasses import dataclass, field
from typing import Any, cast

from heddle._errors import ArgumentError

# From MLIR's names to those that NumPy, ml_dtypes, PyTorch, CuPy and JAX all use.
_DTYPES = {
    "f16": "float16",
    "bf16": "bfloat16",
    "f32": "float32",
    "f64": "float64",
    "f8E4M3FN": "float8_e4m3fn",
    "f8E5M2": "float8_e5m2",
    "f8E4M3FNUZ": "float8_e4m3fnuz",
    "f8E5M2FNUZ": "float8_e5m2fnuz",
    "f8E8M0FNU": "float8_e8m0fnu",
    "f4E2M1FN": "float4_e2m1fn",
    "i1": "bool",
    "i2": "int2",
    "i4": "int4",
    "i8": "int8",
    "i16": "int16",
    "i32": "int32",
    "i64": "int64",
}

# How many elements share a byte.
_PACKING = {"int2": 4, "int4": 2, "float4_e2m1fn": 2}

# The types of array that may hold a parameter, if not just its own. A result gets the first.
_CARRIERS = {
    "int2": ("uint8", "int8"),
    "int4": ("uint8", "int8"),
    "float4_e2m1fn": ("uint8", "int8", "float4_e2m1fn_x2"),
    "float8_e8m0fnu": ("float8_e8m0fnu", "uint8"),
}

# The largest finite values.
_FLOAT_LIMITS = {
    "float16": 65504.0,
    "bfloat16": (2 - 2**-7) * 2.0**127,
    "float32": (2 - 2**-23) * 2.0**127,
    "float64": sys.float_info.max,
    "float8_e4m3fn": 448.0,
    "float8_e5m2": 57344.0,
    "float8_e4m3fnuz": 240.0,
    "float8_e5m2fnuz": 57344.0,
    "float8_e8m0fnu": 2.0**127,
}


@dataclass(frozen=True)
class Parameter:
    """An input or a result of a kernel."""

    name: str
    dtype: str
    """Such as "float16", "float8_e4m3fn" or "int4". The last travels as packed bytes."""
    shape: tuple[int | str, ...]
    """A string is a dynamic size: a name, or an expression of names."""
    written: bool
    """True of a result, and of a memref that the kernel writes in place."""
    _label: str = field(repr=False)

    def __str__(self) -> str:
        return f"{self.dtype}[{', '.join(map(str, self.shape))}]"


def refuse(parameter: Parameter, reason: str) -> ArgumentError:
    return ArgumentError(f"{parameter._label} {reason}")


def count_per_byte(parameter: Parameter) -> int:
    """More than 1 if the elements are packed."""
    return _PACKING.get(parameter.dtype, 1)


def get_array_dtype(parameter: Parameter) -> str:
    """Of an array that is made for the parameter."""
    return _CARRIERS.get(parameter.dtype, (parameter.dtype,))[0]


def check_dtype(parameter: Parameter, dtype: str) -> None:
    allowed = _CARRIERS.get(parameter.dtype, (parameter.dtype,))
    if dtype in allowed:
        return
    wanted = " or ".join(allowed)
    if count_per_byte(parameter) > 1:
        wanted += f", with {count_per_byte(parameter)} elements of {parameter.dtype} in each byte"
    raise refuse(parameter, f"must be of {wanted}, but is of {dtype}")


def check_scalar(parameter: Parameter, value: object) -> bool | int | float:
    """The Python number in a value that stands for a scalar input."""
    if type(value).__module__ in ("numpy", "ml_dtypes") and hasattr(value, "item"):
        value = value.item()
    takes_number = not parameter.shape and not parameter.written and count_per_byte(parameter) == 1
    if not takes_number or not isinstance(value, numbers.Real):
        wanted = "a number, or an array" if takes_number else "an array"
        raise refuse(parameter, f"must be {wanted} of {parameter}, but is {type(value).__name__}")
    if parameter.dtype in _FLOAT_LIMITS:
        size = abs(cast(float, value))  # Not float(value), which a large integer overflows.
        lacks_sign = parameter.dtype == "float8_e8m0fnu" and cast(float, value) <= 0
        if not _FLOAT_LIMITS[parameter.dtype] < size < math.inf and not lacks_sign:
            return float(value)
    elif isinstance(value, numbers.Integral):
        if parameter.dtype == "bool":
            if int(value) in (0, 1):
                return bool(value)
        elif max(int(value), ~int(value)).bit_length() < int(parameter.dtype[3:]):
            return int(value)
    raise refuse(parameter, f"must be of {parameter.dtype}, which cannot hold {value!r}")


class Signature:
    def __init__(self, manifest: dict[str, Any]) -> None:
        def select(kind: str, *roles: str) -> tuple[Parameter, ...]:
            buffers = (buffer for buffer in manifest["buffers"] if buffer["role"] in roles)
            return tuple(
                Parameter(
                    buffer["name"],
                    _DTYPES[buffer["type"]],
                    tuple(buffer["shape"]),
                    buffer["role"] != "input",
                    f"{kind} {position} ('{buffer['name']}')",
                )
                for position, buffer in enumerate(buffers)
            )

        self.name: str = manifest["name"]
        self.target: str = manifest["target"]
        self.platform = "hip" if self.target.startswith("gfx") else "cuda"
        self.inputs = select("input", "input", "inout")
        self.results = select("output", "output")
        self.parameters = self.inputs + self.results
        self.has_packing = any(count_per_byte(each) > 1 for each in self.parameters)
        self.outputs = self.results + tuple(each for each in self.inputs if each.written)
