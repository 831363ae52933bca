"""Getting many pairs ready: opening those that are chosen, and giving each its criteria."""

import dataclasses
from collections.abc import Iterable
from typing import NamedTuple

from syclops._arrays.axes import Shape
from syclops.comparison.pairing.attachments import Attacher, mask_fits
from syclops.comparison.pairing.ledger import Entry, Ledger, NotUnderstood, Waiting
from syclops.comparison.pairing.pairs import Pair, Subject
from syclops.comparison.pairing.sides import Intake, Side
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options, Override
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
    general = _Terms.of(options)
    overrides = _overrides_by_name(ledger, selection.overrides)
    ledger = ledger.select(selection.only, selection.ignore)
    settled: list[Entry] = [entry for entry in ledger.entries if not isinstance(entry, Waiting)]

    opened: list[tuple[Waiting, Subject]] = []
    for entry in ledger.waiting():
        try:
            opened.append((entry, entry.open()))
        except survive as error:
            settled.append(NotUnderstood(entry.name, str(error)))

    # Beside floats, integers are token ids or the like, to which no tolerance was meant to apply.
    pairs = {entry.name: subject for entry, subject in opened if isinstance(subject, Pair)}
    integer_names = {name for name, pair in pairs.items() if pair.is_integer}
    for_integers = general
    if 0 < len(integer_names) < len(pairs):
        for_integers = _Terms.of(options.for_exact_integers())
    outfitter, jobs = _Outfitter(intake, device, survive), []
    for entry, subject in opened:
        terms = for_integers if entry.name in integer_names else general
        terms = terms.overridden(overrides.get(entry.name, []))
        try:
            if isinstance(subject, Pair) and terms.options.has_arrays:
                subject = outfitter.attach(entry.name, subject, terms.options)
            jobs.append(Job(entry.name, entry.note, subject, terms.criteria))
        except survive as error:
            settled.append(NotUnderstood(entry.name, str(error)))
    outfitter.check_that_each_mask_was_used()
    return Plan(jobs, settled, survive)


class _Terms(NamedTuple):
    """Options with their criteria, which are parsed once for all the pairs that share them."""

    options: Options
    criteria: Criteria

    @classmethod
    def of(cls, options: Options) -> "_Terms":
        return cls(options, Criteria.parse(options))

    def overridden(self, overrides: list[Override]) -> "_Terms":
        if not overrides:
            return self
        options = self.options
        for override in overrides:
            options = override.apply_to(options)
        return _Terms.of(options)


def _overrides_by_name(ledger: Ledger, overrides: Iterable[Override]) -> dict[str, list[Override]]:
    by_name: dict[str, list[Override]] = {}
    for override in overrides:
        for name in ledger.array_names.matching(override.pattern):
            by_name.setdefault(name, []).append(override)
    return by_name


@dataclasses.dataclass
class _MaskUse:
    shape: Shape
    is_used: bool = False
    misfits: list[Shape] = dataclasses.field(default_factory=list)


class _Outfitter:
    """Gives each pair its arrays. Among many, a mask only goes with the pairs that it fits."""

    def __init__(self, intake: Intake, device: DeviceChoice, survive: Errors):
        self._intake = intake
        self._attacher = Attacher(intake, device)
        self._survive = survive
        self._uses: dict[int, _MaskUse] = {}  # by the id of the mask

    def attach(self, name: str, pair: Pair, options: Options) -> Pair:
        if options.mask is not None and not self._mask_applies(options.mask, pair):
            options = dataclasses.replace(options, mask=None)
        if pair.shape_flaw():
            return pair
        try:
            return self._attacher.attach(pair, options, self._baseline(name, options.baseline))
        except ValueError as error:
            if isinstance(error, self._survive) or not name:
                raise
            raise ValueError(f"{name}: {error}") from None

    def check_that_each_mask_was_used(self) -> None:
        for use in self._uses.values():
            if not use.is_used:
                shapes = ", ".join(map(str, list(dict.fromkeys(use.misfits))[:5]))
                raise ValueError(
                    f"the mask has shape {use.shape}, "
                    f"which fits the leading axes of none of {shapes}"
                )

    def _mask_applies(self, mask: object, pair: Pair) -> bool:
        use = self._uses.setdefault(id(mask), _MaskUse(self._attacher.mask(mask).shape))
        # A pair of unequal shapes fails anyway, which says more than an error about the mask.
        if mask_fits(use.shape, pair.shape) or pair.shape_flaw():
            use.is_used = True
            return True
        use.misfits.append(pair.shape)
        return False

    def _baseline(self, name: str, baseline: object) -> Side | None:
        if baseline is None:
            return None
        if isinstance(baseline, Baselines):
            return baseline.side(name)
        return self._intake.side(baseline)  # one array, from an override
