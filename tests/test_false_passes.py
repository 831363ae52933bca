"""Defaults and options under which a wrong result once looked right."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import host_ref
import syclops
import syclops.dask
from syclops.checking.inputs.samples import ordinary
from syclops.comparison.measure import pieces, tallies

both = pytest.mark.parametrize("library", [syclops, host_ref])
GRADIENTS = ordinary("float32", 300) * np.float32(1e-6)
LOGITS, IDS = ordinary("float32", 50), np.int64([128_000])


@pytest.mark.parametrize(
    ("actual", "expected", "atol"),
    [
        (np.float32([1]), np.float32([0.011]), 1e-5),
        (np.float32([1]), np.float32([0.009]), 2**-17),
        (np.float32([1, 1]), np.float32([3e-6, -4e-6]), 2**-29),
        (np.float32([np.nan, 1, 1]), np.float32([1, 0, 0]), 1e-5),
        (np.float32([1, 1, 1]), np.float32([1e-6, np.inf, np.nan]), 2**-30),
        (np.float32([1]), np.float32([0]), 1e-5),
        (np.float32([1, 1]), np.float32([1e-6, -8192]), 2**-30),
        (np.float32([1, 1]), np.float32([1e-6, 2**29]), 2**-30),
        (np.float32([1, 1]), np.float64([1e-6, -8191.9999999]), 1e-5),
        (np.float32([1, 1]), np.float64([1e-6, 2**29 - 1]), 1e-5),
        (np.float32([1, 1]), np.float32([0, -1e9]), 1e-5),
        (np.float32([1, 1]), np.float32([1e-3, -1e9]), 2**-20),
        (np.float32([1, 1]), np.float32([1e-12, -1e9]), 2**-30),
        (np.float16([1]), np.float64([1e-12]), 2**-24),
        (np.float64([1]), np.float64([1e-200]), 2.0**-675),
        (np.float32([1]), 1e-9, 2**-40),
        (np.ones(1, "float8_e5m2"), np.ones(1, "float8_e5m2") / 512, 0),
    ],
)
def test_the_default_atol_follows_small_data(actual, expected, atol):
    result = syclops.compare(actual, expected)
    assert result.to_dict()["tolerance"]["atol"] == atol
    assert host_ref._comparison._default_tolerance(actual, expected, np.ravel(expected))[1] == atol
    assert f"atol={atol!r}" in str(result)


def test_small_data_in_every_function(check):
    weights = np.exp(ordinary("float32", 4000))
    for actual, expected, passes in [
        (np.zeros(4000, "f4"), weights / weights.sum() / 100, False),
        (-GRADIENTS, GRADIENTS, False),
        (GRADIENTS + np.float32(1e-10), GRADIENTS, True),
    ]:
        assert syclops.allclose(actual, expected) is passes
        assert bool(syclops.isclose(actual, expected).all()) is passes
        assert syclops.dask.allclose(actual, expected) is passes
        check("compare", actual[:300], expected[:300])
    check("isclose", np.float32([[0], [1e-8]]), GRADIENTS.astype(bfloat16).astype("f4"))


@pytest.mark.parametrize("dtype", ["float32", "float64", bfloat16])
@pytest.mark.parametrize("fill", [-1e4, -65504, -1e9, 1e9, -3e38])
def test_small_data_beside_a_fill(check, dtype, fill):
    is_padding = np.arange(GRADIENTS.size) % 3 == 0
    expected = np.where(is_padding, fill, GRADIENTS / 100).astype(dtype)
    lost = np.where(is_padding, fill, 0).astype(dtype)
    for actual, passes in (expected, True), (lost, False):
        assert syclops.allclose(actual, expected) is passes
        assert bool(syclops.isclose(actual, expected).all()) is passes
        assert bool(syclops.compare_all({"x": actual, "y": 1}, {"x": expected, "y": 1})) is passes
        assert syclops.dask.allclose(actual, expected) is passes
        check("compare", actual, expected)


def test_the_noise_beside_a_true_peak_passes(check):
    tone = -300 * np.cos(2 * np.pi * 3 * np.arange(64) / 64)
    by_fft, by_matrix = np.fft.fft(tone).real, (np.fft.fft(np.eye(64)) @ tone).real
    assert by_fft.min() < -8192
    assert syclops.allclose(by_matrix, by_fft)
    check("compare", by_matrix, by_fft)


def test_pieces_share_one_default_atol(monkeypatch, launches):
    expected = np.concatenate([GRADIENTS, ordinary("float32", 300)])
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu")
    monkeypatch.setattr(pieces, "PIECE_BYTES", 400)
    assert syclops.allclose(np.where(abs(expected) < 1e-5, 0, expected), expected)
    assert launches.count("reduce all_close") == 6


def test_data_of_ordinary_size_takes_one_pass(device, monkeypatch):
    monkeypatch.setattr(tallies, "expected_energy", None)
    weights = ordinary("float32", 100_000) * np.float32(0.02)
    assert syclops.allclose(weights, weights)
    assert syclops.isclose(weights, weights).all()
    assert syclops.compare(weights, weights)


@pytest.mark.parametrize(
    ("actual", "expected", "options", "failing"),
    [
        ((10**9 + 50, 0.5), (10**9, 0.5), {}, ["0"]),
        ([[10**9 + 50], [0.5]], [[10**9], [0.5]], {}, ["0"]),
        ([10**9 + 50] + [0.5] * 99, [10**9] + [0.5] * 99, {}, ["integers"]),
        ([IDS + 1, LOGITS], [IDS, LOGITS], {"rtol": 1e-3}, ["0"]),
        ([IDS + 1, LOGITS], [IDS, LOGITS], {"limits": {"cosine": 0.99}}, ["0"]),
        ([IDS + 1, LOGITS], [IDS, LOGITS], {"atol": 1, "overrides": {"0": {"rule": "sum"}}}, ["0"]),
        ([IDS + 1, LOGITS], [IDS, LOGITS], {"overrides": {"0": {"atol": 1}}}, []),
        ([IDS + 1, IDS], [IDS, IDS], {"atol": 1}, []),
        ([LOGITS * 1.0001], [LOGITS], {"rtol": 1e-3, "overrides": {"0": {"atol": 0}}}, ["0"]),
        ([[5, 5, 5], [7]], [5, 7], {}, ["0", "1"]),
        ([np.full(3, 5.0), np.float64(7)], [5.0, 7.0], {}, ["0"]),
        ({"a": np.full(3, 5)}, {"a": 5}, {}, []),
        ({"o[0]": 1, "o0": 1}, {"o[0]": 2, "o0": 2}, {"overrides": {"o[0]": {"atol": 1}}}, ["o0"]),
    ],
)
def test_many_arrays(actual, expected, options, failing):
    assert list(syclops.compare_all(actual, expected, **options).failures) == failing
    if failing:
        with pytest.raises(AssertionError, match="FAILED"):
            syclops.assert_close(actual, expected, **options)


@both
@pytest.mark.parametrize(
    ("actual", "expected", "limits", "passes"),
    [
        ([1e30, 1], [0.0, 1], {"max_rel_diff": 1e-6}, False),
        ([1e30, 1], [0.0, 1], {"median_rel_diff": 1, "nonfinite_mismatches": 0}, False),
        ([1e-9, 1], [0.0, 1], {"max_rel_diff": 1e-6}, True),
        ([0.5, 1], [0.0, 1], {"max_rel_diff": 1e-6, "max_abs_diff": 1}, True),
        ([1e30], [2.0], {"nonfinite_mismatches": 0}, False),
        ([2.0], [2.0], {"nonfinite_mismatches": 0, "l2": 0, "max_rel_diff": 0}, True),
        ([5e-324, 0, 0, 0, 1], [0.0, 0, 0, 0, 1], {"mean_abs_diff": 0}, False),
        ([5e-324, 0, 0, 0, 1], [0.0, 0, 0, 0, 1], {"rmse": 0}, False),
        ([1e-9, 1], [0.0, 1], {"mean_rel_diff": 0}, False),
    ],
)
def test_a_limit_hides_nothing_that_it_does_not_measure(library, actual, expected, limits, passes):
    assert library.compare(actual, expected, limits=limits).passed is passes
