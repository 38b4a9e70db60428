"""Runs a hand-written kernel in the simulator, on NumPy arrays.

    out = np.zeros(32, np.int32)
    run(store("%tid", "%out", "%tid"), out=out)

The body is MLIR in the llvm, nvvm, rocdl, arith, scf and vector dialects. Each keyword argument
that `run` does not know is a parameter: an array, a `TensorMap` or an integer. The body can also
use %tid and %bid (the x coordinates), %smem (dynamic shared memory) and %cN (the i32 N). An array
named `fresh` is an output, which has no value until the kernel writes it, and one named `scratch`
is the same in the workspace.
"""

import contextlib
import itertools
import json
import re
import subprocess
import tempfile
import unittest
from dataclasses import dataclass
from pathlib import Path

import numpy as np

TYPES = {1: "i8", 2: "i16", 4: "i32", 8: "i64"}
LOWERING = ["scf-to-cf", "vector-to-llvm", "arith-to-llvm", "cf-to-llvm", "ub-to-llvm"]
TENSOR_MAP = "!llvm.ptr {llvm.byval = !llvm.array<128 x i8>, nvvm.grid_constant}"
ROLES = {"fresh": "output", "scratch": "scratch"}
POISON = -1
PROXY_FENCE = "nvvm.fence.proxy {kind = #nvvm.proxy_kind<async>} "

random = np.random.default_rng(0)
names = (f"%t{n}" for n in itertools.count())


class Fault(Exception):
    """What the simulator said."""


@dataclass
class TensorMap:
    """Of the whole array, unless `shape` takes a corner of it. Dimensions are in NumPy's order."""

    array: np.ndarray
    box: tuple
    swizzle: int = 0
    shape: tuple = ()


def describe_parameter(value, buffer):
    if isinstance(value, int):
        return {"kind": "scalar", "value": value}
    if isinstance(value, np.ndarray):
        return {"kind": "pointer", "buffer": buffer}
    return {
        "kind": "tensor_map",
        "buffer": buffer,
        "offset": 0,
        "sizes": (value.shape or value.array.shape)[::-1],
        "strides": value.array.strides[-2::-1],
        "box": value.box[::-1],
        "swizzle_bytes": value.swizzle,
    }


def describe_buffer(name, array):
    return {
        "name": name,
        "role": ROLES.get(name, "inout" if array.flags.writeable else "input"),
        "type": TYPES[array.itemsize],
        "shape": [array.size],
        "strides": [1],
        "offset": 0,
        "alignment": 16,
    }


def launch(
    module, name, arguments, target="sm_90a", grid=1, block=32, cluster=1, shared=0, overlaps=False
):
    """Runs the function `name` of a whole module, and updates the arrays in place."""
    arrays, parameters = {}, []
    for key, value in arguments.items():
        parameters.append(describe_parameter(value, len(arrays)))
        if not isinstance(value, int):
            arrays[key] = value.array if isinstance(value, TensorMap) else value
    sizes = {"grid": grid, "block": block, "cluster": cluster}
    kernel = {key: [size, 1, 1] if isinstance(size, int) else size for key, size in sizes.items()}
    kernel |= {"name": name, "shared_bytes": shared, "overlaps": overlaps, "parameters": parameters}
    manifest = {
        "format_version": 1,
        "name": name,
        "target": target,
        "buffers": [describe_buffer(key, array) for key, array in arrays.items()],
        "variants": [{"guards": [], "kernels": [kernel]}],
        "problem": None,
        "checks": [],
    }

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "kernel.mlir").write_text(module)
        Path(folder, "manifest.json").write_text(json.dumps(manifest))
        for key, array in arrays.items():
            array.tofile(Path(folder, key))
        lower = ["mlir-opt", "kernel.mlir", *(f"--convert-{step}" for step in LOWERING)]
        lower += ["--reconcile-unrealized-casts", "--emit-bytecode", "-o", "lowered"]
        subprocess.run(lower, cwd=folder, check=True)
        simulate = ["simulate", "lowered", "manifest.json", *arrays]
        result = subprocess.run(simulate, cwd=folder, capture_output=True, text=True, check=False)
        if result.returncode == 1:
            raise Fault(result.stderr)
        result.check_returncode()
        for key, array in arrays.items():
            if array.flags.writeable:
                array.flat = np.fromfile(Path(folder, key), array.dtype)


def run(body, *, attributes="nvvm.kernel", declarations="", **arguments):
    """Runs `body`, which starts at line 2 of kernel.mlir."""
    options = ("target", "grid", "block", "cluster", "shared", "overlaps")
    options = {key: arguments.pop(key) for key in options if key in arguments}
    kinds = {int: "i64", np.ndarray: "!llvm.ptr<1>", TensorMap: TENSOR_MAP}
    signature = ", ".join(f"%{key}: {kinds[type(value)]}" for key, value in arguments.items())
    if options.get("target", "").startswith("gfx"):
        prelude = "%tid = rocdl.workitem.id.x : i32 %bid = rocdl.workgroup.id.x : i32"
    else:
        prelude = "%tid = nvvm.read.ptx.sreg.tid.x : i32 %bid = nvvm.read.ptx.sreg.ctaid.x : i32"
    for value in sorted(set(re.findall(r"%c(-?\d+)\b", body))):
        prelude += f" %c{value} = arith.constant {value} : i32"
    module = f"""llvm.func @kernel({signature}) attributes {{{attributes}}} {{ {prelude} \
          %smem = llvm.mlir.addressof @smem : !llvm.ptr<3>
        {body}
        llvm.return
      }}
      llvm.mlir.global external @smem() {{addr_space = 3 : i32}} : !llvm.array<0 x i8>
      {declarations}"""
    launch(module, "kernel", arguments, **options)


def at(name, base, index, element="i8"):
    """Defines `name` as the address of element `index`. The `base` is %smem, or a buffer."""
    pointer = "!llvm.ptr<3>" if base == "%smem" else "!llvm.ptr<1>"
    index = f"%c{index}" if isinstance(index, int) else index
    return f"{name} = llvm.getelementptr {base}[{index}] : ({pointer}, i32) -> {pointer}, {element}"


def load(name, base, index, element="i32"):
    """It is volatile, so that it stays even if nothing uses it."""
    address, space = next(names), 3 if base == "%smem" else 1
    access = f"llvm.load volatile {address} {{alignment = 4}} : !llvm.ptr<{space}> -> {element}"
    return f"{at(address, base, index, element)} {name} = {access} "


def store(value, base, index, element="i32"):
    address, space = next(names), 3 if base == "%smem" else 1
    access = f"llvm.store {value}, {address} {{alignment = 4}} : {element}, !llvm.ptr<{space}>"
    return f"{at(address, base, index, element)} {access} "


def copy(source, destination, words, block=32):
    """The block's threads copy 32-bit words, with no barrier."""
    index, word = next(names), next(names)
    return f"""scf.for {index} = %tid to %c{words} step %c{block} : i32 {{
        {load(word, source, index)} {store(word, destination, index)} }}"""


def when(condition, body):
    """`condition` is that of an `arith.cmpi` on i32, such as "eq, %tid, %c0"."""
    holds = next(names)
    return f"{holds} = arith.cmpi {condition} : i32 scf.if {holds} {{ {body} }}"


def alone(body):
    return when("eq, %tid, %c0", body)


def small_integers(*shape):
    """Every format holds these exactly, and f32 holds the sums of their products."""
    return random.integers(-4, 5, shape)


def encode(values, name):
    """The bits of small integers in the format of this name."""
    if name == "bf16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    fp8 = {"e4m3": (3, 7), "e5m2": (2, 15), "e4m3fnuz": (3, 8), "e5m2fnuz": (2, 16)}
    if name in fp8:
        fraction_bits, bias = fp8[name]
        fraction, exponent = np.frexp(np.abs(values))
        bits = (exponent - 2 + bias + 2 * fraction) * 2**fraction_bits + 128 * (values < 0)
        return np.where(values == 0, 0, bits).astype(np.uint8)
    types = {"f16": "f2", "f32": "f4", "tf32": "f4", "s8": "i1", "u8": "u1", "s32": "i4"}
    return values.astype(types[name])


def swizzle(array, span):
    """The bytes of `array` as a swizzle of `span` bytes stores them."""
    lines = np.ascontiguousarray(array).view(np.uint8).reshape(-1, 8, 16)
    period = max(span // 16, 1)
    return np.stack([line[np.arange(8) ^ (i % period)] for i, line in enumerate(lines)]).ravel()


class TestCase(unittest.TestCase):
    def equal(self, actual, expected):
        np.testing.assert_array_equal(actual, expected)

    @contextlib.contextmanager
    def faults(self, *parts):
        """Expects a message with these parts, in this order."""
        with self.assertRaisesRegex(Fault, "(?s)" + ".*".join(map(re.escape, parts))):
            yield
