"""The gravest fault that a function shows on one trial."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops.checking.answers.expected import Reference, RefusalError
from syclops.checking.inputs.space import Space
from syclops.checking.inputs.trials import Trial
from syclops.checking.search import faults
from syclops.checking.search.calling import Subject
from syclops.checking.search.faults import NO_FAULT, RANKS, Fault
from syclops.checking.search.judging import Judge, first_of
from syclops.checking.search.same_bits import Repeat, differences, repeats


class Examiner(NamedTuple):
    subject: Subject
    reference: Reference
    space: Space
    judge: Judge
    same_bits: tuple[str, ...]

    def fault(self, trial: Trial, graver_than: int = NO_FAULT) -> Fault | None:
        """Faults of the rank `graver_than`, and slighter ones, are not looked for."""
        fault = self._fault(trial, graver_than)
        return fault if fault and fault.rank < graver_than else None

    def _fault(self, trial: Trial, graver_than: int) -> Fault | None:
        try:
            expected = self.reference.expect(trial, self.space)
        except RefusalError as refusal:
            outcome = self.subject.run(trial)
            if isinstance(outcome, Fault):
                return None if isinstance(outcome, faults.Raised) else outcome
            return faults.DidNotRaise(trial, outcome, refusal.cause)
        if expected is None:
            return None
        actual = self.subject.run(trial)
        if isinstance(actual, Fault):
            is_given_nothing = 0 in trial.extents.values()
            is_excused = self.judge.is_usual and is_given_nothing and actual.kind == faults.RAISES
            return None if is_excused else actual
        if actual.shape != expected.values.shape:
            return faults.WrongShape(trial, actual.shape, expected.values.shape)
        miss = self.judge.miss(trial, actual, expected, graver_than)
        if miss is None and RANKS["rerun"] < graver_than:
            return self._other_bits(trial, actual)
        return miss

    def _other_bits(self, trial: Trial, actual: NDArray[Any]) -> Fault | None:
        for repeat in repeats(trial, self.same_bits, self.space, self.subject.library.views):
            other = self.subject.run(repeat.trial)
            if isinstance(other, Fault):
                return other
            shape = list(actual.shape)
            if repeat.axis is not None:
                name = next(n for n, axis in self.space.batches.items() if axis == repeat.axis)
                shape[repeat.axis] = repeat.trial.extents[name]
            if other.shape != tuple(shape):
                return faults.WrongShape(repeat.trial, other.shape, tuple(shape))
            differs = differences(
                repeat.part_of(actual, other), other, is_usual=self.judge.is_usual
            )
            if differs.any() and not self._reference_differs(trial, repeat):
                other_index = first_of(differs)
                index = tuple(
                    at + repeat.start * (axis == repeat.axis) for axis, at in enumerate(other_index)
                )
                answers = actual[index], other[other_index]
                return faults.OtherBits(
                    trial, repeat.cause, repeat.trial, index, other_index, *answers
                )
        return None

    def _reference_differs(self, trial: Trial, repeat: Repeat) -> bool:
        """A default tolerance follows the size of all the data, so a part may rightly differ."""
        if repeat.axis is None:
            return False
        whole, part = (self.reference.answer(each.values) for each in (trial, repeat.trial))
        return not np.allclose(repeat.part_of(whole, part), part, equal_nan=True)
