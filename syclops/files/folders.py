"""Listing the files of tensors in a folder, and accounting for every other file in it."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from syclops.comparison.leaves import in_numeric_order
from syclops.files.contents import Contents, Unread, read_json
from syclops.files.errors import FileError, NotTensors, reading
from syclops.files.formats import EXTENSIONS, list_file, open_file, split_name
from syclops.files.hints import Hints

MAX_FOLDER_DEPTH = 32
_SHARD = re.compile(r"-\d+-of-\d+(?=(\.\w+)?$)")
_INDEXES = (".json", ".onnx")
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


class File(NamedTuple):
    """One file of tensors, or all the shards of one. The names have the folders that it lies in."""

    name: str
    stem: str
    path: Path
    contents: Contents


class Listing(NamedTuple):
    files: list[File]
    rest: Contents
    is_folder: bool


def list_files(path: Path, hints: Hints) -> Listing:
    rest = Contents()
    with reading(path):
        if not path.is_dir():
            return Listing([File(path.name, "", path, list_file(path, hints))], rest, False)
        files: dict[str, File] = {}
        for file in _list_folder(path, "", hints._replace(in_folder=True), rest, 0):
            name, stem = (_SHARD.sub("", text) for text in (file.name, file.stem))
            if name in files:
                files[name].contents.include(file.contents, str)
            else:
                files[name] = file._replace(name=name, stem=stem)
        for file in files.values():
            _tie_embeddings(file)
        return Listing([*files.values()], rest, True)


def _tie_embeddings(file: File) -> None:
    """Hugging Face stores no tied output layer, and says so only in the configuration."""
    tensors, path = file.contents.tensors, file.path.with_name("config.json")
    embeddings = [name for name in tensors if name.endswith(("embed_tokens.weight", "wte.weight"))]
    if len(embeddings) == 1:
        with contextlib.suppress(OSError, ValueError, AttributeError, RecursionError):
            if read_json(open_file(path)).get("tie_word_embeddings") is True:
                file.contents.ties.setdefault("lm_head.weight", embeddings[0])


def _list_folder(
    folder: Path, prefix: str, hints: Hints, rest: Contents, depth: int
) -> Iterator[File]:
    """Files that give no tensors are noted in `rest`."""
    if depth > MAX_FOLDER_DEPTH:
        raise FileError(f"{folder}: folders nest over {MAX_FOLDER_DEPTH} deep, or a link loops")
    with reading(folder):
        # An index comes before its shards or data, which must not count twice.
        children = sorted(
            folder.iterdir(),
            key=lambda child: (child.suffix.lower() not in _INDEXES, in_numeric_order(child.name)),
        )
    for child in children:
        name, (stem, extension) = prefix + child.name, split_name(child)
        kind = _companion(child)
        if child.absolute() in rest.parts:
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
            yield File(name, (prefix + stem).rstrip("/"), child, contents)


def _companion(path: Path) -> str | None:
    kinds = ["hidden"] if path.is_dir() else _COMPANIONS
    return next((k for k in kinds if re.fullmatch(_COMPANIONS[k], path.name, re.IGNORECASE)), None)
