"""Naming the tensors of the sides of a comparison, so that those which belong together pair."""

import fnmatch
import functools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from syclops.files.contents import Configuration, Contents, IgnoredFile, Other
from syclops.files.errors import reading
from syclops.files.facts import Remark
from syclops.files.formats.table import split_name
from syclops.files.pairing.folders import File, Listing


def name_tensors(listings: Sequence[Listing], ignore: Iterable[str] = ()) -> list[Contents]:
    """A tensor of a folder is file/tensor, unless each side is one model under another name."""
    is_ignored = functools.partial(_is_named_by, list(ignore))
    listings = [_without(side, is_ignored, _as_ignored) for side in listings]
    listings = [_without_the_others(side, listings) for side in listings]
    # A third side is a baseline, which has no say in what is compared.
    if not all(any(map(_is_trainer_state, side.files)) for side in listings[:2]):
        unpaired = _remarking("a trainer's state, which the other side lacks")
        listings = [_without(side, _is_trainer_state, unpaired) for side in listings]
    stems = {file.stem for side in listings for file in side.files}
    kinds = {bool(file.contents.architecture) for side in listings for file in side.files}
    are_renamed_or_converted = len(stems) > 1 or len(kinds) > 1
    are_renamed_models = are_renamed_or_converted and all(
        _is_one_model(side.files) for side in listings
    )
    omits_file_names = are_renamed_models or not all(side.is_folder for side in listings)
    clashing = {stem for side in listings for stem in _clashing_stems(side.files)}
    sides = []
    for listing in listings:
        with reading(listing.path):  # two of its tensors may end up with one name
            sides.append(_merged(listing, omits_file_names, clashing))
    return sides


def _is_named_by(patterns: list[str], file: File) -> bool:
    """A glob means a file only if it has the file's extension."""
    globs = [pattern for pattern in patterns if pattern.endswith(file.path.suffix)]
    return file.name in patterns or any(fnmatch.fnmatchcase(file.name, glob) for glob in globs)


def _without_the_others(side: Listing, listings: Sequence[Listing]) -> Listing:
    """llama.cpp's converter writes a GGUF file into the folder that it is then compared with."""
    named = {other.path.resolve() for other in listings if not other.is_folder}

    def is_named(file: File) -> bool:
        is_gguf = file.contents.architecture is not None
        return is_gguf and any(part.resolve() in named for part in file.contents.parts)

    if all(map(is_named, side.files)):
        return side
    return _without(side, is_named, _remarking("it is the other input"))


def _as_ignored(file: File) -> Other:
    return IgnoredFile(file.name, file.contents.tensors)


def _remarking(reason: str) -> Callable[[File], Other]:
    return lambda file: Remark(file.name, reason)


def _is_trainer_state(file: File) -> bool:
    return file.is_trainer_state


def _without(
    side: Listing, is_dropped: Callable[[File], bool], account: Callable[[File], Other]
) -> Listing:
    """Only a folder loses files. One that the user named stays."""
    if not side.is_folder:
        return side
    dropped = [account(file) for file in side.files if is_dropped(file)]
    kept = [file for file in side.files if not is_dropped(file)]
    return side._replace(files=kept, others=[*side.others, *dropped])


def _is_one_model(files: list[File]) -> bool:
    """Whether it is one file, of a format that names its tensors."""
    return len(files) == 1 and "" not in files[0].contents.tensors


def _clashing_stems(files: list[File]) -> set[str]:
    """Those of files that would give two tensors one name, such as model.pt and model.onnx."""
    counts = Counter((file.stem, name) for file in files for name in file.contents.tensors)
    return {stem for (stem, _), count in counts.items() if count > 1}


def _merged(side: Listing, omits_file_names: bool, clashing: set[str]) -> Contents:
    merged = Contents(others=list(side.others))
    if omits_file_names and len(side.files) == 1:
        [file] = side.files
        stem, _ = split_name(file.path)
        return merged.include(file.contents, lambda name: name or stem)
    # Files are in no order, unless each is an iteration or a step with its own tensors.
    merged.keeps_order = all(len(file.contents.tensors) > 1 for file in side.files)
    for file in side.files:
        prefix = file.name if file.stem in clashing else file.stem
        merged.include(file.contents, functools.partial(_joined, prefix))
    if _is_one_model(side.files) and side.files[0].stem:
        merged.prefix = f"{side.files[0].stem}/"
    return merged


def _joined(prefix: str, name: str) -> str:
    return f"{prefix}/{name}" if prefix and name else prefix or name


class Renaming(NamedTuple):
    """Replaces each match of a pattern, as `re.sub` does."""

    pattern: re.Pattern[str]
    replacement: str
    description: str  # of the names that it changes
    otherwise: re.Pattern[str] | None = None  # the pattern to use if no name has the first

    @classmethod
    def of_prefix(cls, old: str, new: str) -> "Renaming":
        pattern = re.compile(rf"\A{re.escape(old)}")
        after_file = re.compile(rf"(?<=/){re.escape(old)}(?!.*/)")  # in a folder's file/tensor
        return cls(pattern, new.replace("\\", r"\\"), f"starts with {old!r}", after_file)

    @classmethod
    def of_regex(cls, pattern: str, replacement: str) -> "Renaming":
        return cls(re.compile(pattern), replacement, f"matches {pattern!r}")


def rename(sides: list[Contents], renamings: Iterable[Renaming]) -> list[Contents]:
    """Each applies to all sides, and to the result of the one before."""
    for renaming in renamings:
        names = [name for side in sides for name in side.tensors]
        patterns = filter(None, (renaming.pattern, renaming.otherwise))
        pattern = next((each for each in patterns if any(map(each.search, names))), None)
        if pattern is None:
            raise ValueError(f"no tensor's name {renaming.description}")
        apply = functools.partial(pattern.sub, renaming.replacement)
        sides = [
            Contents().include(side, functools.partial(_renamed_with_its_tensor, side, apply))
            for side in sides
        ]
        for side in sides:
            side.others = [_moved_with_its_folder(thing, apply) for thing in side.others]
    return sides


def _renamed_with_its_tensor(side: Contents, apply: Callable[[str], str], name: str) -> str:
    """A table's `log/heading` follows `log`, even by a pattern that takes only a name's end."""
    tensor, slash, part = name.rpartition("/")
    if name not in side.tensors and tensor in side.tensors:
        return apply(tensor) + slash + part
    return apply(name)


def _moved_with_its_folder(thing: Other, apply: Callable[[str], str]) -> Other:
    if not isinstance(thing, Configuration):
        return thing
    folder, slash, file_name = thing.name.rpartition("/")
    renamed = apply(folder + slash) if slash else ""
    is_a_folder = renamed != folder + slash and (not renamed or renamed.endswith("/"))
    return thing._replace(name=renamed + file_name) if is_a_folder else thing
