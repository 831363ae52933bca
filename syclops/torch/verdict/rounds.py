"""One replay with its verdicts."""

import dataclasses
import functools

from syclops.torch.replay.reference_run import Check, Guide
from syclops.torch.replay.replayer import Replay, Replayer
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.judging import Judge
from syclops.torch.verdict.outputs import Outputs, pair_outputs
from syclops.torch.verdict.review import Judged


@dataclasses.dataclass
class Round:
    replay: Replay
    outputs: Outputs
    verdicts: dict[Check, Judged]  # in the order of execution

    @property
    def guide(self) -> Guide:
        return self.replay.reference.guide

    def failures(self) -> list[Check]:
        return [check for check, judged in self.verdicts.items() if not judged.result]

    def dependents(self, source: object) -> list[Check]:
        """The checks whose values were computed from a place or a decision."""
        return self._dependents.get(source, [])

    @functools.cached_property
    def _dependents(self) -> dict[object, list[Check]]:
        dependents: dict[object, list[Check]] = {}
        for check in self.verdicts:
            for source in check.sources:
                dependents.setdefault(source, []).append(check)
        return dependents

    def all_pass(self, checks: list[Check]) -> bool:
        return all(self.verdicts[check].result for check in checks)


def play_round(replayer: Replayer, guide: Guide, judge: Judge, chosen: Chosen) -> Round:
    replay = replayer.follow(guide)
    reference, recording = replay.reference, guide.recording
    checks = list(reference.checks.values())
    for check in checks:
        check.baseline = replay.baseline.values[check.place] if replay.baseline else None
    outputs = Outputs([], [], [], 0)
    if recording.results is not None and not reference.error:
        outputs = pair_outputs(recording.results, replay, chosen)
    checks += outputs.checks
    wanted = [check for check in checks if check.maker in chosen.modules]
    others = [check for check in checks if check.maker not in chosen.modules]
    return Round(replay, outputs, judge.judge(wanted, replay, company=others))
