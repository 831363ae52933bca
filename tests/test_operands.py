"""What may be passed in, and where results go."""

import dpctl
import dpnp
import ml_dtypes
import numpy as np
import pytest
import torch

import syclops
from syclops._arrays.dtypes import ALL
from syclops.checking.inputs.samples import random_bits
from tests.shared import to_numpy

pytestmark = pytest.mark.works_without_spirv

VALUES = np.array([1, -2, 3], np.float32)


class OnlyDLPack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


class OnlyUsmInterface:
    def __init__(self, array):
        self.array = array
        self.__sycl_usm_array_interface__ = array.__sycl_usm_array_interface__


def unaligned(array):
    view = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype)
    view[...] = array
    return view


HOST = {
    "read-only": lambda: np.frombuffer(VALUES.tobytes(), np.float32),
    "unaligned": lambda: unaligned(VALUES),
    "big-endian": lambda: VALUES.astype(">f4"),
    "record field": lambda: np.array([(0, v) for v in VALUES], "u1,f4")["f1"],
    "torch": lambda: torch.tensor(VALUES),
    "requires_grad": lambda: torch.tensor(VALUES, requires_grad=True),
    "lazy negation": lambda: torch._neg_view(torch.tensor(-VALUES)),
    "torch bfloat16": lambda: torch.tensor(VALUES).bfloat16(),
    "torch float8": lambda: torch.tensor(VALUES).to(torch.float8_e4m3fn),
    "ml_dtypes": lambda: VALUES.astype(ml_dtypes.bfloat16),
    "dlpack": lambda: OnlyDLPack(VALUES),
}
RESIDENT = {
    "dpnp": lambda array: array,
    "usm_ndarray": lambda array: array.get_array(),
    "dlpack": OnlyDLPack,
    "usm interface": OnlyUsmInterface,
}


@pytest.mark.parametrize("kind", HOST)
def test_host_operands_give_numpy(device, kind):
    result = syclops.abs_diff(HOST[kind](), 1)
    assert (type(result), result.dtype, result.tolist()) == (np.ndarray, np.float32, [0, 3, 2])
    assert to_numpy(syclops.asarray(HOST[kind]())).tolist() == VALUES.tolist()


@pytest.mark.parametrize("kind", RESIDENT)
def test_device_operands_give_dpnp(device, kind):
    array = syclops.asarray(np.concatenate([VALUES[:1] * 9, VALUES]))[1:]
    result = syclops.abs_diff(RESIDENT[kind](array), np.ones(3, np.float32))
    assert isinstance(result, dpnp.ndarray)
    assert result.sycl_device == device.queue.sycl_device
    assert result.asnumpy().tolist() == [0, 3, 2]


@pytest.mark.parametrize("usm_type", ["device", "shared", "host"])
def test_the_result_keeps_the_usm_type(device, usm_type):
    result = syclops.abs_diff(dpnp.asarray(VALUES, usm_type=usm_type, sycl_queue=device.queue), 1)
    assert (result.usm_type, result.asnumpy().tolist()) == (usm_type, [0, 3, 2])


def test_a_memory_map(check, tmp_path):
    np.save(tmp_path / "x.npy", random_bits("int32", 1000))
    check("abs_diff", np.load(tmp_path / "x.npy", mmap_mode="r"), 5)


def test_any_nonzero_byte_is_true(device):
    flags = np.array([0, 1, 2, 255], np.uint8).view(bool)
    assert syclops.abs_diff(flags, np.True_).tolist() == [1, 0, 0, 0]


def test_a_big_endian_out(device):
    out = np.zeros(3, ">f4")
    syclops.abs_diff(VALUES, 1, out=out)
    assert out.tolist() == [0, 3, 2]


def test_a_list_keeps_its_integers(device):
    assert syclops.abs_diff([2**63 + 1, 1], 0).tolist() == [2**63 + 1, 1]


@pytest.mark.parametrize(
    ("value", "error", "message"),
    [
        (np.ones(2, np.complex64), TypeError, "complex64"),
        (torch.ones(2, dtype=torch.complex64), TypeError, "complex64"),
        (np.ones(2, np.longdouble), TypeError, "float128"),
        (np.array(["a"]), TypeError, "<U1"),
        (None, TypeError, "NoneType"),
        (np.ma.masked_array([1, 2], [0, 1]), TypeError, "masked"),
        ([np.ma.masked_array([1, 2], [0, 1])], TypeError, "masked"),
        (2**64, OverflowError, "18446744073709551616"),
        ([2**63, -1], OverflowError, "9223372036854775808"),
        ([2**53 + 1, 0.5], OverflowError, "9007199254740993"),
    ],
)
def test_refusals_name_the_cause(value, error, message):
    with pytest.raises(error, match=message):
        syclops.abs_diff(value, 0)


def test_operands_on_two_queues_of_one_device(device):
    sycl_device = device.queue.sycl_device
    for queue in (
        dpctl.SyclQueue(sycl_device),
        dpctl.SyclQueue(dpctl.SyclContext(sycl_device), sycl_device),
    ):
        x = syclops.asarray(np.ones(1 << 20, np.int32))
        y = dpnp.zeros(1 << 20, dtype="int32", sycl_queue=queue)
        y += 8
        assert (to_numpy(syclops.abs_diff(x, y)) == 7).all()
        out = dpnp.zeros(1 << 20, dtype="uint32", sycl_queue=queue)
        syclops.abs_diff(x, y, out=out)
        assert (to_numpy(out) == 7).all()


@pytest.mark.also_on_pocl
def test_kernels_run_in_order_with_dpnp(device):
    x = dpnp.zeros(1 << 21, dtype="int32", sycl_queue=device.queue)
    for step in range(1, 21):
        x += 1
        result = syclops.abs_diff(x, 0)
        x += 0
        result += 1
        assert (to_numpy(result) == step + 1).all()


def test_only_a_float64_dpnp_result_needs_float64(monkeypatch):
    monkeypatch.setenv("SYCLOPS_SIMULATE", "gpu-no-fp64")
    x, reference = np.float32([1]), np.float64([1 + 2.0**-40])
    assert syclops.abs_diff(x, reference).tolist() == [2.0**-40]
    narrowed = syclops.abs_diff(syclops.asarray(x), reference, dtype="float32")
    assert to_numpy(narrowed).tolist() == [2.0**-40]
    with pytest.raises(syclops.DeviceError, match="float64"):
        syclops.abs_diff(syclops.asarray(x), reference)
    with pytest.raises(syclops.DeviceError, match="float64"):
        syclops.asarray(reference)


@pytest.mark.parametrize("dtype", [dtype for dtype in ALL if dtype.is_float], ids=str)
def test_the_dtype_table_agrees_with_finfo(dtype):
    info = ml_dtypes.finfo(dtype.numpy)
    assert (dtype.bits, dtype.fraction_bits) == (info.bits, info.nmant)
    assert (dtype.highest, 2.0**dtype.unit_exponent) == (
        int(info.max),
        float(info.smallest_subnormal),
    )


def test_ml_dtypes_is_loaded_only_for_its_own_dtypes(python):
    code = """
import sys, syclops
print(syclops.compare([1.0], [1.0]).passed, "ml_dtypes" in sys.modules)
print(syclops.identity("min", "bfloat16"))
"""
    assert python("-c", code).stdout.split() == ["True", "False", "inf"]
