"""Files that their own libraries write in many ways, and the same with one thing changed.

A format makes `things`, a dict of arrays, strings, numbers and bytes, and saves them in a way that
it picks at random. Two ways must give status 0. With any one thing spoiled, they must not.
"""

import collections
import json
import types

import gguf
import ml_dtypes
import numpy as np
import onnx
import pandas as pd
import safetensors.torch
import tifffile
import torch
from PIL import Image, PngImagePlugin

from tests import writers
from tests.test_compare_command import run

RECIPES = [(), ("--atol=0",)]
# Only a tensor may be excused by these.
LOOSE_RECIPES = [
    ("--atol=1000",),
    ("--rtol=0.5",),
    ("--limit=snr=16", "--limit=min_row_cosine=0.95"),
]
WORDS = ["cat", "dog", "relu", "Ünïcode", "two words"]


class Random:
    def __init__(self, seed):
        self.numpy = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.numpy.integers(len(choices))]

    def flag(self):
        return self.pick(False, True)

    def shape(self, *ranks):
        return tuple(self.pick(1, 2, 3, 4, 7) for _ in range(self.pick(*ranks or (0, 1, 2, 3))))

    def array(self, *dtypes, shape=None):
        dtype = np.dtype(self.pick(*dtypes or ("f4", "f4", "f8", "f2", "i8", "i1", "u1", "?")))
        values = self.numpy.uniform(1, 7, self.shape() if shape is None else shape)
        if dtype.kind == "b":
            return np.array(values > 2)
        signs = 1 if dtype.kind == "u" else self.numpy.choice([-1, 1], np.shape(values))
        return np.array(values * signs).astype(dtype)

    def arrays(self, *dtypes):
        names = "w", "layers.0.bias", "vocab_logits", "softmax_log", "config_out"
        return {name: self.array(*dtypes) for name in names[: self.pick(2, 3, 5)]}

    def laid_out(self, array, orders="<>"):
        """The same values in another order in memory, and perhaps another byte order."""
        dtype = array.dtype.newbyteorder(self.pick(*orders))
        return np.array(array, dtype, order=self.pick("C", "F"))

    def split(self, things, count):
        """Into so many dicts, of which none is empty."""
        names = list(self.numpy.permutation(list(things)))
        return [{str(name): things[name] for name in names[at::count]} for at in range(count)]


def spoiled(value, random):
    if isinstance(value, np.ndarray):
        changed = value.copy()
        index = tuple(random.numpy.integers(extent) for extent in value.shape)
        if value.dtype.kind == "U":
            changed[index] = "?"
        else:
            changed[index] = 0 if value[index] else 1
        return changed
    if isinstance(value, list):
        at = random.numpy.integers(len(value))
        shorter = value[:at] + value[at + 1 :]
        return random.pick(
            [*value[:at], spoiled(value[at], random), *value[at + 1 :]], shorter or value * 2
        )
    if isinstance(value, str | bytes):
        return value + value[:1]
    return value + 1 if isinstance(value, int) else value * 1.001


def only(things, prefix):
    return {name.removeprefix(prefix): x for name, x in things.items() if name.startswith(prefix)}


def arrays_in(things):
    return {name: x for name, x in things.items() if isinstance(x, np.ndarray)}


class Npy:
    def things(self, random):
        return {"x": random.array("f4", "f2", "i4", "u8", "c8", "?")}

    def save(self, folder, things, random):
        with open(folder / "x.npy", "wb") as file:
            version = random.pick((1, 0), (2, 0), (3, 0))
            np.lib.format.write_array(file, random.laid_out(things["x"]), version)
        return folder / "x.npy"


class Npz:
    def things(self, random):
        labels = np.array([random.pick(*WORDS) for _ in range(6)]).reshape(random.pick(6, (2, 3)))
        return {**random.arrays(), "labels": labels, "note": random.pick(*WORDS)}

    def save(self, folder, things, random):
        [shuffled] = random.split(things, 1)
        arrays = {name: random.laid_out(np.asarray(x)) for name, x in shuffled.items()}
        random.pick(np.savez, np.savez_compressed)(folder / "x.npz", **arrays)
        return folder / "x.npz"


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


class Polygraphy:
    def things(self, random):
        return {f"{step} {name}": random.array("f4", "i8") for step in "01" for name in "ab"}

    def save(self, folder, things, random):
        convert = random.pick(np.asarray, writers.to_torch)
        steps = [
            {name: convert(x) for name, x in only(things, f"{step} ").items()} for step in "01"
        ]
        writers.run_results(steps, runner=random.pick(*WORDS)).save(str(folder / "x.json"))
        return folder / "x.json"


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


class Pb:
    def things(self, random):
        return {"x": random.array("f4", "f2", "i8", ml_dtypes.int4)}

    def save(self, folder, things, random):
        x = things["x"]
        kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        typed = onnx.helper.make_tensor("y", kind, x.shape, x.ravel())
        onnx.save_tensor(random.pick(typed, onnx.numpy_helper.from_array(x, "z")), folder / "x.pb")
        return folder / "x.pb"


class Picture:
    def things(self, random):
        shape = (*random.pick((), (), (3,)), 5, 6, *random.pick((), (3,), (4,)))
        return {"pixels": random.array("u1", shape=shape) * 30, "prompt": "a cat", "orientation": 1}

    def save(self, folder, things, random):
        pixels = things["pixels"]
        frames = list(map(Image.fromarray, pixels if pixels.shape[0] == 3 else [pixels]))
        exif, texts = Image.Exif(), PngImagePlugin.PngInfo()
        if things["orientation"] != 1 or random.flag():
            exif[0x112] = things["orientation"]
        texts.add_text("prompt", things["prompt"], zip=random.flag())
        texts.add_text("Software", random.pick("one", "another"))
        more = {"save_all": True, "append_images": frames[1:]} if frames[1:] else {}
        level = random.pick(0, 9)
        frames[0].save(folder / "x.png", exif=exif, pnginfo=texts, compress_level=level, **more)
        return folder / "x.png"


class LosslessPicture:
    def things(self, random):
        return {"pixels": random.array("u1", shape=(5, 7, *random.pick((), (3,), (4,)))) * 30}

    def save(self, folder, things, random):
        path = folder / random.pick("x.png", "x.bmp", "x.tif")
        options = (
            {"compression": random.pick(None, "tiff_lzw", "packbits")}
            if path.suffix == ".tif"
            else {}
        )
        Image.fromarray(things["pixels"]).save(path, **options)
        return path


class Jpeg:
    def things(self, random):
        return {
            "picture": 10,
            "second picture": 20,
            "second side": random.pick(8, 16),
            "orientation": 1,
        }

    def save(self, folder, things, random):
        sides = 16, things["second side"]
        greys = things["picture"], things["second picture"]
        first, second = (Image.new("L", (side, side), 5 * grey) for side, grey in zip(sides, greys))
        exif = Image.Exif()
        exif[0x112] = things["orientation"]
        options = {"save_all": True, "append_images": [second], "optimize": random.flag()}
        first.save(folder / "x.jpg", "MPO", exif=exif, **options)
        return folder / "x.jpg"


class Tiff:
    def things(self, random):
        dtypes = "u1", "i1", "u2", "i2", "u4", "i8", "f2", "f4", "f8", "c8"
        shape = random.pick(
            (5, 6), (3, 5, 6), (4, 5, 6), (5, 6, 3), (5, 6, 4), (5, 6, 5), (2, 3, 5, 6)
        )
        things = {"pixels": random.array(*dtypes, shape=shape), "unit": "metre"}
        if random.flag():
            things["second series"] = random.array("u1", shape=(2, 9))
        return things

    def save(self, folder, things, random):
        pixels = things["pixels"]
        ways = [{"photometric": "minisblack"}]
        if pixels.ndim > 2:
            for planes, axis in (("contig", -1), ("separate", -3)):
                kind = "rgb" if pixels.shape[axis] in (3, 4) and random.flag() else "minisblack"
                ways.append({"photometric": kind, "planarconfig": planes})
        options = {
            "compression": random.pick(None, "zlib", "lzw", "zstd"),
            "tile": random.pick(None, (16, 16)),
            "rowsperstrip": random.pick(None, 2),
        }
        path = folder / random.pick("x.tif", "x.TIFF")
        with tifffile.TiffWriter(
            path, bigtiff=random.flag(), byteorder=random.pick("<", ">")
        ) as tiff:
            tiff.write(pixels, metadata={"unit": things["unit"]}, **random.pick(*ways), **options)
            if "second series" in things:
                tiff.write(things["second series"], **options)
        return path


class Text:
    def things(self, random):
        shape = random.pick(2, 5), random.pick(1, 3, 4)
        values = random.array("f8", "f8", "i8", shape=shape)
        return {"values": values, "loss": 0.5, "tokens": [5, 6]}

    def save(self, folder, things, random):
        values, path = things["values"], folder / random.pick("x.csv", "x.txt", "x.tsv")
        title = f"{random.pick('loss ', 'Loss=')}{things['loss']} for tokens: {things['tokens']}"
        separator, encoding = (
            random.pick(",", ";", "\t"),
            random.pick("utf-8", "utf-8-sig", "utf-16"),
        )
        with open(path, "w", encoding=encoding, newline=random.pick("\n", "\r\n")) as file:
            file.write(f"{random.pick('', '# ')}{title}\n")
            if random.flag():
                form = (
                    "%d" if values.dtype.kind == "i" else random.pick("%.18e", "%.17g", "%25.17e")
                )
                np.savetxt(file, values, form, random.pick(separator, " "))
                return path
            names = list("abcd")[: values.shape[1]]
            has_index = random.flag()
            # Above integers, or above one column, the numbers of the columns could be values.
            is_clear = has_index or (values.dtype.kind == "f" and len(names) > 1)
            is_numbered = is_clear and random.flag()
            frame = pd.DataFrame(values, columns=None if is_numbered else names)
            frame.to_csv(file, sep=separator, index=has_index, lineterminator="\n")
        return path


class Raw:
    options = ("--dtype=float32",)

    def things(self, random):
        return {"x": random.array("f4", shape=(random.pick(1, 5, 300),))}

    def save(self, folder, things, random):
        things["x"].tofile(path := folder / random.pick("x.bin", "x.raw", "x.dat", "x.f32"))
        return path


class Dumps:
    """A folder with a file for each array, under names that a model's companions nearly have."""

    def things(self, random):
        names = "vocab_logits", "softmax_log", "config_out", "readme_scores", "scaler", "optimizer"
        names += "deep/.hidden/x", ".x", "out-1-of-2", "out-2-of-2"
        arrays = {name: random.array("f8", shape=random.pick((3,), (2, 3))) for name in names}
        return {**arrays, "run.log": "loss 0.5", "params.yaml": "eps: 1e-5", ".npy": b"\x93NUMPY"}

    def save(self, folder, things, random):
        for name, value in things.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(value, np.ndarray):
                path.write_bytes(value.encode() if isinstance(value, str) else value)
            elif (ending := random.pick("npy", "txt", "pt")) == "pt":
                torch.save(torch.from_numpy(value), f"{path}.pt")
            else:
                (np.save if ending == "npy" else np.savetxt)(f"{path}.{ending}", value)
        if random.flag():
            (folder / "README.md").write_text(random.pick(*WORDS), encoding="utf-8")
        return folder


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


FORMATS = {
    kind.__name__: kind()
    for kind in (
        *(Npy, Npz, Safetensors, Torch, Polygraphy, Gguf, Onnx, Pb, Raw, Text),
        *(Picture, LosslessPicture, Jpeg, Tiff, Dumps, Model),
    )
}


def check(name, seed, root):
    """Two ways of saving agree, and a change to each thing in turn is noticed."""
    kind, random = FORMATS[name], Random([seed, *name.encode()])
    things, options = kind.things(random), getattr(kind, "options", ())

    def save(what, label):
        (folder := root / f"{seed} {label}").mkdir()
        return kind.save(folder, what, random)

    expected = save(things, "expected")
    done = run(save(things, "again"), expected, *options, *random.pick(*RECIPES))
    assert done.exit_code == 0, f"a false alarm with seed {seed}:\n{done.output}"
    for number, (key, value) in enumerate(things.items()):
        changed = save({**things, key: spoiled(value, random)}, number)
        is_tensor = (
            key == "step"
            or "picture" in key
            or (isinstance(value, np.ndarray) and value.dtype.kind != "U")
        )
        recipe = random.pick(*RECIPES, *([] if is_tensor else LOOSE_RECIPES))
        done = run(*random.pick((changed, expected), (expected, changed)), *options, *recipe)
        assert done.exit_code != 0, f"a false pass with seed {seed} in {key}"
        assert done.exit_code == 1 or str(root) in done.stderr, done.output
