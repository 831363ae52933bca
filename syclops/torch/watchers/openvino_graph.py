"""An OpenVINO model as a graph."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import openvino
import torch
from numpy.typing import NDArray

from syclops._arrays.operands import from_openvino
from syclops.files.formats.scope_names import scope_in_onnx_name
from syclops.torch.replay.compression import Precision, StoredWeight
from syclops.torch.values import from_numpy
from syclops.torch.watchers.graph import Graph, GraphInput, Node, Value

_FLOATS = {"f64": torch.float64, "f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
# Formats with uneven steps count as the integers that err as much.
_QUANTISED_BITS = {
    "u8": 8,
    "i8": 8,
    "u4": 4,
    "i4": 4,
    "nf4": 4,
    "f4e2m1": 4,
    "f8e4m3": 6,
    "f8e5m2": 5,
    "u2": 2,
}
# Not every device has float32. With int8 weights, the inputs would be quantised too.
_FLOAT32_ON_THE_CPU = {
    "device_name": "CPU",
    "config": {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": "0"},
}
_DTYPE_NAMES = {"boolean": "bool", "bf16": "bfloat16"}
# As "__module.layers.0/aten::add/Add", or "aten::add/Add" in the model's own code.
_TRACED_NAME = re.compile(r"(?:__module\.?([^/]*)/)?\w+::")


class OpenvinoGraph(Graph):
    """A value is the position of its node in the graph, and the number of the output."""

    def __init__(self, model: Any, runtime: Mapping[str, object]):
        self._core, self._given, self._runtime = openvino.Core(), model, runtime
        # A clone shares the weights.
        self._model = self._core.read_model(model) if isinstance(model, Path) else model.clone()
        self._operations = self._model.get_ordered_ops()
        self._positions = {node.get_instance_id(): i for i, node in enumerate(self._operations)}
        self._settings: dict[str, Any] = {}
        self.inputs = [
            GraphInput(
                tuple(sorted(port.get_names())),
                _dtype_name(port.get_element_type()),
                self._value(port),
            )
            for port in self._model.inputs
        ]
        self.outputs = [self._value(result.input_value(0)) for result in self._model.get_results()]
        self.output_names = [tuple(sorted(port.get_names())) for port in self._model.outputs]
        self.nodes = []
        self._varying: set[int] = set()  # the positions of the nodes that depend on an input
        for position, operation in enumerate(self._operations):
            self._add(position, operation)

    def run(
        self, feed: Sequence[NDArray[Any]], exposed: Sequence[Value] = ()
    ) -> list[NDArray[Any] | None]:
        wanted = [*self.outputs, *exposed]
        self._model.add_outputs([self._port(value) for value in exposed if self._is_data(value)])
        compiled = self._core.compile_model(self._model, **self._runtime)
        self._settings = self._settings or _settings_of(compiled)
        request = compiled.create_infer_request()
        tensors = [_as_tensor(array, port) for array, port in zip(feed, compiled.inputs)]
        request.infer(tensors, share_outputs=True)
        arrays: dict[Value, NDArray[Any]] = {}
        for number, result in enumerate(self._model.get_results()):
            tensor = request.get_output_tensor(number)
            array = from_openvino(tensor.data, tensor.element_type)
            arrays[self._value(result.input_value(0))] = array.copy()  # it is the request's memory
        return [arrays.get(value) for value in wanted]

    def precision(self) -> Precision:
        sizes, weights = Counter[torch.dtype](), []
        for operation in self._constants():
            name = operation.get_element_type().get_type_name()
            size = math.prod(operation.get_output_shape(0))
            stored = self._stored_weight(operation, name, size)
            if stored:
                weights.append(stored)
            if name in _FLOATS and not _is_a_scale(operation):
                sizes[_FLOATS[name]] += size
        arithmetic = self._runtimes_dtype()
        if arithmetic.itemsize > 2:
            arithmetic = self._own_narrow_dtype() or arithmetic
        constants = max(sizes, key=lambda dtype: sizes[dtype], default=torch.float32)
        return Precision(arithmetic, constants, tuple(weights))

    def in_float32(self) -> Graph | None:
        if self._runtimes_dtype().itemsize > 2 or self._own_narrow_dtype():
            return None
        return OpenvinoGraph(self._given, _FLOAT32_ON_THE_CPU)

    def _runtimes_dtype(self) -> torch.dtype:
        hint = self._settings.get("INFERENCE_PRECISION_HINT")
        return _FLOATS.get(hint.get_type_name() if hint else "", torch.float32)

    def _own_narrow_dtype(self) -> torch.dtype | None:
        """That of most of its products, if the graph itself states one of 16 bits."""
        computed = Counter(
            self._operations[position].get_output_element_type(0).get_type_name()
            for position in self._varying
            if self._operations[position].get_type_name() in ("MatMul", "Convolution")
        )
        narrow = [name for name, _ in computed.most_common(1) if name in ("f16", "bf16")]
        return _FLOATS[narrow[0]] if narrow else None

    def constant(self, name: str) -> torch.Tensor | None:
        operation = self._constants_by_name().get(name)
        if operation is None or operation.get_element_type().get_type_name() not in _FLOATS:
            return None
        return from_numpy(from_openvino(operation.data, operation.get_element_type()))

    def _constants(self) -> list[Any]:
        return [each for each in self._operations if each.get_type_name() == "Constant"]

    def _constants_by_name(self) -> dict[str, Any]:
        if not hasattr(self, "_named"):
            self._named = {
                each.get_friendly_name().removeprefix("self.").removesuffix("_compressed"): each
                for each in self._constants()
            }
        return self._named

    def _value(self, port: Any) -> tuple[int, int]:
        return self._positions[port.get_node().get_instance_id()], port.get_index()

    def _port(self, value: Any) -> Any:
        position, number = value
        return self._operations[position].output(number)

    def _is_data(self, value: Value) -> bool:
        """Shapes and lengths are short lists of integers. The runtime works them out apart."""
        port = self._port(value)
        if _awaits_its_bias(port.get_node()):
            return False
        rank = port.get_partial_shape().rank
        is_short = rank.is_static and rank.get_length() < 2
        return value not in self.outputs and (port.get_element_type().is_real() or not is_short)

    def _add(self, position: int, operation: Any) -> None:
        kind = operation.get_type_name()
        inputs = [self._value(port) for port in operation.input_values()]
        inputs = [value for value in inputs if value[0] in self._varying]
        if kind in ("Parameter", "ReadValue") or inputs:
            self._varying.add(position)
        if position not in self._varying or kind in ("Parameter", "Result", "Assign"):
            return
        outputs = tuple((position, number) for number in range(operation.get_output_size()))
        name = operation.get_friendly_name()
        self.nodes.append(
            Node(name, _scope(name), () if kind == "ShapeOf" else tuple(inputs), outputs)
        )

    def _stored_weight(self, constant: Any, type_name: str, size: int) -> StoredWeight | None:
        """Follow a constant through its decompression, to the node that uses it."""
        if len(constant.get_output_shape(0)) < 2 or _is_a_scale(constant):
            return None
        groups, is_symmetric, node = 0, True, constant
        while self._positions[node.get_instance_id()] not in self._varying:
            if node.get_type_name() == "Subtract":
                is_symmetric = False
            if node.get_type_name() == "Multiply":
                groups = math.prod(node.get_input_shape(1))
            users = _users(node)
            if not users or users[0].get_type_name() == "Result":
                return None
            node = users[0]
        scope = _nearest_scope(node)
        if type_name not in _QUANTISED_BITS or not groups:
            return StoredWeight(scope, size)
        group = int(self._settings.get("DYNAMIC_QUANTIZATION_GROUP_SIZE", 0))
        input_group = group if group and node.get_type_name() == "MatMul" else None
        return StoredWeight(
            scope, size, _QUANTISED_BITS[type_name], groups, is_symmetric, input_group
        )


def _scope(name: str) -> str | None:
    if traced := _TRACED_NAME.match(name):
        return traced[1] or ""
    return scope_in_onnx_name(name)


def _users(node: Any) -> list[Any]:
    return [port.get_node() for port in node.output(0).get_target_inputs()]


def _awaits_its_bias(node: Any) -> bool:
    """Whether it is a matrix product to which only a constant is added, perhaps after a scale.

    The converter moves a layer's bias past a scale, and joins it with a constant that follows.
    The product then leaves the layer's scope, and yet is not its output.
    """
    users = _users(node) if node.get_type_name() == "MatMul" else []
    if _is_only(users, "Multiply") and _scope(users[0].get_friendly_name()) is None:
        users = _users(users[0])
    if not _is_only(users, "Add"):
        return False
    term = users[0].input_value(1).get_node()
    if term.get_type_name() == "Convert":
        term = term.input_value(0).get_node()
    return bool(term.get_type_name() == "Constant")


def _is_only(nodes: list[Any], kind: str) -> bool:
    return len(nodes) == 1 and nodes[0].get_type_name() == kind


def _nearest_scope(node: Any) -> str:
    """A convolution that batch norm was folded into has lost its name."""
    scopes = [_scope(each.get_friendly_name()) for each in (node, *_users(node))]
    return next(filter(None, scopes), "")


def _is_a_scale(constant: Any) -> bool:
    """Whether it is the scale or the zero point of a quantised weight."""
    users = _users(constant)
    if users and users[0].get_type_name() == "Convert":
        constant, users = users[0], _users(users[0])
    if not users or users[0].get_type_name() not in ("Multiply", "Subtract"):
        return False
    source = users[0].input_value(0).get_node()
    if source.get_instance_id() == constant.get_instance_id():
        return False
    while source.get_type_name() in ("Convert", "Subtract"):
        source = source.input_value(0).get_node()
    is_constant = source.get_type_name() == "Constant"
    return is_constant and source.get_element_type().get_type_name() in _QUANTISED_BITS


def _settings_of(compiled: Any) -> dict[str, Any]:
    """AUTO and HETERO keep them for each of their devices."""
    supported = compiled.get_property("SUPPORTED_PROPERTIES")
    if "DEVICE_PROPERTIES" in supported:
        settings: dict[str, Any] = next(iter(compiled.get_property("DEVICE_PROPERTIES").values()))
        return settings
    names = "INFERENCE_PRECISION_HINT", "DYNAMIC_QUANTIZATION_GROUP_SIZE"
    return {name: compiled.get_property(name) for name in names if name in supported}


def _dtype_name(element_type: Any) -> str:
    return _DTYPE_NAMES.get(element_type.get_type_name()) or str(element_type.to_dtype())


def _as_tensor(array: NDArray[Any], port: Any) -> Any:
    if array.dtype.name == "bfloat16":
        return openvino.Tensor(array.view("uint16"), array.shape, port.get_element_type())
    return array
