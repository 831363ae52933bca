"""Checkpoints, with their settings and graphs."""

import collections
import json
import types

import gguf
import ml_dtypes
import numpy as np
import onnx
import safetensors.torch
import torch

from tests import writers
from tests.file_mutation.things import WORDS, arrays_in, only


class Safetensors:
    def things(self, random):
        dtypes = "f4", "i8", "?", ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fnuz
        return {**random.arrays(*dtypes), "activation": random.pick(*WORDS)}

    def save(self, folder, things, random):
        count = random.pick(1, 2)
        places, has_index = {}, count > 1 and random.flag()
        for number, part in enumerate(random.split(arrays_in(things), count), 1):
            name = (
                f"model-{number:05}-of-{count:05}.safetensors" if count > 1 else "model.safetensors"
            )
            notes = {"activation": things["activation"], "format": random.pick("pt", "np")}
            tensors = {key: writers.to_torch(x) for key, x in part.items()}
            safetensors.torch.save_file(tensors, folder / name, notes)
            places |= dict.fromkeys(part, name)
        if has_index:
            (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
        return folder


class Torch:
    def things(self, random):
        return {
            **random.arrays("f4", "f8", "i8", "?", ml_dtypes.bfloat16, ml_dtypes.float8_e5m2fnuz),
            "numpy": random.array("f4", "i2", shape=(2, 3, 4)),
            "names": np.array(WORDS),
            "labels": WORDS[: random.pick(1, 3)],
            "blob": random.numpy.bytes(random.pick(3, 200)),
            "activation": random.pick(*WORDS),
            "step": 1000,
        }

    def save(self, folder, things, random):
        saved = dict(things)
        for name in arrays_in(things).keys() - {"numpy", "names"}:
            tensor = writers.to_torch(things[name])
            if tensor.ndim and random.flag():  # a view of a larger storage
                tensor = writers.to_torch(np.repeat(things[name], 2, axis=0))[::2]
            saved[name] = tensor
        order = random.numpy.permutation(3)
        saved["numpy"] = things["numpy"].transpose(order).copy().transpose(np.argsort(order))
        saved["blob"] = random.pick(bytes, bytearray)(things["blob"])
        saved["labels"] = random.pick(list, tuple)(things["labels"])
        holder = random.pick(
            dict, collections.OrderedDict, lambda items: types.SimpleNamespace(**items)
        )
        path = folder / random.pick("x.pt", "x.pth", "x.bin")
        torch.save(
            holder({**saved, "version": random.pick("1.0", "2.0")}),
            path,
            pickle_protocol=random.pick(2, 4, 5),
            _use_new_zipfile_serialization=random.flag(),
        )
        return path


class Gguf:
    def things(self, random):
        return {
            **{
                f"blk.{n}.w": random.array("f4", "f2", "i4", shape=random.shape(1, 2, 3))
                for n in range(3)
            },
            random.pick("quantised", "plain"): random.array("f4", shape=(2, 32)),
            "llama.block_count": 3,
            "llama.rope.freq_base": 10_000.0,
            "llama.attention.layer_norm_rms_epsilon": 1e-6,
            "llama.rope.scaling.type": "linear",
            "llama.attention.head_count_kv": [2, 4, 4],
            "tokenizer.ggml.tokens": WORDS,
            "tokenizer.ggml.scores": [0.5, 1.5] * 600,
        }

    def save(self, folder, things, random):
        most = random.pick(0, 0, 1, 3)
        writer = gguf.GGUFWriter(
            folder / "m.gguf",
            "llama",
            endianess=random.pick(*gguf.GGUFEndian)
            if "quantised" not in things
            else gguf.GGUFEndian.LITTLE,
            split_max_tensors=most,
            small_first_shard=bool(most) and random.flag(),
        )
        writer.add_name(random.pick(*WORDS))
        if not most and random.flag():
            writer.add_custom_alignment(64)
        for name, value in random.split(things, 1)[0].items():
            if name == "quantised":
                kind = gguf.GGMLQuantizationType.Q8_0
                writer.add_tensor(name, gguf.quantize(value, kind), raw_dtype=kind)
            elif isinstance(value, np.ndarray):
                writer.add_tensor(name, value.copy())  # which it may swap in place
            elif isinstance(value, int):
                random.pick(writer.add_uint32, writer.add_int64)(name, value)
            else:
                writer.add_key_value(name, value, gguf.GGUFValueType.get_type(value))
        writers.finish_gguf(writer)
        return random.pick(*sorted(folder.iterdir()))


class Onnx:
    def things(self, random):
        return {
            **random.arrays("f4", "i8", "?", ml_dtypes.bfloat16, ml_dtypes.int4),
            "branch": random.array("f4"),
            "table": random.array("f4", shape=(9, 9)),
            "epsilon": 2.0**-20,
            "in a function": 0.25,
            "axes": [0, 2],
            "alpha": 0.125,
            "fill": 1.5,
            "operator": "Relu",
            "mode": "nearest",
            "licence plate": "AB 12",
            "opset": 18,
        }

    def save(self, folder, things, random):
        make, from_array = onnx.helper, onnx.numpy_helper.from_array

        def constant(name, value):
            dtype, plain = (
                (np.int64, "value_ints") if isinstance(value, list) else (np.float32, "value_float")
            )
            form = (
                {plain: value} if random.flag() else {"value": from_array(np.array(value, dtype))}
            )
            return make.make_node("Constant", [], [name], **form)

        def initializer(name, x):
            if x.dtype in ("f4", "i8") and random.flag():  # in the typed fields
                return make.make_tensor(
                    name, make.np_dtype_to_tensor_dtype(x.dtype), x.shape, x.ravel()
                )
            return from_array(x, name)

        branch = make.make_graph([], "branch", [], [], [initializer("w", things["branch"])])
        nodes = [
            constant("epsilon", things["epsilon"]),
            constant("axes", things["axes"]),
            make.make_node("Constant", [], ["table"], value=from_array(things["table"])),
            make.make_node(
                "ConstantOfShape",
                ["axes"],
                ["full"],
                value=from_array(np.float32([things["fill"]])),
            ),
            make.make_node("Elu", ["w"], ["a"], random.pick(*WORDS), alpha=things["alpha"]),
            make.make_node(things["operator"], ["a"], ["b"], mode=things["mode"]),
            make.make_node("If", ["b"], ["c"], then_branch=branch),
        ]
        function = make.make_function(
            "own", "F", [], ["c"], [constant("c", things["in a function"])], []
        )
        weights = {n: x for n, x in arrays_in(things).items() if n not in ("branch", "table")}
        graph = make.make_graph(
            nodes, random.pick(*WORDS), [], [], [initializer(*item) for item in weights.items()]
        )
        model = make.make_model(
            graph,
            functions=[function],
            opset_imports=[make.make_opsetid("", things["opset"])],
            producer_name=random.pick(*WORDS),
        )
        make.set_model_props(model, {"plate": things["licence plate"]})
        onnx.save(
            model,
            folder / "m.onnx",
            save_as_external_data=random.flag(),
            all_tensors_to_one_file=True,
            location="m.data",
            size_threshold=0,
            convert_attribute=random.flag(),
        )
        return folder / "m.onnx"


class Model:
    """A Hugging Face folder."""

    def things(self, random):
        return {
            **{f"layers.{n}.weight": random.array("f4", shape=(3, 4)) for n in range(3)},
            "config rms_norm_eps": 1e-6,
            "config hidden_act": "silu",
            "config num_attention_heads": 4,
            "config layer_types": ["full", "sliding"],
            "rope_theta": 10_000.0,
        }

    def save(self, folder, things, random):
        config = {
            **only(things, "config "),
            "rope_parameters": {"rope_theta": things["rope_theta"]},
        }
        config |= {"transformers_version": random.pick("4.0", "5.0"), "_name_or_path": str(folder)}
        text = json.dumps(config, indent=random.pick(None, 2), sort_keys=random.flag())
        (folder / "config.json").write_text(text)
        if random.flag():
            writers.write_shards(folder, arrays_in(things))
        else:
            writers.write_torch(folder, arrays_in(things)).rename(folder / "pytorch_model.bin")
        if random.flag():
            (folder / "tokenizer.json").write_text("{}")
        return folder
