"""Random graphs of a model's ops, against PyTorch: graphs.py FIRST_SEED END_SEED

Each op takes a recent value, and often an older one too, so values have several readers.
"""

import random
import sys

import torch
import torch.nn.functional as F
from common import build
from torch import nn

TARGETS = ["sm_80", "sm_90a", "sm_100a", "sm_120a", "gfx942", "gfx950", "gfx1201"]
SIZES = [3, 8, 12, 16, 24, 33, 64, 64]
MOST_ELEMENTS = 70_000
# Of x, which has four dimensions; y, which has x's shape; and w(*shape), which makes a weight.
OPS = [
    "F.silu(x)",
    "F.gelu(x)",
    "x.relu()",
    "x + y",
    "x * y.sigmoid()",
    "torch.where(w(*x.shape[-2:]) > 0, x, y)",
    "x * w(x.shape[1], 1, 1) + w(1, x.shape[3])",
    "F.linear(x, w({size}, x.shape[3]), w({size}))",
    "x @ w(x.shape[3], x.shape[3])",
    "x @ y.mT / x.shape[3]",
    "F.scaled_dot_product_attention(x, y, y, is_causal={step} == 1)",
    "F.conv2d(x, w({size}, x.shape[1], 3, 3), w({size}), {step}, 1)",
    "F.conv2d(x, w(x.shape[1], x.shape[1], {odd}, {odd}), padding={odd} // 2)",
    "F.conv2d(x, k := w(x.shape[1], 1, 3, 3), padding=1, groups=len(k))",
    "F.conv1d(x.flatten(2), w({size}, x.shape[1], 3), padding=1).unflatten(2, x.shape[2:])",
    "F.conv_transpose2d(x, w(x.shape[1], {size}, 2, 2), stride=2)",
    "F.max_pool2d(x, 3, {step}, 1)",
    "F.layer_norm(x, x.shape[3:], eps=0.1)",
    "F.group_norm(x, 1, eps=0.1)",
    "x.softmax({dim})",
    "x - y.mean({dim}, keepdim=True)",
    "x.amax({dim}, keepdim=True)",
    "x.cumsum({dim}) / 4",
    "x.mT",
    "x.transpose(1, {dim})",
    "x.permute(0, 2, 3, 1)",
    "x.reshape(x.shape[0], x.shape[3], x.shape[1], x.shape[2])",
    "x + y.mT.reshape(x.shape)",
    "torch.cat([x, y], {dim})",
    "x.chunk(2, {dim})[-1]",
    "x.roll(1, {dim})",
    "F.glu(F.linear(x, w(2 * {size}, x.shape[3])))",
    "x + torch.cat([-x[..., 1:], x[..., :1]], 3)",
    "x.flip({dim})",
    "x[:, :, ::2]",
    "F.pad(x, (1, 0, 0, 2))",
    "x[:, :, torch.arange(5) % x.shape[2]]",
]
STATIC_OPS = ["F.avg_pool2d(x, 3, {step}, 1)", "F.interpolate(x, scale_factor=2)"]


def draw_graph(seed, ops):
    """The text of a function `graph`, and its arguments: an input, and weights."""
    draw = random.Random(seed)
    shape = 2, draw.choice([1, 2, 3, 8]), *draw.choices(SIZES, k=2)
    values, weights, lines = [torch.randn(shape)], [], []

    def make_weight(*shape):
        weights.append(torch.randn(shape))
        return weights[-1].div_((weights[-1].numel() / min(shape[0], 16)) ** 0.5)

    for _ in range(draw.randint(3, 9)):
        first, x = len(weights), draw.choice([*range(len(values))][-2:] + [len(values) - 1] * 3)
        y = draw.choice([i for i, value in enumerate(values) if value.shape == values[x].shape])
        choices = {"size": SIZES, "step": [1, 2], "odd": [1, 3], "dim": [1, 2, 3]}
        chosen = {name: draw.choice(each) for name, each in choices.items()}
        op = draw.choice(ops).format(**chosen)
        value = eval(op, globals() | {"F": F}, {"x": values[x], "y": values[y], "w": make_weight})
        if value.numel() <= MOST_ELEMENTS:
            lines.append(f"x, y, w = v{x}, v{y}, take(weights[{first}:]); v{len(values)} = {op}")
            values.append(value)
    lines.append(f"return v{len(values) - 1}, v{draw.randrange(len(values))}")
    return "\n    ".join(["def graph(v0, weights):", *lines]), values[0], weights


def take(weights):
    return lambda *_: weights.pop(0)


def check(seed):
    """Gives the graph and what went wrong, or None."""
    torch.compiler.reset()
    torch.manual_seed(seed)
    dtype = [torch.float32, torch.float16, torch.bfloat16][seed % 3]
    target, is_dynamic = TARGETS[seed % len(TARGETS)], seed % 4 == 0
    text, x, weights = draw_graph(seed, OPS if is_dynamic else OPS + STATIC_OPS)
    exec(text, globals(), names := {})
    # Sums are in f32. One of some hundred terms, added in turn, is off by about 16 roundings.
    rounding = max(torch.finfo(dtype).eps, 16 * torch.finfo(torch.float32).eps)

    def run(function, to):
        rounded = [each.to(dtype).to(to) for each in weights]
        return function(x.to(dtype).to(to), [nn.Parameter(each, False) for each in rounded])

    graph = names["graph"]
    try:
        results = run(build(graph, is_dynamic, target=target), dtype)
        for found, own, exact in zip(results, run(graph, dtype), run(graph, float), strict=True):
            # Three times PyTorch's own error, which may by luck be less than that.
            error = max((own - exact).abs().max(), exact.abs().max() * rounding)
            torch.testing.assert_close(found.double(), exact, atol=3 * error, rtol=0)
    except Exception as fault:
        return f"seed {seed}: {dtype}{list(x.shape)} on {target}, {is_dynamic=}\n{text}\n{fault}"
    return None


faults = 0
for fault in filter(None, map(check, range(*map(int, sys.argv[1:])))):
    print(fault, flush=True)
    faults += 1
sys.exit(faults > 0)
