import json

import pytest
from click.testing import CliRunner

import syclops
from syclops.cli import main
from syclops.selfcheck import cases
from syclops.selfcheck.agreement import Case, disagreement
from tests import tools


@pytest.mark.also_on_pocl
@pytest.mark.works_without_spirv
def test_every_device_passes(device, monkeypatch):
    if not device.cpu_shape and tools.is_installed("ocloc"):
        # As on a GPU under Level Zero. The recordings of test_gpu_path.py use the same builds.
        monkeypatch.setattr(device, "target", device.target._replace(takes_spirv=True))
    result = CliRunner().invoke(main, ["selfcheck", "--json"])
    [checked] = json.loads(result.stdout)["devices"]
    assert (checked["failures"], result.exit_code) == ([], 0)
    assert checked["cases"] > 0


def test_a_wrong_answer_fails(monkeypatch):
    right = syclops.abs_diff
    monkeypatch.setattr(syclops, "abs_diff", lambda *a, **k: right(*a, **k)[::-1])
    monkeypatch.setattr(cases, "FAMILIES", {"abs_diff": cases.abs_diff})
    result = CliRunner().invoke(main, ["selfcheck", "--all"])
    assert result.exit_code == 1
    assert "values differ" in result.stdout


def test_a_refusal_must_be_stated():
    assert "does not state" in disagreement(Case("sum", [1], axes=0))
    assert "does not raise" in disagreement(Case("sum", [1], raises=OverflowError))
