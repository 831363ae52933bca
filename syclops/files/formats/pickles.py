"""Unpickling without running anything: every class or function that a pickle names is a dummy."""

import pickle
from collections.abc import Callable
from typing import IO, Any, ClassVar, Self

from syclops.files.errors import BadFile, library_errors

NOT_A_PICKLE = "it is truncated or damaged, or not from torch.save"


class Inert:
    """Records a call, and what the pickle then did to its result."""

    name: ClassVar[str] = ""
    arguments: tuple[object, ...]
    state: object
    items: list[tuple[object, object]]

    def __new__(cls, /, *arguments: object, **keywords: object) -> Self:
        if not isinstance(cls, type):  # a pickle may call any object's __new__
            raise BadFile(NOT_A_PICKLE)
        made = super().__new__(cls)
        made.arguments = arguments
        made.state = None
        made.items = list(keywords.items())
        return made

    def __setstate__(self, state: object) -> None:
        self.state = state

    def __setitem__(self, key: object, value: object) -> None:
        self.items.append((key, value))

    def append(self, value: object) -> None:
        self.items.append((len(self.items), value))


class SafeTuple(list[object]):
    """Hashing a real tuple recurses without a limit, so a deep one as a key would crash."""

    __hash__ = object.__hash__  # type: ignore[assignment]


Load = Callable[[Any], None]  # what an unpickler does for one opcode


def _making_a_safe_tuple(load: Load) -> Load:
    def load_safely(unpickler: Any) -> None:
        load(unpickler)
        unpickler.stack[-1] = SafeTuple(unpickler.stack[-1])

    return load_safely


class _Unpickler(pickle._Unpickler):
    """The one written in Python. That in C allocates as much memo as a pickle asks for."""

    dispatch: ClassVar[dict[int, Load]] = dict(pickle._Unpickler.dispatch)
    # Loading bytes allocates what is there, but loading a bytearray what is claimed.
    dispatch[pickle.BYTEARRAY8[0]] = dispatch[pickle.BINBYTES8[0]]
    for code in pickle.TUPLE + pickle.TUPLE1 + pickle.TUPLE2 + pickle.TUPLE3:
        dispatch[code] = _making_a_safe_tuple(dispatch[code])

    def __init__(self, stream: IO[bytes], resolve: Callable[[object], object]):
        super().__init__(stream, encoding="utf-8")
        self._resolve = resolve

    def persistent_load(self, pid: object) -> object:
        return self._resolve(pid)

    def find_class(self, module: str, name: str) -> type[Inert]:
        return type("Inert", (Inert,), {"name": f"{module}.{name}"})

    def get_extension(self, code: int) -> None:
        raise BadFile("it uses copyreg's extension registry")


def unpickle(stream: IO[bytes], resolve: Callable[[object], object]) -> object:
    """Tuples come as lists. `resolve` turns an id into what is stored beside the pickle."""
    with library_errors(NOT_A_PICKLE):
        return _Unpickler(stream, resolve).load()


def name_of(value: object) -> str:
    """The dotted name of a class or function, or of that which made an object; else ""."""
    if isinstance(value, Inert) or (isinstance(value, type) and issubclass(value, Inert)):
        return value.name
    return ""
