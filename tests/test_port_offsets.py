"""Ports whose values vary by a few roundings about a large offset."""

import copy

import pytest
import torch
from torch import nn

from ports import graphs
from syclops.torch import compare_graph, compare_modules, record
from tests.test_port_weights import failures, on_an_offset
from tests.toy_models import Calling, as_loaded, language_model, randn, tokens

BLURRED = "the values of 0 vary too little for this precision"


@pytest.mark.parametrize(("offset", "is_blurred"), [(0, False), (20, False), (1000, True)])
def test_the_headline_says_where_an_offset_leaves_too_few_digits(offset, is_blurred):
    model, x = on_an_offset(offset), randn(32, 32)
    port = copy.deepcopy(model).half()
    with torch.no_grad(), record(port) as dump:
        port(x.half())
    for each in (port, dump):
        report = compare_modules(each, model, x)
        assert (report.passed, BLURRED in report.verdict) == (True, is_blurred)
    assert BLURRED not in compare_modules(copy.deepcopy(model), model, x).verdict


class Weather(nn.Module):
    """Of its four channels, only the pressure has a large offset."""

    def __init__(self, pressure_spread=2.0):
        super().__init__()
        self.register_buffer("mean", torch.tensor([1013.0, 15, 60, 5]))
        self.register_buffer("spread", torch.tensor([pressure_spread, 10, 20, 3]))

    def forward(self, x):
        return x * self.spread + self.mean


def test_one_channel_on_an_offset():
    model, x = nn.Sequential(Weather()), randn(64, 4)
    assert BLURRED in compare_modules(copy.deepcopy(model).half(), model, x).verdict
    report = compare_modules(nn.Sequential(Weather(1.9)).half(), model, x)
    assert "0.spread is not the reference's" in report.verdict


@pytest.mark.parametrize(("dtype", "spread"), [(torch.float16, 1.0), (torch.bfloat16, -2.0)])
def test_a_signal_that_is_wrong_by_less_than_a_few_roundings_of_its_offset(dtype, spread):
    model, x = nn.Sequential(Weather()), randn(256, 4)
    assert failures(copy.deepcopy(model).to(dtype), model, x) == []
    report = compare_modules(nn.Sequential(Weather(spread)).to(dtype), model, x)
    assert list(report.failures) == ["0"]
    assert "do not vary about their offset" in str(report)


@pytest.mark.parametrize("spread", [2.0, 1.5])
def test_rounded_constants_do_not_excuse_the_signal_of_one_channel(spread):
    model, port = (nn.Sequential(nn.Linear(4, 4), Weather(each)) for each in (2.0, spread))
    port[0] = model[0]
    inputs = {"input": 2 * randn(64, 4)}
    graph = graphs.with_float16_weights(graphs.to_openvino(port, inputs))
    report = compare_graph(graph, model, kwargs=inputs, runtime=graphs.FLOAT32)
    assert report.passed == (spread == 2), report


def test_one_lost_channel_among_many():
    def weather(pressure_spread):
        mean, spread = torch.zeros(69), torch.ones(69)
        mean[5], spread[5] = 1013, pressure_spread
        return nn.Sequential(Calling(lambda _, x: x * spread.to(x) + mean.to(x)))

    x = randn(256, 69).bfloat16()
    assert failures(weather(8), weather(8), x) == []
    assert failures(weather(0), weather(8), x) == ["0"]


@pytest.mark.parametrize("seed", range(4))
def test_another_formula_for_a_gate_that_is_all_but_constant_passes(seed):
    torch.manual_seed(seed)
    model = nn.Sequential(*(each for _ in range(4) for each in (nn.Linear(32, 32), nn.Sigmoid())))
    port = copy.deepcopy(model).bfloat16()
    for gate in port[1::2]:
        gate.forward = lambda x: 1 / (1 + torch.exp(-x))
    assert failures(port, model, randn(64, 32)) == []


def test_the_cosines_of_rope_are_no_cause_for_doubt():
    model = language_model("llama")
    report = compare_modules(as_loaded(model, torch.bfloat16), model, tokens(1, 48))
    assert (report.passed, "vary too little" in report.verdict) == (True, False)
