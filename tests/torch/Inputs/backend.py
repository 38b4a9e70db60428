"""What the back end promises beside right operators."""

import copy
import unittest
from unittest import mock

import heddle
import torch
import torch.nn.functional as F
from common import Case, build
from heddle.torch._support import find_obstacles
from torch import nn
from torch.fx.experimental.proxy_tensor import make_fx

SCHEDULE = """
%mm = transform.heddle.match_contraction in %root
%tile, %grid = transform.heddle.tile_to_blocks %mm [32, 32]
%step, %k = transform.heddle.tile_k %tile 16
%op, %a, %b = transform.heddle.promote_operands %step [0, 1]
transform.heddle.map_to_mma %op mma_sync warps [2, 1]
"""


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.down = nn.Linear(16, 48), nn.Linear(48, 16)

    def forward(self, x):
        return x + self.down(F.gelu(self.up(x)))


def make_blocks(count):
    return nn.Sequential(*(Block() for _ in range(count))).requires_grad_(False)


def watch_calls():
    call = heddle.Kernel.__call__
    return mock.patch.object(heddle.Kernel, "__call__", autospec=True, side_effect=call)


class Backend(Case):
    def test_layers_share_code_and_weights_are_not_copied(self):
        model, x = make_blocks(3), torch.randn(5, 16)
        compiled = build(model)
        with watch_calls() as calls:
            self.assert_close(compiled(x), model(x))
        kernels, *arrays = zip(*(call.args for call in calls.call_args_list), strict=True)
        self.assertEqual(list(kernels), [kernels[0]] * 3)
        passed = {array.data_ptr() for each in arrays for array in each}
        self.assertLessEqual({weight.data_ptr() for weight in model.parameters()}, passed)
        self.assertRegex(self.report, r"0, and 2 more.*\n.*: addmm, gelu at backend.py:\d+; a grid")

        model[1].up.weight.mul_(2)
        self.assert_close(compiled(x), model(x))

    def test_new_sizes_do_not_compile_again(self):
        model = make_blocks(1)
        compiled = build(model, dynamic=True)
        for x in torch.randn(3, 5, 16), torch.randn(4, 300, 16), torch.randn(7, 2, 16):
            self.assert_close(compiled(x), model(x))
        self.assertEqual(self.report.count("inference, for sm_90a"), 1)

    def test_arguments_of_any_layout(self):
        def function(x, y):
            return x @ y, (x * 2).T, x[1:]

        base = torch.randn(9, 12)
        for x in base[:8, :8].contiguous().T, base[1:, 1:9], base.flatten()[1:65].view(8, 8):
            y = base[:1, :8].expand(8, 8)
            found, wanted = build(function)(x, y), function(x, y)
            self.assert_close(found, wanted, check_stride=True)
            self.assertEqual(found[2].data_ptr(), wanted[2].data_ptr())

    def test_a_cache_is_updated_in_place(self):
        def by_index(cache, new, at):
            cache.index_copy_(1, torch.arange(2) + at, new)
            return cache.sum(1)

        def by_slice(cache, new, at):
            cache[:, at : at + 2] = new
            return cache.sum(1)

        for step, wrap in (by_index, torch.tensor), (by_slice, int):
            compiled, cache, twin = build(step, True), torch.zeros(3, 12, 8), torch.zeros(3, 12, 8)
            for at in 2, 4, 9:
                new = torch.randn(3, 2, 8)
                with watch_calls() as calls:
                    self.assert_close(compiled(cache, new, wrap(at)), step(twin, new, wrap(at)))
                self.assert_close(cache, twin)
                self.assertIs(calls.call_args_list[0].kwargs["out"][-1], cache)
        with self.assertRaisesRegex(heddle.Error, "traps"):
            build(by_index)(cache, new, torch.tensor(11))

    def test_an_input_that_is_read_elsewhere_is_not_overwritten_early(self):
        def function(x):
            x.copy_(x + x.flip(0))
            return x * 2

        x = torch.randn(2000)
        twin = x.clone()
        self.assert_close(build(function)(x), function(twin))
        self.assert_close(x, twin)
        self.assertIn("by a copy", self.report)

    def test_what_heddle_lacks_stays_with_pytorch(self):
        def function(x):
            values, indices = (x * 2).topk(3)
            return values.sort().values.exp(), indices + 1, x.double().sin()

        x = torch.randn(4, 9)
        self.assert_close(build(function, fallback=True)(x), function(x))
        listed = (
            r"(?s)mul at.*left to PyTorch:.*aten.topk at .*backend.py:.*aten.sort.*aten.sin.*f64"
        )
        self.assertRegex(self.report, listed)
        with self.assertRaisesRegex(Exception, r"backend.py:\d+: cannot compile aten.topk"):
            build(function)(x)

    def test_an_op_with_several_results_that_torch_mlir_refuses(self):
        x = torch.randn(2, 4, 4)
        found = build(lambda x: F.max_pool2d(x * 2, 2) + 1, fallback=True)(x)
        self.assert_close(found, F.max_pool2d(x * 2, 2) + 1)
        self.assertRegex(self.report, "max_pool2d.*cannot lower it")

    def test_ops_on_the_cpu_beside_a_gpu_stay_with_pytorch(self):
        def list_staying(device):
            trace = make_fx(lambda x, count: (count + 1, x * 2), tracing_mode="fake")
            graph = trace(torch.ones(3, device=device), torch.tensor(0)).graph
            return [node.name for node in find_obstacles(graph)]

        self.assertEqual((list_staying("meta"), list_staying("cpu")), (["add"], []))

    def test_a_schedule_for_a_part(self):
        model, x = make_blocks(2).half(), torch.randn(70, 16).half()
        found = build(model, schedules={"1.up": SCHEDULE})(x)
        self.assert_close(found, model(x), atol=4e-3, rtol=0)
        self.assertRegex(self.report, "1.up, with the schedule for '1.up':\n.*mma_sync")
        self.assertEqual(self.report.count("mma_sync"), 1)
        layers = nn.Sequential(nn.Sequential(model[0].up, nn.GELU(), model[0].down))
        self.assert_close(
            build(layers, schedules={"?*": SCHEDULE})(x), layers(x), atol=4e-3, rtol=0
        )
        with self.assertRaisesRegex(Exception, "<schedule>:6:1: error: "):
            build(model, fallback=True, schedules={"*.up": SCHEDULE.replace("mma_sync", "mfma")})(x)
        with self.assertWarnsRegex(heddle.CompileWarning, "no module of this graph matches 'upp'"):
            build(model, schedules={"upp": SCHEDULE})(x)

    def test_bad_options(self):
        for options, message in [
            ({"target": "sm_91", "fallback": True}, "unknown target 'sm_91'"),
            ({"fallbak": True}, "no option 'fallbak'; it has target, fallback, schedules"),
            ({"fallback": "no"}, "fallback must be True or False"),
        ]:
            with self.subTest(message), self.assertRaisesRegex(Exception, message):
                build(lambda x: x + 1, **options)(torch.ones(3))

    def test_training(self):
        model = nn.Sequential(nn.Linear(10, 32), nn.LayerNorm(32), nn.GELU(), nn.Linear(32, 4))
        x, labels = torch.randn(24, 10), torch.randint(4, (24,))

        def train(model, wrap):
            find_loss = wrap(lambda: F.cross_entropy(model(x), labels))
            optimizer, losses = torch.optim.SGD(model.parameters(), 0.5), []
            for _ in range(6):
                optimizer.zero_grad()
                losses.append(find_loss())
                losses[-1].backward()
                optimizer.step()
            return torch.stack(losses).detach()

        wanted = train(copy.deepcopy(model), lambda function: function)
        self.assert_close(train(model, build), wanted)
        self.assertLess(wanted[-1], wanted[0] / 2)
        self.assertIn("backward, for sm_90a", self.report)


unittest.main()
