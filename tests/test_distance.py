"""`distance` against host_ref, and host_ref against hand-worked values."""

import math
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import host_ref
import syclops
import syclops.dask
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary, random_bits
from syclops.dask.chunks import da
from tests.shared import BAD_VALUES, broadcastable, dtype_pairs, laid_out, same, shapes, some_axes

every_ord = pytest.mark.parametrize("order", [1, 2, math.inf])
PAIRS = [("int64", "uint64"), ("float32", "float32"), ("float64", "int64")]


@pytest.mark.parametrize("library", [host_ref, syclops])
def test_by_hand(library):
    low, high = np.int32([-(2**31), 3]), np.int32([2**31 - 1, -1])
    assert same(library.distance(low, high), np.uint64(2**32 + 3))
    assert same(library.distance(low, high, ord=math.inf), np.uint32(2**32 - 1))
    assert same(library.distance(np.uint8([0, 9]), np.uint8([3, 5]), ord=2), np.float64(5))
    # Each difference would round down to 2**24, but their sum is nearer the float above.
    assert same(
        library.distance(np.float32([2**24] * 3), np.float32(-1)), np.float32(3 * 2**24 + 4)
    )
    assert same(library.distance([1e308, 0], [-1e308, 0], ord=2), np.float64(np.inf))
    assert same(library.distance([3e-200, 0], [0, 4e-200], ord=2), np.float64(5e-200))
    assert same(library.distance(np.float16([1, 2]), 0.5, where=[False, True]), np.float16(1.5))
    assert same(library.distance(np.float32([]), np.float32([]), ord=math.inf), np.float32(0))
    assert np.isnan(library.distance([np.inf, 1], [np.inf, -np.inf]))
    with pytest.raises(OverflowError):
        library.distance(np.uint64([2**63, 2**63]), 0)
    with pytest.raises(ValueError, match="ord"):
        library.distance([1], [2], ord=3)


@every_ord
@pytest.mark.parametrize(("first", "second"), dtype_pairs(PAIRS))
def test_edges_and_any_bits(check, first, second, order):
    x, y = edge_values(first)[::2], edge_values(second)[::3]
    options = {"ord": order, "dtype": "float64" if "int64" in first + second else None}
    check("distance", x[:, None, None], y[: len(y) // 2 * 2].reshape(-1, 2), -1, **options)
    check("distance", finite_bits(first, (3, 90)), finite_bits(second, (3, 90), 1), 1, **options)


@every_ord
def test_differences_that_round(check, order):
    x = ordinary("float64", (20, 100))
    check("distance", x, ordinary("float64", (20, 100), 1) / 1000, 1, ord=order)
    check("distance", x, x[::-1] / 1000, ord=order, dtype="float64")


def test_only_the_largest_need_be_whole(check):
    options = {"ord": math.inf, "dtype": "int8", "may_raise": BAD_VALUES}
    for largest in (3, 3.5, 200, np.nan):
        check("distance", np.float32([0.5, largest, 2.5]), np.float32(0), **options)


@every_ord
@given(st.data(), shapes)
def test_shapes_layouts_and_masks(check, order, data, shape):
    x = data.draw(laid_out(random_bits("uint8", shape)))
    y = data.draw(laid_out(random_bits("uint8", data.draw(broadcastable(shape)), 1)))
    keep = mask(data.draw(broadcastable(shape)))
    axes, keepdims = data.draw(some_axes(shape)), data.draw(st.booleans())
    check("distance", y, x, axes, ord=order, where=keep, keepdims=keepdims)


def test_pairwise_makes_no_array_of_differences():
    p, q = random_bits("uint8", (2, 300, 512))
    syclops.distance(p[:, None], q, -1)
    tracemalloc.start()
    try:
        distances = syclops.distance(p[:, None], q, -1)
        assert tracemalloc.get_traced_memory()[1] < 2 * distances.nbytes
    finally:
        tracemalloc.stop()
    assert np.array_equal(distances[7], abs(p[7].astype(int) - q).sum(-1))


@every_ord
@pytest.mark.parametrize("axis", [None, 0, -1])
def test_on_dask(order, axis):
    x, y, keep = finite_bits("float32", (30, 20)), ordinary("float64", 20), mask((30, 1))
    for other, lazy_other in ((y, da.from_array(y, 7)), (0.1, 0.1)):
        lazy = syclops.dask.distance(
            da.from_array(x, (11, 20)), lazy_other, axis, ord=order, where=keep
        )
        expected = syclops.distance(x, other, axis, ord=order, where=keep)
        assert same(lazy.compute(scheduler="sync"), expected)
