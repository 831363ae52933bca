"""Running a model with the reference's values put in at every module, so that no error travels on.

Calling the port's modules with the reference's arguments would raise false alarms: one attention
code gets a mask where another gets None. So values are swapped by hooks, inside the port's own run.
"""

import contextlib
import functools
import weakref
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

import torch

from syclops.torch.recording import call_name, hookable_modules
from syclops.torch.values import Path, plain_copy, replace_tensors


class Place(NamedTuple):
    """One tensor that goes into a call of a module, or comes out of it."""

    module: str
    earlier_calls: int
    is_input: bool
    path: Path

    def __str__(self) -> str:
        inner = ".".join(map(str, self.path))
        if self.is_input:
            return f"input {inner} of {call_name(self.module, self.earlier_calls)}"
        return call_name(f"output {inner}".strip(), self.earlier_calls)

    @property
    def call(self) -> tuple[str, int]:
        return self.module, self.earlier_calls


class Seen(NamedTuple):
    value: torch.Tensor
    maker: str  # the module whose own code made it


class Inputs(NamedTuple):
    args: tuple[object, ...]
    kwargs: dict[str, object]


class _Swap(NamedTuple):
    """An input, and what took its place."""

    original: torch.Tensor
    substitute: torch.Tensor
    version: int  # of the substitute, which torch raises at each change in place


class _RunningCall(NamedTuple):
    module: str
    earlier_calls: int
    swaps: list[_Swap]


class _Known(NamedTuple):
    """A tensor whose value, as long as it keeps this version, has been copied."""

    tensor: weakref.ref[torch.Tensor]
    version: int
    value: torch.Tensor


class Run:
    """Without a reference it only records. `places` limits what is looked at."""

    def __init__(
        self, reference: Mapping[Place, Seen] | None = None, places: Collection[Place] | None = None
    ):
        self.seen: dict[Place, Seen] = {}
        self.calls = Counter[str]()
        self.skipped: set[Place] = set()  # those that the reference has in another form
        self._reference = reference
        self._places = places
        self._stack: list[_RunningCall] = []
        self._known: dict[int, _Known] = {}  # by the id of the tensor

    def __call__(self, model: torch.nn.Module, names: Collection[str], inputs: Inputs) -> "Run":
        with contextlib.ExitStack() as hooks, _leaving_no_trace(model):
            for name, module in hookable_modules(model).items():
                if name and name in names:
                    enter = functools.partial(self._enter, name)
                    leave = functools.partial(self._leave, name)
                    hooks.enter_context(
                        module.register_forward_pre_hook(enter, prepend=True, with_kwargs=True)
                    )
                    hooks.enter_context(module.register_forward_hook(leave))
            self._stack = [_RunningCall("", 0, [])]
            self.output = plain_copy(model(*inputs.args, **inputs.kwargs))
        return self

    def _enter(self, name: str, module: object, args: object, kwargs: object) -> tuple[Any, Any]:
        earlier, container = self.calls[name], self._stack[-1].module
        swaps: list[_Swap] = []
        self.calls[name] += 1
        self._stack.append(_RunningCall(name, earlier, swaps))

        def visit(path: Path, tensor: torch.Tensor) -> torch.Tensor:
            new = self._visit(Place(name, earlier, True, path), container, tensor)
            if new is not tensor:
                swaps.append(_Swap(tensor, new, new._version))
            return new

        return replace_tensors(args, visit), replace_tensors(kwargs, visit)

    def _leave(self, name: str, module: object, args: object, output: object) -> object:
        _, earlier, swaps = self._stack.pop()
        replaced = {}

        def visit(path: Path, tensor: torch.Tensor) -> torch.Tensor:
            replaced[id(tensor)] = self._visit(Place(name, earlier, False, path), name, tensor)
            return replaced[id(tensor)]

        output = replace_tensors(output, visit)
        for original, substitute, version in swaps:
            # If the module works in place, its caller may rely on that.
            if substitute._version != version:
                original.copy_(replaced.get(id(substitute), substitute))
        return output

    def _visit(self, place: Place, maker: str, tensor: torch.Tensor) -> torch.Tensor:
        if self._reference is None:
            self.seen[place] = Seen(self._snapshot(tensor), maker)
            return tensor
        if self._places is not None and place not in self._places:
            return tensor
        wanted = self._reference[place].value if place in self._reference else None
        if wanted is None or not self._is_comparable(place, tensor, wanted):
            self.skipped.add(place)
            return tensor
        if self._copy_if_unchanged(tensor) is wanted and self._places is None:
            return tensor  # it is the reference's own value, handed on
        self.seen[place] = Seen(tensor.detach().clone(), maker)
        if tensor.shape != wanted.shape:
            return tensor
        substitute = torch.empty_like(tensor).copy_(wanted)
        self._remember(substitute, wanted)
        return substitute

    def _is_comparable(self, place: Place, tensor: torch.Tensor, wanted: torch.Tensor) -> bool:
        if _kind(tensor) != _kind(wanted) or _has_masking(wanted):
            return False
        if tensor.shape == wanted.shape:
            return True
        # An input may be laid out in another way, and then so may the output.
        has_odd_input = any(other.is_input and other.call == place.call for other in self.skipped)
        return not place.is_input and not has_odd_input

    def _snapshot(self, tensor: torch.Tensor) -> torch.Tensor:
        """One copy serves a tensor that is handed on unchanged."""
        value = self._copy_if_unchanged(tensor)
        if value is None:
            value = tensor.detach().clone()
            self._remember(tensor, value)
        return value

    def _remember(self, tensor: torch.Tensor, value: torch.Tensor) -> None:
        if not tensor.is_inference():
            self._known[id(tensor)] = _Known(weakref.ref(tensor), tensor._version, value)

    def _copy_if_unchanged(self, tensor: torch.Tensor) -> torch.Tensor | None:
        known = self._known.get(id(tensor))
        if known and known.tensor() is tensor and known.version == tensor._version:
            return known.value
        return None


def _kind(tensor: torch.Tensor) -> tuple[object, ...]:
    return (
        tensor.is_floating_point(),
        tensor.is_complex(),
        tensor.dtype == torch.bool,
        tensor.layout,
        tensor.is_quantized,
    )


def _has_masking(tensor: torch.Tensor) -> bool:
    """An additive mask holds its dtype's lowest value, so it is not the same in two dtypes."""
    if not tensor.is_floating_point() or not tensor.numel():
        return False
    largest = min(torch.finfo(tensor.dtype).max, torch.finfo(torch.float32).max)
    return bool(tensor.min() <= -largest / 2)


@contextlib.contextmanager
def _leaving_no_trace(model: torch.nn.Module) -> Iterator[None]:
    """A model in training mode changes its buffers, and draws random numbers."""
    saved = [
        (module, name, buffer, buffer.clone())
        for module in model.modules()
        for name, buffer in module.named_buffers(recurse=False)
    ]
    try:
        with torch.inference_mode(False), torch.no_grad(), torch.random.fork_rng(devices=[]):
            yield
    finally:
        with torch.inference_mode():
            for module, name, buffer, value in saved:
                setattr(module, name, buffer)
                if not torch.equal(buffer, value):
                    buffer.copy_(value)
