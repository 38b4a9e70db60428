"""Runs AMD's matrix instructions, for the tests of those with and without AMD's tables."""

import numpy as np
from harness import encode
from registers import multiply


def get_vector_type(name, format, slots):
    """As the intrinsic takes it."""
    bits = slots * 8 * encode(np.zeros(1), format).itemsize
    if bits == 8 * slots:
        return f"i{bits}" if name.startswith("mfma") and bits <= 64 else f"vector<{bits // 32}xi32>"
    element = {"s32": "i32", "tf32": "f32"}.get(format, format)
    if format == "bf16" and (name.endswith(".1k") or name.startswith("wmma")):
        element = "i16"
    return element if slots == 1 else f"vector<{slots}x{element}>"


def run_instruction(target, name, a, b, layouts, operands=None, modifier=0):
    formats = (a, b, "s32" if a in ("s8", "u8") else "f32")
    types = [
        get_vector_type(name, x, layout.shape[2])
        for x, layout in zip(formats, layouts, strict=True)
    ]
    arguments, signature = "%a, %b, %c", ", ".join(types)
    if name.startswith("mfma"):
        arguments += f", %c0, %c0, %c{modifier}"
        signature += ", i32, i32, i32"
    if name.endswith("iu8"):
        arguments += f" {{signA = {str(a == 's8').lower()}, signB = {str(b == 's8').lower()}}}"
    instruction = f"%d = rocdl.{name} {arguments} : ({signature}) -> {types[2]}"
    return multiply(instruction, types, formats, layouts, target, operands)
