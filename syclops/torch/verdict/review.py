"""Second verdicts, for the checks in which the baseline may have misled the first."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

import torch

from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import error_of_baseline
from syclops.torch.replay.reference_run import Check
from syclops.torch.replay.replayer import Replay, Replayer
from syclops.torch.verdict import doubts, offsets
from syclops.torch.verdict.suspects import Suspects, small_values
from syclops.torch.verdict.wild_values import WildValues

# A runtime that they cost more than this is just wrong.
_MOST_FOR_ROUNDED_TABLES = 0.1
_MOST_FOR_COARSE_SIGMOIDS = 1e-4


class Judged(NamedTuple):
    result: Comparison
    pair: Pair | None


class JudgeEach(Protocol):
    def __call__(
        self, checks: Sequence[Check], replay: Replay, *, tightly: bool = False
    ) -> dict[Check, Judged]: ...


class Review:
    def __init__(
        self,
        verdicts: Mapping[Check, Judged],
        judge_each: JudgeEach,
        replay: Replay,
        replayer: Replayer,
    ):
        self.verdicts = dict(verdicts)
        self.has_needed_rounded_tables = False
        self.causes: dict[Check, str] = {}  # of the passes that it has turned into failures
        self._judge_each = judge_each
        self._replay = replay
        self._replayer = replayer

    def reconsider_failures(self) -> None:
        self.has_needed_rounded_tables = self._excuse(
            self._replayer.with_rounded_tables, _MOST_FOR_ROUNDED_TABLES
        )
        self._excuse(self._replayer.with_coarse_sigmoids, _MOST_FOR_COARSE_SIGMOIDS)
        failing = self._computed(passed=False)
        exact = {c: doubts.beside_its_own_rounding(c, self.verdicts[c].result) for c in failing}
        for check, judged in self._judge_as(exact).items():
            if judged.result:
                self.verdicts[check] = judged

    def _excuse(self, coarser: Callable[[Replay], Replay | None], most_error: float) -> bool:
        """Failures pass if they do beside a coarser baseline that errs less. True if any did."""
        failing = self._computed(passed=False)
        second = self._judge_beside(coarser(self._replay), failing) if failing else {}
        excused = {
            check: judged
            for check, judged in second.items()
            if judged.result
            and error_of_baseline(judged.result.verdict.measured.local) < most_error
        }
        self.verdicts.update(excused)
        return bool(excused)

    def doubt_passes(self, port_dtype: torch.dtype) -> None:
        self._doubt_offsets(port_dtype)
        self._doubt_the_range()
        jumps = self._doubt_wild_values()
        small = (small_values(c, self.verdicts[c].result) for c in self._computed(passed=True))
        self._doubt_suspects([*jumps, *filter(None, small)])

    def _doubt_offsets(self, port_dtype: torch.dtype) -> None:
        passing = self._computed(passed=True)
        if finer := self._replay.with_unrounded_results():
            # Beside a large offset, the allowance for rounded constants may exceed the signal.
            flat = [*filter(offsets.loses_its_variation, passing)]
            self._overrule(self._judge_beside(finer, flat), doubts.VARIES_TOO_LITTLE)
        if astray := [check for check in passing if offsets.varies_otherwise(check, port_dtype)]:
            tight = self._judge_each(astray, self._replay, tightly=True)
            self._overrule(tight, doubts.VARIES_OTHERWISE)

    def _doubt_the_range(self) -> None:
        passing, guide = self._computed(passed=True), self._replay.reference.guide
        far_off = [c for c in passing if doubts.may_be_out_of_range(self.verdicts[c].result, guide)]
        unbounded = self._replayer.with_full_range(self._replay) if far_off else None
        if unbounded and unbounded.baseline:
            second = self._judge_beside(unbounded, far_off)
            self._overrule(second, doubts.OUT_OF_RANGE)
            untried = {c: doubts.beside_bfloat16(c) for c in far_off if c not in second}
            self._overrule(self._judge_as(untried), doubts.range_is_untried(unbounded.baseline))
        widened = {check: doubts.with_overflows_shown(check) for check in passing}
        for check, judged in self._judge_as(widened).items():
            if judged.result.nonfinite_mismatches and not judged.result:
                self.verdicts[check], self.causes[check] = judged, doubts.OVERFLOWS

    def _doubt_wild_values(self) -> list[Suspects]:
        """Also give those that it takes more runs to judge."""
        found = (WildValues.of(c, self.verdicts[c].result) for c in self._computed(passed=True))
        wild = [each for each in found if each]
        trimmed = {each.check: each.without_all() for each in wild}
        for check, judged in self._judge_as(trimmed).items():
            if "error_ratio" in judged.result.broken_limits:
                self.verdicts[check], self.causes[check] = judged, doubts.FEW_ARE_WILD
        return [jumps for each in wild if (jumps := each.jumps())]

    def _doubt_suspects(self, suspects: Sequence[Suspects]) -> None:
        if not suspects:
            return
        runs = self._replayer.nudged(self._replay, max(each.roundoff for each in suspects))
        left = [(each.check, rest) for each in suspects if (rest := each.unexplained_by(runs))]
        for cause in dict.fromkeys(rest.cause for _, rest in left):
            stand_ins = {check: rest.stand_in for check, rest in left if rest.cause == cause}
            self._overrule(self._judge_as(stand_ins), cause)

    def _computed(self, *, passed: bool) -> list[Check]:
        return [
            check
            for check, judged in self.verdicts.items()
            if not check.is_weight and judged.result.passed == passed
        ]

    def _overrule(self, second_verdicts: Mapping[Check, Judged], cause: str) -> None:
        for check, judged in second_verdicts.items():
            if judged.result.broken_limits:
                self.verdicts[check], self.causes[check] = judged, cause

    def _judge_beside(self, other: Replay | None, checks: Sequence[Check]) -> dict[Check, Judged]:
        """Beside the baseline of another replay, for the checks that it has a value for."""
        if other is None or other.baseline is None:
            return {}
        values = {check: other.baseline.tensor_for(check) for check in checks}
        twins = {c: replace(c, baseline=value) for c, value in values.items() if value is not None}
        return self._judge_as(twins, other)

    def _judge_as(
        self, stand_ins: Mapping[Check, Check | None], replay: Replay | None = None
    ) -> dict[Check, Judged]:
        """For each check that has a stand-in, the verdict on that."""
        present = {check: each for check, each in stand_ins.items() if each}
        if not present:
            return {}
        verdicts = self._judge_each([*present.values()], replay or self._replay)
        return dict(zip(present, verdicts.values()))
