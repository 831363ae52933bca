"""Charging each error of a port to the module that made it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import torch

from syclops.comparison.batch import Batch, Options, Patterns
from syclops.comparison.leaves import Leaves
from syclops.comparison.pairs import Pair
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.comparison.trees import pair_leaves
from syclops.torch.recording import hookable_modules
from syclops.torch.runs import Run
from syclops.torch.values import converted, tensors_within
from syclops.typing import ArrayInput

# A 16-bit module sums in float32, and its last rounding hides the order of the sum. In a wider one
# that order is all of the error: two honest convolutions of ResNet-18 are 4.3 times apart.
_WIDE_LIMITS = {"error_ratio": 16, "max_error_ratio": 40}


def compare_modules(
    actual_model: torch.nn.Module,
    expected_model: torch.nn.Module,
    args: Sequence[Any] | torch.Tensor = (),
    kwargs: Mapping[str, Any] | None = None,
    *,
    mask: ArrayInput | None = None,
    only: Patterns = (),
    ignore: Patterns = (),
    limits: Mapping[str, float] | None = None,
    overrides: Mapping[str, Options] | None = None,
) -> Report:
    """Run a port beside its reference, and return a Report with one Comparison for each module.

    What goes into and comes out of each module is checked, and then replaced by the reference's
    value. The reference in the port's dtype, run in the same way, is the baseline. A wrong output
    is charged to its module, and a wrong input to the container whose code made it. So
    `first_failure` names the innermost faulty module; the model itself is "". Neither model nor any
    input changes.

    Args:
        only, ignore, overrides: By globs of module names, as in `compare_all`.
    """
    inputs = (args,) if isinstance(args, torch.Tensor) else tuple(args), dict(kwargs or {})
    own, theirs = hookable_modules(actual_model), hookable_modules(expected_model)
    left_out = dict.fromkeys(
        [n for n in theirs if n not in own], "only in the reference; checked through its container"
    )
    left_out |= dict.fromkeys(
        [n for n in own if n not in theirs], "only in the port; checked through its container"
    )
    names = own.keys() & theirs.keys()

    dtype, given = _dtype(actual_model, inputs), _dtype(expected_model, inputs)
    wide = given if given.itemsize > dtype.itemsize else torch.float64
    reference = _run(Run(), _in_dtypes(expected_model, {}, given, wide), wide, names, inputs)
    port = _run(Run(reference.seen), actual_model, dtype, names, inputs)
    if uneven := [
        name for name in theirs if name in names and port.calls[name] != reference.calls[name]
    ]:
        left_out |= dict.fromkeys(
            uneven, "called another number of times; checked through its container"
        )
        names -= set(uneven)
        if any(port.calls[name] and reference.calls[name] for name in uneven):
            port = _run(Run(reference.seen), actual_model, dtype, names, inputs)
    narrow = _in_dtypes(expected_model, _tensors(actual_model), given, dtype)
    honest = _run(Run(reference.seen, port.seen), narrow, dtype, names, inputs)
    left_out |= {
        f"{p.module}: {p}": "a mask, or not alike in both"
        for p in sorted(port.skipped, key=str)
        if not p.is_input
    }

    checks = _Checks()
    for place, (value, maker) in port.seen.items():
        if place in honest.seen:
            checks.add(
                maker, str(place), value, reference.seen[place].value, honest.seen[place].value
            )
    checks.add("", "output", port.output, reference.output, honest.output)
    limits = {**(_WIDE_LIMITS if dtype.itemsize > 2 else {}), **(limits or {})}
    return checks.judge({"mask": mask, "limits": limits}, overrides or {}, only, ignore, left_out)


class _Checks:
    def __init__(self) -> None:
        self._leaves, self._baselines = Leaves(), Leaves()
        self._subjects: dict[str, tuple[str, str]] = {}  # of each check: its module, and what it is

    def add(self, module: str, subject: str, value: Any, wanted: Any, honest: Any) -> None:
        baselines = pair_leaves(honest, wanted, Pair, None).by_path
        for path, leaf in pair_leaves(value, wanted, Pair, None).by_path.items():
            key = str(len(self._subjects))
            self._subjects[key] = module, f"{subject} {path}".strip()
            self._leaves.by_path[key] = leaf
            if path in baselines:
                self._baselines.by_path[key] = baselines[path]

    def judge(
        self,
        options: Options,
        overrides: Mapping[str, Options],
        only: Patterns,
        ignore: Patterns,
        left_out: dict[str, str],
    ) -> Report:
        keys: dict[str, list[str]] = {}
        for key, (module, _) in self._subjects.items():
            keys.setdefault(module, []).append(key)
        modules = Leaves(dict.fromkeys(keys, str), left_out)
        kept = modules.select(*([p] if isinstance(p, str) else p for p in (only, ignore))).by_path
        changes = [
            (key, change)
            for glob, change in overrides.items()
            for m in modules.matching(glob)
            for key in keys[m]
        ]
        chosen = [key for module in kept for key in keys[module]]
        batch = Batch(self._leaves, {**options, "baseline": self._baselines}, changes, chosen)
        results = batch.judge()
        # A module shows its first failure, at the time of that; else its worst check, as it ends.
        shown = {module: _most_telling(keys[module], results) for module in kept}
        order = sorted(kept, key=lambda m: int(keys[m][-1] if results[shown[m]] else shown[m]))
        pairs = {m: pair for m in order if isinstance(pair := batch.cases[shown[m]].pair, Pair)}
        notes = {m: subject for m in order if (subject := self._subjects[shown[m]][1]) != "output"}
        return Report(
            {m: results[shown[m]] for m in order}, left_out=left_out, pairs=pairs, notes=notes
        )


def _most_telling(keys: list[str], results: Mapping[str, Comparison]) -> str:
    failing = [key for key in keys if not results[key]]
    return failing[0] if failing else max(keys, key=lambda key: results[key].error_ratio or 0)


def _in_dtypes(
    model: torch.nn.Module, like: Mapping[str, torch.Tensor], own: torch.dtype, usual: torch.dtype
) -> torch.nn.Module:
    """The model or a copy, in the `usual` dtype, but for tensors whose namesakes have another."""
    if own == usual and not like:
        return model
    floats = {name: t for name, t in _tensors(model).items() if t.is_floating_point()}
    kept = {
        name: t.dtype for name, t in like.items() if t.is_floating_point() and t.element_size() > 1
    }
    dtypes = {id(tensor): kept.get(name, usual) for name, tensor in floats.items()}
    if own == usual and all(dtypes[id(tensor)] == tensor.dtype for tensor in floats.values()):
        return model
    # Many GPUs have no float64.
    device = torch.device("cpu") if usual == torch.float64 else _device(model)
    return converted(model, device, lambda tensor: dtypes.get(id(tensor), usual))


def _run(run: Run, model: torch.nn.Module, dtype: torch.dtype, names: set[str], inputs: Any) -> Run:
    return run(model, names, *converted(inputs, _device(model), lambda _: dtype))


def _tensors(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    return dict([*model.named_parameters(), *model.named_buffers()])


def _device(model: torch.nn.Module) -> torch.device:
    return next((tensor.device for tensor in _tensors(model).values()), torch.device("cpu"))


def _dtype(model: torch.nn.Module, inputs: Any) -> torch.dtype:
    """That of most of its weights; without any, that of the inputs."""
    counts = Counter[torch.dtype]()
    floats = [t for t in _tensors(model).values() if t.is_floating_point() and t.element_size() > 1]
    for tensor in floats or [t for t in tensors_within(inputs) if t.is_floating_point()]:
        counts[tensor.dtype] += tensor.numel()
    return max(counts, key=counts.__getitem__, default=torch.float32)
