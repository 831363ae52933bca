"""Pairing the arrays of two nested dicts and sequences."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from syclops.comparison.pairing.kinds import Kind, are_separate_results, describe, kind_of
from syclops.comparison.pairing.ledger import Entry, Equal, Ledger, Waiting
from syclops.comparison.pairing.names import order_of_execution, unused_name
from syclops.comparison.pairing.outputs import StoredTensors, as_container
from syclops.comparison.pairing.pairs import EXTRA, MISSING, Pair, SameText, Subject, Unpaired
from syclops.comparison.pairing.sides import Intake
from syclops.typing import DeviceChoice

MAX_DEPTH = 100
Keys = tuple[str, ...]
Branches = Mapping[object, object]


def pair_trees(actual: object, expected: object, intake: Intake, device: DeviceChoice) -> Ledger:
    if isinstance(actual, StoredTensors) and isinstance(expected, StoredTensors):
        return actual.pair_with(expected, device)
    actual, expected = as_container(actual, expected), as_container(expected, actual)
    # Runtimes give even a single output in a container.
    if _is_array(expected):
        actual = _only_array_in(actual)
    elif _is_array(actual):
        expected = _only_array_in(expected)
    walk = _Walk(intake, device)
    walk.visit((), actual, expected, in_list_of_numbers=False)
    return Ledger(walk.entries)


def _is_array(value: object) -> bool:
    return hasattr(value, "shape") and kind_of(value) is Kind.ARRAY


def _only_array_in(value: object) -> object:
    """The array in a container of one. Anything else stays as it is."""
    if not isinstance(value, Mapping | Sequence) or len(value) != 1:
        return value
    if kind_of(value) not in (Kind.DICT, Kind.SEQUENCE):
        return value
    [item] = value.values() if isinstance(value, Mapping) else value
    return item if kind_of(item) is Kind.ARRAY else value


class _Walk:
    """Goes down two trees together, and makes an entry wherever it stops."""

    def __init__(self, intake: Intake, device: DeviceChoice):
        self.entries: list[Entry] = []
        self._names: set[str] = set()
        self._intake = intake
        self._device = device

    def visit(self, keys: Keys, actual: object, expected: object, in_list_of_numbers: bool) -> None:
        if len(keys) > MAX_DEPTH:
            raise ValueError(
                f"the containers nest more than {MAX_DEPTH} deep, or contain themselves"
            )
        if _is_plain_array(actual) and _is_plain_array(expected):  # as nearly all leaves are
            self._add(keys, functools.partial(self._open, keys, actual, expected, False))
            return
        actual = as_container(actual, expected)
        expected = as_container(expected, actual)
        actual_kind, expected_kind = kind_of(actual), kind_of(expected)
        kinds = {actual_kind, expected_kind}
        if kinds == {Kind.NONE}:
            self.entries.append(Equal(_dotted(keys), reason=None))
        elif kinds == {Kind.TEXT}:
            self._add(keys, functools.partial(_compare_texts, actual, expected))
        elif _are_arrays(actual, expected, kinds):
            self._add(
                keys, functools.partial(self._open, keys, actual, expected, in_list_of_numbers)
            )
        elif branches := _branches(actual, expected, kinds):
            self._visit_branches(keys, *branches, expected_kind is Kind.NUMBERS)
        else:
            first, second = describe(actual, actual_kind), describe(expected, expected_kind)
            self._add(keys, lambda: Unpaired(f"actual is {first}, but expected is {second}"))

    def _visit_branches(
        self, keys: Keys, actual: Branches, expected: Branches, in_list_of_numbers: bool
    ) -> None:
        order = order_of_execution(
            actual,
            expected,
            actual_keeps_order=_keeps_order(actual),
            expected_keeps_order=_keeps_order(expected),
        )
        for key in order:
            path = (*keys, str(key))
            if key not in actual:
                self._add(path, lambda: MISSING)
            elif key not in expected:
                self._add(path, lambda: EXTRA)
            else:
                self.visit(path, actual[key], expected[key], in_list_of_numbers)

    def _add(self, keys: Keys, opener: Callable[[], Subject]) -> None:
        name = unused_name(_dotted(keys), self._names)
        self._names.add(name)
        self.entries.append(Waiting(name, opener))

    def _open(self, keys: Keys, actual: object, expected: object, in_list_of_numbers: bool) -> Pair:
        try:
            actual_side, expected_side = self._intake.side(actual), self._intake.side(expected)
        except (OverflowError, TypeError) as error:
            raise type(error)(f"{'.'.join(keys)}: {error}" if keys else str(error)) from None
        if in_list_of_numbers:  # such a number is one element, and stands for no whole array
            expected_side = expected_side._replace(is_scalar=False)
        return Pair.of(actual_side, expected_side, self._device)


def _dotted(keys: Keys) -> str:
    return ".".join(filter(None, keys))


def _is_plain_array(value: object) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "fiub"


def _keeps_order(branches: Branches) -> bool:
    return branches.keeps_order if isinstance(branches, StoredTensors) else True


def _are_arrays(actual: object, expected: object, kinds: set[Kind]) -> bool:
    if kinds == {Kind.EMPTY}:
        return False
    if kinds == {Kind.NUMBERS}:
        return not are_separate_results(actual, expected)
    return kinds <= {Kind.ARRAY, Kind.NUMBERS, Kind.EMPTY}


def _branches(
    actual: object, expected: object, kinds: set[Kind]
) -> tuple[Branches, Branches] | None:
    """Both sides as dicts whose keys pair, or None if they are not containers that can pair."""
    if not kinds <= {Kind.DICT, Kind.SEQUENCE, Kind.NUMBERS, Kind.EMPTY}:
        return None
    match actual, expected:
        case Mapping(), Mapping():
            return actual, expected
        case Sequence(), Sequence():
            return dict(enumerate(actual)), dict(enumerate(expected))
        case Mapping(), Sequence() if len(actual) == len(expected):
            return actual, dict(zip(actual, expected))
        case Sequence(), Mapping() if len(actual) == len(expected):
            return dict(zip(expected, actual)), expected
    return None


def _compare_texts(actual: object, expected: object) -> SameText | Unpaired:
    first, second = (t.tolist() if isinstance(t, np.ndarray) else t for t in (actual, expected))
    if first == second:
        return SameText()
    return Unpaired(f"the texts differ: actual is {first!r:.200}, expected is {second!r:.200}")
