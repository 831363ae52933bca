"""Stepping in at each of torch's own operations, below any Python code of a model."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from syclops.torch.state import is_ordinary


class Operation(NamedTuple):
    function: Any
    args: Sequence[Any]
    kwargs: dict[str, Any]

    @property
    def name(self) -> str:
        """Such as "add", for any of its overloads."""
        return str(self.function.__name__).partition(".")[0]

    @property
    def is_view(self) -> bool:
        return bool(getattr(self.function, "is_view", False))

    def run(self) -> Any:
        return self.function(*self.args, **self.kwargs)

    def argument(self, name: str) -> Any:
        """None if it has no argument of that name."""
        for position, argument in enumerate(self.function._schema.arguments):
            if argument.name == name:
                is_positional = position < len(self.args)
                return (
                    self.args[position]
                    if is_positional
                    else self.kwargs.get(name, argument.default_value)
                )
        return None

    def tensors(self) -> list[torch.Tensor]:
        return tensors_among([*self.args, *self.kwargs.values()])

    def written(self) -> list[torch.Tensor]:
        """The arguments that it changes in place."""
        return tensors_among([self.argument(name) for name in _written_names(self.function)])

    def with_each(self, change: Callable[[Any], Any]) -> "Operation":
        kwargs = {name: with_each(value, change) for name, value in self.kwargs.items()}
        return Operation(self.function, with_each(self.args, change), kwargs)


@functools.cache
def _written_names(function: Any) -> list[str]:
    arguments = function._schema.arguments if hasattr(function, "_schema") else []
    return [each.name for each in arguments if each.alias_info and each.alias_info.is_write]


def tensors_among(value: object) -> list[torch.Tensor]:
    if isinstance(value, list | tuple):
        return [tensor for item in value for tensor in tensors_among(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def with_each(value: Any, change: Callable[[Any], Any]) -> Any:
    if type(value) in (list, tuple):
        return type(value)([with_each(item, change) for item in value])
    return change(value)


Proceed = Callable[[Operation], Any]
# It gives an operation's result. To get the usual one, it proceeds.
Handler = Callable[[Proceed, Operation], Any]


class Interception(TorchDispatchMode):
    """While it is entered, each operation goes through the handlers, from the first to the last."""

    supports_higher_order_operators = True

    def __init__(self, handlers: Sequence[Handler]):
        super().__init__()  # type: ignore[no-untyped-call]
        self._handle: Proceed = Operation.run
        for handler in reversed(handlers):
            self._handle = functools.partial(handler, self._handle)

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # nothing is compiled here, and importing the compiler takes seconds

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self._handle(Operation(func, args, kwargs or {}))

    @contextlib.contextmanager
    def paused(self) -> Iterator[None]:
        """For our own work, inside a hook."""
        handle, self._handle = self._handle, Operation.run
        try:
            yield
        finally:
            self._handle = handle


def in_one_dtype(proceed: Proceed, operation: Operation) -> Any:
    """Floats of two dtypes that an operation refuses take that of the last, as a rule a weight."""
    try:
        return proceed(operation)
    except RuntimeError:
        dtypes = [tensor.dtype for tensor in operation.tensors() if tensor.is_floating_point()]
        if len(set(dtypes)) < 2:
            raise
    written = operation.written()
    dtype = written[0].dtype if written else dtypes[-1]
    return proceed(operation.with_each(functools.partial(float_as, dtype)))


def float_as(dtype: torch.dtype, value: Any) -> Any:
    is_float = isinstance(value, torch.Tensor) and value.is_floating_point()
    return value.to(dtype) if is_float else value


def memory_of(tensor: torch.Tensor) -> object:
    """What a tensor shares with its views."""
    has_storage = is_ordinary(tensor) or (tensor.is_nested and tensor.layout is torch.strided)
    return tensor.untyped_storage() if has_storage else tensor


class WriteGuard:
    """Undoes what a run writes to parameters. A copy of them all would cost more than the run."""

    def __init__(self, parameters: Sequence[torch.Tensor]):
        self._guarded = {id(memory): memory for memory in map(memory_of, parameters)}
        self._saved: list[tuple[Any, Any]] = []

    def __call__(self, proceed: Proceed, operation: Operation) -> Any:
        for tensor in operation.written():
            if (memory := self._guarded.pop(id(memory_of(tensor)), None)) is not None:
                self._saved.append((memory, memory.clone()))  # type: ignore[attr-defined]
        return proceed(operation)

    def undo(self) -> None:
        for memory, contents in self._saved:
            memory.copy_(contents)
