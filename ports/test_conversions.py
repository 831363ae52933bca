"""GGUF files from llama.cpp's own converter, against the folders that they were made from."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import huggingface_hub
import pytest
import safetensors.torch
import torch
import transformers

from ports import models
from syclops.files.pairing.architectures import CONVERSIONS
from tests.test_checkpoints import judged
from tests.test_compare_command import run

SIZES = {
    "vocab_size": 96,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 256,
    "pad_token_id": 0,
}
EXPERTS = {"num_experts": 3, "num_experts_per_tok": 2, "moe_intermediate_size": 32}
LLAMA3 = {
    "rope_type": "llama3",
    "rope_theta": 5e5,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
YARN = {
    "rope_type": "yarn",
    "rope_theta": 1e6,
    "factor": 4.0,
    "original_max_position_embeddings": 64,
}
LONGROPE = {
    "rope_type": "longrope",
    "rope_theta": 1e4,
    "partial_rotary_factor": 0.75,
    "long_factor": [1.1, 2, 3, 4, 5, 6],
    "short_factor": [1.0, 1.1, 1.2, 1.3, 1.4, 1.5],
}
T5 = {
    "vocab_size": 96,
    "d_model": 64,
    "d_kv": 32,
    "d_ff": 96,
    "num_heads": 4,
    "num_layers": 2,
    "decoder_start_token_id": 0,
}
Q_AND_K, NORMS = r"[qk]_proj", r"norm\.weight"
# The model's type and sizes, and the tensors that the converter transforms.
TINY = {
    "llama": ("llama", {**SIZES, "attention_bias": True}, Q_AND_K),
    "llama 3.2": (
        "llama",
        {**SIZES, "rope_parameters": LLAMA3, "tie_word_embeddings": True},
        Q_AND_K,
    ),
    "mistral": ("mistral", {**SIZES, "head_dim": 32}, Q_AND_K),
    "mixtral": ("mixtral", {**SIZES, "num_local_experts": 3}, Q_AND_K),
    "olmo": ("olmo", {**SIZES, "clip_qkv": 8.0}, Q_AND_K),
    "granite": ("granite", {**SIZES, "logits_scaling": 8.0, "residual_multiplier": 0.22}, Q_AND_K),
    "qwen2": ("qwen2", {**SIZES, "rope_parameters": YARN}, None),
    "qwen2 with experts": (
        "qwen2_moe",
        {**SIZES, **EXPERTS, "shared_expert_intermediate_size": 64},
        None,
    ),
    "qwen3": ("qwen3", {**SIZES, "head_dim": 32, "tie_word_embeddings": True}, None),
    "qwen3 with experts": ("qwen3_moe", {**SIZES, **EXPERTS}, None),
    "qwen3 with fused experts": ("qwen3_moe", {**SIZES, **EXPERTS}, None),
    "gemma": ("gemma", {**SIZES, "head_dim": 32}, NORMS),
    "gemma2": ("gemma2", {**SIZES, "head_dim": 32}, NORMS),
    "gemma3": ("gemma3_text", {**SIZES, "head_dim": 32}, NORMS),
    "phi3": ("phi3", {**SIZES, "original_max_position_embeddings": 256}, None),
    "phi3 with longrope": (
        "phi3",
        {**SIZES, "rope_parameters": LONGROPE, "original_max_position_embeddings": 64},
        None,
    ),
    "gpt2": (
        "gpt2",
        {"vocab_size": 96, "n_embd": 64, "n_layer": 2, "n_head": 4, "n_positions": 64, "n_ctx": 64},
        r"c_(attn|fc|proj)\.weight",
    ),
    "t5": ("t5", T5, None),
    "gated t5": (
        "t5",
        {**T5, "feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
        None,
    ),
    "mt5": ("mt5", T5, None),
}
EXACTLY = ["--atol=0"]
Q8_0 = ["--limit=snr=38", "--limit=min_row_cosine=0.999"]
every_model = pytest.mark.parametrize("name", TINY)


def save_tiny(folder, model_type, sizes, is_fused=False):
    torch.manual_seed(0)
    kind = (
        transformers.AutoModelForSeq2SeqLM
        if "t5" in model_type
        else transformers.AutoModelForCausalLM
    )
    model = kind.from_config(transformers.AutoConfig.for_model(model_type, **sizes))
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.1)
    model.bfloat16().save_pretrained(folder, save_original_format=not is_fused)
    # For Gemma 3 the converter counts the tokens.
    tokens = {"model": {"vocab": list(range(96))}, "added_tokens": []}
    (folder / "tokenizer.json").write_text(json.dumps(tokens))


def job(folder, target, *options, transforms=True):
    return {
        "folder": str(folder),
        "target": str(target),
        "options": options,
        "transforms": transforms,
    }


def convert(*jobs):
    command = [sys.executable, Path(__file__).with_name("convert.py"), json.dumps(jobs)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    root, jobs = tmp_path_factory.mktemp("converted"), []
    for name, (model_type, sizes, transformed) in TINY.items():
        save_tiny(folder := root / name / "original", model_type, sizes, is_fused="fused" in name)
        for kind in ("f32", "q8_0"):
            jobs.append(job(folder, root / name / f"{kind}.gguf", "--outtype", kind))
        if transformed:
            target = root / name / "untransformed.gguf"
            jobs.append(job(folder, target, "--outtype", "f32", transforms=False))
    convert(*jobs)
    return root


def test_every_row_of_the_table_is_tried():
    tried = {model_type for model_type, _, _ in TINY.values()}
    assert tried == {each for row in CONVERSIONS.values() for each in row.model_types}


@every_model
@pytest.mark.parametrize(("kind", "recipe"), [("f32", EXACTLY), ("q8_0", Q8_0)])
def test_a_sound_conversion_passes(converted, name, kind, recipe):
    sides = converted / name / f"{kind}.gguf", converted / name / "original"
    for pair in (sides, sides[::-1]):
        done = run(*pair, *recipe)
        assert done.exit_code == 0, done.output


@pytest.mark.parametrize("name", [name for name in TINY if TINY[name][2]])
def test_without_its_transform_it_fails_there(converted, name):
    status, failing, document = judged(
        converted / name / "untransformed.gguf", converted / name / "original", *Q8_0
    )
    assert status == 1
    assert failing == [each for each in document["tensors"] if re.search(TINY[name][2], each)]


@every_model
def test_a_wrong_setting_fails_there(converted, tmp_path, name):
    changes = {
        "rope_theta": "rope.freq_base",
        "rms_norm_eps": "epsilon",
        "layer_norm_epsilon": "epsilon",
    }
    folder = shutil.copytree(converted / name / "original", tmp_path / "original")
    sound = (folder / "config.json").read_text()
    assert any(key in sound for key in changes)
    for key in filter(sound.__contains__, changes):
        changed = re.sub(rf'("{key}": )([-+\d.e]+)', lambda m: f"{m[1]}{float(m[2]) * 1.1}", sound)
        (folder / "config.json").write_text(changed)
        status, failing, _ = judged(converted / name / "q8_0.gguf", folder, *Q8_0)
        assert status == 1
        assert {each for each in failing if changes[key] not in each} <= {"rope_freqs.weight"}


@every_model
def test_one_zeroed_row_fails_there(converted, tmp_path, name):
    folder = shutil.copytree(converted / name / "original", tmp_path / "original")
    sound = safetensors.torch.load_file(converted / name / "original/model.safetensors")
    for spoiled in [each for each in sound if sound[each].ndim > 1][::3]:
        weights = {**sound, spoiled: sound[spoiled].clone()}
        weights[spoiled][..., -1, :] = 0
        safetensors.torch.save_file(weights, folder / "model.safetensors")
        status, failing, _ = judged(folder, converted / name / "q8_0.gguf", *Q8_0)
        assert (status, len(failing)) == (1, 1), spoiled


@pytest.mark.parametrize(
    "repository",
    [models.SMOLLM, "openai-community/gpt2", "google-t5/t5-small", "google/flan-t5-small"],
)
def test_a_real_model_in_shards(tmp_path, repository):
    files = ["config.json", "model.safetensors"]
    [folder] = {Path(huggingface_hub.hf_hub_download(repository, name)).parent for name in files}
    source, target = folder, tmp_path / "shards"
    if "gpt2" in repository:  # the converter refuses the old masks in its file
        source = tmp_path / "saved again"
        transformers.GPT2LMHeadModel.from_pretrained(folder).save_pretrained(source)
    target.mkdir()
    convert(job(source, target / "m.gguf", "--outtype", "q8_0", "--split-max-tensors", "100"))
    shards = sorted(target.iterdir())
    assert len(shards) > 1
    for converted in (shards[0], shards[-1], target):
        done = run(converted, folder, *Q8_0)
        assert done.exit_code == 0, done.output[-3000:]


@pytest.mark.parametrize(
    "repository", [models.SMOLLM, models.MINILM, "google/flan-t5-small", "microsoft/resnet-50"]
)
def test_a_configuration_that_transformers_saved_again(tmp_path, repository):
    before, after = tmp_path / "before", tmp_path / "after"
    for folder in (before, after):
        folder.mkdir()
        safetensors.torch.save_file({"w": torch.ones(1)}, folder / "model.safetensors")
    shutil.copy(huggingface_hub.hf_hub_download(repository, "config.json"), before)
    transformers.AutoConfig.from_pretrained(before).save_pretrained(after)
    done = run(after, before)
    assert done.exit_code == 0, done.output
