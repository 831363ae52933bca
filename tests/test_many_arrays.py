"""No pattern or container lets a thing fall out of a comparison of many arrays."""

import dataclasses
import fnmatch
from collections import namedtuple

import numpy as np
import pandas as pd
import pytest
import torch
from transformers import cache_utils

import syclops
import syclops.dask
from syclops.checking.inputs.samples import ordinary
from syclops.comparison.diagnose import inquiry
from syclops.files import load
from tests.test_compare_command import run

X = ordinary("float32", (4, 20))
IDS = np.int64([128_000])
AB, BA = namedtuple("AB", "a b"), namedtuple("BA", "b a")


def failing(actual, expected, **options):
    report = syclops.compare_all(actual, expected, **options)
    if report:
        syclops.assert_close(actual, expected, **options)
    else:
        with pytest.raises(AssertionError):
            syclops.assert_close(actual, expected, **options)
    return list(report.failures)


def test_the_tolerance_of_pixels_spares_ids_and_bools():
    expected = {"image": np.uint8([3, 200]), "label": np.array([281]), "keep": np.array([False])}
    actual = {"image": np.uint8([4, 200]), "label": np.array([282]), "keep": np.array([True])}
    assert failing(actual, expected, atol=1) == ["label", "keep"]
    assert failing(actual, expected, atol=1, ignore="image") == ["label", "keep"]
    del actual["image"], expected["image"]
    assert failing(actual, expected, atol=1) == ["keep"]


def test_pixels_beside_their_unrounded_values_keep_their_tolerance():
    pixels = np.uint8([3, 200])
    assert failing({"x": X, "image": pixels}, {"x": X, "image": pixels + 1.5}, atol=2) == []


@pytest.mark.parametrize("of_ids", ["int64", "uint16"])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_ids_that_one_side_holds_as_floats(dtype, of_ids):
    ids = np.array([15496, 50256], of_ids)

    def floats(offset):
        return {"x": X, "ids": (ids + offset).astype(dtype)}

    integers = {"x": X, "ids": ids}
    assert (
        failing(floats(1), integers, rtol=1e-3)
        == failing(integers, floats(1), rtol=1e-3)
        == ["ids"]
    )
    assert failing(floats(0.25), integers, rtol=1e-3) == []
    assert failing(floats(1), integers, overrides={"ids": {"atol": 1}}) == []


@pytest.mark.parametrize(
    ("choice", "paths"),
    [
        ({"only": "layers.*.k"}, ["layers.1", "layers.2"]),
        ({"only": "*.v"}, ["layers.0.v", "layers.1", "layers.2"]),
        ({"only": "layers"}, ["layers.0.v", "layers.1", "layers.2"]),
        ({"only": "layers.2.k"}, ["layers.2"]),
        ({"only": "layers.0.k"}, []),
        ({"only": "layers.*", "ignore": ["layers.[12]", "*.v"]}, []),
        ({"ignore": "*.v"}, ["layers.1", "layers.2"]),
        ({"ignore": "layers"}, []),
        ({"overrides": {"layers.0": {"atol": 2}}}, ["layers.1", "layers.2"]),
    ],
)
def test_patterns_and_branches(choice, paths):
    expected = {"layers": [{"k": X, "v": X}] * 3, "head": X}
    assert failing({"layers": [{"k": X, "v": X + 1}], "head": X}, expected, **choice) == paths


def test_a_branch_of_another_kind_is_not_passed_over():
    expected = {"a": {"k": X}, "b": {"k": X}}
    for wrong in (None, X, "text"):
        assert failing({"a": {"k": X}, "b": wrong}, expected, only="*.k") == ["b"]


def test_many_globs_do_not_each_try_every_name(monkeypatch):
    tries, match = [], fnmatch.fnmatchcase
    monkeypatch.setattr(fnmatch, "fnmatchcase", lambda *both: tries.append(1) or match(*both))
    tree = {f"layer{n}.{part}": 1.0 for n in range(1000) for part in ("weight", "bias")}
    report = syclops.compare_all(tree, tree, ignore=[f"*ayer{n}.w*" for n in range(1000)])
    assert list(report) == [name for name in tree if name.endswith("bias")]
    assert len(tries) < 100_000


def test_integers_stay_exact_when_the_floats_are_set_aside(tmp_path):
    actual, expected = {"ids": IDS + 1, "x": X}, {"ids": IDS, "x": X}
    for choice in ({"only": "ids"}, {"ignore": "x"}):
        assert failing(actual, expected, rtol=1e-3, **choice) == ["ids"]
        assert failing({"ids": IDS + 1}, expected, rtol=1e-3, **choice) == ["ids"]
        assert failing(actual | {"x": IDS}, expected | {"x": IDS}, rtol=1e-3, **choice) == []
    for folder, arrays in (("a", actual), ("e", expected)):
        (tmp_path / folder).mkdir()
        for name, array in arrays.items():
            np.save(tmp_path / folder / name, array)
    for ignored in ("x", "x*"):
        assert (
            run(tmp_path / "a", tmp_path / "e", "--rtol=1e-3", "--ignore", ignored).exit_code == 1
        )


def test_the_rows_of_a_complex_array_are_the_users():
    scaled = X * ordinary("float32", X.shape, seed=1) ** 2
    assert not syclops.compare(scaled * 1j, X * 1j, limits={"min_row_cosine": 0.99})
    assert syclops.compare(X * 2j, X * 1j, limits={"min_row_cosine": 0.99})


def test_a_branchs_tolerance_spares_the_integers_beside_its_floats():
    actual, expected = ({"out": {"x": X, "ids": [ids]}} for ids in (IDS + 1, IDS))
    assert failing(actual, expected, overrides={"out": {"rtol": 1e-3}}) == ["out.ids.0"]
    assert failing(actual, expected, overrides={"out.ids": {"rtol": 1e-3}}) == []


def test_an_overrides_tolerance_binds_every_element():
    actual, general = {"x": np.where(X.max() == X, 0, X)}, {"limits": {"mismatch_fraction": 0.1}}
    assert failing(actual, {"x": X}, **general) == []
    assert failing(actual, {"x": X}, **general, overrides={"x": {"atol": 0}}) == ["x"]
    assert failing(actual, {"x": X}, overrides={"x": {"atol": 0, **general}}) == []


@dataclasses.dataclass(slots=True)
class Codes:
    values: torch.Tensor


class Packed:
    def __init__(self, values):
        self.parts, self.owner = [{"values": values}], self


def cache_holding(state, *, in_layer):
    cache = cache_utils.DynamicCache()
    cache.update(*torch.ones(2, 1, 2, 3, 4), 0)
    (cache.layers[0] if in_layer else cache).state = state
    return cache


@pytest.mark.parametrize("in_layer", [True, False])
@pytest.mark.parametrize(
    "wrap",
    [
        lambda x: (x, {"bits": 4, "dtype": x.dtype}),
        lambda x: (torch.ones(2), {"scale": x.max().item()}),
        lambda x: [[x.numpy()]],
        Codes,
        Packed,
    ],
)
def test_a_cache_is_walked_whole(wrap, in_layer):
    one, same, other = (
        cache_holding(wrap(torch.tensor(X * factor)), in_layer=in_layer) for factor in (1, 1, 2)
    )
    assert failing(one, same) == []
    [path] = failing(other, one)
    assert "state" in path


def test_arrays_that_are_hung_on_a_container():
    for kind in (dataclasses.make_dataclass("Out", ["a"]), type("Out", (list,), {})):
        actual, expected = kind([X]), kind([X])
        actual.extra, expected.extra, actual.setting = X + 1, X, "unimportant"
        assert failing(actual, expected) == ["extra"]


def test_fields_pair_by_name():
    assert failing(BA(X + 1, X), AB(X, X + 1)) == []
    assert failing(BA(X, X + 1), AB(X, X + 1)) == ["a", "b"]
    assert failing(AB(X, X), {"a": X, "c": X}) == ["c", "b"]
    assert failing((X, X + 1), AB(X, X)) == ["b"]
    assert failing([BA(1.0, 2.0)] * 99, [AB(1.0, 2.0)] * 99) == [""]
    assert failing([BA(2.0, 1.0)] * 99, [AB(1.0, 2.0)] * 99) == []
    assert not syclops.allclose(BA(1.0, 2.0), AB(1.0, 2.0))
    top = torch.tensor(X).max(1)
    assert failing({"indices": top.indices, "values": top.values}, top) == []


def test_tables_pair_by_name():
    table = pd.DataFrame(X[:, :2], index=list("wxyz"), columns=["a", "b"])
    for same in (table[["b", "a"]], table[::-1]):
        assert failing(same, table) == []
        assert syclops.compare(same, table, baseline=same)
    for mislabelled in (table.set_axis(["b", "a"], axis=1), table.set_axis(list("zyxw"))):
        assert sorted(failing(mislabelled, table)) == ["a", "b"]
        assert not syclops.allclose(mislabelled, table)
        assert not syclops.isclose(mislabelled, table).any()
    assert failing(table, X[:, :2]) == failing(table, dict(table)) == []
    with pytest.raises(ValueError, match="columns pair by name, and only one side has 'b'"):
        syclops.compare(table.rename(columns={"b": "c"}), table)


def test_masks_tolerances_and_texts_with_names():
    expected = pd.Series([1.0, 2], ["a", "b"])
    actual, keep = expected + np.array([9, 0]), pd.Series({"b": False, "a": True})
    for function in (syclops.compare, syclops.compare_all):
        assert not function(actual, expected, mask=keep)
        assert not function(actual, expected, atol=~keep * 9)
        assert function(actual, expected, mask=~keep)
    assert not syclops.allclose(BA(1.0, 2.0), expected)
    assert not syclops.allclose(expected, BA(1.0, 2.0))
    times = pd.to_datetime(["2020-01-01", "2020-01-02"])
    table = pd.DataFrame({"x": expected, "label": ["cat", "dog"], "time": times})
    assert failing(table[::-1], table) == []
    assert failing(table.assign(label="cat", time=times[::-1]), table) == ["label", "time"]


def test_real_beside_complex(tmp_path):
    z, parts = np.array([1 + 2j, 3 + 4j]), np.array([[1.0, 2], [3, 4]])
    for library in (syclops, syclops.dask):
        assert not library.allclose(np.array([1 + 1j]), 1.0)
        assert not library.allclose(z, parts)
        assert not library.allclose(np.ones(3), 1 + 1j)
        assert library.allclose(np.ones(3, complex), 1.0)
        assert library.allclose(np.full(3, 1 + 1j), 1 + 1j)
        assert library.allclose(parts, parts + 0j)
        assert library.compare(parts + 0j, parts, baseline=parts)
    assert not syclops.compare_all(parts, parts + 0j, check_dtype=True)
    arrays = {"z": z, "parts": parts, "whole": parts + 0j, "square": np.outer(z, z + 1)}
    for name, array in {**arrays, "turned": arrays["square"].T.copy()}.items():
        np.save(tmp_path / name, array)
    assert run(tmp_path / "z.npy", tmp_path / "parts.npy").exit_code == 1
    assert run(tmp_path / "whole.npy", tmp_path / "parts.npy").exit_code == 0
    assert run(tmp_path / "turned.npy", tmp_path / "square.npy", "--transpose=*").exit_code == 0
    assert failing(load(tmp_path / "z.npy"), {"z": z}) == []


@pytest.mark.parametrize(
    ("actual", "expected"),
    [
        ([0, 0.5, 1], [1e-9, 0.5, 1]),
        ([1e-9, 0.5, 1], [0, 0.5, 1]),
        ([0, 1e-9, 1], [0, 2e-9, 1]),
        ((0, 0.5, 1), (1e-9, 0.5, 1)),
        ([0, 1e-9], [0, 2e-9]),
        ([0, 0.5, 1], [1e-3, 0.5, 1]),
    ],
)
def test_a_list_has_one_verdict(actual, expected):
    assert (not failing(actual, expected)) is syclops.allclose(actual, expected)


def test_a_long_list_stays_one_array():
    floats = np.linspace(0, 1, 1000).tolist()
    assert list(syclops.compare_all([10**9, *floats], [10**9, *floats])) == [""]
    assert list(syclops.compare_all([10**9 + 1, *floats], [10**9, *floats])) == ["", "integers"]


@pytest.mark.parametrize("most_copied", [1 << 20, 0])
def test_a_report_diagnoses_what_it_judged(monkeypatch, most_copied):
    monkeypatch.setattr(inquiry, "MOST_BYTES_COPIED", most_copied)
    buffer = X * 3
    report = syclops.compare_all(buffer, X)
    buffer[...] = X + 1
    assert [finding.text for finding in report.findings] == ["actual is expected times 3"]


def test_a_page_does_not_plot_a_reused_buffer(tmp_path):
    buffers = [X * 3, X * 5]
    report = syclops.compare_all(buffers, [X, X])
    buffers[0][...] = buffers[1][...] = 0
    report.write_html(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert (page.count("Plots of the error"), page.count("There is no plot")) == (1, 1)


def test_a_precision_must_have_the_range():
    expected = np.float32(3e9) * (1 + abs(X))
    truncated = (expected.view("u4") & 0xFFFFE000).view("f4")
    [finding] = syclops.diagnose(truncated, expected)
    assert finding.text == "actual is expected truncated to TF32"


def test_a_key_in_an_error_is_text():
    key = "\x1b[2J"
    with pytest.raises(TypeError, match=r"^\\x1b\[2J: "):
        syclops.compare_all({key: object()}, {key: X})
    with pytest.raises(ValueError, match=r"^\\x1b\[2J: "):
        syclops.compare_all({key: X}, {key: X}, baseline={key: X.T})


@pytest.mark.parametrize("baseline", [tuple, AB._make])
@pytest.mark.parametrize("actual", [tuple, AB._make])
def test_against_a_plain_tuple_a_named_one_keeps_its_numbers(actual, baseline):
    pair = X, X + 1
    report = syclops.compare_all(actual(pair), pair, baseline=baseline(pair))
    assert (report.passed, list(report)) == (True, ["0", "1"])


@pytest.mark.parametrize("name", ["layer0_key", "pastKeyValues", "KCache", "kv.0", "0.k", "v_0"])
def test_a_cache_is_known_by_any_word_of_its_name(name):
    keep = np.arange(8)[None] < 4
    expected = {"hidden": ordinary("float32", (1, 8, 30)), name: ordinary("float32", (1, 8, 12, 4))}
    actual = expected | {name: expected[name] * keep[..., None, None]}
    assert failing(actual, expected, mask=keep) == [name]


def test_positions_that_were_cast_with_the_weights():
    expected = {"weight": ordinary("float32", 30), "few": np.arange(99), "many": np.arange(4099)}
    actual = {name: array.astype("float16") for name, array in expected.items()}
    assert failing(actual, expected, ulp=0) == ["many"]
    assert failing(actual, expected, ulp=0, overrides={"many": {"ulp": 0}}) == []


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_the_table_names_a_baseline_that_is_narrower_than_the_port(dtype):
    baseline = {"x": X.astype("float16")}
    report = syclops.compare_all({"x": X.astype(dtype)}, {"x": X}, baseline=baseline)
    assert ("float16 baseline" in str(report)) == (dtype == "float32")


def test_the_table_names_a_poor_baseline():
    expected = {"x": ordinary("float32", 300)}
    poor = {"x": (expected["x"] * 1.1).astype("float16")}
    assert "% off" in str(syclops.compare_all(poor, expected, baseline=poor))
