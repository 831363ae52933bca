"""The CPU's kernels for the layouts of large arrays, and segments and groups of rows."""

import itertools
import math

import numpy as np
import pytest

import host_ref
import syclops
from syclops._backend import launch
from syclops._backend.devices import select_device
from syclops._skeletons import layout
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary, random_bits
from syclops.selfcheck.agreement import Case, disagreement
from syclops.sums import grouped
from tests.shared import same


@pytest.fixture
def agree(monkeypatch):
    """Checks a call on small arrays that count as large, and gives the defines of its kernels."""
    if not select_device(None).cpu_shape:
        pytest.skip("these kernels are a CPU's")
    monkeypatch.setattr(layout, "WORTH_A_KERNEL", 1)
    monkeypatch.setattr(grouped, "_MANY_GROUPED", 1)
    texts, run = [], launch.run

    def run_and_note(device, kernel, *arguments):
        texts.append(kernel.source.text())
        return run(device, kernel, *arguments)

    monkeypatch.setattr(launch, "run", run_and_note)

    def agree(function, *operands, **options):
        texts.clear()
        assert disagreement(Case(function, *operands, **options), resident=False) is None
        return "".join(texts)

    return agree


def many_lines():
    """Enough for every core, and not a whole number of vectors."""
    return 32 * select_device(None).compute_units + 5


@pytest.mark.parametrize("step", [-1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["uint8", ">f4"])
def test_operands_with_a_known_step(agree, dtype, step):
    x = ordinary(dtype.strip(">"), 4 * 83).astype(dtype)[::step][:83]
    compiled = agree("abs_diff", x, x[:1])
    assert f"#define x_STEP {step if step > 0 else '(-1)'}\n" in compiled
    assert "#define y_STEP 0\n" in compiled


def test_channels(agree):
    picture = random_bits("uint8", (9, 31, 3))
    compiled = agree("mean", picture, (0, 1))
    assert "#define x_STEP 3\n" in compiled
    assert "small_sum.cl" in compiled
    assert "#define x_STEP 3\n" in agree("distance", picture, picture[0, 0], -1)


@pytest.mark.parametrize("length", [16, 45, 130])
@pytest.mark.parametrize(
    ("function", "dtype", "options"),
    [
        ("sum", "float32", {}),
        ("sum", "float64", {}),
        ("sum", "int8", {}),
        ("mean", "float16", {}),
        ("std", "float32", {}),
        ("argmax", "float32", {"skip_nan": True}),
        ("ptp", "int16", {}),
    ],
)
def test_joined_lines(agree, function, dtype, options, length):
    x = ordinary(dtype, (many_lines(), length))
    x[1], x[2], x[3] = finite_bits(dtype, length), np.resize(edge_values(dtype), length), -0.0
    x[4] = np.resize([1, -1], length)
    x[5] = 0
    x[5, [0, -1]] = (1, 2.0**-24) if x.dtype.kind == "f" else (1, 2)  # a tie in float32
    x[6] = x[5]
    x[6, 1] = 2.0**-90
    assert "#define JOINS_LINES 1\n" in agree(function, x, 1, **options)


def test_joined_lines_with_infinities(agree):
    x, y = ordinary("float32", (2, many_lines(), 45))
    x[0, 3] = x[1, 44] = x[3, 0] = x[4, 7] = x[5, 7] = y[5, 7] = np.inf
    x[1, 2] = x[2, 9] = -np.inf
    x[3, 20], y[4, 7], x[6] = np.nan, 0, 3e38
    for function in ("sum", "mean", "norm", "var"):
        assert "#define IS_ROUGH 1\n" in agree(function, x, 1)
    agree("dot", x, y)
    agree("distance", x, y, 1)
    agree("distance", x, y, 1, ord=2)


def test_joined_lines_of_two_operands_and_several_axes(agree):
    x, y = ordinary("float32", (many_lines(), 3, 21))[..., :19], ordinary("float32", (3, 19), 1)
    x[0, 0, :3], x[1, 0, 0], x[2] = (1e30, 1, -1e30), np.inf, y
    assert "#define IS_ROUGH 1\n" in agree("dot", x, y, (-2, -1))
    for order in (1, 2, math.inf):
        agree("distance", x, y, (1, 2), ord=order, where=mask(x.shape, 0.9))


@pytest.mark.parametrize("shape", [(2**17 + 3,), (70, 2**16)])
def test_small_integers_at_their_limits(shape):
    length = shape[-1]
    highest, lowest = np.full(shape, 255, "uint8"), np.full(shape, -128, "int8")
    assert (syclops.dot(highest, highest) == 255**2 * length).all()
    assert (syclops.dot(lowest, lowest) == 128**2 * length).all()
    assert (syclops.dot(lowest, highest) == -128 * 255 * length).all()
    assert (syclops.sum(np.full(shape, -(2**15), "int16"), -1) == -(2**15) * length).all()
    assert (syclops.sum(np.full(shape, 2**16 - 1, "uint16"), -1) == (2**16 - 1) * length).all()
    assert (syclops.distance(highest, lowest, -1) == 383 * length).all()


@pytest.mark.parametrize("shape", [(9, 128, 3), (1009, 3), (2, 701, 5)])
def test_folded_rows(agree, shape, launches):
    picture = random_bits("uint8", shape)
    colour = random_bits("uint8", shape[-1], 1)
    agree("abs_diff", picture, colour)
    assert "map copy" in launches
    agree("abs_diff", colour[::-1], picture[..., 1:, :])
    in_place = picture.copy()
    assert same(syclops.abs_diff(in_place, colour, out=in_place), syclops.abs_diff(picture, colour))


def test_a_fault_in_folded_rows_has_its_own_index(agree):
    x, out = np.zeros((2, 703, 3), "int8"), np.zeros((2, 703, 3), "int8")
    x[1, 700, 2] = -128
    with pytest.raises(OverflowError, match=r"-128 and 3 at index \(1, 700, 2\) .*\(1 value in"):
        syclops.abs_diff(x, np.int8([1, 2, 3]), dtype="int8", out=out)
    assert not out.any()


def test_many_tiny_products(agree):
    a, b = ordinary("float32", (2, 75, 4, 4))
    agree("matmul", a, b)
    agree("matmul", a[:, :3], b[0])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_groups_in_two_doubles(agree, dtype, launches):
    x, labels = ordinary(dtype, (90, 7)), ordinary("int32", 90) % 7
    x[labels == 1], x[labels == 2] = -0.0, 0.0
    x[np.flatnonzero(labels == 2)[:2]] = [[1], [-1]]
    for values in (x, x[:, 0]):
        agree("group_sum", values, labels, 8)
    assert "scatter total" not in launches
    for spoiler in ([1e30, 1, 1e-30, -1e30], [np.inf, 1, 1, 1]):
        x[np.flatnonzero(labels == 3)[:4], 0] = spoiler
        for values in (x, x[:, 0]):
            agree("group_sum", values, labels, 8, where=mask(values.shape, 0.95))
    assert "scatter total" in launches


@pytest.mark.parametrize("place", [np.asarray, syclops.asarray])
def test_only_the_groups_that_two_doubles_cannot_hold_are_summed_again(place):
    x, labels = np.ones((2**14, 2), "f4"), np.arange(2**14, dtype="u8") % 4096
    x[7::4096, 1], x[4000, 0], x[9, 0] = [1e30, 1e-30, 1, -1e30], np.inf, np.nan
    wanted = np.full((4096, 2), 4, "f4")
    wanted[7, 1], wanted[4000, 0], wanted[9, 0] = 1, np.inf, np.nan
    sums = syclops.group_sum(place(x), labels, 4096)
    assert type(sums) is type(place(x))
    syclops.assert_close(sums, wanted, atol=0, equal_nan=True, check_dtype=True)


@pytest.mark.parametrize("shape", [(90, 3), (90, 300), (90, 2, 9), (90, 0), (0, 5)])
@pytest.mark.parametrize("kind", ["sum", "max"])
def test_segments_and_groups_of_rows(check, kind, shape):
    x, keep = ordinary("float32", shape[::-1]).T, mask(shape[1:], 0.8)
    x[:4, ..., :1] = np.reshape([1e30, 1, 1e-30, -1e30], (4, *[1] * len(shape[1:])))[: len(x)]
    offsets = np.minimum([0, 0, 5, 6, 80], len(x))
    check(f"segment_{kind}", x, offsets, where=keep)
    check(f"group_{kind}", x, ordinary("int32", len(x)) % 4, 5, where=keep)
    if len(x):
        check(f"group_{kind}", x, np.arange(len(x)), 5, raises=ValueError)
        check(f"segment_{kind}", x, [0, 9, 5], raises=ValueError)


def test_long_segments_of_rows_are_shared_out(device):
    x, offsets = ordinary("float32", (9000, 70)), [3, 10, 8000, 8000, 8999]
    each = [syclops.sum(x[start:end], 0) for start, end in itertools.pairwise(offsets)]
    assert same(syclops.segment_sum(x, offsets), np.stack(each))


def test_rows_by_hand():
    x = np.int8([[1, 2], [3, 4], [5, 6]])
    for library in (host_ref, syclops):
        assert library.segment_sum(x, [0, 2, 2, 3]).tolist() == [[4, 6], [0, 0], [5, 6]]
        assert library.group_max(x, [1, 0, 1], 2).tolist() == [[3, 4], [5, 6]]
    with pytest.raises(ValueError, match=r"the one at index 1 is 7 \(1 in all\)"):
        syclops.group_sum(x, [1, 7, 1], 2)
