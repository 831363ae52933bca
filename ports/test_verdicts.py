"""Right ports pass and wrong ones fail, with no tolerance guessed."""

import huggingface_hub
import onnxruntime
import openvino
import pytest
import torch

import syclops
from ports import models, products
from tests.mutation import LOGIT_LIMITS


@pytest.mark.parametrize("runtime", ["ONNX Runtime", "OpenVINO"])
def test_minilm_on_a_padded_batch(runtime):
    model, inputs = models.minilm(add_pooling_layer=False)
    path = huggingface_hub.hf_hub_download(models.MINILM_ONNX, "onnx/model.onnx")
    feed = {name: tensor.numpy() for name, tensor in inputs.items()}
    if runtime == "OpenVINO":
        # On a CPU with bfloat16 it would compute in that.
        results = openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(feed)
    else:
        results = onnxruntime.InferenceSession(path).run(None, feed)
    reference, honest, _ = models.three_runs(model, inputs, torch.float32)
    keep = inputs["attention_mask"]
    syclops.assert_close(results, honest, mask=keep)
    syclops.assert_close(results, honest.last_hidden_state, mask=keep)
    report = syclops.compare_all(results, reference, baseline=honest, mask=keep)
    print(runtime, report["last_hidden_state"])
    assert report


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
def test_distilgpt2(dtype):
    reference, honest, port = models.three_runs(*models.distilgpt2(), dtype)
    overrides = {"logits": {"limits": LOGIT_LIMITS}}
    report = syclops.compare_all(port, reference, baseline=honest, overrides=overrides)
    print(dtype, report["logits"])
    assert (report.passed, len(report)) == (True, 13), report
    for name, logits in models.broken_logits(port.logits).items():
        for options in ({"baseline": honest.logits}, {}):
            result = syclops.compare(logits, reference.logits, limits=LOGIT_LIMITS, **options)
            print(name, str(result).splitlines()[0])
            assert not result, name


def test_a_long_product():
    results = products.judged(256)
    print(*(f"{name}: {result.error_ratio:.3g}" for name, result in results.items()), sep="\n")
    assert [*map(bool, results.values())] == [True, False, False]
