"""Charging each error of a port to the module that made it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import torch

from syclops.comparison.batch import judge_all
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.pairing.ledger import Compared, Entry, Ledger, NoResults, Waiting
from syclops.comparison.pairing.sides import IN_MEMORY
from syclops.comparison.pairing.trees import pair_trees
from syclops.comparison.plan import Baselines, Selection, make_plan
from syclops.comparison.report import Report
from syclops.comparison.rules.options import Options, take_overrides
from syclops.torch.recording import hookable_modules
from syclops.torch.runs import Inputs, Run
from syclops.torch.values import converted, tensors_within
from syclops.typing import ArrayInput, Patterns


def compare_modules(
    actual_model: torch.nn.Module,
    expected_model: torch.nn.Module,
    args: Sequence[object] | torch.Tensor = (),
    kwargs: Mapping[str, object] | None = None,
    *,
    mask: ArrayInput | None = None,
    only: Patterns = (),
    ignore: Patterns = (),
    limits: Mapping[str, float] | None = None,
    overrides: Mapping[str, Mapping[str, object]] | None = None,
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
    inputs = Inputs((args,) if isinstance(args, torch.Tensor) else tuple(args), dict(kwargs or {}))
    port_modules, reference_modules = (
        hookable_modules(actual_model),
        hookable_modules(expected_model),
    )
    names = [name for name in reference_modules if name in port_modules]
    left_out = _through_container(reference_modules, names, "only in the reference")
    left_out += _through_container(port_modules, names, "only in the port")

    dtype, given_dtype = _dtype(actual_model, inputs), _dtype(expected_model, inputs)
    wide = given_dtype if given_dtype.itemsize > dtype.itemsize else torch.float64
    wide_model = _in_dtypes(expected_model, given_dtype, wide, like={})
    reference = _run(Run(), wide_model, wide, names, inputs)
    port = _run(Run(reference.seen), actual_model, dtype, names, inputs)
    even = [name for name in names if port.calls[name] == reference.calls[name]]
    left_out += _through_container(names, even, "called another number of times")
    if any(port.calls[name] and reference.calls[name] for name in set(names) - set(even)):
        # Such a module was given the values of the wrong calls.
        port = _run(Run(reference.seen), actual_model, dtype, even, inputs)
    narrow_model = _in_dtypes(expected_model, given_dtype, dtype, like=_tensors(actual_model))
    honest = _run(Run(reference.seen, port.seen), narrow_model, dtype, even, inputs)
    left_out += [
        NoResults(f"{place.module}: {place}", "a mask, or not alike in both")
        for place in sorted(port.skipped, key=str)
        if not place.is_input
    ]

    checks = _Checks()
    for place, (value, maker) in port.seen.items():
        if place in honest.seen:
            wanted, baseline = reference.seen[place].value, honest.seen[place].value
            checks.add(maker, str(place), value, wanted, baseline)
    checks.add("", "output", port.output, reference.output, honest.output)
    selection = Selection(only, ignore, take_overrides(overrides))
    return checks.judge(mask, limits, selection, left_out)


def _through_container(names: Iterable[str], kept: Iterable[str], reason: str) -> list[Entry]:
    """An entry for each module that is not kept."""
    kept = set(kept)
    reason += "; checked through its container"
    return [NoResults(name, reason) for name in names if name not in kept]


class _Checks:
    """Each tensor that is checked is an entry, named by its number. Patterns see its module."""

    def __init__(self) -> None:
        self._entries: list[Waiting] = []
        self._baselines: list[Waiting] = []

    def add(self, module: str, subject: str, value: object, wanted: object, honest: object) -> None:
        baselines = {e.name: e for e in pair_trees(honest, wanted, IN_MEMORY, None).waiting()}
        for entry in pair_trees(value, wanted, IN_MEMORY, None).waiting():
            number, note = str(len(self._entries)), f"{subject} {entry.name}".strip()
            self._entries.append(Waiting(number, entry.open, note, spellings=(module,)))
            if entry.name in baselines:
                self._baselines.append(baselines[entry.name]._replace(name=number))

    def judge(
        self,
        mask: ArrayInput | None,
        limits: Mapping[str, float] | None,
        selection: Selection,
        left_out: list[Entry],
    ) -> Report:
        """A report with one entry for each module."""
        options = Options(mask=mask, limits=limits, baseline=Baselines(Ledger(self._baselines)))
        plan = make_plan(Ledger([*left_out, *self._entries]), options, selection, IN_MEMORY, None)
        ledger, pairs = judge_all(plan, fold_here).ledger, plan.pairs()
        checks_by_module: dict[str, list[Compared]] = {}
        for check in ledger.compared():
            [module] = self._entries[int(check.name)].spellings
            checks_by_module.setdefault(module, []).append(check)

        entries: list[Entry] = [
            entry for entry in ledger.entries if not isinstance(entry, Compared)
        ]
        module_pairs = {}
        for module, checks in sorted(checks_by_module.items(), key=lambda item: _time(item[1])):
            check = _most_telling(checks)
            note = "" if check.note == "output" else check.note
            entries.append(Compared(module, check.result, note))
            if check.name in pairs:
                module_pairs[module] = pairs[check.name]
        return Report(Ledger(entries), module_pairs)


def _time(checks: list[Compared]) -> int:
    """A module takes its place at its first failure, or else as it ends."""
    return int(next((check for check in checks if not check.result), checks[-1]).name)


def _most_telling(checks: list[Compared]) -> Compared:
    """The first that failed, or else the worst."""
    failing = [check for check in checks if not check.result]
    return failing[0] if failing else max(checks, key=lambda check: check.result.error_ratio or 0)


def _in_dtypes(
    model: torch.nn.Module,
    present: torch.dtype,
    wanted: torch.dtype,
    like: Mapping[str, torch.Tensor],
) -> torch.nn.Module:
    """The model or a copy in the `wanted` dtype, but for tensors whose namesakes have another."""
    if present == wanted and not like:
        return model
    floats = {name: t for name, t in _tensors(model).items() if t.is_floating_point()}
    like_dtypes = {name: tensor.dtype for name, tensor in like.items() if _is_plain_float(tensor)}
    dtypes = {id(tensor): like_dtypes.get(name, wanted) for name, tensor in floats.items()}
    if present == wanted and all(dtypes[id(tensor)] == tensor.dtype for tensor in floats.values()):
        return model
    # Many GPUs have no float64.
    device = torch.device("cpu") if wanted == torch.float64 else _device(model)
    return converted(model, device, lambda tensor: dtypes.get(id(tensor), wanted))


def _is_plain_float(tensor: torch.Tensor) -> bool:
    """torch stores float8, but does not compute in it."""
    return tensor.is_floating_point() and tensor.element_size() > 1


def _run(
    run: Run, model: torch.nn.Module, dtype: torch.dtype, names: list[str], inputs: Inputs
) -> Run:
    return run(model, set(names), converted(inputs, _device(model), lambda _: dtype))


def _tensors(model: torch.nn.Module) -> dict[str, torch.Tensor]:
    return dict([*model.named_parameters(), *model.named_buffers()])


def _device(model: torch.nn.Module) -> torch.device:
    return next((tensor.device for tensor in _tensors(model).values()), torch.device("cpu"))


def _dtype(model: torch.nn.Module, inputs: Inputs) -> torch.dtype:
    """That of most of its weights; without any, that of the inputs."""
    counts = Counter[torch.dtype]()
    floats = [t for t in _tensors(model).values() if _is_plain_float(t)]
    for tensor in floats or [t for t in tensors_within(inputs) if t.is_floating_point()]:
        counts[tensor.dtype] += tensor.numel()
    return max(counts, key=lambda dtype: counts[dtype], default=torch.float32)
