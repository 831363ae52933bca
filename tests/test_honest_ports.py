"""Ports that must pass, and leave everything as it was."""

import copy
import random

import numpy as np
import pytest
import torch
from torch import nn

import syclops
from ports import bugs, models
from ports.other_kernels import OtherKernels
from syclops.torch import compare_modules
from tests.toy_models import (
    Calling,
    Encoder,
    as_loaded,
    compiled,
    language_model,
    linears,
    randn,
    small_resnet,
    tokens,
    under,
)

DTYPES = [torch.float32, torch.float16, torch.bfloat16]


def passing(*args, **options):
    report = compare_modules(*args, **options)
    assert report, report
    return report


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("family", ["mixtral", "qwen3_moe"])
def test_experts(family, dtype):
    sizes = {"num_experts": 8, "num_experts_per_tok": 3, "moe_intermediate_size": 32}
    model = language_model(family, **sizes if family == "qwen3_moe" else {})
    report = passing(as_loaded(model, dtype), model, tokens(1, 256))
    assert "model.layers.1.mlp.experts" in report
    assert "the reference ran" not in str(report)
    if dtype is torch.bfloat16:
        assert "near-equal scores" in str(report)
    assert model.config._experts_implementation != "eager"


def test_a_near_tie_that_only_the_ports_own_kernel_takes():
    def route(module, x):
        scores = module.score(x, module.gate)
        return module.table[scores.topk(2).indices].sum(1) * x

    parts = {"gate": nn.Parameter(randn(32, 8)), "table": nn.Parameter(randn(8, 32))}
    model = nn.Sequential(Calling(route, score=torch.matmul, **parts))
    port = copy.deepcopy(model).bfloat16()
    port[0].score = lambda x, gate: x[:, :16] @ gate[:16] + x[:, 16:] @ gate[16:]
    assert "near-equal scores" in str(passing(port, model, randn(1024, 32, seed=2)))


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("attention", ["eager", "sdpa"])
def test_padding_on_the_left(attention, dtype):
    model, mask = language_model("qwen3"), torch.arange(12) >= torch.tensor([[0], [5]])
    port = as_loaded(model, dtype)
    port.set_attn_implementation(attention)
    given = {"input_ids": tokens(2, 12), "attention_mask": mask.long()}
    passing(port, model, kwargs=given, mask=mask)
    if attention == "eager":
        passing(port, model, kwargs=given)


def test_float16_values_as_low_as_a_masks_fill():
    model = nn.Sequential(Calling(lambda m, x: x * 12000), nn.LayerNorm(32))
    passing(copy.deepcopy(model).half(), model, randn(64, 32))


def test_nans_in_the_padding_of_the_port():
    mask = torch.arange(8) < 6
    model = nn.Sequential(linears(1), Calling(lambda m, x: x + (x * mask[:, None]).sum(0)))
    port = nn.Sequential(linears(1), Calling(lambda m, x: x + x[mask].sum(0)))
    port[0][0].register_forward_hook(
        lambda m, args, out: out.masked_fill(~mask[:, None], torch.nan)
    )
    passing(port, model, randn(8, 32), mask=mask)
    assert not compare_modules(port, model, randn(8, 32))


@pytest.mark.parametrize("dtype", DTYPES)
def test_folded_batch_norm(dtype):
    model = small_resnet()
    report = passing(models.with_folded_batch_norm(model).to(dtype), model, randn(2, 3, 12, 12))
    assert report.notes["1.conv1"] == "with 1.bn1 folded into it"


def test_a_norms_weights_folded_into_the_layers_after_it():
    model = Encoder()
    port = copy.deepcopy(model)
    norm, attention = port.layers[1].norm, port.layers[1].attention
    with torch.no_grad():
        for linear in (attention.q, attention.k, attention.v):
            linear.bias += linear.weight @ norm.bias
            linear.weight *= norm.weight
        norm.reset_parameters()
    assert "layers.1.norm" in passing(port, model, tokens(2, 9)).left_out


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:.*deprecated:UserWarning")
@pytest.mark.parametrize("kind", ["int8", "autocast", "float16 weights"])
def test_a_baseline_of_the_users(kind):
    def make(model):
        if kind == "int8":
            return torch.ao.quantization.quantize_dynamic(model, {nn.Linear})
        if kind == "autocast":
            return under(lambda: torch.autocast("cpu", torch.bfloat16), model)
        return copy.deepcopy(model).half().float()

    model, x = Encoder(), tokens(2, 40)
    assert not compare_modules(make(model), model, x)
    passing(make(model), model, x, baseline=make(model))
    passing(make(model), model, x, baseline=None, limits={"snr": 20})
    broken = copy.deepcopy(model)
    bugs.zeroed_last_column(broken.layers[1].mlp[0])
    for options in ({"baseline": make(model)}, {"baseline": None, "limits": {"snr": 20}}):
        assert list(compare_modules(make(broken), model, x, **options).failures) == [
            "layers.1.mlp.0"
        ]


def test_a_poor_baseline_gets_tighter_limits():
    def coarse(step):
        return nn.Sequential(Calling(lambda m, x: (x / step).round() * step))

    model, x = nn.Sequential(nn.Identity()), randn(64, 32)
    passing(coarse(0.9), model, x, baseline=coarse(0.9))
    for worse in (coarse(2.5), coarse(100)):
        assert not compare_modules(worse, model, x, baseline=coarse(0.9))
    assert not compare_modules(coarse(100), model, x, baseline=coarse(100))


def test_a_table_with_a_scale_folded_in():
    model = Encoder(depth=1)
    port = copy.deepcopy(model)
    port.embedding.weight.data *= 4
    port.embedding.register_forward_hook(lambda module, args, output: output / 4)
    assert "was not compared" in passing(port, model, tokens(2, 9)).left_out["embedding.weight"]


def test_weights_that_are_only_stored_narrow():
    model = linears()
    port = copy.deepcopy(model).half()
    for layer in port:
        layer.forward = lambda x, m=layer: nn.functional.linear(x, m.weight.float(), m.bias.float())
    passing(port, model, randn(8, 32))


def test_a_float32_head_on_a_float16_port():
    model = Calling(lambda m, x: m.head(m.body(x)), body=linears(), head=nn.Linear(32, 32))
    port = copy.deepcopy(model).half()
    port.head = copy.deepcopy(model.head)
    port.function = lambda m, x: m.head(m.body(x).float())
    passing(port, model, randn(8, 32))
    passing(port, port, randn(8, 32))


@pytest.mark.parametrize("dtype", DTYPES)
def test_a_reference_that_asks_for_float32(dtype):
    model = Calling(lambda m, x: m.head(m.body(x).float()), body=linears(), head=nn.Linear(32, 8))
    port = under(OtherKernels, model)
    port.body.to(dtype)
    assert "the reference ran" not in str(passing(port, model, randn(8, 32)))


def refusing_float64(module, x):
    if x.dtype == torch.float64:
        raise NotImplementedError("no kernel for double")
    return module.body(x)


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (refusing_float64, "raises NotImplementedError: no kernel for double"),
        (lambda m, x: m.body(x * (torch.nan if x.dtype == torch.float64 else 1)), "gives NaN"),
    ],
)
def test_a_reference_that_has_no_float64(function, reason):
    model = Calling(function, body=linears(width=512))
    port = under(OtherKernels, model)
    report = passing(port, model, randn(8, 512))
    assert f"the reference ran in float32, since in float64 it {reason}" in " ".join(
        str(report).split()
    )
    port.body[1].bias.data *= 1.01
    assert list(compare_modules(port, model, randn(8, 512)).failures) == ["body.1"]


def test_what_the_reference_raises_is_not_blamed_on_the_port():
    with pytest.raises(ZeroDivisionError) as raised:
        compare_modules(linears(), Calling(lambda m, x: 1 / 0), randn(8, 32))
    assert "by the reference" in raised.value.__notes__[0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_inference_mode(dtype):
    model = under(torch.inference_mode, small_resnet())
    port = under(torch.inference_mode, small_resnet().to(dtype))
    passing(port, model, randn(2, 3, 12, 12))
    with torch.inference_mode():
        passing(small_resnet().to(dtype), small_resnet(), randn(2, 3, 12, 12))
    bugs.lost_bias(port[1].bn2)
    assert list(compare_modules(port, model, randn(2, 3, 12, 12)).failures) == ["1.bn2"]


@pytest.mark.filterwarnings("ignore:.*nested tensors")
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_torchs_encoder_with_a_padding_mask(dtype):
    torch.manual_seed(0)
    model = nn.TransformerEncoder(nn.TransformerEncoderLayer(32, 2, 64, batch_first=True), 2).eval()
    given = {"src_key_padding_mask": torch.arange(9) >= torch.tensor([[9], [5]])}
    port = copy.deepcopy(model).to(dtype)
    passing(port, model, randn(2, 9, 32), given)
    bugs.lost_bias(port.layers[1].linear1)
    assert list(compare_modules(port, model, randn(2, 9, 32), given).failures) == [
        "layers.1.linear1"
    ]


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("has_bias", [False, True])
def test_a_weight_that_is_widened_in_blocks(has_bias, context):
    model = under(context, nn.Sequential(nn.Linear(64, 70001, has_bias)))
    port = copy.deepcopy(model[0])
    assert passing(nn.Sequential(port), model, randn(3, 64))["0"].error_ratio > 0.5
    port.weight.data[-1] *= 1.01
    assert not compare_modules(nn.Sequential(port), model, randn(3, 64))


def test_a_sparse_buffer():
    graph = Calling(lambda m, x: torch.sparse.mm(m.edges, x))
    graph.register_buffer("edges", (randn(8, 8) > 0).float().to_sparse())
    model = nn.Sequential(linears(1), graph)
    passing(copy.deepcopy(model), model, randn(8, 32))
    assert graph.edges.dtype == torch.float32


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript_and_recurrent_layers():
    def make():
        return nn.Sequential(torch.jit.script(linears()), nn.LSTM(32, 16))

    passing(make().bfloat16(), make(), randn(8, 2, 32))


@pytest.mark.parametrize("in_place", [False, True])
def test_a_compiled_port_is_seen_module_by_module(in_place):
    torch.compiler.reset()
    model, options = Encoder(depth=1), {"backend": "eager", "fullgraph": True}
    port = copy.deepcopy(model)
    port = compiled(port, in_place, **options)
    assert list(passing(port, model, tokens(2, 9))) == list(passing(model, model, tokens(2, 9)))
    bugs.lost_bias(port.head)
    assert list(compare_modules(port, model, tokens(2, 9)).failures) == ["head"]


def test_a_port_that_works_in_chunks():
    model = Calling(lambda m, x: m.body(x), body=linears())
    port = Calling(lambda m, x: torch.cat([m.body(x), m.body(x)])[:8], body=linears())
    assert "another number of times" in passing(port, model, randn(8, 32)).left_out["body"]


def test_dynamic_rope_is_left_as_it_was():
    rope = {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}
    model = language_model("llama", max_position_embeddings=8, rope_parameters=rope)
    port, frequencies = copy.deepcopy(model), model.model.rotary_emb.inv_freq
    passing(port, model, tokens(1, 20))
    assert model.model.rotary_emb.inv_freq is frequencies
    assert (
        model.model.rotary_emb.max_seq_len_cached == port.model.rotary_emb.max_seq_len_cached == 8
    )


@pytest.mark.parametrize("shares_weights", [False, True])
def test_no_state_is_left_changed(shares_weights):
    def restless(module, x):
        module.body[0].weight.mul_(2)
        module.body[1].weight.data = module.body[1].weight.data * 2
        module.log.append(random.random() + np.random.random() + module.numbers.random())
        module.calls += 1
        noise = torch.rand(x.shape, generator=module.generator) + torch.rand(x.shape)
        return module.body(x.add_(module.log[-1]) + noise)

    def make():
        generators = {"generator": torch.Generator(), "numbers": np.random.default_rng(0)}
        return Calling(restless, body=linears(), log=[], calls=0, **generators)

    def state(*models):
        own = [[m.state_dict(), m.calls, len(m.log), m.generator.get_state()] for m in models]
        drawn = [copy.deepcopy(m.numbers).random() for m in models]
        return copy.deepcopy([own, drawn, x, torch.get_rng_state(), np.random.get_state()[1:3]])

    port, model, x = make(), make(), randn(8, 32)
    if shares_weights:
        port.body = model.body
    before, python_state = state(port, model), random.getstate()
    passing(port, model, x)
    syclops.assert_close(state(port, model), before, atol=0, check_dtype=True)
    assert random.getstate() == python_state


def test_a_module_under_vmap():
    model = nn.Sequential(Calling(lambda m, x: torch.vmap(m.inner)(x), inner=linears()))
    passing(copy.deepcopy(model), model, randn(8, 32))


@pytest.mark.parametrize("dtype", DTYPES)
def test_pixels_that_are_rounded_from_floats(dtype):
    pixels = Calling(lambda m, x: (x.sigmoid() * 255).round().to(torch.uint8))
    model = nn.Sequential(*linears(1), pixels)
    passing(copy.deepcopy(model).to(dtype), model, randn(512, 32))


def test_a_large_map_that_is_averaged_in_order():
    model = nn.Sequential(Calling(lambda m, x: x.mean(-1)))
    port = copy.deepcopy(model)
    port[0].function = lambda m, x: torch.from_numpy(x.numpy().cumsum(-1)[:, -1] / x.shape[-1])
    passing(port, model, randn(32, 112 * 112).abs())


def test_a_dead_channel_may_underflow_in_float16():
    model = linears(1)
    with torch.no_grad():
        model[0].weight[:20] *= 1e-7
        model[0].bias[:20] = 0
    assert compare_modules(copy.deepcopy(model).half(), model, 1000 * randn(64, 32))


def test_a_port_may_keep_wide_a_step_that_its_precision_would_spoil():
    def spread(widen):
        return Calling(lambda _, x: ((widen(x) + 1000) - 1000).to(x.dtype))

    reference = nn.Sequential(nn.Linear(32, 32), spread(lambda x: x))
    port = nn.Sequential(copy.deepcopy(reference[0]), spread(torch.Tensor.float)).bfloat16()
    assert compare_modules(port, reference, randn(16, 32))
    assert not compare_modules(copy.deepcopy(reference).bfloat16(), reference, randn(16, 32))
