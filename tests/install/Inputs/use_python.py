"""Runs the example through the Python package that is installed under the given prefix."""

import sys
from pathlib import Path

import heddle
import numpy

prefix, package = Path(sys.argv[1]), Path(heddle.__file__).parent
assert prefix in package.parents, package
assert (package / "py.typed").exists()
assert (package / "torch/_custom_op.py").exists()
for name in ("*.cpython-310-*.so", "*.cpython-315-*.so", "LICENSE"):
    assert any((package / "_backends").glob(name)), name

matmul = heddle.compile(prefix / "share/heddle/examples/matmul.mlir", target="sm_90a")
random = numpy.random.default_rng(0)
a, b = (random.integers(-2, 3, each.shape).astype(each.dtype) for each in matmul.inputs)
# The second call runs what the first one saved.
for _ in range(2):
    numpy.testing.assert_array_equal(matmul(a, b, device="sim"), a.astype("f4") @ b)
