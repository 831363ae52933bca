"""Saved tensors, read lazily. No code in a file is ever run."""

from syclops.files.errors import FileError
from syclops.files.loading import load

__all__ = ["FileError", "load"]
