"""Code as users write it. `make lint` has mypy check it, and nothing runs it.

A line that mypy must reject has an ignore comment, and strict mypy fails on one that is unused.
"""

from typing import Any, assert_type

import dask.array as da
import dpnp
import numpy as np
import torch
from numpy.typing import NDArray

import syclops
import syclops.dask
import syclops.files
import syclops.torch
from syclops.typing import ArrayInput, DeviceArray


def results_are_numpy_arrays(x: NDArray[np.float32], y: NDArray[np.float32]) -> None:
    assert_type(syclops.matmul(x, x).T, NDArray[Any])
    assert_type(syclops.abs_diff(x, 1), NDArray[Any])
    assert_type(syclops.exp(torch.ones(2)), NDArray[Any])
    assert_type(syclops.sum([1.0, 2.0]), NDArray[Any])
    print(syclops.abs_diff(x, y)[0], float(syclops.sum(x)), x[int(syclops.argmax(x))])
    print(syclops.isclose(x, y).all(), syclops.softmax(syclops.gelu(x)) @ y + 1)
    print(float(syclops.ExactSum().add(x).result()), float(syclops.identity("min", x.dtype)))
    x = syclops.cast(y, "float32", rounding="nearest", overflow="saturate", out=x)
    print(np.mean(syclops.layer_norm(x, y)), syclops.group_max(x, [0], 1).tolist())
    syclops.sum(x).asnumpy()  # type: ignore[attr-defined]


def results_follow_an_operand_on_a_device(x: NDArray[np.float32], anything: ArrayInput) -> None:
    resident = syclops.asarray(x, device=syclops.get_queue("cpu"))
    assert_type(syclops.abs_diff(x, resident), DeviceArray)
    assert_type(syclops.max(syclops.tanh(resident), axis=0), DeviceArray)
    print(syclops.matmul(resident, resident).T[0], float(syclops.sum(resident)))
    print(syclops.mean(dpnp.ones(3)).asnumpy(), syclops.mean(anything))


def comparisons_have_types(x: NDArray[np.float32]) -> None:
    result = syclops.compare(x, x, limits={"snr": 40}, rule="either")
    assert_type(result.mismatches, int)
    assert_type(result.snr, float | None)
    overrides = {"*.logits": {"atol": 1e-3}}
    report = syclops.compare_all(syclops.files.load("a.npz"), {"x": x}, overrides=overrides)
    assert_type(report.failures, dict[str, syclops.Comparison])
    syclops.dask.assert_close(syclops.dask.sum(da.ones(3)), 3, atol=0)
    model = torch.nn.Linear(1, 1)
    assert_type(syclops.torch.compare_modules(model, model, torch.ones(1)), syclops.Report)
    assert_type(syclops.torch.compare_graph("m.xml", model, baseline=None), syclops.Report)


def a_misspelt_choice_is_rejected(x: NDArray[np.float32]) -> None:
    syclops.abs_diff(x, x, overflow="saturated")  # type: ignore[arg-type]
    syclops.abs_diff(x, x, overflow="wrap")  # type: ignore[arg-type]
    syclops.cast(x, "int8", overflow="clamp")  # type: ignore[arg-type]
    syclops.cast(x, "int8", rounding="round")  # type: ignore[arg-type]
    syclops.gelu(x, approximate="tan")  # type: ignore[arg-type]
    syclops.identity("minimum", "int8")  # type: ignore[arg-type]
    syclops.allclose(x, x, rule="any")  # type: ignore[arg-type]
    syclops.dask.cast(x, "int8", rounding="round")  # type: ignore[arg-type]
    syclops.dask.compare(x, x, rule="any")  # type: ignore[arg-type]
    syclops.dask.compare(x, x, rtoll=1)  # type: ignore[call-arg]
