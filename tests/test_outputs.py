"""Outputs as frameworks give them, from tiny models with random weights."""

import array
import copy
import dataclasses
from collections import deque, namedtuple

import numpy as np
import openvino
import openvino.opset13 as ops
import pandas as pd
import pytest
import torch

import syclops
from ports import models, products

X = np.float32([1, 2, 3])
Output = dataclasses.make_dataclass("Output", ["logits", "name"])
Pair = namedtuple("Pair", "b a")


@pytest.mark.parametrize(
    ("actual", "expected", "failing"),
    [
        (Output(X, "a"), {"logits": X, "name": "a"}, []),
        (Output(X + 1, "a"), Output(X, "b"), ["logits", "name"]),
        ([X, X + 1], {"first": X, "second": X}, ["second"]),
        ([X], {"first": X, "second": X}, [""]),
        (Pair(X + 1, X), {"a": X, "b": X + 1}, []),
        ([X], X, []),
        ({"a": array.array("f", X), "b": deque(X.tolist())}, {"a": pd.Series(X), "b": X}, []),
        ({"a": ["x", "y"], "b": np.array(["z"])}, {"a": ["x", "Y"], "b": np.array(["z"])}, ["a.1"]),
        ({"a": "1"}, {"a": 1}, ["a"]),
        (X * 1j, torch.tensor(-X * 1j).conj(), []),
        ([1j, 2], np.complex64([1j, 2 + 1j]), [""]),
    ],
)
def test_containers(actual, expected, failing):
    assert list(syclops.compare_all(actual, expected).failures) == failing


def test_complex_parts_lie_along_a_last_axis():
    result = syclops.compare(X[::-1] + 1j, X[::-1] + np.complex64([1j, 1j, 3j]))
    assert (result.shape, result.max_abs_diff_index) == ((3, 2), (2, 1))


def test_only_ignore_and_a_message_function():
    actual, expected = {"a": X, "b": X + 1, "c": object()}, {"a": X, "b": X}
    syclops.assert_close(actual, expected, only="a")
    with pytest.raises(AssertionError, match=r"(?s)^<.*FAILED.*>$"):
        syclops.assert_close(actual, expected, ignore=["c"], msg=lambda text: f"<{text}>")


def test_openvinos_results_and_tensors():
    x = ops.parameter([3], openvino.Type.f32)
    outputs = ops.relu(x), ops.convert(x, openvino.Type.bf16)
    for output, name in zip(outputs, ("wide", "narrow")):
        output.output(0).get_tensor().set_names({name})
    request = openvino.compile_model(
        openvino.Model(list(outputs), [x]), "CPU"
    ).create_infer_request()
    results = request.infer([-X])
    syclops.assert_close(results, {"narrow": -X, "wide": X * 0}, atol=0)
    syclops.assert_close(results, {"first": X * 0, "second": -X}, atol=0)
    syclops.assert_close(request.output_tensors, [X * 0, -X], atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_language_models_whole_output(dtype):
    model, inputs = models.tiny_gpt2()
    reference, honest, port = models.three_runs(model, inputs, dtype)
    report = syclops.compare_all(port, reference, baseline=honest)
    assert report, report
    [cache] = port.keys() - {"logits"}
    assert f"{cache}.1.values" in report
    for broken in models.broken_logits(port.logits).values():
        assert not syclops.compare(broken, reference.logits, baseline=honest.logits)
    wrong = copy.deepcopy(port)
    wrong[cache].layers[1].keys[0, 0, 0] *= -1
    failures = syclops.compare_all(wrong, reference, baseline=honest).failures
    assert list(failures) == [f"{cache}.1.keys"]


def test_a_product_by_a_plain_loop():
    assert products.verdicts(256) == {
        "a plain loop": True,
        "TF32": False,
        "the last k dropped": False,
    }
