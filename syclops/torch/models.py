"""What is read off a torch model, and the inputs that it is called with."""

import contextlib
import copy
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import torch

from syclops.torch.state import is_ordinary, tensors_within

CPU = torch.device("cpu")
_BEYOND_FEATURES = 16  # normalised inputs stay below this, but times and coordinates do not
_COMPILED = "_orig_mod"  # under this name, what `torch.compile` returns holds the module


def plain_name(name: str) -> str:
    return ".".join(step for step in name.split(".") if step != _COMPILED)


def modules_of(model: torch.nn.Module) -> dict[str, torch.nn.Module]:
    """By the names that they have without `torch.compile`. The model itself is ""."""
    return {plain_name(name): module for name, module in model.named_modules()}


def hookable_modules(model: torch.nn.Module) -> dict[str, torch.nn.Module]:
    """All but the model itself, and TorchScript, which takes no hooks."""
    return {
        name: module
        for name, module in modules_of(model).items()
        if name and not isinstance(module, torch.jit.ScriptModule)
    }


def tensors_of(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    """Its parameters and buffers. Tied ones stand under each of their names."""
    parameters = model.named_parameters(remove_duplicate=False)
    buffers = model.named_buffers(remove_duplicate=False)
    return {plain_name(name): tensor for name, tensor in [*parameters, *buffers]}


def has_statistics(module: torch.nn.Module | None) -> bool:
    """Those of a batch norm are buffers, but are loaded in the precision of the weights."""
    return hasattr(module, "running_mean")


def has_weights(module: torch.nn.Module) -> bool:
    """Of its own. A norm may have only its statistics."""
    return bool(list(module.parameters(recurse=False))) or has_statistics(module)


def is_compiled(model: torch.nn.Module) -> bool:
    return any(
        _COMPILED in name.split(".") or module._compiled_call_impl is not None
        for name, module in model.named_modules()
    )


def uncompiled() -> contextlib.AbstractContextManager[object]:
    """Compiled code calls no hooks. If the compiler was never imported, there is none."""
    if "torch._dynamo" not in sys.modules:
        return contextlib.nullcontext()
    stance: contextlib.AbstractContextManager[object] = torch.compiler.set_stance("force_eager")
    return stance


def device_of(model: torch.nn.Module) -> torch.device:
    return next((tensor.device for tensor in tensors_of(model).values()), CPU)


def is_plain_float(tensor: torch.Tensor) -> bool:
    """torch stores float8, but does not compute in it."""
    return tensor.is_floating_point() and tensor.element_size() > 1


def main_dtype(*groups: Iterable[torch.Tensor]) -> torch.dtype:
    """That of most of the floats, in the first group that has any."""
    counts = Counter[torch.dtype]()
    for group in groups:
        for tensor in filter(is_plain_float, group):
            counts[tensor.dtype] += tensor.numel()
        if counts:
            break
    return max(counts, key=lambda dtype: counts[dtype], default=torch.float32)


class Inputs(NamedTuple):
    args: tuple[object, ...]
    kwargs: dict[str, object]

    @classmethod
    def of(
        cls, args: Sequence[object] | torch.Tensor, kwargs: Mapping[str, object] | None
    ) -> "Inputs":
        if isinstance(args, Mapping):
            raise TypeError("args is a mapping; give the model's keyword arguments as kwargs=")
        return cls((args,) if isinstance(args, torch.Tensor) else tuple(args), dict(kwargs or {}))

    def copied(
        self, device: torch.device, dtype: torch.dtype | None, *, spares_steps: bool = False
    ) -> "Inputs":
        """A deep copy on a device. Without a dtype, its floats keep theirs."""
        copies: dict[int, object] = {}
        spared = set(map(id, self.steps_beyond(dtype))) if dtype and spares_steps else set()
        for tensor in tensors_within(self):
            is_converted = tensor.is_floating_point() and id(tensor) not in spared
            wanted = dtype if dtype and is_converted else tensor.dtype
            copies[id(tensor)] = _with_its_strides(tensor.detach(), device, wanted)
        return copy.deepcopy(self, copies)

    def steps_beyond(self, dtype: torch.dtype) -> list[torch.Tensor]:
        """The timesteps, positions or the like that a 16-bit dtype would round.

        A model keeps those wide. Rounding them for it would hide a port that wrongly does.
        """
        floats = [t for t in tensors_within(self) if t.is_floating_point() and is_ordinary(t)]
        batches = {len(tensor) for tensor in floats if tensor.squeeze().ndim > 1}
        has_larger = any(tensor.ndim > 1 for tensor in floats)
        largest = max((tensor.numel() for tensor in floats), default=0)
        # Then the user has chosen each one's dtype.
        has_narrow_one = any(tensor.dtype == dtype for tensor in floats)

        def are_steps(tensor: torch.Tensor) -> bool:
            has_one_each = bool(batches) and tensor.numel() in (1, *batches)
            is_whole = torch.equal(tensor, tensor.round())
            are_times = tensor.numel() < largest and bool((tensor.abs() > _BEYOND_FEATURES).any())
            is_a_vector = tensor.ndim <= 1 and has_larger
            return has_narrow_one or is_whole or has_one_each or are_times or is_a_vector

        wider = [tensor for tensor in floats if tensor.itemsize > dtype.itemsize == 2]
        return [t for t in wider if are_steps(t) and not torch.equal(t.to(dtype).to(t.dtype), t)]

    def has_other_floats_than(self, dtype: torch.dtype) -> bool:
        return any(t.is_floating_point() and t.dtype != dtype for t in tensors_within(self))


def dtype_of(model: torch.nn.Module, inputs: Inputs) -> torch.dtype:
    """A model's main precision: that of most of its weights, or else of its inputs."""
    return main_dtype(model.parameters(), model.buffers(), tensors_within(inputs))


def _with_its_strides(
    tensor: torch.Tensor, device: torch.device, dtype: torch.dtype
) -> torch.Tensor:
    """A packed copy would repair a kernel that ignores strides."""
    if not is_ordinary(tensor) or tensor.is_contiguous():
        return tensor.to(device, dtype, copy=True)
    span = 1 + sum((length - 1) * step for length, step in zip(tensor.shape, tensor.stride()))
    memory = tensor.as_strided((span,), (1,)).to(device, dtype, copy=True)
    return memory.as_strided(tensor.shape, tensor.stride())
