"""The report on a port: one entry for each module that was compared."""

from collections.abc import Mapping

from syclops.comparison.judge import passed_without_values
from syclops.comparison.pairing.ledger import Compared, Entry, Ledger
from syclops.comparison.render.summary import PortFacts
from syclops.comparison.report import Report
from syclops.torch.changes import is_a_change
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict import remarks
from syclops.torch.verdict.blame import Fault, find_faults
from syclops.torch.verdict.left_out import left_out, not_judged
from syclops.torch.verdict.outcome import Outcome
from syclops.torch.verdict.review import Judged


def make_report(outcome: Outcome) -> Report:
    verdicts = {**outcome.last_round.verdicts, **outcome.weights}
    faults = find_faults(outcome.last_round)
    faults += [Fault(check.maker, check) for check in outcome.weights if not verdicts[check].result]
    if outcome.whole:
        verdicts[outcome.whole.check] = outcome.whole.judged
        faults.append(Fault("", outcome.whole.check))
    first_faults: dict[str, Fault] = {}  # by module
    for fault in faults:
        first_faults.setdefault(fault.module, fault)
    # These modules failed, but may have no fault of their own. Each with the one that has.
    echoing = {
        check.maker: fault.module
        for fault in faults
        for check in (fault.check, *fault.echoes)
        if check.maker not in first_faults
    }

    shown = _telling_checks(outcome, verdicts, first_faults, echoing)
    entries: list[Entry] = [*left_out(outcome, shown, echoing), *not_judged(outcome)]
    handed_on = passed_without_values("it only hands on what was judged before")
    pairs = {}
    for module, check in shown.items():
        if check is None:
            entries.append(Compared(module, handed_on))
            continue
        result, pair = verdicts[check]
        entries.append(Compared(module, result, _note(outcome, module, check)))
        if pair is not None:
            pairs[module] = pair
    first = next((first_faults[module] for module in shown if module in first_faults), None)
    facts = PortFacts(
        caveat=remarks.caveat(outcome),
        remarks=tuple(remarks.on_the_method(outcome)),
        on_first_failure=tuple(remarks.on_fault(outcome, first, shown)) if first else (),
    )
    return Report(Ledger(entries), pairs, facts)


def _telling_checks(
    outcome: Outcome,
    verdicts: Mapping[Check, Judged],
    faults: Mapping[str, Fault],
    echoing: Mapping[str, str],
) -> dict[str, Check | None]:
    """For each module its first failure, or else its worst check. It takes its place in the order
    at that failure, or else as it ends."""
    in_order = dict.fromkeys([*outcome.run.checks.values(), *verdicts])
    times = {check: time for time, check in enumerate(in_order)}
    ends = {module: count - 0.5 for module, count in outcome.run.seen_modules.items()}
    if outcome.last_round.outputs.compared:
        ends[""] = len(times)
    passing = [check for check in verdicts if verdicts[check].result]
    for check in passing:
        ends.setdefault(check.maker, times[check])
    passing.sort(key=lambda check: verdicts[check].result.error_ratio or 0)
    telling = {check.maker: check for check in passing}
    folded = {call.module for call in outcome.last_round.guide.amendments.folded} - telling.keys()
    wanted = outcome.chosen.modules - echoing.keys() - folded
    ends = {module: end for module, end in ends.items() if module in wanted}
    for module, fault in faults.items():
        ends[module], telling[module] = times[fault.check], fault.check
    return {module: telling.get(module) for module in sorted(ends, key=lambda name: ends[name])}


def _note(outcome: Outcome, module: str, check: Check) -> str:
    """Which tensor was compared, unless that is just the module's output."""
    place = check.place
    if outcome.whole and check is outcome.whole.check:
        return f"{place}, from end to end"
    if place.is_input or check.is_weight or is_a_change(place.path):
        return check.subject
    if place.call in outcome.last_round.guide.amendments.folded:
        return f"with {place.call} folded into it"
    if place.call.module != module:
        return f"{place} of {place.call.module or 'the model'}"
    return "" if check.subject == "output" else check.subject
