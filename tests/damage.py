"""A small file of each format, and seeded damage to it."""

import argparse
import collections
import pickletools
import zipfile

import numpy as np
import onnx
import torch
from PIL import Image

from syclops.checking.inputs.samples import ordinary
from syclops.files import FileError, load
from tests import writers

X = ordinary("float32", (4, 32))
TENSORS = {"a.weight": X, "ids": np.arange(3), "scalar": np.float16(1)[...], "empty": X[:0]}


def _at(name, save):
    def write(folder):
        save(folder / name)
        return folder / name

    return write


def _checkpoint():
    """One of each thing that our reader takes from a pickle."""
    grid = torch.arange(6.0).reshape(2, 3)
    return {
        "weights": collections.OrderedDict(w=torch.nn.Parameter(grid), t=grid.T[1:]),
        "negated": torch._neg_view(grid),
        "float8": grid.to(torch.float8_e5m2),
        "quantized": torch.quantize_per_tensor(grid, 0.3, 2, torch.quint8),
        "by_row": torch.quantize_per_channel(grid, torch.ones(2), torch.arange(2), 0, torch.qint8),
        "sparse": [grid.to_sparse(), grid.to_sparse_csr()],
        "args": argparse.Namespace(lr=0.1, z=1j, size=torch.Size([7]), ids={9}),
        "numpy": (np.float32(0.5), np.int16([[1, 2]]), collections.deque([1])),
    }


def _save_onnx(path, external):
    constant = onnx.numpy_helper.from_array(X[0])
    nodes = [onnx.helper.make_node("Constant", [], ["c"], value=constant)]
    writers.save_onnx(path, {"a.weight": X[:1, :4]}, nodes, external)


SAMPLES = {
    "npy": _at("x.npy", lambda path: np.save(path, X[:1, :4])),
    "npz": lambda folder: writers.write_npz(folder, TENSORS),
    "compressed npz": lambda folder: writers.write_compressed(folder, TENSORS),
    "safetensors": lambda folder: writers.write_safetensors(folder, TENSORS),
    "index of shards": lambda folder: writers.write_shards(folder, TENSORS),
    "polygraphy": lambda folder: writers.write_polygraphy(folder, TENSORS),
    "torch": _at("x.pt", lambda path: torch.save(_checkpoint(), path)),
    "torch's pickle": _at("x.pt", lambda path: torch.save(_checkpoint(), path)),
    "old torch": _at(
        "x.pt", lambda path: torch.save(_checkpoint(), path, _use_new_zipfile_serialization=False)
    ),
    "gguf": _at("x.gguf", lambda path: writers.save_gguf(path, {"a.weight": X}, "Q8_0")),
    "onnx": _at("x.onnx", lambda path: _save_onnx(path, external=False)),
    "external onnx": _at("x.onnx", lambda path: _save_onnx(path, external=True)),
    "pb": _at("x.pb", lambda path: onnx.save_tensor(onnx.numpy_helper.from_array(X[0, :2]), path)),
    "csv": _at("x.csv", lambda path: np.savetxt(path, X[:, :3], delimiter=",")),
    **{
        kind: _at(f"x.{kind}", lambda path: Image.fromarray(X[:, :2].view("u1").copy()).save(path))
        for kind in ("png", "jpg", "bmp", "tif")
    },
}


def with_pickle(path, pickled):
    """A copy of a torch file with another pickle, and checksums that are right."""
    copy = path.with_name("repickled.pt")
    with zipfile.ZipFile(path) as before, zipfile.ZipFile(copy, "w") as after:
        for name in before.namelist():
            after.writestr(name, pickled if name.endswith("data.pkl") else before.read(name))
    return copy


def damaged_bytes(sound, random):
    """Cut short, or with a few bytes changed, added or taken out."""
    content = bytearray(sound)
    if random.random() < 0.1:
        return content[: random.integers(len(sound))]
    for _ in range(random.integers(1, 4)):
        at = random.integers(min(len(sound), random.choice([300, len(sound)])))
        patch = [b"9", b"-", b"\0", b"\1", b"\xff" * 4, random.bytes(1), b""][random.integers(7)]
        content[at : at + random.choice([len(patch), len(patch), len(patch), 0, 1])] = patch
    return content


def damaged_pickle(sound, random):
    """With one opcode in the place of another. Most such pickles load, and have odd values."""
    starts = [position for _, _, position in pickletools.genops(sound)]
    opcodes = [sound[start:end] for start, end in zip(starts, [*starts[1:], len(sound)])]
    odd_values = [b"N", b")", b"]", b"}", b"J\xff\xff\xff\xff", b"\x8a\x09" + b"\x7f" * 9, b"\x88"]
    others = odd_values if random.random() < 0.5 else opcodes
    opcodes[random.integers(len(opcodes))] = others[random.integers(len(others))]
    return b"".join(opcodes)


def damaged_copies(kind, folder, turns, seed):
    """Each copy with the sound file that it was made from."""
    sound, random = SAMPLES[kind](folder), np.random.default_rng(seed)
    copy = sound.with_name(f"broken{sound.suffix}")
    for _ in range(turns):
        if kind == "torch's pickle":
            with zipfile.ZipFile(sound) as archive:
                yield with_pickle(sound, damaged_pickle(archive.read("x/data.pkl"), random)), sound
        else:
            copy.write_bytes(damaged_bytes(sound.read_bytes(), random))
            yield copy, sound


def read_damaged_copies(kind, folder, turns, seed):
    """Counts the copies that were read and those that were refused."""
    outcomes = collections.Counter()
    for path, _ in damaged_copies(kind, folder, turns, seed):
        try:
            arrays = dict(load(path))
        except FileError as error:
            assert str(error).startswith(str(folder))  # noqa: PT017  # most turns do not raise
            outcomes["refused"] += 1
        else:
            assert all(isinstance(array, np.ndarray) for array in arrays.values())
            outcomes["read"] += 1
    return outcomes
