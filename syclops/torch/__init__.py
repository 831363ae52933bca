"""Finding the first bad layer of a torch model. torch runs the models, and our kernels judge."""

try:
    import torch  # noqa: F401
except ImportError as error:
    raise ImportError("syclops.torch needs torch: pip install torch") from error

from syclops.torch.modules import compare_modules
from syclops.torch.recording import record

__all__ = ["compare_modules", "record"]
