"""The user's own plain function as the reference.

Nothing is known of it, so its bound is measured. The inputs are nudged by a unit or two in their
last place. How far the float64 results then move says how sensitive each one is, and the runs in
the tested dtype, which are the baseline, say how much the plain code errs there.
"""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType, dtype_of
from syclops.checking.answers.expected import (
    Allowance,
    Arithmetic,
    Exactly,
    RefusalError,
    Roughly,
    roundoff,
)
from syclops.checking.inputs.domains import in_dtype
from syclops.checking.inputs.space import Space
from syclops.checking.inputs.trials import Trial, Values
from syclops.checking.libraries import Library, to_numpy

LARGEST_INTEGER = 2**53  # float64 holds none beyond it for sure
_TIMES_THE_BASELINE = 4
_MOST_NUDGES, _FEWEST_NUDGES, _NUDGED_ELEMENTS = 24, 4, 2**16
# A plain formula such as log(1 + exp(x)) loses this much even in float64.
_REFERENCE_ERROR = 2.0**-46


class OwnReference:
    def __init__(
        self, like: Callable[..., Any], name: str, library: Library, dtype: DType, is_usual: bool
    ):
        self.name = name
        self.library = library
        self._like = like
        self._dtype = dtype
        self._is_usual = is_usual

    def answer(self, values: Values) -> NDArray[Any]:
        return self.run(tuple(array.astype(np.float64) for array in values))

    def run(self, values: Values) -> NDArray[Any]:
        arrays = [self.library.put(array) for array in values]
        try:
            result = self._like(*arrays)
        except Exception as error:
            raise RefusalError(error) from error
        try:
            return to_numpy(result)
        except (TypeError, ValueError) as error:
            raise TypeError(f"like must return one array: {error}") from None

    def expect(self, trial: Trial, space: Space) -> Exactly | Roughly | None:
        try:
            exact = self.answer(trial.values)
        except RefusalError:
            if self._is_usual and not self._takes_the_shapes(trial, space):
                return None
            raise
        baseline = self._try(trial.values, exact)
        result = dtype_of((exact if baseline is None else baseline).dtype)
        if not result.is_float:
            if self._dtype.is_float:  # a near tie may fall either way
                return Exactly(exact, alternative=baseline)
            return Exactly(exact, rtol=np.where(np.abs(exact) < LARGEST_INTEGER, 0, 2.0**-40))
        if self._dtype.is_float and result.holds(self._dtype):
            result = self._dtype
        allowances = functools.partial(self._allowances, trial, space, exact, baseline)
        return Roughly(
            exact.astype(np.float64), result if self._dtype.is_float else None, allowances, baseline
        )

    def _takes_the_shapes(self, trial: Trial, space: Space) -> bool:
        pairs = zip(space.plain.values, trial.values)
        try:
            self.answer(tuple(np.resize(plain, given.shape) for plain, given in pairs))
        except RefusalError:
            return False
        return True

    def _try(self, values: Values, exact: NDArray[Any]) -> NDArray[Any] | None:
        """A run that could only widen the bound."""
        try:
            result = self.run(values)
        except RefusalError:
            return None
        return result if result.shape == exact.shape else None

    def _allowances(
        self,
        trial: Trial,
        space: Space,
        reference: NDArray[Any],
        baseline: NDArray[Any] | None,
        arithmetic: Arithmetic,
    ) -> Iterator[Allowance]:
        exact = reference.astype(np.float64)
        working = FLOAT64 if arithmetic.roundoff == roundoff(FLOAT64) else FLOAT32
        carrier = self._dtype if self._dtype.is_float else working
        roundings = space.terms(trial.extents) + 8
        # No nudge shows a result that is small by the cancelling of constants, as a sine in RoPE
        # may be. So each is allowed the roundings of the largest that shares its inputs.
        mixed = tuple(set(range(exact.ndim)) - set(space.batches.values()))
        neighbours = np.max(_finite(np.abs(exact)), mixed, keepdims=True, initial=0)
        fixed = roundings * (arithmetic.roundoff * neighbours + arithmetic.underflow)
        fixed = fixed + 2 * roundoff(dtype_of(reference.dtype)) * np.abs(exact)
        fixed += self._is_usual * _REFERENCE_ERROR
        # A shift is what nudges of the carrier's size do. The sums round at the arithmetic's size,
        # and a 16-bit kernel may round what it passes from one step to the next.
        per_shift = roundings * arithmetic.roundoff / roundoff(carrier) + 1
        may_overflow, is_excused = self._excuses(trial, exact, arithmetic)
        shift, baseline_error = np.zeros(exact.shape), np.zeros(exact.shape)
        own_run = (exact, baseline if self._dtype.is_float else None)
        enough = max(_FEWEST_NUDGES, _NUDGED_ELEMENTS // max(trial.size, exact.size, 1))
        for nudges, (wide, narrow) in enumerate(self._runs(trial, own_run, carrier)):
            shift = np.fmax(shift, _finite(np.abs(wide - exact)))
            if narrow is not None:
                baseline_error = np.fmax(baseline_error, _finite(np.abs(narrow - wide)))
                is_excused = is_excused | (np.isfinite(wide) & ~np.isfinite(narrow))
            error = fixed + per_shift * shift + _TIMES_THE_BASELINE * baseline_error
            size = np.minimum(shift / roundoff(carrier), np.max(neighbours, initial=0))
            yield Allowance(error, size, may_overflow, is_excused, nudges >= enough)

    def _runs(
        self, trial: Trial, first: tuple[NDArray[Any], NDArray[Any] | None], carrier: DType
    ) -> Iterator[tuple[NDArray[Any], NDArray[Any] | None]]:
        """The reference and the baseline, on the trial and then on nudged copies."""
        yield first
        exact = first[0]
        random = np.random.default_rng(0)
        for _ in range(_MOST_NUDGES):
            nudged = tuple(_nudged(array, carrier, random) for array in trial.values)
            wide = self._try(tuple(array.astype(np.float64) for array in nudged), exact)
            if wide is not None:
                yield wide.astype(np.float64), self._try(nudged, exact)

    def _excuses(
        self, trial: Trial, exact: NDArray[Any], arithmetic: Arithmetic
    ) -> tuple[Any, NDArray[np.bool_]]:
        """Honest kernels differ in what overflows, and in which products with zero they skip."""
        wide = [array.astype(np.float64) for array in trial.values]
        has_nan = any(np.isnan(array).any() for array in wide)
        largest = max(np.max(_finite(np.abs(array)), initial=0) for array in wide)
        # That leaves room for a sum of 2**16 products of two values.
        is_huge = largest > np.sqrt(arithmetic.largest) / 2**8
        may_overflow = has_nan | is_huge | ~np.isfinite(exact)
        is_excused = np.asarray(np.isnan(exact))
        if np.isinf(exact).any():
            # One that is there without any infinite input may be the plain reference's overflow.
            finite = self._try(tuple(np.where(np.isinf(array), 1, array) for array in wide), exact)
            is_excused |= np.isinf(exact) & (finite is not None and np.isinf(finite))
        if has_nan:
            is_excused &= ~self._depends_on_nan(wide, exact)
        return may_overflow, is_excused

    def _depends_on_nan(self, wide: list[NDArray[Any]], exact: NDArray[Any]) -> Any:
        """Where a result moves with the inputs that are NaN. A number there has swallowed one."""
        low, high = (
            self._try(tuple(np.where(np.isnan(array), stand_in, array) for array in wide), exact)
            for stand_in in (-3.0, 7.0)
        )
        if low is None or high is None:
            return np.True_
        return np.abs(high - low) > 2.0**-20 * (np.abs(high) + np.abs(low))


def _finite(values: NDArray[Any]) -> NDArray[Any]:
    return np.where(np.isfinite(values), values, 0)


def _nudged(values: NDArray[Any], carrier: DType, random: np.random.Generator) -> NDArray[Any]:
    """Zeros, infinities and NaNs stay as they are."""
    wide = values.astype(np.float64)
    reach = np.maximum(3 * roundoff(carrier) * np.abs(wide), 1.5 * 2.0**carrier.unit_exponent)
    moved = in_dtype(wide + reach * random.uniform(-1, 1, wide.shape), carrier)
    return np.where(np.isfinite(wide) & (wide != 0), moved, wide.astype(carrier.numpy))
