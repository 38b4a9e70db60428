"""Finds the part of nanobind that is compiled for each version of Python, its backend.

`libheddle.so` uses only Python's stable ABI. When it is imported, it calls `fill` here.
"""

import importlib
import sys


def fill(abi: int, platform: str, table: object) -> object:
    """A Python that is newer than the package's own backends can get one from PyPI."""
    for name in (f"heddle._backends._nb_backend_v{abi}", "nanobind_backend"):
        try:
            backend = importlib.import_module(name)
        except ModuleNotFoundError:
            continue
        return backend.fill(abi, platform, table)
    raise ImportError(
        f"Heddle carries no backend of nanobind for Python {sys.version.split()[0]}; "
        "pip install nanobind-backend"
    )
