"""Dtypes, lengths and layouts that the tests of every family draw from."""

import itertools

import numpy as np
from hypothesis import strategies as st

from syclops._arrays.dtypes import ALL
from syclops._backend.launch import MAX_WORK_GROUP
from syclops._skeletons.layout import Machine, plan_sweep
from syclops._skeletons.lines import Limits, plan_lines
from syclops.checking.inputs.samples import edge_values

DTYPES = [dtype.name for dtype in ALL]
RESULT_DTYPES = [dtype.name for dtype in ALL if not dtype.host_only]
FULL = False  # conftest.py sets it under --full


def _tile_lengths():
    """The vector widths, sweeps, tiles and spans that the planners give a line, in both shapes."""
    for machine, group in ((Machine(True, 2), 1), (Machine(False, 2), MAX_WORK_GROUP)):
        yield from (machine.lanes, 4 * machine.lanes, machine.lanes * group)
        yield plan_sweep((2**20,), [(4,)], None, machine, group).layout.tiling.tile_columns
        lines = plan_lines((2**20,), [(4,)], (0,), (1,), machine, Limits(2**20, 2**20, group))
        yield lines.layout.tiling.tile_columns
        yield 16 * machine.lanes * 4  # where a line gets a larger team


TILES = sorted(set(_tile_lengths()))
LENGTHS = sorted({0, 1, 2, *(tile * k + d for tile in TILES for k in (1, 2) for d in (-1, 0, 1))})


def dtype_pairs(covering, firsts=DTYPES, seconds=DTYPES):
    """Each pair costs a compile, so all of them run only under --full."""
    return list(itertools.product(firsts, seconds)) if FULL else covering


def every_value(name):
    dtype = np.dtype(name)
    return np.arange(2 ** (8 * dtype.itemsize), dtype=f"u{dtype.itemsize}").view(dtype)


def to_numpy(result):
    return result.asnumpy() if hasattr(result, "asnumpy") else np.asarray(result)


shapes = (
    st.lists(st.sampled_from([0, 1, 1, 2, 3, 3, 5, 17, 20, 37]), max_size=4)
    .filter(lambda shape: np.prod(shape) <= 3000)
    .map(tuple)
)


@st.composite
def laid_out(draw, values):
    """The same values with permuted axes, gaps, reversals and an offset."""
    order = draw(st.permutations(range(values.ndim)))
    steps = [draw(st.sampled_from([1, 1, 1, -1, 2, -3])) for _ in order]
    padded = [values.shape[axis] * abs(step) + 1 for axis, step in zip(order, steps)]
    trim = draw(st.booleans())
    base = np.zeros([extent - (not trim) for extent in padded], values.dtype)
    view = base[(*(slice(int(trim), None) for _ in order), ...)]
    view = view[(*(slice(None, None, step) for step in steps), ...)].transpose(np.argsort(order))
    view[...] = values
    return view


@st.composite
def broadcastable(draw, shape):
    kept = shape[draw(st.integers(0, len(shape))) :] if draw(st.booleans()) else shape
    return tuple(extent if draw(st.integers(0, 3)) else 1 for extent in kept)


# Few long lines, many short ones, the outer axis, and axes that do not merge.
LINE_SHAPES = [
    ((300_001,), 0),
    ((3, 100_003), 1),
    ((100_003, 3), 0),
    ((40_001, 8), 1),
    ((601, 523), 0),
    ((601, 523), 1),
    ((9, 35_001), 0),
    ((20_001, 20), 0),
    ((71, 67, 65), 1),
]


def some_axes(shape):
    tuples = st.sets(st.integers(0, len(shape) - 1)).map(tuple) if shape else st.just(())
    return st.none() | tuples


def same(actual, expected):
    """Whether two results have the same dtype, shape and bits."""
    actual, expected = to_numpy(actual), np.asarray(expected)
    same_kind = (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    return same_kind and actual.tobytes() == expected.tobytes()


def each_pair(dtype):
    values = edge_values(dtype)
    return np.stack(np.broadcast_arrays(values[:, None], values), -1).reshape(-1, 2)


# What a call on arbitrary values may meet: a result out of range, a fraction or a NaN.
BAD_VALUES = (OverflowError, ValueError)
