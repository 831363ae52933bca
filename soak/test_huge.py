"""Every family on more than 2^32 elements, with what matters placed past that index."""

import numpy as np
import pytest

import syclops

SIZE, LATE = 2**32 + 1001, 2**32 + 77


@pytest.fixture
def x(device):
    """Zeros, which take no memory until they are copied, and then -7 and 9."""
    if not device.has_float64:
        pytest.skip("indices are handled as on a device with float64")
    array = np.zeros(SIZE, np.int8)
    array[[LATE, -1]] = -7, 9
    return array


def test_abs_diff(x):
    result = syclops.abs_diff(x, 1)
    assert (result[LATE], result[-1], np.count_nonzero(result)) == (8, 8, SIZE)
    assert result.sum(dtype=np.int64) == SIZE + 14


def test_distance(x):
    assert [syclops.distance(x, 1, ord=order) for order in (1, np.inf)] == [SIZE + 14, 8]


def test_a_dpnp_view_that_starts_past_the_index(x):
    tail = syclops.asarray(x)[LATE:]
    assert np.array_equal(syclops.abs_diff(tail, 0).asnumpy(), np.abs(x[LATE:]))


def test_extrema(x):
    assert (syclops.min(x), syclops.argmin(x), syclops.ptp(x)) == (-7, LATE, 16)
    assert syclops.max(x[1:].reshape(-1, 8), 0).tolist() == [0] * 7 + [9]


def test_a_scan(x):
    running = syclops.cumulative_min(x)
    assert (np.count_nonzero(running), running[LATE], running[-1]) == (SIZE - LATE, -7, -7)


def test_segments_and_groups(x):
    assert syclops.segment_min(x, [0, LATE, LATE + 1, SIZE]).tolist() == [0, -7, 0]
    labels = np.zeros(SIZE, np.uint8)
    labels[LATE] = 1
    assert syclops.group_max(x, labels, 3).tolist() == [9, -7, -128]


def test_sums(x):
    assert (syclops.sum(x), syclops.dot(x, x)) == (2, 130)
    assert syclops.mean(x, dtype="float64") == 2 / SIZE
    assert syclops.sum(np.broadcast_to(np.float32(1), SIZE), dtype="int64") == SIZE


def test_comparing(x):
    result = syclops.compare(x, np.broadcast_to(np.int8(1), SIZE))
    assert (result.mismatches, result.max_abs_diff_index) == (SIZE, (LATE,))
    assert result.histogram == {1: SIZE - 2, 8: 2}
    assert not syclops.allclose(x, np.zeros_like(x))
    assert syclops.compare(x, np.zeros_like(x)).max_abs_diff_index == (SIZE - 1,)  # in blocks


def test_a_cast(x):
    with pytest.raises(OverflowError, match=f"-7 at index {LATE} "):
        syclops.cast(x, "uint8")
    assert np.flatnonzero(syclops.cast(x, "uint8", overflow="saturate")).tolist() == [SIZE - 1]
