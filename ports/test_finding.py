"""The faulty module is named, and an honest port raises no alarm."""

import functools
import json

import numpy as np
import pytest
import torch
import transformers
from click.testing import CliRunner

from ports import bugs, models
from ports.numpy_port import run_distilbert
from syclops import files
from syclops.cli import main
from syclops.torch import compare_modules, record
from tests.toy_models import as_loaded, language_model, tokens, under

DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_MANY = {"moe_intermediate_size": 32, "num_experts_per_tok": 4}
_LATENT = {"q_lora_rank": 32, "kv_lora_rank": 16, "qk_rope_head_dim": 8, "qk_nope_head_dim": 8}
_GROUPED = {"n_routed_experts": 16, "n_group": 4, "topk_group": 2, "first_k_dense_replace": 0}
EXPERTS = {
    "mixtral": {},
    "qwen3_moe": {"num_experts": 16, **_MANY},
    "gpt_oss": {"num_local_experts": 8, "head_dim": 16},
    "deepseek_v3": {"num_key_value_heads": 4, "v_head_dim": 16, **_MANY, **_LATENT, **_GROUPED},
}
PLANTED = [(name, bug) for name, sites in bugs.SITES.items() for bug in sites]


@functools.lru_cache(1)
def load(name):
    return getattr(models, name)()


def judge(port, name):
    model, inputs = load(name)
    return compare_modules(port, model, kwargs=inputs, mask=inputs.get("attention_mask"))


def broken(name, dtype, bug):
    port = models.ported(load(name)[0], dtype, "sdpa")
    bug(port.get_submodule(bugs.SITES[name][bug]))
    return port


@pytest.mark.parametrize("attention", [None, "sdpa"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", bugs.SITES)
def test_an_honest_port(name, dtype, attention):
    report = judge(models.ported(load(name)[0], DTYPES[dtype], attention), name)
    print(name, dtype, attention, max(result.error_ratio or 0 for result in report.values()))
    assert report, report


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "bug"), PLANTED)
def test_a_planted_bug(name, bug, dtype):
    report, site = judge(broken(name, DTYPES[dtype], bug), name), bugs.SITES[name][bug]
    print(name, bug.__name__, dtype, f"{report[site].error_ratio:.3g}", *report.findings)
    # In 16 bits the two GELUs differ by less than the rounding.
    may_hide = bug is bugs.other_gelu and dtype != "float32"
    assert list(report.failures) == [site] or (may_hide and report), report


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("family", ["mixtral", "qwen3_moe", "gpt_oss", "deepseek_v3"])
def test_experts(family, dtype):
    model = language_model(family, **EXPERTS[family])
    report = compare_modules(as_loaded(model, DTYPES[dtype]), model, tokens(1, 256))
    assert report, report


@functools.cache
def smollm():
    options = {"attn_implementation": "eager", "dtype": torch.float32}
    model = transformers.AutoModelForCausalLM.from_pretrained(models.SMOLLM, **options).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(models.SMOLLM, padding_side="left")
    return model, dict(tokenizer(models.SENTENCES, padding=True, return_tensors="pt"))


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("dtype", DTYPES)
def test_padding_on_the_left(dtype, attention):
    model, inputs = smollm()
    port = as_loaded(model, DTYPES[dtype])
    port.set_attn_implementation(attention)
    report = compare_modules(port, model, kwargs=inputs, mask=inputs["attention_mask"])
    assert report, report


def test_layers_that_add_nothing_beside_massive_activations():
    model, inputs = smollm()
    port = as_loaded(model, torch.bfloat16)
    for layer in port.model.layers[12:16]:
        layer.register_forward_hook(lambda module, args, output: args[0])
    report = compare_modules(port, model, kwargs=inputs, mask=inputs["attention_mask"])
    assert list(report.failures) == [f"model.layers.{number}" for number in range(12, 16)], report


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", ["resnet18", "resnet50"])
def test_folded_batch_norm(name, dtype):
    report = judge(models.with_folded_batch_norm(load(name)[0]).to(DTYPES[dtype]), name)
    assert report, report


def in_int8(model):
    return torch.ao.quantization.quantize_dynamic(model, {torch.nn.Linear})


def under_autocast(model):
    return under(lambda: torch.autocast("cpu", torch.bfloat16), model)


@pytest.mark.parametrize("make", [in_int8, under_autocast])
@pytest.mark.parametrize("name", ["minilm", "distilbert"])
def test_a_baseline_of_the_users(name, make):
    model, inputs = load(name)
    options = {"kwargs": inputs, "mask": inputs["attention_mask"], "baseline": make(model)}
    port = models.ported(model, torch.float32, "sdpa")
    report = compare_modules(make(port), model, **options)
    assert report, report
    site = [name for name, m in model.named_modules() if isinstance(m, torch.nn.Linear)][15]
    bugs.transposed_weight(port.get_submodule(site))
    assert list(compare_modules(make(port), model, **options).failures) == [site]


def test_layers_that_numpy_saved_and_some_that_it_did_not(tmp_path):
    model, inputs = load("distilbert")
    ids, generator = inputs["input_ids"][:1, :20], np.random.default_rng(0)
    layers = [name for name in run_distilbert(model, ids) if name != "output"]
    for faulty in [None, *layers[::3]]:
        folder = tmp_path / str(faulty)
        folder.mkdir()
        for name, array in run_distilbert(model, ids, faulty).items():
            if name in (faulty, "output") or generator.random() < 0.7:
                np.save(folder / f"{name}.npy", array)
        report = compare_modules(files.load(folder), model, ids)
        assert list(report.failures) == ([faulty] if faulty else []), report
        assert not report.errors


def recorded(model, inputs, path):
    dtype = next(model.parameters()).dtype
    inputs = {key: x.to(dtype) if x.is_floating_point() else x for key, x in inputs.items()}
    with torch.no_grad(), record(model) as outputs:
        model(**inputs)
    torch.save(outputs, path)
    return str(path)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("name", bugs.SITES)
def test_from_recorded_files(name, dtype, tmp_path):
    model, inputs = load(name)
    reference = recorded(models.ported(model, torch.float64), inputs, tmp_path / "reference.pt")
    honest = recorded(models.ported(model, dtype), inputs, tmp_path / "honest.pt")
    for bug, site in bugs.SITES[name].items():
        if bug is bugs.other_gelu and dtype != torch.float32:
            continue
        port = models.ported(model, dtype)
        bug(port.get_submodule(site))
        paths = recorded(port, inputs, tmp_path / "port.pt"), reference, "--baseline", honest
        done = CliRunner().invoke(main, ["compare", *paths, "--json"])
        assert done.exit_code == 1
        assert json.loads(done.stdout)["first_failure"].startswith(site), bug
