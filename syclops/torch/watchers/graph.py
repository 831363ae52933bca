"""A graph of any runtime, as far as watching it needs."""

import abc
import inspect
import re
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from numpy.typing import NDArray

from syclops._arrays.operands import take
from syclops.casts.function import cast
from syclops.torch.models import Inputs, modules_of
from syclops.torch.recording import Results
from syclops.torch.replay.compression import Precision
from syclops.torch.values import from_numpy, tensors_in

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

    def results(self, arrays: Sequence[NDArray[Any] | None], wanted: Collection[str]) -> Results:
        """Its outputs, under the reference's names where it has them."""
        results: Results = {}
        for position, (names, array) in enumerate(zip(self.output_names, arrays)):
            name = next((each for each in names if each in wanted and not each.isdigit()), None)
            if array is None:
                raise TypeError(f"output {position} of the graph is no tensor")
            results[name if name and name not in results else f"#{position}"] = from_numpy(array)
        return results


def make_feed(graph: Graph, model: torch.nn.Module, inputs: Inputs) -> list[NDArray[Any]]:
    """An array for each input of the graph: by name, and the rest in the order of `forward`."""
    given = _named_tensors(model, inputs)
    # TorchScript numbers the names that it uses twice.
    names = [
        next(
            (
                n
                for n in [*each.names, *(re.sub(r"\.\d+$", "", n) for n in each.names)]
                if n in given
            ),
            None,
        )
        for each in graph.inputs
    ]
    names = [name if name not in names[:position] else None for position, name in enumerate(names)]
    spare = [name for name in given if name not in names]
    if None in names and names.count(None) != len(spare):
        wanted = ", ".join(repr(min(each.names, default="")) for each in graph.inputs)
        raise ValueError(
            f"the graph takes {wanted}, but the tensors in args and kwargs are {list(given)}"
        )
    tensors = [given[spare.pop(0) if name is None else name] for name in names]
    return [_as_array(tensor, each.dtype) for tensor, each in zip(tensors, graph.inputs)]


def _named_tensors(model: torch.nn.Module, inputs: Inputs) -> Mapping[str, torch.Tensor]:
    forward = modules_of(model)[""].forward
    try:
        parameters = inspect.signature(forward).parameters.values()
    except ValueError:  # TorchScript has no signature
        parameters = {}.values()
    order = [
        each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)
    ]
    names = [*order, *(f"args_{i}" for i in range(len(inputs.args)))]
    arguments = dict(zip(names, inputs.args))
    arguments |= {name: inputs.kwargs[name] for name in order if name in inputs.kwargs}
    return tensors_in(arguments | inputs.kwargs)


def _as_array(tensor: torch.Tensor, dtype: str) -> NDArray[Any]:
    array: NDArray[Any] = take(tensor.detach().cpu().contiguous()).array
    if array.dtype.name == dtype:
        return array.copy()
    return cast(array, dtype, rounding="nearest") if "float" in dtype else cast(array, dtype)
