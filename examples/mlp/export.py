"""Exports a small PyTorch MLP as linalg on tensors, with an input and PyTorch's output for it.

The importer and the lowering are torch-mlir's, as IREE's compiler ships them.

    pip install torch==2.6.0 iree-base-compiler==3.9.0
    python examples/mlp/export.py
    heddle run examples/mlp/mlp.mlir --target sm_90a --input examples/mlp/input.npy --output y.npy
"""

from pathlib import Path

import numpy
import torch
from iree.compiler.extras.fx_importer import FxImporter
from iree.compiler.passmanager import PassManager

TO_LINALG = (
    "builtin.module(torch-function-to-torch-backend-pipeline,"
    "torch-backend-to-linalg-on-tensors-backend-pipeline)"
)


def make_model() -> torch.nn.Module:
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Linear(28, 48),
        torch.nn.GELU(),
        torch.nn.Linear(48, 24),
        torch.nn.ReLU(),
        torch.nn.Linear(24, 10),
    ).eval()


def to_linalg(model: torch.nn.Module, x: torch.Tensor) -> str:
    """The weights become constants, and the first dimension of `x` a dynamic size."""
    program = torch.export.export(model, (x,), dynamic_shapes=({0: torch.export.Dim("batch")},))
    importer = FxImporter()
    importer.import_frozen_program(program.run_decompositions(), func_name="mlp")
    PassManager.parse(TO_LINALG, importer.module.context).run(importer.module.operation)
    return str(importer.module)


def main() -> None:
    folder = Path(__file__).parent
    model = make_model()
    x = torch.randn(37, 28)
    (folder / "mlp.mlir").write_text(to_linalg(model, x))
    numpy.save(folder / "input.npy", x.numpy())
    numpy.save(folder / "output.npy", model(x).detach().numpy())


if __name__ == "__main__":
    main()
