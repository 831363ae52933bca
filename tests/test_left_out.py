"""Nothing in a file or a folder is passed over in silence, or believed without a check."""

import argparse
import io
import json
import pathlib

import numpy as np
import pytest
import torch

import syclops
from syclops.files import load
from tests import writers
from tests.shared import same
from tests.test_compare_command import run

X = np.arange(6, dtype=np.float32)


@pytest.fixture
def folders(tmp_path):
    for side in "ab":
        (tmp_path / side).mkdir()
        np.save(tmp_path / side / "x.npy", X)
    return tmp_path / "a", tmp_path / "b"


@pytest.mark.parametrize("name", ["logits.f32", "out.bin", "scores.json", "deep/er.h5"])
def test_a_file_that_is_not_read_must_not_differ(folders, name):
    for folder, content in zip(folders, (b"[1]", b"[2]")):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    result = run(*folders, "--json")
    document = json.loads(result.stdout)
    assert (result.exit_code, document["passed"], [*document["left_out"]]) == (2, False, [name])
    assert document["tensors"]["x"]["passed"]
    assert run(*folders, "--only", "x").exit_code == 2
    assert not syclops.compare_all(*map(load, folders))
    assert run(*folders, "--ignore", name).exit_code == 0
    (folders[0] / name).write_bytes(b"[2]")
    result = run(*folders)
    assert (result.exit_code, name in result.stdout) == (0, True)
    (folders[0] / name).unlink()
    assert run(*folders).exit_code == 2


def test_a_models_companions_are_listed_and_do_no_harm(folders):
    names = ["config.json", "tokenizer.model", "vocab.txt", "README.md", "LICENSE", ".git"]
    for name in names:
        (folders[0] / name).write_text("1")
    result = run(*folders, "--json")
    assert (result.exit_code, set(json.loads(result.stdout)["left_out"])) == (0, set(names))


@pytest.mark.parametrize("name", ["t.npz", "t.npy", "t.pth.tar"])
def test_damage_counts_whatever_only_says(folders, name):
    content = io.BytesIO()
    {"z": np.savez, "y": np.save, "r": lambda f, x: torch.save(x, f)}[name[-1]](content, X)
    for folder in folders:
        (folder / name).write_bytes(content.getvalue()[:-9])
    result = run(*folders, "--only", "x")
    assert (result.exit_code, name in result.stderr, "pass  x" in result.stdout) == (2, True, True)


def test_a_tensor_that_cannot_be_read_does_not_stop_the_others(tmp_path):
    np.savez(tmp_path / "t.npz", bad=np.array([None]), note="text", good=X)
    result = run(tmp_path / "t.npz", tmp_path / "t.npz", "--json")
    document = json.loads(result.stdout)
    listed = [[*document[key]] for key in ("tensors", "errors", "left_out")]
    assert (result.exit_code, listed) == (2, [["good"], ["bad"], ["note"]])
    assert run(tmp_path / "t.npz", tmp_path / "t.npz", "--ignore", "bad").exit_code == 0


def test_patterns_and_settings_reach_no_further_than_they_say(tmp_path):
    ids = np.int64([128_000])
    np.savez(tmp_path / "a.npz", **{"out[0]": X + 1, "out0": X * 1.0001, "ids": ids + 1})
    np.savez(tmp_path / "b.npz", **{"out[0]": X, "out0": X, "ids": ids})

    def verdicts(*options):
        result = run(tmp_path / "a.npz", tmp_path / "b.npz", "--json", "--ignore=out[0]", *options)
        return {name: t["passed"] for name, t in json.loads(result.stdout)["tensors"].items()}

    assert verdicts("--rtol=1e-3") == {"out0": True, "ids": False}
    assert verdicts("--rtol=1e-3", "--set=out0:atol=0", "--set=ids:atol=1") == {
        "out0": False,
        "ids": True,
    }


@pytest.mark.parametrize("protocol", [2, 4, 5])
@pytest.mark.parametrize("zipped", [True, False])
@pytest.mark.filterwarnings("ignore:.*quantize")
def test_all_that_torch_saves_is_compared_or_listed(tmp_path, protocol, zipped):
    grid = torch.arange(24.0).reshape(4, 6)
    tagged = torch.ones(2)
    tagged.scale = 0.5
    tensors = {
        "transposed": grid.T,
        "column": grid[1:, 2],
        "repeated": grid[0].expand(2, 6),
        "negated": torch._neg_view(grid),
        "tagged": tagged,
        "by_row": torch.quantize_per_channel(
            grid, torch.ones(4) / 3, torch.arange(4), 0, torch.qint8
        ),
        "quantized": torch.quantize_per_tensor(grid, 0.3, 2, torch.quint8),
    }
    others = {
        "args": argparse.Namespace(lr=0.1, out=pathlib.Path("x"), dtype=torch.float16),
        "best": np.float32(0.5),
        "history": np.asfortranarray(np.int16([[1, 2], [3, 4]])),
        "z": 1 + 2j,
        "buffer": torch.tensor([3 + 4j]).conj(),
        "size": torch.Size([7]),
        "ids": {9},
    }
    options = {"pickle_protocol": protocol, "_use_new_zipfile_serialization": zipped}
    torch.save({**tensors, **others}, tmp_path / "t.bin", **options)
    loaded = load(tmp_path / "t.bin", dtype="bf16")
    assert {name: array.tolist() for name, array in loaded.items()} == {
        **{name: tensor.dequantize().tolist() for name, tensor in tensors.items()},
        "tagged.scale": 0.5,
        "args.lr": 0.1,
        "best": 0.5,
        "history": [[1, 2], [3, 4]],
        "z": 1 + 2j,
        "buffer": [3 - 4j],
        "size.0": 7,
        "ids.0": 9,
    }
    assert set(loaded.left_out) == {"args.out", "args.dtype"}


@pytest.mark.parametrize("name", ["run.py", "a.log", "notes.md", ".npy", "my_config.json"])
def test_only_exact_names_are_companions(folders, name):
    (folders[0] / name).write_text("1")
    done = run(*folders)
    assert (done.exit_code, f"{name}: " in done.stderr, "--ignore" in done.stderr) == (
        2,
        True,
        True,
    )


def test_a_trainers_state_is_known_by_its_company(folders):
    torch.save({"scale": torch.ones(1)}, folders[0] / "scaler.pt")
    assert run(*folders).exit_code == 1
    for folder in folders:
        writers.write_safetensors(folder, {"w": X}, "model.safetensors")
    assert run(*folders).exit_code == 1
    torch.save({"step": 1}, folders[0] / "optimizer.pt")
    assert run(*folders).exit_code == 0


def test_empty_notes_and_numbered_batches_are_ordinary(folders):
    for folder in folders:
        (folder / "notes.txt").touch()
        np.save(folder / "out-1-of-2.npy", X)
        for number in (1, 2):
            np.savez(folder / f"batch-{number}-of-2.npz", x=X)
    assert run(*folders).exit_code == 0


def test_shards_that_have_lost_their_index_or_their_place_in_it(folders):
    index, _ = (writers.write_shards(folder, {"v": X, "w": X}) for folder in folders)
    assert run(*folders).exit_code == 0
    index.write_text(json.dumps({"weight_map": {"v": "model-00001-of-00002.safetensors"}}))
    done = run(*folders)
    assert (done.exit_code, "index does not list model-00002" in done.stderr) == (2, True)
    index.unlink()
    assert run(*folders).exit_code == 0
    for folder in folders:
        (folder / "config.json").write_text("{}")
    done = run(*folders)
    assert (done.exit_code, "an index of shards, which actual lacks" in done.stdout) == (1, True)
    assert run(*folders, "--ignore", "*index").exit_code == 0


@pytest.mark.parametrize("variant", ["", ".fp16"])
def test_a_shard_that_both_folders_lack(folders, variant):
    for folder in folders:
        writers.write_safetensors(folder, {"w": X}, f"model-00001-of-00002{variant}.safetensors")
    done = run(*folders)
    assert (done.exit_code, "only 1 of its 2 shards" in done.stderr) == (2, True)


def test_an_index_that_lists_nothing(folders):
    for folder in folders:
        writers.write_safetensors(folder, {"w": X}, "model.safetensors")
    (folders[0] / "model.safetensors.index.json").write_text('{"weight_map": {}}')
    done = run(*folders)
    assert (done.exit_code, "its weight_map is empty" in done.stderr) == (2, True)


def test_a_damaged_shard_is_not_called_missing(folders):
    for folder in folders:
        writers.write_safetensors(folder, {"w": X}, "model-00001-of-00002.safetensors")
        writers.write_safetensors(folder, {"v": X}, "model-00002-of-00002.safetensors")
    shard = folders[0] / "model-00002-of-00002.safetensors"
    shard.write_bytes(shard.read_bytes()[:-4])
    done = run(*folders)
    assert (done.exit_code, shard.name in done.stderr) == (2, True)
    assert "add the others" not in done.stderr


@pytest.mark.parametrize(
    ("settings", "is_tied"),
    [
        ({"tie_word_embeddings": True}, True),
        ({"tie_word_embeddings": False}, False),
        ({"text_config": {"tie_word_embeddings": False}}, False),
        ({"model_type": "llama"}, False),
        ({"model_type": "gpt2"}, True),
    ],
)
def test_an_output_layer_is_tied_only_if_the_configuration_allows(tmp_path, settings, is_tied):
    (folder := tmp_path / "model").mkdir()
    writers.write_safetensors(folder, {"embed_tokens.weight": X}, "model.safetensors")
    (folder / "config.json").write_text(json.dumps(settings))
    shared = torch.from_numpy(X)
    torch.save({"embed_tokens.weight": shared, "lm_head.weight": shared}, tmp_path / "both.pt")
    assert run(folder, tmp_path / "both.pt").exit_code == (not is_tied)


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        ({"note": "a"}, {}, 1),
        ({"note": "a"}, {"note": None}, 1),
        ({"dtype": torch.float16}, {"dtype": torch.float32}, 1),
        ({"a.b": "x", "a": {"b": "y"}}, {"a.b": "z", "a": {"b": "y"}}, 1),
        ({"preds": [{"name": "cat"}]}, {"preds": [{"name": "dog"}]}, 1),
        ({"wind_dir": "N"}, {"wind_dir": "S"}, 1),
        ({"activation_name": "relu"}, {"activation_name": "gelu"}, 1),
        (
            {"name": "a", "torch_version": "2", "out_dir": "x"},
            {"name": "b", "torch_version": "3"},
            0,
        ),
    ],
)
def test_strings_in_two_torch_files(tmp_path, first, second, status):
    for name, things in (("a.pt", first), ("b.pt", second)):
        torch.save({"x": torch.from_numpy(X), **things}, tmp_path / name)
    assert run(tmp_path / "a.pt", tmp_path / "b.pt").exit_code == status
    # safetensors has no place for them.
    assert run(tmp_path / "a.pt", writers.write_safetensors(tmp_path, {"x": X})).exit_code == 0


@pytest.mark.parametrize("scales", [torch.float32, torch.float64])
@pytest.mark.parametrize("zeros", [torch.int64, torch.float32])
@pytest.mark.filterwarnings("ignore:.*quantize")
def test_quantised_channels_are_what_torch_makes_of_them(tmp_path, scales, zeros):
    torch.manual_seed(0)
    steps, offsets = torch.rand(50, dtype=scales) / 20, (torch.rand(50) * 100).to(zeros)
    x = torch.quantize_per_channel(torch.randn(50, 60), steps, offsets, 0, torch.quint8)
    torch.save(x, tmp_path / "x.pt")
    assert same(load(tmp_path / "x.pt")["x"], x.dequantize().numpy())


@pytest.mark.parametrize("key", ["version", "name", "dtype"])
def test_only_a_configurations_own_version_may_differ(folders, key):
    for number, folder in enumerate(folders):
        values = {"transformers_version": str(number), "quantization_config": {key: str(number)}}
        (folder / "config.json").write_text(json.dumps(values))
    assert run(*folders).exit_code == 1
    assert run(*folders, "--ignore", f"config.json/quantization_config.{key}").exit_code == 0


def test_a_long_list_of_numbers_is_one_tensor(tmp_path):
    losses = [1 / step for step in range(1, 1000)] + [0]
    torch.save({"loss": losses}, tmp_path / "x.pt")
    assert {name: x.tolist() for name, x in load(tmp_path / "x.pt").items()} == {"loss": losses}


W = torch.ones(3)


@pytest.mark.parametrize(
    ("actual", "expected", "name"),
    [
        ({"fc1": W, "fc2": None}, {"fc1": None, "fc2": W}, "fc?"),
        ({"w": W, "grad": None}, {"w": W}, "grad"),
        *(
            ({"w": W, "cfg": first}, {"w": W, "cfg": second}, "cfg.*")
            for first, second in [
                ({"activation": {"name": "relu"}}, {"activation": {"name": "gelu"}}),
                (argparse.Namespace(lr=3e-4), argparse.Namespace(lr=1e-4)),
            ]
        ),
    ],
)
def test_what_differs_beside_the_tensors_of_a_torch_file(tmp_path, actual, expected, name):
    paths = tmp_path / "a.pt", tmp_path / "b.pt"
    for path, content in zip(paths, (actual, expected)):
        torch.save(content, path)
    assert run(*paths, "--atol=1e-3").exit_code == 1
    assert run(paths[0], paths[0]).exit_code == 0
    if "w" in actual:
        assert run(*paths, "--atol=1e-3", "--ignore", name).exit_code == 0


def test_a_setting_is_ignored_by_its_name(tmp_path):
    for side, rate in (("a", 3e-4), ("b", 1e-4), ("c", float(np.float32(3e-4)))):
        torch.save({"w": W, "args": {"lr": rate}}, tmp_path / f"{side}.pt")
    assert run(tmp_path / "a.pt", tmp_path / "b.pt", "--ignore=args.lr").exit_code == 0
    assert run(tmp_path / "a.pt", tmp_path / "c.pt").exit_code == 0


def test_raw_dumps_in_folders(folders):
    X.tofile(folders[0] / "y.bin")
    np.save(folders[1] / "y.npy", X.reshape(2, 3))
    assert run(*folders, "--dtype=float32").exit_code == 0
    assert run(*folders, "--dtype=float32", "--shape=3,2").exit_code == 1
    for folder, last in zip(folders, (4, 5)):
        np.int32([1, 2, 3, last]).tofile(folder / "ids.bin")
    done = run(*folders, "--dtype=float32")
    assert (done.exit_code, "seems to hold integers" in done.stderr) == (2, True)


def test_a_raw_mask_is_not_taken_for_floats(folders):
    for folder, length in zip(folders, (400, 401)):
        (np.arange(512) < length).tofile(folder / "mask.bin")
    assert run(*folders, "--dtype=float32").exit_code == 2


def test_what_could_not_fail_is_refused(folders):
    assert run(*folders, "--baseline", folders[0]).exit_code == 2
    for folder in folders:
        (folder / "x.npy").rename(folder / "x.bin").write_bytes(X.tobytes())
    assert run(*folders).exit_code == 2


def test_a_prefix_is_stripped_inside_a_folder(folders):
    torch.save({"module.w": W}, folders[0] / "model.pt")
    torch.save({"w": W}, folders[1] / "model.pt")
    assert run(*folders, "--strip-prefix=module.").exit_code == 0


def test_a_weight_that_overflowed_in_its_cast_is_pointed_out(folders):
    np.save(folders[0] / "x.npy", np.float16([1, np.inf]))
    np.save(folders[1] / "x.npy", np.float32([1, 7e4]))
    assert "1 not finite, perhaps by overflow" in run(*folders, "--ulp=0").stdout


@pytest.mark.parametrize(("activation", "status"), [("relu", 0), ("gelu", 1)])
def test_configurations_pair_as_their_folders_do(tmp_path, activation, status):
    def save(folder, hidden_act):
        (tmp_path / folder).mkdir(parents=True)
        torch.save({"w": W}, tmp_path / folder / "model.pt")
        (tmp_path / folder / "config.json").write_text(json.dumps({"hidden_act": hidden_act}))

    for folder, hidden_act in [("a", "relu"), ("b/deep", activation)]:
        save(folder, hidden_act)
    assert run(tmp_path / "a", tmp_path / "b").exit_code == status
    for folder in ("c/s1", "c/s2", "d/step1"):
        save(folder, "relu")
    save("d/step2", activation)
    assert run(tmp_path / "c", tmp_path / "d", "--rename=step=s").exit_code == status
    assert run(tmp_path / "c", tmp_path / "d", "--rename-regex=step(.)/m=s\\1/m").exit_code == 2


def test_the_device_of_a_run_may_differ(tmp_path):
    for device in ("xpu", "cuda"):
        torch.save({"args": {"device": device}, "x": torch.ones(3)}, tmp_path / f"{device}.pt")
    assert run(tmp_path / "xpu.pt", tmp_path / "cuda.pt").exit_code == 0


@pytest.mark.parametrize("name", ["texts.pt", "texts.npy", "texts.npz"])
def test_a_file_of_strings_that_the_port_never_wrote(tmp_path, name):
    folders = tmp_path / "port", tmp_path / "reference"
    for folder in folders:
        folder.mkdir()
        np.save(folder / "h.npy", np.ones(3))
    save = {"pt": lambda path, texts: torch.save(texts, path), "npy": np.save, "npz": np.savez}
    save[name.partition(".")[2]](folders[1] / name, ["a cat", "a dog"])
    assert run(*folders).exit_code == run(*folders[::-1]).exit_code == 1
    assert run(*folders, "--ignore", name).exit_code == 0


def test_a_string_that_is_lacking_between_torch_and_numpy(tmp_path):
    files = tmp_path / "port.npz", tmp_path / "reference.pt"
    torch.save({"h": torch.ones(3), "text": "a cat"}, files[1])
    np.savez(files[0], h=np.ones(3))
    assert run(*files).exit_code == 1
    np.savez(files[0], h=np.ones(3), text="a cat")
    assert run(*files).exit_code == 0
    torch.save({"h": torch.ones(3)}, files[1])
    assert run(*files).exit_code == 1
