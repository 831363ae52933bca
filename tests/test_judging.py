"""Masks, baselines, row figures and tolerances for each element."""

import json
import math
from math import inf, nan

import dask.array as da
import numpy as np
import pytest
from ml_dtypes import bfloat16

import host_ref
import syclops
import syclops.dask
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary
from syclops.comparison.measure import pieces, rows
from syclops.selfcheck.agreement import Case, disagreement
from tests import writers
from tests.test_compare_command import run

both = pytest.mark.parametrize("library", [syclops, host_ref])
ROW_FIGURES = ("min_row_cosine", "top1_agreement", "top3_agreement", "mean_kl", "max_kl")
EXPECTED = ordinary("float32", (6, 7, 40)) * 4
ACTUAL, HONEST = (EXPECTED + ordinary("float32", EXPECTED.shape, seed) / 2 for seed in (1, 2))
F32 = np.float32


@both
def test_figures_by_hand(library):
    actual, expected = F32([[0, 0], [3, 4], [0, 5]]), F32([[0, 0], [4, 3], [0, -inf]])
    result = library.compare(actual, expected, figures=[*ROW_FIGURES, "correlation"])
    assert (result.min_row_cosine, result.min_row_cosine_index) == (0.96, (1,))
    assert (result.top1_agreement, result.top3_agreement, result.nmse) == (1 / 3, 1, 0.08)
    divergences = 0, math.tanh(0.5), math.log(1 + math.exp(5))
    assert result.mean_kl == pytest.approx(sum(divergences) / 3, rel=1e-9)
    assert (result.max_kl, result.max_kl_index) == (pytest.approx(divergences[2], rel=1e-9), (2,))
    assert result.correlation == pytest.approx(71 / 76)
    assert library.compare(expected, actual, figures=["mean_kl"]).mean_kl == inf
    assert library.compare(F32([0, 0]), F32([0, 1]), figures=ROW_FIGURES).min_row_cosine == 0


@both
def test_baselines_by_hand(library):
    expected = F32([100, -100, 100, 100])
    honest, off = np.float16(expected + F32([1, -1, 1, nan])), F32([0, 0, 0, 6])
    result = library.compare(expected + off, expected, baseline=honest)
    assert (result.error_ratio, result.max_error_ratio) == pytest.approx((12**0.5, 6), rel=1e-5)
    assert result.passed
    assert not library.compare(expected + off + 2, expected, baseline=honest)
    assert library.compare(expected + off + 2, expected, baseline=honest, limits={"error_ratio": 9})
    assert not library.compare(expected + off, expected, baseline=honest, atol=5)
    assert not library.compare(expected, expected, baseline=expected / 2)
    # The typical size is 1.5, so the largest error is 2 roundoffs over 2.5.
    alone = library.compare(F32([1 + 2**-23]), F32([1]), figures=["error_ratio"])
    assert (alone.error_ratio, alone.max_error_ratio) == pytest.approx((4, 0.8), rel=1e-5)


@both
def test_masks_by_hand(library):
    actual, expected = F32([[1, 2], [nan, 9], [5, 7]]), F32([[1, 2], [3, 4], [5, 6]])
    assert library.allclose(actual, expected, mask=[1, 0, 0])
    assert not library.allclose(actual, expected, mask=[False] * 3)
    assert not library.compare(expected, expected, mask=[[0, 0]])
    result = library.compare(actual, expected, mask=[True, False, True])
    assert (result.size, result.mismatch_fraction, result.max_abs_diff_index) == (4, 0.25, (2, 1))
    assert not library.allclose(F32([0, 9]), F32([1e-6, 9]), mask=[1, 0])
    for bad, error in (([0, 2, 1], ValueError), ([0.0, 1, 1], TypeError), ([1, 1], ValueError)):
        with pytest.raises(error):
            library.compare(actual, expected, mask=bad)


def test_every_new_figure(check):
    options = {"figures": [*ROW_FIGURES, "correlation"]}
    check("compare", ACTUAL[0], EXPECTED[0], baseline=HONEST[0], **options)
    check("compare", EXPECTED[0] + F32(1e-4), EXPECTED[0], **options)
    check("compare", finite_bits("f4", (9, 20)), finite_bits("f4", (9, 20), 1), **options)
    edges = np.resize(edge_values("float32"), (3, 40))
    check("compare", edges, edges[:, ::-1], baseline=edges[::-1], **options)


@pytest.mark.parametrize(("x", "y"), [("bfloat16", "float64"), ("int8", "int64")])
def test_other_dtypes_masks_and_axes(x, y):
    actual, expected = (ACTUAL[0] * 5).astype(x), (EXPECTED[0] * 5).astype(y)
    options = {"figures": ROW_FIGURES, "mask": mask(actual.shape, 0.8), "axis": 0}
    assert disagreement(Case("compare", actual, expected, **options)) is None


def test_kl_has_the_same_bits_with_and_without_float64(monkeypatch):
    actual, expected = ordinary("float32", (2, 9, 3000)) * F32(9)
    found = []
    for simulation in ("", "gpu", "gpu-no-fp64"):
        monkeypatch.setenv("SYCLOPS_SIMULATE", simulation)
        found.append(syclops.compare(actual, expected, figures=ROW_FIGURES))
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize("rule", ["sum", "either"])
def test_a_tolerance_for_each_element(check, rule):
    edges = edge_values("float32")
    sizes = np.resize(abs(edges[np.isfinite(edges)]), edges.size)
    check("isclose", edges[:, None], edges, atol=sizes, rtol=sizes[::-1, None], rule=rule)
    exact = abs(ACTUAL[0].astype("f8") - EXPECTED[0]).astype("f4")
    check("isclose", ACTUAL[0], EXPECTED[0], atol=exact, rtol=F32([0]), rule=rule, ulp=1)


@pytest.mark.parametrize("piece_bytes", [100, 1000])  # rows of several pieces, and the reverse
def test_pieces_files_and_chunks_give_the_same_bits(monkeypatch, tmp_path, piece_bytes):
    actual, expected, honest, keep = (
        ACTUAL[:2, :3],
        EXPECTED[:2, :3],
        HONEST[:2, :3],
        [[1, 0, 1], [1, 1, 1]],
    )
    figures = [*ROW_FIGURES, "correlation"]
    whole = syclops.compare(actual, expected, baseline=honest, mask=keep, figures=figures)
    monkeypatch.setattr(pieces, "PIECE_BYTES", piece_bytes)
    monkeypatch.setattr(rows, "_MOST_ROWS", 2)
    lazy = [da.from_array(side, chunks=(1, 2, 17 + i)) for i, side in enumerate((actual, expected))]
    chunked = syclops.dask.compare(
        *lazy, baseline=honest, mask=da.from_array(keep, 1), figures=figures
    )
    assert (chunked, str(chunked)) == (whole, str(whole))

    for name, array in {"a": np.asfortranarray(actual), "e": expected, "b": honest}.items():
        np.save(tmp_path / f"{name}.npy", array)
    masks = writers.write_npz(tmp_path, {"keep": keep, "other": [0]})
    options = [
        f"--baseline={tmp_path / 'b.npy'}",
        f"--mask={masks}:keep",
        *(f"--figure={n}" for n in figures),
    ]
    result = run(tmp_path / "a.npy", tmp_path / "e.npy", "--json", *options)
    assert json.loads(result.stdout)["tensors"]["e"] == whole.to_dict()


@pytest.mark.parametrize("name", ["mask", "baseline", "atol"])
def test_a_wrong_shape_gives_both_shapes(name):
    for function in (syclops.compare, syclops.compare_all):
        with pytest.raises(ValueError, match=r"\(5,\).*\(6, 7, 40\)"):
            function(ACTUAL, EXPECTED, **{name: np.ones(5, np.int8)})
    with pytest.raises(ValueError, match="rtol must be finite and not negative"):
        syclops.allclose(ACTUAL, EXPECTED, rtol=np.full(40, nan))


def test_a_mask_among_many_arrays():
    keep = mask((6, 7))
    expected = {"hidden": EXPECTED, "pooled": EXPECTED[:, 0], "ids": np.ones((6, 7), int)}
    actual = {**expected, "hidden": np.where(keep[..., None], EXPECTED, 0)}
    report = syclops.compare_all(actual, expected, mask=keep)
    assert (report.passed, [r.masked for r in report.values()]) == (True, [True, False, False])
    assert "compared whole" in str(report["pooled"])
    assert not syclops.compare_all(
        actual, expected, mask=keep, overrides={"hidden": {"mask": None}}
    )
    with pytest.raises(ValueError, match=r"fits the leading axes of none of \(6, 40\)"):
        syclops.compare_all(actual, expected, overrides={"pooled": {"mask": keep}})


def test_a_baseline_among_many_arrays():
    ids, honest = np.int64([128_000]), {"logits": EXPECTED.astype(bfloat16), "ids": np.int64([9])}
    expected = {"logits": EXPECTED, "ids": ids}
    assert syclops.compare_all({**honest, "ids": ids}, expected, baseline=honest)
    assert not syclops.compare_all({**honest, "ids": ids + 1}, expected, baseline=honest)
    with pytest.raises(ValueError, match="logits: the baseline has no array here"):
        syclops.compare_all(expected, expected, baseline={"ids": ids})


def test_a_headline_names_the_rule_that_decided():
    close = EXPECTED + F32(1e-3)
    passed = str(syclops.compare(close, EXPECTED, limits={"snr": 60})).splitlines()
    assert passed[0].startswith("PASSED: snr is 7")
    assert "differ beyond" not in "".join(passed)
    failed = str(syclops.compare(close, EXPECTED, limits={"cosine": 1, "snr": 60}))
    assert failed.startswith("FAILED: cosine is 0.9999999")
    assert "all zeros would pass" in str(syclops.compare(close, EXPECTED, baseline=-EXPECTED))
    choices = syclops.compare(
        F32([[1, 2], [5, 3]]), F32([[1, 2], [3, 3.5]]), figures="top1_agreement"
    )
    assert "row 1: actual chose 0; expected preferred 1 by 0.5" in str(choices)


def test_the_histogram_ends_at_the_largest_difference():
    text = str(syclops.compare(np.geomspace(1e-30, 4e-5, 999), np.zeros(999), atol=0))
    assert text.splitlines()[-2].split()[:2] == ["[3.05e-05,", "6.1e-05)"]
