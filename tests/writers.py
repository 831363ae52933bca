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


def save_gguf(path, tensors, kind="F32", heads=(4, 2), reorders=True, blocks=1, **options):
    """From Hugging Face's names for a llama, as llama.cpp's converter would."""
    import gguf

    writer = gguf.GGUFWriter(path, "llama", **options)
    writer.add_block_count(blocks)
    writer.add_head_count(heads[0])
    writer.add_head_count_kv(heads[1])
    writer.add_token_list(["a", "bc"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, blocks)
    for name, x in tensors.items():
        count = {"q_proj": heads[0], "k_proj": heads[1]}.get(name.split(".")[-2])
        if count and reorders:
            x = np.stack(np.split(x.reshape(count, -1, x.shape[1]), 2, 1), 2).reshape(x.shape)
        stored = gguf.GGMLQuantizationType[kind if x.ndim > 1 else "F32"]
        own = names.get_name(name, (".weight",)) or name
        writer.add_tensor(own, gguf.quantize(x, stored), raw_dtype=stored)
    finish_gguf(writer)
    return path


def finish_gguf(writer):
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def save_onnx(path, tensors, nodes=(), external=False):
    import onnx

    initializers = [onnx.numpy_helper.from_array(x, name) for name, x in tensors.items()]
    model = onnx.helper.make_model(onnx.helper.make_graph(nodes, "g", [], [], initializers))
    where = {"location": f"{path.name}_data", "size_threshold": 0}
    onnx.save(model, path, save_as_external_data=external, **where)
    return path
