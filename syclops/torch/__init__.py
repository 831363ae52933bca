"""Finding the first bad layer of a port. torch runs the reference, and our kernels judge."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError("syclops.torch needs torch: pip install torch") from error

from syclops.torch.functions import compare_graph, compare_modules
from syclops.torch.watchers.hooks import record

__all__ = ["compare_graph", "compare_modules", "record"]
