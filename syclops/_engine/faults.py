"""Values that a kernel could not deliver, and the errors that name them."""

import contextlib
import operator
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, format_index, unravel
from syclops._arrays.dtypes import DType
from syclops._engine import memory
from syclops._engine.devices import Device
from syclops._engine.memory import View

# As in number.cl.
OUT_OF_RANGE, INEXACT, NOT_A_NUMBER, EMPTY = range(1, 5)
ROUNDINGS = ("exact", "nearest", "trunc", "floor", "ceil")
OVERFLOWS = ("raise", "saturate", "wrap", "infinity")
_KINDS = 8

_chunk_origin: ContextVar[Shape | None] = ContextVar("chunk_origin", default=None)


@contextlib.contextmanager
def inside_chunk(origin: Shape) -> Iterator[None]:
    """Makes errors give indices in a larger array, of which the call sees a chunk from `origin`."""
    token = _chunk_origin.set(origin)
    try:
        yield
    finally:
        _chunk_origin.reset(token)


class Fault(NamedTuple):
    """The first value in C order that failed, and how many did."""

    kind: int
    where: Shape
    total: int


def new_report(device: Device) -> View:
    return memory.send(device, np.array([2**63 - 1, 0], np.int64))


def read_report(report: View, shape: Shape) -> Fault | None:
    return parse_report(memory.fetch(report), shape)


def parse_report(words: NDArray[np.int64], shape: Shape) -> Fault | None:
    first, total = words.tolist()
    return Fault(first % _KINDS, unravel(first // _KINDS, shape), total) if total else None


class Explanation(NamedTuple):
    """How an operation words its faults: `subject` names the value at an index."""

    subject: Callable[[Shape], str]
    dtype: DType
    range_remedy: str = ""
    rounding_remedy: str = ""

    def error(self, fault: Fault) -> Exception:
        kind, problem, remedy = {
            OUT_OF_RANGE: (OverflowError, f"does not fit {self.dtype}", self.range_remedy),
            INEXACT: (ValueError, f"would be rounded in {self.dtype}", self.rounding_remedy),
            NOT_A_NUMBER: (ValueError, f"is NaN, which {self.dtype} lacks", self.range_remedy),
            EMPTY: (ValueError, "is undefined: there are no elements, or all are excluded", ""),
        }[fault.kind]
        origin = _chunk_origin.get()
        index = tuple(map(operator.add, fault.where, origin)) if origin else fault.where
        place = f" at index {format_index(index)}" if index else ""
        count = (
            f"{fault.total} value{'s' * (fault.total != 1)} in {'its chunk' if origin else 'all'}"
        )
        message = f"{self.subject(fault.where)}{place} {problem} ({count})"
        error: Exception = kind(f"{message}; {remedy}" if remedy else message)
        return error


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def conversion_defines(rounding: str, overflow: str) -> tuple[tuple[str, int], ...]:
    """The defines that tell a kernel how to turn an exact value into its result dtype."""
    return ("ROUNDING", ROUNDINGS.index(rounding)), ("OVERFLOW", OVERFLOWS.index(overflow))
