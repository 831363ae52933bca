"""Errors that all lean one way, as those of a store that truncates do.

Each is within any bound that allows for a sum, so it takes many results to show them.
"""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import FLOAT64, DType
from syclops.checking.answers.expected import RefusalError, Roughly, roundoff
from syclops.checking.inputs.trials import Trial
from syclops.checking.search.examining import Examiner
from syclops.checking.search.faults import BIASED, Fault, Miss
from syclops.checking.search.judging import first_of, result_dtype, rounded

_MOST_TRIALS, _FROM_EACH_TRIAL = 400, 8  # the results of one row may share an error
_ENOUGH_RESULTS, _FEWEST_RESULTS = 300, 100
# Truncation gives half of all results the wrong neighbour, and none errs the other way.
_LEAST_MISROUNDED, _MOST_AGAINST = 0.35, 0.02

# For each, the sign that an error of that direction has, from the exact value.
_DIRECTIONS: dict[str, Callable[[NDArray[Any]], Any]] = {
    "toward zero": lambda exact: -np.sign(exact),
    "away from zero": np.sign,
    "down": lambda exact: -1,
    "up": lambda exact: 1,
}


class _Results(NamedTuple):
    actual: NDArray[Any]
    exact: NDArray[Any]
    nearest: NDArray[Any]
    baseline: NDArray[Any]

    def flags(self, direction: str, of_baseline: bool = False) -> tuple[Any, Any]:
        """Which are misrounded in that direction, and which err against it."""
        values = self.baseline if of_baseline else self.actual
        along = (values - self.exact) * _DIRECTIONS[direction](self.exact)
        return (along > 0) & (values != self.nearest), along < 0

    def lean(self, direction: str, of_baseline: bool = False) -> bool:
        misrounded, against = self.flags(direction, of_baseline)
        return bool(misrounded.mean() >= _LEAST_MISROUNDED and against.mean() <= _MOST_AGAINST)

    def have_a_rounded_factor(self, dtype: DType) -> bool:
        """Whether they are the exact values times one number next to 1, each rounded to nearest.

        So they are when a kernel multiplies by 1/3 in place of dividing by 3.
        """
        sizes = np.abs(self.exact)
        reach = np.ldexp(roundoff(dtype), np.frexp(np.maximum(sizes, np.abs(self.actual)))[1] - 1)
        reach *= 2 if dtype is FLOAT64 else 1  # there the exact value is rounded too
        excess = np.abs(self.actual) - sizes
        least, greatest = np.max((excess - reach) / sizes), np.min((excess + reach) / sizes)
        return bool(max(least, -roundoff(dtype)) <= min(greatest, roundoff(dtype)))


class Bias(NamedTuple):
    examiner: Examiner
    direction: str
    remark: str

    def fault(self, trial: Trial) -> Fault | None:
        """An example of it."""
        measured = _measure(self.examiner, trial)
        if measured is None:
            return None
        results, counts, actual, _ = measured
        is_example = results.flags(self.direction)[0] & counts
        if not is_example.any():
            return None
        index = first_of(is_example)
        nearest = float(results.nearest[index])
        allowed = nearest, nearest
        return Miss(
            trial, BIASED, index, actual[index], results.exact[index], allowed, remark=self.remark
        )


def find_bias(examiner: Examiner, trials: Iterator[Trial]) -> tuple[Bias, Fault] | None:
    seen: list[Trial] = []
    dtype = None
    pooled = _Results(*np.empty((4, 0)))
    for trial in itertools.islice(trials, _MOST_TRIALS):
        measured = _measure(examiner, trial)
        if measured is None:
            continue
        seen.append(trial)
        results, counts, _, dtype = measured
        places = np.flatnonzero(counts)
        places = places[:: max(places.size // _FROM_EACH_TRIAL, 1)]
        pooled = _Results(
            *(np.append(so_far, new.flat[places]) for so_far, new in zip(pooled, results))
        )
        against = min(pooled.flags(direction)[1].sum() for direction in _DIRECTIONS)
        if pooled.exact.size >= _ENOUGH_RESULTS or against > _MOST_AGAINST * _ENOUGH_RESULTS:
            break
    for direction in _DIRECTIONS if pooled.exact.size >= _FEWEST_RESULTS else ():
        # Where the user's own reference leans too, that is the formula's doing.
        if not pooled.lean(direction) or pooled.lean(direction, of_baseline=True):
            continue
        if dtype and not pooled.have_a_rounded_factor(dtype):
            misrounded, against = (flags.sum() for flags in pooled.flags(direction))
            remark = (
                f"of {pooled.exact.size} results, {misrounded} are rounded {direction} when the "
                f"other neighbour is nearer, and {against} err the other way"
            )
            bias = Bias(examiner, direction, remark)
            return next(((bias, fault) for fault in map(bias.fault, seen) if fault), None)
    return None


class _Measured(NamedTuple):
    results: _Results
    counts: NDArray[np.bool_]  # those that needed rounding
    returned: NDArray[Any]
    dtype: DType


def _measure(examiner: Examiner, trial: Trial) -> _Measured | None:
    try:
        expected = examiner.reference.expect(trial, examiner.space)
    except RefusalError:
        return None
    if not isinstance(expected, Roughly):
        return None
    actual = examiner.subject.run(trial)
    if isinstance(actual, Fault) or actual.shape != expected.values.shape:
        return None
    dtype, exact = result_dtype(expected, actual), expected.values
    nearest = rounded(exact, dtype)
    baseline = nearest if expected.baseline is None else rounded(expected.baseline, dtype)
    # In float64 the exact value has been rounded already, so there is no telling.
    counts = np.isfinite(nearest) & (exact != 0) & ((nearest != exact) | (dtype is FLOAT64))
    results = _Results(rounded(actual, dtype), exact, nearest, baseline)
    return _Measured(results, np.asarray(counts), actual, dtype)
