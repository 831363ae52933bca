"""The rows skeleton: any axes, any length, and launches that are bounded by their cost."""

import math

import numpy as np
import pytest

import host_ref
import syclops
from syclops._backend import launch
from syclops._skeletons import pieces, rows
from syclops.checking.inputs.samples import finite_bits, mask, ordinary

ROW_FUNCTIONS = "softmax", "log_softmax", "logsumexp", "layer_norm", "rms_norm"


def test_tuples_of_axes_by_hand():
    x = np.float64([[[0, 0], [1, 3]], [[0, 0], [3, 1]]])
    for library in (host_ref, syclops):
        assert library.softmax(x, (0, 2))[:, 0].tolist() == [[0.25, 0.25]] * 2
        assert library.logsumexp(x[:, :1], (2, 0), keepdims=True).tolist() == [[[math.log(4)]]]
        normalised = library.layer_norm(x, [[1, 2], [3, 4]], axis=(2, 0), eps=3)
        assert normalised[:, 1].tolist() == [[-0.5, 1], [1.5, -2]]
        assert library.dot(x, x + 1, (0, 2)).tolist() == [0, 28]


@pytest.mark.parametrize("axes", [(0, 2), (-1, 1), (0, 1, 2), ()], ids=str)
def test_a_tuple_of_axes(check, axes):
    x = ordinary("float32", (3, 4, 5))
    weight = ordinary(
        "float32", [n for axis, n in enumerate(x.shape) if {axis, axis - 3} & {*axes}]
    )
    check("softmax", x, axes)
    check("logsumexp", x, axes, keepdims=len(axes) == 2)
    check("layer_norm", x, weight, weight, axis=axes)
    check("dot", x, x[::-1], axes)


def test_bad_axes_and_weights(check):
    x = ordinary("float32", (3, 4))
    check("softmax", x, (1, -1), raises=ValueError)
    check("dot", x, x.T, (0, 1), raises=ValueError)
    check("layer_norm", x, np.ones(4, "f4"), axis=(0, 1), raises=ValueError)
    check("rms_norm", x, (4,), raises=ValueError)
    with pytest.raises(ValueError, match=r"weight has shape \(1,\), but a row of x has \(4,\)"):
        syclops.rms_norm(x, (4,))
    with pytest.raises(TypeError, match="eps must be a number"):
        syclops.rms_norm(x, eps=None)


@pytest.mark.parametrize("length", [63, 64, 65, 256, 257, 4096, 4097])
def test_lengths_at_which_the_walk_changes(check, length):
    x = ordinary("float32", (1 if length > 300 else 2, length)) * 5
    check("softmax", x)
    check("layer_norm", x)


@pytest.fixture
def short_spans(monkeypatch):
    monkeypatch.setattr(rows, "_SHORTEST_SPAN_ALONG", 32)
    monkeypatch.setattr(rows, "_SHORTEST_SPAN_ACROSS", 8)
    monkeypatch.setattr(pieces, "PIECE_ELEMENTS", 128)
    monkeypatch.setattr(pieces, "SLOW_PIECE_ELEMENTS", 50)


@pytest.mark.parametrize("name", ROW_FUNCTIONS)
def test_rows_that_are_cut_into_spans(check, short_spans, name):
    for shape, axis in (((2, 201), 1), ((41, 9), 0)):
        check(name, ordinary("float32", shape) * 9, axis=axis)
        # No device without float64 has a formula for these, and the norms' squares overflow.
        check(name, finite_bits("float64", shape), axis=axis)


def test_a_masked_row_in_spans(check, short_spans):
    x = ordinary("float32", (2, 201))
    x[1, 150] = np.inf
    check("softmax", x, where=mask(x.shape) | np.isinf(x))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_dominant_logit_leaves_ties_a_hair_away(check, dtype):
    x = ordinary(dtype, (8, 20))
    x[:, 3] = 30, 45, 60, 90, 130, 400, 720, 3000
    check("log_softmax", x)
    check("logsumexp", x - x[:, 3:4])


def test_few_marked_rows_among_many():
    x = np.tile(ordinary("float64", 300), (500, 1))
    x[[0, 7, 499], 5] = np.inf
    wanted = host_ref.softmax(x[[0, 1]])
    assert (syclops.softmax(x) == np.where(np.isinf(x[:, 5:6]), *wanted)).all()


@pytest.fixture
def slow_launches(monkeypatch):
    """For each launch on a simulated GPU: its kernel, its number of elements, and of faults."""
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu-no-fp64")
    monkeypatch.setattr(pieces, "SLOW_PIECE_ELEMENTS", 100)
    seen, run = [], launch.run

    def counting(device, kernel, buffers, *rest):
        faults = run(device, kernel, buffers, *rest)
        seen.append(
            (
                kernel.source.title,
                math.prod(buffers["x"].shape) if "x" in buffers else 0,
                faults.total,
            )
        )
        return faults

    monkeypatch.setattr(launch, "run", counting)
    return seen


def test_a_gpu_takes_a_long_slow_row_in_small_launches(slow_launches):
    x = ordinary("float64", 1000)
    assert syclops.softmax(x).tobytes() == host_ref.softmax(x).tobytes()
    sizes = [size for title, size, _ in slow_launches if "wide_softmax" in title and size]
    assert (max(sizes), sum(sizes)) == (100, 2000)


@pytest.mark.parametrize("in_place", [False, True])
def test_a_gpu_postpones_slow_elements_beyond_its_allowance(slow_launches, in_place):
    x = np.float32(1e30) * ordinary("float32", 101)
    wanted, on_device = np.tile(host_ref.sin(x), 99), syclops.asarray(np.tile(x, 99))
    got = syclops.sin(on_device, out=on_device if in_place else None)
    assert got.asnumpy().tobytes() == wanted.tobytes()
    (_, _, postponed), *again = [each for each in slow_launches if "unary" in each[0]]
    assert postponed > 500
    assert max(size for _, size, _ in again) == 100


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_term_that_is_the_largest_float(check, dtype):
    largest, x = np.finfo(dtype).max, ordinary(dtype, (6, 4))
    for bias in (largest, -largest):
        check("layer_norm", x, np.full(4, largest * 0.3, dtype), np.full(4, bias, dtype))
    rows_of_two = np.stack([x.ravel() / 8 * largest, np.full(24, -largest)], 1).astype(dtype)
    for name in ROW_FUNCTIONS:
        check(name, np.concatenate([rows_of_two, -rows_of_two]))
