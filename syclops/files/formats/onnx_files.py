""".onnx with its external data, and a TensorProto .pb, through the `onnx` package."""

import math
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, helper, numpy_helper

from syclops._arrays.dtypes import BY_NAME
from syclops.files import facts
from syclops.files.contents import Constant, Contents, TensorRef, Usage, deferred, label_of, refuse
from syclops.files.errors import BadFile, NotTensors, library_errors, reading
from syclops.files.facts import Fact, Family
from syclops.files.formats import onnx_graphs
from syclops.files.formats.onnx_graphs import AnyTensor, text_of
from syclops.files.io.sources import ByteSource, FileBytes, MemoryBytes, Part
from syclops.files.io.tensors import InMemory, Tensor, dense, take_shape
from syclops.files.io.views import is_small_type, packed_size, widened, wider

MAX_MESSAGE_BYTES = 2 << 30  # protobuf's own limit
# A constant of up to so many values is a setting, such as an epsilon or a shape.
_LARGEST_SETTING = 64


def list_model(file: FileBytes) -> Contents:
    model = onnx.ModelProto()
    if not _parse(model, file):
        raise BadFile("it is truncated, or not an ONNX model")
    # The operator sets come last, so a file that is cut between two fields lacks them.
    if not model.HasField("graph") or not model.opset_import:
        raise BadFile("it is truncated, or not an ONNX model: it lacks a graph or an opset")
    contents = Contents(keeps_order=False, families={Family.ANY, Family.ONNX})
    bodies = list(onnx_graphs.bodies(model))
    for prefix, body in bodies:
        if isinstance(body, onnx.GraphProto):
            _add_initializers(contents, file, prefix, body)
        for name, value in onnx_graphs.constants(body):
            _add_constant(contents, file, prefix + name, value)
    lines = onnx_graphs.describe(model, bodies)
    contents.others.append(Fact("graph", "nodes and their attributes", lines, Family.ONNX))
    for entry in model.metadata_props:
        contents.others.append(facts.string(f"metadata.{text_of(entry.key)}", entry.value))
    return contents


def _add_initializers(
    contents: Contents, file: FileBytes, prefix: str, graph: onnx.GraphProto
) -> None:
    usages = onnx_graphs.usages(graph)
    for tensor in graph.initializer:
        _add(contents, file, prefix + text_of(tensor.name), tensor, usages.get(tensor.name))
    for sparse in graph.sparse_initializer:
        _add(contents, file, prefix + text_of(sparse.values.name), sparse)


def _add(
    contents: Contents, file: FileBytes, name: str, tensor: AnyTensor, usage: Usage | None = None
) -> None:
    if isinstance(tensor, onnx.SparseTensorProto):
        cause = "it is sparse; export it as a dense tensor"
        contents.add(name, deferred(label_of(file.label, name), refuse, cause))
    elif tensor.data_type == TensorProto.STRING:
        strings = [list(tensor.dims), list(tensor.string_data)]
        contents.others.append(Fact(name, "text", strings, Family.ONNX))
    else:
        contents.add(name, _values(contents, file, name, tensor)._replace(usage=usage))


def _add_constant(contents: Contents, file: FileBytes, name: str, tensor: AnyTensor) -> None:
    if isinstance(tensor, onnx.SparseTensorProto) or tensor.data_type == TensorProto.STRING:
        _add(contents, file, name, tensor)
        return
    values = _values(contents, file, name, tensor)
    if math.prod(take_shape(list(tensor.dims))) > _LARGEST_SETTING:
        contents.others.append(Constant(name, "a Constant node", values))
    else:
        numbers = values.open().read_all().tolist()
        contents.others.append(Fact(name, "a Constant node", numbers, Family.ONNX))


def list_tensor(file: FileBytes) -> Contents:
    tensor, contents = TensorProto(), Contents()
    if not _parse(tensor, file) or tensor.data_type not in helper.get_all_tensor_dtypes():
        raise NotTensors("it is truncated, or not an ONNX TensorProto")
    _add(contents, file, text_of(tensor.name), tensor)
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


def _values(contents: Contents, file: FileBytes, name: str, tensor: TensorProto) -> TensorRef:
    """It notes in `contents` any other file that they lie in."""
    stored = None
    if tensor.data_location == TensorProto.EXTERNAL:
        path, stored = _external_data(file, tensor)
        contents.parts.add(path)
    return deferred(label_of(file.label, name), _open, tensor, stored)


def _external_data(model: FileBytes, tensor: TensorProto) -> tuple[Path, ByteSource]:
    fields = {entry.key: text_of(entry.value) for entry in tensor.external_data}
    path = _inside_folder(model.path, fields.get("location", ""))
    with reading(f"{model.label}: its external data {path.name}"):
        if not path.is_file():
            raise BadFile("there is no such file; put it beside the model")
        needed = _stored_size(tensor)
        try:
            offset, length = int(fields.get("offset", 0)), int(fields.get("length", needed))
        except ValueError:
            raise BadFile("its offset or length is not a number") from None
        return path, Part(FileBytes(path), offset, length)


def _inside_folder(model: Path, location: str) -> Path:
    data = model.parent / location
    is_plain = not Path(location).is_absolute() and ".." not in Path(location).parts
    with library_errors():  # a name that no file can have, or a link that loops
        target = data.resolve()
    true_folder = model.resolve().parent
    folders = [model.parent.resolve(), true_folder]
    # In Hugging Face's cache both files are links, into blobs/ or into two folders within that.
    if model.is_symlink() and true_folder.parent.name == "blobs":
        folders.append(true_folder.parent)
    if not is_plain or not any(map(target.is_relative_to, folders)):
        raise BadFile(f"its external data {location!r} lies outside its folder; copy it there")
    return data


def _dtype(tensor: TensorProto) -> np.dtype[Any]:
    if tensor.data_type not in helper.get_all_tensor_dtypes():
        raise BadFile(f"its dtype, number {tensor.data_type}, is unknown; upgrade the onnx package")
    return helper.tensor_dtype_to_np_dtype(tensor.data_type)


def _stored_size(tensor: TensorProto) -> int:
    dtype, count = _dtype(tensor), math.prod(take_shape(list(tensor.dims)))
    return packed_size(dtype, count) if is_small_type(dtype.name) else count * dtype.itemsize


def _open(label: str, tensor: TensorProto, stored: ByteSource | None) -> Tensor:
    dtype, shape = _dtype(tensor), take_shape(list(tensor.dims))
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
