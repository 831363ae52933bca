"""Pairing the tensors of two files, and deciding what the other things in them mean."""

import contextlib
import dataclasses
import filecmp
import functools
from collections import Counter
from collections.abc import Iterable
from typing import Any

from syclops.comparison.judge import is_within
from syclops.comparison.leaves import EXTRA, MISSING, Leaves, Obstacle, order_of_execution
from syclops.comparison.pairs import Pair
from syclops.comparison.tolerance import Tolerance
from syclops.files.by_values import match_values
from syclops.files.contents import Contents, Entry, Unread
from syclops.files.errors import FileError
from syclops.files.streaming import StoredPair
from syclops.files.tensors import Tensor
from syclops.files.views import Opaque, Transposed


def pair_contents(
    actual: Contents,
    expected: Contents,
    device: Any,
    *,
    transpose: Iterable[str] = (),
    by_values: bool = False,
) -> Leaves:
    actual, expected = (dataclasses.replace(s, tensors={**s.tensors}) for s in (actual, expected))
    leaves = Leaves(left_out={**actual.metadata, **expected.metadata})
    for side, other in ((actual, expected), (expected, actual)):
        _translate(side, other, leaves)
    for side, other in ((actual, expected), (expected, actual)):
        _untie(side, other, leaves)
    _transpose(actual, transpose, leaves)
    if by_values:
        _pair_by_values(actual, expected, device, leaves)
    _add_unequal_settings(actual, expected, device, leaves)
    kept = actual.keeps_order, expected.keeps_order
    for name in order_of_execution(actual.tensors, expected.tensors, kept):
        entry = actual.tensors.get(name) or expected.tensors[name]
        entries = actual.tensors.get(name), expected.tensors.get(name)
        leaves.add(name, functools.partial(_open, *entries, device))
        if entry.iteration:
            leaves.aliases.setdefault(name.removesuffix(entry.iteration), []).append(name)
        if expected.prefix and expected.prefix == actual.prefix:
            leaves.aliases.setdefault(name.removeprefix(expected.prefix), []).append(name)
    _account_for_the_rest(actual, expected, leaves)
    return leaves


def _translate(side: Contents, other: Contents, leaves: Leaves) -> None:
    if side.translate is None:
        return
    stored_or_tied = dict.fromkeys([*other.tensors, *other.ties])
    found = side.translate(side, [name for name in stored_or_tied if name not in side.tensors])
    claims = Counter(translation.old for translation in found)
    found = [t for t in found if claims[t.old] == 1 and t.old not in other.tensors]
    changes = {t.old: (t.new, t.entry) for t in found}
    side.tensors = dict(changes.get(name, (name, entry)) for name, entry in side.tensors.items())
    leaves.notes |= {t.new: t.note for t in found}
    leaves.aliases |= {t.old: [t.new] for t in found}


def _untie(side: Contents, other: Contents, leaves: Leaves) -> None:
    """Give a tensor that was stored once each of the names that the other side has for it."""
    shared = {e.storage: name for name, e in other.tensors.items() if name in side.tensors}
    for name, entry in other.tensors.items():
        kept = side.ties.get(name)
        if side.stores_ties_once:
            kept = kept or other.ties.get(name) or (entry.storage and shared.get(entry.storage))
        if name not in side.tensors and kept in side.tensors:
            side.tensors[name], leaves.notes[name] = side.tensors[str(kept)], f"tied to {kept}"


def _transpose(actual: Contents, patterns: Iterable[str], leaves: Leaves) -> None:
    names = Leaves(dict.fromkeys(actual.tensors, str), aliases=leaves.aliases)
    for name in actual.tensors.keys() & {n for glob in patterns for n in names.matching(glob)}:
        with contextlib.suppress(FileError):  # it is raised again when the pair is opened
            if len(actual.tensors[name].open().shape) > 1:
                actual.tensors[name] = _transposed(actual.tensors[name])
                leaves.notes[name] = ", ".join(filter(None, [leaves.notes.get(name), "transposed"]))


def _transposed(entry: Entry) -> Entry:
    return Entry(lambda: Transposed(entry.open()))


def _pair_by_values(actual: Contents, expected: Contents, device: Any, leaves: Leaves) -> None:
    left_over: tuple[dict[str, Tensor], dict[str, Tensor]] = {}, {}
    for tensors, side, other in zip(left_over, (actual, expected), (expected, actual)):
        for name in [name for name in side.tensors if name not in other.tensors]:
            with contextlib.suppress(FileError):
                tensors[name] = side.tensors[name].open()
    for old, new, is_transposed, is_ambiguous in match_values(*left_over, device):
        if is_ambiguous:
            leaves.notes[old] = f"its values are near {new}, but that pairing is ambiguous"
            continue
        entry = actual.tensors.pop(old)
        actual.tensors[new] = _transposed(entry) if is_transposed else entry
        leaves.notes[new] = f"paired by values with {old}" + ", transposed" * is_transposed
        leaves.aliases[old] = [new]


def _add_unequal_settings(
    actual: Contents, expected: Contents, device: Any, leaves: Leaves
) -> None:
    """A setting is listed with the other metadata, unless the two sides disagree on it."""
    for name in [name for name in expected.settings if name in actual.settings]:
        entries = actual.settings[name], expected.settings[name]
        with contextlib.suppress(FileError):
            if _are_equal(entries[0].open(), entries[1].open(), device):
                continue
        actual.tensors.setdefault(name, entries[0])
        expected.tensors.setdefault(name, entries[1])
        leaves.left_out.pop(name, None)


def _are_equal(first: Tensor, second: Tensor, device: Any) -> bool:
    exactly = Tolerance.parse(atol=0, equal_nan=True)
    return first.shape == second.shape and is_within(StoredPair(first, second, device), exactly)


def _account_for_the_rest(actual: Contents, expected: Contents, leaves: Leaves) -> None:
    for name in {**expected.unread, **actual.unread}:
        files = [side.unread[name] for side in (actual, expected) if name in side.unread]
        blamed = next((file for file in files if file.is_damaged), files[0])
        if not blamed.is_damaged and len(files) == 2 and _same_bytes(*files):
            leaves.left_out[name] = f"{blamed.cause}; it is the same on both sides"
            continue
        leaves.left_out[name] = blamed.cause
        leaves.obstacles[name] = Obstacle(f"{blamed.path}: {blamed.cause}", blamed.stem)
    for name, error in {**actual.damage, **expected.damage}.items():
        leaves.obstacles[name] = Obstacle(str(error), name)


def _same_bytes(first: Unread, second: Unread) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(first.path, second.path, shallow=False)
    except OSError:
        return False


def _open(actual: Entry | None, expected: Entry | None, device: Any) -> Pair | str:
    # An unpaired tensor is opened too: a damaged file is an error, and not a mismatch.
    first, second = (entry and entry.open() for entry in (actual, expected))
    if not (first and second):
        return EXTRA if first else MISSING
    for one, other in ((first, second), (second, first)):
        if one.doubt and one.shape != other.shape:
            raise FileError(f"{one.source}: {one.doubt}")
        if isinstance(one, Opaque) and not (
            isinstance(other, Opaque) and one.kind == other.kind and _are_equal(one, other, device)
        ):
            raise FileError(f"{one.source}: its bytes differ, and {one.kind} cannot be decoded")
    return StoredPair(first, second, device)
