"""Giving each check its verdict, through the comparator."""

import functools
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import torch

from syclops._arrays.rounding import Number
from syclops.comparison.judge import judge
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.pairing.ledger import Ledger, Waiting
from syclops.comparison.pairing.pairs import EXTRA, MISSING, Pair, SameText, Subject, Unpaired
from syclops.comparison.pairing.sides import IN_MEMORY, take_side
from syclops.comparison.plan import Baselines, Job, Selection, make_plan
from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import (
    BLINDING_ERROR,
    NARROW_LIMITS,
    WIDE_LIMITS,
    error_of_baseline,
    usual_square,
    zeros_would_pass,
)
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options, Override
from syclops.torch.replay.reference_run import Check
from syclops.torch.replay.replayer import Replay, Replayer
from syclops.torch.values import kind_of
from syclops.torch.verdict.review import Judged, Review
from syclops.typing import ArrayInput

# Where the reference runs no wider than the baseline, the baseline shows none of its own error.
_WITHOUT_A_WIDER_REFERENCE = {2: 4, 4: 16, 8: 16}  # by the bytes of a value
# A float32 baseline that is this far off has been quantised, and does not err by its sums' order.
_COARSE_ERROR = 2**-10
# An error this large comes from the weights' steps, and so is much the same in any honest port.
_ERROR_OF_COARSE_WEIGHTS = 2**-5
_TIGHTER_SHARES = 1, 0.5, 0.3  # of the limits, where the baseline is very poor


class Terms(NamedTuple):
    """What the user asked for."""

    mask: ArrayInput | None
    limits: Mapping[str, float] | None
    overrides: list[Override]
    has_own_baseline: bool


class Judge:
    def __init__(
        self, terms: Terms, modules: Collection[str], port_dtype: torch.dtype, replayer: Replayer
    ):
        self.terms = terms
        self.has_needed_rounded_tables = False
        # For checks that fail only when they are judged again: what that tells the user.
        self.causes: dict[Check, str] = {}
        self._modules = modules
        self._port_dtype = port_dtype
        self._replayer = replayer

    def judge(
        self, checks: Sequence[Check], replay: Replay, company: Sequence[Check] = ()
    ) -> dict[Check, Judged]:
        """`company` has been judged already. Whether a mask fits depends on all the arrays."""
        verdicts = self._judge_each(checks, replay, company)
        judge_each = functools.partial(self._judge_each, company=[*checks, *company])
        review = Review(verdicts, judge_each, replay, self._replayer)
        review.reconsider_failures()
        review.doubt_passes(self._port_dtype)
        self.has_needed_rounded_tables |= review.has_needed_rounded_tables
        self.causes.update(review.causes)
        return review.verdicts

    def first_failure_without(
        self, checks: Sequence[Check], replay: Replay, **dropped: Any
    ) -> Check | None:
        """Of checks that have passed: one that would fail with some of the terms replaced."""
        other = Judge(
            self.terms._replace(**dropped), self._modules, self._port_dtype, self._replayer
        )
        verdicts = other.judge(checks, replay)
        return next((check for check in checks if not verdicts[check].result), None)

    def _judge_each(
        self,
        checks: Sequence[Check],
        replay: Replay,
        company: Sequence[Check],
        *,
        tightly: bool = False,
    ) -> dict[Check, Judged]:
        verdicts: dict[Check, Judged] = {}
        has_failed_on_nan = False
        for check, job in zip(checks, self._jobs([*checks, *company], replay)):
            criteria, subject = job.criteria, job.subject
            if has_failed_on_nan:  # the reference has followed the port's NaNs from there
                criteria = criteria._replace(tolerance=criteria.tolerance._replace(equal_nan=True))
            if check.is_weight and isinstance(subject, Pair):
                subject = Pair(subject.sides._replace(mask=None), subject.device)
                criteria = criteria._replace(offers_mask=False, mask_fits_by_chance=False)
            result = self._judge_one(subject, criteria, replay, tightly)
            verdicts[check] = Judged(result, subject if isinstance(subject, Pair) else None)
            nan_mismatches = result.verdict.measured.tally.counts.nan_mismatches
            has_failed_on_nan = has_failed_on_nan or bool(nan_mismatches)
        return verdicts

    def _judge_one(
        self, subject: Subject, criteria: Criteria, replay: Replay, tightly: bool
    ) -> Comparison:
        if not isinstance(subject, Pair) or subject.sides.baseline is None:
            return judge(subject, fold_here, criteria)
        unset, dtype = criteria.left_to_the_baseline, subject.sides.baseline.dtype
        wide = replay.reference.version.dtype
        if wide.itemsize <= min(self._port_dtype.itemsize, dtype.size):
            usual = WIDE_LIMITS if dtype.size > 2 else NARROW_LIMITS
            factor = _WITHOUT_A_WIDER_REFERENCE[wide.itemsize]
            criteria = _with_limits(criteria, {name: usual[name] * factor for name in unset})
        result = judge(subject, fold_here, criteria)
        local = result.verdict.measured.local
        if local is None or not unset:
            return result

        def with_narrow_limits(share: float) -> Comparison:
            limits = {name: NARROW_LIMITS[name] * share for name in unset}
            return judge(subject, fold_here, _with_limits(criteria, limits))

        if tightly:
            return with_narrow_limits(min(_TIGHTER_SHARES))
        is_quantised = self.terms.has_own_baseline and usual_square(local) > _COARSE_ERROR**2
        if is_quantised and dtype.size > 2:
            result = with_narrow_limits(1)
        has_coarse_weights = (
            replay.baseline is not None and replay.baseline.version.has_coarse_weights
        )
        if has_coarse_weights and usual_square(local) > _ERROR_OF_COARSE_WEIGHTS**2:
            result = with_narrow_limits(0.5)
        guide = replay.reference.guide
        # Four times a baseline that is itself far off would pass a module that is half wrong.
        if guide.chosen and result and error_of_baseline(local) >= BLINDING_ERROR:
            result = with_narrow_limits(0.5)
        # Quantisation is meant to be coarse, and errors that travel on may grow. Such a baseline
        # can vouch for a port that errs hardly more. One module that 16 bits spoil is just wrong.
        may_be_poor = is_quantised or has_coarse_weights or not guide.chosen
        # So may one that errs in padding which the mask does not fit, as in attention weights.
        may_be_poor |= guide.has_padding and not result.masked
        if may_be_poor and zeros_would_pass(local, result.verdict.criteria.limits):
            return next(filter(None, map(with_narrow_limits, _TIGHTER_SHARES)), result)
        return result

    def _jobs(self, checks: Sequence[Check], replay: Replay) -> list[Job]:
        entries, baselines = [], []
        for number, check in enumerate(checks):
            name = f"{check.maker}#{number}, {check.subject}"
            opener = functools.partial(_open, check, check.actual)
            entries.append(Waiting(name, opener, spellings=(check.maker,)))
            if isinstance(check.baseline, torch.Tensor) and replay.baseline:
                rounded = self._rounded(check, check.baseline, replay.baseline.version.result_dtype)
                baselines.append(Waiting(name, functools.partial(_open, check, rounded)))
        # An override may name a module that has no check of its own.
        entries += [Waiting(name, SameText) for name in self._modules]
        options = Options(
            mask=self.terms.mask,
            limits=self.terms.limits,
            baseline=Baselines(Ledger(baselines)) if replay.baseline else None,
        )
        selection = Selection(overrides=self.terms.overrides)
        return make_plan(Ledger(entries), options, selection, IN_MEMORY, None).jobs

    def _rounded(
        self, check: Check, baseline: torch.Tensor, dtype: torch.dtype | None
    ) -> torch.Tensor:
        """The baseline's dtype sets the floors. It is never narrower than the port's main one."""
        if not baseline.is_floating_point():
            return baseline
        if dtype is None and baseline.element_size() > self._port_dtype.itemsize:
            is_narrow_in_port = getattr(check.actual, "dtype", None) == self._port_dtype
            if is_narrow_in_port or torch.equal(baseline.to(self._port_dtype), baseline):
                dtype = self._port_dtype
        if dtype is None or dtype == baseline.dtype:
            return baseline
        rounded = baseline.to(dtype)
        overflows = dtype == torch.float16 and bool((rounded.isinf() & baseline.isfinite()).any())
        return baseline.bfloat16() if overflows and self._port_dtype != dtype else rounded


def _with_limits(criteria: Criteria, limits: Mapping[str, Number]) -> Criteria:
    return criteria._replace(limits={**criteria.limits, **limits}, left_to_the_baseline=())


def _open(check: Check, actual: torch.Tensor | str | None) -> Subject:
    expected = check.expected
    if actual is None:
        return MISSING
    if expected is None:
        return EXTRA
    if isinstance(actual, str) or isinstance(expected, str):
        if isinstance(actual, str) and actual == expected:
            return SameText()
        return Unpaired(f"actual is {actual!r:.80}, but expected is {expected!r:.80}")
    if check.both_blocked is not None:
        actual, expected = (each.masked_fill(check.both_blocked, 0) for each in (actual, expected))
    if isinstance(check.baseline, torch.Tensor) and _are_integers_alike(
        actual, expected, check.baseline
    ):
        # They may have been rounded from floats, which fell on the other side in the baseline too.
        expected = actual.where(actual == check.baseline, expected)
    return Pair.of(take_side(actual), take_side(expected), None)


def _are_integers_alike(actual: torch.Tensor, *others: torch.Tensor) -> bool:
    return kind_of(actual) in ("integer", "bool") and all(
        (other.dtype, other.shape) == (actual.dtype, actual.shape) for other in others
    )
