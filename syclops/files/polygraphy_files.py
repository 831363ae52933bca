"""Polygraphy's --save-outputs. Its own loader would need Polygraphy, and may unpickle."""

import base64
import io
from pathlib import Path
from typing import Any

from syclops.files.hints import Hints
from syclops.files.numpy_files import parse_npy
from syclops.files.tensors import Entries, Tensor, add_entry, deferred
from syclops.files.torch_files import from_torch, unpickle


def list_run(
    path: Path, document: dict[str, Any], hints: Hints, first_iteration: int = 0
) -> Entries:
    """Iterations after the first add "@1", "@2", ... and runners after the first "runner1/", ...

    Runners' own names hold the time of the run, so they would never pair.
    """
    try:
        outputs = [
            (f"runner{runner}/" * (runner > 0) + name + f"@{step}" * (step > 0), array["values"])
            for runner, (_, iterations) in enumerate(document["lst"])
            for step, iteration in enumerate(iterations, first_iteration)
            for name, array in iteration["outputs"].items()
        ]
    except (AttributeError, KeyError, TypeError, ValueError):
        raise ValueError("it is not laid out as Polygraphy's --save-outputs files are") from None
    entries = Entries()
    for name, values in outputs:
        add_entry(entries, name, deferred(f"{path}: {name}", _open, values, hints))
    return entries


def _open(source: str, values: Any, hints: Hints) -> Tensor:
    kinds = [kind for kind in ("array", "tensor") if isinstance(values, dict) and kind in values]
    if not kinds:
        raise ValueError("it holds neither an array nor a tensor")
    content = base64.b64decode(values[kinds[0]], validate=True)
    if kinds[0] == "array":
        return parse_npy(source, content, hints)
    return from_torch(source, unpickle(io.BytesIO(content)))
