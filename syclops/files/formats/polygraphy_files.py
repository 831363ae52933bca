"""Polygraphy's --save-outputs. Its own loader would need Polygraphy, and may unpickle."""

import base64
from collections.abc import Iterator

from syclops.files.contents import Contents, deferred
from syclops.files.errors import BadFile, library_errors
from syclops.files.formats.numpy_files import list_npy
from syclops.files.formats.torch_files import list_torch
from syclops.files.hints import Hints
from syclops.files.io.sources import FileBytes, MemoryBytes
from syclops.files.io.tensors import Tensor

_NOT_ITS_LAYOUT = "it is not laid out as Polygraphy's --save-outputs files are"


def list_run(file: FileBytes, runners: object, hints: Hints) -> Contents:
    """Iterations after the first add "@1", "@2", ... and runners after the first "runner1/", ...

    Runners' own names hold the time of the run, so they would never pair.
    """
    # Polygraphy names the files of a folder by iteration.
    stem = file.path.stem
    first_iteration = int(stem) if hints.in_folder and stem.isdecimal() else 0
    contents = Contents()
    for runner, iterations in enumerate(_iterations_by_runner(runners)):
        for number, iteration in enumerate(iterations, first_iteration):
            ending = f"@{number}" if number else ""
            for output, values in _outputs(iteration):
                name = f"runner{runner}/{output}{ending}" if runner else output + ending
                tensor = deferred(f"{file.label}: {name}", _open, values, hints)
                contents.add(name, tensor._replace(iteration=ending))
    return contents


def _iterations_by_runner(runners: object) -> Iterator[list[object]]:
    if not isinstance(runners, list):
        raise BadFile(_NOT_ITS_LAYOUT)
    for runner in runners:
        match runner:
            case [_, list(iterations)]:
                yield iterations
            case _:
                raise BadFile(_NOT_ITS_LAYOUT)


def _outputs(iteration: object) -> Iterator[tuple[str, object]]:
    outputs = iteration.get("outputs") if isinstance(iteration, dict) else None
    if not isinstance(outputs, dict):
        raise BadFile(_NOT_ITS_LAYOUT)
    for name, output in outputs.items():
        if not isinstance(output, dict) or "values" not in output:
            raise BadFile(_NOT_ITS_LAYOUT)
        yield name, output["values"]


def _open(label: str, values: object, hints: Hints) -> Tensor:
    """Each output is a whole .npy or torch file, in base64."""
    match values:
        case {"array": str(text), **rest} if "tensor" not in rest:
            list_contents = list_npy
        case {"tensor": str(text), **rest} if "array" not in rest:
            list_contents = list_torch
        case _:
            raise BadFile("it holds neither an array nor a tensor")
    with library_errors():
        content = base64.b64decode(text, validate=True)
    tensors = list_contents(MemoryBytes(content, label), hints).tensors
    if list(tensors) != [""]:
        raise BadFile("it does not hold one array of numbers")
    return tensors[""].open()
