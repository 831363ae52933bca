"""Polygraphy's --save-outputs. Its own loader would need Polygraphy, and may unpickle."""

import base64
from typing import Any

from syclops.files.contents import Contents, deferred
from syclops.files.hints import Hints
from syclops.files.numpy_files import list_npy
from syclops.files.sources import MemoryBytes
from syclops.files.tensors import Tensor
from syclops.files.torch_files import list_torch


def list_run(file: str, document: Any, hints: Hints, first_iteration: int = 0) -> Contents:
    """Iterations after the first add "@1", "@2", ... and runners after the first "runner1/", ...

    Runners' own names hold the time of the run, so they would never pair.
    """
    try:
        outputs = [
            (f"runner{runner}/{name}" if runner else name, step, array["values"])
            for runner, (_, iterations) in enumerate(document["lst"])
            for step, iteration in enumerate(iterations, first_iteration)
            for name, array in iteration["outputs"].items()
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError("it is not laid out as Polygraphy's --save-outputs files are") from None
    found = Contents()
    for name, step, values in outputs:
        ending = f"@{step}" if step else ""
        entry = deferred(f"{file}: {name}{ending}", _open, values, hints)
        found.add(name + ending, entry._replace(iteration=ending))
    return found


def _open(source: str, values: Any, hints: Hints) -> Tensor:
    kinds = [kind for kind in ("array", "tensor") if isinstance(values, dict) and kind in values]
    if len(kinds) != 1:
        raise ValueError("it holds neither an array nor a tensor")
    content = MemoryBytes(base64.b64decode(values[kinds[0]], validate=True))
    found = list_npy(source, content, hints) if "array" in kinds else list_torch(source, content)
    if list(found.tensors) != [""]:
        raise ValueError("it does not hold one array of numbers")
    return found.tensors[""].open()
