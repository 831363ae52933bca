"""Finding devices, and living with threads and forks."""

import json
from concurrent.futures import ThreadPoolExecutor

import dpctl
import numpy as np
import pytest
import torch

import syclops
from syclops.checking.inputs.samples import random_bits

CALL = "import syclops; print(syclops.abs_diff([3], [250])[0])"


def test_importing_syclops_lets_dpnp_see_the_cpu(python):
    code = "import dpnp, syclops; print(float(dpnp.ones(2, dtype='f4', device='cpu').sum()))"
    assert python("-c", code).stdout.strip() == "2.0"


def test_the_users_own_drivers_stay_listed(python):
    code = "import os, syclops; print(os.environ['OCL_ICD_FILENAMES'])"
    entries = python("-c", code, OCL_ICD_FILENAMES="/opt/mine.so").stdout.strip().split(":")
    assert "libintelocl" in entries[0]
    assert entries[1:] == ["/opt/mine.so"]


def test_importing_too_late_says_what_to_do(python, tmp_path):
    code = "import dpctl; dpctl.get_devices(); import syclops; syclops.get_queue('cpu')"
    result = python("-c", code, OCL_ICD_VENDORS=str(tmp_path))
    assert "import syclops before the first use of dpnp" in result.stderr


def test_the_oneapi_selector_is_honoured(python):
    result = python("-c", CALL, ONEAPI_DEVICE_SELECTOR="opencl:cpu", SYCLOPS_DEVICE="")
    assert result.stdout.strip() == "247"


def test_a_malformed_selector_raises(python):
    result = python("-c", CALL, ONEAPI_DEVICE_SELECTOR="cpu")
    assert "DeviceError: ONEAPI_DEVICE_SELECTOR='cpu' is malformed" in result.stderr


@pytest.mark.parametrize("text", ["cpu", " CPU ", "opencl:cpu:0"])
def test_selecting_by_environment(monkeypatch, text):
    monkeypatch.setenv("SYCLOPS_DEVICE", text)
    assert syclops.get_queue().sycl_device.is_cpu


def test_the_keyword_beats_the_environment(monkeypatch):
    monkeypatch.setenv("SYCLOPS_DEVICE", "gpu:99")
    queue = dpctl.SyclQueue("cpu")
    assert syclops.get_queue(queue) == queue
    for choice in ("cpu", queue, queue.sycl_device):
        assert syclops.abs_diff(3, 250, device=choice) == 247


@pytest.mark.parametrize("text", ["gpu:99", "tpu", "cpu:", "cpu:-1"])
def test_an_absent_device_lists_those_present(text):
    with pytest.raises(syclops.DeviceError, match=r"Devices present: .*opencl:cpu:0"):
        syclops.abs_diff(1, 2, device=text)


def test_an_unknown_simulation_is_refused(monkeypatch):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "fpga")
    with pytest.raises(syclops.DeviceError, match="gpu-no-fp64"):
        syclops.abs_diff(1, 2)


def test_operands_on_two_devices():
    cpu = dpctl.SyclDevice("cpu")
    if cpu.max_compute_units < 2:
        pytest.skip("a CPU with one core has no sub-devices")
    x = syclops.asarray([1], device=cpu)
    y = syclops.asarray([3], device=cpu.create_sub_devices(partition=1)[0])
    with pytest.raises(ValueError, match=r"two devices, opencl:cpu:0.* sub-device .*asarray"):
        syclops.abs_diff(x, y)
    assert int(syclops.abs_diff(x, syclops.asarray(y, device=cpu))[0]) == 2


@pytest.mark.parametrize(
    "start", ["syclops.abs_diff(1, 2)", "import dpnp; dpnp.ones(1, dtype='f4', device='cpu')"]
)
def test_a_forked_child_raises(python, start):
    code = f"""
import os, syclops
{start}
if os.fork() == 0:
    try:
        syclops.abs_diff(1, 2)
    except syclops.DeviceError as error:
        print(error, flush=True)
    os._exit(0)
os.wait()
"""
    assert "get_context('spawn')" in python("-c", code).stdout


@pytest.mark.also_on_pocl
def test_threads_call_concurrently(device):
    def work(seed):
        x, y = random_bits("uint16", 50000, seed), random_bits("uint16", 50000, seed + 100)
        result = syclops.abs_diff(syclops.asarray(x), y).asnumpy()
        return np.array_equal(result, np.abs(x.astype(int) - y))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(64)))


@pytest.mark.parametrize("simulation", ["", "no-spirv"])
def test_threads_may_make_the_first_calls_of_a_process(python, simulation):
    code = """
import faulthandler, threading, dpctl, syclops
from concurrent.futures import ThreadPoolExecutor
faulthandler.dump_traceback_later(120, exit=True)
together = threading.Barrier(8, timeout=60)
def work(i):
    x = syclops.asarray([i], device="cpu")
    together.wait()
    moved = syclops.asarray(x, device=dpctl.SyclQueue("cpu"))
    together.wait()
    return int(syclops.abs_diff(moved, 10)[0])
print(sum(ThreadPoolExecutor(8).map(work, range(8))))
"""
    assert python("-c", code, SYCLOPS_SIMULATE=simulation).stdout.strip() == "52"


@pytest.mark.also_on_pocl
def test_subnormals_survive_a_caller_that_flushes_them(device):
    tiny = np.full(100000, 3, np.uint32).view(np.float32)
    zero = np.zeros_like(tiny)
    torch.set_flush_denormal(True)
    try:
        results = [syclops.abs_diff(tiny[:n], zero[:n]) for n in (5, 100000)]
    finally:
        torch.set_flush_denormal(False)
    assert all((result.view(np.uint32) == 3).all() for result in results)


def test_the_devices_command(python):
    listed = json.loads(python("-m", "syclops", "devices", "--device", "cpu", "--json").stdout)
    [selected] = [row for row in listed["devices"] if row["selected"]]
    assert (selected["filter"], selected["float64"]) == ("opencl:cpu:0", True)
    absent = python("-m", "syclops", "devices", SYCLOPS_DEVICE="gpu:99")
    assert (absent.returncode, len(absent.stderr.splitlines())) == (2, 1)


def test_help_loads_no_sycl(python):
    result = python("-X", "importtime", "-m", "syclops", "--help")
    assert "selfcheck" in result.stdout
    assert "dpctl" not in result.stderr
