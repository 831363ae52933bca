"""The public functions."""

import os
from collections.abc import Iterable, Mapping, Sequence

import torch

from syclops._docstrings import arguments_of, described
from syclops.comparison.report import Report
from syclops.torch.models import Inputs, modules_of
from syclops.torch.recording import Kind
from syclops.torch.replay.reference import Reference
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.inquest import Baseline, Request, hold_inquest
from syclops.torch.verdict.outcome import Trial
from syclops.torch.watchers.dumps import read_dump
from syclops.torch.watchers.graphs import GraphWatcher, open_graph
from syclops.torch.watchers.hooks import watch_module
from syclops.typing import ArrayInput, Patterns


def compare_modules(
    actual_model: torch.nn.Module | Mapping[str, object],
    expected_model: torch.nn.Module,
    args: Sequence[object] | torch.Tensor = (),
    kwargs: Mapping[str, object] | None = None,
    *,
    baseline: Baseline = "auto",
    mask: ArrayInput | None = None,
    only: Patterns = (),
    ignore: Patterns = (),
    limits: Mapping[str, float] | None = None,
    overrides: Mapping[str, Mapping[str, object]] | None = None,
) -> Report:
    """Judge a port module by module, and return a Report with one Comparison for each.

    The port is only watched. The reference then runs in float64; at each module it is compared,
    and goes on from the port's value, so that no error travels on. A wrong output is charged to its
    module, and a wrong input to the container whose code made it. So `first_failure` names the
    innermost faulty module; the model itself is "". The port also runs with nothing attached, and
    that output is judged too. Neither model, nor any input or random generator, is left changed.

    Args:
        actual_model: The port. It is a torch module, or a mapping from module names to the outputs
            that any program recorded, as `record` and `syclops.files.load` give.
        expected_model: The reference, which is the torch model that was ported.
        args, kwargs: What both are called with. Floats are converted to the port's precision.
        baseline: What shows how much a correct port may err. "auto" is the reference in the port's
            main precision. For int8 or autocast, give a model that you trust. With None, `limits`
            decide alone.
        mask: Of the positions that are no padding, for the tensors whose leading axes it fits.
        only, ignore: Globs of module names. An ignored module is judged through its container.
            "output.NAME" ignores a part of the model's output.
        limits: Bounds on the figures of each module and of the whole, such as `{"snr": 20}`.
        overrides: Other options of `compare` for the modules that a glob matches:
            `{"head": {"baseline": None, "atol": 1e-2}}`.

    Raises:
        Exception: Whatever the port raises. Its attribute `report` has the Report up to there.

    Examples:
        >>> model = torch.nn.Sequential(torch.nn.Linear(8, 8), torch.nn.Linear(8, 8))
        >>> port = copy.deepcopy(model).half()
        >>> port[1].bias.data += 0.5
        >>> syclops.torch.compare_modules(port, model, torch.randn(4, 8)).first_failure
        '1'
    """
    inputs = unrounded = Inputs.of(args, kwargs)
    _check_models(expected_model, baseline)
    modules = modules_of(expected_model)
    if isinstance(actual_model, Mapping):
        chosen = Chosen(modules, _text_keys(actual_model), only, ignore)
        recording = read_dump(
            actual_model, modules, [key for key in actual_model if not chosen.ignores(key)]
        )
        port = None
    elif isinstance(actual_model, torch.nn.Module):
        if baseline is actual_model:
            raise ValueError("the port cannot be its own baseline: it would excuse any fault")
        chosen = Chosen(modules, modules_of(actual_model), only, ignore)
        recording, inputs = watch_module(actual_model, expected_model, inputs)
        port = actual_model
    else:
        raise TypeError(
            "actual_model must be a torch module or a mapping of recorded outputs, not a "
            f"{type(actual_model).__name__}; OpenVINO and ONNX models go to compare_graph"
        )
    reference = Reference(expected_model, inputs, recording.kind, recording.dtype)
    request = Request(baseline, chosen, mask, limits, overrides)
    report = hold_inquest(recording, reference, request, port=port, unrounded=unrounded)
    if error := recording.error:
        error.report = report  # type: ignore[attr-defined]
        error.add_note(f"syclops: the port raised this. Up to there:\n{report}")
        raise error
    return report


@described(arguments_of(compare_modules))
def compare_graph(
    graph: object | str | os.PathLike[str],
    expected_model: torch.nn.Module,
    args: Sequence[object] | torch.Tensor = (),
    kwargs: Mapping[str, object] | None = None,
    *,
    runtime: Mapping[str, object] | None = None,
    baseline: Baseline = "auto",
    mask: ArrayInput | None = None,
    only: Patterns = (),
    ignore: Patterns = (),
    limits: Mapping[str, float] | None = None,
    overrides: Mapping[str, Mapping[str, object]] | None = None,
) -> Report:
    """Judge an OpenVINO or ONNX model against the torch model that it was converted from.

    It works as `compare_modules` does. Nodes pair with modules by the scopes that the exporter
    recorded. A graph without any is judged on its outputs alone, and the headline says so. If
    OpenVINO computes in 16 bits, the graph must also pass in float32, where small faults show.

    Args:
        graph: An `openvino.Model` or an `onnx.ModelProto`, or the path of an .xml or .onnx file.
        args, kwargs: What the reference is called with. The graph gets the tensors among them, by
            their names, or else in the order of `forward`.
        runtime: Arguments for OpenVINO's `compile_model`, such as `{"device_name": "GPU"}`, or for
            ONNX Runtime's `InferenceSession`.
        baseline: "auto" is the reference with the precision and the weight compression that the
            graph and its runtime state. It may also be a model, or None.
    """
    inputs = Inputs.of(args, kwargs)
    _check_models(expected_model, baseline)
    chosen = Chosen(modules_of(expected_model), (), only, ignore)
    request = Request(baseline, chosen, mask, limits, overrides)

    def judged(watcher: GraphWatcher, trial: Trial) -> Report:
        precision = watcher.precision
        reference = Reference(expected_model, inputs, Kind.GRAPH, precision.arithmetic)
        recording = watcher.recording(reference.scout().values, reference.free_run().results)
        return hold_inquest(recording, reference, request, precision=precision, trial=trial)

    opened = open_graph(graph, runtime or {})
    watcher = GraphWatcher(opened, expected_model, inputs)
    # Any other baseline, or limits alone, would excuse as much in float32.
    wide = opened.in_float32() if baseline == "auto" else None
    report = judged(watcher, Trial.NARROW if wide else Trial.ONLY)
    if not (report and wide):
        return report
    del watcher  # it holds the value of every module
    second = judged(GraphWatcher(wide, expected_model, inputs), Trial.WIDE)
    return report if second else second


def _check_models(reference: object, baseline: object) -> None:
    if not isinstance(reference, torch.nn.Module):
        raise TypeError(f"expected_model must be a torch module, not a {type(reference).__name__}")
    is_auto = isinstance(baseline, str) and baseline == "auto"
    if not (is_auto or baseline is None or isinstance(baseline, torch.nn.Module)):
        raise TypeError(f"baseline must be 'auto', a torch module or None, not {baseline!r:.60}")


def _text_keys(dump: Iterable[object]) -> list[str]:
    keys = list(dump)
    for key in keys:
        if not isinstance(key, str):
            raise TypeError(f"recorded outputs must be under the names of modules, not {key!r:.60}")
    return list(map(str, keys))
