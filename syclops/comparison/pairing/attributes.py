"""Finding every array that an object holds in its attributes, however deep."""

import inspect
from collections.abc import Collection, Iterable, Mapping

import numpy as np

from syclops._arrays.operands import is_instance


def attributes(holder: object) -> dict[str, object]:
    """All that it stores, in a dict or in slots. A class, a module or a function stores none."""
    if inspect.isclass(holder) or inspect.ismodule(holder) or inspect.isroutine(holder):
        return {}
    state = object.__getstate__(holder)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}


def array_attributes(holder: object, among: Iterable[str] | None = None) -> dict[str, object]:
    """Those that hold an array, as trees. The others are settings, which a port may change."""
    stored = attributes(holder)
    chosen = stored if among is None else {name: stored[name] for name in among}
    return _with_arrays(chosen, {id(holder)})


def _with_arrays(values: dict[str, object], outer: set[int]) -> dict[str, object]:
    return {
        name: _as_tree(value, outer)
        for name, value in values.items()
        if _holds_arrays(value, outer)
    }


def _is_array(value: object) -> bool:
    has_protocol = hasattr(type(value), "__array__") or hasattr(type(value), "__dlpack__")
    return has_protocol and not isinstance(value, np.generic)


def _contents(value: object) -> list[object]:
    if isinstance(value, str | bytes | range):
        return []
    items = value.values() if isinstance(value, Mapping) else value
    return [*(items if isinstance(items, Collection) else ()), *attributes(value).values()]


def _holds_arrays(value: object, known: set[int]) -> bool:
    # The values are kept, so that none of their ids is given to another.
    visited: dict[int, object] = {}
    pending = [value]
    while pending:
        item = pending.pop()
        if id(item) in known or id(item) in visited:
            continue
        if _is_array(item):
            return True
        visited[id(item)] = item
        pending += _contents(item)
    return False


def _as_tree(value: object, outer: set[int]) -> object:
    """`outer` has the ids of all that holds it. What stays no tree is refused when it is opened."""
    if id(value) in outer:
        return None  # a reference back, to something that is walked anyway
    if is_instance(value, "torch", "dtype") or is_instance(value, "torch", "device"):
        return None
    if type(value) is dict:
        return {key: _as_tree(item, outer | {id(value)}) for key, item in value.items()}
    if type(value) is list or type(value) is tuple:
        return [_as_tree(item, outer | {id(value)}) for item in value]
    is_container = isinstance(value, Collection) or is_instance(
        value, "transformers.cache_utils", "Cache"
    )
    if _is_array(value) or is_container or not attributes(value):
        return value
    return _with_arrays(attributes(value), outer | {id(value)})
