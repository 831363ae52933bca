"""Watching a torch model, through hooks that only read."""

import contextlib
import functools
import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch

from syclops.torch.calls import Watcher
from syclops.torch.changes import Changes
from syclops.torch.models import (
    Inputs,
    device_of,
    dtype_of,
    hookable_modules,
    is_compiled,
    modules_of,
    plain_name,
    tensors_of,
    uncompiled,
)
from syclops.torch.recording import Call, Kind, Recording
from syclops.torch.state import SavedState, is_ordinary
from syclops.torch.values import plain_copy, results_of


@contextlib.contextmanager
def record(model: torch.nn.Module) -> Iterator[dict[str, Any]]:
    """Give a dict that gets a copy of each module's output, in the order in which they finish.

    The model itself is named "". Later calls of a module add "@1", "@2" and so on. The dict is a
    port for `compare_modules`, and `torch.save` of it is a file for `syclops compare`. A compiled
    model runs uncompiled while it is recorded, with a warning.

    Args:
        model: Call it inside the `with` block.

    Raises:
        TypeError: If the model's output holds an object whose values cannot be copied.
    """
    outputs, calls = dict[str, Any](), Counter[str]()

    def keep(name: str, module: torch.nn.Module, arguments: object, output: object) -> None:
        call = Call(name, calls[name])
        calls[name] += 1
        try:
            outputs[str(call)] = plain_copy(output)
        except TypeError as error:
            if not name:
                raise TypeError(f"the model's output is refused: {error}") from None
            warnings.warn(f"the output of {call} is not recorded: {error}", stacklevel=1)

    if is_compiled(model):
        warnings.warn(
            "the model is compiled, but runs uncompiled while it is recorded; "
            "compare_modules also judges the compiled run",
            stacklevel=3,
        )
    modules = hookable_modules(model)
    if not isinstance(model, torch.jit.ScriptModule):
        modules[""] = modules_of(model)[""]
    with contextlib.ExitStack() as hooks, uncompiled():
        for name, module in modules.items():
            hooks.enter_context(module.register_forward_hook(functools.partial(keep, name)))
        yield outputs


def watch_module(
    port: torch.nn.Module, reference: torch.nn.Module, inputs: Inputs
) -> tuple[Recording, Inputs]:
    """Run it with hooks, and with none. Also give the inputs as the port took them."""
    namesakes = tensors_of(reference)
    twins = {
        id(own): namesakes[name] for name, own in tensors_of(port).items() if name in namesakes
    }
    dtype, state = dtype_of(port, inputs), SavedState(port, twins=twins)
    taken = inputs.copied(device_of(port), dtype, spares_steps=True)
    recording = _watch(port, state, taken, dtype)
    if recording.error and inputs.steps_beyond(dtype):
        taken = inputs.copied(device_of(port), dtype)
        recording = _watch(port, state, taken, dtype)
    if recording.error and inputs.has_other_floats_than(dtype):
        # It may only store its weights narrow, and compute in the dtype of its inputs.
        as_given = inputs.copied(device_of(port), None)
        if not (second := _watch(port, state, as_given, dtype)).error:
            recording, taken = second, as_given
    if recording.error:
        return recording, taken
    with state.kept():
        args, kwargs = own_inputs = taken.copied(device_of(port), None)
        changes = Changes(port, own_inputs)
        try:
            output = port(*args, **kwargs)
        except Exception as error:
            recording.error = error
        else:
            recording.plain_results = results_of(output) | changes.after(output)
            recording.changed_weights = [
                plain_name(name)
                for name, weight in port.named_parameters()
                if is_ordinary(weight) and state.has_changed(weight)
            ]
    return recording, taken


def _watch(
    port: torch.nn.Module, state: SavedState, inputs: Inputs, dtype: torch.dtype
) -> Recording:
    watcher = Watcher()
    recording = Recording(Kind.MODULE, dtype, watcher.values, weight=tensors_of(port).get)
    with state.kept(), watcher.attached(port):
        args, kwargs = own_inputs = inputs.copied(device_of(port), None)
        changes = Changes(port, own_inputs)
        recording.before = changes.before
        try:
            output = port(*args, **kwargs)
        except Exception as error:
            recording.error, recording.raised_in = error, watcher.running[-1].module
        else:
            recording.results = results_of(output, watcher.copy) | changes.after(output)
            recording.call_counts = watcher.call_counts
            if not recording.results:
                raise TypeError("the model's output is refused: it holds nothing to compare")
    return recording
