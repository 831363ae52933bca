"""Values that a kernel could not deliver, and the errors that name them."""

import contextlib
import operator
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import NamedTuple

from syclops._arrays.axes import Shape, format_index, unravel
from syclops._arrays.dtypes import DType
from syclops._backend.launch import Faults
from syclops._kernel.declarations import Fault

FAULT_KINDS = 8  # a fault's code is its position times this, plus its kind

_chunk_origin: ContextVar[Shape | None] = ContextVar("chunk_origin", default=None)


@contextlib.contextmanager
def inside_chunk(origin: Shape) -> Iterator[None]:
    """Makes errors give indices in a Dask array, of which the call sees a chunk from `origin`."""
    token = _chunk_origin.set(origin)
    try:
        yield
    finally:
        _chunk_origin.reset(token)


class Failure(NamedTuple):
    """The first value in C order that failed, and how many did."""

    kind: Fault
    where: Shape
    total: int

    @classmethod
    def of(cls, faults: Faults, shape: Shape) -> "Failure":
        position, kind = divmod(faults.first, FAULT_KINDS)
        return cls(Fault(kind), unravel(position, shape), faults.total)


class Explanation(NamedTuple):
    """How an operation words its faults. `subject` names the value, perhaps by its index."""

    subject: str | Callable[[Shape], str] = "the result"
    range_remedy: str = ""
    rounding_remedy: str = ""

    def error(self, failure: Failure, dtype: DType) -> Exception:
        kind, problem, remedy = self._wording(failure.kind, dtype)
        origin = _chunk_origin.get()
        index = tuple(map(operator.add, failure.where, origin)) if origin else failure.where
        subject = self.subject if isinstance(self.subject, str) else self.subject(failure.where)
        place = f" at index {format_index(index)}" if index else ""
        values = "1 value" if failure.total == 1 else f"{failure.total} values"
        message = f"{subject}{place} {problem} ({values} in {'its chunk' if origin else 'all'})"
        return kind(f"{message}; {remedy}" if remedy else message)

    def _wording(self, fault: Fault, dtype: DType) -> tuple[type[Exception], str, str]:
        """The kind of error, the problem, and its remedy."""
        match fault:
            case Fault.OUT_OF_RANGE:
                return OverflowError, f"does not fit {dtype}", self.range_remedy
            case Fault.INEXACT:
                return ValueError, f"would be rounded in {dtype}", self.rounding_remedy
            case Fault.NOT_A_NUMBER:
                return ValueError, f"is NaN, which {dtype} lacks", self.range_remedy
            case Fault.EMPTY:
                return ValueError, "is undefined: there are no elements, or all are excluded", ""
            case Fault.UNDECIDED:
                return ArithmeticError, f"is too near a tie of {dtype} to be rounded", ""
        raise AssertionError(f"a skeleton should have explained {fault.name} itself")

    def check(self, faults: Faults, shape: Shape, dtype: DType) -> None:
        if faults.total:
            raise self.error(Failure.of(faults, shape), dtype)


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
