"""What a report says of a port that raises, is traced, or changes its weights or inputs."""

import copy

import pytest
import torch
import transformers
from torch import nn

from ports import bugs
from syclops.torch import compare_modules
from tests.toy_models import (
    Calling,
    linears,
    randn,
)


def test_a_port_that_raises_brings_its_report():
    model = linears(4)
    port = copy.deepcopy(model)
    bugs.lost_bias(port[0])
    port[2] = nn.Linear(32, 31)
    with pytest.raises(RuntimeError, match="shapes cannot be multiplied") as raised:
        compare_modules(port, model, randn(8, 32))
    report = raised.value.report
    assert [bool(report[name]) for name in report] == [False, True, False]
    assert "the port raised RuntimeError in 3" in raised.value.__notes__[0]


def test_a_report_up_to_an_exception_never_passes():
    model = linears()
    port = copy.deepcopy(model)
    port[2].forward = lambda x: 1 / 0
    with pytest.raises(ZeroDivisionError) as raised:
        compare_modules(port, model, randn(8, 32))
    assert raised.value.report.verdict == "INCOMPLETE: 0 of 2 modules differ"


def test_values_of_the_port_that_stop_the_reference():
    picker = Calling(lambda m, x: x.argmax(-1) + m.offset, offset=0)
    model = nn.Sequential(picker, nn.Embedding(32, 8))
    port = nn.Sequential(copy.deepcopy(picker), nn.Embedding(200, 8))
    port[0].offset = 100
    report = compare_modules(port, model, randn(8, 32))
    assert (report.passed, report.first_failure) == (False, "0")


@pytest.mark.parametrize("in_place", [True, False])
def test_the_headline_names_a_weight_that_the_port_changes(in_place):
    def double_the_weight(module, args, output):
        module.weight.data = module.weight.data.mul_(2) if in_place else module.weight * 2

    model = linears()
    port = copy.deepcopy(model)
    port[0].register_forward_hook(double_the_weight)
    assert "the port changes 0.weight" in compare_modules(port, model, randn(8, 32)).verdict
    assert torch.equal(port[0].weight, model[0].weight)


def test_the_headline_says_if_rounding_the_inputs_spoils_the_output():
    model, x = nn.Sequential(nn.LayerNorm(32), nn.Linear(32, 32)), randn(8, 32)
    port = copy.deepcopy(model).bfloat16()
    assert compare_modules(port, model, x).verdict.endswith("modules match")
    assert "rounding the inputs" in compare_modules(port, model, 100 + x).verdict
    assert "changes the output by 2%" in compare_modules(port, model, 12 + x).verdict


def test_the_headline_says_if_rounding_the_inputs_changes_a_shape():
    class Above(nn.Module):
        def forward(self, x):
            return x[x > 100]

    model, x = nn.Sequential(nn.Linear(1, 1), Above()), torch.tensor([[100.1], [200], [0.5]])
    model[0].weight.data[:], model[0].bias.data[:] = 1, 0
    verdict = compare_modules(copy.deepcopy(model).bfloat16(), model, x).verdict
    assert "changes the output altogether" in verdict


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_traced_port_gets_a_report():
    model, x = linears(), randn(8, 32)
    port = copy.deepcopy(model)
    port[0].bias.data.zero_()
    assert not compare_modules(torch.jit.trace(port, x), model, x)


def test_the_headline_names_a_module_that_is_called_another_number_of_times():
    def in_chunks(count):
        return Calling(lambda m, x: torch.cat([*map(m.layer, x.chunk(count))]), layer=linears(1)[0])

    verdict = compare_modules(in_chunks(2), in_chunks(1), randn(8, 32)).verdict
    assert verdict.startswith("PASSED")
    assert "layer is called another number of times" in verdict


class Residual(nn.Sequential):
    def forward(self, x):
        return x + 0.002 * super().forward(x)


def test_the_headline_names_a_block_that_adds_too_little_to_be_missed():
    def first_blocks(count):
        torch.manual_seed(0)
        blocks = nn.ModuleList(Residual(nn.Linear(32, 32), nn.Linear(32, 32)) for _ in range(3))
        return Calling(lambda m, x: nn.Sequential(*m.blocks[:count])(x), blocks=blocks)

    model, x = first_blocks(3), randn(8, 32)
    assert "nothing of" not in compare_modules(first_blocks(3).bfloat16(), model, x).verdict
    shorter = first_blocks(2).bfloat16()
    assert "nothing of blocks.2 was seen" in compare_modules(shorter, model, x).verdict
    del shorter.blocks[2]
    assert "nothing of blocks.2 was seen" in compare_modules(shorter, model, x).verdict
    assert "nothing of" not in compare_modules(shorter, model, x, ignore="blocks.2").verdict


def test_the_headline_says_if_the_precision_cannot_tell_a_ranking():
    def ranking(skipped, spread):
        return Calling(lambda m, x: (1 + spread * x).topk(5 + skipped).indices[:, skipped:])

    x = randn(64, 200)
    verdict = compare_modules(ranking(1, 0.01), ranking(0, 0.01), x.bfloat16()).verdict
    assert "topk in (root) mostly picks others of near-equal scores" in verdict
    assert "picks others" not in compare_modules(ranking(0, 8), ranking(0, 8), x.bfloat16()).verdict


def test_the_headline_is_silent_on_how_experts_are_run():
    sizes = {"hidden_size": 32, "moe_intermediate_size": 16, "vocab_size": 50}
    config = transformers.Qwen3MoeConfig(
        **sizes, num_hidden_layers=1, num_attention_heads=4, num_experts=8, num_experts_per_tok=2
    )
    model = transformers.Qwen3MoeModel(config).eval()
    report = compare_modules(copy.deepcopy(model), model, torch.arange(16)[None])
    assert report.verdict.endswith("modules match")
    assert "another number of times" in report.left_out["layers.0.mlp.experts.act_fn"]
