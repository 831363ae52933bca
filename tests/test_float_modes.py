"""Flushing subnormals, or rounding one way, changes no answer."""

import contextlib
import ctypes
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import host_ref
import syclops
from host_ref._rounding import convert
from syclops._arrays import rounding
from syclops._arrays.dtypes import ALL, FLOATS
from syclops.checking.inputs.samples import edge_values, ordinary

LIBM = ctypes.CDLL("libm.so.6")
TINY, TINIER = np.uint32([3, 0]).view("f4"), np.uint64([3, 0]).view("f8")
ZERO, X, Y = np.float32([0, 0]), ordinary("float32", 70_000), ordinary("float32", 70_000, 1)
SMALL = 1.5e-323


@contextlib.contextmanager
def mode(name):
    torch.set_flush_denormal(name == "flush")
    LIBM.fesetround({"down": 0x400, "up": 0x800, "zero": 0xC00}.get(name, 0))
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        LIBM.fesetround(0)


def answers():
    comparisons = [
        syclops.compare(TINY, ZERO, limits={"max_abs_diff": 0}),
        syclops.compare(ZERO + 1, TINY, quantiles=[0.3]),
        syclops.compare(TINIER, [0.0, SMALL], limits={"l2": SMALL, "p99_abs_diff": 0}),
        syclops.compare(TINIER, [0.0, 0.0], atol=SMALL),
        syclops.compare(X, Y, rtol=0.1, quantiles=[0.3]),
    ]
    arrays = [
        syclops.ExactSum().add(TINY).result("float32"),
        syclops.ExactSum().add([0.1, 0.2, SMALL]).result("float16"),
        syclops.abs_diff(ZERO, 2.0**-140),
        syclops.abs_diff(X, Y),
        syclops.sum([TINY[0], SMALL]),
        syclops.norm(X),
        syclops.asarray(TINY.view("u2").view("bfloat16")).asnumpy(),
        host_ref.sum(TINY),
    ]
    texts = [(str(c), c.to_dict(), c.rmse, c.cosine, c.max_rel_diff) for c in comparisons]
    return texts, [array.tobytes() for array in arrays]


@pytest.mark.parametrize("name", ["flush", "up", "down", "zero"])
def test_no_answer_changes(name):
    usual = answers()
    with mode(name):
        found = answers()
    assert found == usual
    assert [text[1]["passed"] for text in found[0]] == [False, False, False, True, False]


def test_the_callers_mode_is_left_as_it_was():
    with mode("up"):
        syclops.compare([1.0], [2.0])
        assert LIBM.fegetround() == 0x800


def test_a_process_that_starts_in_another_mode(python):
    code = """
import ctypes, numpy as np, syclops
x = np.random.default_rng(0).standard_normal(10**6).astype("f4")
expected = np.abs(x - x[::-1] / 3), x[::-1] / 3
ctypes.CDLL("libm.so.6").fesetround(0x800)
print(np.array_equal(syclops.abs_diff(x, expected[1]), expected[0]))
"""
    assert json.loads(python("-c", code).stdout.lower())


@given(value=st.fractions(), power=st.integers(-1100, 1100), dtype=st.sampled_from(FLOATS))
def test_rounding_in_integers(value, power, dtype):
    value *= Fraction(2) ** (power * dtype.top_exponent // 1024)
    found = rounding.decode(rounding.round_to_bits(value, dtype), dtype)
    assert repr(found) == repr(convert(value, dtype.numpy, "nearest", "infinity"))


@pytest.mark.parametrize("dtype", ALL, ids=str)
def test_decoding_in_integers(dtype):
    values = edge_values(dtype.name)
    decoded = [rounding.decode(bits, dtype) for bits in values.view(f"u{dtype.size}").tolist()]
    assert repr(decoded) == repr(host_ref._dtypes.numbers(values))


def test_threads_share_an_exact_sum():
    total, piece = syclops.ExactSum(), syclops.ExactSum().add(np.ones(3))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: [total.merge(piece) for _ in range(30_000)], range(4)))
    assert pickle.loads(pickle.dumps(total)).result() == 360_000
