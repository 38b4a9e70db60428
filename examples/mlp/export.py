"""Exports a small PyTorch MLP as linalg on tensors, with an input and PyTorch's output for it.

It needs Heddle's wheel with its `torch` extra.

    python examples/mlp/export.py
    heddle run examples/mlp/mlp.mlir --target sm_90a --input examples/mlp/input.npy --output y.npy
"""

from pathlib import Path

import heddle.torch
import numpy
import torch


def main() -> None:
    torch.manual_seed(0)
    model = torch.nn.Sequential(
        torch.nn.Linear(28, 48),
        torch.nn.GELU(),
        torch.nn.Linear(48, 24),
        torch.nn.ReLU(),
        torch.nn.Linear(24, 10),
    )
    x = torch.randn(37, 28)
    payload = heddle.torch.export(model, (x,), dynamic_shapes=({0: torch.export.Dim("batch")},))

    folder = Path(__file__).parent
    (folder / "mlp.mlir").write_text(payload.replace("@Sequential", "@mlp"))
    numpy.save(folder / "input.npy", x.numpy())
    numpy.save(folder / "output.npy", model(x).detach().numpy())


if __name__ == "__main__":
    main()
