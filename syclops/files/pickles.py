"""Unpickling without running anything: every class or function that a pickle names is a dummy."""

import pickle
from collections.abc import Callable
from typing import IO, Any, ClassVar, Self


class Inert:
    """Records a call, and what the pickle then did to its result."""

    name: ClassVar[str] = ""
    arguments: tuple[Any, ...]
    state: Any
    items: dict[Any, Any]

    def __new__(cls, *arguments: Any, **keywords: Any) -> Self:
        made = super().__new__(cls)
        made.arguments, made.state, made.items = arguments, None, keywords
        return made

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __setitem__(self, key: Any, value: Any) -> None:
        self.items[key] = value

    def append(self, value: Any) -> None:
        self.items[len(self.items)] = value


class _Tuple(list[Any]):
    """Hashing a real tuple recurses without a limit, so a deep one as a key would crash."""

    __hash__ = object.__hash__  # type: ignore[assignment]


def _making_a_safe_tuple(load: Callable[[Any], None]) -> Callable[[Any], None]:
    def load_safely(unpickler: Any) -> None:
        load(unpickler)
        unpickler.stack[-1] = _Tuple(unpickler.stack[-1])

    return load_safely


def _load_bytearray(unpickler: Any) -> None:
    unpickler.load_binbytes8()  # which allocates what is there, and not what is claimed


class _Unpickler(pickle._Unpickler):
    """The one written in Python. That in C allocates as much memo as a pickle asks for."""

    dispatch: ClassVar[dict[int, Any]] = dict(pickle._Unpickler.dispatch)
    dispatch[pickle.BYTEARRAY8[0]] = _load_bytearray
    for code in b"".join([pickle.TUPLE, pickle.TUPLE1, pickle.TUPLE2, pickle.TUPLE3]):
        dispatch[code] = _making_a_safe_tuple(dispatch[code])

    def find_class(self, module: str, name: str) -> type[Inert]:
        return type("Inert", (Inert,), {"name": f"{module}.{name}"})

    def get_extension(self, code: int) -> None:
        raise pickle.UnpicklingError("it uses copyreg's extension registry")


def unpickle(stream: IO[bytes], persistent: Callable[[Any], Any]) -> Any:
    """Tuples come as lists. `persistent` resolves the ids of what is stored beside the pickle."""
    unpickler: Any = _Unpickler(stream, encoding="utf-8")
    unpickler.persistent_load = persistent
    try:
        return unpickler.load()
    except (pickle.UnpicklingError, AttributeError, EOFError, LookupError, TypeError) as error:
        raise ValueError("it is truncated or damaged, or not from torch.save") from error


def name_of(value: Any) -> str:
    """The dotted name of a class or function, or of that which made an object; else ""."""
    is_named = isinstance(value, Inert) or (isinstance(value, type) and issubclass(value, Inert))
    return str(value.name) if is_named else ""
