"""The report on a port: one entry for each module, and what to look at in the faulty one."""

import dataclasses
from collections.abc import Iterator

import torch

from syclops.comparison.judge import passed_without_values
from syclops.comparison.pairing.ledger import (
    Compared,
    Entry,
    Ledger,
    NoResults,
    NotUnderstood,
    SetAside,
)
from syclops.comparison.render.summary import PortFacts
from syclops.comparison.report import Report
from syclops.torch.models import modules_of
from syclops.torch.recording import Kind
from syclops.torch.replay.dataflow import stretches_among
from syclops.torch.replay.decisions import Decision
from syclops.torch.replay.reference_run import Check
from syclops.torch.values import joined
from syclops.torch.verdict.blame import Fault, find_faults
from syclops.torch.verdict.choosing import OUTPUT, Chosen
from syclops.torch.verdict.differences import describe_differences, source_of
from syclops.torch.verdict.judging import Judged
from syclops.torch.verdict.rounds import Round
from syclops.torch.verdict.whole import WholeFailure

_THROUGH_CONTAINER = "; checked through its container"


@dataclasses.dataclass
class Outcome:
    """All that was found out."""

    last_round: Round
    chosen: Chosen
    port: torch.nn.Module | None  # None unless it is a torch module
    why_not_wider: str
    weights: dict[Check, Judged] = dataclasses.field(default_factory=dict)
    weight_reasons: dict[str, str] = dataclasses.field(default_factory=dict)
    whole: WholeFailure | None = None


class Reporter:
    def __init__(self, outcome: Outcome):
        self._outcome, self._round = outcome, outcome.last_round
        self._run = outcome.last_round.replay.reference
        self._recording = outcome.last_round.guide.recording
        self._verdicts = {**outcome.last_round.verdicts, **outcome.weights}
        self._faults = find_faults(self._round)
        self._faults += [
            Fault(c.maker, c, set()) for c, judged in outcome.weights.items() if not judged.result
        ]
        if whole := outcome.whole:
            self._verdicts[whole.check] = whole.judged
            self._faults.append(Fault("", whole.check, set()))
        self._fault_of: dict[str, Fault] = {}
        for fault in self._faults:
            self._fault_of.setdefault(fault.module, fault)
        # These failed, but may have no fault of their own.
        self._echoing = {
            check.maker: fault.module
            for fault in self._faults
            for check in (fault.check, *fault.echoes)
            if check.maker not in self._fault_of
        }

    def report(self) -> Report:
        shown = self._telling_checks()
        entries: list[Entry] = [*self._left_out(shown), *self._errors()]
        pairs = {}
        for module, check in shown.items():
            if check is None:
                entries.append(
                    Compared(module, passed_without_values("it hands on what was judged before"))
                )
                continue
            result, pair = self._verdicts[check]
            entries.append(Compared(module, result, self._note(module, check)))
            if pair is not None:
                pairs[module] = pair
        facts = PortFacts(
            self._caveat(), tuple(self._remarks()), tuple(self._on_first_fault(shown))
        )
        return Report(Ledger(entries), pairs, facts)

    def _telling_checks(self) -> dict[str, Check | None]:
        """A module takes its place at its first failure, or else as it ends."""
        checks = dict.fromkeys([*self._run.checks.values(), *self._verdicts])
        times = {check: time for time, check in enumerate(checks)}
        ends: dict[str, float] = {
            name: count - 0.5 for name, count in self._run.seen_modules.items()
        }
        if self._round.outputs.compared:
            ends[""] = len(times)
        worst: dict[str, Check] = {}
        for check, judged in self._verdicts.items():
            if judged.result:
                ends.setdefault(check.maker, times[check])
                worst[check.maker] = max(
                    worst.get(check.maker, check), check, key=self._error_ratio
                )
        for module, fault in self._fault_of.items():
            ends[module], worst[module] = times[fault.check], fault.check
        modules = [
            name
            for name in ends
            if name in self._outcome.chosen.modules and name not in self._echoing
        ]
        return {name: worst.get(name) for name in sorted(modules, key=lambda name: ends[name])}

    def _error_ratio(self, check: Check) -> float:
        return self._verdicts[check].result.error_ratio or 0

    def _note(self, module: str, check: Check) -> str:
        place = check.place
        if self._outcome.whole and check is self._outcome.whole.check:
            return f"{place}, from end to end"
        if place.call in self._round.guide.amendments.folded and not place.is_input:
            return f"with {place.call} folded into it"
        if place.call.module != module and not place.is_input:
            return f"{place} of {place.call.module or 'the model'}"
        return "" if check.subject == "output" else check.subject

    def _left_out(self, shown: dict[str, Check | None]) -> Iterator[Entry]:
        amendments, chosen = self._round.guide.amendments, self._outcome.chosen
        reasons = {
            name: reason + _THROUGH_CONTAINER
            for name, reason in amendments.modules_left_out.items()
        }
        for place, reason in amendments.places_left_out.items():
            if not place.is_input:
                reasons.setdefault(place.call.module, f"{reason}; judged with that")
        reasons |= {
            call.module: "folded into the module before it; judged with that"
            for call in amendments.folded
        }
        reasons |= {
            name: f"it may only show the fault of {cause or 'the model'}"
            for name, cause in self._echoing.items()
        }
        port_modules = None if self._outcome.port is None else modules_of(self._outcome.port)
        modules = modules_of(self._run.version.model)
        for name in modules:
            if name in shown:
                continue
            if name not in chosen.modules:
                yield SetAside(name)
            elif name in reasons:
                yield NoResults(name, reasons[name])
            elif port_modules is not None and name not in port_modules:
                yield NoResults(name, "only in the reference" + _THROUGH_CONTAINER)
            elif self._run.call_counts[name] and not self._recording.error:
                yield NoResults(name, "not seen in the port" + _THROUGH_CONTAINER)
        for name in port_modules or ():
            if name not in modules:
                yield NoResults(name, "only in the port" + _THROUGH_CONTAINER)
        for path in self._round.outputs.lacking:
            yield NoResults(joined(OUTPUT, path), "the port does not give it")
        for name, reason in self._outcome.weight_reasons.items():
            yield NoResults(name, reason)

    def _errors(self) -> Iterator[NotUnderstood]:
        recording, chosen = self._recording, self._outcome.chosen
        if error := recording.error:
            where = (
                f"in {recording.raised_in or 'its own code'}"
                if recording.results is None
                else "when nothing watched it"
            )
            yield NotUnderstood(
                recording.raised_in, f"the port raised {type(error).__name__} {where}"
            )
        if error := self._run.error:
            where = self._run.running[-1].module
            cause = f"{type(error).__name__}: {error}"
            yield NotUnderstood(
                where,
                f"given the port's values, the reference raised in {where or 'its own code'}: {cause}",
            )
        if recording.kind is not Kind.DUMP or self._run.error:
            return
        left_out = self._round.guide.amendments.modules_left_out
        unused = [
            p
            for p in recording.values
            if p not in self._run.used_places and p.call.module not in left_out
        ]
        names = [recording.labels[place] for place in unused if place.call.module in chosen.modules]
        for name in [*names, *self._round.outputs.unknown]:
            if not chosen.ignores(name):
                yield NotUnderstood(
                    name, f"{name} is no output of the reference's modules; rename it, or ignore it"
                )

    def _caveat(self) -> str:
        recording = self._recording
        if recording.kind is Kind.GRAPH and not self._run.used_places:
            return "the graph has no scopes, so only its outputs were judged"
        if recording.kind is Kind.DUMP and self._round.outputs.compared == 0:
            sources = [
                self._run.result_sources.get(id(each)) for each in self._run.results.values()
            ]
            if not sources or not all(each and not stretches_among(each) for each in sources):
                return "the model's own output was not recorded"
        return ""

    def _remarks(self) -> Iterator[str]:
        baseline = self._round.replay.baseline
        reference = f"the reference ran in {self._run.version.description}"
        if self._outcome.why_not_wider:
            yield f"{reference}, since {self._outcome.why_not_wider}"
        yield f"baseline: {baseline.version.description if baseline else 'none'}"
        choices = self._run.leader.choices.values()
        if ties := sum(int((each.taken != each.best).any(1).sum()) for each in choices):
            yield f"the port took another of near-equal scores in {ties:,} choices, and was followed"

    def _on_first_fault(self, shown: dict[str, Check | None]) -> Iterator[str]:
        fault = next((self._fault_of[name] for name in shown if name in self._fault_of), None)
        if fault is None:
            return
        check, reference, port = fault.check, self._run.version.model, self._outcome.port
        if self._outcome.whole and check is self._outcome.whole.check:
            yield self._outcome.whole.explanation
        if check.actual is None:
            yield f"if the port is not meant to give it: ignore={joined(OUTPUT, check.place.path)!r}"
        if check.place in self._round.guide.amendments.not_followed:
            yield "what uses it agrees all the same; if it is meant to differ, ignore this module"
        if any(
            isinstance(each, Decision) and each in self._run.leader.draws for each in check.sources
        ):
            yield "the reference draws random numbers here, and the port must draw the same"
        if others := fault.other_suspects():
            yield f"or in unwatched code of: {', '.join(name or '(root)' for name in others)}"
        if check.label and self._recording.kind is Kind.GRAPH:
            yield f"node: {check.label}"
        if port is not None:
            differences = describe_differences(
                fault.module, shown, port, reference, self._recording
            )
            yield from (
                f"differs: {line}"
                for line in differences or ["no weight, buffer or attribute; look at its code"]
            )
        module = modules_of(reference if port is None else port).get(fault.module)
        if module is not None and (source := source_of(module)):
            yield f"the reference's source: {source}" if port is None else f"source: {source}"
