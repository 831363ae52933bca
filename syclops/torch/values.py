"""The tensors inside modules' arguments, outputs and state."""

import copy
import dataclasses
import types
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeVar

import torch

from syclops.comparison.pairing.outputs import as_container

T = TypeVar("T")
Path = tuple[object, ...]


def plain_copy(value: object) -> object:
    """As dicts, tuples and host tensors, which any reader takes. Other objects become None."""
    if isinstance(value, torch.Tensor):
        return value.detach().to("cpu", copy=True)
    value = as_container(value, None)
    if isinstance(value, Mapping):
        return {key: plain_copy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return tuple(map(plain_copy, value))
    return value if isinstance(value, int | float | str) else None


def replace_tensors(
    value: object, change: Callable[[Path, torch.Tensor], torch.Tensor], path: Path = ()
) -> object:
    """Tuples are rebuilt. Other containers are changed in place, since others may refer to them."""
    if isinstance(value, torch.Tensor):
        return change(path, value)
    if isinstance(value, tuple):
        items = [replace_tensors(item, change, (*path, i)) for i, item in enumerate(value)]
        if all(new is old for new, old in zip(items, value)):
            return value
        rebuild: Callable[..., object] = type(value)
        return rebuild(*items) if hasattr(value, "_fields") else rebuild(items)
    if isinstance(value, dict | list):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (new := replace_tensors(item, change, (*path, key))) is not item:
                value[key] = new
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            new = replace_tensors(getattr(value, field.name), change, (*path, field.name))
            object.__setattr__(value, field.name, new)
    return value


def tensors_within(value: object, seen: set[int] | None = None) -> Iterator[torch.Tensor]:
    """Also those in any object's attributes, such as a model's or a cache's."""
    seen = set() if seen is None else seen
    if id(value) in seen or isinstance(value, type | types.ModuleType | types.FunctionType):
        return
    seen.add(id(value))
    if isinstance(value, torch.Tensor):
        yield value
        return
    items: Iterable[object] = value if isinstance(value, list | tuple) else ()
    if isinstance(value, Mapping):
        items = value.values()
    for item in [*items, *getattr(value, "__dict__", {}).values()]:
        yield from tensors_within(item, seen)


def converted(
    value: T, device: torch.device, dtype_for: Callable[[torch.Tensor], torch.dtype]
) -> T:
    """A deep copy on a device, whose float tensors have other dtypes."""
    copies: dict[int, object] = {}
    for tensor in tensors_within(value):
        dtype = dtype_for(tensor) if tensor.is_floating_point() else tensor.dtype
        new = tensor.detach().to(device, dtype, copy=True)
        is_parameter = isinstance(tensor, torch.nn.Parameter)
        copies[id(tensor)] = torch.nn.Parameter(new, requires_grad=False) if is_parameter else new
    return copy.deepcopy(value, copies)
