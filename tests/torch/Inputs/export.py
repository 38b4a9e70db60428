import unittest

import heddle.torch
import torch
import torch.nn.functional as F
from common import Case
from torch import nn
from torch.export import Dim


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.qkv = nn.RMSNorm(64), nn.Linear(64, 128)
        self.register_buffer("keeps", torch.rand(64) > 0.2, persistent=False)

    def forward(self, x):
        q, k, v = self.qkv(self.norm(x)).unflatten(2, (4, 32)).transpose(1, 2).split([2, 1, 1], 1)
        y = F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)
        return y.transpose(1, 2).flatten(2) * self.keeps


def build(*args, **options):
    return heddle.compile(heddle.torch.export(*args, **options), target="sm_80")


class Export(Case):
    def test_a_module_with_a_dynamic_batch_and_length(self):
        model = Attention().requires_grad_(False).bfloat16()
        shapes = ({0: Dim("batch"), 1: Dim("length")},)
        kernel = build(model, (torch.randn(2, 5, 64).bfloat16(),), dynamic_shapes=shapes)
        for x in torch.randn(3, 21, 64).bfloat16(), torch.randn(1, 1, 64).bfloat16():
            self.assert_close(kernel(x), model(x), atol=2e-2, rtol=0)

    def test_batch_norm(self):
        model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU())
        x = torch.randn(2, 3, 9, 9)
        with self.assertRaisesRegex(heddle.CompileError, r"own '1.running_mean'.*eval\(\)"):
            heddle.torch.export(model, (x,))
        model(x)
        self.assert_close(build(model.eval(), (x,))(x), model(x).detach())

    def test_a_cell_that_uses_its_weights_twice_and_slices_its_products(self):
        cell, head = nn.LSTMCell(16, 32).half(), nn.GRUCell(32, 24).half()

        def unroll(x):
            return head(cell(x, cell(x))[0]).detach()

        x = torch.randn(3, 16).half()
        kernel = heddle.compile(heddle.torch.export(unroll, (x,)), target="gfx942")
        self.assert_close(kernel(x), unroll(x), atol=2e-3, rtol=0)

    def test_a_function_that_writes_an_argument(self):
        def step(total, x, factor):
            total += x.sum(0) * factor
            return {"twice": x * 2}

        total, x = torch.ones(4), torch.randn(6, 4)
        kernel = build(step, (total.clone(), x, 0.5), (None, {0: Dim("rows")}, None))
        self.assertEqual(kernel.name, "step")
        self.assert_close(kernel(total, x[:3]), (1 + x[:3].sum(0) / 2, x[:3] * 2))

    def test_one_example_for_two_arguments(self):
        x, y = torch.randn(2, 3)
        self.assert_close(build(lambda a, b: a - 2 * b, (x, x))(x, y), x - 2 * y)

    def test_an_error_names_the_op_and_the_line(self):
        def largest(x):
            y = x + 1
            return y.topk(2).values

        line = largest.__code__.co_firstlineno + 2
        with self.assertRaisesRegex(heddle.CompileError, f"export.py:{line}: .* aten.topk"):
            heddle.torch.export(largest, (torch.ones(5),))
        with self.assertRaisesRegex(TypeError, r"such as \(x,\)"):
            heddle.torch.export(largest, torch.ones(5))


unittest.main()
