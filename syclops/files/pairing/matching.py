"""Pairing the tensors of two sides, and making an entry for everything else in them."""

import contextlib
import filecmp
import functools
from collections.abc import Iterable, Iterator

from syclops.comparison.judge import all_close
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.pairing.ledger import (
    Entry,
    Equal,
    Ledger,
    NoResults,
    NotUnderstood,
    SetAside,
    Waiting,
)
from syclops.comparison.pairing.names import Names, order_of_execution, unused_name
from syclops.comparison.pairing.pairs import EXTRA, MISSING, Pair, Subject
from syclops.comparison.pairing.sides import Side, Storage
from syclops.comparison.rules.tolerance import Tolerance
from syclops.files.contents import Contents, IgnoredFile, Setting, TensorRef, UnreadFile
from syclops.files.errors import FileError
from syclops.files.io.tensors import Tensor
from syclops.files.io.views import Opaque, Transposed
from syclops.files.pairing.architectures import translate
from syclops.files.pairing.by_values import match_values
from syclops.typing import DeviceChoice


def pair_contents(
    actual: Contents,
    expected: Contents,
    device: DeviceChoice,
    *,
    transpose: Iterable[str] = (),
    by_values: bool = False,
) -> Ledger:
    matching = _Matching(actual, expected, device)
    matching.translate_names()
    matching.untie()
    matching.transpose(transpose)
    if by_values:
        matching.pair_by_values()
    # A setting on which the sides disagree joins the tensors, so this comes before them.
    others = list(matching.account_for_others())
    unread = _account_for_unread_files(actual, expected)
    return Ledger([*others, *unread, *matching.tensor_entries()])


class _Matching:
    """Changes the names on two sides, until the tensors that belong together have the same."""

    def __init__(self, actual: Contents, expected: Contents, device: DeviceChoice):
        self._actual = actual.copy()
        self._expected = expected.copy()
        self._device = device
        self._notes: dict[str, str] = {}
        self._former_names: dict[str, str] = {}

    def _each_way(self) -> list[tuple[Contents, Contents]]:
        return [(self._actual, self._expected), (self._expected, self._actual)]

    def translate_names(self) -> None:
        for side, other in self._each_way():
            if side.architecture is None:
                continue
            unpaired = [
                name for name in {**other.tensors, **other.ties} if name not in side.tensors
            ]
            translations = translate(side.architecture, side.tensors, unpaired)
            tensors = {}
            for name, tensor in side.tensors.items():
                if name in translations and name not in other.tensors:
                    translation = translations[name]
                    tensors[translation.name] = translation.tensor
                    self._notes[translation.name] = translation.note
                    self._former_names[translation.name] = name
                else:
                    tensors[name] = tensor
            side.tensors = tensors

    def untie(self) -> None:
        """Give a tensor that was stored once each of the names that the other side has for it."""
        for side, other in self._each_way():
            paired_name_by_storage = {
                tensor.storage: name
                for name, tensor in other.tensors.items()
                if tensor.storage and name in side.tensors
            }
            for name, tensor in other.tensors.items():
                twin = side.ties.get(name)
                if not twin and side.stores_ties_once:
                    twin = other.ties.get(name) or paired_name_by_storage.get(tensor.storage)
                if twin and twin in side.tensors and name not in side.tensors:
                    side.tensors[name] = side.tensors[twin]
                    self._notes[name] = f"tied to {twin}"

    def transpose(self, patterns: Iterable[str]) -> None:
        tensors = self._actual.tensors
        for name in Names((name, self._spellings(name)) for name in tensors).matching(patterns):
            with contextlib.suppress(FileError):  # it is raised again when the pair is opened
                tensor = tensors[name].open()
                if len(tensor.shape) > (2 if tensor.is_complex else 1):
                    tensors[name] = _transposed(tensors[name])
                    note = self._notes.get(name)
                    self._notes[name] = f"{note}, transposed" if note else "transposed"

    def pair_by_values(self) -> None:
        actual, expected = (_open_unpaired(side, other) for side, other in self._each_way())
        for match in match_values(actual, expected, self._device):
            if match.is_ambiguous:
                note = f"its values are near {match.expected}, but that pairing is ambiguous"
                self._notes[match.actual] = note
                continue
            tensor, note = (
                self._actual.tensors.pop(match.actual),
                f"paired by values with {match.actual}",
            )
            if match.is_transposed:
                tensor, note = _transposed(tensor), f"{note}, transposed"
            self._actual.tensors[match.expected] = tensor
            self._notes[match.expected] = note
            self._former_names[match.expected] = match.actual

    def account_for_others(self) -> Iterator[Entry]:
        """One entry for each name among the things that are neither tensors nor unread files."""
        actual_settings, expected_settings = _settings(self._actual), _settings(self._expected)
        things = [*self._actual.others, *self._expected.others]
        by_name = {thing.name: thing for thing in things if not isinstance(thing, UnreadFile)}
        for name, thing in by_name.items():
            if name not in actual_settings or name not in expected_settings:
                kind = SetAside if isinstance(thing, IgnoredFile) else NoResults
                yield kind(name, thing.reason)
            elif self._are_equal_settings(actual_settings[name], expected_settings[name]):
                yield Equal(name, thing.reason)
            else:
                free_name = unused_name(name, self._actual.tensors.keys() | self._expected.tensors)
                self._actual.tensors[free_name] = actual_settings[name]
                self._expected.tensors[free_name] = expected_settings[name]

    def _are_equal_settings(self, actual: TensorRef, expected: TensorRef) -> bool:
        try:
            return _are_equal(actual.open(), expected.open(), self._device)
        except FileError:
            return False  # it is raised again when the pair is opened

    def tensor_entries(self) -> Iterator[Entry]:
        actual, expected = self._actual, self._expected
        names = order_of_execution(
            actual.tensors,
            expected.tensors,
            actual_keeps_order=actual.keeps_order,
            expected_keeps_order=expected.keeps_order,
        )
        for name in names:
            tensors = actual.tensors.get(name), expected.tensors.get(name)
            present = [tensor for tensor in tensors if tensor]
            spellings = self._spellings(name)
            if present[0].iteration:  # the later runs of an output go by its name too
                spellings += (name.removesuffix(present[0].iteration),)
            if expected.prefix and expected.prefix == actual.prefix:
                spellings += (name.removeprefix(expected.prefix),)
            if damage := [tensor.damage for tensor in present if tensor.damage]:
                yield NotUnderstood(name, damage[0], spellings=spellings)
            else:
                opener = functools.partial(_open, *tensors, self._device)
                yield Waiting(name, opener, self._notes.get(name, ""), spellings)

    def _spellings(self, name: str) -> tuple[str, ...]:
        return (name, self._former_names[name]) if name in self._former_names else (name,)


def _settings(side: Contents) -> dict[str, TensorRef]:
    return {thing.name: thing.values for thing in side.others if isinstance(thing, Setting)}


def _transposed(tensor: TensorRef) -> TensorRef:
    return TensorRef(lambda: Transposed(tensor.open()))


def _open_unpaired(side: Contents, other: Contents) -> dict[str, Tensor]:
    opened = {}
    for name, tensor in side.tensors.items():
        if name not in other.tensors:
            with contextlib.suppress(FileError):  # it stays unpaired, and is reported then
                opened[name] = tensor.open()
    return opened


def _account_for_unread_files(actual: Contents, expected: Contents) -> Iterator[Entry]:
    by_name: dict[str, list[UnreadFile]] = {}
    for file in [*actual.unread_files, *expected.unread_files]:
        by_name.setdefault(file.name, []).append(file)
    for name, files in by_name.items():
        damaged = [file for file in files if file.is_damaged]
        if not damaged and len(files) == 2 and _have_same_bytes(*files):
            yield Equal(name, f"{files[0].reason}; it is the same on both sides")
        else:
            blamed = (damaged or files)[0]
            yield NotUnderstood(name, blamed.message, blamed.reason, (name, blamed.stem))


def _have_same_bytes(first: UnreadFile, second: UnreadFile) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(first.path, second.path, shallow=False)
    except OSError:
        return False


def stored_pair(actual: Tensor, expected: Tensor, device: DeviceChoice) -> Pair:
    sides = [
        Side(each, Storage.FILE, each.is_complex, is_fortran=each.is_fortran)
        for each in (actual, expected)
    ]
    return Pair.of(sides[0], sides[1], device)


def _are_equal(actual: Tensor, expected: Tensor, device: DeviceChoice) -> bool:
    exactly = Tolerance(atol=0, equal_nan=True)
    return all_close(stored_pair(actual, expected, device), fold_here, exactly)


def _open(
    actual_ref: TensorRef | None, expected_ref: TensorRef | None, device: DeviceChoice
) -> Subject:
    # An unpaired tensor is opened too: a damaged file is an error, and not a mismatch.
    actual = actual_ref.open() if actual_ref else None
    expected = expected_ref.open() if expected_ref else None
    if actual is None:
        return MISSING
    if expected is None:
        return EXTRA
    for one, other in ((actual, expected), (expected, actual)):
        if one.doubt and one.shape != other.shape:
            raise FileError(f"{one.label}: {one.doubt}")
        if isinstance(one, Opaque):
            is_alike = isinstance(other, Opaque) and one.kind == other.kind
            if not (is_alike and _are_equal(one, other, device)):
                raise FileError(f"{one.label}: its bytes differ, and {one.kind} cannot be decoded")
    return stored_pair(actual, expected, device)
