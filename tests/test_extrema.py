from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import host_ref
import syclops
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary, random_bits
from tests.shared import (
    DTYPES,
    FULL,
    LENGTHS,
    LINE_SHAPES,
    broadcastable,
    each_pair,
    laid_out,
    same,
    shapes,
    some_axes,
)

# One of each width and kind. All dtypes meet the same code through `min` and `max`.
SOME_DTYPES = DTYPES if FULL else ["bool", "int64", "float32", "float8_e4m3fn"]

WORKED_BY_HAND = [
    ("max", [[-inf, -inf]], {}, np.float64(-inf)),
    ("argmax", [[-inf, -inf]], {}, np.int64(0)),
    ("min", [[0.0, -0.0]], {}, np.float64(-0.0)),
    ("min", [[-0.0, 0.0]], {}, np.float64(-0.0)),
    ("max", [[-0.0, 0.0]], {}, np.float64(0.0)),
    ("min", [[1, nan, -inf]], {}, np.float64(nan)),
    ("min", [[nan, nan]], {"skip_nan": True}, np.float64(inf)),
    ("argmax", [[1, nan, inf, nan]], {}, np.int64(1)),
    ("min", [np.int64([])], {}, np.int64(2**63 - 1)),
    ("max", [[2**60, 2**60 + 1]], {}, np.int64(2**60 + 1)),
    ("ptp", [np.int16([30000, -30000])], {}, np.uint16(60000)),
    ("argmax", [np.float32([0, 1e-45])], {}, np.int64(1)),
    ("segment_max", [[4.0, 9.0, 2.0], [0, 1, 1, 3]], {}, np.float64([4, -inf, 9])),
    ("cumulative_max", [[-inf, -3, 1]], {}, np.float64([-inf, -3, 1])),
    ("cumulative_min", [[2.0, 3, 1]], {"include_initial": True}, np.float64([inf, 2, 2, 1])),
    ("group_min", [[inf, 5, 4], [0, 2, 2], 3], {}, np.float64([inf, inf, 4])),
    ("min", [np.float32([[1, 2], [3, 0]]), 0], {"where": [True, False]}, np.float32([1, inf])),
]


@pytest.mark.parametrize(("function", "arguments", "options", "expected"), WORKED_BY_HAND)
def test_the_reference_by_hand(function, arguments, options, expected):
    assert same(getattr(host_ref, function)(*arguments, **options), expected)


def test_known_answers(device):
    for function, arguments, options, expected in WORKED_BY_HAND:
        assert same(getattr(syclops, function)(*arguments, **options), expected), function


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_identities(library):
    assert same(library.identity("min", "float16"), np.float16(inf))
    assert same(library.identity("max", "float8_e4m3fn"), np.float32(-inf))
    assert same(library.identity("min", "uint64"), np.uint64(2**64 - 1))
    assert same(library.identity("max", "int8"), np.int8(-128))
    assert same(library.identity("min", bool), np.True_)
    with pytest.raises(ValueError, match="sum"):
        library.identity("sum", "int8")


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_pair_of_edge_values(check, dtype):
    for function in ("min", "max"):
        check(function, each_pair(dtype), 1)
        check(function, each_pair(dtype), 1, skip_nan=True)
        check(function, np.empty((5, 0), dtype), 1)


@pytest.mark.parametrize("dtype", SOME_DTYPES)
@pytest.mark.parametrize("function", ["argmin", "ptp", "cumulative_max"])
def test_edge_values_in_the_other_functions(check, function, dtype):
    check(function, each_pair(dtype), 1)
    check(function, random_bits(dtype, 3000), skip_nan=True)
    is_undefined = "float" in dtype and function != "cumulative_max"  # the last edge is a NaN
    check(
        function,
        edge_values(dtype)[-1:],
        skip_nan=True,
        raises=ValueError if is_undefined else None,
    )


@pytest.mark.parametrize("dtype", SOME_DTYPES)
def test_edge_values_in_segments_and_groups(check, dtype):
    x = each_pair(dtype).ravel()
    for op, skip_nan in (("min", False), ("max", True)):
        check(f"segment_{op}", x, np.arange(0, x.size + 1, 2), skip_nan=skip_nan)
        check(f"group_{op}", x, np.arange(x.size) // 2, x.size // 2 + 1, skip_nan=skip_nan)


def test_the_winner_may_lie_anywhere_at_any_length(device):
    for length in LENGTHS[1:]:
        for index in {0, length // 2, length - 1}:
            x = np.zeros(length + 1, np.float32)
            x[index], x[length] = -0.0, -1
            assert same(syclops.min(x[:length]), np.float32(-0.0))
            assert syclops.argmin(x[:length]) == index
            signs = np.signbit(syclops.cumulative_min(x[:length]))
            assert np.array_equal(signs, np.arange(length) >= index)


@pytest.mark.parametrize(("shape", "axis"), LINE_SHAPES)
@pytest.mark.parametrize("order", "CF")
def test_lines_over_many_tiles(device, shape, axis, order):
    # A trend makes the running minimum change in every chunk; the rounding makes ties.
    trend = np.linspace(30, 0, shape[axis]).reshape(-1, *[1] * (len(shape) - 1 - axis))
    x = np.asarray(np.round(ordinary("float32", shape) + trend) + 0.5, "float32", order=order)
    assert same(syclops.min(x, axis), x.min(axis))
    assert same(syclops.argmin(x, axis), x.argmin(axis))
    assert same(syclops.argmax(x), x.argmax())
    assert same(syclops.cumulative_min(x, axis), np.minimum.accumulate(x, axis))


@given(data=st.data(), shape=shapes, keepdims=st.booleans())
def test_any_layout_axes_and_mask(check, data, shape, keepdims):
    x = data.draw(laid_out(ordinary("int8", shape) // 30))
    where = data.draw(laid_out(mask(data.draw(broadcastable(shape)), 0.8)))
    check("max", x, data.draw(some_axes(shape)), keepdims=keepdims, where=where)
    axis = data.draw(st.integers(-len(shape), len(shape) - 1)) if shape else None
    along = axis if keepdims else None
    refusal = None if np.broadcast_to(where, shape).any(along).all() else ValueError
    check("argmin", x, along, keepdims=keepdims, where=where, raises=refusal)
    if shape:
        check("cumulative_min", x, axis, where=where, include_initial=keepdims)


def test_an_excluded_integer_never_ties_with_the_identity(check):
    x, where = np.full(100, 127, np.int8), np.arange(100) > 70
    check("argmin", x, where=where)
    check("ptp", x, where=where)


@pytest.mark.parametrize("function", ["argmin", "argmax", "ptp"])
def test_nothing_to_choose_from(device, function):
    with pytest.raises(ValueError, match=f"{function} is undefined"):
        getattr(syclops, function)(np.float32([]))
    with pytest.raises(ValueError, match=f"{function} at index 1 is undefined"):
        getattr(syclops, function)(np.float32([[1, nan], [nan, nan]]), 1, skip_nan=True)


@pytest.mark.parametrize(
    "lengths",
    [[1] * 500 + [200_000] + [0, 2] * 500, [0] * 100_000 + [5], list(range(600)), [], [0]],
    ids=["one huge", "mostly empty", "every length", "none", "one empty"],
)
def test_segments(check, lengths):
    offsets = np.cumsum([7, *lengths])
    x = ordinary("float32", offsets[-1] + 9)
    check("segment_min", x, offsets)


def test_segments_and_groups_with_masks_and_strides(check):
    x, where = finite_bits("int16", 6000)[::-2], mask(3000, 0.1)
    check("segment_max", x, np.arange(0, 3001, 25, dtype="uint16")[::2], where=where)
    check("group_max", x, random_bits("uint8", 3000), 256, where=where)


@pytest.mark.parametrize("groups", [1, 1000, 1_000_000])
def test_groups(device, groups):
    x = ordinary("float32", 300_000)
    labels = np.random.default_rng(0).integers(0, groups, x.size)
    expected = np.full(groups, inf, np.float32)
    np.minimum.at(expected, labels, x)
    assert same(syclops.group_min(x, labels, groups), expected)


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        ("segment_min", [[0, 2, 1]], ValueError, "index 2 is 1"),
        ("segment_min", [[0, 4]], ValueError, r"0\.\.3, but the one at index 1 is 4"),
        ("segment_min", [[-1]], ValueError, "index 0 is -1"),
        ("segment_min", [[0, 2**62, -(2**62), 3]], ValueError, "index 1 is"),
        ("segment_min", [[]], ValueError, "one more entry"),
        ("segment_min", [[0.0, 3.0]], TypeError, "offsets must be integers"),
        ("group_min", [[0, 2, -1], 2], ValueError, r"range\(2\).* index 1 is 2 \(2 in all"),
        ("group_min", [[0, 0, 0], 0], ValueError, r"range\(0\)"),
        ("group_min", [[0, 1], 2], ValueError, "labels has shape"),
        ("group_min", [[0, 0, 0], -1], ValueError, "num_groups"),
        ("min", [1], ValueError, "axis 1 is out of bounds"),
        ("argmin", [(0,)], TypeError, "tuple"),
    ],
)
def test_bad_arguments(device, function, arguments, error, message):
    with pytest.raises(error, match=message):
        getattr(syclops, function)(np.float32([1, 2, 3]), *arguments)


def test_a_bad_mask():
    with pytest.raises(TypeError, match="where must have dtype bool"):
        syclops.min([1, 2], where=[1, 0])
    with pytest.raises(ValueError, match="where has shape"):
        syclops.min([1, 2], where=[[True, True]] * 2)


def test_an_index_past_2_to_the_32(monkeypatch):
    monkeypatch.delenv("SYCLOPS_SIMULATE", raising=False)
    rows = np.ones((2**16 + 1, 1), np.int8).repeat(2, 1).ravel()
    rows[-1] = 0
    # Overlapping rows: only the very last element is the zero.
    x = np.lib.stride_tricks.as_strided(rows[1:], (2**16 + 1, 2**16 + 1), (1, 1))
    assert syclops.argmin(x) == x.size - 1 > 2**32


def test_without_spirv_the_error_says_so(monkeypatch):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "no-spirv")
    with pytest.raises(syclops.DeviceError, match="only abs_diff"):
        syclops.min([1, 2])
