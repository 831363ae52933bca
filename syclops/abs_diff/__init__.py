"""The absolute difference, without wrapping and rounded at most once."""

from syclops.abs_diff.function import abs_diff

__all__ = ["abs_diff"]
