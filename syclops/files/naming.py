"""Naming the tensors of the sides of a comparison, so that those which belong together pair."""

import dataclasses
import fnmatch
import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from syclops.files.contents import Contents
from syclops.files.folders import File, Listing
from syclops.files.formats import split_name

_TRAINER_STATE = re.compile(r"(optimizer|scheduler|scaler|rng_state(_\d+)?)\.(pt|pth|bin)")


def name_tensors(listings: Sequence[Listing], ignore: Iterable[str] = ()) -> list[Contents]:
    """A tensor of a folder is file/tensor, unless each side is one model under another name."""
    listings = [_without(side, _named_by(ignore), "ignored") for side in listings]
    # A third side is a baseline, which has no say in what is compared.
    if not all(any(map(_is_trainer_state, side.files)) for side in listings[:2]):
        reason = "a trainer's state, which the other side lacks"
        listings = [_without(side, _is_trainer_state, reason) for side in listings]
    stems = {file.stem for side in listings for file in side.files}
    are_models = len(stems) > 1 and all(_is_one_model(side.files) for side in listings)
    is_bare = are_models or not all(side.is_folder for side in listings)
    clashing = {stem for side in listings for stem in _clashing_stems(side.files)}
    return [_merged(side, is_bare, clashing) for side in listings]


def _named_by(patterns: Iterable[str]) -> Callable[[File], bool]:
    """A pattern means a file only if it has the file's extension."""
    return lambda file: any(
        pattern == file.name
        or (pattern.endswith(file.path.suffix) and fnmatch.fnmatchcase(file.name, pattern))
        for pattern in patterns
    )


def _is_trainer_state(file: File) -> bool:
    return bool(_TRAINER_STATE.fullmatch(file.path.name))


def _without(side: Listing, is_dropped: Callable[[File], bool], reason: str) -> Listing:
    dropped = {file.name: reason for file in side.files if side.is_folder and is_dropped(file)}
    rest = dataclasses.replace(side.rest, metadata=side.rest.metadata | dropped)
    return side._replace(files=[f for f in side.files if f.name not in dropped], rest=rest)


def _is_one_model(files: list[File]) -> bool:
    return len(files) == 1 and "" not in files[0].contents.tensors


def _clashing_stems(files: list[File]) -> set[str]:
    """Those of files that would give two tensors one name, such as model.pt and model.onnx."""
    counts = Counter((file.stem, name) for file in files for name in file.contents.tensors)
    return {stem for (stem, _), count in counts.items() if count > 1}


def _merged(side: Listing, is_bare: bool, clashing: set[str]) -> Contents:
    found = Contents().include(side.rest, str)
    if is_bare and len(side.files) == 1:
        [file] = side.files
        return found.include(file.contents, lambda name: name or split_name(file.path)[0])
    # Files are in no order, unless each is an iteration or a step with its own tensors.
    found.keeps_order = all(len(file.contents.tensors) > 1 for file in side.files)
    for file in side.files:
        prefix = file.name if file.stem in clashing else file.stem
        found.include(file.contents, functools.partial(_joined, prefix))
    if _is_one_model(side.files):
        found.prefix = _joined(side.files[0].stem, "x")[:-1]
    return found


def _joined(prefix: str, name: str) -> str:
    return "/".join(filter(None, (prefix, name)))


def rename(sides: Sequence[Contents], changes: Iterable[tuple[Any, str]]) -> list[Contents]:
    """Replace each prefix, or each match of a compiled pattern, in order, on all sides."""
    for old, new in changes:
        if isinstance(old, str):
            problem = f"starts with {old!r}"
            old, new = re.compile(rf"\A{re.escape(old)}"), new.replace("\\", r"\\")
        else:
            problem = f"matches {old.pattern!r}"
        if not any(old.search(name) for side in sides for name in side.tensors):
            raise ValueError(f"no tensor's name {problem}")
        sides = [Contents().include(side, functools.partial(old.sub, new)) for side in sides]
    return list(sides)
