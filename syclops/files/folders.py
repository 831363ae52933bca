"""Naming the tensors of a folder, and accounting for every other file in it."""

import re
from collections.abc import Iterator
from pathlib import Path

from syclops.comparison.leaves import in_numeric_order
from syclops.files.contents import Contents, Unread
from syclops.files.errors import FileError, reading
from syclops.files.formats import EXTENSIONS, NotTensors, list_file, split_name
from syclops.files.hints import Hints

MAX_FOLDER_DEPTH = 32
# What lies beside a model's weights, and holds none of its numbers.
_COMPANIONS = {
    "hidden": r"\..*|__pycache__|__MACOSX|Thumbs\.db",
    "configuration": (
        r"(.*[_.-])?config(uration)?([_.-].*)?\.(json|txt|pbtxt)|.*\.(ya?ml|toml|ini|cfg|lock)"
        r"|(modules|model_index|params|hparams|args|trainer_state)\.json|training_args\.bin"
    ),
    "tokenizer": (
        r"(.*[_.-])?(tokenizer|vocab|merges|special_tokens_map|added_tokens|normalizer|spiece"
        r"|sentencepiece|chat_template)([_.-].*)?\.(json|txt|model|bpe|tiktoken)|.*\.jinja"
    ),
    "documentation": r"(readme|licen[cs]e|notice|copying|changelog)([_-]\w+)?(\.txt)?|.*\.(md|rst)",
    "code": (
        r".*\.(pyc?|ipynb|sh|c|cc|cpp|cu|cl|h|hpp|rs|cmake)|makefile|dockerfile"
        r"|(requirements.*|cmakelists)\.txt"
    ),
    "a log": r".*\.log|(.*[_.-])?logs?\.txt|events\.out\.tfevents\..*",
}


def list_tensors(path: Path, hints: Hints, *, unwrap: bool = False) -> Contents:
    """With `unwrap`, a folder of one file of tensors counts as that file."""
    found = Contents()
    with reading(path):
        if path.is_dir():
            files = [*_list_folder(path, "", hints._replace(in_folder=True), found, 0)]
        else:
            files = [("", path, list_file(path, hints))]
        if len(files) == 1 and (unwrap or not path.is_dir()):
            [(_, file, contents)] = files
            return found.include(contents, lambda name: name or split_name(file)[0])
        # Files are in no order, unless each is an iteration or a step with its own tensors.
        found.keeps_order = all(len(contents.tensors) > 1 for *_, contents in files)
        for prefix, _, contents in files:
            found.include(contents, lambda name, p=prefix: "/".join(filter(None, (p, name))))  # type: ignore[misc]
        return found


def _list_folder(
    folder: Path, prefix: str, hints: Hints, rest: Contents, depth: int
) -> Iterator[tuple[str, Path, Contents]]:
    """Each file of tensors, with the prefix of their names. Other files are noted in `rest`."""
    if depth > MAX_FOLDER_DEPTH:
        raise FileError(f"{folder}: folders nest over {MAX_FOLDER_DEPTH} deep, or a link loops")
    with reading(folder):
        # An index comes before its shards, which must not count twice.
        children = sorted(
            folder.iterdir(),
            key=lambda child: (child.suffix.lower() != ".json", in_numeric_order(child.name)),
        )
    for child in children:
        name, (stem, extension) = prefix + child.name, split_name(child)
        kind = _companion(child)
        if child in rest.parts:
            continue
        if kind:
            rest.metadata[name] = kind
        elif child.is_dir():
            yield from _list_folder(child, f"{name}/", hints, rest, depth + 1)
        elif extension not in EXTENSIONS:
            rest.unread[name] = Unread(child, prefix + stem, "its format is unknown")
        else:
            try:
                with reading(child):
                    contents = list_file(child, hints)
            except FileError as error:
                cause = str(error).removeprefix(f"{child}: ")
                is_damaged = not isinstance(error.__cause__, NotTensors)
                rest.unread[name] = Unread(child, prefix + stem, cause, is_damaged)
                continue
            rest.parts |= contents.parts
            if extension == ".json":
                stem = "" if stem.isdecimal() else re.sub(r"(?i)(\.\w+)?\.index$", "", stem)
            yield (prefix + stem).rstrip("/"), child, contents


def _companion(path: Path) -> str | None:
    kinds = ["hidden"] if path.is_dir() else _COMPANIONS
    return next((k for k in kinds if re.fullmatch(_COMPANIONS[k], path.name, re.IGNORECASE)), None)
