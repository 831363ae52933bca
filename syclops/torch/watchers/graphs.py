"""Watching a graph: its runtime returns the values at the borders of the modules too."""

import os
from collections.abc import Mapping
from pathlib import Path

import torch

from syclops._arrays.operands import is_instance
from syclops.torch.models import Inputs
from syclops.torch.recording import Kind, Place, Recording, Results
from syclops.torch.values import from_numpy
from syclops.torch.watchers import runtimes
from syclops.torch.watchers.graph import Graph, make_feed
from syclops.torch.watchers.graph_pairing import pair_values
from syclops.torch.watchers.scopes import find_boundaries


def open_graph(graph: object, runtime: Mapping[str, object]) -> Graph:
    if isinstance(graph, str | os.PathLike):
        graph = Path(graph)
        if not graph.is_file():
            raise FileNotFoundError(f"there is no file {str(graph)!r}")
    suffix = graph.suffix.lower() if isinstance(graph, Path) else None
    if suffix == ".xml" or is_instance(graph, "openvino", "Model"):
        runtimes.load_openvino()
        from syclops.torch.watchers.openvino_graph import OpenvinoGraph

        return OpenvinoGraph(graph, runtime)
    if is_instance(graph, "torch.onnx", "ONNXProgram"):
        graph = graph.model_proto  # type: ignore[attr-defined]
    if suffix == ".onnx" or is_instance(graph, "onnx", "ModelProto"):
        runtimes.load_onnx_runtime()
        from syclops.torch.watchers.onnx_graph import OnnxGraph

        return OnnxGraph(graph, runtime)
    given = f"a {suffix} file" if suffix else f"a {type(graph).__name__}"
    raise TypeError(
        "graph must be an openvino.Model or an onnx.ModelProto, not yet compiled, or the path of "
        f"an .xml or .onnx file; but it is {given}"
    )


class GraphWatcher:
    """It runs the graph twice: as it is, and with values exposed, which hinders fusion."""

    def __init__(self, graph: Graph, model: torch.nn.Module, inputs: Inputs):
        self._graph, self._model = graph, model
        feed, self._not_taken = make_feed(graph, model, inputs)
        self._plain = self._watched = graph.run(feed)
        self.precision = graph.precision()
        self._boundaries = find_boundaries(graph, model)
        crossing = [
            value for each in self._boundaries.values() for value in (*each.entries, *each.exits)
        ]
        exposed = list(dict.fromkeys(crossing))
        if exposed:
            try:
                self._watched = graph.run(feed, exposed)
            except Exception as error:
                error.add_note("syclops: the graph runs, but not once its inner values are outputs")
                raise
        arrays = dict(zip(exposed, self._watched[len(graph.outputs) :]))
        del self._watched[len(graph.outputs) :]
        self._values = {
            value: from_numpy(array) for value, array in arrays.items() if array is not None
        }

    def recording(
        self, seen: Mapping[Place, torch.Tensor], reference_results: Results
    ) -> Recording:
        """`seen` is what the reference's modules took and gave in a free run."""
        graph = self._graph
        paired = pair_values(seen, self._values, self._boundaries, self._model)
        makers = {value: node.name for node in graph.nodes for value in node.outputs}
        return Recording(
            Kind.GRAPH,
            self.precision.arithmetic,
            values={place: self._values[value] for place, value in paired.items()},
            results=graph.results(self._watched, reference_results),
            plain_results=graph.results(self._plain, reference_results),
            weight=graph.constant,
            inputs_not_taken=self._not_taken,
            labels={place: makers[value] for place, value in paired.items()},
        )
