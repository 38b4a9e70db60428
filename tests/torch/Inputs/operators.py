"""Each operator that the back end takes, against PyTorch's own, with static and dynamic sizes."""

import unittest

import torch
import torch.nn.functional as F
from common import Case, build

UNARY = """
    abs atan ceil cos erf exp expm1 floor neg reciprocal relu round sigmoid sign sin tanh
    isnan isinf
""".split()
POSITIVE = "log log10 log1p log2 rsqrt sqrt".split()
BINARY = "add sub mul div maximum minimum eq ne lt le gt ge".split()


def floats(x, y):
    return [
        *(getattr(torch, name)(x) for name in UNARY),
        *(getattr(torch, name)(x.abs()) for name in POSITIVE),
        *(getattr(torch, name)(x, y) for name in BINARY),
        *(x * 0.7978, 1.1 - x, x / 3, 3 / x, x**2, x.abs() ** 1.7, 2.0**x, x > 0.3),
        *(x.clamp(-0.3, 0.4), x.clamp(min=y), torch.add(x, y, alpha=0.3), x.where(y > 0, 0.5)),
        *(F.gelu(x), F.gelu(x, approximate="tanh"), F.silu(x), F.softplus(x), F.leaky_relu(x)),
        *(
            F.hardswish(x),
            F.elu(x),
            x.masked_fill(y < 0, -torch.inf),
            x.double(),
            x * torch.tensor(0.3),
            x.to(torch.int32),
        ),
    ]


def integers(i, j):
    a, b, u = i > 0, j > 0, i.to(torch.uint8)
    return [
        *(
            i + j,
            i - 3,
            i * j,
            i // j,
            i % j,
            i / j,
            i // -3,
            i % 3,
            i.fmod(j),
            -i,
            i.abs(),
            i.clamp(-2, 5),
        ),
        *(torch.div(i, j, rounding_mode="trunc"), i & j, i | 3, i ^ j, ~i, i << 2, i >> 1, i * 0.5),
        *(a & b, a | b, ~a, a == b, a.logical_not(), i.logical_and(j), a.logical_or(b), a.long()),
        *(u, u >> 4, u & 15, u > 100, u.float(), u.int(), i.maximum(j), a.sum(1), i.cumsum(1)),
    ]


def reductions(x):
    return [
        *(x.sum(), x.sum(1), x.sum((0, 2), True), x.mean(-1), x.mean(), x.amax(1), x.amin((0, 1))),
        *(
            *x.max(2),
            *x.min(0, True),
            x.max(),
            x.argmax(1),
            x.argmin(),
            x.var(1),
            x.std(2),
            x.norm(),
        ),
        *((x > 1).any(2), (x > -2).all(1), (x > 9).any(), x.softmax(1), x.log_softmax(-1)),
        *(x.logsumexp(0), x.cumsum(1), F.layer_norm(x, x.shape[-1:]), F.rms_norm(x, x.shape[-1:])),
    ]


def moves(x, index):
    rows, columns, _ = x.shape
    written, one = x.clone(), index[:rows, None, None].expand(-1, 1, x.shape[2])
    written[:, 1:3] = 7
    written[0] = x[1]
    return [
        *(x.permute(2, 0, 1) + 1, x.flatten(0, 1) + 1, x.transpose(0, 1).reshape(columns, -1) + 1),
        *(x[1:, ::2, -3:] + 1, x[:, -1] + 1, x[:1].expand(4, -1, -1) + 1, x[None].squeeze(0) + 1),
        *(torch.cat([x, x * 2], 1), torch.stack(x.chunk(2, 2)), sum(x.unbind(2)), x.flip(1)),
        *(x.repeat(2, 1, 2), x.repeat_interleave(2, 1), F.pad(x, (1, 2, 0, 3), value=3), x.tril(1)),
        *(x.roll(1, 2), x[:, index], x[:, -1 - index], x.index_select(1, index), x.gather(1, one)),
        *(F.embedding(index, x[0]), written, x.scatter(1, one, 5.0), torch.zeros_like(x)),
        *(x.index_copy(1, index[:2], x[:, :2] * 3), torch.arange(2, columns + 2) * rows),
    ]


def products(x, w, bias):
    return [
        *(F.linear(x, w, bias), x @ x.mT, x[0] @ bias, torch.einsum("bmk,nk->bnm", x, w)),
        torch.baddbmm(bias, x, w.expand(len(x), -1, -1), beta=0.5, alpha=2),
    ]


def attention(q, k, mask):
    attend, one = F.scaled_dot_product_attention, k[:, :1]
    return [
        *(attend(q, k, k), attend(q[:, :, 2:], k, k, is_causal=True, scale=0.3)),
        *(attend(q, k, k, mask), attend(q, k, k, mask > 1), attend(q, one, one, enable_gqa=True)),
    ]


def images(x, w, bias):
    return [
        *(F.conv2d(x, w, bias, 2, 1), F.conv2d(x, w[:, :2], None, 1, 2, 2, groups=2)),
        *(F.conv2d(x, w[:4, :1], bias[:4], padding=1, groups=4), F.conv1d(x[:, :, 0], w[:, :, 0])),
        *(F.max_pool2d(x, 3, 2, 1), F.avg_pool2d(x, 2), F.avg_pool2d(x, 3, 1, 1)),
        *(F.adaptive_avg_pool2d(x, 1), F.interpolate(x, scale_factor=2), F.group_norm(x, 2)),
        F.silu(F.conv2d(x, w * 2)),
        (y := F.conv2d(x[..., :10], w + 1)) + y.mT,
        F.batch_norm(x, bias[:4], bias[4:].abs(), bias[:4], bias[4:]),
    ]


class Operators(Case):
    def compare(self, function, draw, **tolerances):
        """`draw` makes the arguments for a batch and a length."""
        for dynamic, sizes in (False, [(3, 7)]), (True, [(3, 7), (5, 9)]):
            compiled = build(function, dynamic)
            for each in sizes:
                arguments = draw(*each)
                pairs = zip(compiled(*arguments), function(*arguments), strict=True)
                for position, (found, wanted) in enumerate(pairs):
                    with self.subTest(position, sizes=each, dynamic=dynamic):
                        self.assert_close(found, wanted, **tolerances)

    def test_floats(self):
        self.compare(floats, lambda b, n: (torch.randn(b, n), torch.randn(n)))

    def test_floats_of_16_bits(self):
        """A float is computed in f32, and rounded once."""
        x, y = torch.randn(2, 40, 8).bfloat16()
        x[0, 0] = 0.3
        results = build(floats)(x, y), floats(x, y), floats(x.float(), y.float())
        for position, (found, own, wide) in enumerate(zip(*results, strict=True)):
            with self.subTest(position):
                self.assert_close(found, wide.to(own.dtype) if own.is_floating_point() else own)

    def test_integers(self):
        def draw(b, n):
            return torch.randint(-200, 200, (b, n)), torch.randint(-9, 9, (b, n)) | 1

        self.compare(integers, draw)

    def test_reductions(self):
        self.compare(reductions, lambda b, n: (torch.randn(b, n, 6),))

    def test_moves(self):
        self.compare(moves, lambda b, n: (static(torch.randn(b, n, 6), 2), torch.randperm(n)))

    def test_products(self):
        w, bias = static(torch.randn(8, 8)), static(torch.randn(8))
        self.compare(products, lambda b, n: (torch.randn(b, n, 8), w, bias))

    def test_a_product_is_computed_once_whatever_reads_it(self):
        x = torch.randn(2, 1, 64, 24).half()
        for read in lambda y: y.flip(3) + y, lambda y: y - y.mean(1, True) + y.mT:
            self.setUp()
            found = build(lambda x, read=read: read(x @ x.mT / 32), target="gfx1201")(x)
            self.assert_close(found, read(x @ x.mT / 32), atol=4e-3, rtol=0)
            self.assertEqual(self.report.count(" fed by "), 1)

    def test_attention(self):
        def draw(b, n):
            return *(static(torch.randn(b, 2, n, 16), 1, 3) for _ in range(2)), torch.randn(n, n)

        self.compare(attention, draw)
        q = torch.randn(2, 4, 256, 64).half()
        build(lambda q: F.scaled_dot_product_attention(q, q, q, is_causal=True))(q)
        self.assertRegex(self.report, r"the graph:\n.*wgmma fed by tma(?!.*spilled).*$")

    def test_images(self):
        w, bias = static(torch.randn(8, 4, 3, 3)), static(torch.randn(8))
        self.compare(images, lambda b, n: (static(torch.randn(b, 4, 10, 12), 1, 2, 3), w, bias))


def static(x, *dims):
    torch._dynamo.mark_static(x, list(dims) or None)
    return x


unittest.main()
