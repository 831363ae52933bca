"""Converting torch models to graphs, and planting faults in those."""

import copy
import io
import tempfile
import warnings

import numpy as np
import onnx
import openvino
import openvino.opset13 as ops
import torch
from onnx import numpy_helper

from syclops.files.formats.onnx_graphs import scope_of

FLOAT32 = {"device_name": "CPU", "config": {"INFERENCE_PRECISION_HINT": "f32"}}


def to_openvino(model, inputs):
    with warnings.catch_warnings(action="ignore"):
        return openvino.convert_model(model, example_input=inputs)


def to_onnx(model, inputs):
    with warnings.catch_warnings(action="ignore"):
        return torch.onnx.export(model, (), kwargs=inputs, dynamo=True, verbose=False).model_proto


class Positional(torch.nn.Module):
    """The tracer would make inputs of the defaults of `forward`, and so change their meaning."""

    def __init__(self, model, names):
        super().__init__()
        self.wrapped, self.names = model, list(names)
        self.eval()

    def forward(self, *tensors):
        return self.wrapped(**dict(zip(self.names, tensors)))


def to_onnx_by_tracing(model, inputs):
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(Positional(model, inputs), tuple(inputs.values()), file, dynamo=False)
    return onnx.load_from_string(file.getvalue())


def with_float16_weights(graph):
    with tempfile.TemporaryDirectory() as folder:
        openvino.save_model(graph, f"{folder}/model.xml")
        return openvino.Core().read_model(f"{folder}/model.xml", config={"ENABLE_MMAP": False})


def with_int8_weights(graph):
    import nncf

    return nncf.compress_weights(graph.clone())


class OpenvinoFaults:
    """Each method plants a fault in the nodes of one module, in a clone of the graph."""

    def __init__(self, graph):
        self.graph = graph.clone()

    def transposed_weight(self, module):
        self._change(self._weight(module), lambda weight: weight.swapaxes(0, 1))

    def zeroed_row(self, module):
        self._change(self._weight(module), lambda weight: _with_zeroed_row(weight, 0))

    def lost_bias(self, module):
        node = self._nodes(module, "Add")[-1]
        node.output(0).replace(node.input_value(0))

    def wrong_softmax_axis(self, module):
        if softmaxes := self._nodes(module, "Softmax"):
            return _replace(softmaxes[0], ops.softmax(softmaxes[0].input_value(0), -2))
        [node] = self._nodes(module, "ScaledDotProductAttention")
        query, key, value, mask, scale = node.input_values()
        scores = ops.multiply(ops.matmul(query, key, False, True), scale)
        if mask.get_element_type() == openvino.Type.boolean:
            scores = ops.select(mask, scores, np.float32(-1e4))
        shares = ops.softmax(scores, -2)
        return _replace(node, ops.matmul(shares, value, False, False))

    def lost_residual(self, module):
        node = self._nodes(module, "Add")[0]
        is_branch = [
            f".{module}." in port.get_node().get_friendly_name() for port in node.input_values()
        ]
        node.output(0).replace(node.input_value(is_branch.index(True)))

    def _nodes(self, module, kind):
        return [
            node
            for node in self.graph.get_ordered_ops()
            if node.get_friendly_name().startswith(f"__module.{module}/")
            and node.get_type_name() == kind
        ]

    def _weight(self, module):
        """A convolution has lost its name, and is found by the batch norm that is folded in."""
        products = self._nodes(module, "MatMul") or [
            self._nodes(module, "Add")[0].input_value(0).get_node()
        ]
        return products[0].input_value(1).get_node()

    def _change(self, constant, change):
        _replace(constant, ops.constant(np.ascontiguousarray(change(constant.data.copy()))))


def _replace(node, new):
    new.set_friendly_name(node.get_friendly_name())
    node.output(0).replace(new.output(0))


def _with_zeroed_row(weight, axis):
    np.moveaxis(weight, axis, 0)[7] = 0
    return weight


class OnnxFaults:
    """The same, for a graph of either exporter."""

    def __init__(self, graph):
        self.graph = copy.deepcopy(graph)
        self._stored = {tensor.name: tensor for tensor in self.graph.graph.initializer}

    def transposed_weight(self, module):
        self._change(self._product(module).input[1], lambda weight: weight.swapaxes(0, 1))

    def zeroed_row(self, module):
        node = self._product(module)
        self._change(
            node.input[1], lambda weight: _with_zeroed_row(weight, int(node.op_type == "MatMul"))
        )

    def lost_bias(self, module):
        node = self._product(module)
        if len(node.input) > 2:
            del node.input[2]
        else:
            [node] = self._nodes(module, "Add")
            self._bypass(node, next(name for name in node.input if name not in self._stored))

    def wrong_softmax_axis(self, module):
        self._nodes(module, "Softmax")[0].attribute[0].i = -2

    def lost_residual(self, module):
        node = self._nodes(module, "Add")[0]
        makers = {name: each for each in self.graph.graph.node for name in each.output}
        branches = [
            name for name in node.input if _module_of(makers[name]).startswith(f"{module}.")
        ]
        self._bypass(node, branches[0])

    def _nodes(self, module, *kinds):
        return [
            node
            for node in self.graph.graph.node
            if _module_of(node) == module and node.op_type in kinds
        ]

    def _product(self, module):
        return self._nodes(module, "MatMul", "Gemm", "Conv")[0]

    def _change(self, name, change):
        values = change(numpy_helper.to_array(self._stored[name]).copy())
        self._stored[name].CopyFrom(numpy_helper.from_array(values, name))

    def _bypass(self, node, kept):
        for user in self.graph.graph.node:
            user.input[:] = [kept if name == node.output[0] else name for name in user.input]
        self.graph.graph.node.remove(node)


def _module_of(node):
    return (scope_of(node) or "").removeprefix("wrapped.")


def planted(graph, fault, module):
    faults = OnnxFaults(graph) if isinstance(graph, onnx.ModelProto) else OpenvinoFaults(graph)
    getattr(faults, fault)(module)
    return faults.graph
