""".onnx with its external data, and a TensorProto .pb, through the `onnx` package."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from syclops._arrays.dtypes import BY_NAME
from syclops.files.contents import Contents, refuse
from syclops.files.errors import NotTensors, reading
from syclops.files.sources import FileBytes, MemoryBytes, Part, Source
from syclops.files.tensors import InMemory, Tensor, dense, take_shape
from syclops.files.views import widened, wider

MAX_MESSAGE_BYTES = 2 << 30  # protobuf's own limit


def list_model(content: FileBytes) -> Contents:
    path, found = content.path, Contents(keeps_order=False)
    model = _parse(onnx.ModelProto(), content, ValueError("it is truncated, or not an ONNX model"))
    # The operator sets come last, so a file that is cut between two fields lacks them.
    if not model.HasField("graph") or not model.opset_import:
        raise ValueError("it is truncated, or not an ONNX model: it lacks a graph or an opset")
    for prefix, graph in _graphs(model.graph, ""):
        for tensor in graph.initializer:
            _add(found, prefix + tensor.name, path, tensor)
        for sparse in graph.sparse_initializer:
            found.defer(prefix + sparse.values.name, path, refuse, "it is a sparse initializer")
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute[0].HasField("t"):
                _add(constant := Contents(), prefix + node.output[0], path, node.attribute[0].t)
                found.settings |= constant.tensors
                found.metadata |= dict.fromkeys(constant.tensors, "a Constant node")
                found.parts |= constant.parts
    found.metadata["graph"] = "nodes and their attributes"
    return found


def list_tensor(content: FileBytes) -> Contents:
    problem = NotTensors("it is truncated, or not an ONNX TensorProto")
    tensor, found = _parse(TensorProto(), content, problem), Contents()
    if tensor.data_type not in helper.get_all_tensor_dtypes():
        raise problem
    _add(found, tensor.name, content.path, tensor)
    return found


def _parse(message: Any, content: FileBytes, problem: Exception) -> Any:
    if content.size > MAX_MESSAGE_BYTES:
        raise ValueError(f"an ONNX file may have at most {MAX_MESSAGE_BYTES >> 30} GiB")
    try:
        message.ParseFromString(content.read(0, content.size).data)
    except DecodeError:
        raise problem from None
    return message


def _graphs(graph: onnx.GraphProto, prefix: str) -> Iterator[tuple[str, onnx.GraphProto]]:
    """With those of its branches and loops, whose names may repeat."""
    yield prefix, graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from _graphs(attribute.g, f"{prefix}{node.output[0]}/{attribute.name}/")


def _add(found: Contents, name: str, path: Path, tensor: TensorProto) -> None:
    if tensor.data_type == TensorProto.STRING:
        found.metadata[name] = "text"
        return
    stored = None
    if tensor.data_location == TensorProto.EXTERNAL:
        fields = {entry.key: entry.value for entry in tensor.external_data}
        data = _inside_folder(path, fields.get("location", ""))
        with reading(f"{path}: its external data {data.name}"):
            if not data.is_file():
                raise ValueError("there is no such file")
            whole, offset = FileBytes(data), int(fields.get("offset", 0))
            stored = Part(whole, offset, int(fields.get("length", whole.size - offset)))
        found.parts.add(data)
    found.defer(name, path, _open, tensor, stored)


def _inside_folder(model: Path, location: str) -> Path:
    """In Hugging Face's cache both files are links, into one other folder."""
    data, folders = model.parent / location, (model.parent.resolve(), model.resolve().parent)
    is_plain = not Path(location).is_absolute() and ".." not in Path(location).parts
    if not is_plain or not any(map(data.resolve().is_relative_to, folders)):
        raise ValueError(f"its external data {location!r} lies outside its folder")
    return data


def _open(source: str, tensor: TensorProto, stored: Source | None) -> Tensor:
    if tensor.data_type not in helper.get_all_tensor_dtypes():
        raise ValueError(f"its dtype, number {tensor.data_type}, is unknown")
    dtype, shape = helper.tensor_dtype_to_np_dtype(tensor.data_type), take_shape(tensor.dims)
    is_plain = dtype.name in BY_NAME or dtype.kind == "c"
    if stored is None and is_plain and tensor.HasField("raw_data"):
        stored = MemoryBytes(tensor.raw_data)
    if stored is None:
        values = numpy_helper.to_array(tensor)
        if not is_plain:
            return InMemory(source, values.astype(wider(dtype)))
        stored = MemoryBytes(values.tobytes())
    if is_plain:
        return dense(source, stored, dtype, shape)
    bits = next(bits for bits in (8, 4, 2) if f"t{bits}" in dtype.name or bits == 2)
    return widened(source, stored, dtype, shape, bits)
