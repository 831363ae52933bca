"""Runs each device test on every CPU and GPU present, as itself and under each simulation."""

import functools
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import syclops
from syclops._backend import builds
from syclops._backend.devices import SIMULATIONS, is_usable, list_devices, select_device
from syclops.selfcheck.agreement import Case, disagreement
from tests import shared

ROOT = Path(__file__).parent
os.environ.setdefault("SYCLOPS_CACHE_DIR", str(ROOT / ".kernel_cache"))

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--full", action="store_true", help="test every pair of dtypes and every kernel"
    )
    parser.addoption("--require-tools", action="store_true", help="fail if a GPU tool is missing")


def pytest_configure(config):
    shared.FULL = config.getoption("--full")
    if not any("soak" in argument for argument in config.args):
        builds.MAX_CPU_KERNELS *= 2  # later files use the kernels of earlier ones again
        builds.SIMULATED_OPTIONS = "-cl-opt-disable"


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{reason} ({count} tests)")


@functools.cache
def _targets(simulations):
    narrowed = os.environ.get("SYCLOPS_DEVICE", "").strip()
    found = [syclops.get_queue().sycl_device] if narrowed else filter(is_usable, list_devices())
    devices = [device for device in found if device.is_cpu or device.is_gpu]
    assert devices, "no SYCL device was found"
    targets = [
        pytest.param(
            (d.filter_string, simulation), id=f"{d.filter_string}-{simulation or 'native'}"
        )
        for d in devices
        for simulation in simulations
        # The backends that load no SPIR-V all have float64.
        if simulation != "no-spirv" or d.has_aspect_fp64
    ]
    if not any(device.is_gpu for device in devices):
        reason = f"SYCLOPS_DEVICE={narrowed} selects no GPU" if narrowed else "no GPU is present"
        targets.append(pytest.param(None, id="gpu", marks=pytest.mark.skip(reason=reason)))
    return targets


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        composed = metafunc.definition.get_closest_marker("works_without_spirv")
        simulations = ("", *(s for s in SIMULATIONS if composed or s != "no-spirv"))
        metafunc.parametrize("device", _targets(simulations), indirect=True)


@pytest.fixture
def device(request, monkeypatch):
    """Selects one device and simulation for the test, and returns the backend's view of them."""
    monkeypatch.setenv("SYCLOPS_DEVICE", request.param[0])
    monkeypatch.setenv("SYCLOPS_SIMULATE", request.param[1])
    return select_device(None)


@pytest.fixture
def check(device):
    """Asserts that a call has host_ref's bits, dtype and shape, or the refusal that it states."""

    def check(function, *operands, **options):
        __tracebackhide__ = True
        if problem := disagreement(Case(function, *operands, **options)):
            pytest.fail(problem)

    return check


@pytest.fixture
def python():
    """Runs Python in a new process, with only the given syclops and SYCL settings."""

    def run(*arguments, cwd=ROOT, prefix=(), **environment):
        inherited = {
            name: value
            for name, value in os.environ.items()
            if name not in ("OCL_ICD_FILENAMES", "PYTEST_ADDOPTS", "SYCLOPS_SIMULATE")
        }
        return subprocess.run(
            [*prefix, sys.executable, *map(str, arguments)],
            env={**inherited, "PYTHONPATH": str(ROOT), **environment},
            cwd=cwd,
            capture_output=True,
            text=True,
            timeout=500,
            check=False,
        )

    return run
