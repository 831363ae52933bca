"""The one list of rules. A comparison passes if all that apply hold, and its text quotes them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number
from syclops.comparison.measurement import Measurement
from syclops.comparison.rules import baseline
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.figures import Figure, Needs, figure_named
from syclops.comparison.words import brief


class Ruling(NamedTuple):
    """What a rule says of one comparison."""

    holds: bool
    text: str
    limit: str | None = None  # the figure, if the rule is a limit on one
    is_flaw: bool = False  # whether the comparison itself is unsound, whatever the values are


class Rule(NamedTuple):
    applies: Callable[[Criteria], bool]
    judge: Callable[[Criteria, Measurement], Iterator[Ruling]]
    # Whether `allclose` and the local errors can show that it holds. If they can for all the rules,
    # `assert_close` needs no Tally.
    is_quick: Callable[[Criteria], bool] = lambda criteria: False


class Verdict(NamedTuple):
    """One comparison as plain data: what was asked, what was measured, and what the rules say."""

    criteria: Criteria
    measured: Measurement
    rulings: tuple[Ruling, ...]
    passed: bool

    @property
    def flaws(self) -> list[str]:
        return [ruling.text for ruling in self.rulings if ruling.is_flaw]

    @property
    def reason(self) -> str | None:
        return self.flaws[0] if self.flaws else None

    @property
    def broken_limits(self) -> dict[str, Number]:
        names = [ruling.limit for ruling in self.rulings if ruling.limit and not ruling.holds]
        return {name: self.criteria.limits[name] for name in names}

    def figure(self, name: str) -> Number | None:
        return figure_named(name).compute(self.measured)


@in_default_mode
def decide(criteria: Criteria, measured: Measurement, flaw: str | None = None) -> Verdict:
    """`flaw` is what is wrong with a pair apart from its values, such as its dtypes."""
    rulings = [Ruling(False, flaw, is_flaw=True)] if flaw else []
    for rule in RULES:
        if rule.applies(criteria):
            rulings += rule.judge(criteria, measured)
    return _verdict(criteria, measured, rulings)


def without_values(criteria: Criteria, measured: Measurement, ruling: Ruling) -> Verdict:
    """The verdict on two things that are not arrays of one shape, so that no rule can apply."""
    return _verdict(criteria._replace(limits={}), measured, [ruling])


def _verdict(criteria: Criteria, measured: Measurement, rulings: list[Ruling]) -> Verdict:
    # If no rule had a say, nothing has been shown.
    passed = bool(rulings) and all(ruling.holds for ruling in rulings)
    return Verdict(criteria, measured, tuple(rulings), passed)


def has_quick_route(criteria: Criteria) -> bool:
    """Whether `judge.plainly_passes` can show all that the rules ask."""
    return all(rule.is_quick(criteria) for rule in RULES if rule.applies(criteria))


def _nonfinite_values_match(criteria: Criteria, measured: Measurement) -> Iterator[Ruling]:
    """Figures are taken over the finite pairs, so no limit sees the others."""
    if count := measured.tally.counts.nonfinite_mismatches:
        yield Ruling(False, f"{count:,} NaNs or infinities are mismatched")


def _baseline_can_tell(criteria: Criteria, measured: Measurement) -> Iterator[Ruling]:
    if measured.local and baseline.zeros_would_pass(measured.local, criteria.limits):
        text = "the baseline is so far from expected that all zeros would pass"
        yield Ruling(False, text, is_flaw=True)


def _distances_are_like_the_baselines(
    criteria: Criteria, measured: Measurement
) -> Iterator[Ruling]:
    """Where many expected values are mere noise, the baseline's local errors are too large to
    bound any others. The largest distance still tells."""
    if measured.local is None:
        return
    times = baseline.distance_ratio(measured.local)
    limit = baseline.distance_limit(measured.local, criteria.limits)
    is_said_already = (baseline.max_error_ratio(measured) or 0) > limit
    if times > limit and not is_said_already:
        shown = brief(times, apart_from=limit)
        text = f"the largest difference is {shown} times the baseline's, above its limit of {limit}"
        yield Ruling(False, text)


def _limits_hold(criteria: Criteria, measured: Measurement) -> Iterator[Ruling]:
    for name in criteria.limits:
        yield _judge_limit(figure_named(name), criteria, measured)


def _judge_limit(figure: Figure, criteria: Criteria, measured: Measurement) -> Ruling:
    name, value = figure.name, figure.compute(measured)
    limit = criteria.limits[name]
    if value is None:
        # With no finite pair there is no error for a baseline to measure.
        is_waived = figure.needs is Needs.LOCAL_ERRORS and criteria.has_baseline
        fate = "is not held to" if is_waived else "fails"
        text = f"{name} cannot be computed, so it {fate} its limit of {limit}"
        return Ruling(is_waived, text, limit=name)
    if figure.is_within(measured, value, limit) and name in criteria.idle_limits:
        return Ruling(True, f"{name} measures nothing {criteria.idle_limits[name]}", limit=name)
    if figure.is_within(measured, value, limit):
        return Ruling(True, f"{name} is {brief(value)}, within its limit of {limit}", limit=name)
    # A value that fails is shown with enough digits to tell it from its limit, and from 1.
    shown = max(brief(value, apart_from=limit), brief(value, apart_from=1), key=len)
    side = "below" if figure.is_floor else "above"
    place = f", at {baseline.worst_place(measured)}" if name == "max_error_ratio" else ""
    return Ruling(False, f"{name} is {shown}, {side} its limit of {limit}{place}", limit=name)


def _elements_are_within(criteria: Criteria, measured: Measurement) -> Iterator[Ruling]:
    """Under a limit on the mismatches this only reports them, and that limit decides."""
    mismatches, size = measured.tally.counts.mismatches, measured.tally.counts.included
    share = f" ({100 * mismatches / size:.3g}%)" if mismatches else ""
    text = f"{mismatches:,} of {size:,} elements{share} differ beyond {criteria.tolerance}"
    yield Ruling(mismatches == 0 or not criteria.every_element_counts, text)


def _zero_references_are_within(criteria: Criteria, measured: Measurement) -> Iterator[Ruling]:
    if count := measured.tally.counts.zero_mismatches:
        subject = f"{count:,} elements whose expected value is zero"
        text = f"{subject}, which no relative figure measures, differ beyond {criteria.tolerance}"
        yield Ruling(False, text)


def _always(criteria: Criteria) -> bool:
    return True


def _has_only_a_baselines_limits(criteria: Criteria) -> bool:
    return criteria.has_baseline and criteria.limits.keys() == baseline.NARROW_LIMITS.keys()


RULES = (
    Rule(lambda criteria: not criteria.every_element_counts, _nonfinite_values_match, _always),
    Rule(lambda criteria: criteria.has_baseline, _baseline_can_tell, _always),
    Rule(lambda criteria: bool(criteria.limits), _limits_hold, _has_only_a_baselines_limits),
    Rule(lambda criteria: criteria.has_baseline, _distances_are_like_the_baselines, _always),
    Rule(lambda criteria: criteria.uses_tolerance, _elements_are_within, _always),
    Rule(
        lambda criteria: criteria.limits_miss_zero_references and not criteria.uses_tolerance,
        _zero_references_are_within,
    ),
)
