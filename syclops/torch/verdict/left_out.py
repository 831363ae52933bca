"""Accounting for all of a port that has no verdict of its own."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterator, Mapping

from syclops.comparison.pairing.ledger import Entry, NoResults, NotUnderstood, SetAside
from syclops.torch.changes import is_a_change
from syclops.torch.models import modules_of
from syclops.torch.recording import Kind
from syclops.torch.values import joined
from syclops.torch.verdict.choosing import OUTPUT
from syclops.torch.verdict.outcome import Outcome

_NOT_GIVEN = "the port does not give it"
_THROUGH_CONTAINER = "; checked through its container"


def left_out(
    outcome: Outcome, compared: Collection[str], echoing: Mapping[str, str]
) -> Iterator[Entry]:
    """`echoing` has the modules that may only show another's fault, each with that other."""
    reasons = _reasons_of_modules(outcome)
    for module, cause in echoing.items():
        reasons[module] = f"it differs, but perhaps only by the fault of {cause or 'the model'}"
    modules = modules_of(outcome.run.version.model)
    for module in modules:
        if module not in outcome.chosen.modules:
            yield SetAside(module)
        elif module in reasons and module not in compared:
            yield NoResults(module, reasons[module])
    for module in () if outcome.port is None else modules_of(outcome.port):
        if module not in modules:
            yield NoResults(module, "only in the port" + _THROUGH_CONTAINER)
    for path in outcome.last_round.outputs.lacking:
        reason = "state that the port does not show" if is_a_change(path) else _NOT_GIVEN
        yield NoResults(joined(OUTPUT, path), reason)
    for place in outcome.run.only_in_port:
        yield NoResults(outcome.recording.labels[place], "the reference gives None there")
    for weight, reason in outcome.weight_reasons.items():
        yield NoResults(weight, reason)


def _reasons_of_modules(outcome: Outcome) -> dict[str, str]:
    """Why a module would have no verdict. Later reasons say more than earlier ones."""
    run, amendments = outcome.run, outcome.last_round.guide.amendments
    reasons = {}
    if not outcome.recording.error:
        reasons = dict.fromkeys(run.call_counts, "not seen in the port" + _THROUGH_CONTAINER)
    if outcome.port is not None:
        for module in modules_of(run.version.model).keys() - modules_of(outcome.port).keys():
            reasons[module] = "only in the reference" + _THROUGH_CONTAINER
    for place, reason in amendments.places_left_out.items():
        if not place.is_input:
            reasons[place.call.module] = f"{reason}; judged with what follows"
    for module, reason in amendments.modules_left_out.items():
        reasons[module] = reason + _THROUGH_CONTAINER
    for call in amendments.folded:
        reasons[call.module] = "folded into the module before it, and judged with that"
    return reasons


def first_unseen_block(outcome: Outcome) -> str | None:
    """A module of the reference with several layers, of which the port shows none.

    A port may have fused it. But a port that has lost it passes too, if it adds little.
    """
    run, recording = outcome.run, outcome.recording
    if recording.kind is Kind.DUMP or not recording.values:
        return None
    known = {*run.seen_modules, *outcome.last_round.guide.amendments.modules_left_out}
    has_a_trace = {outer for name in known for outer in _with_containers(name)}
    layers = Counter(
        outer
        for name, module in modules_of(run.version.model).items()
        if name in run.call_counts and name in outcome.chosen.modules
        if any(weight.ndim > 1 for weight in module.parameters(recurse=False))
        for outer in _with_containers(name)
    )
    blocks = (name for name, count in layers.items() if count > 1)
    return next((name for name in blocks if name not in has_a_trace), None)


def _with_containers(module: str) -> Iterator[str]:
    """From the outermost on, without the model itself."""
    return itertools.accumulate(module.split("."), "{}.{}".format)


def not_judged(outcome: Outcome) -> Iterator[NotUnderstood]:
    """With any of these, the report does not pass."""
    run, recording = outcome.run, outcome.recording
    if recording.error:
        where = f"in {recording.raised_in or 'its own code'}"
        if recording.results is not None:
            where = "only when nothing watched it"
        message = f"the port raised {type(recording.error).__name__} {where}"
        yield NotUnderstood(recording.raised_in, message)
    if outcome.mask_fits_two_sequences:
        message = (
            "the port passes only by the mask, which fits two of its inputs and so may hide real "
            "tokens; name the padded modules: overrides={NAME: {'mask': mask}}"
        )
        yield NotUnderstood("mask", message)
    if run.error:
        module, cause = run.running[-1].module, f"{type(run.error).__name__}: {run.error}"
        message = f"on the port's values the reference raised in {module or 'its own code'}"
        yield NotUnderstood(module, f"{message}: {cause}")
    elif recording.kind is Kind.DUMP:
        for name in _unused_names(outcome):
            message = f"{name} is no output of the reference's modules; rename it, or ignore it"
            yield NotUnderstood(name, message)


def _unused_names(outcome: Outcome) -> list[str]:
    wanted = outcome.chosen.modules - outcome.last_round.guide.amendments.modules_left_out.keys()
    names = [
        outcome.recording.labels[place]
        for place in outcome.recording.values
        if place.call.module in wanted and place not in outcome.run.used_places
    ]
    names += outcome.last_round.outputs.unknown
    return [name for name in names if not outcome.chosen.ignores(name)]
