"""Compiles linalg payloads to GPU kernels, and calls them on PyTorch, CuPy, JAX and NumPy arrays.

>>> matmul = heddle.compile("matmul.mlir", target="sm_90a")
>>> c = matmul(a, b)
"""

from pathlib import Path as _Path

from heddle._errors import ArgumentError, CompileError, CompileWarning, Error
from heddle._kernel import Kernel
from heddle._loading import compile, load
from heddle._signature import Parameter

__version__ = (_Path(__file__).parent / "VERSION").read_text().strip()
__all__ = [
    "ArgumentError",
    "CompileError",
    "CompileWarning",
    "Error",
    "Kernel",
    "Parameter",
    "compile",
    "load",
]

# Tracebacks and pickles name these as a caller does.
for _public in (ArgumentError, CompileError, CompileWarning, Error, compile, load):
    _public.__module__ = __name__
