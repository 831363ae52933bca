"""Rows, columns and bands whose faults the baseline's errors elsewhere must not excuse."""

import math

import dask.array as da
import numpy as np
import pytest
import torch
from ml_dtypes import bfloat16

import syclops
import syclops.dask
from syclops.checking.inputs.samples import mask
from syclops.comparison.measure import pieces
from syclops.comparison.measure.local import lines
from tests.test_baselines import F16, F32, changed, normal, passes


@pytest.mark.parametrize("dtype", [bfloat16, F16, F32])
@pytest.mark.parametrize("kind", ["column", "row"])
@pytest.mark.parametrize("spoil", [np.zeros_like, np.flip, np.negative, np.sqrt, lambda x: 1.1 * x])
def test_scores_are_judged_beside_boxes_in_pixels(check, dtype, kind, spoil):
    expected = np.abs(normal(40, 5)) * 2000
    expected[:, 4] = 2.0 ** -np.linspace(0, 5, 40)
    spoiled = changed(expected, (..., 4), spoil(expected[:, 4]))
    if kind == "row":
        expected, spoiled = expected.T, spoiled.T
    baseline = expected.astype(dtype)
    assert passes((expected * (1 + 2**-23)).astype(dtype), expected, baseline=baseline)
    assert not passes(spoiled.astype(dtype), expected, baseline=baseline)
    result = syclops.compare(spoiled.astype(dtype), expected, baseline=baseline)
    assert result.max_error_ratio_at == (kind, (4,)) or dtype is F32
    check("compare", spoiled.astype(dtype), expected, baseline=baseline)


def test_a_confidence_is_judged_beside_flow_in_pixels(check):
    expected = normal(1, 3, 100, 16) * 640
    expected[:, 2] = 1 / (1 + np.exp(expected[:, 2] / 1000))
    baseline = expected.astype(bfloat16)
    inverted = changed(expected, (0, 2), 1 - expected[0, 2]).astype(bfloat16)
    assert passes((expected * 1.002).astype(bfloat16), expected, baseline=baseline)
    result = syclops.compare(inverted, expected, baseline=baseline)
    assert (result.passed, result.max_error_ratio_at.index[:2]) == (False, (0, 2))
    check("compare", inverted, expected, baseline=baseline)


@pytest.mark.parametrize("axes", [(0, 1, 2), (0, 2, 1)])
def test_scores_that_are_wrong_on_one_level_of_a_detector(check, axes):
    expected = np.abs(normal(2, 200, 5)) * [300, 300, 30, 30, 1]
    expected[..., 4] = np.tanh(expected[..., 4])
    expected[..., :2] = np.geomspace(1, 640, 200)[:, None]
    baseline = expected.astype(bfloat16)
    halved = changed(baseline, np.s_[:, -20:, 4], baseline[:, -20:, 4] / 2)
    honest = (expected * 1.002).astype(bfloat16)
    halved, honest, expected, baseline = (
        x.transpose(axes) for x in (halved, honest, expected, baseline)
    )
    assert passes(honest, expected, baseline=baseline)
    assert not passes(halved, expected, baseline=baseline)
    check("compare", halved, expected, baseline=baseline)


def test_a_quiet_row_among_many_is_judged(check):
    expected = normal(300, 16)
    expected[-1] *= 0.003
    baseline = expected.astype(bfloat16)
    result = syclops.compare(changed(baseline, -1, 0), expected, baseline=baseline)
    assert (result.passed, result.max_error_ratio_at) == (False, ("row", (299,)))
    check("compare", changed(baseline, -1, 0), expected, baseline=baseline)


def test_one_hard_row_of_a_float16_baseline_does_not_excuse_the_others(check):
    expected = normal(24, 40)
    baseline = np.float16(changed(expected, 0, expected[0] + 0.3 * normal(40, seed=1)))
    assert passes(np.float16(baseline * (1 + 2**-8)), expected, baseline=baseline)
    actual = np.float16(baseline * 1.08)
    assert not passes(actual, expected, baseline=baseline)
    check("compare", actual, expected, baseline=baseline)


def test_one_hard_row_of_the_baseline_does_not_excuse_the_others(check):
    expected = normal(24, 40)
    baseline = F32(changed(expected, 0, expected[0] + 1e-3 * normal(40, seed=1)))
    assert passes(F32(baseline * (1 + 2**-20)), expected, baseline=baseline)
    actual = changed(baseline, 9, baseline[9] * F32(1.002))
    assert not passes(actual, expected, baseline=baseline)
    assert syclops.compare(actual, expected, baseline=baseline).max_error_ratio_at == ("row", (9,))
    check("compare", actual, expected, baseline=baseline)


def test_a_dead_channel_among_many_may_be_lost():
    x = torch.from_numpy(normal(64, 768)).bfloat16()
    x[:, 7] = x[:, 7] / 8 - 3.75
    plain = x * (1 + torch.erf(x * math.sqrt(0.5))) / 2
    assert not plain[:, 7].any()
    gelu = torch.nn.functional.gelu
    assert passes(plain, gelu(x.double()), baseline=gelu(x))


def keypoints():
    """Records of x, y and a score. Small coordinates leave no gap above the scores."""
    values = np.abs(normal(120, 3)) * 300
    values[:, 2] = np.linspace(0.1, 0.9, 120)
    return values


@pytest.mark.parametrize("shape", [(360,), (1, 360, 1), (4, 90)])
@pytest.mark.parametrize("share", [0, 0.8])
def test_scores_among_the_records_of_a_flat_dump(check, shape, share):
    expected = keypoints().reshape(shape)
    baseline = expected.astype(bfloat16)
    actual = (keypoints() * [1, 1, share]).astype(bfloat16).reshape(shape)
    assert passes((expected * 1.002).astype(bfloat16), expected, baseline=baseline)
    assert not passes(actual, expected, baseline=baseline)
    place = syclops.compare(actual, expected, baseline=baseline).max_error_ratio_at
    assert place == ("columns", (2, max(shape), 3))
    check("compare", actual, expected, baseline=baseline)


@pytest.mark.parametrize("shape", [(401,), (2, 401)])
def test_a_quiet_stretch_of_a_waveform(check, shape):
    expected = normal(*shape) * np.where(np.arange(401) < 375, 0.3, 0.001)
    baseline = expected.astype(bfloat16)
    actual = changed(baseline, np.s_[..., 375:], 0)
    assert not passes(actual, expected, baseline=baseline)
    assert "at [..., 375:401]" in str(syclops.compare(actual, expected, baseline=baseline))
    check("compare", actual, expected, baseline=baseline)


def test_a_plain_formula_loses_small_values_all_over(check):
    x = torch.from_numpy(5 * normal(480)).bfloat16()
    plain, expected, baseline = (1 + x.exp()).log(), x.double().exp().log1p(), x.exp().log1p()
    assert (plain == 0).sum() > 480 / 16
    assert passes(plain, expected, baseline=baseline)
    plain, baseline = (each.float().numpy().astype(bfloat16) for each in (plain, baseline))
    check("compare", plain, expected.numpy(), baseline=baseline)


@pytest.mark.parametrize("shape", [(360,), (4, 90)])
def test_a_band_is_the_same_however_it_is_cut(monkeypatch, shape):
    expected = keypoints().reshape(shape)
    actual = (keypoints() * [1, 1, 0]).astype(bfloat16).reshape(shape)
    options = {"baseline": expected.astype(bfloat16), "mask": mask(shape, 0.97)}
    whole = syclops.compare(actual, expected, **options)
    assert whole.max_error_ratio_at.kind == "columns"
    monkeypatch.setattr(lines, "_MOST_KEPT_COLUMNS", 30)
    monkeypatch.setattr(lines, "PART_ELEMENTS", 61)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1000)
    assert syclops.compare(actual, expected, **options) == whole
    assert syclops.dask.compare(da.from_array(actual, chunks=100), expected, **options) == whole


@pytest.mark.parametrize("shape", [(2, 20, 14, 7), (1, 18, 16, 16)])
def test_a_quiet_feature_map(check, monkeypatch, shape):
    expected = normal(*shape)
    expected[:, 5] *= 0.003
    baseline = expected.astype(bfloat16)
    actual = changed(baseline, np.s_[:, 5], 0)
    assert passes((expected * 1.002).astype(bfloat16), expected, baseline=baseline)
    assert not passes(actual, expected, baseline=baseline)
    check("compare", actual, expected, baseline=baseline)
    whole = syclops.compare(actual, expected, baseline=baseline)
    assert "at channel 5" in str(whole)
    monkeypatch.setattr(lines, "PART_ELEMENTS", 150)
    assert syclops.compare(actual, expected, baseline=baseline) == whole


@pytest.mark.parametrize("has_both_signs", [True, False])
def test_a_quiet_column_among_many_may_be_lost_only_if_it_has_one_sign(check, has_both_signs):
    expected = normal(20, 260)
    expected[:, 5] = 0.003 * (expected[:, 5] if has_both_signs else -np.abs(expected[:, 5]))
    baseline = expected.astype(bfloat16)
    actual = changed(baseline, np.s_[:, 5], 0)
    assert passes(actual, expected, baseline=baseline) != has_both_signs
    check("compare", actual, expected, baseline=baseline)


def with_a_quiet_column(columns, size, travelling):
    """Expected, and a baseline that is merely rounded in column 5."""
    expected = normal(24, columns)
    expected[:, 5] = size * np.linspace(1, 2, 24) * (-1) ** np.arange(24)
    noisy = expected + travelling * normal(24, columns, seed=1)
    return expected, F16(changed(noisy, np.s_[:, 5], expected[:, 5]))


@pytest.mark.parametrize("columns", [20, 260])
@pytest.mark.parametrize(
    ("scale", "shift", "may_be_luck"),
    [(1, 0.008, True), (1, -0.01, True), (1.4, 0, False), (0, 0, False), (-1, 0, False)],
)
def test_a_quiet_column_may_share_an_error_that_travelled(
    check, columns, scale, shift, may_be_luck
):
    expected, baseline = with_a_quiet_column(columns, size=0.015, travelling=0.01)
    actual = changed(baseline, np.s_[:, 5], scale * expected[:, 5] + shift)
    baseline[:, 5] += 0.0004
    assert passes(actual, expected, baseline=baseline) == may_be_luck
    check("compare", actual, expected, baseline=baseline)


@pytest.mark.parametrize("columns", [20, 260])
@pytest.mark.parametrize("travelling", [0, 0.003])
def test_a_lost_bias_where_the_baseline_is_too_good_for_luck(check, columns, travelling):
    expected, baseline = with_a_quiet_column(columns, size=0.001, travelling=travelling)
    actual = changed(baseline, np.s_[:, 5], expected[:, 5] + 0.0004)
    assert not passes(actual, expected, baseline=baseline)
    check("compare", actual, expected, baseline=baseline)


@pytest.mark.parametrize("columns", [4, 20])
@pytest.mark.parametrize("spoil", [np.positive, np.abs, np.zeros_like])
def test_the_relu_of_a_quiet_column(check, columns, spoil):
    before = normal(64, columns)
    before[:, 3] *= 0.001
    expected = changed(before, np.s_[:, 3], np.maximum(before[:, 3], 0))
    baseline = expected.astype(bfloat16)
    actual = changed(baseline, np.s_[:, 3], spoil(before[:, 3]))
    assert passes((expected * 1.002).astype(bfloat16), expected, baseline=baseline)
    assert not passes(actual, expected, baseline=baseline)
    check("compare", actual, expected, baseline=baseline)


@pytest.mark.parametrize("row", [3, 36])
@pytest.mark.parametrize("shape", [(-1,), (1, -1, 1)])
def test_a_quiet_row_of_a_flat_dump(check, monkeypatch, row, shape):
    rows = normal(37, 50)
    rows[row] *= 0.003
    expected, actual = rows.reshape(shape), changed(rows, row, 0).astype(bfloat16).reshape(shape)
    baseline = expected.astype(bfloat16)
    assert passes((expected * 1.002).astype(bfloat16), expected, baseline=baseline)
    assert not passes(actual, expected, baseline=baseline)
    check("compare", actual, expected, baseline=baseline)
    whole = syclops.compare(actual, expected, baseline=baseline)
    start, stop, _ = whole.max_error_ratio_at.index
    assert 50 * row <= start < stop <= 50 * (row + 1)
    for size in 13, 70:
        monkeypatch.setattr(lines, "PART_ELEMENTS", size)
        assert syclops.compare(actual, expected, baseline=baseline) == whole


@pytest.mark.parametrize("dtype", [bfloat16, F16])
def test_one_lost_score_of_a_table(check, dtype):
    expected = np.abs(normal(64, 5)) * 300
    expected[:, 4] = np.linspace(0.1, 0.9, 64)
    baseline = expected.astype(dtype)
    actual = changed(baseline, (-1, 4), 0)
    assert not passes(actual, expected, baseline=baseline)
    check("compare", actual, expected, baseline=baseline)


def test_a_lost_third_of_a_quiet_row(check):
    expected = normal(20, 64)
    expected[7] *= 0.002
    baseline = expected.astype(bfloat16)
    actual = changed(baseline, np.s_[7, -21:], 0)
    assert not passes(actual, expected, baseline=baseline)
    check("compare", actual, expected, baseline=baseline)
