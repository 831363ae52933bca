"""How far an honest implementation of each operation may err, and why.

The bounds are worst cases for any order of summation, so that a plain loop is never accused. They
are loose for long rows. There the inputs make up for it, with whole numbers and heavy tails. Only
a mean counts on chance, since a one-pass variance would hide behind its worst case.
"""

import functools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import normalise_axes
from syclops.checking.answers.expected import Allowance, Arithmetic, finite_size

Floats: TypeAlias = NDArray[np.float64]


class Facts(NamedTuple):
    operands: Mapping[str, Floats]
    options: Mapping[str, Any]
    exact: Floats
    arithmetic: Arithmetic
    # The same operation, on operands that have each been put through a function.
    again: Callable[[Callable[[Floats], Any]], Floats]

    def ulps(self, count: float) -> Floats:
        """An ulp is at most two roundoffs."""
        arithmetic = self.arithmetic
        return count * (2 * arithmetic.roundoff * np.abs(self.exact) + arithmetic.step_at_zero)


Bound: TypeAlias = Callable[[Facts], Allowance]


def one_rounding(facts: Facts) -> Allowance:
    """A single subtraction is correctly rounded on any device."""
    return Allowance()


def sum_of_terms(facts: Facts) -> Allowance:
    """No term passes through more roundings than there are terms, and each costs a roundoff.

    Whole numbers are summed exactly for as long as the arithmetic holds every integer.
    """
    arithmetic = facts.arithmetic
    terms = facts.again(lambda values: values != 0)
    total = facts.again(finite_size)
    has_products = len(facts.operands) > 1
    underflow = max(arithmetic.underflow, arithmetic.step_at_zero) if has_products else 0
    error = terms * (arithmetic.roundoff * total + underflow)
    if all(np.array_equal(values, np.rint(values)) for values in facts.operands.values()):
        error = np.where(total * arithmetic.roundoff < 1, 0, error)
    size = total / np.sqrt(np.maximum(terms, 1))
    return Allowance(error, size, may_overflow=total + error > arithmetic.largest)


class _Rows:
    """The rows of `x`, with zeros for what is excluded or not finite."""

    def __init__(self, facts: Facts):
        self.arithmetic = facts.arithmetic
        self._result_shape = facts.exact.shape
        self.given = facts.operands["x"]
        self.axes = normalise_axes(facts.options["axis"], self.given.ndim)
        where = facts.options.get("where")
        self.included = np.broadcast_to(True if where is None else where, self.given.shape)
        self.x = np.where(self.included & np.isfinite(self.given), self.given, 0)
        self.count = self.total(self.included)

    def total(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.sum(values, self.axes, np.float64, keepdims=True))

    def mean(self, values: Floats) -> Floats:
        return self.total(values / np.maximum(self.count, 1))

    def has(self, value: float) -> NDArray[np.bool_]:
        return self.total(self.included & (self.given == value)) > 0

    def has_nan(self) -> NDArray[np.bool_]:
        return self.total(self.included & np.isnan(self.given)) > 0

    def as_result(self, for_each_row: NDArray[Any]) -> NDArray[Any]:
        return for_each_row.reshape(self._result_shape)

    @functools.cached_property
    def is_varied(self) -> NDArray[np.bool_]:
        """Whether a row's terms differ by more than the last place of their total.

        The roundings of their sum then fall either way at random.
        """
        if self.x.size < 64 or not self.axes or np.unique(self.x).size < self.count.max() / 4:
            return np.zeros(self.count.shape, bool)
        last_place = 2 * self.arithmetic.roundoff * self.total(np.abs(self.x))
        steps = np.abs(self.x - np.roll(self.x, 1, self.axes[-1]))
        # Sorted terms differ little from their neighbours, and round alike for long stretches.
        spread = self.mean(np.abs(self.centred()))
        return self.mean(steps > np.maximum(last_place, spread / 4)) > 0.6

    @functools.cached_property
    def error_of_mean(self) -> Floats:
        """A sum's, and two more roundings to divide it. Each term may be divided first.

        For varied terms, three times the root of their number is nine standard deviations.
        """
        roundings = np.minimum(self.count, np.where(self.is_varied, 3 * self.count**0.5, np.inf))
        relative: Floats = (roundings + 2) * self.arithmetic.roundoff
        return relative * self.mean(np.abs(self.x)) + self.count * self.arithmetic.step_at_zero

    def centred(self) -> Floats:
        return np.where(self.included, self.x - self.mean(self.x), 0)

    def error_of_variance(self, variance: Floats) -> Floats:
        """For two passes, or Welford's one: the mean's error shifts each deviation.

        The mean of squares less the squared mean errs by far more, if the data is far from zero.
        """
        shift = self.error_of_mean
        own = (self.count + 8) * self.arithmetic.roundoff * variance
        # In Welford's method each deviation meets another shift. Varied ones cancel.
        share = np.where(self.is_varied, np.minimum(3 / self.count**0.5, 1), 1)
        crossed: Floats = 2 * share * shift * np.sqrt(variance)
        return own + crossed + shift**2 + 2 * self.arithmetic.underflow

    def squares_overflow(self) -> NDArray[np.bool_]:
        """A deviation is at most twice the largest value."""
        return 4 * self.total(self.x**2) > self.arithmetic.largest


def mean(facts: Facts) -> Allowance:
    rows = _Rows(facts)
    sizes = np.abs(rows.x)
    size = rows.mean(sizes) / np.sqrt(np.maximum(rows.count, 1))
    overflows = 2 * rows.total(sizes) > facts.arithmetic.largest
    error = rows.as_result(rows.error_of_mean)
    return Allowance(error, rows.as_result(size), may_overflow=rows.as_result(overflows))


def variance(facts: Facts) -> Allowance:
    rows = _Rows(facts)
    divisor = rows.count - facts.options["correction"]
    error = rows.error_of_variance(rows.mean(rows.centred() ** 2)) * rows.count / divisor
    # With no more terms than the correction, dividing by zero gives NaN or an infinity.
    overflows = rows.squares_overflow() | (divisor <= 0)
    return Allowance(rows.as_result(error) + facts.ulps(1), may_overflow=rows.as_result(overflows))


def _error_of_root(root: Floats, error_of_square: Floats) -> Floats:
    return np.asarray(np.fmin(error_of_square / root, np.sqrt(error_of_square)))


def deviation(facts: Facts) -> Allowance:
    of_variance = variance(facts._replace(exact=np.zeros_like(facts.exact)))
    error = _error_of_root(facts.exact, of_variance.error) + facts.ulps(4)
    return of_variance._replace(error=error)


def norm(facts: Facts, roundings_before: int = 0) -> Allowance:
    """A sum of positive terms. For ord=2 they are squares, which may underflow or overflow."""
    rows, arithmetic, order = _Rows(facts), facts.arithmetic, facts.options["ord"]
    count = rows.as_result(rows.count) + roundings_before
    if order == np.inf:
        return Allowance()
    error = count * arithmetic.roundoff * facts.exact
    if order == 1:
        return Allowance(error)
    error += facts.ulps(4) + _error_of_root(facts.exact, count * arithmetic.underflow)
    return Allowance(error, may_overflow=2 * facts.exact > np.sqrt(arithmetic.largest))


def distance(facts: Facts) -> Allowance:
    """The norm of differences that have each been rounded once."""
    differences = np.asarray(facts.operands["x"] - facts.operands["y"])
    return norm(facts._replace(operands={"x": differences}), roundings_before=1)


def library_function(ulps: int) -> Bound:
    """What OpenCL allows its function, or the 4 ulps of NumPy's and oneMKL's vector code."""
    return lambda facts: Allowance(facts.ulps(ulps))


def sigmoid(facts: Facts) -> Allowance:
    """An exp, a sum and a division. Where exp(-x) overflows, a subnormal result becomes zero."""
    return Allowance(facts.ulps(8) + facts.arithmetic.underflow)


def silu(facts: Facts) -> Allowance:
    """x times a sigmoid. At -inf that is an infinity times zero."""
    x = facts.operands["x"]
    lost = np.minimum(np.abs(x), 1000) * facts.arithmetic.underflow
    return Allowance(facts.ulps(9) + lost, may_overflow=x == -np.inf)


def gated(facts: Facts) -> Allowance:
    """x times a gate between 0 and 1, such as (1 + erf) / 2.

    For a negative x the gate is what is left of a cancellation. So its error is absolute: up to
    16 ulps of erf, and three roundings. Below -10 it is simply zero. x may be multiplied by 2 or 6
    before it is divided.
    """
    x, arithmetic = facts.operands["x"], facts.arithmetic
    size = np.where(x < -10, 0, np.abs(x))
    error = np.where(x < -10, np.abs(facts.exact), 20 * arithmetic.roundoff * size + facts.ulps(2))
    overflows = (np.isfinite(x) & (6 * x > arithmetic.largest)) | (x == -np.inf)
    return Allowance(error, size, may_overflow=overflows)


def _roundoffs_in_total(rows: _Rows) -> Floats:
    """In a row's sum of exponentials. An online softmax rescales it at each step too."""
    return 2 * rows.count + 32


def softmax(facts: Facts) -> Allowance:
    """The maximum is taken off. The difference is rounded, and exp magnifies that by its size.

    With +inf in a row, that difference is NaN. A NaN spreads even to the elements that are masked.
    """
    rows, arithmetic = _Rows(facts), facts.arithmetic
    # No difference is larger than its result's logarithm.
    difference = -np.log(np.maximum(facts.exact, np.finfo(np.float64).smallest_subnormal))
    roundoffs = 3 * difference + _roundoffs_in_total(rows)
    error = roundoffs * arithmetic.roundoff * facts.exact + arithmetic.underflow + facts.ulps(1)
    return Allowance(error, may_overflow=rows.has_nan(), is_excused=rows.has(np.inf))


def log_softmax(facts: Facts) -> Allowance:
    """The relative error of the row's total is an absolute error of its logarithm."""
    rows = _Rows(facts)
    error = _roundoffs_in_total(rows) * facts.arithmetic.roundoff + facts.ulps(2)
    return Allowance(error, size=1, may_overflow=rows.has_nan(), is_excused=rows.has(np.inf))


def logsumexp(facts: Facts) -> Allowance:
    """As log_softmax; or each term is added to a running logarithm, which is rounded each time.

    Taking off an infinite maximum gives NaN.
    """
    rows = _Rows(facts)
    error = rows.as_result(_roundoffs_in_total(rows)) * facts.arithmetic.roundoff
    error += facts.ulps(2) + rows.as_result(rows.count) * facts.ulps(0.5)
    return Allowance(error, size=1, may_overflow=np.isinf(facts.exact))


def layer_norm(facts: Facts) -> Allowance:
    rows = _Rows(facts)
    centred = rows.centred()
    mean_square = rows.mean(centred**2)
    # Some take off the mean after scaling, which rounds x at its full size.
    shift = rows.error_of_mean + 4 * facts.arithmetic.roundoff * np.abs(rows.x)
    return _normalised(facts, rows, centred, shift, rows.error_of_variance(mean_square))


def rms_norm(facts: Facts) -> Allowance:
    rows, arithmetic = _Rows(facts), facts.arithmetic
    error = (rows.count + 8) * arithmetic.roundoff * rows.mean(rows.x**2)
    return _normalised(facts, rows, rows.x, 0, error + 2 * arithmetic.underflow)


def _normalised(
    facts: Facts, rows: _Rows, numerator: Floats, shift: Any, error_of_mean_square: Floats
) -> Allowance:
    """Both the numerator and the scale may be at the far end of their errors.

    Squares that overflow make the scale zero, which leaves a finite result that is wrong.
    """
    arithmetic, eps = facts.arithmetic, facts.options["eps"]
    weight, bias = (_along_rows(facts, rows, *each) for each in (("weight", 1), ("bias", 0)))
    mean_square = rows.mean(numerator**2)
    scale = 1 / np.sqrt(mean_square + eps)
    greatest_scale = 1 / np.sqrt(np.maximum(mean_square - error_of_mean_square, 0) + eps)
    least_scale = 1 / np.sqrt(mean_square + error_of_mean_square + eps)
    size = np.abs(numerator) * scale
    error_of_scale = np.maximum(greatest_scale - scale, scale - least_scale)
    error = shift * greatest_scale + np.abs(numerator) * error_of_scale
    error = weight * (error + 16 * arithmetic.roundoff * size) + 2 * arithmetic.roundoff * bias
    error += arithmetic.underflow * (1 + weight) * (1 + scale) * (1 + np.abs(rows.x))
    largest_product = np.maximum(np.abs(rows.x), 1) * np.maximum(scale, 1) * np.maximum(weight, 1)
    overflows = 4 * largest_product + bias > arithmetic.largest
    excused = rows.squares_overflow() | np.isinf(greatest_scale)
    return Allowance(error, weight * np.minimum(rows.mean(size), 1), overflows, excused)


def _along_rows(facts: Facts, rows: _Rows, name: str, default: int) -> Floats:
    """The sizes of a weight or a bias, in a shape that broadcasts to x."""
    sizes = np.abs(facts.operands.get(name, np.float64(default)))
    shape = rows.x.shape
    if sizes.shape == tuple(shape[axis] for axis in rows.axes):
        return sizes.reshape([n if axis in rows.axes else 1 for axis, n in enumerate(shape)])
    return np.asarray(sizes)
