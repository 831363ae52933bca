"""The tensors inside modules' arguments and outputs."""

import dataclasses
import enum
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import torch

from syclops._arrays.operands import is_instance
from syclops.comparison.pairing.attributes import attributes
from syclops.comparison.pairing.names import unused_name
from syclops.comparison.pairing.outputs import as_container
from syclops.comparison.pairing.trees import MAX_DEPTH
from syclops.comparison.words import printable
from syclops.torch.recording import Results
from syclops.torch.state import is_transformed

Copier = Callable[[torch.Tensor], torch.Tensor]


def joined(path: str, key: object) -> str:
    return f"{path}.{key}" if path else str(key)


def replace_tensors(
    value: object, change: Callable[[str, torch.Tensor], torch.Tensor], path: str = ""
) -> object:
    """Tuples are rebuilt. Other containers are changed in place, since others may refer to them."""
    if isinstance(value, torch.Tensor):
        return change(path, value)
    if isinstance(value, tuple):
        keys = getattr(value, "_fields", range(len(value)))
        items = [replace_tensors(item, change, joined(path, key)) for key, item in zip(keys, value)]
        if all(new is old for new, old in zip(items, value)):
            return value
        rebuild: Callable[..., object] = type(value)
        return rebuild(*items) if hasattr(value, "_fields") else rebuild(items)
    if isinstance(value, dict | list):
        for key, item in list(value.items() if isinstance(value, dict) else enumerate(value)):
            if (new := replace_tensors(item, change, joined(path, key))) is not item:
                value[key] = new
    elif dataclasses.is_dataclass(value) and not isinstance(value, type):
        for field in dataclasses.fields(value):
            item = getattr(value, field.name)
            if (new := replace_tensors(item, change, joined(path, field.name))) is not item:
                object.__setattr__(value, field.name, new)
    return value


def tensors_in(value: object) -> dict[str, torch.Tensor]:
    """By their paths. Those that only an object's attributes hold, such as a cache's, are not."""
    found = {}

    def note(path: str, tensor: torch.Tensor) -> torch.Tensor:
        found[path] = tensor
        return tensor

    replace_tensors(value, note)
    return found


def as_dense(tensor: torch.Tensor) -> torch.Tensor | None:
    """Its elements as an ordinary tensor, which is a view if it can be. None if it has none."""
    if is_transformed(tensor):
        return None
    if tensor.is_nested:
        is_packed = tensor.layout is torch.strided and tensor.is_contiguous()
        return tensor.values() if is_packed else None
    if tensor.is_quantized:
        return tensor.dequantize()
    return tensor if tensor.layout is torch.strided else None


def host_copy(tensor: torch.Tensor) -> torch.Tensor:
    dense = as_dense(tensor)
    if dense is None and tensor.is_nested:
        dense = torch.cat([part.flatten() for part in tensor.unbind()])
    elif dense is None:
        dense = tensor.to_dense()
    return dense.detach().to("cpu", copy=True)


def from_numpy(array: np.ndarray | np.generic) -> torch.Tensor:
    """A view, if it can be. torch takes bfloat16 and float8 from NumPy only as their bits."""
    array = np.require(array, array.dtype.newbyteorder("="), ["C", "A", "W", "E"])
    dtype = getattr(torch, array.dtype.name, None)
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"torch has no dtype {array.dtype}")
    if array.dtype.type.__module__ == "numpy":
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(dtype)


def plain_copy(value: object, copy: Copier = host_copy, depth: int = 0) -> object:
    """As dicts, tuples, host tensors, numbers and text, which any reader takes.

    Raises:
        TypeError: If it holds something that may hide a result.
    """
    if depth > MAX_DEPTH:
        raise TypeError(f"its containers nest more than {MAX_DEPTH} deep, or contain themselves")
    if isinstance(value, torch.Tensor):
        return copy(value)
    if isinstance(value, np.ndarray | np.generic):
        return (
            plain_copy(value.tolist()) if value.dtype.kind in "SUTO" else from_numpy(value.copy())
        )
    if isinstance(value, enum.Enum | bytes):
        return repr(value)
    if value is None or isinstance(value, int | float | complex | str):
        return value
    if isinstance(value, torch.dtype | torch.device):
        return None  # a setting, which a port may change
    if is_instance(value, "dpnp", "ndarray"):
        return from_numpy(value.asnumpy())  # type: ignore[attr-defined]
    if isinstance(value, torch.distributions.Distribution):
        return plain_copy({"family": type(value).__name__, **attributes(value)}, copy, depth + 1)
    container = as_container(value, {})
    if isinstance(container, list | tuple):
        return tuple(plain_copy(item, copy, depth + 1) for item in container)
    if isinstance(container, Mapping):
        return {key: plain_copy(item, copy, depth + 1) for key, item in container.items()}
    if hasattr(value, "__array__"):
        return plain_copy(np.asarray(value))
    if stored := attributes(value):
        return plain_copy(stored, copy, depth + 1)
    raise TypeError(f"it holds a {printable(type(value).__name__)}, which cannot be compared")


def results_of(output: object, copy: Copier = host_copy) -> Results:
    """Everything in a model's output."""
    try:
        tree = plain_copy(output, copy)
    except TypeError as error:
        raise TypeError(f"the model's output is refused: {error}") from None
    results: Results = {}
    for path, leaf in _leaves(tree, ""):
        results[unused_name(path, results)] = leaf
    return results


def _leaves(tree: object, path: str) -> Iterator[tuple[str, torch.Tensor | str]]:
    if isinstance(tree, torch.Tensor | str):
        yield path, tree
    elif isinstance(tree, dict):
        for key, item in tree.items():
            # A number as a key, such as the id of a class, must not be taken for a position.
            yield from _leaves(item, joined(path, f"({key})" if str(key).isdigit() else key))
    elif isinstance(tree, tuple) and set(map(type, tree)) not in ({int}, {float}):
        for index, item in enumerate(tree):
            yield from _leaves(item, joined(path, index))
    elif tree is not None:
        yield path, from_numpy(np.array(tree))


def is_none_at(output: object, path: str) -> bool:
    """As attention gives for its weights, unless they are asked for."""
    items = dict(enumerate(output)) if isinstance(output, list | tuple) else output
    return isinstance(items, dict) and any(str(k) == path and items[k] is None for k in items)


def kind_of(tensor: torch.Tensor) -> str:
    """Tensors of one kind stand for the same thing in any precision."""
    if tensor.is_floating_point():
        return "float"
    if tensor.is_complex():
        return "complex"
    return "bool" if tensor.dtype == torch.bool else "integer"


def dtype_name(dtype: torch.dtype) -> str:
    return str(dtype).removeprefix("torch.")
