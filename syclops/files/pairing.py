"""Pairing the tensors of two files by name, and deciding what the other files mean."""

import filecmp
import functools
from collections.abc import Sequence
from typing import Any

from syclops.comparison.leaves import EXTRA, MISSING, Leaves, Obstacle, order_of_execution
from syclops.comparison.pairs import Pair
from syclops.files.contents import Contents, Entry, Unread
from syclops.files.streaming import StoredPair


def rename(sides: Sequence[Contents], prefixes: Sequence[tuple[str, str]]) -> list[Contents]:
    """Replace each (old, new) prefix, in order, on both sides."""
    for old, new in prefixes:
        if not any(name.startswith(old) for side in sides for name in side.tensors):
            raise ValueError(f"no tensor's name starts with {old!r}")
        change = functools.partial(_with_prefix, old, new)
        sides = [Contents().include(side, change) for side in sides]
    return list(sides)


def _with_prefix(old: str, new: str, name: str) -> str:
    return new + name[len(old) :] if name.startswith(old) else name


def pair_contents(actual: Contents, expected: Contents, device: Any) -> Leaves:
    leaves = Leaves(left_out={**actual.metadata, **expected.metadata})
    kept = actual.keeps_order, expected.keeps_order
    for name in order_of_execution(actual.tensors, expected.tensors, kept):
        entry = actual.tensors.get(name) or expected.tensors[name]
        entries = actual.tensors.get(name), expected.tensors.get(name)
        leaves.add(name, functools.partial(_open, *entries, device))
        if entry.iteration:
            leaves.aliases.setdefault(name.removesuffix(entry.iteration), []).append(name)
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
    return leaves


def _same_bytes(first: Unread, second: Unread) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(first.path, second.path, shallow=False)
    except OSError:
        return False


def _open(actual: Entry | None, expected: Entry | None, device: Any) -> Pair | str:
    # An unpaired tensor is opened too: a damaged file is an error, and not a mismatch.
    first, second = (entry and entry.open() for entry in (actual, expected))
    if first and second:
        return StoredPair(first, second, device)
    return EXTRA if first else MISSING
