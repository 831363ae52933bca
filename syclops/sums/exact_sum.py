"""A running exact sum, for data that comes in pieces."""

import math
import threading
from fractions import Fraction
from typing import NamedTuple, Self

from syclops._accumulators.sums import Saw, read_sum
from syclops._arrays.dtypes import FLOAT64, DType, parse_dtype
from syclops._arrays.operands import take_masked
from syclops._arrays.rounding import decode, round_to_bits, to_scalar
from syclops._docstrings import described
from syclops._skeletons.call import Call
from syclops._skeletons.pieces import each_part
from syclops._skeletons.reduce import reduce_all
from syclops.sums.operations import statistic
from syclops.typing import (
    ArrayInput,
    DeviceChoice,
    DTypeInput,
    Scalar,
)

_FORMAT = 1
_including = threading.Lock()


class _Terms(NamedTuple):
    """Replaced whole, so that a reader needs no lock."""

    total: Fraction = Fraction(0)
    number: int = 0
    seen: int = 0

    def special_value(self) -> float | None:
        plus, minus = self.seen & Saw.PLUS_INFINITY, self.seen & Saw.MINUS_INFINITY
        if self.seen & Saw.NAN or (plus and minus):
            return math.nan
        if plus or minus:
            return math.inf if plus else -math.inf
        return -0.0 if self.number and not self.seen & Saw.NOT_MINUS_ZERO else None


def _as_float(terms: _Terms, target: DType) -> Scalar:
    special = terms.special_value()
    if special is None:
        bits = round_to_bits(terms.total, target)
        if math.isnan(decode(bits, target)):  # it is beyond a dtype that has no infinity
            raise _does_not_fit(terms, target)
        return to_scalar(bits, target)
    if math.isinf(special) and not target.has_infinity:
        raise _does_not_fit(terms, target)
    scalar: Scalar = target.numpy.type(special)
    return scalar


def _as_integer(terms: _Terms, target: DType) -> Scalar:
    special = terms.special_value()
    if special is not None and math.isnan(special):
        raise ValueError(f"the sum is NaN, which {target} lacks")
    value = terms.total if special is None else special
    if not target.lowest <= value <= target.highest:
        raise _does_not_fit(terms, target)
    if value != int(value):
        about = _as_float(terms, FLOAT64)
        raise ValueError(f"the sum, about {about}, would be rounded in {target}")
    return to_scalar(int(value) % 2**target.bits, target)


def _does_not_fit(terms: _Terms, target: DType) -> OverflowError:
    return OverflowError(f"the sum, about {_as_float(terms, FLOAT64)}, does not fit {target}")


class ExactSum:
    """The exact sum of all that was added, whatever the dtypes, the pieces and their order.

    Threads may share one. It can be pickled, so partial sums can travel between workers.
    """

    __module__ = "syclops"  # the name that pickles keep

    def __init__(self) -> None:
        self._terms = _Terms()

    def __repr__(self) -> str:
        return f"<ExactSum of {self._terms.number} terms, about {self.result()}>"

    @described()
    def add(
        self, x: ArrayInput, *, where: ArrayInput | None = None, device: DeviceChoice = None
    ) -> Self:
        """Add every element of an array, on the device. Returns this sum.

        Args:
            x: A NumPy or dpnp array, a torch tensor, a number or a list of numbers.

        Examples:
            >>> syclops.ExactSum().add([1e20, 1.0]).add(-1e20).result()
            np.float64(1.0)
        """
        inputs = take_masked(x, where)
        call = Call(device, *inputs.values())
        work = statistic("sum", (inputs["x"].dtype,), None, call.device.has_float64)
        # The parts are gathered apart, so that a failure midway adds nothing.
        added = ExactSum()
        for part in each_part(call.device, inputs):
            state = reduce_all(call.device, work, call.place_all(part, part["x"].shape)).state
            count = state["count"]["value"]
            flags = state["total"]["flags"] if count else 0
            added._include(read_sum(work.operation, state, "total"), count, flags)
        return self.merge(added)

    def merge(self, other: "ExactSum") -> Self:
        """Add all that another sum holds. Returns this sum.

        Args:
            other: It is left as it is.
        """
        if not isinstance(other, ExactSum):
            raise TypeError(f"merge takes an ExactSum, not {type(other).__name__}; use add")
        return self._include(*other._terms)

    def result(self, dtype: DTypeInput = "float64") -> Scalar:
        """Return the sum so far as a NumPy scalar, rounded once as `sum` rounds it.

        Args:
            dtype: The dtype to round to. An integer one must hold the sum exactly.
        """
        target = parse_dtype(dtype)
        return (
            _as_float(self._terms, target) if target.is_float else _as_integer(self._terms, target)
        )

    def finite_total(self) -> Fraction:
        """Return the exact sum of the finite terms."""
        return self._terms.total

    def _include(self, total: Fraction, number: int, seen: int) -> Self:
        with _including:
            before = self._terms
            self._terms = _Terms(before.total + total, before.number + number, before.seen | seen)
        return self

    def __getstate__(self) -> tuple[int, ...]:
        total, number, seen = self._terms
        return _FORMAT, total.numerator, total.denominator, number, seen

    def __setstate__(self, state: tuple[int, ...]) -> None:
        if state[0] != _FORMAT:
            raise ValueError(f"this ExactSum has format {state[0]}; upgrade syclops to read it")
        _, numerator, denominator, number, seen = state
        self._terms = _Terms(Fraction(numerator, denominator), number, seen)
