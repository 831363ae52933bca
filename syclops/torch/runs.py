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
        name = call_name(self.module, self.earlier_calls)
        return (
            f"input {inner} of {name}"
            if self.is_input
            else f"output {inner}".strip() + name[len(self.module) :]
        )


class Seen(NamedTuple):
    value: torch.Tensor
    maker: str  # the module whose own code made it


class Run:
    """Without a reference it only records. `places` limits what is looked at."""

    def __init__(
        self, reference: Mapping[Place, Seen] | None = None, places: Collection[Place] | None = None
    ):
        self.seen: dict[Place, Seen] = {}
        self.calls = Counter[str]()
        self.skipped: set[Place] = set()  # those that the reference has in another form
        self._reference, self._places = reference, places
        # Each running call, and its inputs with what took their place.
        self._stack: list[tuple[str, int, list[tuple[torch.Tensor, torch.Tensor, int]]]] = []
        self._known: dict[int, tuple[Any, int, torch.Tensor]] = {}

    def __call__(
        self, model: torch.nn.Module, names: Collection[str], args: Any, kwargs: Any
    ) -> "Run":
        with contextlib.ExitStack() as hooks, _leaving_no_trace(model):
            for name, module in hookable_modules(model).items():
                if name and name in names:
                    enter = functools.partial(self._enter, name)
                    leave = functools.partial(self._leave, name)
                    hooks.enter_context(
                        module.register_forward_pre_hook(enter, prepend=True, with_kwargs=True)
                    )
                    hooks.enter_context(module.register_forward_hook(leave))
            self._stack = [("", 0, [])]
            self.output = plain_copy(model(*args, **kwargs))
        return self

    def _enter(self, name: str, module: Any, args: Any, kwargs: Any) -> tuple[Any, Any]:
        earlier, container = self.calls[name], self._stack[-1][0]
        swaps: list[tuple[torch.Tensor, torch.Tensor, int]] = []
        self.calls[name] += 1
        self._stack.append((name, earlier, swaps))

        def visit(path: Path, tensor: torch.Tensor) -> torch.Tensor:
            new = self._visit(Place(name, earlier, True, path), container, tensor)
            if new is not tensor:
                swaps.append((tensor, new, new._version))
            return new

        return replace_tensors(args, visit), replace_tensors(kwargs, visit)

    def _leave(self, name: str, module: Any, args: Any, output: Any) -> Any:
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
        return not place.is_input and not any(p[:3] == (*place[:2], True) for p in self.skipped)

    def _snapshot(self, tensor: torch.Tensor) -> torch.Tensor:
        """One copy serves a tensor that is handed on unchanged."""
        if (value := self._copy_if_unchanged(tensor)) is None:
            self._remember(tensor, value := tensor.detach().clone())
        return value

    def _remember(self, tensor: torch.Tensor, value: torch.Tensor) -> None:
        if not tensor.is_inference():
            self._known[id(tensor)] = weakref.ref(tensor), tensor._version, value

    def _copy_if_unchanged(self, tensor: torch.Tensor) -> torch.Tensor | None:
        reference, version, value = self._known.get(id(tensor), (lambda: None, 0, None))
        return value if reference() is tensor and tensor._version == version else None


def _kind(tensor: torch.Tensor) -> tuple[Any, ...]:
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
    return bool(
        tensor.min() <= -min(torch.finfo(tensor.dtype).max, torch.finfo(torch.float32).max) / 2
    )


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
