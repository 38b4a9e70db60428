"""Compiles linalg payloads to GPU kernels, and calls them on PyTorch, CuPy, JAX and NumPy arrays.

>>> matmul = heddle.compile("matmul.mlir", target="sm_90a")
>>> c = matmul(a, b)
"""

from importlib import import_module as _import_module
from pathlib import Path as _Path
from types import ModuleType as _ModuleType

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


def __getattr__(name: str) -> _ModuleType:
    """`heddle.torch` loads PyTorch, so it waits until it is used."""
    if name != "torch":
        raise AttributeError(f"module 'heddle' has no attribute {name!r}")
    return _import_module("heddle.torch")
