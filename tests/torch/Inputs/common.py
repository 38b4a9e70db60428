import unittest

import heddle.torch
import torch

# A checkout has no metadata, and so no entry point.
if "heddle" not in torch.compiler.list_backends():
    from heddle.torch._backend import backend

    torch._dynamo.register_backend(backend, "heddle")


def build(model, dynamic=None, **options):
    options = {"target": "sm_90a", "fallback": False} | options
    return torch.compile(model, backend="heddle", fullgraph=True, dynamic=dynamic, options=options)


class Case(unittest.TestCase):
    def setUp(self):
        torch.compiler.reset()
        torch.manual_seed(0)
        self.start = len(heddle.torch.report())

    @property
    def report(self):
        """Of this test's graphs."""
        return heddle.torch.report()[self.start :]

    def assert_close(self, found, wanted, **tolerances):
        torch.testing.assert_close(found, wanted, equal_nan=True, **tolerances)
