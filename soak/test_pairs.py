"""The formulas in pairs, against their bounds and the wide evaluator. -s prints the figures."""

import dataclasses
import functools
from pathlib import Path

import mpmath
import numpy as np
import pytest

import syclops
from soak.sweep import IN_FLOAT64, call
from syclops._arrays.dtypes import FLOAT64, parse_dtype
from syclops._arrays.operands import take
from syclops._skeletons.call import Call
from syclops._skeletons.map import map_to_new
from syclops._skeletons.work import Work
from syclops.functions import operations, row_operations, series

_mp = mpmath.MPContext()
_mp.prec = 200
# Each with how far its arguments go before the result is a constant, in floats and in doubles.
EXACT = {
    "exp": (_mp.exp, 110, 750),
    "long_exp": (_mp.exp, 110, 750),  # that of a softmax
    "log": (_mp.log, 2**127, 2**1023),
    "sqrt": (_mp.sqrt, 2**127, 2**1023),
    "rsqrt": (lambda x: 1 / _mp.sqrt(x), 2**127, 2**1023),
    "sin": (_mp.sin, 2**19, 2**48),
    "cos": (_mp.cos, 2**19, 2**48),
    "tanh": (_mp.tanh, 10, 20),
    "erf": (_mp.erf, 4, 6),
    "sigmoid": (lambda x: 1 / (1 + _mp.exp(-x)), 110, 750),
    "silu": (lambda x: x / (1 + _mp.exp(-x)), 110, 750),
    "hardswish": (lambda x: x * (x + 3) / 6, 3, 3),
    "gelu": (lambda x: x * _mp.ncdf(x), 15, 39),
    "gelu_tanh": (
        lambda x: x / (1 + _mp.exp(-_mp.sqrt(8 / _mp.pi) * (x + 44715 * x**3 / 10**6))),
        11,
        22,
    ),
}


def arguments(name, dtype, count, seed=0):
    """Evenly spread, ordinary, and of every size. Also near 1 and near the zeros of a sine."""
    random, info = np.random.default_rng(seed), np.finfo(dtype)
    reach = float(EXACT[name][1 + (info.bits == 64)])
    x = np.concatenate(
        [
            random.uniform(0, reach, count // 4),
            abs(random.standard_normal(count // 4)) * 2,
            2 ** random.uniform(info.minexp - info.nmant, np.log2(reach), count // 4),
            1 + random.uniform(-1, 1, count // 8) * 2.0 ** random.integers(-20, 0, count // 8),
            random.integers(1, 2**17, count // 8) * np.pi / 2,
        ]
    ).astype(dtype)
    x = x[(x > 0) & (x < reach) & (x != 1)]
    return x if name in ("log", "sqrt", "rsqrt") else x * random.choice(np.int8([-1, 1]), len(x))


def mapped(operation, x):
    source = take(x)
    return map_to_new(Call(None, source), Work(operation), {"x": source}, x.shape)


@functools.cache
def part_of(name, real, part):
    usual = operations.unary(operations.Function[name.removeprefix("long_").upper()], real, real)
    longer = series.defines(real, "LONG_EXP") if name == "long_exp" else {}
    file = str(Path(__file__).with_name("formula_parts.cl"))
    return dataclasses.replace(usual, file=file, defines={**usual.defines, **longer, "PART": part})


def parts(name, x, count=4):
    return [mapped(part_of(name, parse_dtype(x.dtype), part), x) for part in range(count)]


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", EXACT)
def test_each_formula_keeps_its_bound(name, dtype):
    x, worst = arguments(name, dtype, 200_000), 0
    for value, high, low, power, bound in zip(x.tolist(), *(p.tolist() for p in parts(name, x))):
        if bound == bound:  # or else it is left to the wide evaluator
            got = _mp.ldexp(_mp.mpf(high) + low, int(power))
            worst = max(worst, abs(got / EXACT[name][0](_mp.mpf(value)) - 1) / bound)
    print(f"{name}, {dtype}: {float(worst):.0%} of its bound")
    assert worst < 1


@pytest.mark.parametrize("name", IN_FLOAT64)
def test_float64_has_the_wide_evaluators_bits(name):
    """On two million inputs, and on the thousandth of 2^27 that lie nearest a tie."""
    chosen = [arguments(name, "float64", 2_000_000)]
    for seed in range(1, 33):
        x = arguments(name, "float64", 1 << 22, seed)
        high, low = parts(name, x, 2)
        rounded = high + low
        from_a_tie = abs(abs((high - rounded + low) / np.spacing(rounded)) - 0.5)
        chosen.append(x[from_a_tie < 0.0005])
    x = np.concatenate(chosen)
    usual = operations.unary(operations.Function[name.upper()], FLOAT64, FLOAT64)
    wide = dataclasses.replace(usual, defines={**usual.defines, "PATH": operations.Path.NONE})
    assert not x[call(syclops, name, x).view("u8") != mapped(wide, x).view("u8")].size


def row_calls(name, dtype, size):
    random = np.random.default_rng(1)
    for length in (2, 7, 77, 1000, 5000):
        for scale, offset in ((1e-3, 0), (1, 0), (1, 100), (12, 0), (100, 0)):
            x = (random.standard_normal((size // length, length)) * scale + offset).astype(dtype)
            extras = {"layer_norm": 2, "rms_norm": 1}.get(name, 0)
            operands = [x, *random.standard_normal((extras, length)).astype(dtype)]
            yield functools.partial(getattr(syclops, name), *operands)


ROW_FUNCTIONS = "softmax", "log_softmax", "logsumexp", "layer_norm", "rms_norm"


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ROW_FUNCTIONS)
def test_rows_have_the_wide_evaluators_bits(name, dtype, monkeypatch):
    family = "norm" if "norm" in name else "softmax"
    usual = getattr(row_operations, family)
    for run in row_calls(name, dtype, 200_000):
        with monkeypatch.context() as patch:
            patch.setattr(row_operations, family, lambda *a: usual(*a)._replace(formulas=[]))
            wanted = run()
        assert run().tobytes() == wanted.tobytes()


@pytest.mark.parametrize("name", ROW_FUNCTIONS)
def test_rows_have_the_same_bits_without_float64(name, monkeypatch):
    """Of these 200 million results, a thousand or so lie within the error of a pair of floats."""
    for run in row_calls(name, "float32", 1 << 23):
        with monkeypatch.context() as patch:
            patch.setenv("SYCLOPS_SIMULATE", "gpu-no-fp64")
            got = run()
        assert got.tobytes() == run().tobytes()
