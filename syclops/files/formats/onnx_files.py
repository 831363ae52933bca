""".onnx with its external data, and a TensorProto .pb, through the `onnx` package."""

from collections.abc import Iterator
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from syclops._arrays.dtypes import BY_NAME
from syclops.files.contents import Contents, Remark, Setting, deferred, label_of, refuse
from syclops.files.errors import BadFile, NotTensors, library_errors, reading
from syclops.files.io.sources import ByteSource, FileBytes, MemoryBytes, Part
from syclops.files.io.tensors import InMemory, Tensor, dense, take_shape
from syclops.files.io.views import widened, wider

MAX_MESSAGE_BYTES = 2 << 30  # protobuf's own limit


def list_model(file: FileBytes) -> Contents:
    model, contents = onnx.ModelProto(), Contents(keeps_order=False)
    if not _parse(model, file):
        raise BadFile("it is truncated, or not an ONNX model")
    # The operator sets come last, so a file that is cut between two fields lacks them.
    if not model.HasField("graph") or not model.opset_import:
        raise BadFile("it is truncated, or not an ONNX model: it lacks a graph or an opset")
    for prefix, graph in _graphs(model.graph, ""):
        for tensor in graph.initializer:
            _add(contents, prefix + _text(tensor.name), file, tensor, is_constant=False)
        for sparse in graph.sparse_initializer:
            name = prefix + _text(sparse.values.name)
            cause = "it is a sparse initializer"
            contents.add(name, deferred(label_of(file.label, name), refuse, cause))
        for node in graph.node:
            if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
                name = prefix + _output_of(node)
                _add(contents, name, file, node.attribute[0].t, is_constant=True)
    contents.others.append(Remark("graph", "nodes and their attributes"))
    return contents


def list_tensor(file: FileBytes) -> Contents:
    tensor, contents = TensorProto(), Contents()
    if not _parse(tensor, file) or tensor.data_type not in helper.get_all_tensor_dtypes():
        raise NotTensors("it is truncated, or not an ONNX TensorProto")
    _add(contents, _text(tensor.name), file, tensor, is_constant=False)
    return contents


def _parse(message: onnx.ModelProto | TensorProto, file: FileBytes) -> bool:
    """Fill the message, and tell whether the file is one of its kind."""
    if file.size > MAX_MESSAGE_BYTES:
        raise BadFile(f"an ONNX file may have at most {MAX_MESSAGE_BYTES >> 30} GiB")
    try:
        message.ParseFromString(file.read(0, file.size).data)
    except DecodeError:
        return False
    return True


def _text(value: str | bytes) -> str:
    """protobuf gives a string as bytes if it is not UTF-8."""
    if isinstance(value, bytes):
        raise BadFile(f"it is damaged: the name {value[:60]!r} is not text")
    return value


def _output_of(node: onnx.NodeProto) -> str:
    if not node.output:
        raise BadFile("it is damaged: a node has no output")
    return _text(node.output[0])


def _graphs(graph: onnx.GraphProto, prefix: str) -> Iterator[tuple[str, onnx.GraphProto]]:
    """With those of its branches and loops, whose names may repeat."""
    yield prefix, graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                inner_prefix = f"{prefix}{_output_of(node)}/{_text(attribute.name)}/"
                yield from _graphs(attribute.g, inner_prefix)


def _add(
    contents: Contents, name: str, file: FileBytes, tensor: TensorProto, *, is_constant: bool
) -> None:
    if tensor.data_type == TensorProto.STRING:
        contents.others.append(Remark(name, "text"))
        return
    stored = None
    if tensor.data_location == TensorProto.EXTERNAL:
        path, stored = _external_data(file, tensor)
        contents.parts.add(path)
    values = deferred(label_of(file.label, name), _open, tensor, stored)
    if is_constant:
        contents.others.append(Setting(name, "a Constant node", values))
    else:
        contents.add(name, values)


def _external_data(model: FileBytes, tensor: TensorProto) -> tuple[Path, ByteSource]:
    fields = {entry.key: _text(entry.value) for entry in tensor.external_data}
    path = _inside_folder(model.path, fields.get("location", ""))
    with reading(f"{model.label}: its external data {path.name}"):
        if not path.is_file():
            raise BadFile("there is no such file")
        whole = FileBytes(path)
        try:
            offset = int(fields.get("offset", 0))
            length = int(fields.get("length", whole.size - offset))
        except ValueError:
            raise BadFile("its offset or length is not a number") from None
        return path, Part(whole, offset, length)


def _inside_folder(model: Path, location: str) -> Path:
    """In Hugging Face's cache both files are links, into one other folder."""
    data = model.parent / location
    is_plain = not Path(location).is_absolute() and ".." not in Path(location).parts
    with library_errors():  # a name that no file can have, or a link that loops
        target = data.resolve()
    folders = model.parent.resolve(), model.resolve().parent
    if not is_plain or not any(map(target.is_relative_to, folders)):
        raise BadFile(f"its external data {location!r} lies outside its folder")
    return data


def _open(label: str, tensor: TensorProto, stored: ByteSource | None) -> Tensor:
    if tensor.data_type not in helper.get_all_tensor_dtypes():
        raise BadFile(f"its dtype, number {tensor.data_type}, is unknown")
    dtype, shape = helper.tensor_dtype_to_np_dtype(tensor.data_type), take_shape(list(tensor.dims))
    is_plain = dtype.name in BY_NAME or dtype.kind == "c"
    if stored is None and is_plain and tensor.HasField("raw_data"):
        stored = MemoryBytes(tensor.raw_data, label)
    if stored is None:
        with library_errors():
            values = numpy_helper.to_array(tensor)
        if not is_plain:
            return InMemory(label, values.astype(wider(dtype)))
        stored = MemoryBytes(values.tobytes(), label)
    return dense(label, stored, dtype, shape) if is_plain else widened(label, stored, dtype, shape)
