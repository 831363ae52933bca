"""Ports with a threshold, a rounding or a wrap, where 16 bits put some values on the wrong side."""

import pytest
import torch
from torch import nn

from syclops.torch import compare_modules
from tests.toy_models import Calling, randn

in_16_bits = pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])


def fused(layer, x):
    return nn.functional.linear(x, layer.weight, layer.bias)


def in_parts(layer, x):
    """It rounds otherwise than the baseline does, and more often."""
    parts = zip(x.split(8, 1), layer.weight.T.split(8))
    return sum(left @ right for left, right in parts) + layer.bias


def ending_in(function, linear=fused):
    torch.manual_seed(0)
    return Calling(lambda m, x: function(linear(m.layer, x)), layer=nn.Linear(32, 32))


@in_16_bits
def test_a_few_angles_that_wrap_do_not_excuse_the_others(dtype):
    def heading(offset):
        torch.manual_seed(0)
        return Calling(lambda m, x: (m.layer(x) * 300) % 360 + offset, layer=nn.Linear(32, 32))

    x = randn(256, 32)
    assert compare_modules(heading(0).to(dtype), heading(0), x)
    assert not compare_modules(heading(10).to(dtype), heading(0), x)


def above(threshold):
    return lambda y: y.sigmoid() * (y.sigmoid() > threshold)


FUNCTIONS = {
    "fmod": (lambda y: (y * 300 + 450) % 360, lambda y: (y * 300 + 450).fmod(360)),
    "clipped": (lambda y: (y * 7.3).round(), lambda y: (y * 7.3).round().clamp(-11, 10)),
    "threshold": (above(0.6), above(0.64)),
}


@in_16_bits
@pytest.mark.parametrize("name", FUNCTIONS)
def test_values_that_no_rounding_moves_must_not_jump(name, dtype):
    right, wrong = FUNCTIONS[name]
    x = randn(1024, 32)
    assert compare_modules(ending_in(right, in_parts).to(dtype), ending_in(right), x)
    report = compare_modules(ending_in(wrong).to(dtype), ending_in(right), x)
    assert not report
    if (name, dtype) == ("clipped", torch.bfloat16):  # it is within every limit on ratios
        assert "no rounding moves" in " ".join(str(report).split())


@in_16_bits
@pytest.mark.parametrize("factor", [0, -1, 2])
def test_a_small_output_beside_large_ones_in_a_batch_of_one(factor, dtype):
    def weather(factor, linear=fused):
        units = [1000, 15, 0.001 * factor]
        return ending_in(lambda y: y[:, :3].sigmoid() * y.new_tensor(units), linear)

    x = randn(1, 32)
    assert compare_modules(weather(1, in_parts).to(dtype), weather(1), x)
    report = compare_modules(weather(factor).to(dtype), weather(1), x)
    assert not report
    assert "judged alone" in " ".join(str(report).split())


def test_a_value_that_cancels_may_be_far_off():
    for seed in range(40):
        x = torch.randn(2, 32, generator=torch.Generator().manual_seed(seed))
        assert compare_modules(ending_in(abs, in_parts).bfloat16(), ending_in(abs), x)


def refusing_nudges(y):
    if not torch.equal(y + y, 2 * y):
        raise ValueError("the halves differ")
    return y


@pytest.mark.parametrize("name", ["clipped", "small"])
def test_a_model_that_refuses_other_roundings_gets_no_pass_by_that(name):
    def weather(rain):
        return lambda y: y[:1, :3].sigmoid() * y.new_tensor([1000, 15, rain])

    def model(function):
        return ending_in(lambda y: function(refusing_nudges(y)))

    right, wrong = FUNCTIONS.get(name, (weather(0.001), weather(0.002)))
    x = randn(1024, 32)
    assert compare_modules(model(right).bfloat16(), model(right), x)
    report = compare_modules(model(wrong).bfloat16(), model(right), x)
    assert not report
    assert "raised ValueError('the halves differ')" in " ".join(str(report).split())
