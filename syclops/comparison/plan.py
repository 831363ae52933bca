"""Getting many pairs ready: opening those that are chosen, and giving each its criteria."""

import dataclasses
import functools
from collections.abc import Iterable
from typing import NamedTuple

from syclops.comparison.pairing.attachments import Attacher
from syclops.comparison.pairing.company import Company, kind_of
from syclops.comparison.pairing.ledger import Entry, Ledger, NotUnderstood, Waiting
from syclops.comparison.pairing.masks import Fit, MaskUse
from syclops.comparison.pairing.pairs import Pair, Subject
from syclops.comparison.pairing.sides import Intake, Side
from syclops.comparison.recast_integers import may_hold_other_integers
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options, Override
from syclops.comparison.saved_masks import SavedMasks
from syclops.comparison.words import printable
from syclops.typing import DeviceChoice, Patterns

Errors = tuple[type[Exception], ...]


class Selection(NamedTuple):
    """The patterns of one call."""

    only: Patterns = ()
    ignore: Patterns = ()
    overrides: Iterable[Override] = ()


class Baselines:
    """The option `baseline` for many pairs, made of a ledger that pairs it with expected."""

    def __init__(self, ledger: Ledger):
        self._openers = {entry.name: entry.open for entry in ledger.waiting()}
        self._errors = ledger.errors()

    def side(self, name: str) -> Side:
        subject = self._openers[name]() if name in self._openers else None
        if not isinstance(subject, Pair):
            raise ValueError(self._errors.get(name, "the baseline has no array here"))
        return subject.sides.actual


class Job(NamedTuple):
    """An entry that has been opened, and is ready to be judged."""

    name: str
    note: str
    subject: Subject
    criteria: Criteria


class Plan(NamedTuple):
    jobs: list[Job]
    settled: list[Entry]  # all the ledger's other entries
    survive: Errors  # an entry that raises one of these is not understood, and the rest go on

    def pairs(self) -> dict[str, Pair]:
        return {job.name: job.subject for job in self.jobs if isinstance(job.subject, Pair)}


def make_plan(
    ledger: Ledger,
    options: Options,
    selection: Selection,
    intake: Intake,
    device: DeviceChoice,
    survive: Errors = (),
) -> Plan:
    options = options.reusable()
    general = _Terms(options, Criteria.parse(options))
    overrides = _overrides_by_name(ledger, selection.overrides)
    company = Company(ledger)
    ledger = ledger.select(selection.only, selection.ignore)
    settled: list[Entry] = [entry for entry in ledger.entries if not isinstance(entry, Waiting)]

    opened: list[tuple[Waiting, Subject]] = []
    recast_names = set()
    for entry in ledger.waiting():
        try:
            subject = company.open(entry)
            if isinstance(subject, Pair) and may_hold_other_integers(subject):
                recast_names.add(entry.name)
            opened.append((entry, subject))
        except survive as error:
            settled.append(NotUnderstood(entry.name, str(error)))

    pairs = {entry.name: subject for entry, subject in opened if isinstance(subject, Pair)}
    integer_names = {name for name, pair in pairs.items() if pair.is_integer}
    # Beside floats or pixels, integers are token ids or the like, for which no tolerance was meant.
    has_looser_than = functools.cache(company.has_looser_than)
    exact_names = {name for name in integer_names if has_looser_than(kind_of(pairs[name]))}
    all_dtypes = (pair.dtypes for pair in pairs.values())
    if any(actual.is_float and expected.is_float for actual, expected in all_dtypes):
        exact_names |= recast_names
    terms = _TermsByName(general, overrides, exact_names)
    terms.check_limits_on_logits([name for name in pairs if name not in integer_names])

    outfitter, jobs = _Outfitter(company, intake, device, survive), []
    for entry, subject in opened:
        own = terms.of(entry.name)
        job = Job(entry.name, entry.note, subject, own.criteria)
        try:
            if isinstance(subject, Pair) and own.options.has_arrays:
                job = outfitter.outfit(job, subject, own)
            jobs.append(job)
        except survive as error:
            settled.append(NotUnderstood(entry.name, str(error)))
    outfitter.check_that_each_mask_fitted()
    return Plan(jobs, settled, survive)


class _Terms(NamedTuple):
    """Options with their criteria, which are parsed once for all the pairs that share them."""

    options: Options
    criteria: Criteria
    mask_names: frozenset[str] | None = None  # those for which an override gave the mask


# For each name its overrides, each with all the names that it matches.
_Overrides = dict[str, list[tuple[Override, frozenset[str]]]]


def _overrides_by_name(ledger: Ledger, overrides: Iterable[Override]) -> _Overrides:
    by_name: _Overrides = {}
    for override in overrides:
        names = frozenset(ledger.array_names.matching(override.pattern))
        for name in names:
            by_name.setdefault(name, []).append((override, names))
    return by_name


class _TermsByName:
    def __init__(self, general: _Terms, overrides: _Overrides, exact_names: set[str]):
        self._general = general
        self._overrides = overrides
        self._exact_names = exact_names
        self._are_all_exact = functools.cache(exact_names.issuperset)

    def of(self, name: str) -> _Terms:
        is_exact = name in self._exact_names
        terms = self._for_exact_integers if is_exact else self._general
        if name not in self._overrides:
            return terms
        options, mask_names = terms.options, None
        for override, names in self._overrides[name]:
            # A branch or a glob is like a call: beside its floats, no tolerance was meant for ids.
            stays_exact = is_exact and name != override.pattern and not self._are_all_exact(names)
            options = (override.for_exact_integers() if stays_exact else override).apply_to(options)
            if override.sets_mask:
                mask_names = names
        return _Terms(options, Criteria.parse(options), mask_names)

    def check_limits_on_logits(self, float_names: list[str]) -> None:
        """They would pass a loss or a hidden state that is wrong by any constant."""
        if len(float_names) < 2 or not (self._general.criteria.limits or self._overrides):
            return
        for name in float_names:
            overrides = [override for override, _ in self._overrides.get(name, [])]
            is_named = any(each.limits and not each.is_for_all for each in overrides)
            criteria = self.of(name).criteria
            if criteria.suit_only_logits and not is_named:
                raise ValueError(
                    f"limits on {' and '.join(criteria.limits)} can judge only logits, but there "
                    f"are {len(float_names):,} float arrays; give a baseline, or name the logits: "
                    "overrides={NAME: {'limits': ...}}, or --set NAME:FIGURE=LIMIT"
                )

    @functools.cached_property
    def _for_exact_integers(self) -> _Terms:
        options = self._general.options.for_exact_integers()
        return _Terms(options, Criteria.parse(options))


class _Outfitter:
    """Gives each pair its arrays. Among many, a mask only goes with those that it surely fits."""

    def __init__(
        self,
        company: Company,
        intake: Intake,
        device: DeviceChoice,
        survive: Errors,
    ):
        self._company = company
        self._intake = intake
        self._attacher = Attacher(intake, device)
        self._survive = survive
        self._uses: dict[tuple[int, frozenset[str] | None], MaskUse] = {}  # by id and names

    def outfit(self, job: Job, pair: Pair, terms: _Terms) -> Job:
        options = terms.options
        fit = Fit.NONE if options.mask is None else self._use_of_mask(terms).fit(job.name, pair)
        if fit is not Fit.SURE:
            options = dataclasses.replace(options, mask=None)
        if fit is Fit.BY_CHANCE:
            job = job._replace(criteria=job.criteria._replace(mask_fits_by_chance=True))
        if pair.shape_flaw():
            return job
        try:
            baseline = self._baseline(job.name, options.baseline)
            return job._replace(subject=self._attacher.attach(pair, options, baseline))
        except ValueError as error:
            if isinstance(error, self._survive) or not job.name:
                raise
            raise ValueError(f"{printable(job.name)}: {error}") from None

    def check_that_each_mask_fitted(self) -> None:
        """A mask that was given several times need fit only once."""
        fitted = {mask_id for (mask_id, _), use in self._uses.items() if use.has_fitted}
        for (mask_id, _), use in self._uses.items():
            if mask_id not in fitted:
                raise ValueError(use.complaint())

    def _use_of_mask(self, terms: _Terms) -> MaskUse:
        mask, names = terms.options.mask, terms.mask_names
        if (id(mask), names) not in self._uses:
            side = self._attacher.mask(mask)
            saved = SavedMasks(side, self._company, names)
            shapes = {name: pair.own_shape for name, pair in self._company.pairs(names).items()}
            self._uses[id(mask), names] = MaskUse(
                side.shape, shapes, saved.holds, saved.has_another, is_named=names is not None
            )
        return self._uses[id(mask), names]

    def _baseline(self, name: str, baseline: object) -> Side | None:
        if baseline is None:
            return None
        if isinstance(baseline, Baselines):
            return baseline.side(name)
        return self._intake.side(baseline)  # one array, from an override
