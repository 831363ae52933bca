"""PoCL beside Intel's CPU driver: two real devices in one process, one without float16."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import host_ref
import syclops
from syclops._backend.devices import select_device, usable_devices
from syclops.checking.inputs.samples import finite_bits, ordinary
from tests.shared import same
from tests.tools import is_pocl

pytestmark = pytest.mark.needs("pocl")
INTEL = "opencl:cpu:0"


@pytest.fixture
def pocl(monkeypatch):
    monkeypatch.delenv("SYCLOPS_SIMULATE", raising=False)
    [device] = filter(is_pocl, usable_devices())
    assert device.filter_string != INTEL
    return device


def test_it_has_real_transfers_and_no_float16(pocl):
    """If a later PoCL gains either, these tests no longer show what they claim."""
    assert not select_device(pocl).reads_host
    assert not pocl.has_aspect_fp16


def test_a_float16_dpnp_result_is_refused(pocl):
    resident = syclops.asarray(np.float32([1, 2]), device=pocl)
    for call in (
        lambda: syclops.asarray(np.float16([1]), device=pocl),
        lambda: syclops.cast(resident, "float16"),
        lambda: syclops.abs_diff(resident, resident, dtype="float16"),
        lambda: syclops.sum(resident, dtype="float16"),
        lambda: syclops.cumulative_sum(resident, dtype="float16"),
        lambda: syclops.softmax(resident, dtype="float16"),
        lambda: syclops.matmul(resident, resident, dtype="float16"),
    ):
        with pytest.raises(syclops.DeviceError, match=r"dpnp cannot hold.* on opencl:cpu:1"):
            call()


@pytest.mark.parametrize("dtype", ["float16", "bfloat16"])
def test_a_host_out_may_have_a_dtype_that_dpnp_lacks_there(pocl, dtype):
    out = np.zeros(2, dtype)
    syclops.abs_diff(syclops.asarray(np.float32([1, 2]), device=pocl), 4, dtype=dtype, out=out)
    assert out.tolist() == [3, 2]


def test_float16_on_the_host_is_computed_there(pocl):
    x, y = finite_bits("float16", (2, 500))
    assert same(syclops.abs_diff(x, y, device=pocl), host_ref.abs_diff(x, y))


def test_results_stay_with_their_operands(pocl):
    x = ordinary("float32", 100_000)
    for choice in (INTEL, pocl, INTEL):
        resident = syclops.asarray(x, device=choice)
        result = syclops.abs_diff(resident, x[::-1])
        assert result.sycl_device == syclops.get_queue(choice).sycl_device
        assert same(result, abs(x - x[::-1]))


def test_operands_on_both_are_refused_until_one_is_moved(pocl):
    x, y = (syclops.asarray(np.int32([n]), device=d) for n, d in ((1, INTEL), (3, pocl)))
    with pytest.raises(ValueError, match=r"two devices, opencl:cpu:0.* and opencl:cpu:1"):
        syclops.abs_diff(x, y)
    with pytest.raises(ValueError, match="two devices"):
        syclops.abs_diff(x, x, out=syclops.asarray(np.uint32([0]), device=pocl))
    with pytest.raises(ValueError, match="device= asks for opencl:cpu:1"):
        syclops.abs_diff(x, 1, device=pocl)
    assert same(syclops.abs_diff(syclops.asarray(x, device=pocl), y), np.uint32([2]))
    assert same(syclops.abs_diff(x, syclops.asarray(y, device=INTEL)), np.uint32([2]))


def test_threads_use_both_at_once_and_get_the_same_bits(pocl):
    x = finite_bits("float32", 50_000)
    with ThreadPoolExecutor(4) as pool:
        sums = [*pool.map(lambda choice: syclops.sum(x, device=choice), [INTEL, pocl] * 8)]
    assert {total.tobytes() for total in sums} == {host_ref.sum(x).tobytes()}


def test_exact_sums_from_both_merge(pocl):
    first = syclops.ExactSum().add(syclops.asarray(np.float32([2**60, 1]), device=INTEL))
    second = syclops.ExactSum().add(syclops.asarray(np.float32([-(2**60)]), device=pocl))
    assert first.merge(second).result() == 1
