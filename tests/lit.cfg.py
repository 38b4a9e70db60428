"""lit's configuration. `%root` is the top of the repository, and `%python` has NumPy."""

import os
from pathlib import Path

import lit.formats

root = Path.cwd()

config.name = "heddle"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".mlir", ".test"]
config.test_source_root = str(root / "tests")
config.test_exec_root = os.environ["TEST_TMPDIR"]
config.substitutions += [("%root", str(root)), ("%python", "/usr/bin/python3")]

cuda = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda")
config.environment["CUDA_HOME"] = str(cuda)
if (cuda / "bin/ptxas").exists():
    config.available_features.add("ptxas")
if nvdisasm := os.environ.get("NVDISASM"):
    config.available_features.add("nvdisasm")
    config.environment["NVDISASM"] = nvdisasm

# Kernels and tables that were taken from real hardware, and are not part of this repository.
if hardware := os.environ.get("HEDDLE_HARDWARE_DIR"):
    config.available_features.add("hardware-data")
    config.substitutions.append(("%hardware", hardware))

# A Python that has PyTorch, Transformers and Triton.
if python := os.environ.get("HEDDLE_TEST_PYTHON"):
    config.available_features |= {"torch", "triton"}
    config.substitutions.append(("%venv", f"{python} -B"))
