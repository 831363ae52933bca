"""compare, compare_all and assert_close: figures, limits, trees and text."""

import json
import math
import pickle
import re
from math import inf, nan

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import host_ref
import syclops
from syclops.checking.inputs.samples import edge_values, finite_bits, ordinary, random_bits
from syclops.comparison.measure import pieces
from tests.shared import dtype_pairs, laid_out, shapes

PAIRS = [
    ("float32", "float32"),
    ("float64", "float64"),
    ("float32", "float64"),
    ("int32", "int32"),
    ("int64", "uint64"),
    ("bfloat16", "float16"),
    ("uint8", "uint8"),
]
X = np.float32([1, 2, 3])


def noisy(shape, dtype="float32"):
    expected = ordinary(dtype, shape)
    return np.asarray(
        expected + ordinary(dtype, shape, seed=1) * expected.dtype.type(1e-5)
    ), expected


def known_figures(library):
    cosine = library.compare(np.float32([1e20, 1e20]), np.float32([1e20, 0])).cosine
    assert cosine == math.sqrt(0.5)
    image = library.compare(np.uint8([255, 16]), np.uint8([255, 0]))
    assert (round(image.psnr, 4), image.max_ulp, image.max_rel_diff) == (27.0587, None, 0)
    broken = library.compare([nan, 9], [1, 1])
    assert (broken.nonfinite_mismatches, broken.max_abs_diff, broken.max_abs_diff_index) == (
        1,
        8,
        (1,),
    )

    result = library.compare([1.0, 5.0, 4.0, 0.0], [1.0, 2.0, 8.0, 0.0], quantiles=[0, 0.5, 1])
    assert (result.size, result.mismatches, result.mismatch_fraction) == (4, 2, 0.5)
    assert result.first_mismatches == (((1,), 5, 2), ((2,), 4, 8))
    assert (result.mean_abs_diff, result.l2, result.rmse) == (1.75, 5, 2.5)
    assert (result.max_rel_diff, result.max_rel_diff_index) == (1.5, (1,))
    assert result.mean_rel_diff == pytest.approx(2 / 3)
    assert (result.histogram, result.max_ulp) == ({0: 2, 2: 1, 4: 1}, 5 * 2**50)
    assert result.abs_diff_quantiles == {0: 0, 0.5: 3, 1: 4}
    assert result.rel_diff_quantiles == {0: 0, 0.5: 0.5, 1: 1.5}
    assert result.snr == pytest.approx(10 * math.log10(69 / 25))
    assert result.psnr == pytest.approx(20 * math.log10(8 / 2.5))


def test_the_reference_by_hand():
    known_figures(host_ref)


def test_known_figures(device):
    known_figures(syclops)


@pytest.mark.parametrize(("x", "y"), dtype_pairs(PAIRS))
def test_every_figure(check, x, y):
    levels = {"quantiles": (0, 0.25, 0.5, 0.999)}
    check("compare", *np.broadcast_arrays(edge_values(x)[:, None], edge_values(y)), **levels)
    check("compare", random_bits(x, 300), random_bits(y, 300, seed=1), equal_nan=True, **levels)
    check("compare", ordinary(x, 300), ordinary(y, 300, seed=1), atol=1, data_range=7, **levels)
    check("compare", ordinary(x, 50), ordinary(y, 50))
    check("compare", ordinary(x, 0), ordinary(y, 0), **levels)


@given(data=st.data(), shape=shapes.filter(lambda shape: math.prod(shape) < 700))
@pytest.mark.also_on_pocl
def test_any_layout(check, data, shape):
    # Rounding makes many ties for the worst element.
    sides = (np.asarray(np.round(ordinary("float32", shape, seed))) for seed in (0, 1))
    check("compare", *(data.draw(laid_out(side)) for side in sides))


def test_a_large_array_against_numpy(device):
    actual, expected = noisy((700, 501))
    levels = np.linspace(0, 1, 12)
    result = syclops.compare(np.asfortranarray(actual), expected, atol=3e-5, quantiles=levels)
    sizes = np.abs(actual.astype("f8") - expected)
    assert result.mismatches == (sizes > 3e-5).sum()
    assert [e.index for e in result.first_mismatches] == [
        *map(tuple, np.argwhere(sizes > 3e-5)[:10])
    ]
    assert result.max_abs_diff_index == np.unravel_index(sizes.argmax(), sizes.shape)
    assert sum(result.histogram.values()) == sizes.size
    assert result.mean_abs_diff == pytest.approx(
        math.fsum(sizes.flat) / sizes.size, rel=1e-15, abs=0
    )
    for found, values in [
        (result.abs_diff_quantiles, sizes),
        (result.rel_diff_quantiles, sizes / np.abs(expected)),
    ]:
        assert np.allclose([*found.values()], np.quantile(values, levels, method="higher"), 1e-6, 0)


@pytest.mark.parametrize(
    "sides", [noisy((9, 31, 17)), (finite_bits("f4", 999), finite_bits("f4", 999, 1))]
)
def test_pieces_and_devices_give_the_same_comparison(device, monkeypatch, launches, sides):
    whole = syclops.compare(*sides, quantiles=[0.5])
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu")
    monkeypatch.setattr(pieces, "PIECE_BYTES", 4 * 300)
    assert syclops.compare(*sides, quantiles=[0.5]) == whole
    assert launches.count("reduce figures") > sides[0].size // 300 + 1


@pytest.mark.parametrize("library", [syclops, host_ref])
@pytest.mark.parametrize(
    ("options", "passes"),
    [
        ({}, False),
        ({"limits": {"l2": 1}}, True),
        ({"limits": {"l2": 0.99}}, False),
        ({"limits": {"cosine": 0.99}}, True),
        ({"limits": {"cosine": 0.9999}}, False),
        ({"limits": {"psnr": 10, "median_rel_diff": 0, "p85_abs_diff": 0}}, True),
        ({"limits": {"p99.9_abs_diff": 0.5}}, False),
        ({"limits": {"l2": 1}, "atol": 0.5}, False),
        ({"limits": {"mismatch_fraction": 0.1}, "atol": 0.5}, True),
        ({"limits": {"mismatches": 0}, "atol": 0.5}, False),
    ],
)
def test_limits(library, options, passes):
    expected = np.arange(10, dtype=np.float32)
    assert library.compare(expected + (expected == 9), expected, **options).passed is passes


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_limits_never_hide_a_nan_or_an_undefined_figure(library):
    assert not library.compare([nan, 1], [1.0, 1], limits={"mismatch_fraction": 1})
    assert not library.compare([0.0], [0.0], limits={"cosine": -1})
    with pytest.raises(ValueError, match="l3"):
        library.compare([0.0], [0.0], limits={"l3": 1})


def test_a_limit_on_the_largest_difference_is_exact():
    assert not syclops.compare([1.0], [-(2.0**-80)], limits={"max_abs_diff": 1})


@pytest.mark.parametrize(
    "options",
    [
        {"quantiles": [1.5]},
        {"data_range": 0},
        {"limits": {"l2": nan}},
        {"limits": {"p101_abs_diff": 1}},
    ],
)
def test_bad_options_are_refused_even_when_the_arrays_match(options):
    with pytest.raises(ValueError, match=r"quantiles|data_range|limit"):
        syclops.assert_close(X, X, **options)


@pytest.mark.parametrize(
    "sides",
    [
        noisy(1000),
        (random_bits("i4", 99), random_bits("i4", 99, 1)),
        (finite_bits("f8", 99), finite_bits("f8", 99, 1)),
    ],
)
def test_each_suggested_tolerance_passes(sides):
    advice = str(syclops.compare(*sides, atol=0)).splitlines()[-1]
    suggestions = re.findall(r"(atol|rtol|ulp)=(\S+)", advice)
    assert len(suggestions) >= 2
    for name, value in suggestions:
        assert syclops.allclose(*sides, **{name: json.loads(value)})


def test_a_failure_reads_well():
    actual, expected = np.float32([[1, nan], [2.5, inf]]), np.float32([[1, 1], [2, 1]])
    assert str(syclops.compare(actual, expected)).splitlines() == [
        "FAILED: 3 of 4 elements (75%) differ beyond rtol=1.3e-06, atol=1e-05",
        "  actual float32, expected float32, shape (2, 2)",
        "  NaN mismatches: 1, infinity mismatches: 1",
        "  largest difference 0.5 at (1, 0): actual 2.5, expected 2.0",
        "  largest relative difference 0.25 at (1, 0): actual 2.5, expected 2.0",
        "  mean_abs_diff 0.25, rmse 0.353553, cosine 0.996546, psnr 15.0515, max_ulp 2097152",
        "  first mismatches:",
        "    at (0, 1): actual nan, expected 1.0",
        "    at (1, 0): actual 2.5, expected 2.0",
        "    at (1, 1): actual inf, expected 1.0",
        "  |actual - expected|:",
        "    0         #################### 1",
        "    [0.5, 1)  #################### 1",
        "  no tolerance covers a mismatched NaN or infinity; two NaNs match with equal_nan=True",
        "  every finite pair would pass with atol=0.5 or rtol=0.251 or ulp=2097152",
    ]


def test_a_comparison_is_an_immutable_value():
    result = syclops.compare([nan, 1e308], [1, -1e308], quantiles=[0.5])
    document = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (document["max_abs_diff"], document["first_mismatches"][0]["actual"]) == ("inf", "nan")
    assert pickle.loads(pickle.dumps(result)) == result
    assert "inf" in str(result)
    for name in ("passed", "mismatches", "reason"):
        with pytest.raises(AttributeError):
            setattr(result, name, 0)


@pytest.mark.parametrize(
    ("actual", "expected", "failing"),
    [
        ({"a": X, "b": [X, (X, None)]}, {"b": (X, [X, None]), "a": torch.tensor(X)}, []),
        ({"a": X}, {"a": X, "b": X}, ["b"]),
        ({"a": X, "b": X}, {"a": X}, ["b"]),
        ([X, X], [X], ["1"]),
        ([X], [], ["0"]),
        ({"a": [X + 1, X], "b": {"c": X + 1}}, {"a": [X, X], "b": {"c": X}}, ["a.0", "b.c"]),
        ({"a": None}, {"a": X}, ["a"]),
        ({"a": {"b": X}}, {"a": X}, ["a"]),
        ({"a.b": X + 1, "a": {"b": X}}, {"a.b": X, "a": {"b": X}}, ["a.b"]),
        ([[1, 2], [3]], [[1, 2], [4]], ["1"]),
        ([1, 2, 3], X, []),
        ([], [7.0], [""]),
    ],
)
def test_trees(actual, expected, failing):
    report = syclops.compare_all(actual, expected)
    assert ([path for path, result in report.items() if not result], bool(report)) == (
        failing,
        not failing,
    )
    if not failing:
        assert syclops.assert_close(actual, expected) is None
        return
    with pytest.raises(AssertionError, match=r"^step 3\nFAILED") as caught:
        syclops.assert_close(actual, expected, msg="step 3")
    assert all(f"{path}: FAILED" in str(caught.value) for path in failing if path)


@pytest.mark.parametrize("empty", [{}, [], {"a": {}}, None])
def test_nothing_to_compare_fails(empty):
    with pytest.raises(AssertionError, match="no array to compare"):
        syclops.assert_close(empty, empty)


def test_bad_trees():
    loop = []
    loop.append(loop)
    with pytest.raises(ValueError, match="nest more than 100 deep"):
        syclops.compare_all(loop, loop)
    with pytest.raises(TypeError, match=r"^a\.kind: expected an array"):
        syclops.compare_all({"a": {"kind": object()}}, {"a": {"kind": object()}})


def test_overrides_and_dtypes():
    actual, expected = {"head": {"logits": X + 0.5}, "ids": X}, {"head": {"logits": X}, "ids": X}
    assert syclops.compare_all(actual, expected, overrides={"*.logits": {"atol": 0.5}})
    assert not syclops.compare_all(actual, expected, overrides={"ids": {"atol": 0.5}})
    with pytest.raises(ValueError, match=r"'\*\.logit' matches none"):
        syclops.assert_close(expected, expected, overrides={"*.logit": {"atol": 1}})
    with pytest.raises(ValueError, match="'abs' cannot be set"):
        syclops.assert_close(expected, expected, overrides={"*": {"abs": 1}})
    with pytest.raises(
        AssertionError, match="dtypes differ: actual is float32, expected is float64"
    ):
        syclops.assert_close(X, X.astype("f8"), check_dtype=True)


def test_names_stay_text():
    report = syclops.compare_all({"<b>\x1b[2J": X + 1}, {"<b>\x1b[2J": X})
    assert "&lt;b&gt;\\x1b[2J" in report._repr_html_()
    assert "\x1b" not in str(report)


def test_our_frames_stay_out_of_pytests_traceback(python, tmp_path):
    (tmp_path / "test_it.py").write_text(
        "import syclops\ndef test_it(): syclops.assert_close(1, 2)"
    )
    output = python("-m", "pytest", "-q", cwd=tmp_path).stdout
    assert "FAILED: 1 of 1 elements" in output
    assert "comparison/" not in output
