"""Hooks around every call of a model's modules."""

import contextlib
import functools
import weakref
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

import torch

from syclops.torch.models import (
    hookable_modules,
    uncompiled,
)
from syclops.torch.recording import WHOLE_MODEL, Call, Place
from syclops.torch.state import has_same_bits
from syclops.torch.values import as_dense, host_copy, tensors_in

Around = Callable[[], contextlib.AbstractContextManager[object]]


class CallStack:
    """Hooks on every module, which keep track of the calls. Subclasses look at the values."""

    def __init__(self) -> None:
        self.call_counts = Counter[str]()
        self.running = [WHOLE_MODEL]

    @contextlib.contextmanager
    def attached(
        self, model: torch.nn.Module, around: Around = contextlib.nullcontext
    ) -> Iterator[None]:
        """Each hook does its work inside `around`."""
        self._around = around
        with contextlib.ExitStack() as hooks, uncompiled():
            for name, module in hookable_modules(model).items():
                # The user's own hooks count as part of the module, so ours lie around them.
                before = functools.partial(self._before, name)
                hooks.enter_context(
                    module.register_forward_pre_hook(before, prepend=True, with_kwargs=True)
                )
                after = functools.partial(self._after, name)
                hooks.enter_context(module.register_forward_hook(after))
            yield

    def enter(self, call: Call, arguments: dict[object, object]) -> None:
        """The arguments are by position or keyword, and may be replaced."""
        raise NotImplementedError

    def leave(self, call: Call, output: object) -> object:
        raise NotImplementedError

    def _before(
        self, name: str, module: object, args: tuple[object, ...], kwargs: dict[str, object]
    ) -> tuple[Any, Any]:
        call = Call(name, self.call_counts[name])
        self.call_counts[name] += 1
        arguments: dict[Any, object] = {**dict(enumerate(args)), **kwargs}
        with self._around():
            self.enter(call, arguments)
        self.running.append(call)
        return tuple(arguments[i] for i in range(len(args))), {
            key: arguments[key] for key in kwargs
        }

    def _after(self, name: str, module: object, args: object, output: object) -> object:
        while self.running[-1].module != name:  # a call that raised, and was caught
            self.running.pop()
        with self._around():
            output = self.leave(self.running[-1], output)
        self.running.pop()
        return output


class Watcher(CallStack):
    """Copies each tensor that goes into a module or comes out of one."""

    def __init__(self) -> None:
        super().__init__()
        self.values: dict[Place, torch.Tensor] = {}
        self._copies: dict[int, tuple[weakref.ref[torch.Tensor], torch.Tensor]] = {}  # by id

    def enter(self, call: Call, arguments: dict[object, object]) -> None:
        self._keep(call, True, arguments)

    def leave(self, call: Call, output: object) -> object:
        self._keep(call, False, output)
        return output

    def copy(self, tensor: torch.Tensor) -> torch.Tensor:
        """One copy serves a tensor that is handed on unchanged.

        The bits are compared, since a kernel may write to a tensor without torch knowing.
        """
        original, copy = self._copies.get(id(tensor), (None, None))
        dense = as_dense(tensor)
        is_known = original is not None and original() is tensor
        if is_known and copy is not None and dense is not None and has_same_bits(dense.cpu(), copy):
            return copy
        copy = host_copy(tensor)
        self._copies[id(tensor)] = weakref.ref(tensor), copy
        return copy

    def _keep(self, call: Call, is_input: bool, value: object) -> None:
        for path, tensor in tensors_in(value).items():
            if as_dense(tensor) is not None:
                self.values[Place(call, is_input, path)] = self.copy(tensor)
