"""Heddle in PyTorch: an exporter, operators, and what `torch.compile(backend="heddle")` made.

>>> fast = torch.compile(model, backend="heddle")
>>> y = fast(x)
>>> print(heddle.torch.report())
"""

from heddle.torch._custom_op import custom_op
from heddle.torch._export import export
from heddle.torch._report import report

__all__ = ["custom_op", "export", "report"]
