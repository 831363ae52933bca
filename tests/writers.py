"""Files of tensors, as the real libraries write them."""

import json

import numpy as np
import safetensors.torch
import torch
from polygraphy.comparator import RunResults


def to_torch(array):
    bits = torch.from_numpy(np.array(array, order="C").view(f"u{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name))


def run_results(iterations, runner="onnxrt-runner-N0-01/02/26-03:04:05"):
    results = RunResults()
    results.add(iterations, runner_name=runner)
    return results


def write_npz(folder, tensors):
    np.savez(folder / "t.npz", **tensors)
    return folder / "t.npz"


def write_compressed(folder, tensors):
    np.savez_compressed(folder / "t.npz", **tensors)
    return folder / "t.npz"


def write_safetensors(folder, tensors, name="T.SAFETENSORS"):
    converted = {key: to_torch(array) for key, array in tensors.items()}
    safetensors.torch.save_file(converted, folder / name, metadata={"format": "pt"})
    return folder / name


def write_shards(folder, tensors):
    shards = {name: f"model-{i % 2 + 1:05}-of-00002.safetensors" for i, name in enumerate(tensors)}
    for shard in set(shards.values()):
        write_safetensors(folder, {k: v for k, v in tensors.items() if shards[k] == shard}, shard)
    index = folder / "model.safetensors.index.json"
    index.write_text(json.dumps({"metadata": {}, "weight_map": shards}))
    return index


def write_checkpoint_folder(folder, tensors):
    write_shards(folder, tensors)
    (folder / "config.json").write_text('{"layers": 2}')
    (folder / "README.md").write_text("a model")
    return folder


def write_torch(folder, tensors):
    torch.save({name: to_torch(array) for name, array in tensors.items()}, folder / "t.pt")
    return folder / "t.pt"


def write_polygraphy(folder, tensors):
    run_results([tensors]).save(str(folder / "t.json"))
    return folder / "t.json"


def write_polygraphy_torch(folder, tensors):
    return write_polygraphy(folder, {name: to_torch(array) for name, array in tensors.items()})


def write_npy_folder(folder, tensors):
    for name, array in tensors.items():
        np.save(folder / f"{name}.npy", array)
    (folder / "._hidden.npy").write_bytes(b"what macOS leaves")
    return folder


WRITERS = [value for name, value in list(globals().items()) if name.startswith("write_")]
