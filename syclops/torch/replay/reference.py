"""The reference, in the widest precision that works."""

import dataclasses
import math
from collections.abc import Mapping, Sequence

import torch

from syclops.torch.calls import Watcher
from syclops.torch.changes import is_a_change
from syclops.torch.models import Inputs
from syclops.torch.recording import Kind, Recording
from syclops.torch.replay.amendments import Amendments
from syclops.torch.replay.decisions import Decision
from syclops.torch.replay.reference_run import Guide, ReferenceRun
from syclops.torch.replay.versions import Version, wide_versions
from syclops.torch.state import is_ordinary, tensors_within


class Reference:
    """A precision works if the model runs in it, and gives no NaN that a narrower one does not."""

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
        if run.error or run.has_own_nan or run.nan_count:
            self.free_run()  # which tells whether the precision is at fault, or the port's values
            if self.version is not run.version:
                return self._run(self.version, guide)
        return run

    def effect_of_rounding(self, unrounded: Inputs) -> float:
        """How far its output moves because the port rounds the inputs, as a share of its size.

        It is infinite if that changes a shape, or what is finite, or whether the model raises.
        """
        pairs = zip(tensors_within(unrounded), tensors_within(self.inputs))
        if not any(_was_rounded(before, after) for before, after in pairs):
            return 0
        # Its own precision is enough to show that, and takes the least time.
        runs = [ReferenceRun(self._versions[-1], self._alone) for _ in range(2)]
        runs[0].run(unrounded)
        runs[1].run(self.inputs)
        before, after = (run.results for run in runs)
        paths = [path for path in before.keys() | after.keys() if not is_a_change(path)]
        if any(run.error for run in runs) or not set(paths) <= before.keys() & after.keys():
            return math.inf
        return max((_share_moved(before[path], after[path]) for path in paths), default=0)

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
            version.parameters.clear()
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


def _was_rounded(before: torch.Tensor, after: torch.Tensor) -> bool:
    is_narrowed = is_ordinary(before) and after.itemsize < before.itemsize
    return is_narrowed and not torch.equal(after.to(before), before)


def _share_moved(before: torch.Tensor | str, after: torch.Tensor | str) -> float:
    if isinstance(before, str) or isinstance(after, str):
        return 0
    if before.shape != after.shape:
        return math.inf
    if not before.is_floating_point():
        return 0
    counts = before.isfinite()
    if not torch.equal(counts, after.isfinite()):
        return math.inf
    before, after = before[counts].double(), after[counts].double()
    size = float(before.norm())
    return float((after - before).norm()) / size if size else 0
