"""Models' outputs as frameworks give them, as dicts and sequences."""

import abc
import dataclasses
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from syclops._arrays.operands import from_openvino, is_instance
from syclops.comparison.pairing.attributes import array_attributes, attributes
from syclops.comparison.pairing.labels import column_names, field_names
from syclops.comparison.pairing.ledger import Ledger
from syclops.comparison.pairing.names import unused_name
from syclops.typing import DeviceChoice


class StoredTensors(Mapping[str, NDArray[Any]]):
    """Arrays in files. Two of these pair themselves, so that they can be read a box at a time."""

    @property
    @abc.abstractmethod
    def keeps_order(self) -> bool:
        """Whether the names come in the order in which the tensors were made."""

    @abc.abstractmethod
    def pair_with(self, expected: "StoredTensors", device: DeviceChoice) -> Ledger:
        """An entry for each thing in the files of both."""


def as_containers(actual: object, expected: object) -> tuple[object, object]:
    """Each as a dict or a sequence, if it stands for one."""
    if type(expected) in (list, tuple) and isinstance(actual, tuple) and field_names(actual):
        # It keeps expected's numbers as its paths, since a baseline may have other names or none.
        return _with_attributes(tuple(actual), actual), expected
    actual = as_container(actual, expected)
    return actual, as_container(expected, actual)


def as_container(value: object, other: object) -> object:
    """A dict or a sequence, if `value` stands for one. `other` is what it will be paired with."""
    if is_instance(value, "openvino.utils.data_helpers", "OVDict"):
        return _from_openvino_results(value, other)
    if type(value) in (dict, list, tuple):
        return value
    # Against an array, a table or a named tuple of numbers is an array too.
    other_is_array = hasattr(other, "shape") and column_names(other) is None
    if (columns := column_names(value)) is not None:
        has_names = isinstance(other, Mapping) or column_names(other) is not None
        return _from_table(value, columns) if has_names else value
    if hasattr(value, "__array__"):
        return value
    if isinstance(value, tuple) and (names := field_names(value)) and not other_is_array:
        return _with_attributes(dict(zip(names, value)), value)
    if isinstance(value, dict | list | tuple):
        return _with_attributes(value, value)
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return _with_attributes(fields, value)
    if is_instance(value, "transformers.cache_utils", "Cache"):
        return _from_cache(value)
    return value


def _from_table(table: Any, columns: list[Hashable]) -> object:
    if len(set(columns)) < len(columns):
        return table  # an array, which pairs only if the other has the same names in that order
    return {name: table[name] for name in columns}


def _from_openvino_results(results: Any, other: object) -> object:
    """By name if the other side uses these names or has none, and else by position."""
    arrays = [from_openvino(results[port], port.get_element_type()) for port in results]
    names_by_port = [sorted(port.get_names()) for port in results]
    theirs = {key for key in other if isinstance(key, str)} if isinstance(other, Mapping) else set()
    shares_a_name = any(theirs.intersection(names) for names in names_by_port)
    if not all(names_by_port) or (theirs and not shares_a_name):
        return arrays
    keys = [next((name for name in names if name in theirs), names[0]) for names in names_by_port]
    return dict(zip(keys, arrays)) if len(set(keys)) == len(keys) else arrays


def _from_cache(cache: object) -> object:
    layers = attributes(cache).get("layers")
    if not isinstance(layers, list):
        return array_attributes(cache)
    return _with_attributes(list(map(array_attributes, layers)), cache, apart_from="layers")


def _with_attributes(
    items: Mapping[Any, object] | Sequence[object], holder: object, apart_from: str = ""
) -> object:
    """The items of a container, and any other arrays that were hung on it."""
    stored = attributes(holder)
    if not stored:
        return items
    by_key: Mapping[Any, object] = items if isinstance(items, Mapping) else dict(enumerate(items))
    # A dataclass, and many a dict, has each of its items as an attribute too.
    others = [name for name, value in stored.items() if by_key.get(name) is not value]
    extras = array_attributes(holder, [name for name in others if name != apart_from])
    if not extras:
        return items
    return {**by_key, **{unused_name(name, by_key): value for name, value in extras.items()}}
