"""Listing the files of tensors in a folder, and accounting for every other file in it."""

import re
from pathlib import Path
from typing import NamedTuple

from syclops.comparison.pairing.names import in_numeric_order
from syclops.files.contents import Contents, Other, Remark, UnreadFile
from syclops.files.errors import BadFile, FileError, NotTensors, reading
from syclops.files.formats.table import BY_EXTENSION, list_file, open_file, split_name
from syclops.files.hints import Hints
from syclops.files.io.json_documents import read_json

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
    path: Path
    files: list[File]
    others: list[Other]  # the files of a folder that gave no tensors
    is_folder: bool


def list_files(path: Path, hints: Hints) -> Listing:
    with reading(path):
        if not path.is_dir():
            file = File(path.name, "", path, list_file(path, hints))
            return Listing(path, [file], [], is_folder=False)
        walk = _Walk(hints._replace(in_folder=True))
        walk.visit(path, prefix="", depth=0)
        files = _with_shards_joined(walk.files)
        for file in files:
            _tie_embeddings(file)
        return Listing(path, files, walk.others, is_folder=True)


class _Walk:
    def __init__(self, hints: Hints):
        self.files: list[File] = []
        self.others: list[Other] = []
        self._hints = hints
        self._parts: set[Path] = set()  # shards and external data, which were read through an index

    def visit(self, folder: Path, prefix: str, depth: int) -> None:
        if depth > MAX_FOLDER_DEPTH:
            cause = f"folders nest over {MAX_FOLDER_DEPTH} deep, or a link loops"
            raise FileError(f"{folder}: {cause}")
        with reading(folder):
            children = sorted(folder.iterdir(), key=_indexes_first)
        for child in children:
            if child.absolute() in self._parts:
                continue
            if kind := _kind_of_companion(child):
                self.others.append(Remark(prefix + child.name, kind))
            elif child.is_dir():
                self.visit(child, f"{prefix}{child.name}/", depth + 1)
            else:
                self._visit_file(child, prefix)

    def _visit_file(self, path: Path, prefix: str) -> None:
        stem, extension = split_name(path)
        name = prefix + path.name
        if extension not in BY_EXTENSION:
            self.others.append(UnreadFile(name, "its format is unknown", path, prefix + stem))
            return
        try:
            with reading(path):
                contents = list_file(path, self._hints)
        except FileError as error:
            cause = str(error).removeprefix(f"{path}: ")
            is_damaged = not isinstance(error.__cause__, NotTensors)
            self.others.append(UnreadFile(name, cause, path, prefix + stem, is_damaged))
            return
        self._parts |= contents.parts
        if extension == ".json":
            # Polygraphy's 0.json names no output, and model.safetensors.index.json names "model".
            stem = "" if stem.isdecimal() else re.sub(r"(?i)(\.\w+)?\.index$", "", stem)
        self.files.append(File(name, (prefix + stem).rstrip("/"), path, contents))


def _indexes_first(path: Path) -> tuple[bool, list[tuple[str, int, str]]]:
    """An index is read before its shards or data, which must not count twice."""
    return path.suffix.lower() not in _INDEXES, in_numeric_order(path.name)


def _kind_of_companion(path: Path) -> str | None:
    for kind in ["hidden"] if path.is_dir() else _COMPANIONS:
        if re.fullmatch(_COMPANIONS[kind], path.name, re.IGNORECASE):
            return kind
    return None


def _with_shards_joined(files: list[File]) -> list[File]:
    """Shards that came without an index count as one file."""
    by_name: dict[str, File] = {}
    for file in files:
        name = _SHARD.sub("", file.name)
        if name in by_name:
            by_name[name].contents.include(file.contents)
        else:
            by_name[name] = file._replace(name=name, stem=_SHARD.sub("", file.stem))
    return list(by_name.values())


def _tie_embeddings(file: File) -> None:
    """Hugging Face stores no tied output layer, and says so only in the configuration."""
    tensors = file.contents.tensors
    embeddings = [name for name in tensors if name.endswith(("embed_tokens.weight", "wte.weight"))]
    if len(embeddings) != 1:
        return
    try:
        configuration = read_json(open_file(file.path.with_name("config.json")))
    except (BadFile, OSError):
        return  # nothing says that it is tied, so an output layer on the other side is a mismatch
    if isinstance(configuration, dict) and configuration.get("tie_word_embeddings") is True:
        file.contents.ties.setdefault("lm_head.weight", embeddings[0])
