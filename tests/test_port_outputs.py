"""Faults that are no larger than their own module's roundings, and add up or grow after it."""

import copy

import pytest
import torch
from torch import nn

from syclops.torch import compare_modules
from tests.toy_models import Calling, randn


class Sampler(nn.Module):
    def __init__(self, steps, has_wide_state, shares_its_network=True):
        super().__init__()
        torch.manual_seed(0)
        self.steps, self.step_size, self.has_wide_state = steps, 1 / steps, has_wide_state
        count = 1 if shares_its_network else steps
        network = nn.Linear(16, 16)
        self.networks = nn.ModuleList(copy.deepcopy(network) for _ in range(count))

    def forward(self, x):
        state = x.to(torch.promote_types(x.dtype, torch.float32)) if self.has_wide_state else x
        for step in range(self.steps):
            network = self.networks[step % len(self.networks)]
            state = state + self.step_size * network(state.to(x.dtype))
        return state.to(x.dtype)


@pytest.mark.parametrize("shares_its_network", [True, False])
def test_a_wrong_step_size_adds_up(shares_its_network):
    model, x = Sampler(50, True, shares_its_network), randn(8, 16)
    port = copy.deepcopy(model).bfloat16()
    assert compare_modules(port, model, x).verdict.endswith("modules match")
    port.step_size *= 0.8
    report = compare_modules(port, model, x)
    assert (list(report.failures), "their errors add up" in str(report)) == ([""], True)


def test_the_headline_says_if_the_steps_are_lost_in_rounding():
    model = Sampler(200, has_wide_state=False)
    report = compare_modules(copy.deepcopy(model).bfloat16(), model, randn(8, 16))
    assert (report.passed, "off from end to end" in report.verdict) == (True, True)


def test_a_floor_that_a_logarithm_magnifies():
    def model(floor):
        gate = Calling(lambda _, x: x.sigmoid().clamp(min=floor))
        return nn.Sequential(gate, Calling(lambda _, x: x.log()))

    x = (6 * randn(64, 32)).bfloat16()
    assert compare_modules(model(0), model(0), x)
    assert list(compare_modules(model(1e-4), model(0), x).failures) == [""]


def test_a_few_infinities_in_the_output():
    def model(dtype):
        gate = Calling(lambda _, x: x.sigmoid().to(dtype or x.dtype).to(x.dtype))
        return nn.Sequential(gate, Calling(lambda _, x: x.log()))

    x = randn(512, 512).bfloat16()
    x[3, 5] = -30
    assert compare_modules(model(None), model(None), x)
    assert list(compare_modules(model(torch.float16), model(None), x).failures) == [""]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_result_that_is_too_large_for_float16(sign):
    model = nn.Sequential(nn.Linear(32, 4), Calling(lambda _, x: sign * (x / 2 + 12.5).exp()))
    port, x = copy.deepcopy(model).half(), randn(64, 32)
    report = compare_modules(port, model, x)
    assert (list(report.failures), "too large for float16" in str(report)) == (["1"], True)
    assert not compare_modules({"output": port(x.half()).detach()}, model, x)
    assert compare_modules(copy.deepcopy(model).bfloat16(), model, x)


def test_some_results_that_are_too_far_below_zero_for_float16():
    model = nn.Sequential(nn.Linear(32, 16), Calling(lambda _, x: -((300 * x) ** 2)))
    assert not compare_modules(copy.deepcopy(model).half(), model, randn(32, 32))


@pytest.mark.parametrize("fill", [-1e5, -1e9])
def test_a_fill_that_becomes_an_infinity_in_float16_passes(fill):
    blocking = fill * (torch.arange(32) > 20)
    model = nn.Sequential(nn.Linear(32, 32), Calling(lambda _, x: x + blocking.to(x.dtype)))
    assert compare_modules(copy.deepcopy(model).half(), model, randn(8, 32))


def test_the_headline_names_a_module_that_passes_far_off():
    def scaling(factor):
        return Calling(lambda _, x: x * factor)

    def verdict(factor):
        x = randn(64, 32).bfloat16()
        return compare_modules(scaling(factor), scaling(1), x, baseline=scaling(1.03)).verdict

    assert verdict(1.03) == "PASSED: 1 of 1 modules match"
    assert verdict(1.09).startswith("PASSED: 1 of 1 modules match; (root) is 9% off, perhaps by")


@pytest.mark.parametrize(("factor", "passes"), [(1.1, True), (1.2, False)])
def test_a_baseline_that_is_far_off_excuses_only_twice_its_error(factor, passes):
    port, reference, baseline = (Calling(lambda m, x: x * m.by, by=by) for by in (factor, 1, 1.06))
    x = randn(64, 32).bfloat16()
    assert compare_modules(port, reference, x, baseline=baseline).passed == passes
