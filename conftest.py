"""Runs each device test on every CPU and GPU present, as itself and under each simulation."""

import functools
import gc
import hashlib
import os
import pickle
import signal
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import ClassVar

import pytest
from hypothesis import HealthCheck, settings

import host_ref
import syclops
from syclops._backend import builds, kernels, launch
from syclops._backend.devices import SIMULATIONS, select_device, usable_devices
from syclops.selfcheck.agreement import Case, disagreement
from tests import shared, tools

ROOT = Path(__file__).parent
LONGEST_TESTS = "test_gpu_path.py", "test_selfcheck.py"
CACHE = Path(os.environ.setdefault("SYCLOPS_CACHE_DIR", str(ROOT / ".kernel_cache")))
CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("POCL_CACHE_DIR", str(CACHE / "pocl"))
# dpnp's own kernels are kept too.
os.environ.setdefault("SYCL_CACHE_PERSISTENT", "1")
os.environ.setdefault("SYCL_CACHE_DIR", str(CACHE / "sycl"))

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
    parser.addoption("--require-tools", action="store_true", help="fail if a tool is missing")


def pytest_configure(config):
    shared.FULL = config.getoption("--full")
    is_soak = any("soak" in argument for argument in config.args)
    builds.WARNING_OPTIONS = "-Werror"
    # ocloc takes as long as the driver, so a quick run leaves it to the recorded calls.
    builds.SIMULATIONS_TAKE_SPIRV = (shared.FULL or is_soak) and tools.is_installed("ocloc")
    if not is_soak:
        kernels.MAX_CPU_KERNELS *= 2  # later files use the kernels of earlier ones again
        builds.SIMULATED_OPTIONS = "-cl-opt-disable"
    if tools.is_installed("pocl"):
        tools.start_sycl_with_pocl()


def pytest_collection_modifyitems(items):
    """A long test that came last would keep one worker busy while the others had finished."""
    items.sort(key=lambda item: item.path.name not in LONGEST_TESTS)


def pytest_collection_finish():
    # torch and transformers leave so many objects that each full collection would take 0.2 s.
    gc.freeze()


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for present, why_not in (tools.TOOLS[name] for name in marker.args):
            if not present:
                (pytest.fail if item.config.getoption("--require-tools") else pytest.skip)(why_not)


def pytest_terminal_summary(terminalreporter):
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.most_common():
        terminalreporter.line(f"{reason} ({count} tests)")


def _target(device, simulation):
    name = device.filter_string
    return pytest.param((name, simulation), id=f"{name}-{simulation or 'native'}")


@functools.cache
def _targets(simulations, also_on_pocl):
    if narrowed := os.environ.get("SYCLOPS_DEVICE", "").strip():
        devices, pocl = [syclops.get_queue().sycl_device], []
    else:
        usable = [device for device in usable_devices() if device.is_cpu or device.is_gpu]
        devices = [device for device in usable if not tools.is_pocl(device)]
        pocl = [device for device in usable if tools.is_pocl(device)]
    assert devices, "no SYCL device was found"
    targets = [
        _target(device, simulation)
        for device in devices
        for simulation in simulations
        # The backends that load no SPIR-V all have float64.
        if simulation != "no-spirv" or device.has_aspect_fp64
    ]
    if also_on_pocl and not narrowed:
        assert pocl or not tools.is_installed("pocl"), "PoCL is installed, but gives no device"
        absent = pytest.param(None, id="pocl", marks=pytest.mark.needs("pocl"))
        targets.append(_target(pocl[0], "") if pocl else absent)
    if not any(device.is_gpu for device in devices):
        reason = f"SYCLOPS_DEVICE={narrowed} selects no GPU" if narrowed else "no GPU is present"
        targets.append(pytest.param(None, id="gpu", marks=pytest.mark.skip(reason=reason)))
    return targets


def pytest_generate_tests(metafunc):
    if "device" in metafunc.fixturenames:
        composed = metafunc.definition.get_closest_marker("works_without_spirv")
        simulations = ("", *(s for s in SIMULATIONS if composed or s != "no-spirv"))
        also_on_pocl = bool(metafunc.definition.get_closest_marker("also_on_pocl"))
        metafunc.parametrize("device", _targets(simulations, also_on_pocl), indirect=True)


@pytest.fixture
def device(request, monkeypatch):
    """Selects one device and simulation for the test, and returns the backend's view of them."""
    monkeypatch.setenv("SYCLOPS_DEVICE", request.param[0])
    monkeypatch.setenv("SYCLOPS_SIMULATE", request.param[1])
    return select_device(None)


@pytest.fixture
def launches(monkeypatch):
    """Each kernel that has run, as its skeleton's name and its operation's: "reduce total"."""
    names, run = [], launch.run

    def run_and_note(device, kernel, *arguments):
        names.append(f"{kernel.source.kernel} {Path(kernel.source.title).stem}")
        return run(device, kernel, *arguments)

    monkeypatch.setattr(launch, "run", run_and_note)
    return names


@pytest.fixture
def ctrl_c_raises():
    """A job that a script starts in the background ignores the signal, as do its children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


class RememberedCase(Case):
    """host_ref is slow, and a test asks it the same thing for every device and simulation."""

    answers: ClassVar = {}

    def run(self, library, *arguments, **options):
        if library is not host_ref:
            return super().run(library, *arguments, **options)
        call = pickle.dumps((self.function, self.operands, self.options))
        key = hashlib.sha256(call).digest()
        if key not in self.answers:
            self.answers[key] = super().run(host_ref)
        return self.answers[key]


@pytest.fixture
def check(device):
    """Asserts that a call has host_ref's bits, dtype and shape, or the refusal that it states."""

    def check(function, *operands, **options):
        __tracebackhide__ = True
        if problem := disagreement(RememberedCase(function, *operands, **options)):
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
            # Python forks if it is given a `cwd`, which is slow in a process as large as this.
            ["/usr/bin/env", f"--chdir={cwd}", *prefix, sys.executable, *map(str, arguments)],
            close_fds=False,
            env={**inherited, "PYTHONPATH": str(ROOT), **environment},
            capture_output=True,
            text=True,
            timeout=500,
            check=False,
        )

    return run
