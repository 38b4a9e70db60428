"""Judges the compiler's functions of floats against NumPy, over the whole range of f32.

The simulator's approximate instructions give the nearest value. So the kernels also run with each
result of one moved as far as the PTX ISA allows, up and down.
"""

import json
import math
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np

np.seterr(all="ignore")
random = np.random.default_rng(0)
F32 = np.finfo(np.float32)
ENDS = [0, np.inf, np.nan, 1, 2, 3, 7, 0.1, 1e9, F32.max, F32.tiny, F32.smallest_subnormal]
ENDS = np.float32(ENDS + [-x for x in ENDS])
ULPS = {"ex2.approx": 2, "rcp.approx": 1, "rsqrt.approx": 2}
# Moves a normal number by some ulps, unless it is a power of two.
NUDGE = """llvm.func @nudge(%x: f32, %ulps: i32) -> f32 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %mask = llvm.mlir.constant(0x7fffff : i32) : i32
  %bits = llvm.bitcast %x : f32 to i32
  %fraction = llvm.and %bits, %mask : i32
  %inexact = llvm.icmp "ne" %fraction, %zero : i32
  %normal = "llvm.intr.is.fpclass"(%x) <{bit = 264 : i32}> : (f32) -> i1
  %moves = llvm.and %inexact, %normal : i1
  %sum = llvm.add %bits, %ulps : i32
  %moved = llvm.bitcast %sum : i32 to f32
  %y = llvm.select %moves, %moved, %x : i1, f32
  llvm.return %y : f32
}"""


def draw_bits(count, dtype=np.float32):
    return random.integers(0, 256, count * np.dtype(dtype).itemsize, np.uint8).view(dtype)


def draw_arguments():
    """Every sign and exponent, the usual range, and the range in which exp is finite."""
    parts = [ENDS, draw_bits(8168), random.normal(0, 2, 8192), random.uniform(-155, 130, 16384)]
    return np.concatenate([np.float32(part) for part in parts])


def draw_pairs(dtype):
    """Any two numbers, two of like size at any size, and each pair of the range's ends."""
    ends = np.meshgrid(ENDS, ENDS)
    like = draw_bits(8192, dtype)
    x = [ends[0].ravel(), draw_bits(7616, dtype), like * random.normal(0, 4, 8192)]
    y = [ends[1].ravel(), draw_bits(7616, dtype), like]
    return (np.concatenate([part.astype(dtype) for part in parts]) for parts in (x, y))


def write_payload(bodies, element, size, inputs):
    """A result for each body, which makes %r of %x and %y. Its own names start with %r too."""
    tensor, count = f"tensor<{size}x{element}>", len(bodies)
    names = "xy"[:inputs]
    results = ", ".join([tensor] * count)
    lines = [
        body.replace("%r", f"%r{i}").replace(";", f" : {element}\n")
        for i, body in enumerate(bodies)
    ]
    return f"""func.func @f({", ".join(f"%{x}s: {tensor}" for x in names)}) -> ({results}) {{
      %one = arith.constant 1.0 : {element}
      %half = arith.constant 0.5 : {element}
      %seven = arith.constant 7.0 : {element}
      %empty = tensor.empty() : {tensor}
      %all:{count} = linalg.generic {{iterator_types = ["parallel"],
          indexing_maps = [{", ".join(["affine_map<(i) -> (i)>"] * (inputs + count))}]}}
          ins({", ".join(f"%{x}s" for x in names)} : {", ".join([tensor] * inputs)})
          outs({", ".join(["%empty"] * count)} : {results}) {{
      ^bb0({", ".join(f"%{x}: {element}" for x in [*names, *(f"o{i}" for i in range(count))])}):
        {"".join(lines)}
        linalg.yield {", ".join(f"%r{i}" for i in range(count))} : {", ".join([element] * count)}
      }} -> ({results})
      return {", ".join(f"%all#{i}" for i in range(count))} : {results}
    }}"""


def nudge(threads, direction):
    def move(match):
        name, instruction = match[1], match[2]
        return f"""%near{name} = {match[0].split(" = ", 1)[1]}
            %by{name} = llvm.mlir.constant({direction * ULPS[instruction]} : i32) : i32
            %{name} = llvm.call @nudge(%near{name}, %by{name}) : (f32, i32) -> f32"""

    threads, count = re.subn(rf"%(\d+) = .*({'|'.join(ULPS)}).*", move, threads)
    assert count > 0
    return threads.rstrip().removesuffix("}") + NUDGE + "}"


def run(bodies, element, target, *inputs, direction=0):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        payload, kernel = folder / "payload.mlir", folder / "kernel.mlir"
        payload.write_text(write_payload(bodies, element, inputs[0].size, len(inputs)))
        command = ["heddle", "compile", payload, "--target", target]
        subprocess.run([*command, "-o", folder / "bundle"], check=True)
        threads = subprocess.check_output([*command, "--emit=threads"], text=True)
        kernel.write_text(nudge(threads, direction) if direction else threads)
        manifest = folder / "bundle/manifest.json"
        files = [folder / str(i) for i in range(len(json.loads(manifest.read_text())["buffers"]))]
        for i, file in enumerate(files):
            inputs[min(i, len(inputs) - 1)].tofile(file)
        subprocess.run(["simulate", kernel, manifest, *files], check=True)
        return [np.fromfile(file, inputs[0].dtype) for file in files[len(inputs) :]]


def erf(x):
    return np.vectorize(math.erf)(x)


def get_ulp(x):
    return np.float64(np.spacing(np.minimum(np.abs(np.float32(x)), np.float32(2**127))))


class TestCase(unittest.TestCase):
    def close(self, found, wanted, error):
        """Infinities and NaNs are the same, and so is every sign."""
        rounded = wanted.astype(found.dtype)
        finite = np.isfinite(rounded)
        np.testing.assert_array_equal(found[~finite], rounded[~finite])
        np.testing.assert_array_equal(np.signbit(found[finite]), np.signbit(rounded[finite]))
        excess = np.where(finite, np.abs(found - wanted) - error, 0)
        worst = np.argmax(excess)
        self.assertLessEqual(excess[worst], 0, f"{found[worst]} for {wanted[worst]}, at {worst}")


class Functions(TestCase):
    RUNS = (("sm_80", 0), ("sm_80", 1), ("sm_80", -1), ("gfx942", 0))

    def test_within_four_ulps(self):
        x = draw_arguments()
        functions = {"exp": np.exp, "exp2": np.exp2, "tanh": np.tanh, "erf": erf}
        functions["rsqrt"] = lambda x: 1 / np.sqrt(x)
        bodies = [f"%r = math.{name} %x;" for name in functions]
        for target, direction in self.RUNS:
            results = run(bodies, "f32", target, x, direction=direction)
            for (name, function), found in zip(functions.items(), results, strict=True):
                with self.subTest(name, target=target, direction=direction):
                    wanted = function(np.float64(x))
                    self.close(found, wanted, 4 * get_ulp(wanted))

    def test_sigmoids_and_sums_with_one(self):
        x = draw_arguments()
        divisor = "%r.n = arith.negf %x; %r.e = math.exp %r.n; %r.d = arith.addf %r.e, %one;"
        bodies = [
            divisor + "%r = arith.divf %one, %r.d;",
            divisor + "%r = arith.divf %x, %r.d;",
            "%r.t = math.tanh %x; %r = math.fma %r.t, %half, %half;",
            "%r.t = math.erf %x; %r = arith.addf %one, %r.t;",
        ]
        wide = np.float64(x)
        # In the payload, the exponential overflows where an f32 does.
        total = 1 + np.where(np.isinf(np.exp(-x)), np.inf, np.exp(-wide))
        for target, direction in self.RUNS:
            with self.subTest(target=target, direction=direction):
                sigmoid, silu, tanh, error = run(bodies, "f32", target, x, direction=direction)
                self.close(sigmoid, 1 / total, 8 * get_ulp(1 / total))
                self.close(silu, wide / total, 8 * get_ulp(wide / total))
                self.close(tanh, (1 + np.tanh(wide)) / 2, 2**-22)
                self.close(error, 1 + erf(wide), 2**-21)

    def test_afn_keeps_its_own_bounds(self):
        x = np.float32(random.uniform(0.01, 80, 4096) * random.choice([-1, 1], 4096))
        ops = ["math.exp %x", "math.exp2 %x", "math.tanh %x", "arith.divf %seven, %x"]
        bodies = [f"%r = {op} fastmath<afn>;" for op in ops]
        wide = np.float64(x)
        wanted = [np.exp(wide), np.exp2(wide), np.tanh(wide), 7 / wide]
        errors = [2**-20 * np.maximum(1, np.abs(wide)), 2**-20, 2**-11, 2**-20]
        for target, direction in self.RUNS:
            results = run(bodies, "f32", target, x, direction=direction)
            for op, found, y, error in zip(ops, results, wanted, errors, strict=True):
                with self.subTest(op, target=target, direction=direction):
                    self.close(found, y, error * np.abs(y))


class Division(TestCase):
    BODIES = ("%r = arith.divf %x, %y;", "%r = arith.divf %x, %seven;", "%r = arith.remf %x, %y;")

    def test_f32(self):
        x, y = draw_pairs(np.float32)
        for target in ("sm_80", "gfx1100"):
            with self.subTest(target):
                *quotients, remainder = run(self.BODIES, "f32", target, x, y)
                for found, wanted in zip(quotients, (x / y, x / np.float32(7)), strict=True):
                    is_tiny = np.minimum(np.abs(x), np.abs(wanted)) < 2**-100
                    self.close(found, wanted, np.where(is_tiny, get_ulp(wanted), 0))
                self.close(remainder, np.fmod(x, y), 0)

    def test_quotients_beside_the_largest(self):
        y = np.float32(random.uniform(0.5, 1, 4096))
        x = np.float32(np.float64(np.nextafter(y, np.float32([[0], [2]]))) * 2.0**128).ravel()
        y = np.tile(y, 2)
        self.close(run(self.BODIES[:1], "f32", "sm_80", x, y)[0], x / y, 0)

    def test_other_types(self):
        for element, dtype in (("f16", np.float16), ("f64", np.float64)):
            x, y = draw_pairs(dtype)
            results = run(self.BODIES, element, "sm_80", x, y)
            for found, wanted in zip(results, (x / y, x / dtype(7), np.fmod(x, y)), strict=True):
                with self.subTest(element):
                    self.close(found, wanted, 0)

    def test_bf16(self):
        def widen(bits):
            return (np.uint32(bits) << 16).view(np.float32)

        x, y = (np.uint16(part.view(np.uint32) >> 16) for part in draw_pairs(np.float32))
        wanted = widen(x) / widen(y)
        bits = wanted.view(np.uint32)
        rounded = widen((bits + 0x7FFF + (bits >> 16 & 1)) >> 16)
        found = widen(run(self.BODIES[:1], "bf16", "sm_80", x, y)[0])
        self.close(found, np.where(np.isnan(wanted), wanted, rounded), 0)


unittest.main()
