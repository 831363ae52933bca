"""Recording a model, and charging an error to the module that made it."""

import copy

import pytest
import torch
from torch import nn

import syclops
from ports import bugs, models
from syclops.files import load
from syclops.torch import compare_modules, record


class Pairs(nn.Module):
    def forward(self, x):
        return {"low": x.clamp(max=0), "both": (x + 1, None)}


class Model(nn.Module):
    scale = 0.5

    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.first, self.shared, self.norm = nn.Linear(8, 8), nn.Linear(8, 8), nn.BatchNorm1d(8)
        self.act, self.pairs = nn.ReLU(inplace=True), Pairs()

    def forward(self, x):
        x = self.first(x.mul_(2))
        self.act(x)
        parts = self.pairs(self.norm(self.shared(self.shared(x))))
        return self.first(parts["low"] * self.scale) + parts["both"][0]


def inputs():
    return torch.randn(16, 8, generator=torch.Generator().manual_seed(1))


def test_record_keeps_copies_in_order(tmp_path):
    model = Model()
    with record(model) as outputs:
        model(inputs())
    model(inputs())
    assert list(outputs) == ["first", "act", "shared", "shared@1", "norm", "pairs", "first@1", ""]
    assert outputs["first"].min() < 0 == outputs["act"].min()
    torch.save(outputs, tmp_path / "run.pt")
    assert "pairs.both.0" in load(tmp_path / "run.pt")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_the_faulty_module_alone_fails(dtype):
    model = Model()
    port = copy.deepcopy(model).to(dtype)
    assert compare_modules(port, model, inputs())
    bugs.zeroed_last_column(port.shared)
    report = compare_modules(port, model, inputs())
    assert list(report.failures) == ["shared"]
    assert "index 7 of axis 1, where actual is zero" in str(report).splitlines()[-1]
    assert compare_modules(port, model, inputs(), ignore="shared")


def test_a_wrong_input_is_charged_to_the_container():
    model = nn.Sequential(Model(), nn.Tanh())
    port = copy.deepcopy(model)
    port[0].scale = 0.25
    report = compare_modules(port, model, inputs())
    assert list(report.failures) == ["0"]
    assert str(report).endswith("0 (input 0 of 0.first@1)\ndiagnosis: actual is expected times 0.5")


def test_a_module_without_a_namesake_is_checked_through_its_container():
    model = Model()
    port = copy.deepcopy(model)
    port.first = nn.Sequential(port.first)
    report = compare_modules(port, model, inputs())
    assert (report.passed, list(report.left_out)) == (True, ["first.0"])
    bugs.lost_bias(port.first[0])
    assert compare_modules(port, model, inputs()).first_failure == "first"


@pytest.mark.parametrize("fails", [False, True])
def test_nothing_is_changed(fails):
    model, port, x = Model(), Model(), inputs()
    if fails:
        port.pairs.forward = lambda x: 1 / 0
        with pytest.raises(ZeroDivisionError):
            compare_modules(port, model, x)
    else:
        compare_modules(port, model, x)
    assert torch.equal(x, inputs())
    for used in (model, port):
        syclops.assert_close(used.state_dict(), Model().state_dict(), atol=0, check_dtype=True)
        assert not any(m._forward_hooks or m._forward_pre_hooks for m in used.modules())


def test_a_transformer_with_a_cache_and_other_attention_code():
    model, given = models.tiny_gpt2()
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            parameter += 0.1 * name.endswith("bias")
        cache = model(given["input_ids"][:, :4]).cache
    given = {"input_ids": given["input_ids"][:, 4:], "cache": cache}
    assert compare_modules(models.ported(model, torch.float32, "sdpa"), model, kwargs=given)
    for bug, site in bugs.gpt2_sites(1).items():
        port = models.ported(model, torch.float32, "sdpa")
        bug(port.get_submodule(site))
        assert list(compare_modules(port, model, kwargs=given).failures) == [site]
    assert cache.get_seq_length() == 4


def test_import_syclops_loads_no_torch(python):
    assert python("-c", "import sys, syclops; sys.exit('torch' in sys.modules)").returncode == 0
