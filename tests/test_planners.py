"""Planners are pure, so their launches can be walked here as the kernels walk them."""

import itertools
import math
from collections import Counter

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from syclops._arrays.axes import dense_strides
from syclops._skeletons import lines, scatter
from syclops._skeletons.layout import Machine, plan_sweep
from syclops._skeletons.segments import plan_shares
from tests.shared import some_axes

machines = st.builds(Machine, st.booleans(), st.sampled_from([1, 2, 64, 512]))
small_shapes = (
    st.lists(st.sampled_from([1, 2, 3, 7, 16, 33, 130, 2100, 70_001]), max_size=4)
    .filter(lambda shape: math.prod(shape) < 300_000)
    .map(tuple)
)
huge_shapes = st.lists(st.sampled_from([1, 3, 1000, 2**20 + 1, 2**33]), max_size=3).filter(
    lambda shape: math.prod(shape) < 2**50
)


@st.composite
def strides_for(draw, shape):
    strides = dense_strides(shape, 4, tuple(draw(st.permutations(range(len(shape))))) or None)
    return tuple(stride * draw(st.sampled_from([1, 1, 1, -1, 2, 0])) for stride in strides)


def work_group(data, machine):
    return 1 if machine.cpu_shape else data.draw(st.sampled_from([1, 32, 256]))


def tile(layout, number):
    """Every counter at every element of a tile, as walk.cl visits them."""
    row, lane, tile_rows, tile_columns = layout.tiling
    corner = np.zeros(len(lane.strides) + 2, np.int64)
    for axis in reversed(layout.tile_axes):
        number, digit = divmod(number, axis.extent)
        corner[: len(axis.strides)] += np.multiply(axis.strides, digit)
    rows = np.arange(min(tile_rows, row.extent - corner[-2]))[:, None, None]
    columns = np.arange(min(tile_columns, lane.extent - corner[-1]))[:, None]
    return (corner[:-2] + rows * row.strides + columns * lane.strides).reshape(-1, len(row.strides))


def assert_each_element_once(visited, shape, strides):
    """The columns are an operand's offset, then the position in the array."""
    visited = visited[np.argsort(visited[:, 1])]
    offsets = sum(np.ogrid[tuple(map(slice, shape))][a] * s for a, s in enumerate(strides))
    assert np.array_equal(visited[:, 1], np.arange(math.prod(shape)))
    assert np.array_equal(visited[:, 0], np.ravel(offsets))


@given(data=st.data(), shape=small_shapes, machine=machines)
def test_a_sweep_visits_each_element_once(data, shape, machine):
    strides, group = data.draw(strides_for(shape)), work_group(data, machine)
    layout, per_team, items = plan_sweep(shape, [strides], dense_strides(shape, 1), machine, group)
    assert group % layout.team == 0
    assert items // layout.team * per_team >= layout.tile_count
    visited = np.concatenate([tile(layout, number) for number in range(layout.tile_count)])
    assert_each_element_once(visited, shape, strides)


@settings(max_examples=100)
@given(data=st.data(), shape=small_shapes.filter(lambda s: math.prod(s) < 80_000), machine=machines)
def test_tasks_visit_each_element_once_and_keep_to_their_lines(data, shape, machine):
    strides, axes = data.draw(strides_for(shape)), data.draw(some_axes(shape)) or ()
    limits = lines.Limits(4096, data.draw(st.sampled_from([0, 3, 999])), work_group(data, machine))
    across, layout, tasks, items, _ = lines.plan_lines(
        shape, [strides], axes, dense_strides(shape, 1), machine, limits
    )
    assert items // layout.team * tasks.per_team >= tasks.bundles * tasks.spans
    visited, spans_of_line = [], Counter()
    for bundle, span in itertools.product(range(tasks.bundles), range(tasks.spans)):
        own = range(tasks.tiles_per_bundle)[span * tasks.tiles_per_span :][: tasks.tiles_per_span]
        visited.append(
            np.concatenate([tile(layout, bundle * tasks.tiles_per_bundle + n) for n in own])
        )
        spans_of_line.update(slots := set(visited[-1][:, 2].tolist()))
        assert len(slots) <= (machine.lanes * layout.team * lines.strip(machine) if across else 1)
    assert spans_of_line == dict.fromkeys(range(tasks.lines), tasks.spans)
    assert_each_element_once(np.concatenate(visited), shape, strides)


@given(data=st.data(), shape=huge_shapes.map(tuple), machine=machines)
def test_tasks_keep_every_limit(data, shape, machine):
    strides, axes = data.draw(strides_for(shape)), data.draw(some_axes(shape)) or ()
    limits = lines.Limits(data.draw(st.sampled_from([1, 7, 10**6])), 50, work_group(data, machine))
    across, layout, tasks, items, _ = lines.plan_lines(
        shape, [strides], axes, lines.line_positions(shape, axes), machine, limits
    )
    per_line = layout.tiling.tile_rows * (1 if across else layout.tiling.tile_columns)
    assert per_line * tasks.tiles_per_span <= lines.MAX_SPAN
    assert across or per_line * tasks.tiles_per_batch <= 2 * lines.BATCH * layout.team
    assert items < limits.items + layout.team
    assert limits.team % layout.team == 0
    length = math.prod(shape) // tasks.lines
    assert tasks.spans <= max(limits.spans, 4 * length // lines.MAX_SPAN + 1)


sizes = st.integers(0, 2**40)


@given(length=sizes, count=sizes, machine=machines, words=st.integers(1, 300))
def test_shares_and_tables_cover_all_within_their_budgets(length, count, machine, words):
    steps, items, at_once = plan_shares(length, count, machine, words)
    assert at_once <= items
    assert machine.cpu_shape or steps * at_once <= 2**29
    assert (items - 1) * steps < length + count + 1 <= items * steps
    copies, window = scatter.plan_table(length, count, machine, words)
    assert 8 * words * copies * window <= 40 * max(2**20, count)
    assert count <= window * words
