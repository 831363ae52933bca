"""What a run leaves behind in its arguments and in the model, such as the keys in a cache."""

import collections
from collections.abc import Iterator, Mapping

import torch

from syclops._arrays.operands import is_instance
from syclops.torch.models import Inputs, plain_name
from syclops.torch.state import has_own_attributes, has_same_bits, is_ordinary
from syclops.torch.values import Copier, host_copy, joined

# Among a run's results, these stand as "after:args.1" or "after:self.norm.running_mean".
AFTER = "after:"
OWN_STATE = f"{AFTER}self."
_COUNTER = torch.int64
_MOST_COUNTERS = 256  # in one container. More are a table, such as a vocabulary.
_REGISTERS = "_modules", "_buffers"  # where a module keeps what looks like its attributes


class Changes:
    """It is made before the run. Parameters are not looked at.

    Integers and bools count too, since a cache or a model may keep its position in one.
    """

    def __init__(self, model: torch.nn.Module, inputs: Inputs):
        self._roots = {"args": inputs.args, "kwargs": inputs.kwargs, "self": model}
        state = dict(_state_of(self._roots))
        self._counters = {path: item for path, item in state.items() if isinstance(item, int)}
        self.before = {path: _copied(item, host_copy) for path, item in state.items()}

    def after(self, output: object, copy: Copier = host_copy) -> dict[str, torch.Tensor]:
        """What is new, or holds other values."""
        changed = {path: item for path, item in _state_of(self._roots) if self._differs(path, item)}
        # The tensors of a cache that is returned are among the results already.
        caches = _caches_in(output)
        changed |= {path: item for path, item in _state_of(caches) if isinstance(item, int)}
        return {path: _copied(item, copy) for path, item in changed.items()}

    def _differs(self, path: str, item: torch.Tensor | int) -> bool:
        if isinstance(item, int):
            return self._counters.get(path) != item
        return path not in self.before or not has_same_bits(host_copy(item), self.before[path])


def is_a_counter(path: str, value: object) -> bool:
    is_one_integer = isinstance(value, torch.Tensor) and (value.shape, value.dtype) == (
        (),
        _COUNTER,
    )
    return is_a_change(path) and is_one_integer


def _copied(item: torch.Tensor | int, copy: Copier) -> torch.Tensor:
    return torch.tensor(item, dtype=_COUNTER, device="cpu") if isinstance(item, int) else copy(item)


def _caches_in(output: object) -> dict[str, object]:
    """By their order, since one side may return a dict and the other a tuple."""
    is_container = isinstance(output, dict | list | tuple)
    candidates = [part for _, part in _parts(output)] if is_container else [output]
    caches = [each for each in candidates if is_instance(each, "transformers.cache_utils", "Cache")]
    return {f"cache.{number}": cache for number, cache in enumerate(caches)}


def _state_of(roots: Mapping[str, object]) -> Iterator[tuple[str, torch.Tensor | int]]:
    """Each tensor under its shortest path."""
    pending, seen = collections.deque(roots.items()), set[int]()
    while pending:
        path, item = pending.popleft()
        if isinstance(item, int) and item.bit_length() < 64:
            yield AFTER + plain_name(path), item
        if item is None or isinstance(item, int | float | str) or id(item) in seen:
            continue
        seen.add(id(item))
        if not isinstance(item, torch.Tensor):
            parts = list(_parts(item))
            if len(parts) > _MOST_COUNTERS and isinstance(item, dict | list | tuple):
                parts = [(key, part) for key, part in parts if not isinstance(part, int)]
            pending += [(joined(path, key), part) for key, part in parts]
        elif is_ordinary(item) and not isinstance(item, torch.nn.Parameter):
            yield AFTER + plain_name(path), item


def _parts(item: object) -> Iterator[tuple[object, object]]:
    if isinstance(item, dict):
        yield from item.items()
    elif isinstance(item, list | tuple | collections.deque):
        yield from enumerate(item)
    elif has_own_attributes(item) and not isinstance(item, torch.jit.ScriptModule):
        for name, value in vars(item).items():
            is_register = isinstance(item, torch.nn.Module) and name in _REGISTERS
            yield from value.items() if is_register else [(name, value)]


def is_a_change(path: str) -> bool:
    return path.startswith(AFTER)
