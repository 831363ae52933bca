"""Reading saved tensors, sound and damaged."""

import json
import os
import pickle
import sys

import numpy as np
import pytest
import torch
from polygraphy.backend.base import BaseRunner
from polygraphy.common import TensorMetadata
from polygraphy.comparator import Comparator

import syclops
from syclops.checking.inputs.samples import ordinary, random_bits
from syclops.comparison.judge import judge
from syclops.comparison.measure import pieces
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options
from syclops.files import FileError, load
from syclops.files.formats.table import list_file
from syclops.files.hints import Hints
from syclops.files.io import archives
from syclops.files.pairing.opening import stored_pair
from tests import damage, writers
from tests.shared import DTYPES, same

TENSORS = {
    "a.weight": ordinary("float32", (5, 7)),
    "ids": random_bits("int64", 3),
    "scalar": ordinary("float16", ()),
    "empty": ordinary("float32", (0, 2)),
}


def read_all(path, **hints):
    return dict(load(path, **hints))


@pytest.mark.parametrize("write", writers.WRITERS)
def test_every_format(tmp_path, write):
    loaded = read_all(write(tmp_path, TENSORS))
    loaded = {name.removeprefix("model/"): array for name, array in loaded.items()}
    assert set(loaded) == set(TENSORS)
    assert all(same(loaded[name], array) for name, array in TENSORS.items())


@pytest.mark.parametrize("write", [writers.write_safetensors, writers.write_torch])
def test_every_dtype(tmp_path, write):
    tensors = {dtype: random_bits(dtype, (2, 3)) for dtype in DTYPES}
    loaded = load(write(tmp_path, tensors))
    assert all(same(loaded[name], array) for name, array in tensors.items())


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn"])
def test_a_lost_dtype_is_asked_for(tmp_path, dtype):
    np.save(tmp_path / "x.npy", random_bits(dtype, 9))
    with pytest.raises(FileError, match=rf"x\.npy: its dtype was lost.*--dtype .*{dtype}"):
        read_all(tmp_path / "x.npy")
    assert same(load(tmp_path / "x.npy", dtype=dtype)["x"], random_bits(dtype, 9))


@pytest.mark.parametrize("shape", ["2,3", "(2, 3)", " 2x3 ", "[-1, 3]", (2, -1)])
def test_raw_dumps(tmp_path, shape):
    x = ordinary("float32", (2, 3))
    x.astype(">f4").tofile(tmp_path / "x.out")
    assert np.array_equal(load(tmp_path / "x.out", dtype=">f4", shape=shape)["x"], x)
    with pytest.raises(FileError, match="takes 48 bytes, but there are 24"):
        read_all(tmp_path / "x.out", dtype="FP64", shape="2,3")


@pytest.mark.parametrize("orders", ["CC", "FF", "CF", "FC"])
@pytest.mark.parametrize("write", [writers.write_npz, writers.write_compressed])
def test_streaming_gives_the_figures_of_memory(tmp_path, monkeypatch, write, orders):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4 * 400)
    monkeypatch.setattr(archives, "_STEP", 500)
    monkeypatch.setattr("syclops.files.io.tensors._WORTH_A_READ", 16)
    actual, expected = ordinary("float32", (11, 13, 37)), ordinary("float32", (11, 13, 37), 1)
    stored = {"a": np.asarray(actual, ">f4", orders[0]), "e": np.asarray(expected, order=orders[1])}
    entries = list_file(write(tmp_path, stored), Hints()).tensors
    pair = stored_pair(entries["a"].open(), entries["e"].open(), None)
    assert len(list(pieces.cut_into_boxes(pair))) > 10
    result = judge(pair, pieces.fold_here, Criteria.parse(Options(quantiles=[0.5])))
    assert result == syclops.compare(actual, expected, quantiles=[0.5])


def test_polygraphy_iterations_in_a_file_and_in_a_folder(tmp_path):
    iterations = [{"out": np.float32([step])} for step in range(12)]
    writers.run_results(iterations).save(str(tmp_path / "run.json"))

    class Runner(BaseRunner):
        def get_input_metadata_impl(self):
            return TensorMetadata().add("out", np.float32, (1,))

        def infer_impl(self, feed_dict):
            self.inference_time = 0
            return dict(feed_dict)

    list(Comparator.run([Runner()], iterations, save_outputs_path=str(tmp_path / "run")))
    for path in ("run.json", "run"):
        values = {name: array.item() for name, array in load(tmp_path / path).items()}
        assert values == {"out": 0, **{f"out@{step}": step for step in range(1, 12)}}


def test_a_nested_torch_checkpoint(tmp_path):
    weight = torch.nn.Parameter(torch.ones(2))
    torch.save(
        {"model": {"w": weight, "list": [weight.t()]}, "epoch": 3, "note": "x"}, tmp_path / "c.pth"
    )
    assert {k: v.tolist() for k, v in load(tmp_path / "c.pth").items()} == {
        "model.w": [1, 1],
        "model.list.0": [1, 1],
        "epoch": 3,
    }


class Payload:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return os.mkdir, (str(self.marker),)


def test_no_code_in_a_file_runs(tmp_path):
    payload = Payload(tmp_path / "ran")
    torch.save({"x": payload}, tmp_path / "x.pt")
    (tmp_path / "y.pt").write_bytes(pickle.dumps(payload, protocol=2))
    np.save(tmp_path / "x.npy", np.array([payload], object))
    np.savez(tmp_path / "x.npz", x=np.array([payload], object))
    for name in ("x.pt", "y.pt", "x.npy", "x.npz"):
        with pytest.raises(FileError, match="running code"):
            read_all(tmp_path / name)
    assert not payload.marker.exists()


def test_float8_e5m2_is_known_by_its_header(tmp_path):
    np.save(tmp_path / "x.npy", random_bits("float8_e5m2", 9))
    assert same(load(tmp_path / "x.npy", dtype="f8_e4m3")["x"], random_bits("float8_e5m2", 9))


def test_torch_files_need_no_torch(tmp_path, monkeypatch):
    path = writers.write_torch(tmp_path, TENSORS)
    monkeypatch.setitem(sys.modules, "torch", None)
    assert same(load(path)["ids"], TENSORS["ids"])


def npy_claiming(shape):
    header = repr({"descr": "<f4", "fortran_order": False, "shape": shape}).encode()
    return b"\x93NUMPY\1\0" + len(header).to_bytes(2, "little") + header + bytes(4)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.npy", b"", "empty"),
        ("x.safetensors", b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        ("x.npy", npy_claiming((10**12,)), "takes 4,000,000,000,000 bytes, but there are 4"),
        ("x.npy", npy_claiming((0, 10**30)), "no array can have the shape"),
        ("x.npy", npy_claiming((1,)) * 2, "several arrays"),
        ("x.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff", "header claims"),
        ("x.safetensors", (2**60).to_bytes(8, "little") + b"{}", "truncated or damaged"),
        ("x.npz", b"PK\3\4 and no more", "truncated"),
        ("x.json", b"[" * 200_000, "nests too deeply"),
        ("x.json", b'{"a": 1}', "Polygraphy"),
        ("x.json", b'{"weight_map": {"a": "../x.safetensors"}}', "outside its folder"),
        ("x.pt", b"not a pickle", "damaged"),
        ("x.pt", b"P", "truncated or damaged"),
        ("x.bin", bytes(8), "needs --dtype"),
        ("x.xml", b'<?xml version="1.0"?>\n<net version="11">', "OpenVINO's IR"),
        ("x.h5", b"\x89HDF", "unknown format"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_name_themselves_and_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        read_all(tmp_path / name)


def test_limits_on_what_a_small_file_may_unfold_to(tmp_path, monkeypatch):
    monkeypatch.setattr("syclops.files.formats.torch_files.MAX_ITEMS", 10_000)
    doubled = [torch.ones(1)]
    for _ in range(60):
        doubled = [doubled, doubled]
    torch.save(doubled, tmp_path / "wide.pt")
    torch.save(torch.ones(1).expand(2**40), tmp_path / "long.pt")
    (tmp_path / "loop").mkdir()
    (tmp_path / "loop/again").symlink_to(".")
    os.mkfifo(tmp_path / "pipe.npy")
    causes = {"wide.pt": "items", "long.pt": "claims", "loop": "link loops", "pipe.npy": "regular"}
    for name, cause in causes.items():
        with pytest.raises(FileError, match=cause):
            read_all(tmp_path / name)


def test_two_files_of_one_stem_keep_their_extensions(tmp_path):
    np.save(tmp_path / "x.npy", np.ones(1))
    np.zeros(1).tofile(tmp_path / "x.bin")
    assert dict(load(tmp_path, dtype="float64")) == {"x.bin": [0], "x.npy": [1]}


def test_two_tensors_of_one_name_are_blamed_on_their_file(tmp_path):
    np.savez(tmp_path / "k.npz", **{"": np.ones(1), "k": np.ones(1)})
    with pytest.raises(FileError, match=r"k\.npz: two tensors are named 'k'"):
        load(tmp_path / "k.npz")


def test_a_missing_shard_is_named(tmp_path):
    index = writers.write_shards(tmp_path, TENSORS)
    (tmp_path / "model-00002-of-00002.safetensors").unlink()
    with pytest.raises(FileError, match=r"00002-of-00002\.safetensors: No such file"):
        load(index)


def test_json_with_a_byte_order_mark(tmp_path):
    index = writers.write_shards(tmp_path, TENSORS)
    text = json.dumps(json.loads(index.read_text()), indent=2).replace("\n", "\r\n")
    for encoding in ("utf-8-sig", "utf-16"):
        index.write_bytes(text.encode(encoding))
        assert set(load(index)) == set(TENSORS)


def test_loading_holds_no_file_open(tmp_path):
    for i in range(20):
        np.savez_compressed(tmp_path / f"{i}.npz", x=np.ones(3))
    before = len(os.listdir("/proc/self/fd"))
    tensors = load(tmp_path)
    assert [array.sum() for array in tensors.values()] == [3] * 20
    assert len(os.listdir("/proc/self/fd")) <= before


@pytest.mark.parametrize("kind", ["csv", "png", "tif", "pb", "npy"])
def test_writing_to_a_lookup_does_not_change_the_next(tmp_path, kind):
    tensors = load(damage.SAMPLES[kind](tmp_path))
    before = tensors["x"].copy()
    tensors["x"][...] = 0
    assert same(tensors["x"], before)
