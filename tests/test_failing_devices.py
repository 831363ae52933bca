"""A result is returned only if its copies and kernels are known to have finished."""

import types

import dpctl
import dpnp
import numpy as np
import pytest
import torch
from click.testing import CliRunner

import syclops
from syclops._arrays import operands
from syclops._backend import devices, memory
from syclops.checking import libraries
from syclops.cli import main
from syclops.selfcheck import cases

OUTCOMES = {
    ",no room": "MemoryError",
    ",refused kernel": "DeviceError",
    ",skipped kernel": "DeviceError",
    ",skipped kernel,failed wait": "DeviceError",
    "gpu,refused kernel": "DeviceError",
    "gpu,skipped kernel": "DeviceError",
    "gpu,refused copy": "DeviceError",
    "gpu,skipped copy": "DeviceError",
    "gpu,skipped copy,any size": "DeviceError",
    "gpu,skipped kernel,failed wait": "DeviceError",
    # The work does get done here, and the kernels' receipts show it.
    ",failed wait": "right",
    "gpu,failed wait": "right",
}


def test_a_failing_driver_gives_errors_and_the_library_recovers(python):
    result = python("-m", "tests.failing_driver", *OUTCOMES, SYCLOPS_DEVICE="cpu")
    expected = [f"{faults} {outcome} then right" for faults, outcome in OUTCOMES.items()]
    assert (result.stdout.splitlines(), result.returncode) == (expected, 0), result.stderr


def test_a_device_that_flushes_subnormals_is_refused(python):
    code = """
import syclops._backend.builds
syclops._backend.builds.SIMULATED_OPTIONS = "-cl-denorms-are-zero"
syclops.abs_diff([1.0], [2.0])
"""
    result = python("-c", code, SYCLOPS_DEVICE="cpu", SYCLOPS_SIMULATE="gpu")
    assert "flushes subnormals" in result.stderr


def test_a_device_without_64_bit_atomics_is_refused():
    class Lacking:
        has_aspect_atomic64 = False

        def __getattr__(self, name):
            return getattr(dpctl.SyclDevice("cpu"), name)

    with pytest.raises(syclops.DeviceError, match="no 64-bit atomics"):
        devices.Device(types.SimpleNamespace(sycl_device=Lacking()), "")


def test_a_check_for_a_gpu_never_runs_on_torchs_cpu(monkeypatch):
    gpu = types.SimpleNamespace(is_cpu=False, name="a card")
    monkeypatch.setattr(torch.xpu, "is_available", lambda: False)
    with pytest.raises(syclops.DeviceError, match="no XPU device, so it cannot use a card"):
        libraries._place_in_torch(gpu, "gpu")


def test_torch_finishes_its_xpu_work_before_a_tensor_is_read(monkeypatch):
    steps, resident = [], syclops.asarray(np.float32([3]))

    class OnXpu(torch.Tensor):
        device = torch.device("xpu", 1)

    monkeypatch.setattr(torch.xpu, "synchronize", lambda device: steps.append(str(device)))
    monkeypatch.setattr(dpnp, "from_dlpack", lambda tensor: steps.append("read") or resident)
    assert operands.take(torch.ones(1).as_subclass(OnXpu)).on_device
    assert steps == ["xpu:1", "read"]


def test_a_mapped_file_is_staged_in_pieces(monkeypatch, tmp_path):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu")
    monkeypatch.setattr(memory.transfers, "_STAGED_BYTES", 1000)
    sources, copy = [], memory.transfers.copy
    monkeypatch.setattr(memory.transfers, "copy", lambda *a: sources.append(a[2]) or copy(*a))
    np.save(tmp_path / "x.npy", np.arange(1001))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    assert syclops.sum(mapped) == 500_500
    assert sum(isinstance(s, np.ndarray) and s.size == 1000 for s in sources) == 8
    assert not any(np.shares_memory(s, mapped) for s in sources if isinstance(s, np.ndarray))


def test_selfcheck_goes_on_after_garbage(monkeypatch):
    monkeypatch.setattr(syclops, "cast", lambda *a, **k: [][0])
    monkeypatch.setattr(cases, "FAMILIES", {"casts": cases.casts, "abs_diff": cases.abs_diff})
    result = CliRunner().invoke(main, ["selfcheck"])
    assert (result.exit_code, "IndexError" in result.stdout) == (1, True)
    assert "abs_diff: 13 of 13" in result.stdout
