"""What a file or a folder holds: tensors by name, and everything else with its reason."""

import dataclasses
import functools
import json
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any, NamedTuple, Self

from numpy.typing import NDArray

from syclops.files.errors import FileError, reading
from syclops.files.sources import Source
from syclops.files.tensors import InMemory, Tensor

MAX_JSON_BYTES = 4 << 30
# Opening is put off, so that a tensor which nobody asks for can neither cost nor fail.
Opener = Callable[[], Tensor]


class Entry(NamedTuple):
    open: Opener
    iteration: str = ""  # the end of its name, if that only counts the runs of one output
    storage: str = ""  # the same for tied tensors


class Translation(NamedTuple):
    """A tensor under the name, and in the layout, that the other side has it in."""

    old: str
    new: str
    entry: Entry
    note: str


class Unread(NamedTuple):
    """A file of a folder that may hold numbers, and that gave no tensors."""

    path: Path
    stem: str  # with the folders that it lies in
    cause: str
    is_damaged: bool = False


@dataclasses.dataclass
class Contents:
    tensors: dict[str, Entry] = dataclasses.field(default_factory=dict)
    metadata: dict[str, str] = dataclasses.field(default_factory=dict)  # what each thing is
    unread: dict[str, Unread] = dataclasses.field(default_factory=dict)
    damage: dict[str, FileError] = dataclasses.field(default_factory=dict)  # by tensor
    parts: set[Path] = dataclasses.field(default_factory=set)  # other files that these lie in
    keeps_order: bool = True  # whether the tensors come in the order in which they were made
    settings: dict[str, Entry] = dataclasses.field(default_factory=dict)  # numeric metadata
    ties: dict[str, str] = dataclasses.field(default_factory=dict)  # unstored names, to stored ones
    stores_ties_once: bool = False
    translate: Callable[["Contents", Collection[str]], list[Translation]] | None = None
    prefix: str = ""  # of every name, which a pattern may leave out

    def add(self, name: str, entry: Entry) -> None:
        if self.tensors.setdefault(name, entry) is not entry:
            raise ValueError(f"two tensors are named {name!r}")

    def defer(self, name: str, file: object, opener: Callable[..., Tensor], *given: Any) -> None:
        self.add(name, deferred(f"{file}: {name}" if name else str(file), opener, *given))

    def add_setting(self, name: str, file: str, values: NDArray[Any], kind: str) -> None:
        self.settings[name], self.metadata[name] = (
            deferred(f"{file}: {name}", InMemory, values),
            kind,
        )

    def include(self, other: "Contents", rename: Callable[[str], str]) -> Self:
        for name, entry in other.tensors.items():
            self.add(rename(name), entry)
        self.metadata.update({rename(name): kind for name, kind in other.metadata.items()})
        self.damage.update({rename(name): error for name, error in other.damage.items()})
        self.settings.update({rename(name): entry for name, entry in other.settings.items()})
        self.ties.update({rename(name): rename(kept) for name, kept in other.ties.items()})
        self.stores_ties_once |= other.stores_ties_once
        self.translate = self.translate or other.translate
        self.keeps_order &= other.keeps_order
        self.unread.update(other.unread)
        return self


def deferred(source: str, opener: Callable[..., Tensor], *arguments: Any) -> Entry:
    return Entry(functools.partial(_open, source, opener, arguments))


def _open(source: str, opener: Callable[..., Tensor], arguments: tuple[Any, ...]) -> Tensor:
    with reading(source):
        return opener(source, *arguments)


def refuse(source: str, cause: str) -> Tensor:
    raise ValueError(cause)


def read_json(content: Source) -> Any:
    if content.size > MAX_JSON_BYTES:
        raise ValueError(f"JSON may have at most {MAX_JSON_BYTES >> 30} GiB")
    try:
        return json.loads(content.read(0, content.size).tobytes(), object_pairs_hook=_unique_keys)
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"it is truncated, or not JSON ({error})") from None


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"it has the key {key!r} twice")
        found[key] = value
    return found
