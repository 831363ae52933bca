"""Ports that must fail, each at the module that is at fault."""

import collections
import copy
import types

import pytest
import torch
from torch import nn

from ports import bugs, models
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
)


def failures(*args, **options):
    return list(compare_modules(*args, **options).failures)


def ignoring_strides(x):
    return nn.functional.silu(x.as_strided(x.shape, torch.empty(x.shape).stride()))


def test_an_activation_that_ignores_the_strides_of_its_chunk():
    model = language_model("phi3")
    port = copy.deepcopy(model)
    port.model.layers[1].mlp.activation_fn.forward = ignoring_strides
    assert failures(port, model, tokens(2, 9)) == ["model.layers.1.mlp.activation_fn"]


def test_the_strides_of_an_input_reach_the_port():
    model = nn.Sequential(nn.SiLU())
    port = copy.deepcopy(model)
    port[0].forward = ignoring_strides
    assert failures(port, model, randn(8, 64)) == []
    assert failures(port, model, randn(8, 64)[:, :32]) == ["0"]


@pytest.mark.parametrize("behind_torchs_back", [False, True])
def test_two_layers_that_return_one_buffer(behind_torchs_back):
    first, second = linears(2)
    model = nn.Sequential(Calling(lambda m, x: m.a(x) * m.b(x), a=first, b=second), nn.Tanh())
    port, buffer = copy.deepcopy(model), torch.empty(8, 32)

    def into_buffer(module, args, output):
        (buffer.numpy() if behind_torchs_back else buffer)[:] = output
        return buffer

    port[0].a.register_forward_hook(into_buffer)
    port[0].b.register_forward_hook(into_buffer)
    assert failures(port, model, randn(8, 32)) == ["0"]


def wrong_fusion(graph, example_inputs):
    for node in graph.graph.nodes:
        if node.target is nn.functional.gelu or node.target is torch._C._nn.gelu:
            node.target, node.kwargs = torch.relu, {}
    graph.recompile()
    return graph


@pytest.mark.parametrize("in_place", [False, True])
def test_a_wrong_fusion_of_the_compiler(in_place):
    torch.compiler.reset()
    model = Encoder(depth=1)
    port = copy.deepcopy(model)
    port = compiled(port, in_place, backend=wrong_fusion)
    report = compare_modules(port, model, tokens(2, 9))
    assert list(report.failures) == [""]
    assert "layers.0.mlp.1" in report
    assert "only when layers are fused or unwatched" in str(report)


def test_bools_that_differ_only_unwatched_may_be_near_a_threshold():
    torch.compiler.reset()
    model = Calling(lambda m, x: nn.functional.gelu(m.body(x)) < 0, body=linears())
    port = compiled(copy.deepcopy(model), in_place=True, backend=wrong_fusion)
    report = compare_modules(port, model, randn(8, 32))
    assert list(report.failures) == [""]
    assert "the other side of a threshold" in str(report)


def test_a_fused_kernel_that_hooks_switch_off():
    torch.manual_seed(0)
    model = nn.TransformerEncoderLayer(32, 2, 64, activation="gelu", batch_first=True).eval()
    port = copy.deepcopy(model)
    assert compare_modules(port, model, randn(2, 9, 32))
    port.activation_relu_or_gelu = 1  # which only the fused kernel reads
    report = compare_modules(port, model, randn(2, 9, 32))
    assert not report
    assert "only when layers are fused or unwatched" in str(report)
    assert "differs: activation_relu_or_gelu is 1, not 2" in str(report)


def test_rope_frequencies_that_were_rounded_with_the_weights():
    model = language_model("llama", num_hidden_layers=1)
    assert compare_modules(as_loaded(model, torch.bfloat16), model, tokens(1, 512))
    report = compare_modules(copy.deepcopy(model).bfloat16(), model, tokens(1, 512))
    assert list(report.failures) == ["model.rotary_emb"]
    assert "differs: inv_freq is bfloat16, not float32" in str(report)


def test_rounded_frequencies_that_are_stored_with_the_weights():
    def rotate(module, x):
        return x * (torch.arange(len(x))[:, None] * module.frequencies.float()).cos()

    rope = Calling(rotate)
    rope.register_buffer("frequencies", 0.9 ** torch.arange(32.0))
    model = nn.Sequential(linears(1), rope)
    assert compare_modules(as_loaded(model, torch.bfloat16), model, randn(512, 32))
    assert failures(copy.deepcopy(model).bfloat16(), model, randn(512, 32)) == ["1"]


def test_one_narrow_layer_does_not_become_the_baseline():
    model = linears()
    port = copy.deepcopy(model)
    port[1].half().forward = lambda x: nn.Linear.forward(port[1], x.half()).float()
    report = compare_modules(port, model, randn(8, 32))
    assert list(report.failures) == ["1"]
    assert "differs: weight is float16, not float32" in str(report)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: x.numpy(),
        lambda x: torch.distributions.Categorical(logits=x),
        lambda x: types.SimpleNamespace(inner=[{"logits": x}]),
        lambda x: types.SimpleNamespace(loss=float(x.abs().sum())),
        lambda x: x.tolist(),
        lambda x: x.to_sparse(),
        lambda x: f"class {x.argmax()}",
    ],
)
def test_an_output_of_any_kind_is_compared(wrap):
    model = Calling(lambda m, x: wrap(m.body(x) * m.scale), body=linears(), scale=1)
    port = copy.deepcopy(model)
    assert compare_modules(port, model, randn(8, 32))
    port.scale = -100
    assert failures(port, model, randn(8, 32)) == [""]


@pytest.mark.parametrize("wrap", [lambda x: iter([x]), lambda x: lambda: x, lambda x: None])
def test_an_output_that_cannot_be_compared_is_refused(wrap):
    model = Calling(lambda m, x: wrap(m.body(x)), body=linears())
    with pytest.raises(TypeError, match="the model's output is refused"):
        compare_modules(model, model, randn(8, 32))


def test_a_part_of_the_output_that_one_side_lacks():
    model = Calling(lambda m, x: {"a": m.body(x), "b": x + 1}, body=linears())
    port = Calling(lambda m, x: {"a": m.body(x)}, body=linears())
    report = compare_modules(port, model, randn(8, 32))
    assert not report
    assert "ignore='output.b'" in str(report)
    assert compare_modules(port, model, randn(8, 32), ignore="output.b")
    assert not compare_modules(model, port, randn(8, 32))


class Experts(nn.Module):
    """Each expert is a module, and the choice never leaves this one."""

    def __init__(self):
        super().__init__()
        self.experts, self.gate = nn.ModuleList(linears(4)), nn.Linear(32, 4)
        self.gate.bias.data[3] = -100  # so that no token reaches the last

    def forward(self, x):
        shares, chosen = self.gate(x).softmax(-1).topk(2)
        total = torch.zeros_like(x)
        for number, expert in enumerate(self.experts):
            slots, rows = torch.where(number == chosen.T)
            if len(rows):
                total.index_add_(0, rows, expert(x[rows]) * shares[rows, slots, None])
        return total


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("expert", [1, 3])
def test_a_negated_expert_whether_or_not_it_is_reached(expert, dtype):
    model, x = nn.Sequential(Experts(), nn.Tanh()), randn(1024, 32)
    port = copy.deepcopy(model).to(dtype)
    report = compare_modules(port, model, x)
    assert report, report
    assert (
        report.left_out["0.experts.3.weight"] == "no input reached it, so it was compared directly"
    )
    port[0].experts[expert].weight.data.neg_()
    assert failures(port, model, x) == [f"0.experts.{expert}"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("expert", range(4))
def test_a_negated_expert_among_those_of_one_tensor(expert, dtype):
    model = language_model("mixtral", num_local_experts=4, num_hidden_layers=1)
    port = as_loaded(model, dtype)
    port.model.layers[0].mlp.experts.down_proj.data[expert].neg_()
    assert failures(port, model, tokens(1, 1)) == ["model.layers.0.mlp.experts"]


def test_a_negated_expert_whose_results_get_a_share_of_zero():
    def mix(module, x):
        shares = nn.functional.one_hot(x[:, :3].argmax(-1), 4).to(x.dtype)
        return torch.einsum("te,eio,ti->to", shares, module.experts, x)

    model = nn.Sequential(Calling(mix, experts=nn.Parameter(randn(4, 32, 32))))
    port = copy.deepcopy(model)
    port[0].experts.data[3].neg_()
    assert failures(port, model, randn(8, 32)) == ["0"]


def test_a_row_of_embeddings_that_no_token_reached():
    model = Encoder(depth=1)
    port = copy.deepcopy(model)
    port.embedding.weight.data[0] = 0
    report = compare_modules(port, model, tokens(2, 9), mask=torch.ones(2, 9, dtype=torch.bool))
    assert list(report.failures) == ["embedding"]
    assert "index 0 of axis 0, where actual is zero" in str(report)


@pytest.mark.parametrize(
    "wrong", [lambda i: i.flip(0), lambda i: i[:, :1].expand(-1, 2), lambda i: (i + 1) % 8]
)
def test_a_wrong_choice_of_experts(wrong):
    model = language_model("mixtral", num_hidden_layers=1)
    port = as_loaded(model, torch.bfloat16)
    router = port.model.layers[0].mlp.gate
    router.register_forward_hook(lambda module, args, out: (*out[:2], wrong(out[2])))
    assert failures(port, model, tokens(1, 64)) == ["model.layers.0.mlp.gate"]


def test_an_ignored_module_is_judged_through_its_container():
    model = Encoder()
    port = copy.deepcopy(model)
    bugs.lost_bias(port.layers[1].mlp[2])
    assert failures(port, model, tokens(2, 9), ignore="layers.1.mlp.2") == ["layers.1.mlp"]
    assert failures(port, model, tokens(2, 9), ignore="*.mlp") == ["layers.1"]
    assert failures(port, model, tokens(2, 9), only="layers.1") == ["layers.1.mlp.2"]
    some = compare_modules(port, model, tokens(2, 9), only=["layers.0", "head"])
    assert some
    assert some.verdict.endswith("the others were not judged, nor was the output")
    allowed = {"layers.1.mlp.2": {"baseline": None, "limits": {"snr": 0}}}
    verdict = compare_modules(port, model, tokens(2, 9), overrides=allowed).verdict
    assert verdict.startswith("PASSED")
    assert verdict.endswith("which the override of layers.1.mlp.2 may explain")


class Pooling(nn.Module):
    def __init__(self):
        super().__init__()
        self.block, self.head = Padded(), nn.Linear(32, 8)

    def forward(self, x, mask):
        return self.head(self.block(x, mask).sum(1))


class Padded(nn.Linear):
    clears_padding = True

    def __init__(self):
        super().__init__(32, 32)

    def forward(self, x, mask):
        return super().forward(x) * (mask[..., None] if self.clears_padding else 1)


def test_padding_that_differs_fails_if_it_is_used_and_is_named_otherwise():
    model, x, mask = Pooling(), randn(2, 12, 32), torch.arange(12) < torch.tensor([[12], [5]])
    port = copy.deepcopy(model)
    assert compare_modules(port, model, (x, mask), mask=mask).verdict.endswith("modules match")
    port.block.clears_padding = False
    for overrides in (None, {"head": {"limits": {"snr": 40}}}):
        assert failures(port, model, (x, mask), mask=mask, overrides=overrides) == [""]
    allowed = {"head": {"baseline": None, "limits": {"snr": 20}}}
    port.head.weight.data *= 1.001
    assert failures(port, model, (x, mask), mask=mask, overrides=allowed) == [""]
    verdict = compare_modules(port.block, model.block, (x, mask), mask=mask).verdict
    assert (
        verdict == "PASSED: 1 of 1 modules match; it differs where the mask is 0, first in (root)"
    )


def test_the_padding_of_an_encoder_hides_no_module_of_its_decoder():
    halves = {name: nn.Sequential(nn.Sequential(*linears(1))) for name in ("encoder", "decoder")}
    model = nn.Sequential(collections.OrderedDict(halves))
    port, mask = copy.deepcopy(model), torch.arange(12)[None] < 5
    port.decoder[0][0].register_forward_hook(lambda module, args, out: out * mask[..., None])
    assert failures(port, model, randn(1, 12, 32), mask=mask) == ["decoder.0.0"]


class Timed(nn.Linear):
    step_dtype = torch.float32

    def forward(self, steps):
        angles = steps.to(self.step_dtype)[:, None] * torch.exp(-torch.arange(32) / 4)
        return super().forward(angles.sin().to(self.weight.dtype))


def test_timesteps_are_not_rounded_for_a_port():
    model, steps = Timed(32, 32), torch.tensor([999.0, 981, 751, 503])
    port = copy.deepcopy(model).bfloat16()
    assert failures(port, model, steps) == []
    port.step_dtype = torch.bfloat16
    assert failures(port, model, steps) == [""]
    model = nn.Linear(4, 32)  # which cannot take them wide
    assert failures(copy.deepcopy(model).bfloat16(), model, steps) == []


@pytest.mark.parametrize("shape", [(4,), (4, 1), (4, 1, 1)])
def test_fractional_timesteps_beside_a_picture(shape):
    class Denoiser(Timed):
        def forward(self, x, steps):
            return super().forward(steps.flatten())[:, None] + x

    model, steps = Denoiser(32, 32), torch.tensor([999.3, 981.7, 751.2, 503.9]).reshape(shape)
    port = copy.deepcopy(model).bfloat16()
    assert failures(port, model, (randn(4, 9, 32), steps)) == []
    port.step_dtype = torch.bfloat16
    assert failures(port, model, (randn(4, 9, 32), steps)) == [""]


@pytest.mark.parametrize(("latest", "dtype"), [(250, torch.float32), (15, torch.bfloat16)])
def test_a_time_for_each_token(latest, dtype):
    def timed(prepare):
        def forward(m, x, times):
            return m.layer(x + (prepare(times, x)[..., None] * 5).sin().to(x.dtype))

        return Calling(forward, layer=linears(1))

    inputs = randn(3, 24, 32).to(dtype), torch.linspace(0, latest, 72).reshape(3, 24)
    reference = timed(lambda times, x: times)
    assert compare_modules(copy.deepcopy(reference).bfloat16(), reference, inputs)
    rounding = timed(lambda times, x: times.to(x.dtype).float()).bfloat16()
    assert not compare_modules(rounding, reference, inputs)


def test_a_position_that_is_kept_as_an_integer():
    class Stepping(nn.Linear):
        stride = 1

        def forward(self, x, state):
            state["offset"] += self.stride * len(x)
            return super().forward(x)

    model = Stepping(32, 32)
    port = copy.deepcopy(model)
    assert failures(port, model, (randn(4, 32), {"offset": 0})) == []
    for port.stride in (0, 2):
        assert failures(port, model, (randn(4, 32), {"offset": 0})) == [""]


def test_the_length_of_a_cache_that_is_returned():
    def shorten(module, args, output):
        output.past_key_values.layers[0].cumulative_length = 3

    model = language_model("mistral", sliding_window=4)
    port = copy.deepcopy(model)
    assert failures(port, model, tokens(2, 9), {"use_cache": True}) == []
    port.register_forward_hook(shorten)
    assert failures(port, model, tokens(2, 9), {"use_cache": True}) == [""]


def test_a_module_that_its_precision_spoils_is_not_excused_by_its_baseline():
    class Positions(nn.Linear):
        def forward(self, x):
            positions = (torch.arange(len(x)) + 1000).to(x.dtype)[:, None]
            return super().forward(x) / 4 + (positions * x[:1].abs()).sin()

    model = Positions(32, 32)
    report = compare_modules(copy.deepcopy(model).bfloat16(), model, randn(64, 32))
    assert not report
    assert "the baseline is itself" in str(report)


def test_a_choice_of_experts_must_be_a_near_tie_in_16_bits_too():
    class Router(nn.Linear):
        favour = 0

        def forward(self, x):
            scores = super().forward(x)
            scores[:, 0] += self.favour
            return scores.topk(1).indices

    model, x = nn.Sequential(Router(32, 8)), randn(64, 32)
    port = copy.deepcopy(model).bfloat16()
    assert failures(port, model, x) == []
    port[0].favour = 0.25
    assert failures(port, model, x) == ["0"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize(
    "noise",
    [
        torch.randn_like,
        lambda x: torch.empty_like(x).uniform_(),
        lambda x: torch.normal(x, 1.0),
        lambda x: torch.randn(x.shape).to(x.dtype),
        lambda x: nn.functional.dropout(x),
    ],
)
def test_noise_does_not_become_the_baseline(noise, dtype):
    sampler = Calling(lambda m, mean: m.scale * mean + 0.05 * noise(mean), scale=1)
    model = nn.Sequential(linears(1), sampler)
    port = copy.deepcopy(model).to(dtype)
    assert compare_modules(port, model, randn(64, 32))
    port[1].scale = 1.2
    assert failures(port, model, randn(64, 32)) == ["1"]


def test_a_layer_that_adds_nothing_beside_massive_activations():
    model = Encoder()
    model.embedding.weight.data[:, 3] = 3000
    model.layers[1].norm = model.layers[1].second_norm = nn.Softsign()
    port = copy.deepcopy(model).bfloat16()
    assert compare_modules(port, model, tokens(2, 40))
    port.layers[1].forward = lambda x: x
    assert failures(port, model, tokens(2, 40)) == ["layers.1"]


@pytest.mark.parametrize("attention", ["eager", "sdpa"])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_a_wrong_causal_mask_is_charged_to_its_maker(attention, dtype):
    model = language_model("llama")
    port = as_loaded(model, dtype)
    port.set_attn_implementation(attention)
    given = {
        "input_ids": tokens(2, 9),
        "attention_mask": torch.arange(9) < torch.tensor([[9], [7]]),
    }
    assert compare_modules(port, model, kwargs=given)

    original = port.model.forward
    port.model.forward = lambda **kwargs: original(
        **kwargs | {"attention_mask": one_ahead(attention, dtype)}
    )
    report = compare_modules(port, model, kwargs=given)
    assert list(report.failures) == ["model"], report
    assert "input attention_mask of model.layers.0" in str(report)


def one_ahead(attention, dtype):
    seen = torch.ones(2, 1, 9, 9).tril(1).bool()
    return (
        seen if attention == "sdpa" else ~seen * torch.tensor(torch.finfo(dtype).min, dtype=dtype)
    )


def test_padding_that_matters_after_all():
    mask = torch.arange(8) < 6
    model = nn.Sequential(linears(1), Calling(lambda m, x: x.sum(0)))
    port = copy.deepcopy(model)
    port[0].register_forward_hook(lambda module, args, output: output * mask[:, None])
    assert not compare_modules(port, model, randn(8, 32), mask=mask)


def test_a_finite_value_for_minus_infinity_in_a_result():
    model = nn.Sequential(Calling(lambda m, x: x.masked_fill(x < 0, m.fill), fill=-torch.inf))
    port = copy.deepcopy(model)
    port[0].fill = -3e38
    assert not compare_modules(port, model, randn(8, 32))


def test_a_nan_gives_one_failure():
    model = linears(4)
    port = copy.deepcopy(model)
    port[1].weight.data[0, 0] = torch.nan
    assert failures(port, model, randn(8, 32)) == ["1"]


def test_errors_that_add_up():
    model = nn.Sequential(*(Calling(lambda m, x: x * m.scale, scale=1.0) for _ in range(60)))
    model.append(linears(1))
    port = copy.deepcopy(model).half()
    for module in port[:60]:
        module.scale = 1 + 2**-10 * 0.6
    report = compare_modules(port, model, randn(64, 32))
    assert list(report.failures) == [""]
    assert "their errors add up" in str(report)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("bug", [bugs.transposed_weight, bugs.lost_bias])
def test_a_fault_in_a_folded_convolution(bug, dtype):
    model = small_resnet()
    port = models.with_folded_batch_norm(model).to(dtype)
    bug(port[1].conv2)
    assert failures(port, model, randn(2, 3, 12, 12)) == ["1.conv2"]


def test_a_batch_norm_that_was_dropped_and_not_folded():
    model = small_resnet()
    port = copy.deepcopy(model)
    port[1].bn1 = nn.Identity()
    report = compare_modules(port, model, randn(2, 3, 12, 12))
    assert list(report.failures) == ["1.bn1"]
    assert "differs: weight is missing" in str(report)


def test_two_faults_in_a_row_are_both_named():
    model = linears(4)
    port = copy.deepcopy(model)
    bugs.lost_bias(port[1])
    bugs.lost_bias(port[2])
    assert failures(port, model, randn(8, 32)) == ["1", "2"]


def with_code(model, code):
    port = copy.deepcopy(model)
    port[0].function = code
    return port


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (lambda m, x: x.argmax(-1), lambda m, x: x.cumsum(-1).argmax(-1)),
        (
            lambda m, x: x.argsort(stable=True),
            lambda m, x: (x - torch.arange(4) / 8).argsort(stable=True),
        ),
    ],
)
def test_equal_scores_must_keep_their_promised_order(right, wrong):
    model, flags = nn.Sequential(Calling(right)), torch.tensor([[0.0, 0, 1, 1]] * 3)
    assert failures(with_code(model, wrong), model, flags) == ["0"]


def into_argument(sign):
    return lambda m, x: x.mul_(sign * 2).abs()


def into_attribute(sign):
    return lambda m, x: (vars(m).update(cache=[sign * x.sin()]), x.abs())[1]


@pytest.mark.parametrize(
    ("code", "path"), [(into_argument, "args.0"), (into_attribute, "self.0.cache.0")]
)
def test_what_a_run_leaves_behind_is_judged(code, path):
    model, x = nn.Sequential(Calling(code(1))), randn(8, 32)
    assert failures(copy.deepcopy(model).half(), model, x.half()) == []
    port = with_code(model, code(-1))
    report = compare_modules(port, model, x)
    assert len(report.failures) == 1
    assert f"ignore='output.after:{path}'" in " ".join(str(report).split())
    assert failures(port, model, x, ignore=f"output.after:{path}") == []


def test_a_port_that_spoils_its_input_or_its_statistics():
    model = nn.Sequential(Calling(lambda m, x: x.sin()), nn.BatchNorm1d(32))
    spoiling = with_code(model, lambda m, x: (x.sin(), x.zero_())[0])
    assert failures(spoiling, model, randn(8, 32)) == [""]
    port = copy.deepcopy(model)
    port[1].momentum = 0.2
    assert failures(port, model, randn(8, 32)) == ["1"]


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        (lambda m, x: {3: x.sin()}, lambda m, x: {4: x.sin()}),
        (lambda m, x: ({"low": x.sin()},), lambda m, x: ({"high": x.sin()},)),
        (
            lambda m, x: torch.distributions.Normal(x, 1.0),
            lambda m, x: torch.distributions.Laplace(x, 1.0),
        ),
        (lambda m, x: (x.sin(), 1j), lambda m, x: (x.sin(), 2j)),
    ],
)
def test_the_same_values_that_mean_something_else(right, wrong):
    model, x = nn.Sequential(Calling(right)), randn(8, 32)
    assert failures(copy.deepcopy(model), model, x) == []
    assert failures(with_code(model, wrong), model, x) == [""]


def test_an_empty_batch_is_refused():
    model = linears()
    with pytest.raises(ValueError, match="nothing to compare"):
        compare_modules(copy.deepcopy(model), model, randn(0, 32))


def test_an_autocast_around_the_call_does_not_widen_the_limits():
    model = linears(1)
    port = copy.deepcopy(model)
    port[0].weight.data *= 1.01
    with torch.autocast("cpu"):
        assert failures(port, model, randn(64, 32)) == ["0"]
        honest, baseline = copy.deepcopy(model), copy.deepcopy(model)
        assert failures(honest, model, randn(64, 32), baseline=baseline) == []


def test_a_shared_module_may_take_its_inputs_in_another_order_but_not_swap_them():
    def difference(m, x):
        return m.encode(x[0]) - m.encode(x[1])

    model, x = nn.Sequential(Calling(difference, encode=linears())), randn(2, 8, 32)
    assert failures(with_code(model, lambda m, x: -difference(m, x.flip(0))), model, x) == []
    assert failures(with_code(model, lambda m, x: difference(m, x.flip(0))), model, x) == ["0"]


def rms_norm(x):
    return x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6)


def log_of_power(x):
    return x.pow(2).clamp(min=1e-10).add(1e-12).log().clamp(min=-30)


@pytest.mark.parametrize(("formula", "value"), [(rms_norm, 400), (log_of_power, 1e-4)])
def test_a_plain_half_that_leaves_the_range_of_float16_in_one_token(formula, value):
    model = nn.Sequential(Calling(lambda m, x: formula(x)), *linears(1))
    port, x = copy.deepcopy(model).half(), randn(128, 32).abs() + 0.1
    assert failures(port, model, x) == []
    x[7, 5] = value
    report = compare_modules(port, model, x)
    assert (list(report.failures), "underflows" in str(report)) == (["0"], True)
    port[0].forward = lambda x: formula(x.float()).half()
    assert failures(port, model, x) == []


def test_leaving_that_range_fails_though_the_model_cannot_run_in_bfloat16():
    def norm(_, x):
        if x.dtype == torch.bfloat16:
            raise TypeError("no kernel")
        return rms_norm(x)

    model = nn.Sequential(Calling(norm), *linears(1))
    port, x = copy.deepcopy(model).half(), randn(128, 32).abs() + 0.1
    assert failures(port, model, x) == []
    x[7, 5] = 400
    report = compare_modules(port, model, x)
    assert list(report.failures) == ["0"]
    assert "raised TypeError('no kernel')" in " ".join(str(report).split())


def test_a_step_that_is_kept_wide_must_still_be_right():
    reference = Calling(lambda _, x: (x + 1000) - 1000)
    port = Calling(lambda _, x: (1.2 * x.float()).to(x.dtype))
    assert not compare_modules(port, reference, randn(16, 32).bfloat16())
