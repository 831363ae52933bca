"""Weights that differ from the reference's, though the results do not show it."""

import copy

import pytest
import torch
from torch import nn

from ports import graphs
from syclops.torch import compare_graph, compare_modules
from tests.toy_models import Calling, randn


class OwnLinear(nn.Module):
    def __init__(self, linear, is_transposed=False):
        super().__init__()
        weight = linear.weight.detach()
        self.weight = nn.Parameter((weight.T if is_transposed else weight).clone())
        self.bias, self.is_transposed = copy.deepcopy(linear.bias), is_transposed

    def forward(self, x):
        return torch.addmm(self.bias, x, self.weight if self.is_transposed else self.weight.T)


def on_an_offset(offset=1000):
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(32, 32)).eval()
    model[0].bias.data += offset
    return model


def failures(*args, **options):
    return list(compare_modules(*args, **options).failures)


DAMAGES = {
    "all zeros": lambda weight: weight.zero_(),
    "a zeroed row": lambda weight: weight[5].zero_(),
    "a negated column": lambda weight: weight[:, 5].neg_(),
}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("has_own_code", [False, True])
@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_weight_beside_a_large_bias(damage, has_own_code, dtype):
    model, x = on_an_offset(), randn(32, 32)
    port = nn.Sequential(OwnLinear(model[0])) if has_own_code else copy.deepcopy(model)
    assert failures(port.to(dtype), model, x) == []
    DAMAGES[damage](port[0].weight.data)
    report = compare_modules(port, model, x)
    assert (list(report.failures), "differs: weight" in str(report)) == (["0"], True)
    assert report.verdict == "FAILED: 1 of 2 modules differ"


def test_a_transposed_weight_is_a_fault_only_under_the_same_code():
    model, x = on_an_offset(), randn(32, 32)
    port = copy.deepcopy(model).bfloat16()
    port[0].weight.data = port[0].weight.data.T.contiguous()
    assert failures(port, model, x) == ["0"]
    report = compare_modules(nn.Sequential(OwnLinear(model[0], True)).bfloat16(), model, x)
    assert (report.passed, "is not the reference's" in report.verdict) == (True, False)


def test_wrong_weights_for_a_channel_that_is_dead_on_this_input():
    model = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 32))
    model[0].bias.data[3] = -20
    port, x = copy.deepcopy(model), randn(32, 32)
    port[2].weight.data[:, 3] = 9
    assert failures(port, model, x) == ["2"]
    assert failures(port, model, x, ignore="2") == []
    assert failures(port, model, x, overrides={"2": {"baseline": None, "atol": 1e-4}}) == []
    assert failures(port, model, x, baseline=None, limits={"snr": 60}) == []


def test_a_subclass_without_code_of_its_own_is_as_plain():
    class Renamed(nn.Linear):
        pass

    model, x = nn.Sequential(Renamed(32, 32)), randn(8, 32) * (torch.arange(32) < 16)
    port = copy.deepcopy(model)
    port[0].weight.data[:, 16:] = 0
    assert failures(port, model, x) == ["0"]


def test_dead_rows_that_float16_has_flushed_pass():
    model = on_an_offset(0)
    model[0].weight.data[:4] *= 1e-7
    assert failures(copy.deepcopy(model).half().bfloat16(), model, randn(32, 32)) == []


def test_a_lost_bias_that_is_as_small_as_the_roundings():
    model = nn.Sequential(nn.Linear(32, 32))
    model[0].bias.data /= 100
    port = copy.deepcopy(model).bfloat16()
    port[0].bias.data.zero_()
    assert failures(port, model, randn(32, 32)) == ["0"]


def test_a_damaged_weight_of_a_graph():
    model, inputs = on_an_offset(), {"input": randn(32, 32)}
    port, narrow = copy.deepcopy(model).half(), {"input": inputs["input"].half()}
    assert compare_graph(graphs.to_onnx(port, narrow), model, kwargs=inputs)
    port[0].weight.data[5] = 0
    report = compare_graph(graphs.to_onnx(port, narrow), model, kwargs=inputs)
    assert "first failure: 0 (weight, compared directly)" in str(report)


def test_weights_that_may_make_up_for_each_other_pass_and_are_named():
    model = nn.Sequential(nn.LSTM(32, 32))
    port = copy.deepcopy(model)
    assert compare_modules(port, model, randn(8, 32)).verdict == "PASSED: 2 of 2 modules match"
    port[0].bias_ih_l0.data += port[0].bias_hh_l0.data
    port[0].bias_hh_l0.data.zero_()
    report = compare_modules(port, model, randn(8, 32))
    assert report, report
    assert report.verdict.endswith("; 0.bias_ih_l0 is not the reference's, so try other inputs too")
    assert "0.bias_hh_l0" in report.left_out


def test_weights_that_the_code_normalises_may_be_stored_so():
    def cosines(module, x):
        return x @ nn.functional.normalize(module.weight).T

    model = nn.Sequential(Calling(cosines, weight=nn.Parameter(randn(16, 32))))
    port = copy.deepcopy(model)
    port[0].weight.data = nn.functional.normalize(port[0].weight.data)
    assert failures(port, model, randn(8, 32)) == []


def test_a_dropped_bias_of_the_keys_changes_nothing():
    model = Calling(lambda m, x: m.inner(x, x, x)[0], inner=nn.MultiheadAttention(32, 2)).eval()
    model.inner.in_proj_bias.data = randn(96)
    port = copy.deepcopy(model)
    port.inner.in_proj_bias.data[32:64] = 0
    assert failures(port, model, randn(8, 2, 32)) == []


def test_a_scale_that_has_moved_to_the_next_layer_passes():
    model = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.Linear(32, 32))
    port = copy.deepcopy(model)
    port[0].weight.data *= 2
    port[0].bias.data *= 2
    port[2].weight.data /= 2
    assert failures(port, model, randn(8, 32), ignore=["0", "1"]) == []


def test_a_norm_that_stores_its_weight_less_one_passes():
    def norm(module, x):
        return nn.functional.rms_norm(x, [32], 1 + module.weight, 1e-6)

    port = nn.Sequential(Calling(norm, weight=nn.Parameter(torch.zeros(32))))
    assert failures(port, nn.Sequential(nn.RMSNorm(32, 1e-6)), randn(8, 32)) == []
