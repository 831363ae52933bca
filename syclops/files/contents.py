"""What a file or a folder holds: its tensors by name, and a list of everything else."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Concatenate, NamedTuple, ParamSpec, Self

from syclops.files.errors import BadFile, reading
from syclops.files.facts import Fact, Family, Remark
from syclops.files.io.tensors import Tensor

P = ParamSpec("P")


class Usage(NamedTuple):
    """What a graph says of one of its weights."""

    scope: str  # the dotted path of the module that it came from, if the export records that
    is_transposed: bool  # whether its rows are its inputs, unlike those of a linear layer in torch


class TensorRef(NamedTuple):
    """A tensor that is not yet open: one that nobody asks for can neither cost nor fail."""

    open: Callable[[], Tensor]
    iteration: str = ""  # the end of its name, if that only counts the runs of one output
    storage: str = ""  # the same for tied tensors
    damage: str = ""  # the error, if its file is known to be damaged there
    usage: Usage | None = None
    # If its floats hold integers too, such as a column of ids: those, with NaN for all the rest.
    integers: "TensorRef | None" = None

    def viewed(self, view: Callable[[Tensor], Tensor]) -> "TensorRef":
        """The tensor that `view` makes of this one."""

        def open_view() -> Tensor:
            stored = self.open()
            with reading(stored.label):
                return view(stored)

        integers = self.integers.viewed(view) if self.integers else None
        return TensorRef(open_view, damage=self.damage, integers=integers)


def deferred(
    label: str, opener: Callable[Concatenate[str, P], Tensor], *args: P.args, **kwargs: P.kwargs
) -> TensorRef:
    """The opener gets the label first, for its errors."""
    return TensorRef(functools.partial(_open, label, opener, *args, **kwargs))


def _open(label: str, opener: Callable[..., Tensor], *args: object, **kwargs: object) -> Tensor:
    with reading(label):
        return opener(label, *args, **kwargs)


def refuse(label: str, cause: str) -> Tensor:
    raise BadFile(cause)


def label_of(file: object, name: str) -> str:
    return f"{file}: {name}" if name else str(file)


class Constant(NamedTuple):
    """A large constant of a graph. It is compared as a tensor if both sides have it."""

    name: str
    reason: str
    values: TensorRef


class Configuration(NamedTuple):
    """A JSON file of settings in a folder, such as config.json."""

    name: str
    values: Mapping[str, Any]
    reason: str = "a configuration"


class IgnoredFile(NamedTuple):
    name: str
    tensors: Mapping[str, TensorRef]
    reason: str = "ignored"


class UnreadFile(NamedTuple):
    """A file of a folder that may hold numbers, and that gave no tensors."""

    name: str
    reason: str
    path: Path
    stem: str  # with the folders that it lies in
    is_damaged: bool = False

    @property
    def message(self) -> str:
        return f"{self.path}: {self.reason}"


Other = Remark | Fact | Constant | Configuration | IgnoredFile | UnreadFile


class Architecture(NamedTuple):
    """What a GGUF file says of its model."""

    file: str
    name: str
    settings: Mapping[str, Any]  # by their keys, without the name that each starts with


@dataclasses.dataclass
class Contents:
    tensors: dict[str, TensorRef] = dataclasses.field(default_factory=dict)
    others: list[Other] = dataclasses.field(default_factory=list)
    parts: set[Path] = dataclasses.field(default_factory=set)  # other files that these lie in
    keeps_order: bool = True  # whether the tensors come in the order in which they were made
    ties: dict[str, str] = dataclasses.field(default_factory=dict)  # unstored names, to stored ones
    stores_ties_once: bool = False
    families: set[Family] = dataclasses.field(default_factory=lambda: {Family.ANY})
    architecture: Architecture | None = None
    configuration: Configuration | None = None  # the config.json that lies beside the tensors
    prefix: str = ""  # of every name, which a pattern may leave out

    @property
    def unread_files(self) -> list[UnreadFile]:
        return [other for other in self.others if isinstance(other, UnreadFile)]

    def copy(self) -> Self:
        """One whose tensors and other things may be changed."""
        return dataclasses.replace(self, tensors=dict(self.tensors), others=list(self.others))

    def add(self, name: str, tensor: TensorRef) -> None:
        if name in self.tensors:
            raise BadFile(f"two tensors are named {name!r}")
        self.tensors[name] = tensor

    def include(self, other: "Contents", rename: Callable[[str], str] = str) -> Self:
        for name, tensor in other.tensors.items():
            self.add(rename(name), tensor)
        for thing in other.others:
            # A file keeps the name by which a user would ignore it.
            keeps_name = isinstance(thing, UnreadFile | Configuration)
            self.others.append(thing if keeps_name else thing._replace(name=rename(thing.name)))
        self.ties.update({rename(name): rename(kept) for name, kept in other.ties.items()})
        self.stores_ties_once |= other.stores_ties_once
        self.architecture = self.architecture or other.architecture
        self.configuration = self.configuration or other.configuration
        self.families |= other.families
        self.keeps_order &= other.keeps_order
        return self


def one_tensor(tensor: TensorRef, name: str = "") -> Contents:
    return Contents({name: tensor})
