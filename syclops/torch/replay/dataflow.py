"""Where each value of the reference came from, since the last values that were checked."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch.utils.weak import WeakIdKeyDictionary

from syclops.torch.recording import Call
from syclops.torch.replay.operations import Operation, Proceed, memory_of, tensors_among
from syclops.torch.replay.widening import PICKING

# These read only some elements of a tensor.
_READING_PART = {
    *PICKING,
    "embedding_bag",
    "_embedding_bag",
    "_embedding_bag_forward_only",
    "_grouped_mm",
}


@dataclasses.dataclass(frozen=True, eq=False)
class Stretch:
    """The code that a call runs itself, between two calls of other modules."""

    call: Call


# Stretches of code, places that were checked, and decisions.
Sources = frozenset[object]


def stretches_among(sources: Iterable[object]) -> set[Stretch]:
    return {source for source in sources if isinstance(source, Stretch)}


class Dataflow:
    """A tensor that depends on neither weights nor float inputs, such as a mask, has no sources."""

    def __init__(self, weights: Mapping[str, torch.Tensor], inputs: Iterable[torch.Tensor]):
        self.stretch = Stretch(Call(""))
        self._sources: dict[object, Sources] = WeakIdKeyDictionary()  # type: ignore[assignment]
        for tensor in [*weights.values(), *inputs]:
            if tensor.is_floating_point() or tensor.is_complex():
                self._sources[memory_of(tensor)] = frozenset()
        self._weights = {name: id(memory_of(tensor)) for name, tensor in weights.items()}
        self._sizes = {id(memory_of(tensor)): tensor.numel() for tensor in weights.values()}
        self._used_whole: set[int] = set()
        self._used_in_part: set[int] = set()

    def __call__(self, proceed: Proceed, operation: Operation) -> Any:
        result = proceed(operation)
        tensors = operation.tensors()
        memories = [memory_of(tensor) for tensor in tensors]
        # Views, and conversions that change nothing, make no new values.
        made = [t for t in tensors_among(result) if not any(memory_of(t) is m for m in memories)]
        made += operation.written()
        known = [self._sources[memory] for memory in memories if memory in self._sources]
        if made and known:
            sources = frozenset([self.stretch]).union(*known)
            for tensor in made:
                self.add(tensor, sources)
            self._note_uses(operation, tensors)
        return result

    def sources(self, tensor: torch.Tensor) -> Sources:
        return self._sources.get(memory_of(tensor), frozenset())

    def add(self, tensor: torch.Tensor, sources: Iterable[object]) -> None:
        self._sources[memory_of(tensor)] = self.sources(tensor).union(sources)

    def start_anew(self, tensor: torch.Tensor, source: object) -> None:
        """The tensor now holds a checked value. Part of a larger one keeps that one's sources."""
        memory = memory_of(tensor)
        if isinstance(memory, torch.UntypedStorage) and memory.nbytes() <= tensor.nbytes:
            self._sources[memory] = frozenset()
        self.add(tensor, [source])

    def unreached_weights(self) -> list[str]:
        used = self._used_whole | self._used_in_part
        return [name for name, memory in self._weights.items() if memory not in used]

    def partly_reached_weights(self) -> list[str]:
        """Such as a table of embeddings, or all the experts in one tensor."""
        return [name for name, memory in self._weights.items() if memory in self._used_in_part]

    def _note_uses(self, operation: Operation, tensors: list[torch.Tensor]) -> None:
        for tensor in tensors:
            if (memory := id(memory_of(tensor))) in self._sizes:
                is_whole = (
                    tensor.numel() >= self._sizes[memory] and operation.name not in _READING_PART
                )
                (self._used_whole if is_whole else self._used_in_part).add(memory)
