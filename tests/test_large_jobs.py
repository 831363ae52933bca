"""The routes that only large arrays take."""

import itertools
import math

import numpy as np
import pytest

import syclops
from syclops._backend import pool
from syclops._backend.devices import Device, select_device
from syclops._skeletons import pieces, scatter, segments
from syclops._skeletons.layout import Machine
from syclops.checking.inputs.samples import finite_bits, mask, ordinary, random_bits
from tests.shared import same


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_ELEMENTS", 50)
    monkeypatch.setattr("syclops.comparison.measure.pieces.PIECE_BYTES", 200)


def test_pieces_change_no_result(device, check, small_pieces, launches):
    x = ordinary("float32", (3, 70, 2))
    check("abs_diff", x, x[0, ::-1])
    for axis in (None, 0, 1, (0, 2)):
        check("sum", x, axis, where=mask((70, 1)), keepdims=axis == 1)
    check("argmin", np.rint(x))
    check("argmax", np.rint(x), 1)
    check("compare", x, x[::-1])
    assert syclops.ExactSum().add(x).result() == math.fsum(x.ravel().tolist())
    for place in (np.asarray, syclops.asarray):
        y = place(np.arange(200, dtype="i4"))
        assert syclops.cast(y[::-1], "int32", out=y).tolist() == [*range(199, -1, -1)]
    if not device.cpu_shape:  # a CPU needs no pieces
        for kernel in ("map abs_diff", "reduce total", "reduce position", "reduce figures"):
            assert launches.count(kernel) >= 2 * (x.size // 50), kernel


@pytest.mark.works_without_spirv
def test_a_host_out_may_have_a_dtype_that_dpnp_lacks(device, small_pieces):
    x, out = np.arange(200, dtype="f4"), np.zeros(200, "bfloat16")
    syclops.abs_diff(syclops.asarray(x), 0, dtype="bfloat16", out=out)
    assert out.tolist() == x.tolist()


def test_an_error_in_a_later_piece_has_its_place_in_the_whole(device, small_pieces):
    x = np.zeros((9, 30), np.int64)
    x[7, 3] = x[8, 5] = x[8, 6] = 2**62
    out = np.ones(x.shape, np.int32)
    with pytest.raises(OverflowError, match=r"at index \(7, 3\) .*\(3 values"):
        syclops.cast(x, "int32", out=out)
    assert out.all()
    with pytest.raises(OverflowError, match="at index 8 "):
        syclops.sum(x, 1)


@pytest.fixture
def short_launches(monkeypatch):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu")
    monkeypatch.setattr(pieces, "PIECE_ELEMENTS", 500)
    monkeypatch.setattr(segments, "_MOST_GPU_STEPS", 5)
    monkeypatch.setattr(Machine, "work_items", lambda *_: 3)


@pytest.mark.parametrize(
    ("shape", "axis"), [((3001,), 0), ((401, 9), 0), ((401, 9), 1), ((5, 701), 1)]
)
def test_a_long_scan_takes_several_launches(short_launches, launches, shape, axis):
    x = random_bits("int16", shape)
    assert same(syclops.cumulative_sum(x, axis), x.cumsum(axis))
    assert launches.count("scan total") >= x.size // 1000
    x = np.zeros(shape, "i2")
    x.flat[-2:] = 200
    with pytest.raises(OverflowError, match="2 values"):
        syclops.cumulative_sum(x, axis, dtype="int8")


def test_long_segments_take_several_launches(short_launches, launches):
    x, ends = random_bits("int16", 211), [0, 0, 3, 4, 150, 150, 151, 209]
    wanted = [x[start:end].sum() for start, end in itertools.pairwise(ends)]
    assert syclops.segment_sum(x, ends).tolist() == wanted
    assert launches.count("segments total") > 20
    with pytest.raises(ValueError, match="index 7 is 100"):
        syclops.segment_sum(x, [*ends[:-1], 100])


def test_many_groups_are_started_and_finished_in_several_launches(
    short_launches, launches, monkeypatch
):
    monkeypatch.setattr(scatter, "MAX_TERMS", 300)
    x, labels = random_bits("int16", 700), np.arange(700) * 7 % 601
    assert same(syclops.group_sum(x, labels, 601), np.bincount(labels, x).astype("i8"))
    assert launches.count("merge_parts total") >= 8
    with pytest.raises(OverflowError, match=r"index 600\b"):
        syclops.group_sum(np.int16([100, 100]), [600, 600], 601, dtype="int8")


def test_a_gpu_is_asked_for_no_buffer_larger_than_a_piece(monkeypatch):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu")
    monkeypatch.setattr(pieces, "PIECE_ELEMENTS", 1 << 16)
    sizes, allocate = [], Device.allocate
    monkeypatch.setattr(Device, "allocate", lambda d, n, *a: sizes.append(n) or allocate(d, n, *a))
    x = ordinary("float32", 1 << 20)
    assert (syclops.abs_diff(x, x).any(), syclops.min(x)) == (False, x.min())
    assert max(sizes) == 4 << 16


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_long_sums_that_a_bound_cannot_settle(device, check, launches, dtype):
    x = ordinary(dtype, 4200)
    for name in ("sum", "mean", "norm"):
        check(name, x)
    assert ("reduce total" in launches) is not device.has_float64  # the bound settled those
    x[2000:4000], x[4000:] = -x[:2000], 0
    check("sum", x)
    assert "reduce total" in launches
    for hair in (2.0**-90, -(2.0**-90), 0, np.inf):
        x[[4001, 4100, 4199]] = 1, np.finfo(dtype).eps / 2, hair
        check("sum", x)
        check("dot", x, np.ones_like(x))
    # One lane meets these in turn, and loses the third even with its errors kept.
    x = np.zeros(4096, dtype)
    x[:96:16] = 2.0**120, 2.0**60, 1, -(2.0**120), -(2.0**60), 0
    x[4001] = 3
    check("sum", x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_columns_of_wide_ranging_values(check, dtype):
    x = finite_bits(dtype, (8, 40)) * np.dtype(dtype).type(2**-8)
    x[:, :3] = np.array([2.0**120, 2.0**60, 1, 2.0**-60, 2.0**-120, -(2.0**120), -(2.0**60), -1])[
        :, None
    ]
    x[3, 1:3], x[2, 5] = (np.finfo(dtype).eps / 2, 0), np.nan
    x[7, 1], x[:, 3] = 0, np.append([2.0**120, 2.0**60, 1, 2.0**-60, 2.0**-120], -x[:3, 0])
    x[:, 4] = [2.0**100, 2.0**40, 2.0**-20, 2.0**-80, 3, -(2.0**100), -(2.0**40), 0]
    for name in ("sum", "mean", "norm"):
        check(name, x, 0)


def test_products_of_large_integers(check):
    x, y = random_bits("int64", (2, 5, 70))
    check("dot", x, y, dtype="float64")
    check("dot", x.view("u8"), y, 0, dtype="float64")
    check("dot", np.append(x[0], x[0]), np.append(y[0], -y[0]))


@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_transposed_operands(dtype):
    x, y = ordinary(dtype, (2, 523, 517)), ordinary(dtype, (2, 517, 523), 1).swapaxes(1, 2)
    wanted = np.maximum(x, y) - np.minimum(x, y)
    assert same(syclops.abs_diff(x, y), wanted)
    assert same(
        syclops.abs_diff(y, y[::-1], out=x), np.maximum(y, y[::-1]) - np.minimum(y, y[::-1])
    )
    y[...], y[1, 500, 3] = 0, 200
    with pytest.raises(OverflowError, match=r"\(1, 500, 3\)"):
        syclops.cast(y, "int8", out=np.empty(y.shape, "i1"))


def test_usm_is_reused_only_when_nothing_refers_to_it():
    x = syclops.asarray(np.arange(pool.SMALLEST + 64, dtype="i4"))
    view = syclops.abs_diff(x, 0)[5:]
    address = view.get_array().usm_data._pointer
    other = syclops.abs_diff(x, x)
    assert (int(view[0]), other.usm_type) == (5, x.usm_type)
    del view
    assert syclops.abs_diff(x, x).get_array().usm_data._pointer == address
    held = [pool.lend(select_device(None), pool.LARGEST, "device") for _ in range(4)]
    del held
    assert sum(size for (_, size, _), _ in pool._idle) <= pool.MOST_KEPT


def test_64_axes_work_or_are_refused_by_name(device):
    x = np.ones((1,) * 61 + (2, 3, 4), "f4")
    assert (syclops.abs_diff(x, 3).sum(), syclops.sum(x), syclops.softmax(x).sum()) == (48, 24, 6)


def test_a_gpu_refuses_more_arguments_than_it_takes(monkeypatch):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu")
    x = np.broadcast_to(np.ones((2, 1) * 12, "i1"), (2,) * 24)
    with pytest.raises(ValueError, match="too many axes"):
        syclops.matmul(x[..., None, None], x.T[..., None, None], bias=1)
