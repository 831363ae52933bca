"""var and std, and sums over prefixes, segments and groups."""

import math
from math import inf, nan

import dask.array as da
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import host_ref
import syclops
import syclops.dask
from syclops._skeletons import scatter
from syclops.checking.inputs.samples import finite_bits, mask, ordinary
from tests.shared import DTYPES, FULL, LENGTHS, LINE_SHAPES, each_pair, laid_out, same, shapes

SOME_DTYPES = DTYPES if FULL else ["int64", "float32", "float64"]
CANCELLING = np.float32([2**60, 1, -(2**60), 2**-80])
WORKED_BY_HAND = [
    ("var", [[1e9 + 1, 1e9 + 2, 1e9 + 3, 1e9 + 6]], {}, np.float64(3.5)),
    ("var", [[1e9 + 1, 1e9 + 2, 1e9 + 4]], {"correction": 1}, np.float64(7 / 3)),
    ("var", [[0.1] * 99], {}, np.float64(0)),
    ("var", [[1.0, 2.0]], {"correction": 1.5}, np.float64(1)),
    ("var", [[1.0, 2.0]], {"correction": 2}, np.float64(nan)),
    ("var", [[1.0, inf]], {}, np.float64(nan)),
    ("var", [np.float64([])], {}, np.float64(nan)),
    ("std", [[-1e308, 1e308]], {}, np.float64(1e308)),
    ("std", [[0.0, 2.0]], {"correction": 1}, np.float64(math.sqrt(2))),
    ("cumulative_sum", [CANCELLING], {}, np.float32([2**60, 2**60, 1, 1])),
    ("cumulative_sum", [np.float32([-0.0, inf, -inf])], {}, np.float32([-0.0, inf, nan])),
    ("cumulative_sum", [[3, 4]], {"include_initial": True}, np.int64([0, 3, 7])),
    ("segment_sum", [CANCELLING, [0, 3, 3, 4]], {}, np.float32([1, 0, 2**-80])),
    ("group_sum", [CANCELLING, [2, 2, 2, 0], 3], {}, np.float32([2**-80, 0, 1])),
]


def known_answers(library):
    for function, arguments, options, expected in WORKED_BY_HAND:
        assert same(getattr(library, function)(*arguments, **options), expected), arguments


def test_the_reference_by_hand():
    known_answers(host_ref)


def test_known_answers(device):
    known_answers(syclops)


def awkward(dtype, size):
    """Ordinary values, with a wild stretch that later cancels."""
    x = ordinary(dtype, size)
    x[50:60] = finite_bits(dtype, 10)
    x[200:210] = -x[50:60] if x.dtype.kind in "if" else 0
    return x


@pytest.mark.parametrize("dtype", SOME_DTYPES)
def test_variances(check, dtype):
    check("var", each_pair(dtype), 1)
    check("var", finite_bits(dtype, (40, 5)), 1, correction=1)
    check("var", ordinary(dtype, (200, 3)), 1, correction=-0.5)
    if dtype == "float64":
        check("std", ordinary(dtype, (100, 9)) + 1e9, 1)
        check("var", ordinary(dtype, 3000) + 1e9)
        check("std", each_pair(dtype), 1)


@pytest.mark.parametrize("dtype", SOME_DTYPES)
def test_prefixes_segments_and_groups(check, dtype):
    options = {"dtype": "float64"} if "int64" in dtype else {}
    pairs, x = each_pair(dtype).ravel(), awkward(dtype, 900)
    check("cumulative_sum", x, **options)
    check("cumulative_sum", pairs.reshape(-1, 2), **options)
    check("segment_sum", pairs, np.arange(0, pairs.size + 1, 2), **options)
    check("segment_sum", x, [5, 20, 20, 55, 300, 317, 900], **options)
    check("group_sum", pairs, np.arange(pairs.size) // 2, pairs.size // 2 + 1, **options)


@settings(max_examples=25)
@given(data=st.data(), shape=shapes.filter(lambda shape: shape and math.prod(shape) < 900))
def test_any_layout_and_mask(check, data, shape):
    x = data.draw(laid_out(data.draw(st.sampled_from([ordinary, finite_bits]))("float32", shape)))
    where, axis = mask(shape, 0.8), data.draw(st.integers(0, len(shape) - 1))
    check("cumulative_sum", x, axis, where=where, include_initial=data.draw(st.booleans()))
    check("group_sum", x, ordinary("int64", shape) % 5, 5, where=where)


def test_lengths_around_every_tile(device):
    x = np.round(ordinary("float32", LENGTHS[-1]) * 8)
    for length in LENGTHS[1:]:
        part, exact = x[:length], np.cumsum(x[:length] + 0.0, dtype="f8")
        assert np.array_equal(syclops.cumulative_sum(part), exact)
        assert syclops.segment_sum(part, [0, length])[0] == exact[-1]
        assert syclops.group_sum(part, np.zeros(length, np.int64), 1)[0] == exact[-1]


@pytest.mark.parametrize(("shape", "axis"), [LINE_SHAPES[i] for i in (1, 2, 7)])
def test_an_outlier_is_carried_through_every_span(device, shape, axis):
    x = np.round(ordinary("float32", shape) * 8)
    expected, lines = np.cumsum(x, axis), np.moveaxis(x, axis, 0)
    lines[:3, 0], lines[-2:, 0] = (2**100, 2**-100, -(2**-100)), (-(2**100), 0)
    found = np.moveaxis(syclops.cumulative_sum(x, axis), axis, 0)
    assert np.array_equal(found[:, 1:], np.moveaxis(expected, axis, 0)[:, 1:])
    assert (found[:-2, 0] == 2**100).all()
    assert found[-1, 0] == lines[3:-2, 0].sum()


def test_groups_in_several_windows_and_launches(check, monkeypatch, launches):
    monkeypatch.setattr(scatter, "_TABLE_BYTES", 3000)
    monkeypatch.setattr(scatter, "MAX_TERMS", 400)
    labels = ordinary("int64", 900) % 50
    check("group_sum", awkward("float32", 900), labels, 50)
    # On host and on dpnp arrays: at least two windows, of three launches each.
    assert launches.count("scatter total") >= 2 * 2 * 3
    labels[[450, 899]] = 50
    with pytest.raises(ValueError, match=r"index 450 is 50 \(2 in all"):
        syclops.group_sum(awkward("float32", 900), labels, 50)


def test_an_overflow_names_its_result(device):
    x = np.int64([1, 2**62, 2**62, -5])
    for index, call in [
        (3, lambda: syclops.cumulative_sum(x, include_initial=True)),
        (1, lambda: syclops.segment_sum(x, [0, 1, 3])),
        (2, lambda: syclops.group_sum(x, [0, 2, 2, 0], 3)),
    ]:
        with pytest.raises(OverflowError, match=f"the sum at index {index} does not fit int64"):
            call()


def test_a_bad_correction():
    for correction in (0.1, nan, 2**60):
        with pytest.raises(ValueError, match="correction must be a multiple"):
            syclops.var([1.0], correction=correction)


@pytest.mark.parametrize("axis", [None, 0])
def test_dask_gives_the_same_bits(axis):
    x = ordinary("float64", (40, 9)) + 1e9
    for name in ("var", "std"):
        lazy = getattr(syclops.dask, name)(da.from_array(x, chunks=(7, 4)), axis, correction=1)
        assert same(lazy.compute(), getattr(host_ref, name)(x, axis, correction=1))
