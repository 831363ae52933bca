"""Charging each failing check to a module, so that one fault gives one failure."""

import dataclasses
from collections.abc import Collection, Iterable

from syclops.torch.models import has_weights, modules_of
from syclops.torch.recording import Kind, containers_of, is_within
from syclops.torch.replay.dataflow import Stretch, stretches_among
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.rounds import Round


@dataclasses.dataclass
class Fault:
    module: str
    check: Check  # the first that shows it
    # The code that it may lie in.
    suspects: set[Stretch] = dataclasses.field(default_factory=set)
    echoes: list[Check] = dataclasses.field(default_factory=list)  # later checks that it explains

    def other_suspects(self) -> list[str]:
        return sorted({stretch.call.module for stretch in self.suspects} - {self.module})


def find_faults(current: Round) -> list[Fault]:
    """Where a value was not watched, its fault shows in each of its users."""
    watched = {"", *current.replay.reference.seen_modules} & set(current.guide.chosen)
    passing = [check for check, judged in current.verdicts.items() if judged.result]
    cleared = stretches_among(source for check in passing for source in check.sources)
    faults: list[Fault] = []
    for check in current.failures():
        stretches = stretches_among(check.sources)
        module = _maker(check, stretches, watched)
        # Code that fed a check which passed is no suspect, unless it is the module's own.
        suspects = {each for each in stretches if each not in cleared or each.call.module == module}
        if current.guide.recording.kind is Kind.GRAPH and check.lead:
            module = _vanished_module(suspects, module, current) or module
        earlier = next((fault for fault in faults if _explains(fault, check, suspects)), None)
        if earlier is None:
            faults.append(Fault(module, check, suspects))
        else:
            earlier.echoes.append(check)
            _narrow(earlier, suspects, current, watched)
    return faults


def _maker(check: Check, stretches: set[Stretch], watched: Collection[str]) -> str:
    """A module may return what one far within it made, such as the keys in a cache."""
    inner = _common_container(stretches, watched) if stretches else None
    is_handed_up = check.lead is None and not check.place.is_input
    return inner if is_handed_up and inner and is_within(inner, check.maker) else check.maker


def _vanished_module(suspects: set[Stretch], container: str, current: Round) -> str | None:
    """One with weights of which the graph has no node, though it has nodes of others like it."""
    run = current.replay.reference
    modules = modules_of(run.version.model)
    seen_classes = {type(modules[name]) for name in run.seen_modules}
    names = {each.call.module for each in suspects} & set(current.guide.chosen)
    names -= {*run.seen_modules, *(place.call.module for place in run.used_places)}
    vanished = [
        name
        for name in names
        if is_within(name, container)
        and type(modules[name]) in seen_classes
        and has_weights(modules[name])
    ]
    return vanished[0] if len(vanished) == 1 else None


def _explains(fault: Fault, check: Check, suspects: set[Stretch]) -> bool:
    travels_on = fault.check.lead is None and fault.check.place in check.sources
    return travels_on or bool(fault.suspects & suspects)


def _narrow(fault: Fault, suspects: set[Stretch], current: Round, watched: Collection[str]) -> None:
    """Two failures point to the code that they share."""
    shared = fault.suspects & suspects
    if fault.check.lead is None or not shared:
        return
    container = _common_container(shared, watched)
    modules = modules_of(current.replay.reference.version.model)
    unwatched = [modules[each.call.module] for each in shared if each.call.module not in watched]
    is_in_a_layer = any(map(has_weights, unwatched))
    if container is not None and (is_in_a_layer or container == fault.echoes[-1].maker):
        fault.module, fault.suspects = container, shared


def _common_container(stretches: Iterable[Stretch], watched: Collection[str]) -> str | None:
    first, *others = [stretch.call.module for stretch in stretches]
    for container in containers_of(first):
        if container in watched and all(is_within(other, container) for other in others):
            return container
    return None
