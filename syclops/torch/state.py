"""Leaving a model, and every random generator, as they were before a run."""

import collections
import contextlib
import functools
import inspect
import operator
import random
import sys
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import torch

Undo = Callable[[], object]
_WITHOUT_STATE = {type(None), bool, int, float, str, bytes}
_BLOCK = 1 << 20
_SEQUENCES = list, set, collections.deque


def reachable(root: object) -> list[object]:
    """All that an object holds, however deep. The dicts of attributes are among them."""
    found: dict[int, object] = {}
    pending = [root]
    while pending:
        item = pending.pop()
        if type(item) in _WITHOUT_STATE or id(item) in found:
            continue
        found[id(item)] = item
        if isinstance(item, dict):
            pending += item.values()
        elif isinstance(item, (*_SEQUENCES, tuple)):
            pending += item
        elif isinstance(item, torch.jit.ScriptModule):  # it keeps its tensors outside Python
            pending += [*item.parameters(), *item.buffers()]
            continue
        if has_own_attributes(item):
            pending.append(vars(item))
    return list(found.values())


def tensors_within(root: object) -> list[torch.Tensor]:
    return [item for item in reachable(root) if isinstance(item, torch.Tensor)]


def has_own_attributes(item: object) -> bool:
    """Not a logger, a thread or a compiler, whose state belongs to the whole process."""
    if isinstance(item, torch.nn.Module | types.SimpleNamespace):
        return True
    if isinstance(item, torch.Tensor) or inspect.isclass(item) or not hasattr(item, "__dict__"):
        return False
    home = type(item).__module__
    is_foreign = home.partition(".")[0] in sys.stdlib_module_names or home.startswith("torch._")
    return not is_foreign


class SavedState:
    """Attributes, containers, tensors and generators, to be put back after each run.

    With `guards_parameters` the caller sees to it that nothing writes to parameters. `twins` has
    tensors of another model, by the ids of this one's. One that is its twin, rounded, can be put
    back from that. Both spare a copy of the weights.
    """

    def __init__(
        self,
        model: torch.nn.Module,
        *,
        guards_parameters: bool = False,
        twins: Mapping[int, torch.Tensor] | None = None,
    ):
        self._undos: list[Undo] = []
        self._values: dict[int, torch.Tensor] = {}  # by the id of each tensor
        items = reachable(model)
        tensors = [item for item in items if isinstance(item, torch.Tensor)]
        if any(map(torch.nn.parameter.is_lazy, tensors)):
            raise ValueError("a lazy module has no weights yet; run the model once first")
        memories = {t.untyped_storage().data_ptr() for t in tensors if twins and is_ordinary(t)}
        for tensor in tensors:
            self._undos.append(_save_place(tensor))
            is_guarded = guards_parameters and isinstance(tensor, torch.nn.Parameter)
            if is_ordinary(tensor) and not is_guarded:
                twin = twins.get(id(tensor)) if twins else None
                is_apart = (
                    twin is not None
                    and is_ordinary(twin)
                    and twin.untyped_storage().data_ptr() not in memories
                )
                saved = self._values[id(tensor)] = _saved(tensor.data, twin if is_apart else None)
                self._undos.append(functools.partial(_put_back, tensor.data, saved))
        self._undos += filter(None, map(_save_other, items))

    def has_changed(self, tensor: torch.Tensor) -> bool:
        """Whether an ordinary tensor is new, or holds other values than were saved."""
        return id(tensor) not in self._values or not _holds(tensor.data, self._values[id(tensor)])

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        """Every run starts from the same random state, so that all draw the same numbers."""
        python_state, numpy_state = random.getstate(), np.random.get_state()
        try:
            with torch.inference_mode(False), torch.no_grad(), _forked_torch_generators():
                yield
        finally:
            random.setstate(python_state)
            np.random.set_state(numpy_state)
            for undo in self._undos:
                undo()


def _forked_torch_generators() -> contextlib.AbstractContextManager[None]:
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    if accelerator is None:
        return torch.random.fork_rng(devices=[])
    devices = range(torch.accelerator.device_count())
    return torch.random.fork_rng(devices=devices, device_type=accelerator.type)


def is_ordinary(tensor: torch.Tensor) -> bool:
    """Whether it is a plain block of memory."""
    is_plain = tensor.layout is torch.strided and not (tensor.is_nested or tensor.is_quantized)
    is_wrapper = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return is_plain and not (is_wrapper or tensor.is_meta or is_transformed(tensor))


def is_transformed(tensor: torch.Tensor) -> bool:
    """Under `vmap` or `grad`, a tensor stands for values that it does not hold."""
    return torch._C._functorch.is_functorch_wrapped_tensor(tensor)


def set_data(tensor: torch.Tensor, data: torch.Tensor) -> None:
    """A tensor that was made under `inference_mode` can be changed only there."""
    with torch.inference_mode(tensor.is_inference()):
        tensor.data = data


def _save_place(tensor: torch.Tensor) -> Undo:
    """Which memory it is a view of."""
    data = tensor.data

    def undo() -> None:
        has_moved = is_ordinary(tensor) and not tensor.is_set_to(data)
        if has_moved or (tensor.dtype, tensor.device) != (data.dtype, data.device):
            set_data(tensor, data)

    return undo


def _saved(data: torch.Tensor, twin: torch.Tensor | None) -> torch.Tensor:
    return twin.data if twin is not None and _holds(data, twin.data) else data.to("cpu", copy=True)


def _put_back(data: torch.Tensor, saved: torch.Tensor) -> None:
    if not _holds(data, saved):
        with torch.inference_mode():
            data.copy_(saved)


def _holds(data: torch.Tensor, values: torch.Tensor) -> bool:
    """Whether it is those values, rounded to its dtype. They are converted a few rows at a time."""
    if data.shape != values.shape or data.is_complex() != values.is_complex():
        return False
    if data.numel() <= _BLOCK or len(data) == 1:
        return has_same_bits(data.cpu(), values.to("cpu", data.dtype))
    half = len(data) // 2
    return _holds(data[:half], values[:half]) and _holds(data[half:], values[half:])


def has_same_bits(first: torch.Tensor, second: torch.Tensor) -> bool:
    if (first.dtype, first.shape) != (second.dtype, second.shape):
        return False
    return torch.equal(_words(first), _words(second))


def _words(tensor: torch.Tensor) -> torch.Tensor:
    flat = tensor.resolve_conj().resolve_neg().reshape(-1)
    octets = (flat if flat.stride() == (1,) else flat.new_empty(flat.shape).copy_(flat)).view(
        torch.uint8
    )
    fits_wide_words = octets.numel() % 8 == 0 and octets.storage_offset() % 8 == 0
    return octets.view(torch.int64) if fits_wide_words and octets.numel() else octets


def _save_other(item: object) -> Undo | None:
    if isinstance(item, dict):
        return functools.partial(_refill_dict, item, dict(item))
    if isinstance(item, _SEQUENCES):
        return functools.partial(_refill_sequence, item, list(item))
    if isinstance(item, np.ndarray) and item.flags.writeable and not isinstance(item, np.memmap):
        return functools.partial(np.copyto, item, item.copy())
    if isinstance(item, torch.Generator):
        return functools.partial(item.set_state, item.get_state())
    if isinstance(item, np.random.RandomState):
        return functools.partial(item.set_state, item.get_state())
    if isinstance(item, np.random.Generator):
        return functools.partial(setattr, item.bit_generator, "state", item.bit_generator.state)
    if type(item) is random.Random:
        return functools.partial(item.setstate, item.getstate())
    return None


def _refill_dict(holder: dict[Any, Any], saved: dict[Any, Any]) -> None:
    if holder.keys() != saved.keys() or any(holder[key] is not saved[key] for key in saved):
        holder.clear()
        for key, value in saved.items():
            holder[key] = value


def _refill_sequence(holder: Any, saved: list[object]) -> None:
    if len(holder) != len(saved) or not all(map(operator.is_, holder, saved)):
        holder.clear()
        (holder.update if isinstance(holder, set) else holder.extend)(saved)
