"""Listing the files of tensors in a folder, and accounting for every other file in it."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

from syclops.comparison.pairing.names import in_numeric_order
from syclops.files.contents import Configuration, Contents, Other, UnreadFile
from syclops.files.errors import FileError, NotTensors, reading
from syclops.files.facts import Fact, Family, Remark
from syclops.files.formats.table import BY_EXTENSION, list_file, split_name
from syclops.files.hints import Hints
from syclops.files.pairing import configurations
from syclops.files.pairing.companions import kind_of_companion, trainer_state_among

T = TypeVar("T")
MAX_FOLDER_DEPTH = 32
_SHARD = re.compile(r"-[0-9]{1,9}-of-(?P<count>[0-9]{1,9})(?=(\.\w+){0,2}$)")
_INDEXES = (".json", ".onnx")
_EMBEDDINGS = ("embed_tokens.weight", "wte.weight")


class File(NamedTuple):
    """One file of tensors, or all the shards of one. The names have the folders that it lies in."""

    name: str
    stem: str
    path: Path
    contents: Contents
    is_trainer_state: bool = False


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
        return Listing(path, _join_shards(walk.files, walk.others), walk.others, is_folder=True)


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
        configuration = self._read_configurations(children, prefix)
        trainer_state = trainer_state_among({child.name for child in children})
        for child in children:
            if child.absolute() in self._parts:
                continue
            if kind := kind_of_companion(child):
                self.others.append(Remark(prefix + child.name, kind))
            elif child.is_dir():
                self.visit(child, f"{prefix}{child.name}/", depth + 1)
            elif file := self._read(child, prefix, self._list_file):
                _apply(configuration, file.contents)
                self.files.append(file._replace(is_trainer_state=child.name in trainer_state))

    def _read_configurations(self, children: list[Path], prefix: str) -> Configuration | None:
        """Returns that of the models in this folder."""
        found = {}
        for child in children:
            if child.name in configurations.FILE_NAMES and not child.is_dir():
                self._parts.add(child.absolute())
                if configuration := self._read(child, prefix, configurations.read_configuration):
                    self.others.append(configuration)
                    found[child.name] = configuration
        return found.get("config.json")

    def _read(self, path: Path, prefix: str, reader: Callable[[str, Path], T]) -> T | None:
        """A file that gives nothing is accounted for among the others."""
        name = prefix + path.name
        try:
            with reading(path):
                return reader(name, path)
        except FileError as error:
            if path.name.startswith("._"):  # macOS keeps a file's attributes under such a name
                self.others.append(Remark(name, "hidden"))
                return None
            cause = str(error).removeprefix(f"{path}: ")
            is_damaged = not isinstance(error.__cause__, NotTensors)
            self.others.append(
                UnreadFile(name, cause, path, prefix + split_name(path)[0], is_damaged)
            )
            return None

    def _list_file(self, name: str, path: Path) -> File:
        stem, extension = split_name(path)
        if extension not in BY_EXTENSION:
            raise NotTensors("its format is unknown")
        contents = list_file(path, self._hints)
        self._parts |= contents.parts
        if not contents.tensors:
            contents.others = list(map(_needed_in_any_format, contents.others))
        if extension == ".json":
            # Polygraphy's 0.json names no output, and model.safetensors.index.json names "model".
            stem = "" if stem.isdecimal() else re.sub(r"(?i)(\.\w+)?\.index$", "", stem)
        return File(name, (name.removesuffix(path.name) + stem).rstrip("/"), path, contents)


def _needed_in_any_format(thing: Other) -> Other:
    """For a file that holds only such things as generated text. Any folder could have that file."""
    if isinstance(thing, Fact) and thing.needed_in:
        return thing._replace(needed_in=Family.ANY)
    return thing


def _indexes_first(path: Path) -> tuple[bool, list[tuple[str, int, str]]]:
    """An index is read before its shards or data, which must not count twice."""
    return path.suffix.lower() not in _INDEXES, in_numeric_order(path.name)


def _apply(configuration: Configuration | None, contents: Contents) -> None:
    """Hugging Face stores no tied output layer, and says so only in the configuration."""
    contents.configuration = configuration
    if configurations.stated_tie(configuration):
        embeddings = [name for name in contents.tensors if name.endswith(_EMBEDDINGS)]
        if len(embeddings) == 1:
            contents.ties.setdefault("lm_head.weight", embeddings[0])


def _join_shards(files: list[File], others: list[Other]) -> list[File]:
    """Shards that came without an index count as one file. A missing one is added to `others`."""
    groups: dict[tuple[str, str], list[File]] = {}
    for file in files:
        # A file of one array without a name is whole in itself, whatever it is called.
        shard = None if "" in file.contents.tensors else _SHARD.search(file.name)
        key = (_SHARD.sub("", file.name), shard["count"]) if shard else (file.name, "")
        groups.setdefault(key, []).append(file)
    # These are there, and each has an error of its own.
    damaged = Counter(
        _SHARD.sub("", each.name)
        for each in others
        if isinstance(each, UnreadFile) and each.is_damaged
    )
    joined = []
    for (name, count), group in groups.items():
        first = group[0]
        present = {file.path.absolute() for file in group}.union(first.contents.parts)
        if count and len(present) + damaged[name] < int(count):
            stem = _SHARD.sub("", first.stem)
            cause = f"only {len(present)} of its {int(count)} shards were read; add the others"
            if any(file.stem == stem and file.path.suffix.lower() == ".json" for file in files):
                cause = f"its index does not list {first.path.name}"
            path = first.path.with_name(Path(name).name)
            others.append(UnreadFile(name, cause, path, stem, is_damaged=True))
        names = [tensor for file in group for tensor in file.contents.tensors]
        if count and len(set(names)) == len(names):
            for file in group[1:]:
                first.contents.include(file.contents)
            if first.contents.configuration:  # other shards need no index
                first.contents.families.add(Family.LOOSE_SHARDS)
            others.append(Remark(name, "shards that were joined without an index"))
            joined.append(first._replace(name=name, stem=_SHARD.sub("", first.stem)))
        else:  # such as batches, which each have the same names
            joined += group
    return joined
