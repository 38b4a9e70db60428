"""Multiplies inputs that casts of their own widen, or that differ in type, and asks NumPy."""

import re
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy

M, N, K = 24, 40, 32
# Integers that each type holds exactly, and that those with fewer digits do not. The sums of
# their products are exact in f32, and those of fp8 in the 13 bits of NVIDIA's instructions.
RANGES = {"i8": 128, "i16": 8192, "f16": 600, "bf16": 256, "f8E4M3FN": 16, "f32": 8192}

# Each input's types, with the casts between them; the sum's type; the target; and the types that
# the instruction reads, or None for multiply-adds.
CASES = [
    ("f16 extf f32", "f16 extf f32", "f32", "sm_90a", ("f16", "f16")),
    ("bf16 extf f32", "bf16", "f32", "gfx1100", ("bf16", "bf16")),
    ("f8E4M3FN extf bf16 extf f32", "f8E4M3FN extf f32", "f32", "sm_89", ("f8E4M3FN",) * 2),
    ("f8E4M3FN extf f32", "f8E4M3FN extf f32", "f32", "sm_80", ("f16", "f16")),
    ("f8E4M3FN", "bf16", "f32", "sm_90a", ("bf16", "bf16")),
    ("i8", "f16", "f32", "sm_90a", ("f16", "f16")),
    ("bf16 extf f32", "i8 extui i32 sitofp f32", "f32", "gfx942", ("bf16", "bf16")),
    ("i8 sitofp f32", "i8 uitofp f32", "f32", "sm_80", ("f16", "f16")),
    ("f16", "bf16", "f32", "sm_90a", ("f32", "f32")),
    ("i8 extsi i32", "i8 extsi i16 extsi i32", "i32", "sm_90a", ("i8", "i8")),
    ("i8 extui i32", "i8 extui i32", "i32", "sm_80", ("i8", "i8")),
    # No narrower type holds these values.
    ("i8 extui i32", "i8 extsi i32", "i32", "sm_80", None),
    ("i8 extsi i16 extui i32", "i8 extui i32", "i32", "sm_80", None),
    ("i16 sitofp f32", "f8E4M3FN extf f32", "f32", "sm_90a", None),
    ("f32", "f8E4M3FN extf f32", "f32", "sm_90a", None),
]


def widen(name, shape, words):
    """The ops that cast %NAME0, and the last value."""
    ops = ""
    for step, (cast, types) in enumerate(zip(words[1::2], pairwise(words[::2]), strict=True)):
        source, result = (f"tensor<{shape}x{each}>" for each in types)
        ops += f"%{name}{step + 1} = arith.{cast} %{name}{step} : {source} to {result}\n"
    return ops, f"%{name}{len(words) // 2}"


def write_payload(path, a, b, total):
    """B is widened first, and then transposed and sliced."""
    (a_ops, lhs), (b_ops, wide) = widen("a", f"{M}x{K}", a), widen("b", f"{N + 8}x{K}", b)
    turned, result = f"tensor<{K}x{N + 8}x{b[-1]}>", f"tensor<{M}x{N}x{total}>"
    path.write_text(f"""
func.func @f(%a0: tensor<{M}x{K}x{a[0]}>, %b0: tensor<{N + 8}x{K}x{b[0]}>) -> {result} {{
  {a_ops}{b_ops}
  %e = tensor.empty() : {turned}
  %t = linalg.transpose ins({wide} : tensor<{N + 8}x{K}x{b[-1]}>) outs(%e : {turned})
      permutation = [1, 0]
  %s = tensor.extract_slice %t[0, 8] [{K}, {N}] [1, 1] : {turned} to tensor<{K}x{N}x{b[-1]}>
  %c = arith.constant dense<{"0" if total == "i32" else "0.0"}> : {result}
  %r = linalg.matmul ins({lhs}, %s : tensor<{M}x{K}x{a[-1]}>, tensor<{K}x{N}x{b[-1]}>)
      outs(%c : {result}) -> {result}
  return %r : {result}
}}""")


def draw(path, shape, words, random):
    """Saves an input, and returns its values after the casts."""
    values = random.integers(-RANGES[words[0]], RANGES[words[0]], shape)
    numpy.save(path, values)
    for source, cast in zip(words[::2], words[1::2], strict=False):
        if cast in ("extui", "uitofp"):
            values = values % 2 ** int(source[1:])
    return values


def heddle(*arguments):
    return subprocess.run(["heddle", *arguments], stdout=subprocess.PIPE, text=True, check=True)


def main(folder):
    folder.mkdir(exist_ok=True)
    payload, lhs, rhs, result = (folder / name for name in ("f.mlir", "a.npy", "b.npy", "c.npy"))
    random = numpy.random.default_rng(0)
    for a, b, total, target, wanted in CASES:
        print(a, "by", b, "on", target)
        write_payload(payload, a.split(), b.split(), total)
        x, y = draw(lhs, (M, K), a.split(), random), draw(rhs, (N + 8, K), b.split(), random)
        inputs = ["--input", lhs, "--input", rhs, "--output", result]
        heddle("run", payload, "--target", target, "--device", "sim", *inputs)
        numpy.testing.assert_array_equal(numpy.load(result), x @ y[8:].T)

        tiles = heddle("compile", payload, "--target", target, "--emit", "build").stdout
        (product,) = re.findall(r"tile\.mma .*", tiles)
        on_matrix_unit = re.search(r"#tile\.(wgmma|mma_sync|mfma|wmma)", product)
        found = tuple(re.findall(r"<\d+x\d+x(\w+)", product)[:2]) if on_matrix_unit else None
        assert found == wanted, product


main(Path(sys.argv[1]))
