"""GGUF in shards, and against Hugging Face. `make ports` checks the table on the real converter."""

import json

import gguf
import numpy as np
import pytest

from syclops.checking.inputs.samples import ordinary
from syclops.files.pairing import configurations, settings
from tests.test_checkpoints import LLAMA, judged, saved
from tests.test_compare_command import run
from tests.writers import finish_gguf

X = ordinary("float32", (8, 8))
CONFIG = {
    "num_hidden_layers": 1,
    "hidden_size": 8,
    "num_attention_heads": 2,
    "rms_norm_eps": 1e-6,
    "rope_theta": 10_000,
}
KEYS = {
    "block_count": 1,
    "embedding_length": 8,
    "attention.head_count": 2,
    "attention.layer_norm_rms_epsilon": 1e-6,
}
NORM = {"output_norm.weight": X[0]}, {"model.norm.weight": X[0]}
Q4_0 = "--limit=snr=16", "--limit=min_row_cosine=0.95"


def write(path, tensors, architecture="llama", keys=KEYS, **options):
    path.parent.mkdir(exist_ok=True)
    writer = gguf.GGUFWriter(path, architecture, **options)
    for key, value in keys.items():
        writer.add_key_value(f"{architecture}.{key}", value, gguf.GGUFValueType.get_type(value))
    for name, x in tensors.items():
        writer.add_tensor(name, np.ascontiguousarray(x))
    finish_gguf(writer)
    return path


def folder(root, tensors, config=None):
    saved(root / "hf/model.safetensors", tensors)
    if config:
        (root / "hf/config.json").write_text(json.dumps(config))
    return root / "hf"


def test_the_recipe_for_4_bits_holds_the_norms_closer(tmp_path):
    weight = 1 + X[0] / X[0].max() / 16
    original = folder(tmp_path, {"model.norm.weight": weight})
    for values, status in ((weight, 0), (np.ones_like(weight), 1)):
        path = write(tmp_path / "m.gguf", {"output_norm.weight": values})
        assert run(path, original, *Q4_0).exit_code == 0
        assert run(path, original, *Q4_0, "--set=*_norm.*:snr=100").exit_code == status


def test_a_missing_or_renamed_shard(tmp_path):
    write(tmp_path / "a/m.gguf", LLAMA, split_max_tensors=2)
    first, second = sorted((tmp_path / "a").iterdir())
    assert set(judged(second, tmp_path / "a")[2]["tensors"]) == set(LLAMA)
    (joined := tmp_path / "joined.gguf").write_bytes(first.read_bytes() + second.read_bytes())
    renamed = second.rename(tmp_path / "renamed.gguf")
    causes = {
        first: "is missing",
        first.parent: "is missing",
        renamed: "its name",
        joined: "with cat",
    }
    for path, cause in causes.items():
        done = run(path, path)
        assert (done.exit_code, cause in done.stderr, len(done.stderr.splitlines())) == (2, True, 1)


@pytest.mark.parametrize("other", [{}, {"rope.freq_base": 11_000.0}])
def test_a_setting_is_exact_and_must_be_on_both_sides(tmp_path, other):
    first = write(tmp_path / "a.gguf", {"x": X}, keys={"rope.freq_base": 10_000.0})
    second = write(tmp_path / "b.gguf", {"x": X}, keys=other)
    for pair in ((first, second), (second, first)):
        assert judged(*pair, *Q4_0)[:2] == (1, ["llama.rope.freq_base"])


INTERLEAVED = X[[0, 2, 1, 3, 4, 6, 5, 7]]


@pytest.mark.parametrize(
    ("architecture", "name", "gguf_name", "original", "converted"),
    [
        (
            "granite",
            "model.layers.0.self_attn.q_proj.weight",
            "blk.0.attn_q.weight",
            X,
            INTERLEAVED,
        ),
        ("olmo", "layers.0.self_attn.k_proj.weight", "blk.0.attn_k.weight", X, INTERLEAVED),
        ("gemma2", "model.norm.weight", "output_norm.weight", X[0], X[0] + 1),
        ("gpt2", "h.0.attn.c_proj.weight", "blk.0.attn_output.weight", X, X.T),
    ],
)
def test_a_transform_is_required(tmp_path, architecture, name, gguf_name, original, converted):
    reference = folder(tmp_path, {name: original})
    for values, verdict in ((converted, (0, [])), (original, (1, [name]))):
        path = write(tmp_path / "model.gguf", {gguf_name: values}, architecture)
        assert judged(path, reference, "--atol=0")[:2] == verdict
        assert judged(reference, path, "--atol=0")[:2] == verdict


def test_every_expert_is_accounted_for(tmp_path):
    experts = {f"model.layers.0.mlp.experts.{n}.up_proj.weight": X + n for n in range(2)}
    gate = {"model.layers.0.mlp.shared_expert_gate.weight": X[:1]}
    reference = folder(tmp_path, experts | gate)
    stacks = {(0, 1): [], (1, 0): [*experts], (0, 1, 2): ["blk.0.ffn_up_exps.weight[2]"]}
    for order, failing in stacks.items():
        tensors = {
            "blk.0.ffn_up_exps.weight": [X + n for n in order],
            "blk.0.ffn_gate_inp_shexp.weight": X[0],
        }
        assert judged(write(tmp_path / "m.gguf", tensors, "qwen2moe"), reference)[:2] == (
            bool(failing),
            failing,
        )


def test_an_unknown_architecture_is_refused_unless_the_names_are_its_own(tmp_path):
    path = write(tmp_path / "m.gguf", NORM[0] | {"token_embd.weight": X}, "falcon")
    done = run(path, folder(tmp_path, NORM[1] | {"word_embeddings.weight": X}))
    assert (done.exit_code, "m.gguf: its architecture, 'falcon'" in done.stderr) == (2, True)
    assert run(path, folder(tmp_path, NORM[0] | {"token_embd.weight": X})).exit_code == 0


@pytest.mark.parametrize(
    ("keys", "config", "failing"),
    [
        ({}, {}, []),
        ({"rope.freq_base": 1e6}, {"rope_theta": None, "rope_parameters": {"rope_theta": 1e6}}, []),
        ({}, {"rope_theta": 11_000}, ["rope.freq_base"]),
        ({}, {"rms_norm_eps": 1e-5}, ["attention.layer_norm_rms_epsilon"]),
        ({"attention.head_count_kv": 1}, {}, ["attention.head_count_kv"]),
        (
            {},
            {"rope_scaling": {"type": "linear", "factor": 2}},
            ["rope.scaling.factor", "rope.scaling.type"],
        ),
        ({}, {"rope_scaling": {"type": "llama3"}}, ["rope.scaling.type"]),
        ({"something.new": 1}, {}, ["something.new"]),
    ],
)
def test_settings_against_a_configuration(tmp_path, keys, config, failing):
    path = write(tmp_path / "m.gguf", NORM[0], keys=KEYS | keys)
    status, found, _ = judged(path, folder(tmp_path, NORM[1], CONFIG | config), *Q4_0)
    assert (status, sorted(found)) == (bool(failing), [f"llama.{key}" for key in failing])


def test_a_model_of_another_type_fails(tmp_path):
    reference = folder(tmp_path, NORM[1], CONFIG | {"model_type": "gemma"})
    assert judged(write(tmp_path / "m.gguf", NORM[0]), reference)[:2] == (
        1,
        ["general.architecture"],
    )


@pytest.mark.parametrize(("factors", "status"), [([1, 8], 0), ([1, 7.99], 1), (None, 1)])
def test_the_frequencies_of_llama_3(tmp_path, factors, status):
    """The wavelengths are 6 and 628, so one is under 64 / 4 and the other over 64 / 1."""
    scaling = {"rope_type": "llama3", "factor": 8, "low_freq_factor": 1, "high_freq_factor": 4}
    config = CONFIG | {"rope_scaling": scaling | {"original_max_position_embeddings": 64}}
    tensors = NORM[0] | ({"rope_freqs.weight": np.float32(factors)} if factors else {})
    done = run(write(tmp_path / "m.gguf", tensors), folder(tmp_path, NORM[1], config), *Q4_0)
    assert done.exit_code == status, done.output


@pytest.mark.parametrize("is_tied", [False, True])
def test_an_output_layer_may_be_absent_only_if_it_is_tied(tmp_path, is_tied):
    tensors = {"model.embed_tokens.weight": X, "lm_head.weight": X}
    reference = folder(tmp_path, tensors, CONFIG | {"tie_word_embeddings": is_tied})
    path = write(tmp_path / "m.gguf", {"token_embd.weight": X})
    assert judged(path, reference)[:2] == ((0, []) if is_tied else (1, ["lm_head.weight"]))


def test_defaults_that_one_configuration_leaves_out(tmp_path, monkeypatch):
    old = {"model_type": "mistral", "rope_theta": 1e6}
    new = {"model_type": "mistral", "rope_parameters": {"rope_theta": 1e6}, "sliding_window": 4096}
    for side in "abc":
        (tmp_path / side).mkdir()
    configs = old, new, new | {"sliding_window": None}
    old, new, other = (folder(tmp_path / s, NORM[1], c) for s, c in zip("abc", configs))
    assert judged(old, new)[:2] == (0, [])
    assert judged(old, other)[:2] == (1, ["config.json/sliding_window"])
    for module in (configurations, settings):
        monkeypatch.setattr(module, "can_fill_in_defaults", lambda: False)
    done = run(old, new)
    assert (done.exit_code, "install transformers" in done.stdout) == (1, True)


@pytest.mark.parametrize(
    ("config", "status"),
    [({}, 0), ({"sliding_window_pattern": 1}, 1), ({"layer_types": ["full_attention"]}, 1)],
)
def test_which_layers_have_a_sliding_window(tmp_path, config, status):
    config = CONFIG | config | {"rope_local_base_freq": 10_000, "hidden_act": "gelu"}
    path = write(tmp_path / "m.gguf", {"output_norm.weight": X[0] + 1}, "gemma3")
    found, failing, document = judged(path, folder(tmp_path, NORM[1], config))
    assert (found, failing) == (status, ["gemma3.attention.sliding_window_pattern"] * status)
    assert [name for name in document["left_out"] if "/" in name] == ["config.json/hidden_act"]


def test_a_gguf_in_the_folder_that_it_was_made_from(tmp_path):
    reference = folder(tmp_path, NORM[1], CONFIG)
    assert judged(write(reference / "m.gguf", NORM[0]), reference)[:2] == (0, [])
    assert judged(write(reference / "m.gguf", {"output_norm.weight": X[1]}), reference)[0] == 1
