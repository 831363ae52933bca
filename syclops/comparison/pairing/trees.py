"""Pairing the arrays of two nested dicts and sequences."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from syclops.comparison.pairing.kinds import (
    Kind,
    Mixture,
    describe,
    kind_of,
    mixture_of,
    only_integers,
)
from syclops.comparison.pairing.labels import in_order_of, is_column_of_text
from syclops.comparison.pairing.ledger import Entry, Equal, Ledger, Waiting
from syclops.comparison.pairing.names import order_of_execution, unused_name
from syclops.comparison.pairing.outputs import StoredTensors, as_containers
from syclops.comparison.pairing.pairs import EXTRA, MISSING, Pair, SameText, Subject, Unpaired
from syclops.comparison.pairing.sides import Intake
from syclops.comparison.words import printable
from syclops.typing import DeviceChoice

MAX_DEPTH = 100
Keys = tuple[str, ...]
Branches = Mapping[object, object]


def pair_trees(actual: object, expected: object, intake: Intake, device: DeviceChoice) -> Ledger:
    if isinstance(actual, StoredTensors) and isinstance(expected, StoredTensors):
        return actual.pair_with(expected, device)
    actual, expected = as_containers(actual, expected)
    # Runtimes give even a single output in a container.
    if _is_array(expected):
        actual = _only_array_in(actual)
    elif _is_array(actual):
        expected = _only_array_in(expected)
    walk = _Walk(intake, device)
    walk.visit((), actual, expected, within=None)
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

    def visit(self, keys: Keys, actual: object, expected: object, within: Mixture | None) -> None:
        """`within` tells of the list of numbers, if any, from which the two were taken."""
        if len(keys) > MAX_DEPTH:
            raise ValueError(
                f"the containers nest more than {MAX_DEPTH} deep, or contain themselves"
            )
        if _is_plain_array(actual) and _is_plain_array(expected):  # as nearly all leaves are
            self._add(keys, functools.partial(self._open, keys, actual, expected, None))
            return
        actual, expected = as_containers(actual, expected)
        actual_kind, expected_kind = kind_of(actual), kind_of(expected)
        kinds = {actual_kind, expected_kind}
        if kinds == {Kind.NONE}:
            self.entries.append(Equal(_dotted(keys), reason=None))
        elif kinds == {Kind.TEXT}:
            self._add(keys, functools.partial(_compare_texts, actual, expected))
        elif kinds == {Kind.NUMBERS}:
            self._visit_numbers(keys, actual, expected)
        elif kinds <= {Kind.ARRAY, Kind.NUMBERS, Kind.EMPTY} and kinds != {Kind.EMPTY}:
            self._add(keys, functools.partial(self._open, keys, actual, expected, within))
        elif branches := _branches(actual, expected, kinds):
            in_numbers = Mixture.RESULTS if expected_kind is Kind.NUMBERS else None
            self._visit_branches(keys, *branches, in_numbers)
        else:
            first, second = describe(actual, actual_kind), describe(expected, expected_kind)
            flaw = Unpaired(f"actual is {first}, but expected is {second}")
            self._add_unpaired(keys, flaw, actual, expected)

    def _visit_numbers(self, keys: Keys, actual: Any, expected: Any) -> None:
        try:
            actual = in_order_of(expected, actual)
        except ValueError as error:
            self._add_unpaired(keys, Unpaired(str(error)))
            return
        mixture = mixture_of(actual, expected)
        if mixture in (Mixture.RESULTS, Mixture.ELEMENTS):
            self._visit_branches(keys, dict(enumerate(actual)), dict(enumerate(expected)), mixture)
            return
        self._add(keys, functools.partial(self._open, keys, actual, expected, None))
        if mixture is Mixture.WITH_INTEGERS and np.shape(actual) == np.shape(expected):
            integers = only_integers(actual, expected), only_integers(expected, actual)
            self._add((*keys, "integers"), functools.partial(self._open, keys, *integers, None))

    def _visit_branches(
        self, keys: Keys, actual: Branches, expected: Branches, within: Mixture | None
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
                self._add_lone(path, MISSING, expected, key)
            elif key not in expected:
                self._add_lone(path, EXTRA, actual, key)
            else:
                self.visit(path, actual[key], expected[key], within)

    def _add_lone(self, keys: Keys, flaw: Unpaired, branches: Branches, key: object) -> None:
        def open_alone() -> Pair:
            value = branches[key]
            return self._open(keys, value, value, None)

        if isinstance(branches, StoredTensors):  # nothing lies within one, so it is left unread
            self._add_unpaired(keys, flaw._replace(open_alone=open_alone))
        else:
            self._add_unpaired(keys, flaw, branches[key])

    def _add_unpaired(self, keys: Keys, flaw: Unpaired, *values: object) -> None:
        self._add(keys, lambda: flaw, functools.partial(self._entries_in, keys, values))

    def _entries_in(self, keys: Keys, values: Iterable[object]) -> list[Entry]:
        inner = _Walk(self._intake, self._device)
        for value in values:
            inner.visit(keys, value, value, within=None)
        return inner.entries

    def _add(
        self, keys: Keys, opener: Callable[[], Subject], inner: Callable[[], list[Entry]] = list
    ) -> None:
        name = unused_name(_dotted(keys), self._names)
        self._names.add(name)
        self.entries.append(Waiting(name, opener, inner=inner))

    def _open(self, keys: Keys, actual: object, expected: object, within: Mixture | None) -> Pair:
        try:
            actual_side = self._intake.side(in_order_of(expected, actual))
            expected_side = self._intake.side(expected)
        except (OverflowError, TypeError, ValueError) as error:
            raise _with_path(error, keys) from None
        if within:  # such a number is one element, and stands for no whole array
            keeps_atol = within is Mixture.ELEMENTS
            expected_side = expected_side._replace(is_scalar=False, keeps_default_atol=keeps_atol)
        return Pair.of(actual_side, expected_side, self._device)


def _with_path(error: Exception, keys: Keys) -> Exception:
    if keys and len(error.args) == 1:
        error.args = (f"{printable('.'.join(keys))}: {error}",)
    return error


def _dotted(keys: Keys) -> str:
    return ".".join(filter(None, keys))


def _is_plain_array(value: object) -> bool:
    return type(value) is np.ndarray and value.dtype.kind in "fiub"


def _keeps_order(branches: Branches) -> bool:
    return branches.keeps_order if isinstance(branches, StoredTensors) else True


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


def _as_text(value: object) -> object:
    if is_column_of_text(value):
        return list(map(str, np.asarray(value)))
    return value.tolist() if isinstance(value, np.ndarray) else value


def _compare_texts(actual: object, expected: object) -> SameText | Unpaired:
    first, second = _as_text(in_order_of(expected, actual)), _as_text(expected)
    if first == second:
        return SameText()
    return Unpaired(f"the texts differ: actual is {first!r:.200}, expected is {second!r:.200}")
