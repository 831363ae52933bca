"""syclops's array functions again, one element at a time in Python integers and fractions.

It is slow, so that it can be obviously right. It shares no code with syclops and loads no SYCL.
"""

from host_ref._abs_diff import abs_diff

__all__ = ["abs_diff"]
