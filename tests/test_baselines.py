"""Local errors: what a baseline lets pass, and what it does not."""

import json
import math

import dask.array as da
import numpy as np
import pytest
import torch
from ml_dtypes import bfloat16, float8_e4m3fn

import host_ref
import syclops
import syclops.dask
from ports import products
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary
from syclops.comparison.measure import pieces
from syclops.comparison.measure.local import lines
from syclops.selfcheck.agreement import Case, disagreement
from tests.mutation import ROUNDING_LIMITS
from tests.shared import LENGTHS
from tests.test_compare_command import run

both = pytest.mark.parametrize("library", [syclops, host_ref])
F32, F16 = np.float32, np.float16


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def changed(array, index, value):
    copy = array.copy()
    copy[index] = value
    return copy


def passes(actual, expected, **options):
    """`assert_close` has a quicker route than `compare`, and both must say the same."""
    result = syclops.compare(actual, expected, **options)
    if result:
        syclops.assert_close(actual, expected, **options)
    else:
        with pytest.raises(AssertionError, match="FAILED"):
            syclops.assert_close(actual, expected, **options)
    return result.passed


@both
def test_sizes_and_lines_by_hand(library):
    # The array's typical size is 1.5, that of row 0 is 96, and the fill has no say in either.
    expected = np.ones((16, 16))
    expected[0], expected[1], expected[9, 9] = 64, 4, -32768
    honest, floor = F16(expected), 2**-11

    def ratios(index, error):
        actual = changed(expected, index, expected[index] + error)
        result = library.compare(actual, expected, baseline=honest)
        return result.error_ratio, result.max_error_ratio

    # The floors are a quarter of the roundoff for the array, and a third for a line.
    error = 8 / (64 + 96)
    assert ratios((0, 5), 8) == pytest.approx((error / 16 / (floor / 4), error / floor), rel=1e-5)
    assert ratios(0, 8) == pytest.approx((error / floor, 3 * error / floor), rel=1e-5)
    # A row that is half wrong is lost, and its floor is float32's roundoff.
    assert ratios(0, 40) == pytest.approx((5 * error / floor, 5 * error * 2**24), rel=1e-5)
    # In column 9 the binades are 6, 2 and thirteen of 0. Their mean, with a half, is 1.
    assert ratios((5, 9), 0.75)[1] == pytest.approx(0.75 / (1 + 2) / floor, rel=1e-5)
    # In a sum of squares an error counts as at most 1.
    assert ratios((5, 9), 300) == pytest.approx((1 / 16 / (floor / 4), 100 / floor), rel=1e-5)


def test_against_the_reference(check):
    expected = ordinary("float64", (18, 17)) * np.geomspace(1, 50, 17)
    expected[3], expected[5, 2:5], expected[7] = expected[3] * 200, -1e9, 0
    honest = F32(expected + normal(18, 17, seed=1) * 1e-6)
    actual = changed(honest, np.s_[:, 4], honest[:, 4] * F32(1.00001))
    check("compare", actual, expected, baseline=honest)
    check("compare", actual.T, expected.T, baseline=honest.T, mask=mask((17, 18), 0.95))


@pytest.mark.parametrize("length", [length for length in LENGTHS if 14 < length < 66])
def test_lines_around_the_length_of_a_tile(check, length):
    expected = normal(2, length)
    honest = F32(expected)
    actual = changed(honest, (-1, -1), 9)
    check("compare", actual, expected, baseline=honest)
    check("compare", actual.T.copy(), expected.T.copy(), baseline=honest.T.copy())
    check("compare", actual[-1], expected[-1], ulp=0.75)


@pytest.mark.parametrize(
    ("x", "y"), [("bfloat16", "float32"), ("float64", "float64"), ("int8", "int64")]
)
def test_any_values_against_the_reference(x, y):
    edges = np.resize(edge_values(y), (16, 17))
    filled = changed(np.full((16, 17), -10_000, y), (0, slice(2)), 3)
    for expected in (
        edges,
        filled,
        finite_bits(y, (16, 17)),
        ordinary(y, (16, 17)),
        ordinary(y, ()),
    ):
        actual, honest = (finite_bits(x, expected.shape, seed) for seed in (1, 2))
        with np.errstate(all="ignore"):
            rounded = np.asarray(expected).astype(x)
        for case in (
            Case("compare", actual, expected, baseline=honest),
            Case("compare", rounded, expected, baseline=rounded),
            Case("compare", rounded, expected, limits=ROUNDING_LIMITS),
        ):
            assert disagreement(case, resident=False) is None


def fills():
    expected = changed(normal(1000), slice(10), -1e9)
    return F32(changed(normal(1000, seed=1), slice(10), -1e9)), expected, F32(expected)


def massive_channels():
    expected = changed(normal(20, 768), np.s_[:, :2], 3000 + normal(20, 2))
    honest = expected.astype(bfloat16)
    return changed(honest, np.s_[:, 2:], 0), expected, honest


def a_large_row():
    expected = changed(normal(32, 64), 0, normal(64) * 200) @ normal(64, 48, seed=1)
    honest = expected.astype(bfloat16)
    return changed(honest, -1, 0), expected, honest


def exponentials():
    expected = np.exp(np.linspace(-20, 20, 1000))
    return F32(np.where(expected < math.exp(4), 0, expected)), expected, F32(expected)


def a_causal_fill():
    scores, future = normal(10, 10), np.triu(np.ones((10, 10), bool), 1)
    expected = np.where(future, -1e4, scores)
    return F16(np.where(future, -1e4, scores / 8)), expected, F16(expected)


def nearly_all_fill():
    expected = changed(normal(8, 2048), np.s_[:, 3:], np.finfo(F32).min)
    return changed(F32(expected), np.s_[:, :3], 0), expected, F32(expected)


def a_fill_with_no_gap_below():
    expected = changed(changed(normal(40, 70), 0, normal(70) * 1000), np.s_[:, 30:], -1e4)
    return changed(F16(expected), (5, 5), expected[5, 5] + 1), expected, F16(expected)


def a_wild_baseline():
    expected = normal(10_000)
    honest = changed(F32(expected), 7, expected[7] + 20)
    return F32(expected + 0.7 * normal(10_000, seed=1)), expected, honest


def narrower(dtype):
    return normal(500).astype(dtype), normal(500), F32(normal(500))


def mostly_noise():
    """Off the diagonal the values are rounding errors, of which no baseline has a digit."""
    basis = F32(np.linalg.qr(normal(64, 64))[0])
    honest = basis.T @ basis
    return changed(honest, (5, 5), 0.999), basis.T.astype("f8") @ basis, honest


@pytest.mark.parametrize(
    "make",
    [
        fills,
        massive_channels,
        a_large_row,
        exponentials,
        a_causal_fill,
        nearly_all_fill,
        a_fill_with_no_gap_below,
        a_wild_baseline,
        lambda: narrower(bfloat16),
        lambda: narrower(float8_e4m3fn),
        mostly_noise,
    ],
)
def test_what_large_values_must_not_hide(make):
    actual, expected, honest = make()
    assert passes(honest, expected, baseline=honest)
    assert not passes(actual, expected, baseline=honest)


@both
def test_a_line_may_be_about_as_bad_as_another_is_in_the_baseline(library):
    expected, noise = normal(300, 16), normal(300, 16, seed=1) / 1000

    def with_row(row, times):
        return F16(expected + changed(noise, row, noise[row] * times))

    assert library.compare(with_row(5, 20), expected, baseline=with_row(9, 12))
    assert not library.compare(with_row(5, 20), expected, baseline=with_row(9, 1))
    assert not library.compare(with_row(5, 300), expected, baseline=with_row(9, 100))
    poor = F16(expected + changed(noise * 25, (9, 0), 1))
    assert not library.compare(changed(poor, 5, 0), expected, baseline=poor)


@both
def test_values_of_which_the_baseline_has_no_digits(library):
    x = normal(20, 20) * 6 - 5
    expected, honest, other = (
        np.exp(np.minimum(x, 0)) + normal(20, 20, seed=seed) * size
        for seed, size in ((0, 0), (1, 3e-2), (2, 3e-2))
    )
    assert library.compare(F16(other), expected, baseline=F16(honest))
    assert not library.compare(F16(other * 6 - expected * 5), expected, baseline=F16(honest))
    assert not library.compare(F16(other * 0), expected, baseline=F16(honest))
    assert "only large errors can show" in str(
        syclops.compare(other, expected, baseline=F16(honest))
    )


def test_a_failure_names_its_place():
    expected = normal(2, 40, 50)
    honest = F16(expected)
    for index, place, where in [
        (np.s_[1, 7], ("row", (1, 7)), "index 1 of axis 0 and index 7 of axis 1"),
        (np.s_[..., 49], ("column", (49,)), "index 49 of axis 2"),
        ((0, 3, 9), ("element", (0, 3, 9)), "index 0 of axis 0 and index 3 of axis 1 and index 9"),
    ]:
        actual = changed(honest, index, 0)
        result = syclops.compare(actual, expected, baseline=honest)
        assert result.max_error_ratio_at == place
        assert f"above its limit of 10, at {result.max_error_ratio_at}" in str(result)
        assert result.to_dict()["max_error_ratio_at"] == {"kind": place[0], "index": [*place[1]]}
        [finding] = syclops.diagnose(actual, expected, baseline=honest)
        assert finding.text.startswith(f"they differ only at {where}")


def test_a_row_is_named_though_no_element_of_it_stands_out():
    expected = normal(40, 300)
    honest = F16(changed(expected, (0, 0), expected[0, 0] + 1))
    [finding] = syclops.compare_all(changed(honest, 9, 0), expected, baseline=honest).findings
    assert finding.text == "they differ only at index 9 of axis 0, where actual is zero"


def test_a_scale_is_found_beside_large_values():
    _, expected, honest = massive_channels()
    [finding] = syclops.diagnose((expected / 2).astype(bfloat16), expected, baseline=honest)
    assert finding.text == "actual is expected times 0.5"


def test_noise_is_not_taken_for_a_narrower_precision():
    expected = normal(50, 60)
    honest, noisy = (F16(expected * (1 + normal(50, 60, seed=1) * size)) for size in (4e-4, 3e-3))
    assert not syclops.compare(noisy, expected, baseline=honest)
    assert syclops.diagnose(noisy, expected, baseline=honest) == ()
    [finding] = syclops.diagnose(F16(expected.astype(bfloat16)), expected, baseline=F16(expected))
    assert finding.text == "actual is expected rounded to bfloat16"


@pytest.mark.parametrize(("dtype", "factor"), [(bfloat16, 1.02), (F16, 1.0025)])
@pytest.mark.parametrize("stored", [F32, np.float64])
def test_a_baseline_that_was_widened_to_be_saved(check, dtype, factor, stored):
    expected = normal(20, 20)
    baseline, actual = expected.astype(dtype), (expected * factor).astype(dtype)
    actual, baseline = actual.astype(stored), baseline.astype(stored)
    assert not passes(actual, expected, baseline=baseline)
    assert passes(baseline, expected, baseline=baseline)
    widened = syclops.compare(actual, expected, baseline=baseline)
    assert widened.error_ratio < 16
    lazy = syclops.dask.compare(da.from_array(actual, chunks=7), expected, baseline=baseline)
    assert lazy == widened
    check("compare", actual, expected, baseline=baseline)


@pytest.mark.parametrize("form", ["%g", "%.4f"])
@pytest.mark.parametrize(("dtype", "factor"), [(bfloat16, 1.02), (F16, 1.0025)])
def test_a_baseline_that_was_printed(tmp_path, dtype, factor, form):
    expected = normal(20, 20)
    for name, values in ("a", expected * factor), ("b", expected), ("c", expected * 1.0003):
        np.savetxt(tmp_path / f"{name}.txt", F32(values.astype(dtype)), fmt=form)
    np.save(tmp_path / "e.npy", expected)
    rest = tmp_path / "e.npy", "--baseline", tmp_path / "b.txt"
    assert [run(tmp_path / name, *rest).exit_code for name in ("a.txt", "c.txt")] == [1, 0]


def test_noise_beside_exact_values_is_not_taken_for_16_bits():
    expected = changed(normal(64) * 1e-15, 3, 32)
    baseline = F32(changed(np.round(normal(64, seed=1) * 9) * 2**-24, 3, 32))
    result = syclops.compare(changed(baseline, 3, 32.01), expected, baseline=baseline)
    assert (result.passed, result.verdict.criteria.limits["error_ratio"]) == (False, 16)


def test_a_wide_baseline_of_small_integers_keeps_its_floors():
    expected = np.arange(100.0)
    assert not passes(F32(expected * 1.0001), expected, baseline=F32(expected))


def test_long_plain_sums_pass():
    a, b = F32(normal(24, 8192)), F32(normal(8192, 24, seed=1))
    assert passes(products.by_a_plain_loop(a, b), a.astype("f8") @ b, baseline=a @ b)
    x = torch.from_numpy(F32(normal(64, 1025) * 3))
    weights = np.exp(x.numpy() - x.numpy().max(1, keepdims=True))
    mine = weights / np.cumsum(weights, 1)[:, -1:]
    assert passes(mine, x.double().softmax(1), baseline=x.softmax(1))


def test_one_dot_product_may_be_lucky():
    alarms = found = 0
    for seed in range(300):
        x, y = F32(normal(2, 4096, seed=seed))
        exact, both_dots = x.astype("f8") @ y, (x @ y, F32(torch.tensor(x) @ torch.tensor(y)))
        for actual, honest in (both_dots, both_dots[::-1]):
            alarms += not syclops.compare(actual, exact, baseline=honest)
        found += not syclops.compare(actual * F32(1.01), exact, baseline=honest)
    assert alarms <= 2
    assert found >= 270


@both
def test_an_infinity_matches_what_rounds_to_it(library):
    actual = F16([1, np.inf, -np.inf])
    for options in ({"ulp": 0}, {"ulp": 0.5}, {"baseline": actual}):
        assert library.compare(actual, [1, 65520.0, -1e300], **options)
        for wrong in ([1, 65519.9, -1e9], [1, 1e9, 1e9], [1, np.nan, -1e9]):
            assert not library.compare(actual, wrong, **options)
    assert library.compare(actual, [1, 65520, -(2**40)], ulp=0)
    assert not library.compare(actual, [1, 1e9, -1e9], atol=1e30)


@both
def test_a_fraction_of_a_step_is_measured_from_the_unrounded_value(library):
    expected = 1 + np.array([0.25, 0.5, 0.625, 1.5, -0.25]) * 2**-23
    assert library.isclose(F32(1), expected, ulp=0.5).tolist() == [1, 1, 0, 0, 1]
    assert library.isclose(F32(1), expected, ulp=0.375).tolist() == [1, 0, 0, 0, 0]
    assert library.isclose(F32(1), expected, ulp=1.5).all()
    assert library.isclose(F16(0), [2**-25, 2**-24], ulp=0.5).tolist() == [1, 0]


@pytest.mark.parametrize("spread", [0, 3])
@pytest.mark.parametrize("share", [1, 0.05])
def test_rounding_is_told_from_truncation(spread, share):
    weights = F32(normal(300, 200) * np.exp(spread * normal(300, 200, seed=1)))
    weights *= mask(weights.shape, share)
    truncated = (weights.view("u4") & 0xFFFF0000).view("f4").astype(bfloat16)
    assert passes(weights.astype(bfloat16), weights, limits=ROUNDING_LIMITS)
    assert not passes(truncated, weights, limits={"error_ratio": 1.2})


def test_the_advice():
    noise = normal(100) * 1e-17
    honest = F32(normal(100, seed=1) * 1e-9)
    text = str(syclops.compare(honest, noise, baseline=honest))
    assert "all zeros would pass" in text
    assert "judge this array with baseline=None and an atol, such as 2.72e-08" in text
    assert "the baseline is float32, and so more accurate than bfloat16" in str(
        syclops.compare(*narrower(bfloat16)[:2], baseline=narrower(bfloat16)[2])
    )
    _, expected, summed = mostly_noise()
    hint = "the baseline is more accurate than most kernels"
    assert hint in str(syclops.compare(summed, expected, baseline=F32(expected)))
    assert hint not in str(syclops.compare(summed * 2, expected, baseline=F32(expected)))
    poor = changed(F16(normal(99, 99)), 3, 0)  # a 99th of the squares, whose root is a tenth
    assert "the baseline is itself 10% off" in str(
        syclops.compare(poor, normal(99, 99), baseline=poor)
    )


@pytest.mark.parametrize("shape", [(3, 17, 20), (17, 70), (90,), (40, 3)])
def test_the_same_bits_however_it_is_cut(monkeypatch, tmp_path, launches, shape):
    expected = F32(normal(*shape) * np.exp(normal(shape[-1], seed=3)))
    actual, honest = (F32(expected + normal(*shape, seed=seed) / 99) for seed in (1, 2))
    keep = mask(shape, 0.97)
    whole = syclops.compare(actual, expected, baseline=honest, mask=keep)
    for simulation in ("gpu", "gpu-no-fp64"):
        with monkeypatch.context() as patch:
            patch.setenv("SYCLOPS_SIMULATE", simulation)
            assert syclops.compare(actual, expected, baseline=honest, mask=keep) == whole

    monkeypatch.setattr(lines, "_MOST_KEPT_COLUMNS", 30)
    monkeypatch.setattr(lines, "PART_ELEMENTS", 60)
    monkeypatch.setattr(pieces, "PIECE_BYTES", 1000)
    launches.clear()
    assert syclops.compare(actual, expected, baseline=honest, mask=keep) == whole
    assert launches.count("reduce errors") >= 6
    lazy = [da.from_array(side, chunks=size) for side, size in ((actual, 16), (expected, 25))]
    assert syclops.dask.compare(*lazy, baseline=honest, mask=keep) == whole
    arrays = {"a": np.asfortranarray(actual), "e": expected, "b": honest, "m": keep}
    for name, array in arrays.items():
        np.save(tmp_path / f"{name}.npy", array)
    options = f"--baseline={tmp_path / 'b.npy'}", f"--mask={tmp_path / 'm.npy'}", "--json"
    done = run(tmp_path / "a.npy", tmp_path / "e.npy", *options)
    assert json.loads(done.stdout)["tensors"]["e"] == whole.to_dict()


def test_nothing_to_measure():
    empty, ones = np.zeros((0, 20), F32), np.ones((20, 20), F32)
    assert passes(empty, empty, baseline=empty)
    assert passes(empty.T, empty.T, baseline=empty.T)
    assert passes(ones * np.inf, ones * np.inf, baseline=ones)
    assert passes(ones * 0, ones * 0, baseline=ones * 0)
    assert not passes(ones * F32(1e-30), ones * 0, baseline=ones * 0)
    assert not passes(ones, ones, baseline=ones, mask=np.zeros(20, bool))
    assert passes(ones, 1.0, baseline=ones)
    assert not passes(changed(ones, 3, 1.01), 1.0, baseline=ones)


def test_a_tiny_error_counts_beside_a_baseline_of_integers():
    zero = np.zeros(1, np.int32)
    assert syclops.compare(zero, np.array([2.0**-60]), baseline=zero).error_ratio == 1
