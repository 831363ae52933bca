"""The index of a checkpoint that Hugging Face has cut into several files."""

from collections.abc import Callable
from pathlib import Path

from syclops.files.contents import Contents
from syclops.files.errors import BadFile, reading
from syclops.files.facts import Fact, Family


def list_shards(index: Path, places: object, list_shard: Callable[[Path], Contents]) -> Contents:
    """`places` is the index's "weight_map", from each tensor to the name of its file."""
    if not isinstance(places, dict) or not all(map(_is_file_name, places.values())):
        raise BadFile("its weight_map does not map names to files")
    if not places:
        raise BadFile("its weight_map is empty")
    contents, shards = Contents(), {}
    for name in sorted(set(places.values())):
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise BadFile(f"the shard {name!r} lies outside its folder")
        path = index.parent / name
        with reading(path):
            if path.suffix.lower() == ".json":
                raise BadFile("an index cannot be a shard")
            shards[name] = list_shard(path)
        contents.include(shards[name])
        contents.parts.add(path.absolute())
    for tensor, name in places.items():
        if tensor not in shards[name].tensors:
            raise BadFile(f"it lists {tensor!r}, which {name} does not hold")
    # Shards that have lost their index hold the same weights, but transformers cannot load them.
    reason = "an index of shards"
    contents.others.append(Fact("index", reason, "one", Family.LOOSE_SHARDS, is_listed=False))
    return contents


def _is_file_name(name: object) -> bool:
    return isinstance(name, str) and name.isprintable()
