"""Real models on ONNX Runtime and OpenVINO: honest graphs pass, and a fault's module is named."""

import functools

import pytest

from ports import graphs, models
from syclops.torch import compare_graph

# Each with its converter, what is then done to the weights, and the runtime's arguments.
SETTINGS = {
    "ONNX Runtime": (graphs.to_onnx, None, None),
    "ONNX Runtime, traced": (graphs.to_onnx_by_tracing, None, None),
    "OpenVINO, float32": (graphs.to_openvino, None, graphs.FLOAT32),
    "OpenVINO, float16 weights": (graphs.to_openvino, graphs.with_float16_weights, graphs.FLOAT32),
    "OpenVINO, int8 weights": (graphs.to_openvino, graphs.with_int8_weights, graphs.FLOAT32),
    "OpenVINO, by default": (graphs.to_openvino, graphs.with_float16_weights, None),
    "OpenVINO, int8 by default": (graphs.to_openvino, graphs.with_int8_weights, None),
}
SITES = {
    "distilbert": {
        "transposed_weight": "transformer.layer.2.attention.k_lin",
        "zeroed_row": "transformer.layer.3.ffn.lin1",
        "lost_bias": "transformer.layer.1.attention.out_lin",
        "wrong_softmax_axis": "transformer.layer.4.attention",
        "lost_residual": "transformer.layer.2",
    },
    "small_qwen3": {
        "transposed_weight": "model.layers.1.self_attn.q_proj",
        "zeroed_row": "model.layers.2.mlp.down_proj",
        "lost_bias": "model.layers.2.self_attn.v_proj",
        "wrong_softmax_axis": "model.layers.1.self_attn",
        "lost_residual": "model.layers.2",
    },
    "resnet50": {
        "transposed_weight": "resnet.encoder.stages.1.layers.2.layer.1.normalization",
        "zeroed_row": "resnet.encoder.stages.2.layers.3.layer.0.normalization",
        "lost_bias": "resnet.encoder.stages.2.layers.1.layer.2.normalization",
        "lost_residual": "resnet.encoder.stages.1.layers.1",
    },
}


@functools.lru_cache(1)
def load(name):
    return getattr(models, name)()


@functools.lru_cache(1)
def converted(name, convert):
    return convert(*load(name))


def judge(name, setting, fault=None, site=None):
    (model, inputs), (convert, compress, runtime) = load(name), SETTINGS[setting]
    graph = converted(name, convert)
    if fault:
        graph = graphs.planted(graph, fault, site)
    return compare_graph(
        compress(graph) if compress else graph, model, kwargs=inputs, runtime=runtime
    )


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("name", SITES)
def test_a_graph(name, setting):
    honest, cells, misses = judge(name, setting), [], []
    for fault, site in SITES[name].items():
        if setting.endswith("traced"):  # there the folded pair has the convolution's name
            site = site.replace("normalization", "convolution")
        report = judge(name, setting, fault, site)
        if list(report.failures) == [site]:
            cells.append(f"{report[site].max_error_ratio:.2g}")
        else:
            cells.append("MISSED")
            misses.append(f"{fault}: {report}")
    worst = [
        max(result.figure(f) or 0 for result in honest.values() if result.shape)
        for f in ("error_ratio", "max_error_ratio")
    ]
    print(
        f"\n| {name} | {setting} | {len(honest)} | {worst[0]:.2g}, {worst[1]:.2g} |",
        " | ".join(cells),
    )
    assert honest, honest
    assert not misses, "\n".join(misses)
