"""OpenVINO and ONNX models, on the real runtimes."""

import copy
import functools
import io

import numpy as np
import onnx
import openvino
import openvino.opset13 as ops
import pytest
import torch
from torch import nn

from ports import graphs
from syclops.torch import compare_graph
from tests.toy_models import Calling, Encoder, language_model, linears, randn, small_resnet, tokens

IDS = {"ids": tokens(2, 24)}
CONVERTERS = {
    "OpenVINO": graphs.to_openvino,
    "ONNX": graphs.to_onnx,
    "traced ONNX": graphs.to_onnx_by_tracing,
}
FAULTS = {
    "transposed_weight": "layers.1.attention.k",
    "zeroed_row": "layers.0.mlp.0",
    "lost_bias": "layers.1.attention.out",
    "wrong_softmax_axis": "layers.0.attention",
    "lost_residual": "layers.1",
}


@functools.cache
def encoder(kind):
    model = Encoder()
    return CONVERTERS[kind](model, IDS), model


def in_float32(graph):
    return graphs.FLOAT32 if isinstance(graph, openvino.Model) else None


def with_int8_weights(graph, highest=127, dtype=openvino.Type.i8):
    """As NNCF stores them."""
    graph = graph.clone()
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "Constant" and len(node.get_output_shape(0)) == 2:
            scale = np.abs(node.data).max(1, keepdims=True) / highest + np.float32(1e-9)
            steps = ops.constant(np.int8(np.round(node.data / scale)), dtype)
            node.output(0).replace(ops.multiply(ops.convert(steps, "f32"), scale).output(0))
    return graph


@pytest.mark.parametrize("kind", CONVERTERS)
def test_an_honest_graph_passes_and_stays_as_it_was(kind):
    graph, model = encoder(kind)
    report = compare_graph(graph, model, kwargs=IDS, runtime=in_float32(graph))
    assert report.verdict == "PASSED: 27 of 27 modules match"
    assert len(graph.outputs if kind == "OpenVINO" else graph.graph.output) == 1


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("kind", CONVERTERS)
def test_the_faulty_module_is_named(kind, fault):
    graph, model = encoder(kind)
    broken = graphs.planted(graph, fault, FAULTS[fault])
    report = compare_graph(broken, model, IDS["ids"], runtime=in_float32(graph))
    assert list(report.failures) == [FAULTS[fault]], report


@pytest.mark.parametrize("runtime", [None, graphs.FLOAT32, {"device_name": "CPU"}])
@pytest.mark.parametrize(
    ("compress", "words"),
    [(graphs.with_float16_weights, "float16 weights"), (with_int8_weights, "8-bit weights")],
)
def test_the_baseline_has_the_graphs_compression(compress, words, runtime):
    graph, model = encoder("OpenVINO")
    report = compare_graph(compress(graph), model, kwargs=IDS, runtime=runtime)
    assert report, report
    assert words in str(report)
    broken = compress(graphs.planted(graph, "zeroed_row", "head"))
    assert list(compare_graph(broken, model, kwargs=IDS, runtime=runtime).failures) == ["head"]


def test_weights_that_were_rounded_without_saying_so_fail():
    model = Encoder()
    graph = graphs.to_onnx_by_tracing(copy.deepcopy(model).half().float(), IDS)
    assert not compare_graph(graph, model, kwargs=IDS)


def test_onnx_runtimes_own_int8(tmp_path):
    from onnxruntime.quantization import QuantType, quantize_dynamic

    graph, model = encoder("traced ONNX")
    for fault, failures in [(None, []), ("transposed_weight", ["layers.1.attention.q"])]:
        source = graphs.planted(graph, fault, *failures) if fault else copy.deepcopy(graph)
        # Products with signed weights saturate on a CPU without VNNI, which is a real fault.
        quantize_dynamic(source, tmp_path / "int8.onnx", weight_type=QuantType.QUInt8)
        report = compare_graph(tmp_path / "int8.onnx", model, kwargs=IDS)
        assert list(report.failures) == failures, report


@pytest.mark.parametrize("kind", CONVERTERS)
def test_folded_batch_norm_and_a_module_that_is_called_twice(kind):
    model, inputs = small_resnet(), {"input": randn(2, 3, 12, 12)}
    graph = CONVERTERS[kind](model, inputs)
    assert compare_graph(graph, model, kwargs=inputs, runtime=in_float32(graph))
    folded = "1.conv2" if kind == "traced ONNX" else "1.bn2"
    for fault, site in [("transposed_weight", folded), ("lost_residual", "1")]:
        broken = graphs.planted(graph, fault, site)
        report = compare_graph(broken, model, kwargs=inputs, runtime=in_float32(graph))
        assert list(report.failures) == [site], report


def test_a_language_model_as_openvino_runs_it_by_default():
    model, inputs = language_model("gpt_neox", use_cache=False), {"input_ids": tokens(1, 24)}
    graph = graphs.with_float16_weights(graphs.to_openvino(model, inputs))
    model.config.use_cache = True
    report = compare_graph(graph, model, kwargs=inputs)
    assert report, report
    assert report.left_out["output.cache.0.keys"] == "the port does not give it"


def test_paths_and_the_runtimes_arguments(tmp_path):
    import onnxruntime

    graph, model = encoder("ONNX")
    onnx.save(copy.deepcopy(graph), tmp_path / "m.onnx", save_as_external_data=True)
    openvino.save_model(encoder("OpenVINO")[0], tmp_path / "m.xml")
    options = {"sess_options": onnxruntime.SessionOptions(), "providers": ["CPUExecutionProvider"]}
    for name, runtime in [("m.onnx", None), ("m.onnx", options), ("m.xml", None)]:
        assert (
            len(report := compare_graph(str(tmp_path / name), model, kwargs=IDS, runtime=runtime))
            == 27
        )
        assert report


def test_a_graph_of_a_part_of_the_reference():
    graph, model = encoder("ONNX")
    broken = graphs.planted(graph, "lost_bias", "layers.0.mlp.2")
    wrapper = Calling(lambda m, ids: m.inner(ids), inner=model)
    assert list(compare_graph(broken, wrapper, IDS["ids"]).failures) == ["inner.layers.0.mlp.2"]


def test_a_graph_without_scopes_is_judged_on_its_outputs():
    graph, model = encoder("ONNX")
    for fault in (None, "lost_bias"):
        bare = graphs.planted(graph, fault, "layers.0.mlp.2") if fault else copy.deepcopy(graph)
        for node in bare.graph.node:
            del node.metadata_props[:]
        report = compare_graph(bare, model, kwargs=IDS)
        assert report.passed == (fault is None)
        assert "no scopes, so only its outputs were judged" in report.verdict


def test_a_fault_that_exposing_values_hides(monkeypatch):
    import onnxruntime

    graph, model = encoder("ONNX")
    fused = graphs.planted(graph, "lost_bias", "layers.0.mlp.0").SerializeToString()
    session = onnxruntime.InferenceSession

    def with_a_wrong_fusion(source):
        return session(fused if len(onnx.load(io.BytesIO(source)).graph.output) == 1 else source)

    monkeypatch.setattr(onnxruntime, "InferenceSession", with_a_wrong_fusion)
    report = compare_graph(graph, model, kwargs=IDS)
    assert list(report.failures) == [""]
    assert "only when layers are fused or unwatched" in str(report)


def test_an_output_that_the_graph_lacks_fails():
    model = Calling(lambda m, x: {"all": m.body(x), "sum": x.sum(1)}, body=linears())
    graph = graphs.to_onnx_by_tracing(nn.Sequential(linears()), {"input": randn(8, 32)})
    assert not compare_graph(graph, model, randn(8, 32))
    assert compare_graph(graph, model, randn(8, 32), ignore="output.sum")


@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("kind", ["OpenVINO", "traced ONNX"])
def test_the_headline_names_an_input_that_tracing_froze(kind):
    class Scaled(nn.Linear):
        def forward(self, x, t):
            return super().forward(x) * float(t)

    model, inputs = Scaled(32, 32), {"x": randn(8, 32), "t": torch.tensor(0.5)}
    report = compare_graph(CONVERTERS[kind](model, inputs), model, kwargs=inputs)
    assert "the graph does not read t, so" in report.verdict


def test_the_headline_names_an_input_that_an_onnx_graph_keeps_but_does_not_read():
    class Ignoring(nn.Linear):
        def forward(self, x, t):
            return super().forward(x)

    model, inputs = Ignoring(32, 32), {"x": randn(8, 32), "t": randn(8, 32)}
    graph = graphs.to_onnx(model, inputs)
    assert [each.name for each in graph.graph.input] == ["x", "t"]
    assert "the graph does not read t, so" in compare_graph(graph, model, kwargs=inputs).verdict


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["OpenVINO", "traced ONNX"])
def test_the_headline_names_a_frozen_input_of_which_the_graph_takes_the_shape(kind):
    class ByShape(nn.Linear):
        def forward(self, x, t):
            return super().forward(x) * torch.tensor(t.tolist()).expand_as(-t)

    model, inputs = ByShape(32, 32), {"x": randn(8, 32), "t": randn(8, 32)}
    if kind == "OpenVINO":
        graph = openvino.convert_model(model, example_input=inputs)
    else:
        file = io.BytesIO()
        options = {"input_names": list(inputs), "dynamic_axes": {"t": {0: "rows"}}}
        torch.onnx.export(model, tuple(inputs.values()), file, dynamo=False, **options)
        graph = onnx.load_from_string(file.getvalue())
    assert "the graph does not read t, so" in compare_graph(graph, model, kwargs=inputs).verdict


def test_a_fraction_for_an_integer_input_is_named():
    graph, model = encoder("traced ONNX")
    with pytest.raises(ValueError, match=r"input '.+' is int64: the value .* in int64 \(.*\)$"):
        compare_graph(graph, model, kwargs={"ids": IDS["ids"] + 0.5})


def test_a_row_of_embeddings_that_no_token_reached():
    model = Encoder()
    port = copy.deepcopy(model)
    port.embedding.weight.data[0] = 0
    report = compare_graph(graphs.to_openvino(port, IDS), model, kwargs=IDS)
    assert list(report.failures) == ["embedding"]


def test_bad_arguments(tmp_path):
    graph, model = encoder("ONNX")
    (tmp_path / "cut.onnx").write_bytes(graph.SerializeToString()[:999])
    with pytest.raises(ValueError, match="truncated"):
        compare_graph(tmp_path / "cut.onnx", model, kwargs=IDS)
    with pytest.raises(FileNotFoundError, match=r"none\.xml"):
        compare_graph(tmp_path / "none.xml", model, kwargs=IDS)
    with pytest.raises(TypeError, match="not yet compiled"):
        compare_graph(openvino.compile_model(encoder("OpenVINO")[0], "CPU"), model, kwargs=IDS)
    with pytest.raises(ValueError, match=r"the graph takes \['ids'\]"):
        compare_graph(graph, model)
    narrow = graphs.to_onnx_by_tracing(model, {"ids": IDS["ids"].int()})
    with pytest.raises(OverflowError):
        compare_graph(narrow, model, torch.full((2, 24), 2**32 + 5))


LOADING = """
import os, sys, syclops.torch, torch
assert not {"openvino", "onnxruntime"} & set(sys.modules)
def attempt(path):
    try:
        syclops.torch.compare_graph(path, torch.nn.ReLU())
    except Exception as error:
        print(error)
for name in ("openvino", "onnxruntime"):
    sys.modules[name] = None
attempt("m.xml"), attempt("m.onnx")
del sys.modules["openvino"], sys.modules["onnxruntime"]
attempt("m.xml"), attempt("m.onnx")
print("openvino" in sys.modules, os.environ["ORT_DISABLE_TELEMETRY"])
"""


def test_the_runtimes_are_loaded_late_and_without_telemetry(python, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("raise SystemExit('telemetry was imported')")
    (tmp_path / "m.xml").touch()
    (tmp_path / "m.onnx").touch()
    done = python("-c", LOADING, cwd=tmp_path, ORT_DISABLE_TELEMETRY="true")
    assert "pip install openvino" in done.stdout
    assert "pip install onnxruntime" in done.stdout
    assert done.stdout.endswith("True 1\n"), done.stderr


def test_four_bit_weights_of_a_shared_layer():
    layer = nn.Sequential(nn.Linear(64, 64), nn.ReLU())
    model, x = nn.Sequential(layer, layer).eval(), randn(48, 64)

    def judged(port):
        graph = with_int8_weights(graphs.to_openvino(port, x), 7, openvino.Type.i4)
        return compare_graph(graph, model, x, runtime=graphs.FLOAT32)

    honest = judged(copy.deepcopy(model))
    assert honest, honest
    assert "check the graph before compression" in honest.verdict
    broken = copy.deepcopy(model)
    broken[0][0].weight.data *= 1.25
    assert list(judged(broken).failures) == ["0.0"]


def test_nodes_that_are_not_in_order():
    graph, model = encoder("traced ONNX")
    graph = copy.deepcopy(graph)
    graph.graph.node.reverse()
    assert compare_graph(graph, model, kwargs=IDS).verdict == "PASSED: 27 of 27 modules match"


def test_two_activations_that_became_one_node():
    model, x = nn.Sequential(nn.Linear(32, 32), nn.ReLU(), nn.ReLU6()).eval(), randn(8, 32)
    assert compare_graph(graphs.to_onnx(model, {"input": x}), model, x)


def test_an_unnamed_input_that_may_be_either_argument_is_refused():
    class Second(nn.Module):
        def forward(self, x, y):
            return y.sin()

    inputs = {"x": randn(8), "y": randn(8, seed=2)}
    graph = graphs.to_onnx_by_tracing(Second(), inputs)
    with pytest.raises(ValueError, match="name the graph's inputs"):
        compare_graph(graph, Second(), kwargs=inputs)


@pytest.mark.parametrize(
    ("names", "passes"),
    [
        (["start_logits", "end_logits"], True),
        (["end_logits", "start_logits"], False),
        (["End", "other"], False),
        (["output_1", "output_0"], True),
    ],
)
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_an_output_is_read_by_its_name(names, passes):
    heads = {"first": nn.Linear(32, 8), "second": nn.Linear(32, 8)}
    model = Calling(lambda m, x: {"start": m.first(x), "end": m.second(x)}, **heads)
    x = randn(8, 32)
    graph = openvino.convert_model(model, example_input=x)
    for output, name in zip(graph.outputs, names):
        output.tensor.set_names({name})
    assert compare_graph(graph, model, x, runtime=graphs.FLOAT32).passed is passes


@pytest.mark.parametrize("scale", [0.003, 0.3])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_layer_scale_that_the_converter_moves_before_a_bias(scale, tmp_path):
    layers = {"first": nn.Linear(32, 32), "scaled": nn.Linear(32, 32)}
    model, x = Calling(lambda m, x: x + m.scaled(m.first(x)) * m.scale, **layers), randn(32, 32)
    model.scale = nn.Parameter(torch.full((32,), scale))
    graph = openvino.convert_model(model, example_input=x, input=[32, 32])
    openvino.save_model(graph, tmp_path / "scaled.xml")
    assert compare_graph(tmp_path / "scaled.xml", model, x, runtime=graphs.FLOAT32).passed
    model.scaled.bias.data += 0.1
    assert not compare_graph(graph, model, x, runtime=graphs.FLOAT32).passed


@pytest.mark.parametrize(("offset", "spoils_the_signal"), [(5, False), (1000, True)])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_constant_that_the_converter_joins_with_a_bias(offset, spoils_the_signal, tmp_path):
    model, x = Calling(lambda m, x: m.body(x) + offset, body=linears()), randn(32, 32)
    graph = openvino.convert_model(model, example_input=x, input=[32, 32])
    openvino.save_model(graph, tmp_path / "joined.xml")
    report = compare_graph(tmp_path / "joined.xml", model, x, runtime=graphs.FLOAT32)
    assert (not report.passed) == ("vary so little" in str(report)) == spoils_the_signal
    assert compare_graph(graph, model, x, runtime=graphs.FLOAT32).passed
    model.body[-1].bias.data += 0.1
    assert not compare_graph(graph, model, x, runtime=graphs.FLOAT32).passed


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_runtime_that_rounds_its_tables_may_not_spoil_the_output():
    def forward(model, x, steps):
        return model.last(model.first(x) + (steps[:, None] * model.frequencies).sin().to(x.dtype))

    model = Calling(forward, first=nn.Linear(32, 32), last=nn.Linear(32, 32))
    model.register_buffer("frequencies", 1000 ** -torch.linspace(0, 1, 32))
    inputs = randn(32, 32), torch.arange(501.0, 999, 16)
    graph = openvino.convert_model(model, example_input=inputs, input=[[32, 32], [32]])
    # Only a CPU on which OpenVINO computes in 16 bits spoils it.
    output = openvino.compile_model(graph, "CPU")([each.numpy() for each in inputs])[0]
    is_right = torch.allclose(torch.from_numpy(output), model(*inputs), atol=0.05)
    assert compare_graph(graph, model, inputs).passed == is_right


@pytest.mark.parametrize("is_right", [True, False])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_small_signal_on_a_large_offset(is_right, tmp_path):
    def forecast(model, x, restores_the_spread=True):
        mean, spread = x.mean(-1, keepdim=True), x.std(-1, keepdim=True)
        return model.body((x - mean) / spread) * (spread if restores_the_spread else 1) + mean

    model, x = Calling(forecast, body=linears(1)), 1013 + 2 * randn(28, 32)
    port = Calling(functools.partial(forecast, restores_the_spread=is_right), body=model.body)
    graph = openvino.convert_model(port, example_input=x, input=[28, 32])
    openvino.save_model(graph, tmp_path / "forecast.xml")
    report = compare_graph(tmp_path / "forecast.xml", model, x, runtime=graphs.FLOAT32)
    assert list(report.failures) == ([] if is_right else [""])


IN_BFLOAT16 = {"config": {"INFERENCE_PRECISION_HINT": "bf16"}}


@pytest.mark.parametrize("factor", [1, 1.002])
def test_a_fault_that_the_runtimes_16_bits_hide(factor):
    def scaling(by):
        return nn.Sequential(*linears(2), Calling(lambda _, x: x * (0.3 * by))).eval()

    x = randn(16, 32)
    graph = graphs.to_openvino(scaling(factor), x)
    report = compare_graph(graph, scaling(1), x, runtime=IN_BFLOAT16)
    assert list(report.failures) == ([] if factor == 1 else ["2"])
    compiled = openvino.Core().compile_model(graph, "CPU", **IN_BFLOAT16)
    has_bfloat16 = compiled.get_property("INFERENCE_PRECISION_HINT") == openvino.Type.bf16
    assert ("this is the graph in float32" in report.verdict) == (has_bfloat16 and factor != 1)


@pytest.mark.parametrize(("bias", "passes"), [(-4.6, True), (-6, True), (-13, False)])
def test_the_small_sigmoids_of_onnx_runtime(bias, passes):
    def head(factor):
        model = nn.Sequential(*linears(1), nn.Sigmoid(), Calling(lambda _, x: x * factor)).eval()
        nn.init.constant_(model[0].bias, bias)
        return model

    x = randn(64, 32)
    assert (
        compare_graph(graphs.to_onnx_by_tracing(head(2), {"input": x}), head(2), x).passed == passes
    )
    wrong = graphs.to_onnx_by_tracing(head(2.0002), {"input": x})
    assert "2" in compare_graph(wrong, head(2), x).failures
