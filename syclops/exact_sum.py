"""A running exact sum, for data that comes in pieces."""

import math
from fractions import Fraction
from typing import Any, Self

from syclops import _accumulator as flags
from syclops._arrays.dtypes import DType, parse_result_dtype
from syclops._arrays.operands import take_masked
from syclops._engine.call import Call
from syclops._engine.reduce import reduce_to_states
from syclops.summation import accumulator_for, total_dtype, total_reduction

_FORMAT = 1


class ExactSum:
    """The exact sum of all that was added, whatever the dtypes, the pieces and their order.

    It can be pickled, so partial sums can travel between workers.
    """

    __module__ = "syclops"  # the name that pickles keep

    def __init__(self) -> None:
        self._total, self._count, self._flags = Fraction(0), 0, 0

    def __repr__(self) -> str:
        return f"<ExactSum of {self._count} terms, about {self.result()}>"

    def add(self, x: Any, *, where: Any = None, device: Any = None) -> Self:
        """Add every element of an array, on the device. Returns this sum."""
        inputs = take_masked(x, where)
        dtype, shape = inputs["x"].dtype, inputs["x"].shape
        call = Call(device, *inputs.values())
        work = total_reduction("sum", (dtype,), total_dtype("sum", dtype), call.device.has_float64)
        views, axes = call.place_all(inputs, shape), tuple(range(len(shape)))
        count, *words = reduce_to_states(call.device, work, views, axes).tolist()
        accumulator = accumulator_for(dtype)
        seen, total = accumulator.read(words)
        return self._include(accumulator.value(total), count, seen if count else 0)

    def merge(self, other: "ExactSum") -> Self:
        """Add all that another sum holds. Returns this sum."""
        if not isinstance(other, ExactSum):
            raise TypeError(f"merge takes an ExactSum, not {type(other).__name__}; use add")
        return self._include(other._total, other._count, other._flags)

    def result(self, dtype: Any = "float64") -> Any:
        """Return the sum so far as a NumPy scalar, rounded once as `sum` rounds it."""
        target = parse_result_dtype(dtype)
        value = self._special_value()
        if target.is_float:
            return target.numpy.type(_nearest(self._total, target) if value is None else value)
        exact = self._total if value is None else value
        if exact != exact:
            raise ValueError(f"the sum is NaN, which {target} lacks")
        if not target.lowest <= exact <= target.highest:
            raise OverflowError(f"the sum, about {self.result()}, does not fit {target}")
        if exact != int(exact):
            raise ValueError(f"the sum, about {self.result()}, would be rounded in {target}")
        return target.numpy.type(int(exact))

    def _include(self, total: Fraction, count: int, seen: int) -> Self:
        self._total, self._count, self._flags = (
            self._total + total,
            self._count + count,
            self._flags | seen,
        )
        return self

    def _special_value(self) -> float | None:
        plus, minus = self._flags & flags.SAW_PLUS_INFINITY, self._flags & flags.SAW_MINUS_INFINITY
        if self._flags & flags.SAW_NAN or (plus and minus):
            return math.nan
        if plus or minus:
            return math.inf if plus else -math.inf
        return -0.0 if self._count and not self._flags & flags.SAW_NOT_MINUS_ZERO else None

    def __getstate__(self) -> tuple[int, ...]:
        return _FORMAT, self._total.numerator, self._total.denominator, self._count, self._flags

    def __setstate__(self, state: tuple[int, ...]) -> None:
        if state[0] != _FORMAT:
            raise ValueError(f"this ExactSum has format {state[0]}; upgrade syclops to read it")
        _, numerator, denominator, self._count, self._flags = state
        self._total = Fraction(numerator, denominator)


def _nearest(value: Fraction, dtype: DType) -> float:
    """The denominator is a power of two."""
    top = abs(value.numerator).bit_length() - value.denominator.bit_length() + 1
    unit = Fraction(2) ** max(top - dtype.digits, dtype.unit_exponent)
    magnitude = round(abs(value) / unit) * unit
    return (-1 if value < 0 else 1) * (math.inf if magnitude > dtype.highest else float(magnitude))
