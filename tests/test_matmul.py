"""Matrix products, and results in bfloat16 and float8."""

import dask.array as da
import ml_dtypes
import numpy as np
import pytest

import host_ref
import syclops
import syclops.dask
from syclops._skeletons import tiles
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary, random_bits

NARROW = "bfloat16", "float8_e4m3fn", "float8_e5m2"


def by_dot(a, b, **options):
    return syclops.dot(a[..., :, None, :], b.swapaxes(-1, -2)[..., None, :, :], **options)


def same_bits(first, second):
    return (first.dtype, first.tobytes()) == (second.dtype, second.tobytes())


def test_the_reference_by_hand():
    a, b = np.float32([[2**24, 1, -(2**24)], [0, 0, 0]]), np.float32([1, 1, 1])
    assert host_ref.matmul(a, b).tolist() == [1, 0]
    assert host_ref.matmul(a[:, :2], b[:2], bias=2.0**-30).tolist() == [2**24 + 2, 2**-30]
    assert host_ref.matmul(np.int8([[1, 2]]), np.int8([[3, 4], [5, 6]])).tolist() == [[13, 16]]


def test_shapes_and_layouts(check):
    for first, second in [
        ((5,), (5,)),
        ((3, 5), (5,)),
        ((5,), (2, 5, 3)),
        ((2, 1, 5, 3), (3, 3, 4)),
        ((3, 1, 4), (4, 17)),
        ((4, 0), (0, 5)),
        ((0, 3), (3, 2)),
    ]:
        a, b = ordinary("float32", first), ordinary("float32", second, 1)
        check("matmul", a, b)
        check("matmul", a, b, bias=ordinary("float32", np.shape(a @ b)[-1:], 2))
    a = ordinary("float32", (19, 35))
    check("matmul", a[::-1], a.T, bias=a[:, :1])
    check("matmul", a.T[::2], a[:, 1::2])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_every_tier_across_tiles_and_blocks(device, dtype):
    rows, depth = (270, 300) if device.cpu_shape else (13, 30)
    a, b = ordinary(dtype, (rows, depth)), ordinary(dtype, (depth, 37), 1)
    q = np.linalg.qr(a.T.astype("f8"))[0].astype(dtype)
    special = a.copy()
    special[[1, 2, 2, 5], [3, 4, 7, 0]] = np.nan, np.inf, -np.inf, np.inf
    for x, y in [
        (a, b),
        (q.T, q),
        (np.rint(a), np.rint(b)),
        (np.triu(a), np.triu(b)),
        (a * 0, -abs(b)),
        (abs(a) * 0, -abs(b)),
        (special, b * mask(b.shape)),
        (finite_bits(dtype, (9, depth)), finite_bits(dtype, b.shape, 1)),
        (a * np.finfo(dtype).tiny, b),
    ]:
        assert same_bits(product := syclops.matmul(x, y), by_dot(x, y))
        assert same_bits(syclops.matmul(x[1:2], y), product[1:2])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_hair_on_either_side_of_a_tie(check, dtype):
    half, depth = np.finfo(dtype).eps / 2, 140
    hairs = np.array([sign * 2.0**-n for n in (54, 60, 85, 110, 120) for sign in (1, -1)] + [0])
    a = np.zeros((len(hairs), depth), dtype)
    a[:, 0], a[:, 1], a[:, -1] = 1, half, hairs
    a[:, 3:43], a[:, 90:130] = (noise := ordinary(dtype, (len(hairs), 40)) * 1000), -noise
    b = np.ones((depth, 3), dtype) * np.array([1, -2, 1], dtype)
    b[1, 2] = 3
    check("matmul", a, b)
    check("matmul", a[:, :-1], b[:-1], bias=a[:, -1:])


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_special_values(check, dtype):
    edges = edge_values(dtype)[::3]
    check("matmul", np.stack([edges, edges[::-1]], 1), np.stack([edges, np.roll(edges, 3)]))
    check("matmul", edges[:, None], edges[None], bias=np.roll(edges, 1))
    zeros = np.array([[0.0], [-0.0]], dtype)
    check("matmul", np.tile(zeros, (2, 1)), np.ones((1, 4), dtype), bias=np.tile(zeros, (2, 1)).T)


def test_other_dtypes(check):
    a, b = random_bits("int8", (6, 40)), random_bits("int8", (40, 5), 1)
    check("matmul", a, b)
    check("matmul", a * 0, b, bias=-0.0)
    check("matmul", a.astype("f2") / 16, b.astype(ml_dtypes.bfloat16), dtype="bfloat16")
    large = random_bits("int64", (6, 40)) >> 9
    check("matmul", large, b.astype("i8") % 2)
    check("matmul", large, large.T, raises=OverflowError)


def test_bad_shapes_are_named():
    for first, second in [((2, 3), (4, 5)), ((2, 2, 3), (3, 3, 5)), ((), (3,))]:
        with pytest.raises(ValueError, match="cannot be multiplied") as error:
            syclops.matmul(np.ones(first), np.ones(second))
        assert f"{first} and {second}" in str(error.value)
    with pytest.raises(ValueError, match=r"bias has shape \(3,\), but the result has \(2, 2\)"):
        syclops.matmul(np.eye(2), np.eye(2), bias=np.ones(3))


def test_a_long_product_takes_many_launches(device, monkeypatch, launches):
    monkeypatch.setattr(tiles, "_CPU_BUDGET", 1)
    monkeypatch.setattr(tiles, "_GPU_BUDGET", 1)
    monkeypatch.setattr(tiles, "_ALL_STATES_BYTES", 1000)
    a = ordinary("float32", (4 * device.compute_units, 9, 11))
    assert same_bits(syclops.matmul(a, a.swapaxes(1, 2)), by_dot(a, a.swapaxes(1, 2)))
    assert launches.count("tiles matmul") >= 4


@pytest.mark.parametrize("chunks", [2, 5, -1])
def test_dask(chunks):
    a, b = ordinary("float32", (3, 6, 7)), ordinary("float32", (7, 5), 1)
    for x, y, bias in [(a, b, b[0]), (a[0, 0], b, None), (a, b[:, 0], 0.1)]:
        lazy = syclops.dask.matmul(da.from_array(x, chunks), da.from_array(y, 3), bias=bias)
        assert same_bits(lazy.compute(scheduler="sync"), syclops.matmul(x, y, bias=bias))


def every_value(name):
    """The dtype, all its values, and its finite magnitudes in order."""
    dtype = np.dtype(getattr(ml_dtypes, name))
    with np.errstate(invalid="ignore"):
        every = np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).astype("f8")
    steps = np.unique(abs(every[np.isfinite(every)]))
    return dtype, every, steps


@pytest.mark.parametrize("rounding", ["nearest", "trunc", "floor", "ceil"])
@pytest.mark.parametrize("name", NARROW)
def test_every_narrow_value_and_tie(device, name, rounding):
    dtype, every, steps = every_value(name)
    below, above = steps[:-1], steps[1:]
    ties = (below + above) / 2
    even = np.where(np.arange(len(ties)) % 2, above, below)
    x = [np.nextafter(below, above), np.nextafter(ties, 0), ties, np.nextafter(ties, above)]
    for sign in (1, -1):
        is_away = rounding == ("ceil" if sign > 0 else "floor")
        wanted = (
            [below, below, even, above] if rounding == "nearest" else [(below, above)[is_away]] * 4
        )
        got = syclops.cast(sign * np.array(x), name, rounding=rounding)
        assert (got.dtype, got.astype("f8").tobytes()) == (
            dtype,
            (sign * np.array(wanted)).tobytes(),
        )
    assert syclops.allclose(
        syclops.cast(every, name, rounding=rounding), every, atol=0, equal_nan=True
    )


def test_float8_e4m3fn_has_no_infinity(check):
    x = np.float32([np.inf, -np.inf, 464, 465, np.nan])
    options = {"rounding": "nearest", "overflow": "saturate"}
    assert (
        str(syclops.cast(x, NARROW[1], **options).tolist()) == "[448.0, -448.0, 448.0, 448.0, nan]"
    )
    check("sum", x[2:3], dtype=NARROW[1])
    check("sum", x[4:], dtype=NARROW[1])
    for too_large in (x[:1], x[3:4]):
        check("sum", too_large, dtype=NARROW[1], raises=OverflowError)
        check("abs_diff", too_large, x[2:3] * 0, dtype=NARROW[1], raises=OverflowError)
        with pytest.raises(OverflowError):
            syclops.ExactSum().add(too_large).result(NARROW[1])
    with pytest.raises(TypeError, match="dpnp cannot hold bfloat16"):
        syclops.sum(syclops.asarray(x), dtype="bfloat16")
