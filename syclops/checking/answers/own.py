"""The user's own plain function as the reference."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import whole_box
from syclops._arrays.dtypes import FLOAT64, DType, dtype_of
from syclops.checking.answers import nudges
from syclops.checking.answers.expected import Arithmetic, Exactly, RefusalError, Roughly
from syclops.checking.answers.measured import MeasuredBound
from syclops.checking.inputs.space import Space
from syclops.checking.inputs.trials import Trial, Values, in_float64
from syclops.checking.libraries import Library, to_numpy

LARGEST_INTEGER = 2**53  # float64 holds none beyond it for sure


class OwnReference:
    def __init__(
        self,
        like: Callable[..., Any],
        name: str,
        dtype: DType,
        is_usual: bool,
        library: Library,
        wide: DType = FLOAT64,
    ):
        self.name = name
        self.library = library
        self.runs = 0
        self._like = like
        self._dtype = dtype
        self._is_usual = is_usual
        self._wide = wide

    def answer(self, values: Values) -> NDArray[Any]:
        return self.run(tuple(array.astype(self._wide.numpy) for array in values))

    def run(self, values: Values) -> NDArray[Any]:
        self.runs += 1
        arrays = [self.library.put(np.asarray(array)) for array in values]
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
        attempt = functools.partial(self._attempt, exact.shape)
        baseline = attempt(trial.values)
        result = dtype_of((exact if baseline is None else baseline).dtype)
        if result.is_float:
            bound = MeasuredBound(attempt, trial, space, self._dtype, exact, baseline)
            if not self._dtype.is_float:
                return Roughly(bound.exact, None, bound.allowances)
            result = self._dtype if result.holds(self._dtype) else result
            return Roughly(bound.exact, result, bound.allowances, baseline)
        if self._dtype.is_float:
            return Exactly(exact, functools.partial(self._near_ties, trial, exact, baseline))
        if self._wide is FLOAT64:
            exact = self._without_rounding(trial.values, exact)
        is_rounded = dtype_of(exact.dtype).is_float & (np.abs(exact) >= LARGEST_INTEGER)
        return Exactly(exact, rtol=is_rounded * 2.0**-40)

    def _without_rounding(self, values: Values, from_floats: NDArray[Any]) -> NDArray[Any]:
        """The answer for integers. On the way to it float64 may have rounded, and int64 wrapped."""
        from_ints = self._attempt(from_floats.shape, tuple(x.astype(np.int64) for x in values))
        if from_ints is None or dtype_of(from_ints.dtype).is_float:
            return from_floats
        rounded = from_floats.astype(np.float64)
        if np.array_equal(from_ints, rounded):
            return from_ints
        unbounded = self._in_python_integers(values)
        if unbounded is not None and unbounded.shape == from_floats.shape:
            return unbounded
        fits = np.abs(rounded) < 2.0**63
        is_near = np.isclose(from_ints, rounded, rtol=2.0**-40, atol=0)
        if (fits & ~is_near).any():
            raise ValueError(
                f"{self.name} gives other answers in float64 than in int64, so neither can be "
                "trusted; give a narrower domain, or write it so that it takes NumPy arrays of "
                "Python's integers"
            )
        return from_ints if fits.all() else np.where(fits, from_ints, rounded)

    def _in_python_integers(self, values: Values) -> NDArray[Any] | None:
        """None if the reference does not take them, or gives anything else."""
        self.runs += 1
        try:
            result = np.asarray(self._like(*(array.astype(object) for array in values)), object)
        except Exception:
            return None
        if not all(isinstance(each, int) for each in result.flat):
            return None
        fits = all(-(2**63) <= each < 2**63 for each in result.flat)
        return result.astype(np.int64 if fits else np.float64)

    def _takes_the_shapes(self, trial: Trial, space: Space) -> bool:
        pairs = zip(space.plain.values, trial.values)
        try:
            self.answer(tuple(np.resize(plain, given.shape) for plain, given in pairs))
        except RefusalError:
            return False
        return True

    def _attempt(
        self, shape: tuple[int, ...], values: Values, is_cropped: bool = False
    ) -> NDArray[Any] | None:
        """A run that only serves to measure the bound. A larger result may be cropped."""
        try:
            result = self.run(values)
        except RefusalError:
            return None
        if is_cropped and result.ndim == len(shape):
            result = np.asarray(result[whole_box(shape)])
        return result if result.shape == shape else None

    def _near_ties(
        self, trial: Trial, exact: NDArray[Any], baseline: NDArray[Any] | None
    ) -> Iterator[NDArray[Any]]:
        """An integer made from floats may fall either way near a tie, but not right on one."""
        if baseline is not None:
            yield baseline
        attempt = functools.partial(self._attempt, exact.shape)
        is_on_a_tie = np.zeros(exact.shape, bool)
        for other in map(attempt, nudges.both_ways(trial.values)):
            is_on_a_tie |= other is None or other != exact
        # A narrower dtype is computed in float32, whose roundings are what may tip a result.
        carrier = Arithmetic.for_result(self._dtype, is_usual=self._is_usual).dtype
        for _, moved in nudges.nudged(trial.values, carrier):
            other = attempt(in_float64(moved))
            if other is not None:
                yield np.where(is_on_a_tie, exact, other)
