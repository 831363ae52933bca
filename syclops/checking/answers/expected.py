"""What a reference says of one trial."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType
from syclops.checking.inputs.space import Space
from syclops.checking.inputs.trials import Trial, Values


class Arithmetic(NamedTuple):
    """What an honest function computes in: float32, or float64 for a float64 result."""

    dtype: DType
    is_usual: bool

    @classmethod
    def for_result(cls, result: DType, *, is_usual: bool) -> "Arithmetic":
        return cls(FLOAT64 if result is FLOAT64 else FLOAT32, is_usual)

    @property
    def roundoff(self) -> float:
        return roundoff(self.dtype)

    @property
    def step_at_zero(self) -> float:
        return math.ldexp(1, self.dtype.unit_exponent)

    @property
    def underflow(self) -> float:
        """What a product or a quotient may lose, if underflow is excused."""
        return least_normal(self.dtype) if self.is_usual else 0

    @property
    def largest(self) -> float:
        return float(self.dtype.highest)


def roundoff(dtype: DType) -> float:
    """The largest relative error of one rounding."""
    return 2.0**-dtype.digits


def least_normal(dtype: DType) -> float:
    return math.ldexp(1, dtype.unit_exponent + dtype.fraction_bits)


def finite_size(values: NDArray[Any]) -> NDArray[Any]:
    """Zero for an infinity or a NaN."""
    return np.where(np.isfinite(values), np.abs(values), 0)


class Allowance(NamedTuple):
    """How far each result may be from the exact one. The fields broadcast to the result."""

    error: Any = 0.0  # before the result's last rounding
    # The size of a result whose terms do not cancel. An error near that is gross.
    size: Any = 0.0
    # Only the usual domain grants these two.
    may_overflow: Any = False  # any infinity or NaN is accepted
    is_excused: Any = False  # anything is
    # A result that is so many times outside it can be convicted without those that follow.
    margin: int | None = None
    is_saturated: Any = False  # no infinity is accepted, though the error may reach one


class Exactly(NamedTuple):
    values: NDArray[Any]
    alternatives: Callable[[], Iterable[NDArray[Any]]] = tuple  # each element may be any of these
    rtol: Any = 0  # where the reference itself had to round


class Roughly(NamedTuple):
    values: NDArray[Any]  # float64
    dtype: DType | None  # of the result. For integer operands the function chooses.
    # The verdict is that of the last. Each is at least as wide as the one before, and costs more.
    allowances: Callable[[Arithmetic], Iterator[Allowance]]
    baseline: NDArray[Any] | None = None


class RefusalError(Exception):
    """The reference raised `cause`."""

    def __init__(self, cause: Exception):
        super().__init__(f"{type(cause).__name__}: {cause}")
        self.cause = cause


class Reference(Protocol):
    """Both methods raise RefusalError where the function must raise too."""

    name: str
    runs: int  # so far; a measure of effort that does not depend on the clock

    def answer(self, values: Values) -> NDArray[Any]: ...

    def expect(self, trial: Trial, space: Space) -> Exactly | Roughly | None:
        """None if the trial's shapes are not for this function."""
