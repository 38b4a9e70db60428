"""Takes an `nn.Module` to a Heddle kernel, and compares the two.

It runs on PyTorch's GPU if there is one, and else in the simulator.

    pip install torch iree-base-compiler
    python examples/mlp/compare.py
"""

import heddle
import torch
from export import make_model, to_linalg


def main() -> None:
    model = make_model()
    payload = to_linalg(model, torch.randn(37, 28))

    # With no target named, Heddle takes the GPU's.
    device, target = ("cuda", None) if torch.cuda.is_available() else ("cpu", "sm_90a")
    kernel = heddle.compile(payload, target=target)
    print(kernel)

    model.to(device)
    for batch in (1, 37, 300):
        x = torch.randn(batch, 28, device=device)
        ours, theirs = kernel(x), model(x).detach()
        torch.testing.assert_close(ours, theirs)
        print(f"batch {batch}: the largest difference is {(ours - theirs).abs().max():.1e}")


if __name__ == "__main__":
    main()
