"""A kernel as a PyTorch operator, which `torch.compile` traces and a CUDA graph can capture."""

from __future__ import annotations

import ast
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch

from heddle._errors import ArgumentError
from heddle._kernel import Kernel
from heddle._packing import find_shape, pack_shape
from heddle._signature import Parameter, check_dtype, count_per_byte, get_array_dtype, refuse

Sizes = dict[int | str, Any]
"""The value of each dynamic size, by its name: an int or a `torch.SymInt`."""


def custom_op(kernel: Kernel, name: str, *, tensor_scalars: bool = False) -> Any:
    """Registers a kernel as `torch.ops.NAMESPACE.NAME`, and gives the operator.

    It takes the kernel's inputs, gives its results, and mutates the memrefs that it writes. It has
    no gradient until its `register_autograd` is given one.

    Args:
        kernel: From `heddle.compile` or `heddle.load`.
        name: "NAMESPACE::NAME", or a name alone for the namespace `heddle`.
        tensor_scalars: Whether scalar inputs are tensors of rank 0, instead of Python numbers.
    """
    if not isinstance(kernel, Kernel):
        raise TypeError(
            f"the kernel must be from heddle.compile or heddle.load, but is {type(kernel).__name__}"
        )
    parts = name.split("::")
    if len(parts) > 2 or not all(part.isascii() and part.isidentifier() for part in parts):
        raise ValueError(f"the name must be like 'matmul' or 'mine::matmul', but is {name!r}")
    if not kernel.inputs:
        raise ArgumentError(f"{kernel!r} has no input from which an operator could take its device")

    # Without any tensor, PyTorch would not know the device.
    takes_numbers = not tensor_scalars and not all(map(_is_scalar, kernel.inputs))
    arguments = ", ".join(
        f"{_get_schema_type(parameter, i, takes_numbers)} arg{i}"
        for i, parameter in enumerate(kernel.inputs)
    )
    results = ", ".join("Tensor" for _ in kernel.results)

    def run(*inputs: Any) -> Any:
        return kernel(*inputs)

    op = torch.library.custom_op(
        name if len(parts) == 2 else f"heddle::{name}",
        run,
        mutates_args=[f"arg{i}" for i, parameter in enumerate(kernel.inputs) if parameter.written],
        schema=f"({arguments}) -> ({results})",
    )
    op.register_fake(lambda *inputs: _make_empty_results(kernel, inputs))
    return op


def _is_scalar(parameter: Parameter) -> bool:
    return not parameter.shape and not parameter.written and count_per_byte(parameter) == 1


def _get_schema_type(parameter: Parameter, position: int, takes_numbers: bool) -> str:
    if parameter.written:
        return f"Tensor(a{position}!)"
    if not takes_numbers or not _is_scalar(parameter):
        return "Tensor"
    if parameter.dtype == "bool":
        return "bool"
    return "float" if "float" in parameter.dtype else "SymInt"


def _make_empty_results(kernel: Kernel, inputs: Sequence[Any]) -> Any:
    """What a call would give, for tensors that have no data and perhaps symbolic sizes."""
    tensors = [
        pair
        for pair in zip(kernel.inputs, inputs, strict=True)
        if isinstance(pair[1], torch.Tensor)
    ]
    sizes = _bind_sizes(tensors)
    results = [
        tensors[0][1].new_empty(
            pack_shape(result, [_evaluate(size, sizes) for size in result.shape]),
            dtype=getattr(torch, get_array_dtype(result)),
        )
        for result in kernel.results
    ]
    return results[0] if len(results) == 1 else tuple(results) or None


def _bind_sizes(tensors: Sequence[tuple[Parameter, Any]]) -> Sizes:
    """Reads the dynamic sizes off the inputs, and tells PyTorch which of them must be equal."""
    sizes: Sizes = {}
    # The bytes of a packed input say less than the other inputs do, so they come last.
    for parameter, tensor in sorted(tensors, key=lambda pair: count_per_byte(pair[0])):
        check_dtype(parameter, str(tensor.dtype).removeprefix("torch."))
        shape = tensor.shape
        if count_per_byte(parameter) > 1:
            shape = find_shape(parameter, shape, sizes)
        if len(shape) != len(parameter.shape):
            raise refuse(parameter, _describe_misfit(parameter.shape, shape))
        for size, value in zip(parameter.shape, shape, strict=True):
            if isinstance(size, str):
                sizes.setdefault(size, value)

    for parameter, tensor in tensors:
        if count_per_byte(parameter) == 1:
            _check_shape(parameter, tensor.shape, sizes)
    return sizes


def _describe_misfit(needed: Sequence[object], found: Sequence[object]) -> str:
    return f"must have the shape [{', '.join(map(str, needed))}], but has {list(found)}"


def _check_shape(parameter: Parameter, shape: Sequence[Any], sizes: Sizes) -> None:
    needed = [_evaluate(size, sizes) for size in parameter.shape]
    for wanted, found in zip(needed, shape, strict=True):
        torch._check(
            wanted == found, lambda: str(refuse(parameter, _describe_misfit(needed, shape)))
        )


def _at_most(left: Any, right: Any) -> Any:
    """1 or 0. A comparison would make PyTorch compile again for each of its outcomes."""
    return torch.sym_min(torch.sym_max(right - left + 1, 0), 1)


# The operators of a manifest's expressions, by their class or name in Python's syntax tree.
_OPERATORS: dict[object, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.LtE: _at_most,
    ast.Eq: lambda left, right: _at_most(left, right) * _at_most(right, left),
    "floordiv": operator.floordiv,
    "ceildiv": lambda left, right: -(-left // right),
    "mod": operator.mod,
    "min": torch.sym_min,
    "max": torch.sym_max,
}


def _evaluate(size: int | str, sizes: Sizes) -> Any:
    """A size of a `Parameter`. Its expressions are also valid Python, so `ast` parses them."""

    def visit(node: ast.expr) -> Any:
        if isinstance(node, ast.BinOp):
            return _OPERATORS[type(node.op)](visit(node.left), visit(node.right))
        if isinstance(node, ast.Compare):
            return _OPERATORS[type(node.ops[0])](visit(node.left), visit(node.comparators[0]))
        if isinstance(node, ast.Call):
            return _OPERATORS[ast.unparse(node.func)](*map(visit, node.args))
        if isinstance(node, (ast.Constant, ast.UnaryOp)):
            return ast.literal_eval(node)
        return sizes[ast.unparse(node)]

    return size if isinstance(size, int) else visit(ast.parse(size, mode="eval").body)
