"""Opening two stored tensors as a pair. Where a file is ambiguous, its partner may settle that."""

import functools
import math

from syclops._arrays.dtypes import BOOL
from syclops.comparison.judge import all_close
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.pairing.pairs import EXTRA, MISSING, Pair, Subject
from syclops.comparison.pairing.sides import Side, Storage
from syclops.comparison.rules.tolerance import Tolerance
from syclops.files.contents import TensorRef
from syclops.files.errors import FileError
from syclops.files.io.tensors import Ambiguity, Tensor
from syclops.files.io.views import Opaque, Reshaped, without_unit_axes
from syclops.typing import DeviceChoice


def open_pair(
    actual_ref: TensorRef | None, expected_ref: TensorRef | None, device: DeviceChoice
) -> Subject:
    # An unpaired tensor is opened too: a damaged file is an error, and not a mismatch.
    actual = actual_ref.open() if actual_ref else None
    expected = expected_ref.open() if expected_ref else None
    if actual is None or expected is None:
        flaw, lone = (MISSING, expected) if actual is None else (EXTRA, actual)
        alone = None if lone is None else functools.partial(stored_pair, lone, lone, device)
        return flaw._replace(open_alone=alone)
    for one, other in ((actual, expected), (expected, actual)):
        if isinstance(one, Opaque):
            is_alike = isinstance(other, Opaque) and one.kind == other.kind
            if not (is_alike and are_equal(one, other, device)):
                raise FileError(
                    f"{one.label}: its bytes differ, and {one.kind} cannot be decoded; "
                    "save it in a wider dtype"
                )
    if actual.ambiguity or expected.ambiguity:
        actual, expected = _settle(actual, expected, device)
    return stored_pair(*_with_one_shape(actual, expected), device)


def stored_pair(actual: Tensor, expected: Tensor, device: DeviceChoice) -> Pair:
    sides = [
        Side(
            each,
            Storage.FILE,
            each.is_complex,
            is_fortran=each.is_fortran,
            is_shapeless=each.in_shape is not None,
        )
        for each in (actual, expected)
    ]
    return Pair.of(sides[0], sides[1], device)


def are_equal(actual: Tensor, expected: Tensor, device: DeviceChoice) -> bool:
    exactly = Tolerance(atol=0, equal_nan=True)
    return all_close(stored_pair(actual, expected, device), fold_here, exactly)


def _with_one_shape(actual: Tensor, expected: Tensor) -> tuple[Tensor, Tensor]:
    """If their shapes differ only in axes of length one, which a format has dropped.

    A raw dump has dropped its whole shape.
    """
    if actual.shape == expected.shape or actual.is_complex or expected.is_complex:
        return actual, expected
    if math.prod(actual.shape) == math.prod(expected.shape):
        if actual.in_shape:
            return actual.in_shape(expected.shape), expected
        if expected.in_shape:
            return actual, expected.in_shape(actual.shape)
    if without_unit_axes(actual.shape) == without_unit_axes(expected.shape):
        if actual.may_lack_unit_axes:
            return Reshaped(actual, expected.shape), expected
        if expected.may_lack_unit_axes:
            return actual, Reshaped(expected, actual.shape)
    return actual, expected


def _fit(actual: Tensor, expected: Tensor) -> bool:
    actual, expected = _with_one_shape(actual, expected)
    return actual.shape == expected.shape


def _settle(actual: Tensor, expected: Tensor, device: DeviceChoice) -> tuple[Tensor, Tensor]:
    first, second = actual.ambiguity or Ambiguity(), expected.ambiguity or Ambiguity()
    one, other = first.below_first_row, second.below_first_row
    if one and other and (one.dtype.is_float or other.dtype.is_float) and _fit(one, other):
        return one, other  # the first rows are equal, and as values they could drown the errors

    readings = [(actual, expected), (first.other_reading, expected), (actual, second.other_reading)]
    fitting = [(a, e) for a, e in readings if a and e and _fit(a, e)]
    doubts = [
        f"{tensor.label}: {ambiguity.doubt}"
        for tensor, ambiguity in ((actual, first), (expected, second))
        if ambiguity.doubt
    ]
    if not fitting:
        if doubts:
            raise FileError(doubts[0])
        return actual, expected
    if first.hides_distances and second.hides_distances and not are_equal(actual, expected, device):
        raise FileError(f"{doubts[0]}; either way the two files differ")
    return max(fitting, key=_merit)


def _merit(reading: tuple[Tensor, Tensor]) -> tuple[int, bool]:
    """The best reading compares the most values, and bits with bits."""
    actual, expected = reading
    return math.prod(actual.shape), (actual.dtype is BOOL) == (expected.dtype is BOOL)
