"""Running the reference and then the baseline, until both follow the port at the same places."""

import copy
import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import torch

from syclops.torch.recording import Kind
from syclops.torch.replay.amendments import Amendments
from syclops.torch.replay.baseline_run import BaselineRun
from syclops.torch.replay.baselines import BaselineChoice
from syclops.torch.replay.decisions import Decision
from syclops.torch.replay.nudging import nudgers
from syclops.torch.replay.reference import Reference
from syclops.torch.replay.reference_run import Guide, ReferenceRun
from syclops.torch.replay.versions import Version

UNEVEN = "called another number of times"
NOT_IN_BASELINE = "not alike in the baseline"


class Replay(NamedTuple):
    reference: ReferenceRun
    baseline: BaselineRun | None

    def with_unrounded_results(self) -> "Replay | None":
        """None unless the baseline's results are rounded only to allow for a graph's constants."""
        if not (self.baseline and self.baseline.version.result_dtype):
            return None
        if self.reference.guide.recording.dtype.itemsize < 4:
            return None
        run = copy.copy(self.baseline)
        run.version = dataclasses.replace(run.version, result_dtype=None)
        return Replay(self.reference, run)


class Replayer:
    def __init__(self, reference: Reference, baseline: BaselineChoice):
        self.reference = reference
        self._choice = baseline
        self._baselines: list[Version] | None = None

    def follow(self, guide: Guide) -> Replay:
        """Whatever one of the runs cannot follow is left out of all, and so judged later."""
        while True:
            reference = self.reference.follow(guide)
            if uneven := _uneven_in_port(reference):
                guide = amended(guide, Amendments(modules_left_out=dict.fromkeys(uneven, UNEVEN)))
                continue
            baseline = self._baseline_run(reference)
            if not baseline or not (gaps := _gaps(reference, baseline)):
                return Replay(reference, baseline)
            guide = amended(guide, gaps)

    def run_freely(self, choices: Mapping[Decision, torch.Tensor]) -> Replay:
        reference = self.reference.free_run(choices)
        return Replay(reference, self._baseline_run(reference))

    def with_rounded_tables(self, replay: Replay) -> Replay | None:
        """The same run of the reference beside a coarser baseline, if the port may be as coarse."""
        return self._beside(self._choice.with_rounded_tables, replay)

    def with_coarse_sigmoids(self, replay: Replay) -> Replay | None:
        """The same beside one whose small sigmoids have few digits, if the port's may."""
        return self._beside(self._choice.with_coarse_sigmoids, replay)

    def with_full_range(self, replay: Replay) -> Replay | None:
        """The same beside one in bfloat16, if the baseline is the reference in float16."""
        reference = replay.reference.version
        return self._beside(lambda own: self._choice.with_full_range(own, reference), replay)

    def nudged(self, replay: Replay, roundoff: float) -> list[BaselineRun]:
        """Runs of the baseline with other roundings. One that the model refuses stops there."""
        if replay.baseline is None:
            return []
        own, runs = replay.baseline.version, []
        for nudger in nudgers(roundoff):
            version = dataclasses.replace(own, handlers=[nudger, *own.handlers])
            runs.append(BaselineRun(version, replay.reference))
            runs[-1].run(self.reference.inputs)
        return runs

    def _beside(
        self, changed: Callable[[Version], Version | None], replay: Replay
    ) -> Replay | None:
        """If the model refuses the changed baseline, its run stops there, and holds the error."""
        version = changed(replay.baseline.version) if replay.baseline else None
        if version is None:
            return None
        run = BaselineRun(version, replay.reference)
        run.run(self.reference.inputs)
        return Replay(replay.reference, run)

    def _baseline_run(self, reference: ReferenceRun) -> BaselineRun | None:
        if self._baselines is None:
            self._baselines = self._choice.versions(reference.version, self.reference.inputs)
        first_error = None
        for number, version in enumerate(self._baselines):
            run = BaselineRun(version, reference)
            run.run(self.reference.inputs)
            # If the port's values stopped the reference, they may well stop the baseline too.
            if not run.error or (reference.error and run.values.keys() >= reference.checks.keys()):
                del self._baselines[:number]
                return run
            first_error = first_error or run.error
        if first_error:
            first_error.add_note(
                "syclops: this was raised by the baseline; give another model as baseline=, "
                "or baseline=None with limits"
            )
            raise first_error
        return None


def amended(guide: Guide, amendments: Amendments) -> Guide:
    return dataclasses.replace(guide, amendments=guide.amendments | amendments)


def _uneven_in_port(reference: ReferenceRun) -> list[str]:
    recording = reference.guide.recording
    uneven = _uneven_modules(reference, recording.call_counts)
    if recording.kind is not Kind.DUMP:
        return uneven
    # A dump may just lack some calls. Other shapes show that the work was split in another way.
    misshapen = {
        place.call.module for place, check in reference.checks.items() if check.shapes_differ
    }
    return [name for name in uneven if name in misshapen]


def _uneven_modules(reference: ReferenceRun, call_counts: Mapping[str, int]) -> list[str]:
    """Those that were given the values of the wrong calls."""
    if reference.error:
        return []
    followed = {place.call.module for place in reference.used_places}
    followed -= reference.guide.amendments.modules_left_out.keys()
    own_counts = reference.call_counts
    return [name for name in followed if 0 != call_counts.get(name, 0) != own_counts[name]]


def _gaps(reference: ReferenceRun, baseline: BaselineRun) -> Amendments | None:
    amendments = reference.guide.amendments
    if uneven := _uneven_modules(reference, baseline.call_counts):
        return Amendments(modules_left_out=dict.fromkeys(uneven, NOT_IN_BASELINE))
    missing = [check for place, check in reference.checks.items() if place not in baseline.values]
    folded = [check.place.call.module for check in missing if check.place.call in amendments.folded]
    places = [place for check in missing for place in (check.place, *check.repeats)]
    if not places:
        return None
    return Amendments(
        modules_left_out=dict.fromkeys(folded, NOT_IN_BASELINE),
        places_left_out=dict.fromkeys(places, NOT_IN_BASELINE),
    )
