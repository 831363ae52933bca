"""What a report says of how a port was judged, and of its first fault."""

import math
from collections.abc import Collection, Iterator

from syclops.comparison.rules.baseline import BLINDING_ERROR, NOTABLE_ERROR, error_of_baseline
from syclops.comparison.words import printable
from syclops.torch.changes import is_a_change
from syclops.torch.models import modules_of
from syclops.torch.recording import Kind
from syclops.torch.replay.reference_run import Check, has_nan
from syclops.torch.replay.replayer import UNEVEN
from syclops.torch.values import joined
from syclops.torch.verdict.blame import Fault
from syclops.torch.verdict.choosing import OUTPUT
from syclops.torch.verdict.differences import describe_differences, source_of
from syclops.torch.verdict.left_out import first_unseen_block
from syclops.torch.verdict.offsets import is_blurred
from syclops.torch.verdict.outcome import Outcome, Trial
from syclops.torch.verdict.outputs import is_in_a_cache


def caveat(outcome: Outcome) -> str:
    """For the headline."""
    parts = [_on_the_port(outcome), _on_the_precision(outcome), *_on_what_is_excused(outcome)]
    if outcome.trial is Trial.WIDE:
        parts.insert(0, "this is the graph in float32; its runtime's 16 bits hide such errors")
    return "; ".join(filter(None, parts))


def _on_what_is_excused(outcome: Outcome) -> Iterator[str]:
    last = outcome.last_round
    if outcome.has_faulty_module:
        return
    if outcome.needed_rounded_tables:
        yield "the runtime loses accuracy, as if it rounded tables such as RoPE's frequencies too"
    if names := outcome.recording.inputs_not_taken:
        yield f"the graph does not read {printable(', '.join(names))}, so try other values too"
    uneven = [name for name, why in last.guide.amendments.modules_left_out.items() if why == UNEVEN]
    # We run transformers' experts one by one, whereas a port runs them all at once.
    uneven = [name for name in uneven if not name.endswith("experts.act_fn")]
    if uneven and outcome.recording.kind is Kind.MODULE:
        yield f"{printable(min(uneven))} is {UNEVEN} than in the reference"
    if block := first_unseen_block(outcome):
        yield f"nothing of {printable(block)} was seen in the port, so look whether it is there"
    if names := outcome.other_weights:
        yield f"{printable(names[0])} is not the reference's, so try other inputs too"
    if names := outcome.recording.changed_weights:
        yield f"the port changes {printable(names[0])} as it runs, so its next call may differ"
    effect = outcome.effect_of_rounded_inputs
    if effect >= min(BLINDING_ERROR, max(4 * outcome.error_of_whole_baseline, 0.01)):
        amount = "altogether" if math.isinf(effect) else f"by {effect:.0%}"
        yield f"rounding the inputs for the port changes the output {amount}"
    lacking = [p for p in last.outputs.lacking if not (is_a_change(p) or is_in_a_cache(p))]
    if lacking and last.outputs.compared:
        yield f"{printable(joined(OUTPUT, lacking[0]))} was not recorded"
    if "" not in outcome.chosen.modules:
        yield "the others were not judged, nor was the output"
    if check := outcome.overridden:
        yield f"the whole output is off, which the override of {_title(check)} may explain"
    if check := outcome.masked:
        yield f"it differs where the mask is 0, first in {_title(check)}"


def _worst_of_baseline(outcome: Outcome) -> tuple[float, str]:
    errors = [
        (error_of_baseline(judged.result.verdict.measured.local), f"in {_title(check)}")
        for check, judged in outcome.last_round.verdicts.items()
    ]
    worst = max(errors, default=(0, ""))
    # Errors that travel on are usually larger, and tell less.
    is_only_the_whole = worst[0] < BLINDING_ERROR <= outcome.error_of_whole_baseline
    return (outcome.error_of_whole_baseline, "from end to end") if is_only_the_whole else worst


def _title(check: Check) -> str:
    return printable(check.maker) or "(root)"


def _on_the_port(outcome: Outcome) -> str:
    kind = outcome.recording.kind
    if kind is Kind.GRAPH and not outcome.recording.values:
        return "the graph has no scopes, so only its outputs were judged"
    if kind is Kind.DUMP and not outcome.last_round.outputs.compared:
        return "the model's own output was not recorded"
    return ""


def _on_the_precision(outcome: Outcome) -> str:
    baseline = outcome.last_round.replay.baseline
    if baseline is None or outcome.has_faulty_module or outcome.whole:
        return ""
    if baseline.version.has_coarse_weights:
        return "such coarse weights hide small faults, so check the graph before compression too"
    error, place = _worst_of_baseline(outcome)
    is_narrow = outcome.recording.dtype.itemsize < 4
    way_on = "so check that in float32 too" if is_narrow else "so a fault as large may not show"
    if outcome.trial is Trial.NARROW:
        way_on = "though the graph passes in float32 too"
    if error >= BLINDING_ERROR:
        return f"this precision is {error:.0%} off {place}, {way_on}"
    for check, (result, _) in outcome.last_round.verdicts.items():
        error = error_of_baseline(result.verdict.measured.local) * (result.error_ratio or 0)
        if error >= BLINDING_ERROR and result.verdict.criteria.has_baseline:
            return f"{_title(check)} is {error:.0%} off, perhaps by this precision, {way_on}"
    if not is_narrow:
        return ""
    for check, judged in outcome.last_round.verdicts.items():
        local = judged.result.verdict.measured.local
        if local and is_blurred(check, local.dtype):
            blurred = f"the values of {_title(check)} vary too little for this precision"
            return f"{blurred} to show a fault, {way_on}"
    for decision, choice in outcome.run.leader.choices.items():
        if 2 * choice.count_other_picks() > len(choice.taken):
            chooser = f"{decision.operation} in {printable(decision.call.module) or '(root)'}"
            return f"{chooser} mostly picks others of near-equal scores, {way_on}"
    return ""


def on_the_method(outcome: Outcome) -> Iterator[str]:
    run, baseline = outcome.run, outcome.last_round.replay.baseline
    if outcome.why_not_wider:
        yield f"the reference ran in {run.version.description}, since {outcome.why_not_wider}"
    yield f"baseline: {baseline.version.description if baseline else 'none'}"
    error, place = _worst_of_baseline(outcome)
    if error >= NOTABLE_ERROR:
        yield f"the baseline is itself {error:.0%} off {place}, and excuses several times that"
    if count := sum(choice.count_other_picks() for choice in run.leader.choices.values()):
        yield f"choices in which the port took another of near-equal scores: {count:,}"


def on_fault(outcome: Outcome, fault: Fault, compared: Collection[str]) -> Iterator[str]:
    yield from _on_check(outcome, fault)
    reference, port = outcome.run.version.model, outcome.port
    if port is not None:
        children = {name for name in compared if name and name.rpartition(".")[0] == fault.module}
        compared_around = set(compared) - children
        lines = describe_differences(fault.module, compared, port, reference, outcome.recording)
        # A module may spoil what its container uses, as by working in place.
        lines = lines or describe_differences(
            fault.module, compared_around, port, reference, outcome.recording
        )
        for line in lines or ["no weight, buffer or attribute, so look at the code"]:
            yield f"differs: {line}"
    module = modules_of(reference if port is None else port).get(fault.module)
    if module is not None and (source := source_of(module)):
        yield f"the reference's source: {source}" if port is None else f"source: {source}"


def _on_check(outcome: Outcome, fault: Fault) -> Iterator[str]:
    check = fault.check
    if outcome.whole and check is outcome.whole.check:
        yield outcome.whole.explanation
    if check in outcome.causes:
        yield outcome.causes[check]
    pattern = joined(OUTPUT, check.place.path)
    if check.actual is None:
        yield f"if the port is not meant to give it: ignore={pattern!r}"
    elif is_a_change(check.place.path):
        yield f"the run leaves this behind; if it is meant to differ: ignore={pattern!r}"
    if has_nan(check.actual) and has_nan(check.expected):
        yield "if the NaNs are meant: overrides={'*': {'equal_nan': True}}"
    if check.place in outcome.last_round.guide.amendments.not_followed:
        yield "what uses it agrees all the same; if it is meant to differ, ignore this module"
    if check.sources & outcome.run.leader.draws.keys():
        yield "the reference draws random numbers here, and the port must draw the same"
    if others := fault.other_suspects():
        yield f"or in unwatched code of: {', '.join(name or '(root)' for name in others)}"
    if check.label and outcome.recording.kind is Kind.GRAPH:
        yield f"node: {check.label}"
