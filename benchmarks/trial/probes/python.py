"""The Python package, on each library's own arrays and streams. For kernels/rows.mlir."""

import os
from collections.abc import Iterator
from typing import Any

import heddle
import numpy

from trial.probes import Absent, Subject, Wrong


def _draw_problems(subject: Subject) -> Iterator[tuple[Any, Any]]:
    """Small integers, so that NumPy's product is exact, for two variants."""
    depth, columns = subject.manifest["buffers"][1]["shape"]
    random = numpy.random.default_rng(0)
    for rows in (5, 300):
        a, b = (random.integers(-2, 3, shape) for shape in [(rows, depth), (depth, columns)])
        yield a.astype("float16"), b.astype("float16")


def _compare(found: Any, a: Any, b: Any, how: str) -> None:
    wanted = a.astype("float32") @ b.astype("float32")
    if found.shape != wanted.shape or (wrong := int((found != wanted).sum())) > 0:
        what = f"{wrong} wrong elements" if found.shape == wanted.shape else found.shape
        raise Wrong(f"{how}, a result of {wanted.shape} has {what}")


def numpy_arrays(subject: Subject) -> None:
    kernel = heddle.load(subject.bundle)
    for a, b in _draw_problems(subject):
        _compare(kernel(a, b), a, b, "from the host")


def torch_tensors(subject: Subject) -> None:
    import torch

    if not torch.cuda.is_available():
        raise Absent("this PyTorch sees no GPU")
    kernel = heddle.load(subject.bundle)
    for a, b in _draw_problems(subject):
        x, y = (torch.from_numpy(each).cuda() for each in (a, b))
        _compare(kernel(x, y).cpu().numpy(), a, b, "on the default stream")

        # The input is ready only after a delay, which a launch on any other stream would miss.
        late, stream = torch.zeros_like(x), torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            torch.cuda._sleep(50_000_000)
            late.copy_(x)
            _compare(kernel(late, y).cpu().numpy(), a, b, "on a stream of its own")

        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            result = kernel(x, y)
        x.neg_()
        graph.replay()
        _compare(result.cpu().numpy(), -a, b, "in a graph")


def cupy_arrays(subject: Subject) -> None:
    import cupy

    kernel = heddle.load(subject.bundle)
    for a, b in _draw_problems(subject):
        with cupy.cuda.Stream(non_blocking=True):
            result = cupy.empty((len(a), b.shape[1]), "float32")
            kernel(cupy.asarray(a), cupy.asarray(b), out=result)
            _compare(result.get(), a, b, "on a stream of its own")


def jax_arrays(subject: Subject) -> None:
    # Or JAX takes most of the GPU's memory from the probes that run beside it.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    import jax

    if jax.default_backend() == "cpu":
        raise Absent("this JAX sees no GPU")
    kernel = heddle.load(subject.bundle)
    for a, b in _draw_problems(subject):
        x, y = jax.numpy.asarray(a), jax.numpy.asarray(b)
        _compare(numpy.asarray(kernel(x, y)), a, b, "called directly")
        _compare(numpy.asarray(jax.jit(lambda x, y: -kernel(-x, y))(x, y)), a, b, "under jit")
