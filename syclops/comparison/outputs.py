"""Models' outputs as frameworks give them: as dicts, sequences and arrays of real numbers."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from syclops._arrays.operands import Operand, from_openvino, is_instance, take


def take_parts(value: Any) -> tuple[Operand, bool]:
    """An operand, and whether it was complex. The two parts then lie along a last axis."""
    try:
        return take(value), False
    except TypeError:
        if not _holds_complex(value):
            raise
    return take(_parts(value)), True


def _holds_complex(value: Any) -> bool:
    if isinstance(value, Sequence) and not isinstance(value, str):
        return any(map(_holds_complex, value))
    return isinstance(value, complex) or str(getattr(value, "dtype", "")).count("complex") > 0


def _parts(value: Any) -> Any:
    if isinstance(value, Sequence):
        return [*map(_parts, value)]
    if is_instance(value, "torch", "Tensor") and value.is_complex():
        import torch

        return torch.view_as_real(value.detach().resolve_conj().resolve_neg())
    if hasattr(value, "usm_type"):
        import dpnp

        return dpnp.stack([dpnp.real(value), dpnp.imag(value)], axis=-1)
    if isinstance(value, int | float):
        return [value, 0]
    array = np.asanyarray(value)
    if type(array) is np.ndarray and array.dtype.kind == "c":
        return array[..., None].view(array.real.dtype)
    return np.stack([take(array.real).array, take(array.imag).array], axis=-1)


def as_container(value: Any, other: Any) -> Any:
    """A dict or a sequence, if `value` stands for one. `other` is what it will be paired with."""
    if is_instance(value, "openvino.utils.data_helpers", "OVDict"):
        return _from_ports(value, other)
    if isinstance(value, Mapping) or hasattr(value, "__array__"):
        return value
    if (
        isinstance(value, tuple)
        and isinstance(other, Mapping)
        and set(getattr(value, "_fields", [None])) == set(other)
    ):
        return dict(zip(getattr(value, "_fields", ()), value))
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_instance(value, "transformers.cache_utils", "Cache"):
        return _from_cache(value)
    return value


def _from_ports(results: Any, other: Any) -> Any:
    """By name if the other side uses these names or has none, else by position."""
    arrays = [from_openvino(results[port], port.get_element_type()) for port in results]
    names = [sorted(port.get_names()) for port in results]
    known = {key for key in other if isinstance(key, str)} if isinstance(other, Mapping) else set()
    if not all(names) or (known and not any(known.intersection(own) for own in names)):
        return arrays
    keys = [next((name for name in own if name in known), own[0]) for own in names]
    return dict(zip(keys, arrays)) if len(set(keys)) == len(keys) else arrays


def _from_cache(cache: Any) -> Any:
    if hasattr(cache, "self_attention_cache"):
        return {
            name: getattr(cache, name) for name in ("self_attention_cache", "cross_attention_cache")
        }
    if isinstance(getattr(cache, "layers", None), list):
        return [_tensors_of(layer) for layer in cache.layers]
    return _tensors_of(cache)


def _tensors_of(holder: Any) -> dict[str, Any]:
    def holds_tensors(value: Any) -> bool:
        items = (
            value.values()
            if isinstance(value, dict)
            else value
            if isinstance(value, list)
            else [value]
        )
        return any(is_instance(item, "torch", "Tensor") for item in items)

    return {name: value for name, value in vars(holder).items() if holds_tensors(value)}
