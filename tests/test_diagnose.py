"""`diagnose` names each usual bug, and says nothing that does not hold for the whole arrays."""

import ml_dtypes
import numpy as np
import pytest

import syclops
from syclops.checking.inputs.samples import ordinary

X = ordinary("float32", (6, 40, 40))
RAMP = np.linspace(-1, 2, 40, dtype="float32")


def with_region(index, value):
    changed = X.copy()
    changed[index] = value
    return changed


BUGS = [
    (X.transpose(0, 2, 1), "axes", "axes 1 and 2 are swapped"),
    (X.transpose(1, 2, 0), "axes", "actual.transpose(2, 0, 1)"),
    (X.transpose(1, 2, 0).reshape(X.shape).copy(), "axes", "reshape(40, 40, 6)"),
    (np.concatenate([X[..., ::2], X[..., 1::2]], -1), "interleaved", "axis 2, expected's even"),
    (np.roll(X, 2, 1), "shifted", "axis 1, actual has expected's values 2 places later"),
    (X * np.float32(0.125), "scaled", "times 0.125"),
    (-X, "scaled", "times -1"),
    (X + np.float32(0.5), "offset", "plus 0.5"),
    (X + RAMP, "channel_offset", "an offset for each channel of axis 2, from -1 to 2"),
    (X * RAMP[:, None], "channel_scale", "a scale for each channel of axis 1, from -1 to 2"),
    (with_region(np.s_[..., -1], 0), "region", "index 39 of axis 2, where actual is zero"),
    (with_region(np.s_[:, 30:], 7), "region", "indices 30 to 39 of axis 1"),
    (X.astype(ml_dtypes.bfloat16).astype("f4"), "precision", "rounded to bfloat16"),
    ((X.view("u4") & 0xFFFFE000).view("f4"), "precision", "truncated to "),
    (X.byteswap(), "byte_order", "bytes of actual"),
]


@pytest.mark.parametrize(("actual", "kind", "words"), BUGS, ids=[bug[2] for bug in BUGS])
def test_each_kind(device, actual, kind, words):
    (finding,) = syclops.diagnose(actual, X)
    assert finding.kind == kind
    assert words in str(finding)


@pytest.mark.parametrize(("actual", "kind"), [bug[:2] for bug in BUGS if bug[1] != "region"])
def test_one_element_that_does_not_fit_refutes_it(actual, kind):
    actual = actual.copy()
    actual[3, 17, 5] = 99
    assert kind not in [finding.kind for finding in syclops.diagnose(actual, X)]


@pytest.mark.parametrize("size", [0, 1e-5, 1e-3, 1, 100])
def test_nothing_for_a_pass_or_noise(size):
    assert syclops.diagnose(X + ordinary("float32", X.shape, 1) * np.float32(size), X) == ()


def test_a_mask_and_a_tolerance_count():
    actual, keep = X * 2, np.arange(6) < 5
    actual[5] = 0
    assert [f.kind for f in syclops.diagnose(actual, X, mask=keep)] == ["scaled"]
    for changed, kind in [(X + RAMP, "channel_offset"), (X * RAMP, "channel_scale")]:
        changed[5] = np.nan
        assert [f.kind for f in syclops.diagnose(changed, X, mask=keep)] == [kind]
    noisy = X * 2 + ordinary("float32", X.shape, 1) / 1000
    assert syclops.diagnose(noisy, X) == ()
    assert [*map(str, syclops.diagnose(noisy, X, atol=0.01))] == ["actual is expected times 2"]


def test_integers():
    ids = np.random.default_rng(0).integers(0, 50000, (4, 64))
    assert [*map(str, syclops.diagnose(ids + 1, ids))] == ["actual is expected plus 1"]


def test_a_failing_assertion_shows_it():
    with pytest.raises(AssertionError, match="diagnosis: actual is expected times 3"):
        syclops.assert_close(X * 3, X)
    with pytest.raises(AssertionError, match="first failure: b\ndiagnosis: axes 1 and 2"):
        syclops.assert_close({"a": X, "b": X.transpose(0, 2, 1)}, {"a": X, "b": X})


def test_an_underflow_is_blamed_on_the_dtype_that_actual_has():
    tiny = X * np.float32(1e-9)
    report = syclops.compare_all([tiny.astype("f2")], [tiny], baseline=[tiny.astype("f2")])
    assert "rounded to float16" in str(report.findings[0])
    assert "expected is too small for float16" in str(report)


def test_channels_of_infinities_cause_no_warning():
    expected = np.random.default_rng(0).standard_normal((2, 64, 16))
    expected[..., 1::3] = -np.inf
    actual = expected + np.random.default_rng(1).standard_normal(expected.shape)
    assert not syclops.diagnose(actual, expected)
