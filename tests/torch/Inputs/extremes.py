"""Each operator on each type's extreme values, and on pairs of types, against PyTorch's own."""

import contextlib
import itertools
import math
import unittest

import torch
import torch.nn.functional as F
from common import Case, build

INTEGERS = [torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32]
# Each is tried on the types that PyTorch takes it for. y has no zeros.
PAIRS = """
    x+y x-y x*y x/y x//y x%y x.fmod(y) torch.div(x,y,rounding_mode='trunc') x.maximum(y)
    y.minimum(x) x.clamp(min=y) y.clamp(max=x) x==y x<y x>=y x&y x^y x.logical_and(y)
    torch.where(y>2,x,y) torch.cat([x,y]) x.add(y,alpha=3) x*y[0,1] x<y[0,1]
""".split()
SINGLES = """
    x+1 x-8 8-x x*2 x*.5 x-128. x/255 3/y x//7 x//-3 x%16 x.fmod(5) x**2 -x ~x x&15 x|1
    x==255 x<200 x>-1 x!=0 x<=.5 x.abs() x.sign() x.relu() x.round() x.floor() x.clamp(1,100)
    x.clamp(max=2.5) F.hardtanh(x) x.sigmoid() x.sqrt() x.isnan() x.isinf() x.logical_not()
    x.masked_fill(y>2,3) x.float() x.half() x.bool() y.long() y.to(torch.uint8) y.to(torch.int8)
    x.sum() x.sum(1) x.sum(0,dtype=torch.float32) x.cumsum(1) x.max() x.min() x.amax(1) x.amin(0)
    x.max(1) x.min(0,True) x.argmax() x.argmax(1) x.argmin(0,True) x.bool().any(1) (x>0).all() y@y.T
    F.max_pool2d(x[None,None],2) F.pad(x,(1,1),value=1) x.flip(1) x[torch.tensor([1,0])] x.tril()
    torch.full_like(x,1)+x torch.eye(4,dtype=x.dtype)*x torch.eye(4)+x
    x.exp() x.log() x.rsqrt() x.reciprocal() x.tanh() x.erf() F.silu(x) F.relu6(x) x**-1
    x.softmax(1) x.log_softmax(0) x.logsumexp(1) x.nan_to_num() x.isfinite() x==x x.clamp(5,2)
    x.float()**.5
    torch.where(x>1,1.5,x) x.sum(1,dtype=x.dtype) x[0,1].argmax() torch.arange(4,dtype=x.dtype)+x
""".split()
SHIFTS = "x>>4 x<<1 x>>y x<<y".split()


def draw(dtype):
    if dtype.is_floating_point:
        edges = [math.nan, math.inf, -math.inf, torch.finfo(dtype).max, 0.3, -2.5]
    else:
        info = torch.iinfo(torch.uint8 if dtype == torch.bool else dtype)
        edges = [info.max, info.min + 1, info.max - 55, info.max // 2 + 3, 0, -2]
    x = torch.tensor([3, *edges, 0, 1, 2, 7, 7, 100, 127, -128, -1]).to(dtype)
    y = torch.tensor([7, 3, 100, -5, 1, 2, 120, -3, 1, 9, 7, 2, -7, 5, 3, 4]).to(dtype)
    return x.view(4, 4), y.view(4, 4)


class Extremes(Case):
    def compare(self, texts, x, y):
        functions, wanted = [], {}
        for text in texts:
            function = eval(f"lambda x, y: {text}", globals() | {"F": F})
            with contextlib.suppress(RuntimeError, NotImplementedError, TypeError):
                wanted[text] = function(x, y)
                functions.append(function)
        self.setUp()
        results = build(lambda x, y: [each(x, y) for each in functions], fallback=True)(x, y)
        for text, found in zip(wanted, results, strict=True):
            with self.subTest(text, x=x.dtype, y=y.dtype):
                self.assert_close(found, wanted[text])
        # Nothing else may stay with PyTorch.
        for line in self.report.partition("left to PyTorch:\n")[2].splitlines():
            self.assertRegex(line, "it is of integers|no exact remainder of floats")

    def test_one_type(self):
        for dtype in INTEGERS + FLOATS:
            self.compare(PAIRS + SINGLES + SHIFTS * (dtype != torch.bool), *draw(dtype))

    def test_two_types(self):
        some = [torch.bool, torch.uint8, torch.int8, torch.int64, torch.float16, torch.float32]
        for first, second in itertools.combinations(some, 2):
            self.compare(PAIRS, draw(first)[0], draw(second)[1])


unittest.main()
