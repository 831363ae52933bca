"""The parts of `check` that its verdicts rest on, and `syclops audit`."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

import syclops
from syclops.checking import audit
from syclops.checking.inputs import samples
from syclops.checking.inputs.layouts import PLAIN, VIEWS
from syclops.checking.report.literals import assignment
from syclops.cli import main
from tests.shared import DTYPES, same, shapes

ROOT = Path(__file__).parent.parent


@given(st.sampled_from([PLAIN, *VIEWS]), shapes.filter(len))
def test_a_view_has_the_values_and_poison_all_around(layout, shape):
    values = samples.ordinary("float32", shape)
    buffer, window = (layout if len(shape) >= layout.least_rank else PLAIN).buffer(values)
    assert same(window.of(buffer), values)
    assert np.count_nonzero(abs(buffer) < 1e30) == values.size


@given(st.sampled_from(DTYPES), shapes, st.integers(1, 70), st.integers(0, 3), st.integers(0, 99))
def test_the_source_of_an_array_gives_its_bits(dtype, shape, period, exceptions, seed):
    values = np.resize(samples.random_bits(dtype, period, seed), shape)
    if values.size:
        places = np.random.default_rng(seed).integers(values.size, size=exceptions)
        values.flat[places] = samples.random_bits(dtype, exceptions, seed + 1)
    with np.errstate(all="ignore"):
        lines = assignment("x", values)
    if lines is None:
        assert values.size > 600
        return
    names = {"np": np, "ml_dtypes": ml_dtypes}
    exec("\n".join(lines), names)
    assert same(names["x"], values)


def test_check_needs_neither_hypothesis_nor_torch(python):
    code = "import sys, numpy, syclops; syclops.check(numpy.max, syclops.max); print(*sys.modules)"
    modules = python("-c", code).stdout.split()
    assert "syclops.checking.function" in modules
    assert not {"hypothesis", "torch", "pytest", "host_ref"} & set(modules)


@pytest.mark.parametrize("name", ["row_sums.py", "test_row_sums.py"])
def test_the_page_quotes_its_examples(name):
    page = (ROOT / "docs/testing.md").read_text("utf-8").split("```text\n")
    quoted = [block.split("```")[0] for block in page[1:]]
    source = (ROOT / "examples" / name).read_text("utf-8")
    assert sum(block in source for block in quoted) == (2 if name == "row_sums.py" else 1)


class TestAudit:
    @pytest.fixture
    def run(self, monkeypatch):
        """On a few of dpnp's functions. `make ports` runs it whole."""

        def run(calls, *options):
            few = [
                entry._replace(dtypes=(calls[entry.call],))
                for entry in audit.CATALOGUES["dpnp"]()
                if entry.call in calls
            ]
            monkeypatch.setitem(audit.CATALOGUES, "dpnp", lambda: few)
            return CliRunner().invoke(main, ["audit", "dpnp", *options])

        return run

    def test_it_finds_dpnps_mean_and_argmax(self, run):
        done = run({"dpnp.mean(x)": "float16", "dpnp.argmax(x)": "float32"})
        assert done.exit_code == 1
        assert "of shape (65520,)\n  got 0.0\n" in done.stdout
        assert "x = [nan, nan]\n  got 1\n  expected 0\n" in done.stdout
        assert "import syclops" not in done.stdout
        assert done.stdout.endswith("FAILED: 2 of 2 checks found a fault\n")

    def test_json(self, run):
        done = run({"dpnp.max(x)": "int32"}, "--json", "--device", "cpu")
        document = json.loads(done.stdout)
        assert (done.exit_code, document["passed"]) == (0, True)
        assert document["device"].startswith(syclops.get_queue("cpu").sycl_device.filter_string)
        assert [(each["call"], each["passed"]) for each in document["checks"]] == [
            ("dpnp.max(x)", True)
        ]

    def test_a_dtype_that_the_device_lacks_is_listed(self, run, monkeypatch):
        monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu-no-fp64")
        done = run({"dpnp.max(x)": "float64", "dpnp.min(x)": "int32"})
        assert "-     dpnp.max(x)  float64  dpnp has no float64" in done.stdout
        assert done.stdout.endswith("passed: none of 1 checks found a fault\n")

    def test_an_absent_device(self, run):
        done = run({"dpnp.max(x)": "int32"}, "--device", "level_zero:gpu:99")
        assert (done.exit_code, done.stdout) == (2, "")
