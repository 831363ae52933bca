"""Keeping every module's output."""

import contextlib
import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import torch

from syclops.torch.values import plain_copy


def hookable_modules(model: torch.nn.Module) -> dict[str, torch.nn.Module]:
    named = model.named_modules()
    return {
        name: module for name, module in named if not isinstance(module, torch.jit.ScriptModule)
    }


def call_name(module: str, earlier_calls: int) -> str:
    return f"{module}@{earlier_calls}" if earlier_calls else module


@contextlib.contextmanager
def record(model: torch.nn.Module) -> Iterator[dict[str, Any]]:
    """Give a dict that gets a copy of each module's output, in the order in which they finish.

    The model itself is named "". Later calls of a module add "@1", "@2" and so on. `torch.save` of
    the dict is a file for `syclops compare`.
    """
    outputs, calls = dict[str, Any](), Counter[str]()

    def keep(name: str, module: torch.nn.Module, arguments: object, output: object) -> None:
        outputs[call_name(name, calls[name])] = plain_copy(output)
        calls[name] += 1

    with contextlib.ExitStack() as hooks:
        for name, module in hookable_modules(model).items():
            hooks.enter_context(module.register_forward_hook(functools.partial(keep, name)))
        yield outputs
