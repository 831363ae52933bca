"""An ONNX model as a graph, which ONNX Runtime runs."""

import graphlib
import heapq
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import torch
from google.protobuf.message import DecodeError
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper

from syclops.files.formats.onnx_graphs import scope_of
from syclops.torch.replay.compression import Precision, StoredWeight
from syclops.torch.values import from_numpy
from syclops.torch.watchers.graph import Graph, GraphInput, Node, Value

_FLOATS: dict[int, torch.dtype] = {
    TensorProto.DOUBLE: torch.float64,
    TensorProto.FLOAT: torch.float32,
    TensorProto.FLOAT16: torch.float16,
    TensorProto.BFLOAT16: torch.bfloat16,
}
_QUANTISED_BITS: dict[int, int] = {
    TensorProto.INT8: 8,
    TensorProto.UINT8: 8,
    TensorProto.INT4: 4,
    TensorProto.UINT4: 4,
}
_DATA_FOLDER = "session.model_external_initializers_file_folder_path"


class OnnxGraph(Graph):
    """A value is its name."""

    def __init__(self, model: Any, runtime: Mapping[str, object]):
        self._runtime = runtime
        self._path = model if isinstance(model, Path) else None
        self._model: onnx.ModelProto = (
            _read(model, "sess_options" in runtime) if self._path else model
        )
        graph = self._model.graph
        self._stored = {tensor.name: tensor for tensor in graph.initializer}
        self._input_names = [each.name for each in graph.input if each.name not in self._stored]
        dtypes = {each.name: each.type.tensor_type.elem_type for each in graph.input}
        self.outputs = [each.name for each in graph.output]
        self.inputs = [
            GraphInput((name,), helper.tensor_dtype_to_np_dtype(dtypes[name]).name, name)
            for name in self._input_names
        ]
        self.output_names = [(each.name,) for each in graph.output]
        self.nodes = []
        self._varying = set(self._input_names)
        for node in _in_order(graph.node):
            if inputs := [name for name in _inputs_of(node) if name in self._varying]:
                outputs = tuple(filter(None, node.output))
                self._varying.update(outputs)
                read = () if node.op_type in ("Shape", "Size") else tuple(inputs)
                self.nodes.append(Node(node.name or outputs[0], scope_of(node), read, outputs))

    def run(
        self, feed: Sequence[NDArray[Any]], exposed: Sequence[Value] = ()
    ) -> list[NDArray[Any] | None]:
        options: dict[str, Any] = dict(self._runtime)
        added = [str(name) for name in exposed if name not in self.outputs]
        source: Path | bytes
        if self._path and not added:
            source = self._path
        else:
            # Two messages in a row are read as one, so the user's model need not be copied.
            more = onnx.GraphProto(output=[onnx.ValueInfoProto(name=name) for name in added])
            source = (
                self._model.SerializeToString() + onnx.ModelProto(graph=more).SerializeToString()
            )
            if self._path and "sess_options" not in options:
                options["sess_options"] = onnxruntime.SessionOptions()
                options["sess_options"].add_session_config_entry(
                    _DATA_FOLDER, str(self._path.absolute().parent)
                )
        session = onnxruntime.InferenceSession(source, **options)
        names = [*map(str, self.outputs), *added]
        arrays = dict(zip(names, session.run(names, dict(zip(self._input_names, feed)))))
        wanted = [arrays[str(name)] for name in (*self.outputs, *exposed)]
        return [
            array if isinstance(array, np.ndarray) and array.dtype.kind != "O" else None
            for array in wanted
        ]

    def precision(self) -> Precision:
        users: dict[str, NodeProto] = {}
        for node in self._model.graph.node:
            for name in node.input:
                users.setdefault(name, node)
        stored, computed, weights = Counter[torch.dtype](), Counter[torch.dtype](), []
        for name, tensor in self._stored.items():
            if name not in users:
                continue
            size, user = math.prod(tensor.dims), users[name]
            if tensor.data_type in _FLOATS:
                used_as = _attribute(user, "to") if user.op_type == "Cast" else tensor.data_type
                stored[_FLOATS[tensor.data_type]] += size
                computed[_FLOATS.get(used_as, torch.float32)] += size
            if len(tensor.dims) > 1:
                weights.append(self._stored_weight(tensor, users))
        return Precision(_commonest(computed), _commonest(stored), tuple(weights))

    def constant(self, name: str) -> torch.Tensor | None:
        tensor = self._stored.get(name)
        if tensor is None or tensor.data_type not in _FLOATS:
            return None
        copy = TensorProto()  # reading external data fills the message
        copy.CopyFrom(tensor)
        return from_numpy(numpy_helper.to_array(copy, str(self._path.parent) if self._path else ""))

    def _stored_weight(self, tensor: TensorProto, users: Mapping[str, NodeProto]) -> StoredWeight:
        size, node = math.prod(tensor.dims), users[tensor.name]
        bits = _QUANTISED_BITS.get(tensor.data_type)
        if node.op_type == "MatMulNBits" and node.input[1] == tensor.name:
            size = _attribute(node, "K") * _attribute(node, "N")
            groups = size // _attribute(node, "block_size")
            group = (
                _attribute(node, "block_size") if _attribute(node, "accuracy_level") == 4 else None
            )
            return StoredWeight(
                scope_of(node) or "", size, _attribute(node, "bits") or 4, groups, True, group
            )
        if bits and node.op_type in ("MatMulInteger", "ConvInteger"):
            groups = self._size_of(node.input[3]) if len(node.input) > 3 else 1
            return StoredWeight(scope_of(node) or "", size, bits, groups, True, input_group=0)
        scope = scope_of(node)
        if (
            node.op_type == "Gather" and node.output[0] in users
        ):  # it picks rows, and then scales them
            node = users[node.output[0]]
        if not bits or node.op_type != "DequantizeLinear":
            return StoredWeight(scope or "", size)
        scope = scope or scope_of(users.get(node.output[0], node))
        return StoredWeight(scope or "", size, bits, self._size_of(node.input[1]), True)

    def _size_of(self, name: str) -> int:
        return math.prod(self._stored[name].dims) if name in self._stored else 1


def _read(path: Path, with_weights: bool) -> onnx.ModelProto:
    """Weights in other files stay there, unless we cannot name the folder to the session."""
    try:
        return onnx.load(path, load_external_data=with_weights)
    except DecodeError:
        raise ValueError(f"{path} is truncated, or not an ONNX model") from None


def _in_order(nodes: Sequence[NodeProto]) -> Iterator[NodeProto]:
    """Each after those that it uses. Some tools add theirs at the end, which the runtime takes."""
    makers = {name: number for number, node in enumerate(nodes) for name in node.output if name}
    sorter = graphlib.TopologicalSorter(
        {
            number: [
                makers[name] for name in _inputs_of(node) if makers.get(name, number) != number
            ]
            for number, node in enumerate(nodes)
        }
    )
    sorter.prepare()
    ready: list[int] = []
    while sorter.is_active():
        for number in sorter.get_ready():
            heapq.heappush(ready, number)
        sorter.done(earliest := heapq.heappop(ready))
        yield nodes[earliest]


def _inputs_of(node: NodeProto) -> Iterator[str]:
    """The body of a branch or a loop may use any value around it."""
    yield from node.input
    for attribute in node.attribute:
        for body in [attribute.g, *attribute.graphs]:
            for inner in body.node:
                yield from _inputs_of(inner)


def _attribute(node: NodeProto, name: str) -> int:
    return next((attribute.i for attribute in node.attribute if attribute.name == name), 0)


def _commonest(sizes: Counter[torch.dtype]) -> torch.dtype:
    return max(sizes, key=lambda dtype: sizes[dtype], default=torch.float32)
