"""Heddle in PyTorch: an exporter, operators, and what `torch.compile(backend="heddle")` made.

>>> fast = torch.compile(model, backend="heddle")
>>> y = fast(x)
>>> print(heddle.torch.report())
"""

from heddle.torch._export import export
from heddle.torch._report import report

__all__ = ["export", "report"]
