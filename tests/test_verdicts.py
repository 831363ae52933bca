"""isclose and allclose: which elements pass."""

from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16, float8_e4m3fn

import host_ref
import syclops
from syclops.checking.inputs.samples import edge_values, finite_bits, ordinary
from tests.shared import LENGTHS, broadcastable, dtype_pairs, laid_out, shapes

# Every dtype on one side or the other, and each kind of mixture.
PAIRS = [
    ("float32", "float32"),
    ("float64", "float64"),
    ("int64", "int64"),
    ("float32", "float64"),
    ("int64", "uint64"),
    ("float64", "int32"),
    ("uint32", "float16"),
    ("bfloat16", "float32"),
    ("float8_e4m3fn", "float8_e5m2"),
    ("bool", "int8"),
    ("uint8", "int16"),
    ("float16", "uint16"),
]
TOLERANCES = [
    {},
    {"atol": 0},
    {"atol": 1, "equal_nan": True},
    {"rtol": 1},
    {"rtol": 2, "atol": 5e-324},
    {"rtol": 2**-23, "atol": 2**-149, "rule": "either"},
    {"rtol": 1e-300, "atol": 2**64 + 1},
    {"rtol": 1e308, "atol": 1e308},
    {"ulp": 0},
    {"ulp": 2**70},
    {"ulp": 0.5},
    {"ulp": 1.75, "atol": 1e-40},
]

# actual, expected, tolerance, and the true difference, or None if it passes
WORKED_BY_HAND = [
    (np.int32(-(2**31)), np.int32(0), {"atol": 0}, 2**31),
    (np.int64(2**63 - 1), np.int64(-(2**63)), {"rtol": 1e-5, "atol": 1e-5}, 2**64 - 1),
    (np.int64(2**60 + 10), np.int64(2**60), {"atol": 1}, 10),
    (np.int32(2**30 + 50), np.int32(2**30), {"atol": 1}, 50),
    (np.int64(2**63 - 1), np.uint64(2**63), {"atol": 0}, 1),
    (np.int64(2**53 + 1), np.float64(2**53), {"atol": 0}, 1.0),
    (np.int64(128001), np.int64(128000), {}, 1),
    (np.float16(-60000), np.float16(60000), {"rtol": 1.5}, 120000.0),
    (bfloat16(1), bfloat16(2), {"atol": 0.999}, 1.0),
    (np.int32(2**24 + 1), np.int32(2**24 + 2), {"atol": 1}, None),
    (np.int64(2**60 + 1), np.int64(0), {"atol": 2**60 + 1}, None),
    (np.int64(2**60 + 1), np.int64(0), {"atol": 2**60}, 2**60 + 1),
    # The float 0.3 is a little below three tenths, and 0.1 a little above one.
    (np.int32(13), np.int32(10), {"rtol": 0.3}, 3),
    (np.int32(11), np.int32(10), {"rtol": 0.1}, None),
    (np.int32(12), np.int32(10), {"rtol": 0.1, "atol": 1}, None),
    (np.int32(12), np.int32(10), {"rtol": 0.1, "atol": 1, "rule": "either"}, 2),
    (np.float32(1), np.float32(-(2**-100)), {"atol": 1}, 1.0),
    (np.float32(1), np.float32(1 + 2**-22), {"ulp": 2}, None),
    (np.float32(1), np.float32(1 + 2**-22), {"ulp": 1}, 2**-22),
    (np.float32(1), np.float64(1 + 2**-30), {"ulp": 0}, None),
    (np.float32(1), np.float64(1 + 2**-30), {"atol": 0}, 2**-30),
]


@pytest.mark.parametrize(("actual", "expected", "tolerance", "difference"), WORKED_BY_HAND)
def test_the_reference_by_hand(actual, expected, tolerance, difference):
    result = host_ref.compare(actual, expected, **tolerance)
    assert result.passed == (difference is None)
    assert result.passed or repr(result.max_abs_diff) == repr(difference)


def test_known_verdicts(device):
    for actual, expected, tolerance, difference in WORKED_BY_HAND:
        result = syclops.compare(actual, expected, **tolerance)
        assert syclops.allclose(actual, expected, **tolerance) is result.passed
        assert result.passed == (difference is None), result
        assert result.passed or repr(result.max_abs_diff) == repr(difference)


@pytest.mark.parametrize(("x", "y"), dtype_pairs(PAIRS))
def test_edge_values(check, x, y):
    for tolerance in TOLERANCES:
        check("isclose", edge_values(x)[:, None], edge_values(y), **tolerance)


@pytest.mark.parametrize("make", [ordinary, finite_bits])
@pytest.mark.parametrize(("x", "y"), PAIRS[:4])
def test_values_on_and_beside_the_bound(check, x, y, make):
    expected = make(y, 100)
    for rtol, atol, rule in [(0.25, 0.5, "sum"), (1e-3, 1e-5, "sum"), (0.125, 0.75, "either")]:
        parts = np.full(expected.shape, atol), rtol * np.abs(expected.astype("f8"))
        with np.errstate(over="ignore", invalid="ignore"):
            bound = np.add(*parts) if rule == "sum" else np.maximum(*parts)
            edge = np.stack([expected - bound, expected + bound]).astype(x)
        beside = np.stack([(edge.view(f"i{edge.itemsize}") + step).view(x) for step in (-1, 0, 1)])
        check("isclose", beside, expected, rtol=rtol, atol=atol, rule=rule)


@pytest.mark.parametrize("make", [ordinary, finite_bits])
@pytest.mark.parametrize("rule", ["sum", "either"])
def test_a_lone_float32_beside_the_bound(check, make, rule):
    """Shortcuts that need every lane of a vector to pass are not reached among failures."""
    for rtol, atol in [(0.25, 0.5), (0.1, 0), (0, 0.1), (1, 1e-30), (1e-45, 1e-45), (3, 2**24 + 1)]:
        for expected in np.float32([0, 10, 1e-45, *make("float32", 6)]):
            bound = (sum if rule == "sum" else max)([atol, rtol * abs(float(expected))])
            with np.errstate(over="ignore"):
                edges = np.float32([float(expected) - bound, float(expected) + bound])
            for actual in (edges.view("i4") + np.int32([[-1], [0], [1]])).view("f4").flat:
                check("allclose", actual, expected, rtol=rtol, atol=atol, rule=rule)


@given(a=st.floats(-1e300, 1e300), e=st.floats(-1e300, 1e300), rtol=st.floats(0, 2))
def test_the_smallest_passing_atol(device, a, e, rtol):
    needed = abs(Fraction(a) - Fraction(e)) - Fraction(rtol) * abs(Fraction(e))
    near = max(float(needed), 0.0)
    for atol in (np.nextafter(near, 0), near, np.nextafter(near, inf)):
        assert syclops.allclose(a, e, rtol=rtol, atol=atol) == (Fraction(atol) >= needed)


def test_one_wrong_element_at_any_length(device):
    for length in LENGTHS[1:]:
        actual, expected = np.zeros(length + 1, np.float32), np.zeros(length, np.float32)
        actual[length] = 1
        assert syclops.allclose(actual[:-1], expected)
        assert not syclops.allclose(actual[1:], expected)
        assert not syclops.allclose(actual[:0:-1], expected)


@given(data=st.data(), shape=shapes)
def test_any_layout(check, data, shape):
    actual = data.draw(laid_out(ordinary("float32", shape)))
    expected = data.draw(laid_out(ordinary("float32", data.draw(broadcastable(shape)), seed=1)))
    check("isclose", actual, expected, atol=1)
    check("allclose", actual, expected, atol=4)


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_shapes_scalars_and_defaults(library):
    ones = np.ones(3, np.float32)
    assert not library.allclose([], [7.0])
    assert not library.allclose(ones, ones[:1])
    assert library.allclose(ones, np.float32(1))
    assert not library.allclose(ones, np.array(1, np.float32))
    assert not library.allclose(1.0, ones)
    assert not library.allclose(ones[:0], 1.0)
    assert library.allclose(ones[:0], ones[:0])
    assert library.allclose(ones + np.float32(1e-6), 1.0)
    assert library.allclose(ones + np.float32(1e-6), 1)
    assert not library.allclose(ones + np.float32(1e-6), ones, rtol=1e-9)
    assert not library.allclose(ones + np.float32(1e-6), ones.astype(np.int32))
    assert library.allclose(ones.astype(bfloat16), ones * 1.01)
    assert not library.allclose(float8_e4m3fn(1), float8_e4m3fn(1.125))
    assert library.isclose([inf, inf, nan], [inf, -inf, nan], rtol=9).tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("tolerance", "error", "message"),
    [
        ({"rtol": -1}, ValueError, "rtol must be finite and not negative"),
        ({"atol": nan}, ValueError, "atol must be finite"),
        ({"ulp": inf}, ValueError, "ulp must be finite"),
        ({"atol": "1e-3"}, TypeError, "atol must be an int or a float"),
        ({"atol": 2**200 + 1}, ValueError, "128 significant bits"),
        ({"rule": "both"}, ValueError, "'sum', 'either'"),
    ],
)
def test_bad_tolerances(tolerance, error, message):
    with pytest.raises(error, match=message):
        syclops.allclose([1], [1, 2], **tolerance)
