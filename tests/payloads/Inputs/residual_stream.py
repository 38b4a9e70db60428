"""Counts the tiles that each kernel loads, in models of more and more layers with no product."""

import subprocess
import sys
from pathlib import Path

MATRIX, VECTOR = "tensor<8x32xi32>", "tensor<8xi32>"


def write_model(path, layers):
    """Each layer adds an argument to the stream, and returns the sums of the stream's rows."""
    steps = range(1, layers + 1)
    body = "".join(
        f"""
  %x{i} = linalg.add ins(%x{i - 1}, %y{i} : {MATRIX}, {MATRIX}) outs(%e : {MATRIX}) -> {MATRIX}
  %s{i} = linalg.reduce {{ arith.addi }} ins(%x{i} : {MATRIX}) outs(%z : {VECTOR})
      dimensions = [1]"""
        for i in steps
    )
    arguments = ", ".join(f"%y{i}: {MATRIX}" for i in steps)
    types = ", ".join([VECTOR] * layers)
    path.write_text(f"""
func.func @model(%x0: {MATRIX}, {arguments}) -> ({types}) {{
  %e = tensor.empty() : {MATRIX}
  %z = arith.constant dense<0> : {VECTOR}{body}
  return {", ".join(f"%s{i}" for i in steps)} : {types}
}}""")


def count_loads(path, layers):
    write_model(path, layers)
    command = ["heddle", "compile", path, "--target", "sm_80", "--emit", "build"]
    tiles = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return [kernel.count("tile.load ") for kernel in tiles.split("tile.kernel ")[1:]]


# Each kernel stores the stream beside its sums, so none goes back through earlier layers.
assert count_loads(Path(sys.argv[1]), 16) == [2] * 16
