"""What a port computed, in one form for every kind of port."""

import dataclasses
import enum
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import torch

# What a model returned, by dotted paths. Numbers are tensors too.
Results = dict[str, torch.Tensor | str]


class Call(NamedTuple):
    """One call of a module. The model itself is the module ""."""

    module: str
    earlier_calls: int = 0

    def __str__(self) -> str:
        return f"{self.module}@{self.earlier_calls}" if self.earlier_calls else self.module


WHOLE_MODEL = Call("")


class Place(NamedTuple):
    """One tensor that goes into a call, or comes out of it."""

    call: Call
    is_input: bool
    path: str  # within the arguments, or within the output

    def __str__(self) -> str:
        if self.is_input:
            return f"input {self.path} of {self.call}"
        return str(self.call._replace(module=f"output {self.path}".strip()))


class Kind(enum.Enum):
    MODULE = enum.auto()
    GRAPH = enum.auto()
    DUMP = enum.auto()


@dataclasses.dataclass
class Recording:
    kind: Kind
    dtype: torch.dtype  # the port's main precision
    values: dict[Place, torch.Tensor] = dataclasses.field(default_factory=dict)
    results: Results | None = None  # of the run that was watched; None if it has none
    plain_results: Results | None = None  # of the run with nothing attached
    # Its arguments and its state as they were, under the paths that changes to them have.
    before: Mapping[str, torch.Tensor] = dataclasses.field(default_factory=dict)
    call_counts: Mapping[str, int] = dataclasses.field(default_factory=dict)  # where they are known
    weight: Callable[[str], torch.Tensor | None] = lambda name: None  # by the reference's name
    error: Exception | None = None  # what the port raised
    raised_in: str = ""
    inputs_not_taken: Sequence[str] = ()  # by a graph, into which tracing may have frozen them
    changed_weights: Sequence[str] = ()  # by the run, so that the next call may give another result
    # What a user would look for in the port: the key of a dump, or the node of a graph.
    labels: dict[Place, str] = dataclasses.field(default_factory=dict)


def containers_of(module: str) -> Iterator[str]:
    """The module itself, and then each that holds it. The last is the model, ""."""
    while module:
        yield module
        module = module.rpartition(".")[0]
    yield ""


def is_within(module: str, container: str) -> bool:
    return container in containers_of(module)
