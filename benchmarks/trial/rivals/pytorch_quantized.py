"""The rows of quantized.tsv in PyTorch: in f64 to judge by, and the plain products that are their
baselines."""

from functools import cache, partial
from itertools import pairwise
from typing import Any

import torch

from trial.quantized import FP8, Quantized
from trial.rivals.timing import Call, Exact

DTYPES = {"f16": "float16", "bf16": "bfloat16", FP8: "float8_e4m3fn"}


def _compute_int4(row: Quantized, x: Any, words: Any, scales: Any) -> Any:
    codes = torch.stack([words.long() & 15, words.long() >> 4 & 15], -1).flatten(1)
    return x @ ((codes - 8) * scales.repeat_interleave(row.block, 1)).T


def _compute_fp8_blocks(row: Quantized, x: Any, w: Any, x_scales: Any, w_scales: Any) -> Any:
    x = x * x_scales.repeat_interleave(row.block, 1)
    return x @ (w * w_scales.repeat_interleave(row.block, 0).repeat_interleave(row.block, 1)).T


def _compute_experts(row: Quantized, x: Any, w: Any, offsets: Any) -> Any:
    runs = pairwise(offsets.long().tolist())
    return torch.cat([x[start:end] @ w[expert].T for expert, (start, end) in enumerate(runs)])


FUNCTIONS: dict[str, Exact] = {
    "int4": _compute_int4,
    "fp8_blocks": _compute_fp8_blocks,
    "experts": _compute_experts,
}


def get_exact(row: Quantized) -> Exact:
    return partial(FUNCTIONS[row.function], row)


def draw_plain_operands(row: Quantized) -> list[Any]:
    """x, the weights and the result of the baseline."""
    narrow, result = (getattr(torch, DTYPES[each]) for each in (row.product.operands, row.element))
    operands = (torch.randn(rows, row.k, device="cuda").to(narrow) for rows in (row.m, row.n))
    return [*operands, torch.empty(row.m, row.n, device="cuda", dtype=result)]


def list_plain_calls(row: Quantized) -> dict[str, Call]:
    """PyTorch takes a library's first choice of kernel, so each of its libraries races."""

    def multiply(library: str, x: Any, w: Any, out: Any) -> None:
        usual = torch.backends.cuda.preferred_blas_library()
        torch.backends.cuda.preferred_blas_library(library)
        try:
            torch.mm(x, w.T, out=out)
        finally:
            torch.backends.cuda.preferred_blas_library(usual)

    @cache
    def make_scale() -> Any:
        """The first call, which is not timed, makes it."""
        return torch.ones((), device="cuda")

    def multiply_fp8(x: Any, w: Any, out: Any) -> None:
        torch._scaled_mm(x, w.T, make_scale(), make_scale(), out_dtype=out.dtype, out=out)

    plain, light = ("hipBLAS", "hipBLASLt") if torch.version.hip else ("cuBLAS", "cuBLASLt")
    if row.product.operands == FP8:
        return {f"{light} in fp8, with one scale": multiply_fp8}
    return {
        f"{name} on one matrix in {row.element}": partial(multiply, library)
        for name, library in ((light, "cublaslt"), (plain, "cublas"))
    }
