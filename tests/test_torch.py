"""Recording a model, and charging an error to the module that made it."""

import copy
import json
import pickle
from collections import OrderedDict

import pytest
import torch
from torch import nn

import syclops
from ports import bugs, models
from syclops.comparison.render.pictures import Grid
from syclops.files import load
from syclops.torch import compare_modules, record
from tests.toy_models import Calling, linears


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
    assert "index 7 of axis 1, where actual is zero" in str(report)


def test_a_wrong_input_is_charged_to_the_container():
    model = nn.Sequential(Model(), nn.Tanh())
    port = copy.deepcopy(model)
    port[0].scale = 0.25
    report = compare_modules(port, model, inputs())
    assert list(report.failures) == ["0"]
    assert str(report).splitlines()[-4:] == [
        "first failure: 0 (input 0 of 0.first@1)",
        "diagnosis: actual is expected times 0.5",
        "differs: scale is 0.25, not 0.5",
        f"source: {__file__}:{Model.forward.__code__.co_firstlineno}",
    ]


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


@pytest.mark.parametrize("faults", [0, 1, 200])
def test_the_text_fits_a_screen(faults):
    names = [f"a_module_with_a_name_that_goes_on_{'and_on_' * 8}{number}" for number in range(200)]
    model = nn.Sequential(OrderedDict(zip(names, linears(200, 8))))
    model.add_module("last", Calling(lambda m, x: x, **dict(zip(names, linears(200, 8)))))
    port = copy.deepcopy(model)
    for layer in port[200 - faults : 200]:
        for number in range(20):
            setattr(layer, f"setting_{number}", "x" * 200)
            setattr(model[199 - faults + 1], f"setting_{number}", number)
        bugs.lost_bias(layer)
    report = compare_modules(port, model, inputs())
    lines = str(report).splitlines()
    assert len(report.failures) == faults
    assert len(lines) <= 60
    assert max(map(len, lines)) <= 100
    assert not faults or lines[-1].startswith("source: ")
    assert not faults or "differs: bias: it is all zeros" in lines
    assert len(report.lines(every_row=True)) > 200


def test_a_report_as_a_page_a_pickle_and_json(tmp_path):
    model = nn.Sequential(nn.Conv2d(3, 40, 3, padding=1), nn.ReLU())
    port = copy.deepcopy(model)
    port[0].padding_mode = "<replicate>"
    port[0].forward = lambda x: model[0](x) + 1
    report = compare_modules(port, model, torch.ones(2, 3, 9, 12))
    report.write_html(tmp_path / "page.html")
    assert "padding_mode is &#x27;&lt;replicate&gt;" in (tmp_path / "page.html").read_text()
    assert str(pickle.loads(pickle.dumps(report))) == str(report)
    assert (
        "baseline: the reference in float32" in json.loads(json.dumps(report.to_dict()))["remarks"]
    )


@pytest.mark.parametrize(
    ("shape", "axes"),
    [((2, 64, 9, 12), (2, 3, 1)), ((2, 9, 9, 64), (1, 2, 3)), ((3, 20, 384), (1, 2, 2))],
)
def test_a_page_shows_height_and_width_and_channels(shape, axes):
    grid = Grid.of(shape)
    assert (grid.rows, grid.columns, grid.channel_axis) == axes


def test_bad_arguments():
    model = Model()
    for arguments, options, error, words in [
        ((None, model), {}, TypeError, "go to compare_graph"),
        ((model, {}), {}, TypeError, "expected_model must be"),
        (({0: inputs()}, model), {}, TypeError, "names of modules"),
        ((model, model), {"baseline": "Auto"}, TypeError, "baseline must be"),
        ((model, Model()), {"baseline": model}, ValueError, "its own baseline"),
        ((model, model), {"only": "frist"}, ValueError, "matches none"),
        ((model, model), {"ignore": "*"}, ValueError, "leave no modules"),
    ]:
        with pytest.raises(error, match=words):
            compare_modules(*arguments, inputs(), **options)


def test_import_syclops_loads_no_torch(python):
    assert python("-c", "import sys, syclops; sys.exit('torch' in sys.modules)").returncode == 0
