"""Real checkpoints against their conversions, by the recipes of docs/files.md."""

import json

import huggingface_hub
import pytest
import safetensors.torch
import torch

from ports import models
from tests.mutation import ROUNDING_LIMITS
from tests.test_checkpoints import judged
from tests.writers import save_gguf


def weights_of(repository):
    return huggingface_hub.hf_hub_download(repository, "model.safetensors")


@pytest.mark.parametrize(("kind", "snr", "cosine"), [("Q8_0", 38, 0.999), ("Q4_0", 16, 0.95)])
def test_smollm_as_gguf(tmp_path, kind, snr, cosine):
    recipe = f"--limit=snr={snr}", f"--limit=min_row_cosine={cosine}", "--set=*_norm.*:snr=100"
    stored = safetensors.torch.load_file(reference := weights_of(models.SMOLLM))
    weights = {name: x.float().numpy() for name, x in stored.items()}
    for reorders in (True, False):
        path = save_gguf(tmp_path / "model.gguf", weights, kind, (9, 3), reorders, blocks=30)
        _, failing, document = judged(path, reference, *recipe)
        for figure in ("snr", "min_row_cosine"):
            print(kind, figure, min(float(r[figure]) for r in document["tensors"].values()))
        assert set(document["tensors"]) == set(weights)
        assert set(failing) == {n for n in weights if ("q_proj" in n or "k_proj" in n) > reorders}
    name = "model.layers.7.mlp.up_proj.weight"
    weights[name][100] = 0
    path = save_gguf(tmp_path / "model.gguf", weights, kind, (9, 3), True, blocks=30)
    assert list(judged(path, reference, *recipe)[1]) == [name]


def test_minilm_as_onnx():
    exported = huggingface_hub.hf_hub_download(models.MINILM_ONNX, "onnx/model.onnx")
    _, failing, document = judged(
        exported, weights_of(models.MINILM), "--pair", "values", "--atol=0"
    )
    print(failing)
    assert sum("paired by its scope" in note for note in document["notes"].values()) == 36
    assert [name for name in failing if "weight" in name] == ["pooler.dense.weight"]
    assert all(document["tensors"][name]["reason"] for name in failing)
    assert not document["errors"]


class Attention(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.q, self.k = (torch.nn.Linear(16, 16, bias=False) for _ in "qk")
        self.mlp = torch.nn.Sequential(torch.nn.Linear(16, 32), torch.nn.Linear(32, 16))

    def forward(self, x):
        return self.mlp(self.q(x) @ self.k(x).transpose(1, 2) @ x)


@pytest.mark.parametrize("dynamo", [False, True])
@pytest.mark.parametrize("fault", [None, "transposed", "exchanged"])
def test_both_of_torchs_exporters(tmp_path, dynamo, fault):
    model = torch.nn.Sequential(Attention(), Attention()).eval()
    safetensors.torch.save_file(model.state_dict(), reference := tmp_path / "m.safetensors")
    q, k = model[1].q.weight, model[1].k.weight
    if fault == "transposed":
        q.data = q.data.T.contiguous()
    if fault == "exchanged":
        q.data, k.data = k.data, q.data
    torch.onnx.export(model, (torch.ones(2, 5, 16),), path := tmp_path / "m.onnx", dynamo=dynamo)
    status, failing, _ = judged(path, reference, "--pair", "values", "--atol=0")
    wanted = {None: [], "transposed": ["1.q.weight"], "exchanged": ["1.k.weight", "1.q.weight"]}
    assert (status, sorted(failing)) == (bool(fault), wanted[fault])


def test_three_ways_to_save_one_model(tmp_path):
    model = models.distilgpt2()[0]
    model.save_pretrained(tmp_path / "single")
    model.save_pretrained(tmp_path / "trainer", max_shard_size="100MB")
    for name in ("optimizer.pt", "scheduler.pt", "rng_state.pth", "training_args.bin"):
        torch.save({"step": 1}, tmp_path / "trainer" / name)
    (shards := tmp_path / "shards").mkdir()
    weights = model.state_dict()
    places = {name: f"pytorch_model-0000{1 + i % 2}-of-00002.bin" for i, name in enumerate(weights)}
    for file in set(places.values()):
        torch.save({name: x for name, x in weights.items() if places[name] == file}, shards / file)
    (shards / "pytorch_model.bin.index.json").write_text(json.dumps({"weight_map": places}))
    for pair in (("trainer", "shards"), ("shards", "single"), ("single", "trainer")):
        status, _, document = judged(*(tmp_path / name for name in pair), "--atol=0")
        assert (status, len(document["tensors"]) >= len(weights) - 1) == (0, True), pair


def test_truncation_is_told_from_rounding(tmp_path):
    weights = safetensors.torch.load_file(reference := weights_of(models.DISTILGPT2))
    recipe = [f"--limit={name}={limit}" for name, limit in ROUNDING_LIMITS.items()]
    for verb, bits in (("rounded", -1), ("truncated", -65536)):
        cast = {
            n: (x.view(torch.int32) & bits).view(x.dtype).bfloat16() for n, x in weights.items()
        }
        safetensors.torch.save_file(cast, path := tmp_path / "cast.safetensors")
        status, _, document = judged(path, reference, *recipe)
        print(verb, sorted(round(r["error_ratio"], 2) for r in document["tensors"].values()))
        assert status == (verb == "truncated")
        [finding] = judged(path, reference, "--atol=0")[2]["findings"]
        assert finding["text"].endswith(f"{verb} to bfloat16")
