"""What torch.save wrote, through torch's weights-only loader."""

import pickle
import re
import warnings
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from syclops._arrays.operands import take
from syclops.files.tensors import Entries, InMemory, Tensor, add_entry, deferred

MAX_DEPTH = 100
# A small pickle can refer to one list, or one element, any number of times.
MAX_ITEMS = 1_000_000
MAX_REPEATED = 2**32


def list_torch(path: Path) -> Entries:
    """By dotted path. Numbers count as tensors; strings and the like are left out."""
    entries, visited = Entries(), 0
    pending: list[tuple[tuple[str, ...], Any]] = [((), unpickle(path))]
    while pending:
        keys, value = pending.pop()
        if isinstance(value, Mapping | list | tuple):
            visited += len(value)
            if len(keys) >= MAX_DEPTH or visited > MAX_ITEMS:
                raise ValueError(f"it nests over {MAX_DEPTH} deep, or has over {MAX_ITEMS:,} items")
            items = value.items() if isinstance(value, Mapping) else enumerate(value)
            pending += reversed([((*keys, str(key)), item) for key, item in items])
        elif isinstance(value, int | float) or hasattr(value, "shape"):
            name = ".".join(keys)
            add_entry(entries, name, deferred(f"{path}: {name}", from_torch, value))
    return entries


def from_torch(source: str, value: Any) -> Tensor:
    if hasattr(value, "numel") and value.numel() > MAX_REPEATED:
        stored = 0 if value.is_sparse else value.untyped_storage().nbytes()
        if value.numel() > stored:
            raise ValueError(f"it claims {value.numel():,} elements, more than the file holds")
    return InMemory(source, take(value).array)


def unpickle(file: Path | IO[bytes]) -> Any:
    try:
        import torch
    except ImportError:
        raise ValueError("reading it needs torch; install it with: pip install torch") from None
    if torch.__version__ < "2.6":  # it compares as a version
        raise ValueError("torch's weights-only loader can run code before 2.6; upgrade torch")
    mapped = isinstance(file, Path) and zipfile.is_zipfile(file)
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(file, map_location="cpu", weights_only=True, mmap=mapped)
    except (pickle.UnpicklingError, EOFError, RuntimeError, IndexError, KeyError) as error:
        if found := re.search(r"GLOBAL ([\w.]+)", str(error)):
            raise ValueError(f"it holds a {found[1]}, which only running code could load") from None
        raise ValueError("it is truncated, damaged, or not plain tensors from torch.save") from None
