"""One run that follows a port: at each module it keeps its own value, and goes on from the port's.

So each value that is kept has only the error of the code since the last one.
"""

import contextlib
import dataclasses
import math
from collections.abc import Sequence

import torch

from syclops.torch.calls import CallStack
from syclops.torch.changes import Changes
from syclops.torch.models import Inputs, tensors_of
from syclops.torch.recording import Call, Place, Results
from syclops.torch.replay import fills
from syclops.torch.replay.operations import Handler, Interception, memory_of
from syclops.torch.replay.versions import Version
from syclops.torch.values import as_dense, host_copy, replace_tensors, results_of


@dataclasses.dataclass
class Lead:
    """The port's value at one place, and how to go on from it."""

    value: torch.Tensor
    keeps_own: torch.Tensor | None = None  # where the run's own value is to stay
    # A value that was just computed is overwritten, so that its other users get it too, as the sum
    # does that goes both into a norm and around it.
    in_place: bool = False
    is_mask: bool = False


class Follower(CallStack):
    """Subclasses say what to follow."""

    def __init__(self, version: Version):
        super().__init__()
        self.version = version
        self.results: Results = {}
        self.before: dict[str, torch.Tensor] = {}  # as in a Recording
        self.error: Exception | None = None
        self._interception = Interception([])
        self._weights: set[int] = set()  # the ids of their memories
        # For each running call: inputs that were replaced, each with its substitute and a copy.
        self._swaps: dict[Call, list[tuple[torch.Tensor, torch.Tensor, torch.Tensor]]] = {}

    def run(self, inputs: Inputs, also: Sequence[CallStack] = ()) -> None:
        """What the model raises is kept in `error`."""
        model, own_inputs = self.version.model, self.version.inputs(inputs)
        with contextlib.ExitStack() as stack:
            handlers = stack.enter_context(self.version.loaded())
            memories = [memory_of(tensor) for tensor in tensors_of(model).values()]
            self._weights = set(map(id, memories))
            self._interception = Interception([*self.handlers(own_inputs), *handlers])
            for each in (self, *also):
                stack.enter_context(each.attached(model, self._interception.paused))
            changes = Changes(model, own_inputs)
            self.before = changes.before
            try:
                with self._interception:
                    output = model(*own_inputs.args, **own_inputs.kwargs)
            except Exception as error:
                self.error = error
            else:
                self.results = results_of(output, self.copy_result)
                self.results |= changes.after(output, self.copy_result)

    def handlers(self, inputs: Inputs) -> list[Handler]:
        raise NotImplementedError

    def lead_at(self, place: Place, own: torch.Tensor, is_first: bool) -> Lead | None:
        """`is_first` tells whether no other tensor comes before it in its output."""
        raise NotImplementedError

    def has_followed(self, place: Place, tensor: torch.Tensor) -> None:
        """The tensor now holds the port's value."""

    def copy_result(self, tensor: torch.Tensor) -> torch.Tensor:
        return host_copy(tensor)

    def current_call(self) -> Call:
        return self.running[-1]

    def enter(self, call: Call, arguments: dict[object, object]) -> None:
        swaps = self._swaps[call] = []

        def visit(path: str, tensor: torch.Tensor) -> torch.Tensor:
            new = self._visit(Place(call, True, path), tensor, is_first=False)
            if new is not tensor:
                swaps.append((tensor, new, new.clone()))
            return new

        replace_tensors(arguments, visit)

    def leave(self, call: Call, output: object) -> object:
        paths: list[str] = []

        def visit(path: str, tensor: torch.Tensor) -> torch.Tensor:
            paths.append(path)
            return self._visit(Place(call, False, path), tensor, is_first=len(paths) == 1)

        output = replace_tensors(output, visit)
        for original, substitute, before in self._swaps.pop(call):
            # If the module works in place, its caller may rely on that.
            if self._can_overwrite(original) and not substitute.allclose(before, 0, 0, True):
                _overwrite(original, substitute)
        return output

    def _visit(self, place: Place, tensor: torch.Tensor, is_first: bool) -> torch.Tensor:
        own = as_dense(tensor)
        lead = None if own is None else self.lead_at(place, own, is_first)
        if own is None or lead is None or tensor.is_quantized:
            return tensor
        value = lead.value.to(own.device)
        if lead.is_mask and own.is_floating_point():
            value = _with_fills_for(own, value)
        if lead.keeps_own is not None:
            value = torch.where(lead.keeps_own.to(own.device), own, value.to(own.dtype))
        if not (lead.in_place and self._can_overwrite(own)):
            tensor = tensor.clone()
            own = tensor.values() if tensor.is_nested else tensor
        _overwrite(own, value)
        self.has_followed(place, tensor)
        return tensor

    def _can_overwrite(self, tensor: torch.Tensor) -> bool:
        if tensor.is_nested:
            return False
        repeats = any(n > 1 and step == 0 for n, step in zip(tensor.shape, tensor.stride()))
        return not repeats and id(memory_of(tensor)) not in self._weights


def _with_fills_for(own: torch.Tensor, value: torch.Tensor) -> torch.Tensor:
    """What the port has blocked gets the lowest value of the run's own dtype."""
    is_fill = fills.blocked(value) & (value > -math.inf)
    return value.to(own.dtype).masked_fill(is_fill, torch.finfo(own.dtype).min)


def _overwrite(tensor: torch.Tensor, value: torch.Tensor) -> None:
    with torch.inference_mode(tensor.is_inference()), torch.no_grad():
        tensor.copy_(value)
