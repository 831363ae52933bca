import os
import signal
import time

import dask
import dask.array as da
import numpy as np
import pytest
from distributed import Client
from distributed.protocol import serialize_bytes
from hypothesis import given, settings
from hypothesis import strategies as st

import syclops
import syclops.dask as lazy
from benchmarks.cluster import loopback_cluster
from syclops._arrays.dtypes import FLOAT8_E5M2
from syclops.checking.inputs.samples import finite_bits, mask, ordinary, random_bits
from syclops.dask import reductions
from tests.shared import same, some_axes

UNEVEN, OTHER = ((7, 0, 1, 32), (20, 0, 10)), ((15, 25), (1, 28, 1))
pytestmark = pytest.mark.filterwarnings("ignore::dask.array.PerformanceWarning")


@pytest.fixture(scope="module")
def cluster():
    with loopback_cluster() as cluster:
        yield cluster


@pytest.fixture
def on_cluster(cluster):
    with Client(cluster) as client:
        client.wait_for_workers(2)  # one test kills a worker, which is then started again
        yield


def test_a_cluster_gives_the_single_machine_answers(on_cluster):
    x, y, where = finite_bits("float32", (40, 30)), ordinary("float32", (40, 30)), mask(30)
    left, right = da.from_array(x, chunks=UNEVEN), da.from_array(y, chunks=OTHER)
    assert same(lazy.abs_diff(left, right).compute(), syclops.abs_diff(x, y))
    options = {"overflow": "saturate", "rounding": "floor"}
    assert same(lazy.cast(left, "int32", **options).compute(), syclops.cast(x, "int32", **options))
    for name in ("sum", "mean", "min", "max"):
        result = getattr(lazy, name)(left, 0, where=where)
        assert isinstance(result, da.Array)
        assert same(result.compute(), getattr(syclops, name)(x, 0, where=where))
    assert same(lazy.sum(left).compute(), syclops.sum(x))

    assert lazy.compare(left, right, quantiles=[0.5]) == syclops.compare(x, y, quantiles=[0.5])
    assert lazy.allclose(left, left.rechunk(OTHER)) is True
    assert lazy.allclose(left, right) is False
    with pytest.raises(AssertionError) as caught:
        lazy.assert_close({"a": left, "b": left}, {"a": x, "b": right})
    assert str(caught.value) == str(syclops.compare_all({"a": x, "b": x}, {"a": x, "b": y}))


def test_an_error_in_a_chunk_gives_its_index_in_the_whole(on_cluster):
    x = np.zeros((40, 30), np.int64)
    x[:, 25] = x[33, 24] = 2**62
    array = da.from_array(x, chunks=UNEVEN)
    with pytest.raises(OverflowError, match=r"4611686018427387904 at index \(33, 24\)"):
        lazy.cast(array[:, :25], "int32").compute()
    with pytest.raises(OverflowError, match=r"at index \(33, 24\)"):
        lazy.abs_diff(array[:, :25], 1, dtype="int32").compute()
    with pytest.raises(OverflowError, match="the sum at index 25 does not fit int64"):
        lazy.sum(array, 0).compute()


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_dtypes_that_numpy_lacks_travel(on_cluster, dtype):
    x = ordinary("float32", (40, 30))
    expected = syclops.cast(x, dtype, rounding="nearest")
    narrow = lazy.cast(da.from_array(x, chunks=UNEVEN), dtype, rounding="nearest")
    assert same(narrow.compute(), expected)
    # Rechunking sends the chunks from one worker to the other.
    assert same(narrow.persist().T.rechunk(7).compute(), expected.T)
    assert lazy.allclose(narrow, expected, atol=0)
    assert lazy.allclose(da.from_array(expected, chunks=OTHER), narrow, atol=0)


def test_bfloat16_is_never_rechunked_peer_to_peer(on_cluster):
    x = syclops.cast(ordinary("float32", (30, 30)), "bfloat16", rounding="nearest")
    rows, columns = da.from_array(x, chunks=(10, -1)), da.from_array(x, chunks=(-1, 10))
    with dask.config.set({"array.rechunk.method": "p2p"}):
        assert same(lazy.abs_diff(rows, columns).compute(), syclops.abs_diff(x, x))
        assert same(lazy.matmul(columns, rows).compute(), syclops.matmul(x, x))
        assert lazy.compare(columns, rows, limits={"min_row_cosine": 1}).passed


def test_a_worker_that_only_passes_a_chunk_on_can_do_so(python):
    chunk = np.float32([1, -2]).astype(FLOAT8_E5M2.numpy)
    code = f"""
from distributed.protocol import deserialize_bytes, serialize_bytes
chunk = deserialize_bytes({serialize_bytes(chunk)!r})
chunk = deserialize_bytes(serialize_bytes(chunk))
print(chunk.dtype, chunk.tolist(), chunk.flags.writeable)
"""
    assert python("-c", code).stdout == "float8_e5m2 [1.0, -2.0] True\n"


def die_once(block, marker, block_id=None):
    if block_id == (11,) and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.01)
    return block


def test_a_worker_killed_midway_changes_nothing(on_cluster, tmp_path):
    x = finite_bits("float32", 2000)
    array = da.from_array(x, chunks=100).map_blocks(die_once, tmp_path / "died", meta=x[:0])
    assert same(lazy.sum(array).compute(), syclops.sum(x))
    assert (tmp_path / "died").exists()


@st.composite
def chunked(draw, array):
    cuts = (sorted(draw(st.lists(st.integers(0, n), max_size=3))) for n in array.shape)
    chunks = tuple(tuple(np.diff([0, *at, n]).tolist()) for at, n in zip(cuts, array.shape))
    return da.from_array(array, chunks=chunks)


@settings(max_examples=40)
@given(
    data=st.data(), shape=st.lists(st.integers(0, 9), max_size=3).map(tuple), keepdims=st.booleans()
)
def test_any_chunking(data, shape, keepdims):
    x, y = np.asarray(np.round(ordinary("float32", shape))), random_bits("float32", shape)
    left, right, axes = data.draw(chunked(x)), data.draw(chunked(y)), data.draw(some_axes(shape))
    with dask.config.set(scheduler="synchronous", split_every=2):
        assert same(lazy.abs_diff(left, right).compute(), syclops.abs_diff(x, y))
        assert same(lazy.abs_diff(0.1, left).compute(), syclops.abs_diff(0.1, x))
        for name, options in (("mean", {}), ("max", {"skip_nan": True})):
            result = getattr(lazy, name)(right, axes, keepdims=keepdims, **options)
            expected = getattr(syclops, name)(y, axes, keepdims=keepdims, **options)
            assert (result.shape, result.dtype) == (expected.shape, expected.dtype)
            assert same(result.compute(), expected)
        assert lazy.compare(right, left, quantiles=[0.9]) == syclops.compare(y, x, quantiles=[0.9])
        assert lazy.compare(left, 1) == syclops.compare(x, 1)


def test_wide_chunks_do_not_hold_a_state_for_every_column(monkeypatch):
    monkeypatch.setattr(reductions, "_STATES_BYTES", 2000)
    sizes, start = [], reductions._Total.start
    monkeypatch.setattr(
        reductions._Total, "start", lambda *a: sizes.append((s := start(*a)).nbytes) or s
    )
    x = ordinary("float32", (300, 100))
    result = lazy.sum(da.from_array(x, chunks=(2, 100)), 0).compute(scheduler="synchronous")
    assert same(result, syclops.sum(x, 0))
    assert 0 < max(sizes) <= 2000


def test_what_cannot_be_honoured_raises_at_once():
    x = da.ones(4, chunks=2)
    for error, message, call in [
        (TypeError, "out", lambda: lazy.abs_diff(x, x, out=x)),
        (TypeError, "filter string", lambda: lazy.sum(x, device=syclops.get_queue())),
        (TypeError, "complex128", lambda: lazy.min(x + 1j)),
        (TypeError, "where must have dtype bool", lambda: lazy.sum(x, where=x)),
        (ValueError, "compute_chunk_sizes", lambda: lazy.compare(x[x > 0], x)),
        (ValueError, "wrap", lambda: lazy.cast(x, "int8", overflow="wrap")),
    ]:
        with pytest.raises(error, match=message):
            call()
    assert "shapes differ" in lazy.compare(x, x[:1]).reason


@pytest.mark.parametrize("declared", ["int64", "float32"])
def test_a_declared_dtype_is_checked(declared):
    lying = da.from_array(np.array([0.5, 1, 1.5, 2]), chunks=2).map_blocks(abs, dtype=declared)
    for call in (lazy.mean, lazy.max, lambda x: lazy.abs_diff(x, 1), lambda x: lazy.compare(x, 1)):
        with pytest.raises(TypeError, match=f"dtype float64, but the array declares {declared}"):
            call(lying).compute()


@pytest.mark.parametrize("declared", [(1, 1), (2, 0), (0, 0)])
def test_declared_chunk_sizes_are_checked(declared):
    lying = da.ones(4, chunks=2).map_blocks(abs, chunks=(declared,))
    for call in (lazy.sum, lambda x: lazy.compare(x, x)):
        with pytest.raises(ValueError, match=r"has shape \(2,\), but the array declares"):
            call(lying).compute()


def test_limits_that_look_at_what_expected_holds():
    shares = np.linspace(0, 0.01, 400).reshape(2, 200)
    filled = np.where(shares > 0.009, -1e4, shares)
    for expected, limits in (shares, {"max_kl": 1e-3}), (filled, {"snr": 40}):
        lazy = syclops.dask.compare(da.from_array(expected + 0.01, 50), expected, limits=limits)
        assert not lazy
        assert lazy == syclops.compare(expected + 0.01, expected, limits=limits)
