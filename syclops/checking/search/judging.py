"""Holding a result against what the reference expects."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, unravel
from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType, dtype_of
from syclops._backend.devices import Device
from syclops.checking.answers.expected import (
    Allowance,
    Arithmetic,
    Exactly,
    Roughly,
    least_normal,
)
from syclops.checking.inputs.trials import Trial
from syclops.checking.search.faults import (
    INACCURATE,
    NO_FAULT,
    RANKS,
    SIGN_OF_ZERO,
    WRONG_VALUE,
    Miss,
)
from syclops.comparison.functions import isclose

# An error is gross if it is this share of the result's size, and this many times its bound.
_GROSS_SHARE, _GROSS_TIMES = 1 / 16, 4


def rounded(values: NDArray[Any], dtype: DType) -> NDArray[np.float64]:
    """Past the range of a dtype that has no infinity, ml_dtypes would give NaN."""
    if not dtype.has_infinity:
        values = np.clip(values, dtype.lowest, dtype.highest)
    return np.asarray(values).astype(dtype.numpy).astype(np.float64)


def result_dtype(expected: Roughly, actual: NDArray[Any]) -> DType:
    """A result that is narrower than it should be does not get a wider bound by that."""
    return expected.dtype or (FLOAT32 if actual.dtype == np.float32 else FLOAT64)


def first_of(flags: NDArray[np.bool_]) -> Shape:
    return unravel(int(np.argmax(flags)), flags.shape)


class Judge(NamedTuple):
    is_usual: bool
    ulp: float | None
    device: Device

    def miss(
        self,
        trial: Trial,
        actual: NDArray[Any],
        expected: Exactly | Roughly,
        graver_than: int = NO_FAULT,
    ) -> Miss | None:
        if isinstance(expected, Exactly):
            miss = self._inexact(trial, actual, expected)
        else:
            miss = self._out_of_bounds(trial, actual, expected, graver_than)
        return miss or self._other_zero(trial, actual, expected.values)

    def _inexact(self, trial: Trial, actual: NDArray[Any], expected: Exactly) -> Miss | None:
        def equals(values: NDArray[Any]) -> NDArray[np.bool_]:
            same = isclose(actual, values, rtol=expected.rtol, equal_nan=True, device=self.device)
            return np.asarray(same)

        is_right = equals(expected.values)
        for alternative in () if is_right.all() or self.ulp == 0 else expected.alternatives():
            is_right |= equals(alternative)
        if is_right.all():
            return None
        index = first_of(~is_right)
        return Miss(trial, WRONG_VALUE, index, actual[index], expected.values[index])

    def _out_of_bounds(
        self, trial: Trial, actual: NDArray[Any], expected: Roughly, graver_than: int
    ) -> Miss | None:
        dtype = result_dtype(expected, actual)
        wide, exact = actual.astype(np.float64), expected.values
        # Most results of a good function need no bound at all.
        is_right = (wide == rounded(exact, dtype)) | (np.isnan(wide) & np.isnan(exact))
        if self.ulp is not None:
            narrow = rounded(wide, dtype).astype(dtype.numpy)
            is_right = np.asarray(
                isclose(narrow, exact, ulp=self.ulp, equal_nan=True, device=self.device)
            )
        if is_right.all():
            return None
        miss = None
        for allowance in expected.allowances(Arithmetic.for_result(dtype, is_usual=self.is_usual)):
            if self.ulp is not None:
                allowance = allowance._replace(error=0.0)
            miss = self._beyond(allowance, trial, actual, exact, dtype, is_right)
            if miss is None or RANKS[miss.kind] >= graver_than:
                return None
            if allowance.margin:
                generous = allowance._replace(error=allowance.margin * allowance.error)
                sure = self._beyond(generous, trial, actual, exact, dtype, is_right)
                if sure and sure.index == miss.index:
                    break
        return miss

    def _beyond(
        self,
        allowance: Allowance,
        trial: Trial,
        actual: NDArray[Any],
        exact: NDArray[np.float64],
        dtype: DType,
        is_right: NDArray[np.bool_],
    ) -> Miss | None:
        wide = actual.astype(np.float64)
        # A bound overflows only for float64 operands near the end of their range.
        error = np.where(np.isfinite(exact), np.nan_to_num(allowance.error, nan=np.inf), 0)
        low, high = exact - error, exact + error
        # A function may return a wider dtype, and round to that.
        returned = dtype_of(actual.dtype)
        for target in {returned if returned.is_float and returned.holds(dtype) else dtype, dtype}:
            ends = rounded(exact - error, target), rounded(exact + error, target)
            low, high = np.minimum(low, ends[0]), np.maximum(high, ends[1])
        is_within = (low <= wide) & (wide <= high) & ~(allowance.is_saturated & np.isinf(wide))
        is_wrong = ~is_right if self.ulp is not None else ~(is_right | is_within)
        if self.is_usual:
            is_wrong &= ~(allowance.is_excused | (allowance.may_overflow & ~np.isfinite(wide)))
        if not is_wrong.any():
            return None
        size = np.abs(exact) + allowance.size + least_normal(dtype) / _GROSS_SHARE
        distance = np.abs(wide - exact)
        is_slight = distance <= np.maximum(_GROSS_SHARE * size, _GROSS_TIMES * error)
        is_gross = is_wrong & ~(is_slight & np.isfinite(distance))
        kind, index = (
            (WRONG_VALUE, first_of(is_gross))
            if is_gross.any()
            else (INACCURATE, first_of(is_wrong))
        )
        miss = Miss(trial, kind, index, actual[index], exact[index])
        if not np.isfinite(exact[index]):
            return miss
        if self.ulp is not None:
            return Miss(trial, kind, index, actual[index], exact[index], ulps=(self.ulp, dtype))
        allowed = float(low[index]), float(high[index])
        return Miss(trial, kind, index, actual[index], exact[index], allowed)

    def _other_zero(self, trial: Trial, actual: NDArray[Any], exact: NDArray[Any]) -> Miss | None:
        if self.is_usual or not (
            dtype_of(actual.dtype).is_float and dtype_of(exact.dtype).is_float
        ):
            return None
        differs = (actual == 0) & (exact == 0) & (np.signbit(actual) != np.signbit(exact))
        if not differs.any():
            return None
        index = first_of(differs)
        return Miss(trial, SIGN_OF_ZERO, index, actual[index], exact[index])
