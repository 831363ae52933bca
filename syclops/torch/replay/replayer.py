"""Running the reference and the baseline, each in the best precision that works."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch

from syclops.torch.calls import Watcher
from syclops.torch.models import Inputs
from syclops.torch.recording import Kind, Recording
from syclops.torch.replay.amendments import Amendments
from syclops.torch.replay.baseline_run import BaselineRun
from syclops.torch.replay.decisions import Decision
from syclops.torch.replay.reference_run import Guide, ReferenceRun
from syclops.torch.replay.versions import Version, wide_versions

UNEVEN = "called another number of times"
NOT_IN_BASELINE = "not alike in the baseline"


class Replay(NamedTuple):
    reference: ReferenceRun
    baseline: BaselineRun | None


class Reference:
    """The reference in the widest precision that it runs in, and gives no NaN of its own in."""

    def __init__(self, model: torch.nn.Module, inputs: Inputs, kind: Kind, port_dtype: torch.dtype):
        self.inputs = inputs
        self._versions = wide_versions(model, inputs)
        self.version = self._versions[0]
        self.why_not_wider = ""
        self._alone = Guide(Recording(kind, port_dtype), chosen=())
        self._free_run: ReferenceRun | None = None

    def free_run(self, choices: Mapping[Decision, torch.Tensor] | None = None) -> ReferenceRun:
        """A run that follows nothing, but for these choices."""
        if self._free_run is None:
            self._free_run, _ = self._find_version(with_watcher=False)
        if not choices:
            return self._free_run
        guide = dataclasses.replace(self._alone, amendments=Amendments(choices=choices))
        run = self._run(self.version, guide)
        return self._free_run if run.error else run

    def scout(self) -> Watcher:
        """What its modules take and give in a free run."""
        self._free_run, watcher = self._find_version(with_watcher=True)
        return watcher

    def follow(self, guide: Guide) -> ReferenceRun:
        run = self._run(self.version, guide)
        if run.error or run.has_own_nan or (run.nan_count and not run.checks):
            self.free_run()  # which tells whether the precision is at fault, or the port's values
            if self.version is not run.version:
                return self._run(self.version, guide)
        return run

    def _run(self, version: Version, guide: Guide, also: Sequence[Watcher] = ()) -> ReferenceRun:
        run = ReferenceRun(version, guide)
        run.run(self.inputs, also)
        return run

    def _find_version(self, *, with_watcher: bool) -> tuple[ReferenceRun, Watcher]:
        tried: list[tuple[ReferenceRun, Watcher]] = []
        for version in self._versions:
            watcher = Watcher()
            run = self._run(version, self._alone, [watcher] if with_watcher else [])
            tried.append((run, watcher))
            if not run.error and not run.nan_count:
                break
            version.release()
        working = [(run, watcher) for run, watcher in tried if not run.error]
        if not working:
            assert run.error is not None
            run.error.add_note("syclops: this was raised by the reference, and not by the port")
            raise run.error
        best, watcher = min(working, key=lambda attempt: attempt[0].nan_count)
        self.version = best.version
        if best.version.dtype != torch.float64:
            error = tried[0][0].error
            cause = f"raises {type(error).__name__}: {error}" if error else "gives NaN"
            self.why_not_wider = f"in float64 it {cause}"
        return best, watcher


class Replayer:
    def __init__(self, reference: Reference, baselines: Callable[[Version], list[Version]]):
        """`baselines` gives those to try, in order, beside a version of the reference."""
        self.reference = reference
        self._make_baselines = baselines
        self._baselines: list[Version] | None = None

    def follow(self, guide: Guide) -> Replay:
        """Whatever one of the runs cannot follow is left out of all, and so judged later."""
        while True:
            reference = self.reference.follow(guide)
            if uneven := _uneven_modules(reference, guide.recording.call_counts):
                guide = amended(guide, Amendments(modules_left_out=dict.fromkeys(uneven, UNEVEN)))
                continue
            baseline = self._baseline_run(reference)
            if not baseline or not (gaps := _gaps(reference, baseline)):
                return Replay(reference, baseline)
            guide = amended(guide, gaps)

    def run_freely(self, choices: Mapping[Decision, torch.Tensor]) -> Replay:
        reference = self.reference.free_run(choices)
        return Replay(reference, self._baseline_run(reference))

    def _baseline_run(self, reference: ReferenceRun) -> BaselineRun | None:
        if self._baselines is None:
            self._baselines = self._make_baselines(reference.version)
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
