"""GGUF, ONNX and images, and pairing the tensors of one model that was saved in two ways."""

import json
import sys
import zlib

import gguf
import ml_dtypes
import numpy as np
import onnx
import pytest
import safetensors.numpy
import safetensors.torch
import torch
import torch.distributed.checkpoint
from PIL import Image

import syclops
from syclops.checking.inputs.samples import ordinary
from syclops.comparison.measure import pieces
from syclops.files import load
from tests.test_compare_command import run
from tests.writers import save_gguf, save_onnx

Q, K = (f"model.layers.0.self_attn.{x}_proj.weight" for x in "qk")
SHAPES = {"model.embed_tokens.weight": (9, 64), Q: (64, 64), K: (32, 64), "model.norm.weight": 64}
LLAMA = {name: ordinary("float32", s, i) for i, (name, s) in enumerate(SHAPES.items())}


def judged(*arguments):
    done = run(*arguments, "--json")
    document = json.loads(done.stdout)
    failing = [name for name, result in document["tensors"].items() if not result["passed"]]
    return done.exit_code, failing, document


def saved(path, tensors):
    path.parent.mkdir(exist_ok=True)
    if path.suffix == ".safetensors":
        safetensors.numpy.save_file({k: np.ascontiguousarray(x) for k, x in tensors.items()}, path)
    else:
        torch.save({name: torch.as_tensor(x) for name, x in tensors.items()}, path)
    return path


@pytest.mark.parametrize(("kind", "snr"), [("F16", 70), ("BF16", 50), ("Q8_0", 38), ("Q4_0", 16)])
def test_gguf_against_hugging_face_names(tmp_path, monkeypatch, kind, snr):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1000)
    reference = saved(tmp_path / "model.safetensors", LLAMA), "--limit", f"snr={snr}"
    status, _, document = judged(save_gguf(tmp_path / "a.gguf", LLAMA, kind), *reference)
    assert (status, set(document["tensors"])) == (0, set(LLAMA))
    assert "reordering" in document["notes"][K]
    wrong = save_gguf(tmp_path / "b.gguf", LLAMA, kind, reorders=False)
    assert judged(wrong, *reference)[:2] == (1, [Q, K])
    assert judged(reference[0], wrong, *reference[1:])[:2] == (1, [Q, K])
    for tensor in gguf.GGUFReader(wrong).tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type)
        syclops.assert_close(load(wrong)[tensor.name], values, atol=0)


def test_a_setting_or_a_constant_that_differs_fails(tmp_path):
    files = [save_gguf(tmp_path / f"{n}.gguf", LLAMA, blocks=n) for n in (1, 2)]
    assert judged(*files)[:2] == (1, ["llama.block_count"])
    values = [onnx.numpy_helper.from_array(np.float32(x)) for x in (1, 2)]
    nodes = [[onnx.helper.make_node("Constant", [], ["c"], value=x)] for x in values]
    files = [save_onnx(tmp_path / f"{i}.onnx", LLAMA, nodes[i]) for i in (0, 1)]
    assert judged(*files)[:2] == (1, ["c"])
    assert judged(files[0], files[0])[:2] == (0, [])


@pytest.mark.parametrize("external", [False, True])
def test_onnx_gives_every_dtype(tmp_path, external):
    dtypes = "f4", "i8", "?", ml_dtypes.bfloat16, ml_dtypes.int4, ml_dtypes.float8_e4m3fnuz
    tensors = {str(d): np.array([[1, -2, 3, 0]] * 3).astype(d) for d in dtypes}
    save_onnx(tmp_path / "m.onnx", tensors, external=external)
    assert not load(tmp_path).left_out.keys() - {"m/graph"}
    for name, x in tensors.items():
        assert load(tmp_path / "m.onnx")[name].tolist() == x.tolist()
    onnx.save_tensor(onnx.numpy_helper.from_array(LLAMA[K], "y"), tmp_path / "t.pb")
    assert load(tmp_path / "t.pb")["y"].tolist() == LLAMA[K].tolist()


@pytest.mark.parametrize("location", ["../secret", "link"])
def test_external_data_stays_in_its_folder(tmp_path, location):
    (tmp_path / "m").mkdir()
    path = save_onnx(tmp_path / "m/m.onnx", {"w": LLAMA[K]}, external=True)
    (tmp_path / "m/m.onnx_data").rename(tmp_path / "secret")
    (tmp_path / "m/link").symlink_to(tmp_path / "secret")
    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    path.write_bytes(model.SerializeToString())
    assert "outside its folder" in run(path, path).stderr


def test_images_give_colours(tmp_path):
    indices, palette = np.uint8([[0, 1], [1, 0]]), np.uint8([[9, 8, 7], [1, 2, 3]])
    image = Image.fromarray(indices)
    image.putpalette(palette.tobytes())
    for suffix in ("png", "bmp", "tif"):
        image.save(tmp_path / f"x.{suffix}")
        assert load(tmp_path / f"x.{suffix}")["x"].tolist() == palette[indices].tolist()
    frames = [Image.fromarray(ordinary("float32", (3, 4), seed)) for seed in (0, 1)]
    frames[0].save(tmp_path / "f.tif", save_all=True, append_images=frames[1:])
    assert load(tmp_path / "f.tif")["f"].tolist() == np.array(frames).tolist()
    Image.fromarray(np.uint16([[1, 65535]])).save(tmp_path / "g.png")
    assert load(tmp_path / "g.png")["g"].tolist() == [[1, 65535]]


@pytest.mark.parametrize(
    ("at", "claim", "cause"), [(24, b"\x10", "16-bit"), (16, b"\0\1\0\0" * 2, "pixels")]
)
def test_images_that_cannot_be_read_whole(tmp_path, at, claim, cause):
    Image.new("RGB", (2, 2)).save(path := tmp_path / "x.png")
    content = bytearray(path.read_bytes())
    content[at : at + len(claim)] = claim
    content[29:33] = zlib.crc32(content[12:29]).to_bytes(4)
    path.write_bytes(content)
    assert cause in run(path, path).stderr


def test_cut_or_lying_files(tmp_path):
    Image.fromarray(ordinary("uint8", (40, 40))).save(tmp_path / "x.png")
    whole = save_gguf(tmp_path / "x.gguf", LLAMA, "Q8_0"), save_onnx(tmp_path / "x.onnx", LLAMA)
    for path in (*whole, tmp_path / "x.png"):
        content, broken = path.read_bytes(), path.with_stem("broken")
        lies = [content[:8] + b"\xff" * 16 + content[24:]]
        for bad in [*lies, *(content[:n] for n in (3, 30, 200, len(content) // 2))]:
            broken.write_bytes(bad)
            done = run(broken, path)
            assert (done.exit_code, len(done.stderr.splitlines())) == (2, 1), (path, len(bad))
            assert broken.name in done.stderr


def test_a_missing_package_is_named(tmp_path, monkeypatch):
    path = save_gguf(tmp_path / "x.gguf", LLAMA)
    monkeypatch.setitem(sys.modules, "gguf", None)
    monkeypatch.delitem(sys.modules, "syclops.files.formats.gguf_files", raising=False)
    assert "pip install gguf" in run(path, path).stderr


def test_one_model_pairs_however_it_is_stored(tmp_path):
    single = saved(tmp_path / "single/model.safetensors", LLAMA).parent
    for i, name in enumerate(LLAMA):
        saved(tmp_path / f"shards/pytorch_model-0000{i}-of-00004.bin", {name: LLAMA[name]})
    saved(tmp_path / "shards/optimizer.pt", {"step": 3})
    status, _, document = judged(tmp_path / "shards", single)
    assert (status, set(document["tensors"])) == (0, set(LLAMA))
    assert {"optimizer.pt", "pytorch_model.bin"} <= document["left_out"].keys()
    assert judged(single, single, "--only", Q)[0] == 0
    saved(single / "model.pt", {**LLAMA, Q: -LLAMA[Q]})
    assert judged(single, single)[0] == 0
    assert judged(tmp_path / "shards", single, "--ignore", "model.pt")[:2] == (0, [])
    assert judged(tmp_path / "shards", single, "--ignore", "*.safetensors")[:2] == (1, [Q])


def test_a_tensor_without_values(tmp_path):
    torch.save({"w": torch.empty(2, device="meta")}, path := tmp_path / "meta.pt")
    done = run(path, path)
    assert (done.exit_code, "from the meta device" in done.stderr) == (2, True)


def test_tied_weights(tmp_path):
    model = torch.nn.Sequential(*(torch.nn.Linear(4, 4, bias=False) for _ in "ab"))
    model[1].weight = model[0].weight
    safetensors.torch.save_model(model, noted := tmp_path / "noted.safetensors")
    plain = saved(tmp_path / "plain.safetensors", {"0.weight": model[0].weight.detach().numpy()})
    torch.save(model.state_dict(), both := tmp_path / "both.pt")
    assert judged(noted, both)[:2] == judged(both, plain)[:2] == (0, [])
    saved(both, {"0.weight": model[0].weight, "1.weight": -model[0].weight})
    assert judged(noted, both)[:2] == judged(both, plain)[:2] == (1, ["1.weight"])


def test_an_activation_that_was_not_saved_is_not_tied(tmp_path):
    hidden = torch.ones(3)
    torch.save({"0.out": hidden, "1.in": hidden}, both := tmp_path / "both.pt")
    ported = saved(tmp_path / "port.safetensors", {"0.out": hidden.numpy()})
    assert judged(ported, both)[:2] == (1, ["1.in"])


def test_renaming_transposing_and_pairing_by_values(tmp_path):
    reference = saved(tmp_path / "e.safetensors", {**LLAMA, "twin": LLAMA["model.norm.weight"]})
    ported = {f"x{i}": x.T.astype("f2") for i, x in enumerate(LLAMA.values())}
    path = saved(tmp_path / "a.safetensors", ported)
    _, failing, document = judged(path, reference, "--pair", "values")
    assert sorted(failing) == [Q, "model.norm.weight", "twin", "x1", "x3"]  # nothing turns a square
    assert document["notes"][K] == "paired by values with x2, transposed"
    assert "ambiguous" in document["notes"]["x3"]
    renamed = path, reference, "--rename-regex", r".*\.(q)_proj.*=\1w", "--rename", "x1=qw"
    assert judged(*renamed, "--only", "qw")[0] == 1
    assert judged(*renamed, "--only", "qw", "--transpose", "q*")[0] == 0


@pytest.mark.parametrize("dtype", ["float8_e8m0fnu", "float8_e4m3fnuz", "float8_e5m2fnuz"])
def test_rare_safetensors_dtypes(tmp_path, dtype):
    x = torch.arange(256, dtype=torch.uint8).view(getattr(torch, dtype))
    safetensors.torch.save_file({"x": x}, tmp_path / "x.safetensors")
    syclops.assert_close(load(tmp_path / "x.safetensors")["x"], x.float(), atol=0, equal_nan=True)


def test_a_baseline_does_not_hide_a_trainers_state(tmp_path):
    for side, step in (("a", 3), ("e", 4), ("b", None)):
        saved(tmp_path / side / "model.safetensors", LLAMA)
        if step:
            saved(tmp_path / side / "optimizer.pt", {"step": step})
    status, failing, _ = judged(tmp_path / "a", tmp_path / "e", "--baseline", tmp_path / "b")
    assert (status, failing) == (1, ["optimizer/step"])


def test_external_data_in_the_cache_of_hugging_face(tmp_path):
    (snapshot := tmp_path / "snapshots/main").mkdir(parents=True)
    save_onnx(snapshot / "m.onnx", {"w": LLAMA[K]}, external=True)
    for name, start in (("m.onnx", "ab"), ("m.onnx_data", "cd")):
        (tmp_path / "blobs" / start).mkdir(parents=True)
        (snapshot / name).rename(blob := tmp_path / "blobs" / start / "0123")
        (snapshot / name).symlink_to(blob)
    assert load(snapshot / "m.onnx")["w"].tolist() == LLAMA[K].tolist()


def test_external_data_with_an_offset_and_no_length(tmp_path):
    tensors = {"a": np.arange(-4, 5).reshape(3, 3).astype(ml_dtypes.int4), "b": LLAMA[K]}
    model = onnx.load(
        save_onnx(tmp_path / "m.onnx", tensors, external=True), load_external_data=False
    )
    for tensor in model.graph.initializer:
        assert tensor.external_data.pop().key == "length"
    (tmp_path / "m.onnx").write_bytes(model.SerializeToString())
    assert {name: x.tolist() for name, x in load(tmp_path / "m.onnx").items()} == {
        name: x.tolist() for name, x in tensors.items()
    }


SQUARES = {f"model.blocks.0.{x}.weight": ordinary("float32", (8, 8), i) for i, x in enumerate("qk")}


def exported(path, weights, has_scopes=True, operator="MatMul", **attributes):
    nodes = []
    for x in "qk":
        name = f"/blocks/blocks.0/{x}/{operator}" if has_scopes else ""
        nodes.append(onnx.helper.make_node(operator, ["x", f"w_{x}"], [x], name, **attributes))
    return save_onnx(path, dict(zip(("w_q", "w_k"), weights)), nodes)


def test_a_graph_says_how_its_weights_pair(tmp_path):
    options = saved(tmp_path / "e.safetensors", SQUARES), "--pair=values"
    (q_name, k_name), (q, k) = SQUARES, SQUARES.values()
    path = tmp_path / "a.onnx"
    assert judged(exported(path, (q.T, k.T)), *options)[:2] == (0, [])
    assert judged(exported(path, (q, k), operator="Gemm", transB=1), *options)[:2] == (0, [])
    assert judged(exported(path, (q, k.T)), *options)[:2] == (1, [q_name])
    assert judged(exported(path, (k.T, q.T)), *options)[:2] == (1, [k_name, q_name])


def test_values_alone_do_not_vouch_for_weights_of_one_shape(tmp_path):
    options = saved(tmp_path / "e.safetensors", SQUARES), "--pair=values"
    path = exported(tmp_path / "a.onnx", [x.T for x in SQUARES.values()][::-1], has_scopes=False)
    done = run(path, *options)
    assert (done.exit_code, "changed places" in done.stderr) == (2, True)
    assert run(path, *options, "--ignore=pairing").exit_code == 0


def test_the_shapes_of_a_graphs_inputs(tmp_path):
    for name, shape in (("a", ["batch", 4]), ("b", ["n", 4]), ("c", [1, 4])):
        model = onnx.load(path := save_onnx(tmp_path / f"{name}.onnx", {"w": LLAMA[K]}))
        model.graph.input.append(onnx.helper.make_tensor_value_info("x", 1, shape))
        onnx.save(model, path)
    assert [judged(tmp_path / "a.onnx", tmp_path / f"{n}.onnx")[1] for n in "bc"] == [[], ["graph"]]


@pytest.mark.filterwarnings("ignore:torch.distributed is")
def test_a_distributed_checkpoint_is_not_read_in_part(tmp_path):
    for name, last in (("a", 1.0), ("b", 2.0)):
        state = {"first": torch.ones(4), "last": torch.full((4,), last)}
        torch.distributed.checkpoint.save(state, checkpoint_id=tmp_path / name, no_dist=True)
    done = run(*(tmp_path / name / "__0_0.distcp" for name in "ab"))
    assert (done.exit_code, "dcp_to_torch_save" in done.stderr) == (2, True)
    assert run(tmp_path / "a", tmp_path / "b").exit_code == 2
