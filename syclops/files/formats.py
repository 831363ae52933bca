"""Telling a file's format, by its name and by how it starts."""

import importlib
import re
import stat
from pathlib import Path
from typing import Any

from syclops.files import numpy_files, polygraphy_files, safetensors_files, text_files, torch_files
from syclops.files.archives import Archive
from syclops.files.contents import Contents, read_json
from syclops.files.errors import NotTensors, reading
from syclops.files.hints import Hints
from syclops.files.sources import FileBytes, start_of

TORCH, RAW = (".pt", ".pth", ".ckpt", ".pth.tar", ".pt.tar"), (".bin", ".raw", ".dat")
TEXT = (".txt", ".csv", ".tsv")
# Each with its module here, that module's function, and the package that it needs.
_OPTIONAL = {
    ".gguf": ("gguf_files", "list_gguf", "gguf"),
    ".onnx": ("onnx_files", "list_model", "onnx"),
    ".pb": ("onnx_files", "list_tensor", "onnx"),
    **dict.fromkeys(
        (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"), ("image_files", "list_image", "pillow")
    ),
}
EXTENSIONS = (".npy", ".npz", ".safetensors", ".json", *TORCH, *RAW, *TEXT, *_OPTIONAL)
_NUMBER = r"[-+]?(\d+[.,]?\d*(e[-+]?\d+)?|[.]\d+(e[-+]?\d+)?|nan|inf)"


def split_name(path: Path) -> tuple[str, str]:
    """The stem, and the extension in lower case."""
    extension = next((e for e in TORCH if path.name.lower().endswith(e)), path.suffix.lower())
    return path.name[: len(path.name) - len(extension)], extension


def open_file(path: Path) -> FileBytes:
    """Refuse what no format should be asked to explain."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is not a regular file")
    content = FileBytes(path)
    if not content.size:
        raise ValueError("the file is empty")
    if start_of(content, 32).startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; fetch the data with: git lfs pull")
    return content


def list_file(path: Path, hints: Hints) -> Contents:
    """The one tensor of a format without names is named ""."""
    content, file = open_file(path), str(path)
    extension = split_name(path)[1]
    if extension in RAW or extension not in EXTENSIONS:
        extension = _by_content(content, hints) or extension
    if extension == ".npy":
        return numpy_files.list_npy(file, content, hints)
    if extension == ".npz":
        return numpy_files.list_npz(file, content, hints)
    if extension == ".safetensors":
        return safetensors_files.list_safetensors(path)
    if extension in TORCH:
        return torch_files.list_torch(file, content)
    if extension == ".json":
        return _list_json(path, read_json(content), hints)
    if extension in TEXT:
        return text_files.list_text(file, content, hints)
    if extension in _OPTIONAL:
        return _list_optional(content, *_OPTIONAL[extension])
    if hints.dtype is None and extension in RAW:
        raise NotTensors("a raw dump needs --dtype, and --shape unless it is flat")
    if hints.dtype is None:
        raise NotTensors(f"unknown format; use {', '.join(EXTENSIONS)}, or --dtype for a raw dump")
    found = Contents()
    found.defer("", file, numpy_files.open_raw, content, hints.dtype, hints)
    return found


def _list_optional(content: FileBytes, module: str, function: str, package: str) -> Contents:
    try:
        reader = importlib.import_module(f"syclops.files.{module}")
    except ImportError:
        raise NotTensors(f"reading it needs {package}: pip install {package}") from None
    found: Contents = getattr(reader, function)(content)
    return found


def _by_content(content: FileBytes, hints: Hints) -> str | None:
    """The extension that a file should have, if it is plainly not a raw dump."""
    start = start_of(content, 4096)
    if start.startswith(numpy_files.MAGIC):
        return ".npy"
    if start.startswith(b"GGUF"):
        return ".gguf"
    if start.startswith(b"PK\3\4"):
        return ".pt" if torch_files.is_torch_archive(Archive(content)) else ".npz"
    if torch_files.is_old_format(start):
        return ".pt"
    if start[8:10] == b'{"' and int.from_bytes(start[:8], "little") < content.size:
        return ".safetensors"
    # A few bytes can spell a number by chance, and hide nothing if they are compared as bytes.
    is_few_bytes = hints.dtype is not None and hints.dtype.itemsize == 1 and content.size < 16
    return ".txt" if not is_few_bytes and _is_text(start) else None


def _is_text(start: bytes) -> bool:
    """Whether it is all printable, with a number that stands apart."""
    is_wide = start[:2] in (b"\xff\xfe", b"\xfe\xff")
    text = start.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    plain = sum(character.isascii() for character in text) > 0.9 * len(text)
    if not plain or re.search(r"[\0-\x08\x0e-\x1f\x7f]", text):
        return False
    return bool(re.search(rf"(?i)(^|[\s,;\[\"]){_NUMBER}([\s,;\]\"]|$)", text))


def _list_json(path: Path, document: Any, hints: Hints) -> Contents:
    keys = document if isinstance(document, dict) else {}
    if "weight_map" in keys:
        return _list_shards(path, document["weight_map"], hints)
    if "lst" not in keys:
        raise NotTensors("it is neither Polygraphy's --save-outputs nor an index of shards")
    # Polygraphy names the files of a folder by iteration.
    iteration = int(path.stem) if hints.in_folder and path.stem.isdecimal() else 0
    return polygraphy_files.list_run(str(path), document, hints, iteration)


def _list_shards(index: Path, places: Any, hints: Hints) -> Contents:
    if not isinstance(places, dict) or not all(isinstance(name, str) for name in places.values()):
        raise ValueError("its weight_map does not map names to files")
    found, shards = Contents(), {}
    for name in sorted(set(places.values())):
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise ValueError(f"the shard {name!r} lies outside its folder")
        with reading(path := index.parent / name):
            if split_name(path)[1] == ".json":
                raise ValueError("an index cannot be a shard")
            shards[name] = list_file(path, hints)
        found.include(shards[name], str)
        found.parts.add(path.absolute())
    for tensor, name in places.items():
        if tensor not in shards[name].tensors:
            raise ValueError(f"it lists {tensor!r}, which {name} does not hold")
    return found
