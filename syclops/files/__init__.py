"""Saved tensors, read lazily. No code in a file is ever run."""

from syclops.files.loading import load
from syclops.files.tensors import FileError

__all__ = ["FileError", "load"]
