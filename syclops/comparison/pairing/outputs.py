"""Models' outputs as frameworks give them, as dicts and sequences."""

import abc
import dataclasses
from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from syclops._arrays.operands import from_openvino, is_instance
from syclops.comparison.pairing.ledger import Ledger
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


def as_container(value: object, other: object) -> object:
    """A dict or a sequence, if `value` stands for one. `other` is what it will be paired with."""
    if is_instance(value, "openvino.utils.data_helpers", "OVDict"):
        return _from_openvino_results(value, other)
    if isinstance(value, Mapping) or hasattr(value, "__array__"):
        return value
    if isinstance(value, tuple) and isinstance(other, Mapping):
        field_names = getattr(value, "_fields", None)
        if field_names is not None and set(field_names) == set(other):
            return dict(zip(field_names, value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_instance(value, "transformers.cache_utils", "Cache"):
        return _from_cache(value)
    return value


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
    if hasattr(cache, "self_attention_cache"):
        halves = "self_attention_cache", "cross_attention_cache"
        return {name: getattr(cache, name) for name in halves}
    layers = getattr(cache, "layers", None)
    if isinstance(layers, list):
        return [_tensor_attributes(layer) for layer in layers]
    return _tensor_attributes(cache)


def _tensor_attributes(holder: object) -> dict[str, object]:
    return {name: value for name, value in vars(holder).items() if _holds_tensors(value)}


def _holds_tensors(value: object) -> bool:
    if isinstance(value, dict):
        value = list(value.values())
    items = value if isinstance(value, list) else [value]
    return any(is_instance(item, "torch", "Tensor") for item in items)
