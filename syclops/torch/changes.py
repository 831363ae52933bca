"""What a run leaves behind in its arguments and in the model, such as the keys in a cache."""

import collections
from collections.abc import Iterator

import torch

from syclops.torch.models import Inputs, plain_name
from syclops.torch.state import has_own_attributes, has_same_bits, is_ordinary
from syclops.torch.values import Copier, host_copy, joined

# Among a run's results, these stand as "after:args.1" or "after:self.norm.running_mean".
AFTER = "after:"
OWN_STATE = f"{AFTER}self."
_REGISTERS = "_modules", "_buffers"  # where a module keeps what looks like its attributes


class Changes:
    """It is made before the run. Parameters are not looked at."""

    def __init__(self, model: torch.nn.Module, inputs: Inputs):
        self._roots = {"args": inputs.args, "kwargs": inputs.kwargs, "self": model}
        self.before = {path: host_copy(tensor) for path, tensor in self._tensors()}

    def after(self, copy: Copier = host_copy) -> dict[str, torch.Tensor]:
        """The tensors that are new, or hold other values."""
        return {
            path: copy(tensor)
            for path, tensor in self._tensors()
            if path not in self.before or not has_same_bits(host_copy(tensor), self.before[path])
        }

    def _tensors(self) -> Iterator[tuple[str, torch.Tensor]]:
        """Each under its shortest path."""
        pending, seen = collections.deque[tuple[str, object]](self._roots.items()), set[int]()
        while pending:
            path, item = pending.popleft()
            if item is None or isinstance(item, int | float | str) or id(item) in seen:
                continue
            seen.add(id(item))
            if not isinstance(item, torch.Tensor):
                pending += [(joined(path, key), part) for key, part in _parts(item)]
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
