"""What an ONNX model's nodes say: its structure, its constants, and how it uses its weights."""

import re
from collections.abc import Iterator

import onnx
from onnx import AttributeProto, NodeProto, TensorProto, helper

from syclops.files.contents import Usage
from syclops.files.errors import BadFile, library_errors
from syclops.files.formats.scope_names import scope_in_onnx_name

Body = onnx.GraphProto | onnx.FunctionProto
AnyTensor = TensorProto | onnx.SparseTensorProto
# The types of a Constant's plain attributes, and those of the tensors that they stand for.
_SCALARS = {
    AttributeProto.FLOAT: TensorProto.FLOAT,
    AttributeProto.INT: TensorProto.INT64,
    AttributeProto.STRING: TensorProto.STRING,
}
_LISTS = {
    AttributeProto.FLOATS: TensorProto.FLOAT,
    AttributeProto.INTS: TensorProto.INT64,
    AttributeProto.STRINGS: TensorProto.STRING,
}
# Fields whose graphs and tensors are accounted for under names of their own.
_HELD_APART = {"g", "graphs", "t", "tensors", "sparse_tensor", "sparse_tensors"}
_KEEPING_THE_LAYOUT = ("Cast", "Identity")


def text_of(value: str | bytes) -> str:
    """protobuf gives a string as bytes if it is not UTF-8."""
    if isinstance(value, bytes):
        raise BadFile(f"it is damaged: the name {value[:60]!r} is not text")
    return value


def _output_of(node: NodeProto) -> str:
    if not node.output:
        raise BadFile("it is damaged: a node has no output")
    return text_of(node.output[0])


def bodies(model: onnx.ModelProto) -> Iterator[tuple[str, Body]]:
    """Every graph and function, each with a prefix for its names, since those may repeat."""
    yield from _with_inner_graphs(model.graph, "")
    for function in model.functions:
        name = ".".join(
            filter(None, map(text_of, (function.domain, function.name, function.overload)))
        )
        yield from _with_inner_graphs(function, f"{name}/")
    for number, training in enumerate(model.training_info):
        yield from _with_inner_graphs(training.initialization, f"training{number}/initialization/")
        yield from _with_inner_graphs(training.algorithm, f"training{number}/algorithm/")


def _with_inner_graphs(body: Body, prefix: str) -> Iterator[tuple[str, Body]]:
    yield prefix, body
    for name, attribute in _attributes(body):
        if attribute.HasField("g"):
            yield from _with_inner_graphs(attribute.g, f"{prefix}{name}/")
        for number, graph in enumerate(attribute.graphs):
            yield from _with_inner_graphs(graph, f"{prefix}{name}/{number}/")


def _attributes(body: Body) -> Iterator[tuple[str, AttributeProto]]:
    """Those of its nodes, and the defaults of a function's own."""
    for node in body.node:
        for attribute in node.attribute:
            own_name = "" if _is_value(node, attribute) else f"/{text_of(attribute.name)}"
            yield _output_of(node) + own_name, attribute
    if isinstance(body, onnx.FunctionProto):
        yield from ((text_of(attribute.name), attribute) for attribute in body.attribute_proto)


def _is_value(node: NodeProto, attribute: AttributeProto) -> bool:
    return node.op_type == "Constant" and not attribute.ref_attr_name


def constants(body: Body) -> Iterator[tuple[str, AnyTensor]]:
    """The value of each Constant, however it is written, and any tensor in another attribute."""
    for name, attribute in _attributes(body):
        if attribute.HasField("t"):
            yield name, attribute.t
        if attribute.HasField("sparse_tensor"):
            yield name, attribute.sparse_tensor
        yield from ((f"{name}/{n}", each) for n, each in enumerate(attribute.tensors))
        yield from ((f"{name}/{n}", each) for n, each in enumerate(attribute.sparse_tensors))
    for node in body.node:
        for attribute in node.attribute:
            if _is_plain_value(node, attribute):
                yield _output_of(node), _as_tensor(attribute)


def _is_plain_value(node: NodeProto, attribute: AttributeProto) -> bool:
    return _is_value(node, attribute) and (attribute.type in _SCALARS or attribute.type in _LISTS)


def _as_tensor(attribute: AttributeProto) -> TensorProto:
    with library_errors():
        value = helper.get_attribute_value(attribute)
        if attribute.type in _SCALARS:
            return helper.make_tensor("", _SCALARS[attribute.type], [], [value])
        return helper.make_tensor("", _LISTS[attribute.type], [len(value)], value)


def describe(model: onnx.ModelProto, all_bodies: list[tuple[str, Body]]) -> list[str]:
    """A line for all that decides what it computes, but for the values of its tensors."""
    lines = sorted(
        f"opset {each.domain or 'ai.onnx'!s} {each.version}" for each in model.opset_import
    )
    for prefix, body in all_bodies:
        if isinstance(body, onnx.GraphProto):
            # Older exports list each weight among the inputs.
            weights = {tensor.name for tensor in body.initializer}
            inputs = [each for each in body.input if each.name not in weights]
            lines += [f"{prefix}input {_describe_value(each)} {_extents(each)}" for each in inputs]
            lines += [f"{prefix}output {_describe_value(each)}" for each in body.output]
        else:
            defaults = list(map(_describe_attribute, body.attribute_proto))
            lines.append(f"{prefix} takes {body.input} and {defaults}, and gives {body.output}")
        lines += [prefix + _describe_node(node) for node in body.node]
    return lines


def _describe_value(value: onnx.ValueInfoProto) -> str:
    return f"{value.name!s} of type {value.type.tensor_type.elem_type}"


def _extents(value: onnx.ValueInfoProto) -> str:
    """Only an input's are compared, since inferring shapes fills in those of an output."""
    axes = value.type.tensor_type.shape.dim
    return "x".join(str(axis.dim_value) if axis.HasField("dim_value") else "?" for axis in axes)


def _describe_node(node: NodeProto) -> str:
    attributes = [
        _describe_attribute(each)
        for each in node.attribute
        if not (_is_plain_value(node, each) or (_is_value(node, each) and each.HasField("t")))
    ]
    operator = ".".join(map(str, filter(None, (node.domain, node.op_type, node.overload))))
    arguments = ", ".join([*map(repr, node.input), *sorted(attributes)])
    return f"{', '.join(map(repr, node.output))} = {operator}({arguments})"


def _describe_attribute(attribute: AttributeProto) -> str:
    values = [
        repr(value)
        for field, value in attribute.ListFields()
        if field.name not in ("name", "type", "doc_string", *_HELD_APART)
    ]
    return f"{attribute.name!s}={' '.join(values)}"


def usages(graph: onnx.GraphProto) -> dict[str, Usage]:
    """Of the weights of products and convolutions, each by its first use."""
    # Values that are a weight in another dtype or order: its name, and whether they transpose it.
    weights = {tensor.name: (tensor.name, False) for tensor in graph.initializer}
    found: dict[str, Usage] = {}
    for node in graph.node:
        if node.op_type in ("MatMul", "Gemm") and len(node.input) > 1 and node.input[1] in weights:
            name, is_swapped = weights[node.input[1]]
            takes_transpose = any(each.name == "transB" and each.i for each in node.attribute)
            found.setdefault(
                name, Usage(scope_of(node) or "", is_transposed=is_swapped == takes_transpose)
            )
        elif node.input and node.input[0] in weights and node.output:
            name, is_swapped = weights[node.input[0]]
            if node.op_type in _KEEPING_THE_LAYOUT:
                weights[node.output[0]] = name, is_swapped
            elif _swaps_two_axes(node):
                weights[node.output[0]] = name, not is_swapped
        elif node.op_type in ("Conv", "ConvTranspose") and len(node.input) > 1:
            for name in node.input[1:]:
                found.setdefault(name, Usage(scope_of(node) or "", is_transposed=False))
    return found


def _swaps_two_axes(node: NodeProto) -> bool:
    orders = [list(attribute.ints) for attribute in node.attribute]
    return node.op_type == "Transpose" and orders in ([], [[1, 0]])


def scope_of(node: NodeProto) -> str | None:
    """The path of the module that a node came from, as either of torch's exporters records it."""
    for entry in node.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            # As "['', 'encoder', 'encoder.query', 'linear']", where the last is the node's own.
            scopes = re.findall(r"'([^']*)'", text_of(entry.value))
            return scopes[-2] if len(scopes) > 1 else ""
    return scope_in_onnx_name(text_of(node.name))
