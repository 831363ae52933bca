"""Pairing the tensors of two files by name, and walking a pair in the order that suits both."""

import itertools
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from syclops._arrays.axes import Shape, boxes
from syclops.comparison.pairs import Pair
from syclops.comparison.trees import EXTRA, MISSING, matching
from syclops.files.tensors import Box, Entries, Tensor, add_entry

_PIECE_BYTES = 16 << 20
Opener = Callable[[], Tensor]
Progress = Callable[[float], None]  # takes the share of a pass that is done


class StoredPair(Pair):
    actual: Tensor
    expected: Tensor

    def __init__(self, actual: Tensor, expected: Tensor, choice: Any, on_progress: Progress):
        super().__init__(actual, expected, choice)
        self._on_progress = on_progress

    def boxes(self) -> Iterator[Box]:
        done = 0
        for box in self._boxes():
            yield box
            done += math.prod(run.stop - run.start for run in box)
            self._on_progress(done / max(1, math.prod(self.actual.shape)))

    def _boxes(self) -> Iterator[Box]:
        shape, orders = self.actual.shape, {self.actual.fortran, self.expected.fortran}
        most = _PIECE_BYTES // max(self.actual.dtype.size, self.expected.dtype.size)
        if orders == {True}:
            return (box[::-1] for box in boxes(shape[::-1], most))
        return boxes(shape, most) if orders == {False} or 0 in shape else _tiles(shape, most // 4)


def _tiles(shape: Shape, most: int) -> Iterator[Box]:
    """Squarish boxes, which touch few pages in C order and in Fortran order alike."""
    tile = list(shape)
    while math.prod(tile) > most:
        longest = tile.index(max(tile))
        tile[longest] = (tile[longest] + 1) // 2
    return itertools.product(
        *(
            [slice(at, min(at + step, extent)) for at in range(0, extent, step)]
            for extent, step in zip(shape, tile)
        )
    )


class Match(NamedTuple):
    """The tensors of one name. One may be absent."""

    actual: Opener | None
    expected: Opener | None

    def open(self, device: Any, on_progress: Progress = lambda share: None) -> Pair | str:
        # An unpaired tensor is opened too: a damaged file is an error, and not a mismatch.
        actual, expected = (opener and opener() for opener in self)
        if actual and expected:
            return StoredPair(actual, expected, device, on_progress)
        return EXTRA if actual else MISSING


def rename(sides: Sequence[Entries], prefixes: Sequence[tuple[str, str]]) -> list[Entries]:
    """Replace each (old, new) prefix, in order, on both sides."""
    for old, new in prefixes:
        if not any(name.startswith(old) for side in sides for name in side):
            raise ValueError(f"no tensor's name starts with {old!r}")
        before, sides = sides, [Entries() for _ in sides]
        for source, target in zip(before, sides):
            for name, opener in source.items():
                add_entry(target, new + name[len(old) :] if name.startswith(old) else name, opener)
    return list(sides)


def pair_by_name(actual: Entries, expected: Entries) -> dict[str, Match]:
    return {name: Match(actual.get(name), expected.get(name)) for name in {**expected, **actual}}


def matching_any_iteration(pattern: str, names: Collection[str]) -> list[str]:
    """A pattern for "logits" covers "logits@1" too."""
    bases = {name: re.sub(r"@\d+$", "", name) for name in names}
    found = set(matching(pattern, dict.fromkeys([*bases.values(), *names])))
    return [name for name, base in bases.items() if name in found or base in found]
