"""The pairs of one call, by path, and the choosing of some by pattern."""

import dataclasses
import fnmatch
import re
from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

from syclops.comparison.pairs import Pair

MISSING, EXTRA = "it is missing from actual", "it is only in actual"
EQUAL_TEXTS = "the texts are equal"
# Gives two arrays, or why there are not two. A path that is not selected is never opened.
Leaf = Callable[[], Pair | str]


class Obstacle(NamedTuple):
    """Something that may hide a difference, so that nothing passes unless it is ignored by name."""

    message: str
    short_name: str


@dataclasses.dataclass
class Leaves:
    by_path: dict[str, Leaf] = dataclasses.field(default_factory=dict)
    left_out: dict[str, str] = dataclasses.field(default_factory=dict)  # each with its reason
    obstacles: dict[str, Obstacle] = dataclasses.field(default_factory=dict)
    # The later iterations of an output, which go by its name too.
    aliases: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    notes: dict[str, str] = dataclasses.field(default_factory=dict)  # on how a path was paired

    def add(self, path: str, leaf: Leaf) -> None:
        name, copy = path, 1
        while name in self.by_path:  # {"a.b": x} and {"a": {"b": y}} must not hide each other
            copy += 1
            name = f"{path}#{copy}"
        self.by_path[name] = leaf

    def matching(self, pattern: str, others: Collection[str] = ()) -> list[str]:
        """A pattern that is exactly a name is not taken for a glob."""
        groups = self.by_path, self.aliases, others
        if any(pattern in names for names in groups):
            found = [pattern]
        else:
            found = [n for names in groups for n in names if fnmatch.fnmatchcase(n, pattern)]
        if not found:
            some = ", ".join(map(repr, list(self.by_path)[:5]))
            more = ", ..." if len(self.by_path) > 5 else ""
            raise ValueError(f"the pattern {pattern!r} matches none of the names: {some}{more}")
        return [*dict.fromkeys(n for name in found for n in (name, *self.aliases.get(name, ())))]

    def select(self, only: Iterable[str], ignore: Iterable[str]) -> "Leaves":
        others = {*self.left_out, *self.obstacles}
        others.update(obstacle.short_name for obstacle in self.obstacles.values())
        wanted, unwanted = (
            {name for pattern in patterns for name in self.matching(pattern, others)}
            for patterns in (only, ignore)
        )
        kept = {
            path: leaf
            for path, leaf in self.by_path.items()
            if (path in wanted or not wanted) and path not in unwanted
        }
        obstacles = {
            name: obstacle
            for name, obstacle in self.obstacles.items()
            if not {name, obstacle.short_name} & unwanted
        }
        if self.by_path and not kept and not obstacles:
            raise ValueError("only and ignore leave no tensors to compare")
        return Leaves(kept, self.left_out, obstacles, self.aliases, self.notes)


def in_numeric_order(name: str) -> list[Any]:
    """A key under which "layer2" comes before "layer10"."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else p for i, p in enumerate(parts)]


def order_of_execution(
    actual: Collection[Any], expected: Collection[Any], kept: tuple[bool, bool]
) -> list[Any]:
    """`kept` tells which of the two sides' own orders mean anything."""
    if not any(kept):
        return sorted(
            {*expected, *actual}, key=lambda name: (in_numeric_order(str(name)), str(name))
        )
    return [*dict.fromkeys([*expected, *actual] if kept[1] else [*actual, *expected])]
