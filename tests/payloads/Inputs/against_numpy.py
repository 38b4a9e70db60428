"""Runs reductions and convolutions in the simulator, and compares them with NumPy's."""

import subprocess
import sys
from pathlib import Path

import numpy
from numpy.lib.stride_tricks import sliding_window_view

FOLDER = Path(sys.argv[1])
TARGETS = ["sm_90a", "gfx942"]
TYPES = {"float16": "f16", "float32": "f32", "int64": "i64"}
random = numpy.random.default_rng(0)


def spell(array):
    return f"tensor<{''.join(f'{size}x' for size in array.shape)}{TYPES[array.dtype.name]}>"


def run(body, inputs, like, target):
    """`body` makes %y from %x0, %x1 and so on, whose types are !x0, !x1 and !y."""
    names = [f"x{i}" for i in range(len(inputs))]
    aliases = "".join(
        f"!{name} = {spell(array)}\n"
        for name, array in zip([*names, "y"], [*inputs, like], strict=True)
    )
    arguments = ", ".join(f"%{name}: !{name}" for name in names)
    payload = FOLDER / "f.mlir"
    payload.write_text(f"{aliases}func.func @f({arguments}) -> !y {{\n{body}\nreturn %y : !y\n}}")
    command = ["heddle", "run", payload, "--target", target, "--device", "sim"]
    for name, array in zip(names, inputs, strict=True):
        numpy.save(FOLDER / f"{name}.npy", array)
        command += ["--input", FOLDER / f"{name}.npy"]
    subprocess.run([*command, "--output", FOLDER / "y.npy"], check=True)
    command = ["heddle", "compile", payload, "--target", target, "--emit=build"]
    tiles = subprocess.check_output(command, text=True)
    assert "tile.reduce" in tiles or "tile.mma" in tiles, "it is left to scalar loops"
    return numpy.load(FOLDER / "y.npy")


def check_softmax(shape, dim, target):
    x = random.normal(scale=3, size=shape).astype("f4")
    powers = numpy.exp(x.astype("f8") - x.max(dim, keepdims=True))
    body = f"""%e = tensor.empty() : !y
      %y = linalg.softmax dimension({dim}) ins(%x0 : !x0) outs(%e : !y) -> !y"""
    wanted = powers / powers.sum(dim, keepdims=True)
    numpy.testing.assert_allclose(run(body, [x], x, target), wanted, rtol=1e-5)


def check_argmax(length, target):
    """The first of equals wins. In this body, which is torch-mlir's, nothing wins after a NaN."""
    x = random.integers(0, 50, (4, length)).astype("f4")
    x[1, [length // 3, length - 1]] = numpy.nan
    x[2] = -numpy.inf
    x[3, -1] = 50
    body = """%lowest = arith.constant dense<0xFF800000> : tensor<4xf32>
      %first = arith.constant dense<0> : !y
      %most, %y = linalg.generic {
          indexing_maps = [affine_map<(m, n) -> (m, n)>, affine_map<(m, n) -> (m)>,
                           affine_map<(m, n) -> (m)>],
          iterator_types = ["parallel", "reduction"]}
          ins(%x0 : !x0) outs(%lowest, %first : tensor<4xf32>, !y) {
      ^bb0(%x: f32, %best: f32, %at: i64):
        %n = linalg.index 1 : index
        %here = arith.index_cast %n : index to i64
        %value = arith.maximumf %x, %best : f32
        %wins = arith.cmpf ogt, %x, %best : f32
        %index = arith.select %wins, %here, %at : i64
        linalg.yield %value, %index : f32, i64
      } -> (tensor<4xf32>, !y)"""
    wanted = numpy.nanargmax(x, 1)
    wanted[1] = x[1, : length // 3].argmax()
    numpy.testing.assert_array_equal(run(body, [x], wanted, target), wanted)


def check_convolution(channels, stride, dilation, target):
    x = random.integers(-3, 4, (2, channels, 11, 10)).astype("f2")
    w = random.integers(-3, 4, (24, channels, 3, 3)).astype("f2")
    padded = numpy.pad(x, [(0, 0), (0, 0), (1, 1), (2, 0)])
    patches = sliding_window_view(padded, [2 * dilation + 1] * 2, axis=(2, 3))
    patches = patches[:, :, ::stride, ::stride, ::dilation, ::dilation]
    wanted = numpy.einsum("nchwij,fcij->nfhw", patches.astype("f4"), w.astype("f4"))
    body = f"""%zero = arith.constant 0.0 : f16
      %padded = tensor.pad %x0 low[0, 0, 1, 2] high[0, 0, 1, 0] {{
      ^bb0(%n: index, %c: index, %h: index, %w: index):
        tensor.yield %zero : f16
      }} : !x0 to {spell(padded)}
      %zeros = arith.constant dense<0.0> : !y
      %y = linalg.conv_2d_nchw_fchw {{strides = dense<{stride}> : tensor<2xi64>,
                                      dilations = dense<{dilation}> : tensor<2xi64>}}
          ins(%padded, %x1 : {spell(padded)}, !x1) outs(%zeros : !y) -> !y"""
    numpy.testing.assert_array_equal(run(body, [x, w], wanted, target), wanted)


FOLDER.mkdir(exist_ok=True)
for target in TARGETS:
    # Rows that share a warp, that fill a block, and that are split; then columns.
    for shape, dim in [((37, 5), 1), ((3, 3001), 1), ((2, 40001), 1), ((700, 24), 0)]:
        check_softmax(shape, dim, target)
    for length in [7, 1000, 40001]:
        check_argmax(length, target)
    for channels, stride, dilation in [(16, 1, 1), (3, 2, 1), (20, 1, 2)]:
        check_convolution(channels, stride, dilation, target)
