"""The faulty module is named, and an honest port raises no alarm."""

import functools
import json

import pytest
import torch
from click.testing import CliRunner

from ports import bugs, models
from syclops.cli import main
from syclops.torch import compare_modules, record

DTYPES = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
PLANTED = [(name, bug) for name, sites in bugs.SITES.items() for bug in sites]


@functools.lru_cache(1)
def load(name):
    return getattr(models, name)()


def judge(port, name):
    model, inputs = load(name)
    return compare_modules(port, model, kwargs=inputs, mask=inputs.get("attention_mask"))


def broken(name, dtype, bug):
    port = models.ported(load(name)[0], dtype, "sdpa")
    bug(port.get_submodule(bugs.SITES[name][bug]))
    return port


@pytest.mark.parametrize("attention", [None, "sdpa"])
@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("name", bugs.SITES)
def test_an_honest_port(name, dtype, attention):
    report = judge(models.ported(load(name)[0], DTYPES[dtype], attention), name)
    print(name, dtype, attention, max(result.error_ratio or 0 for result in report.values()))
    assert report, report


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("name", "bug"), PLANTED)
def test_a_planted_bug(name, bug, dtype):
    report, site = judge(broken(name, DTYPES[dtype], bug), name), bugs.SITES[name][bug]
    print(name, bug.__name__, dtype, f"{report[site].error_ratio:.3g}", *report.findings)
    # In 16 bits the two GELUs differ by less than the rounding.
    may_hide = bug is bugs.other_gelu and dtype != "float32"
    assert list(report.failures) == [site] or (may_hide and report), report


def recorded(model, inputs, path):
    dtype = next(model.parameters()).dtype
    inputs = {key: x.to(dtype) if x.is_floating_point() else x for key, x in inputs.items()}
    with torch.no_grad(), record(model) as outputs:
        model(**inputs)
    torch.save(outputs, path)
    return str(path)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("name", bugs.SITES)
def test_from_recorded_files(name, dtype, tmp_path):
    model, inputs = load(name)
    reference = recorded(models.ported(model, torch.float64), inputs, tmp_path / "reference.pt")
    honest = recorded(models.ported(model, dtype), inputs, tmp_path / "honest.pt")
    for bug, site in bugs.SITES[name].items():
        if bug is bugs.other_gelu and dtype != torch.float32:
            continue
        port = models.ported(model, dtype)
        bug(port.get_submodule(site))
        files = recorded(port, inputs, tmp_path / "port.pt"), reference, "--baseline", honest
        done = CliRunner().invoke(main, ["compare", *files, "--json"])
        assert done.exit_code == 1
        assert json.loads(done.stdout)["first_failure"].startswith(site), bug
