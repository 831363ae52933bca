"""A graph of any runtime, as far as watching it needs."""

import abc
import inspect
import re
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from syclops._arrays.operands import take
from syclops.casts.function import cast
from syclops.torch.models import Inputs, modules_of
from syclops.torch.recording import Results
from syclops.torch.replay.compression import Precision
from syclops.torch.values import from_numpy, tensors_in
from syclops.torch.watchers.output_names import pair_names

Value = Hashable  # names one output of a node, or an input of the graph


class Node(NamedTuple):
    """One that depends on an input of the graph. The others only make constants."""

    name: str
    scope: str | None  # the path of the module that it came from; None if it does not say
    inputs: tuple[Value, ...]  # without those of which it only takes the shape
    outputs: tuple[Value, ...]


class GraphInput(NamedTuple):
    names: tuple[str, ...]
    dtype: str
    value: Value


class Graph(abc.ABC):
    inputs: list[GraphInput]
    nodes: list[Node]  # each after those that it uses
    outputs: list[Value]
    output_names: list[tuple[str, ...]]

    @abc.abstractmethod
    def run(
        self, feed: Sequence[NDArray[Any]], exposed: Sequence[Value] = ()
    ) -> list[NDArray[Any] | None]:
        """Compile and run it. Give its outputs, and then the exposed values that are tensors."""

    @abc.abstractmethod
    def precision(self) -> Precision:
        """It has been run."""

    @abc.abstractmethod
    def constant(self, name: str) -> torch.Tensor | None:
        """The floats that it stores under the name of one of the reference's weights."""

    def in_float32(self) -> "Graph | None":
        """The same graph, if its runtime chose to compute in 16 bits. It has been run."""
        return None

    def values_read(self) -> set[Value]:
        """Those that reach an output. Tracing may freeze an input, and still take its shape."""
        read = set(self.outputs)
        for node in reversed(self.nodes):
            if not read.isdisjoint(node.outputs):
                read.update(node.inputs)
        return read

    def results(self, arrays: Sequence[NDArray[Any] | None], wanted: Results) -> Results:
        """Its outputs, under the reference's names where it has them."""
        tensors = []
        for position, array in enumerate(arrays):
            if array is None:
                raise TypeError(f"output {position} of the graph is no tensor")
            tensors.append(from_numpy(array))
        paths = pair_names(self.output_names, tensors, wanted)
        return {paths.get(position, f"#{position}"): each for position, each in enumerate(tensors)}


class Feed(NamedTuple):
    arrays: list[NDArray[Any]]
    not_taken: list[str]  # the tensors among the arguments that the graph does not read


def make_feed(graph: Graph, model: torch.nn.Module, inputs: Inputs) -> Feed:
    """An array for each input of the graph: by name, and the rest in the order of `forward`."""
    arguments = _named_arguments(model, inputs)
    tensors = tensors_in(arguments)
    # An exporter may make an input of a number, even of one that `forward` has as a default.
    numbers = {name: value for name, value in arguments.items() if isinstance(value, int | float)}
    offered = {name: from_numpy(np.array(value)) for name, value in numbers.items()} | tensors
    unused = list(offered)
    by_name = [_pop_namesake(unused, each.names) for each in graph.inputs]
    spare = [name for name in tensors if name in unused]
    # With more to spare than it needs, the order does not say which ones the exporter dropped.
    if by_name.count(None) not in (0, len(spare)):
        wanted = [min(each.names, default="") for each in graph.inputs]
        raise ValueError(
            f"the graph takes {wanted}, but the tensors in args and kwargs are {list(tensors)}; "
            "an exporter drops an input that the model ignores, which may be the fault. "
            "Give as many torch tensors, or name the graph's inputs as forward does"
        )
    fed = [spare.pop(0) if name is None else name for name in by_name]
    arrays = [_as_array(offered[name], each) for name, each in zip(fed, graph.inputs)]
    values_read = graph.values_read()
    read = {name for name, each in zip(fed, graph.inputs) if each.value in values_read}
    return Feed(arrays, [name for name in tensors if name not in read])


def _pop_namesake(unused: list[str], names: Sequence[str]) -> str | None:
    # TorchScript adds a number to a name that it uses twice.
    spellings = [*names, *(re.sub(r"\.\d+$", "", name) for name in names)]
    for name in spellings:
        if name in unused:
            unused.remove(name)
            return name
    return None


def _named_arguments(model: torch.nn.Module, inputs: Inputs) -> dict[str, object]:
    """In the order of `forward`, with its defaults."""
    named = []
    if not isinstance(model, torch.jit.ScriptModule):  # which has no signature
        parameters = inspect.signature(modules_of(model)[""].forward).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
    defaults: dict[str, object] = {each.name: each.default for each in named}
    names = [*defaults, *(f"args_{position}" for position in range(len(inputs.args)))]
    return defaults | dict(zip(names, inputs.args)) | inputs.kwargs


def _as_array(tensor: torch.Tensor, wanted: GraphInput) -> NDArray[Any]:
    dtype = wanted.dtype
    array: NDArray[Any] = take(tensor.detach().cpu().contiguous()).array
    if array.dtype.name == dtype:
        return array.copy()
    try:
        return cast(array, dtype, rounding="nearest" if "float" in dtype else "exact")
    except (OverflowError, ValueError) as error:
        name, problem = min(wanted.names, default=""), str(error).partition(";")[0]
        raise type(error)(f"the graph's input {name!r} is {dtype}: {problem}") from None
