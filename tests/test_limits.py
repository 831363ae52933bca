"""A limit hides nothing that its figure cannot measure."""

import numpy as np
import pytest

import host_ref
import syclops
import syclops.dask
from syclops.checking.inputs.samples import ordinary
from tests.test_many_arrays import IDS, X, failing

KL = {"max_kl": 0.5, "top5_agreement": 0.99}


def test_limits_for_logits_must_name_them():
    actual, expected = {"logits": X + 1, "loss": 99.0}, {"logits": X, "loss": 2.3}
    with pytest.raises(ValueError, match="can judge only logits, but there are 2 float arrays"):
        syclops.compare_all(actual, expected, limits=KL)
    assert failing(actual, expected, overrides={"logits": {"limits": KL}}) == ["loss"]
    assert failing(actual, expected, overrides={"lo*": {"limits": KL}}) == ["loss"]
    with pytest.raises(ValueError, match="can judge only logits"):
        syclops.compare_all(actual, expected, overrides={"*": {"limits": KL}})
    assert failing(actual, expected, limits=KL, atol=2) == ["loss"]
    assert failing(actual, expected, limits=KL, only="logits") == []
    assert failing({"logits": X + 1, "ids": IDS}, {"logits": X, "ids": IDS}, limits=KL) == []


@pytest.mark.parametrize("library", [syclops, host_ref])
@pytest.mark.parametrize(
    ("actual", "expected", "limits"),
    [
        (X[:, :1] * -1000, X[:, :1], KL),
        (X[:, :5] * -1000, X[:, :5], {"top5_agreement": 1}),
        (X[:, :1] * 1000, X[:, :1], {"min_row_cosine": 0.99}),
        (99.0, 2.3, {"cosine": 0.99}),
        ([1.0, 500.0], [1.0, 2.0], {"correlation": 0.99}),
        ([-1e30, 1], [0.0, 1], {"max_rel_diff": 1e-3, "top1_agreement": 1}),
    ],
)
def test_a_limit_that_measures_nothing_leaves_the_tolerance(library, actual, expected, limits):
    assert not library.compare(actual, expected, limits=limits)
    assert library.compare(expected, expected, limits=limits)


@pytest.mark.parametrize("library", [syclops, host_ref])
@pytest.mark.parametrize(
    "fill",
    [-1e9, -65504, float(np.finfo("float32").min), -(2.0**128 - 2.0**120), -1e4, 1 - 2.0**32],
)
@pytest.mark.parametrize(
    "limits",
    [
        {"snr": 60},
        {"psnr": 60},
        {"nmse": 1e-6},
        {"cosine": 0.999},
        {"min_row_cosine": 0.999},
        {"correlation": 0.999},
    ],
)
def test_a_fill_does_not_drown_the_other_values(library, fill, limits):
    keep = np.broadcast_to(np.arange(20) < 15, X.shape)
    expected, wrong, close = (np.where(keep, scores, fill) for scores in (X, -X, X * 1.0001))
    assert not library.compare(wrong, expected, limits=limits)
    assert library.compare(expected, expected, limits=limits)
    assert library.compare(close, expected, limits=limits, mask=keep)


@pytest.mark.parametrize(
    ("dtype", "fill"),
    [
        ("bfloat16", -1e9),
        ("float64", -1e9 + 5),
        ("float32", -1e30),
        ("float32", -2.38e38),
        ("bfloat16", -1e4),
    ],
)
def test_a_fill_that_was_rounded_or_added_to_a_score(dtype, fill):
    actual, expected = (ordinary(dtype, (8, 8), seed=seed) for seed in range(2))
    actual[0, 1] = expected[0, 1] = fill
    assert not syclops.compare(actual, expected, limits={"snr": 40})
    assert syclops.compare(expected, expected, limits={"snr": 40})


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_large_data_is_no_fill(library):
    for expected in X * 1e5, X + 101_325, np.append(X, 30_000):
        assert library.compare(expected * 1.0001, expected, limits={"snr": 60})


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_kl_does_not_take_probabilities_for_logits(library):
    logits = np.random.default_rng(0).standard_normal((2, 200))
    probabilities = np.exp(logits) / np.exp(logits).sum(1, keepdims=True)
    assert not library.compare(probabilities[::-1], probabilities, limits={"max_kl": 1e-3})
    probabilities[0, 0] = 1.0000001
    assert not library.compare(probabilities[::-1], probabilities, limits={"max_kl": 0.5})
    assert library.compare(logits / 9 + 1e-3, logits / 9, limits={"max_kl": 1e-3})


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_a_psnr_that_all_zeros_would_meet(library):
    depths = np.arange(200, dtype="uint16")
    assert not library.compare(0 * depths, depths, limits={"psnr": 40})
    assert library.compare(depths + 1, depths, limits={"psnr": 40}, data_range=200)
    assert library.compare(0 * depths + 1, 0 * depths, limits={"psnr": 40})


def test_a_peak_that_is_given_is_not_that_of_a_fill():
    actual, expected = [1.001, -1e9], [1.0, -1e9]
    assert "psnr measures nothing beside a fill" in str(
        syclops.compare(actual, expected, limits={"psnr": 40})
    )
    for library in (syclops, host_ref):
        assert library.compare(actual, expected, limits={"psnr": 40}, data_range=1)


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_a_mask_may_leave_a_limit_nothing_to_measure(library):
    for kept, limits in ((5, {"top5_agreement": 1}), (1, {"max_kl": 0})):
        keep = np.broadcast_to(np.arange(20) < kept, X.shape)
        assert not library.compare(-X, X, mask=keep, limits=limits)
        assert library.compare(np.where(keep, X, 0), X, mask=keep, limits=limits)


def test_a_share_is_not_a_percentage():
    with pytest.raises(ValueError, match="the limit on mismatch_fraction cannot be 5"):
        syclops.compare(X, X, limits={"mismatch_fraction": 5})
