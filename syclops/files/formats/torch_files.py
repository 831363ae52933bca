"""What torch.save wrote, as tensors by dotted path."""

import math
import reprlib
from collections import Counter
from collections.abc import Sequence

from syclops.files.contents import Contents, TensorRef, deferred, label_of, refuse
from syclops.files.errors import BadFile, library_errors
from syclops.files.facts import Digest, Fact, Family, Remark
from syclops.files.formats import torch_storages, torch_values
from syclops.files.formats.pickles import Inert, name_of
from syclops.files.formats.torch_storages import Storage
from syclops.files.hints import Hints
from syclops.files.io.archives import Archive
from syclops.files.io.sources import ByteSource, LabelledBytes, start_of

MAX_DEPTH = 100
# A small pickle can refer to one list any number of times.
MAX_ITEMS = 1_000_000
_MOST_SEPARATE_NUMBERS = 256
_CHARACTERS_PER_ITEM = 4096  # for it can refer to one long text as often
# What these make stands for their first argument.
_WRAPPERS = (
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_device_tensor_from_numpy",
    "torch._utils._rebuild_device_tensor_from_cpu_tensor",
    "torch.Size",
    "collections.Counter",
    "builtins.set",
    "builtins.frozenset",
    "__builtin__.set",
    "__builtin__.frozenset",
)
_COLLECTIONS = ("collections.OrderedDict", "collections.defaultdict", "collections.deque")
_NAMESPACES = ("argparse.Namespace", "types.SimpleNamespace")
_SAME_PATH = object()  # the key of a child that adds nothing to its parent's path
Children = Sequence[tuple[object, object]]  # each with its key


def is_from_torch(content: ByteSource, hints: Hints) -> bool:
    if start_of(content, 4) == b"PK\3\4":
        return torch_storages.root_of(Archive(content)) is not None
    return torch_storages.is_old_format(content)


def list_torch(file: LabelledBytes, hints: Hints) -> Contents:
    """Numbers count as tensors."""
    contents, visited = Contents(), 0
    contents.families |= {Family.TORCH, Family.WITH_STRINGS}
    copies = Counter[str]()  # of each path
    pending = [("", 0, torch_storages.load(file))]
    while pending:
        path, depth, value = pending.pop()
        children = _children(value)
        visited += len(children or ())
        if _is_long_list_of_numbers(value):
            _add_tensor(contents, file.label, path, value, copies)
        elif children is None or _is_list_of_strings(value):
            if fact := torch_values.as_fact(path, value):
                contents.others.append(fact)
                visited += _length_of(fact) // _CHARACTERS_PER_ITEM
            else:
                _add_tensor(contents, file.label, path, value, copies)
                contents.others += torch_values.as_setting(path, value)
        else:
            pending += [(_joined(path, key), depth + 1, child) for key, child in reversed(children)]
        if depth > MAX_DEPTH or visited > MAX_ITEMS:
            raise BadFile(f"it nests over {MAX_DEPTH} deep, or has over {MAX_ITEMS:,} items")
    return contents


def _is_list_of_strings(value: object) -> bool:
    """Such as labels. They are one fact, as they would be in an array."""
    return isinstance(value, list) and set(map(type, value)) == {str}


def _is_long_list_of_numbers(value: object) -> bool:
    """Such as the loss at each step. A tensor for each would be very slow."""
    if not isinstance(value, list) or len(value) <= _MOST_SEPARATE_NUMBERS:
        return False
    return set(map(type, value)) <= {int, float}


def _length_of(fact: Fact | Remark) -> int:
    match fact:
        case Fact(value=Digest(length=length)):
            return length
        case Fact(value=list(items)):
            return sum(map(len, map(str, items)))
        case Fact(value=str(text)):
            return len(text)
    return 0


def _joined(path: str, key: object) -> str:
    if key is _SAME_PATH:
        return path
    return f"{path}.{_key_text(key)}" if path else _key_text(key)


def _key_text(key: object) -> str:
    if isinstance(key, str):
        return key
    if isinstance(key, int) and key.bit_length() <= 256:
        return str(key)
    return name_of(key) or _bounded_repr(tuple(key) if isinstance(key, list) else key)


class _BoundedRepr(reprlib.Repr):
    """A key may be a tuple that holds another twice, and so on, which `repr` would unfold."""

    repr_SafeTuple = reprlib.Repr.repr_list

    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 3


_BOUNDED = _BoundedRepr()


def _bounded_repr(value: object) -> str:
    with library_errors():
        return _BOUNDED.repr(value)


def _children(value: object) -> Children | None:
    """None for a leaf."""
    match value:
        case dict():
            return list(value.items())
        case list() | tuple():
            return list(enumerate(value))
        case set() | frozenset():
            return list(enumerate(sorted(value, key=_bounded_repr)))
        case Inert():
            return _children_of_object(value)
    return None


def _children_of_object(value: Inert) -> Children | None:
    if value.name in _COLLECTIONS:
        return _items_of_collection(value)
    if value.name in _NAMESPACES:
        return [(_SAME_PATH, value.state)]
    if value.name in _WRAPPERS:
        return [(_SAME_PATH, argument) for argument in value.arguments[:1]]
    match value.name, value.arguments:
        case "torch._utils._rebuild_parameter_with_state", [tensor, _, _, attributes]:
            return [(_SAME_PATH, tensor), (_SAME_PATH, attributes)]
        case "torch._tensor._rebuild_from_type_v2", [type() as rebuild, _, [*inner], attributes]:
            return [(_SAME_PATH, rebuild(*inner)), (_SAME_PATH, attributes)]
    return None


def _items_of_collection(collection: Inert) -> Children:
    """Its items were given to its constructor, or else added later. It may have attributes too."""
    first_argument = collection.arguments[0] if collection.arguments else None
    given = first_argument if isinstance(first_argument, list) else []
    if collection.name == "collections.deque":
        given = list(enumerate(given))
    attributes = collection.state or {}
    are_pairs = all(isinstance(item, list | tuple) and len(item) == 2 for item in given)
    if not are_pairs or not isinstance(attributes, dict):
        raise torch_values.malformed(collection)
    # A state_dict's "_metadata" only has the versions of its modules.
    kept_attributes = [(key, value) for key, value in attributes.items() if key != "_metadata"]
    return [*((key, value) for key, value in given), *collection.items, *kept_attributes]


def _add_tensor(
    contents: Contents, file: str, path: str, value: object, copies: Counter[str]
) -> None:
    name = path
    while name in contents.tensors:  # {"a.b": x} and {"a": {"b": y}} must not hide each other
        copies[path] += 1
        name = f"{path}#{copies[path] + 1}"
    contents.add(name, _tensor(label_of(file, name), value))


def _tensor(label: str, value: object) -> TensorRef:
    if isinstance(value, list) and set(map(type, value)) == {int, float}:
        integers = [each if isinstance(each, int) else math.nan for each in value]
        return deferred(label, torch_values.open_number, value)._replace(
            integers=deferred(label, torch_values.open_number, integers)
        )
    if isinstance(value, int | float | list):
        return deferred(label, torch_values.open_number, value)
    if isinstance(value, Storage):
        return deferred(label, torch_values.open_storage, value)
    if isinstance(value, Inert) and value.name == "torch._utils._rebuild_meta_tensor_no_storage":
        return deferred(label, refuse, "it was saved from the meta device, and so has no values")
    if not isinstance(value, Inert) or value.name not in torch_values.OPENERS:
        cause = f"it holds a {name_of(value)[:200]}, which only running code could load"
        return deferred(label, refuse, f"{cause}; save its state_dict(), or --ignore it")
    tensor = deferred(label, torch_values.OPENERS[value.name], value)
    if value.name.startswith("torch._utils._rebuild_tensor") and value.arguments:
        storage, *offset_shape_and_strides = value.arguments[:4]
        return tensor._replace(storage=f"{id(storage)} {_bounded_repr(offset_shape_and_strides)}")
    return tensor
