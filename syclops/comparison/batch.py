"""Judging many pairs in one call: which criteria each gets, and what cannot be read."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

from syclops.comparison.attachments import Attacher, fits
from syclops.comparison.criteria import OPTIONS, Criteria
from syclops.comparison.judge import judge, plainly_passes
from syclops.comparison.leaves import Leaves
from syclops.comparison.measures import find_row_verdicts, measure_rows
from syclops.comparison.pairs import Pair, Side
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.comparison.stacks import MeasureRows, measure_stacked

T = TypeVar("T")
Options = Mapping[str, Any]
Patterns = str | Iterable[str]
_NO_TOLERANCE = dict.fromkeys(("rtol", "atol", "ulp"))
_FOR_EXACT_INTEGERS = {**_NO_TOLERANCE, "limits": None, "baseline": None, "figures": ()}


class Case(NamedTuple):
    pair: Pair | str
    criteria: Criteria


class Batch:
    """`options["baseline"]` is None, or Leaves whose actual sides are the baseline's.

    Errors of the kinds in `survive` are reported, and do not stop the other pairs.
    """

    def __init__(
        self,
        leaves: Leaves,
        options: Options,
        overrides: Iterable[tuple[str, Options]] = (),
        only: Patterns = (),
        ignore: Patterns = (),
        *,
        device: Any = None,
        kind: type[Pair] = Pair,
        survive: tuple[type[Exception], ...] = (),
    ):
        options = {name: _reusable(value) for name, value in options.items()}
        usual = Criteria.parse(**options)
        changes = _changes_by_path(leaves, overrides)
        leaves = leaves.select(*([p] if isinstance(p, str) else p for p in (only, ignore)))
        self._left_out, self._notes, self._survive = leaves.left_out, leaves.notes, survive
        self._errors = {name: obstacle.message for name, obstacle in leaves.obstacles.items()}
        self._attacher, self._kind = Attacher(kind, device), kind
        # Of each mask, and of the pairs that it missed.
        self._mask_shapes: dict[int, list[Any]] = {}
        self._used_masks: set[int] = set()

        pairs = {
            path: pair
            for path, leaf in leaves.by_path.items()
            if (pair := self._try(path, leaf)) is not None
        }
        has_floats = any(isinstance(pair, Pair) and not pair.is_integer for pair in pairs.values())
        exact = {**options, **_FOR_EXACT_INTEGERS}
        shared = {id(options): usual, id(exact): Criteria.parse(**exact)}
        self.cases: dict[str, Case] = {}
        for path, pair in pairs.items():
            is_exact = has_floats and isinstance(pair, Pair) and pair.is_integer
            own = _overridden(exact if is_exact else options, changes.get(path, ()))
            criteria = shared.get(id(own)) or Criteria.parse(**own)
            if isinstance(pair, Pair) and criteria.has_arrays:
                pair = self._try(path, self._attach, path, pair, own)
            if pair is not None:
                self.cases[path] = Case(pair, criteria)
        self._check_masks()

    def judge(
        self, *, fail_fast: bool = False, on_progress: Callable[[float], None] | None = None
    ) -> Report:
        """`on_progress` is told the share that is done."""
        results: dict[str, Comparison] = {}
        tallies = {} if fail_fast else self._stacked(measure_rows)
        for done, (path, (pair, criteria)) in enumerate(self.cases.items()):
            if on_progress and isinstance(pair, Pair):
                pair.on_progress = lambda share, n=done: on_progress((n + share) / len(self.cases))
            result = self._try(path, judge, pair, criteria, tallies.get(path))
            if isinstance(pair, Pair):
                pair.on_progress = None
            if result is not None:
                results[path] = result
                if fail_fast and not result:
                    break
        skipped = len(self.cases.keys() - results.keys() - self._errors.keys())
        pairs = {path: pair for path, (pair, _) in self.cases.items() if isinstance(pair, Pair)}
        return Report(
            results,
            left_out=self._left_out,
            errors=self._errors,
            not_compared=skipped,
            pairs=pairs,
            notes=self._notes,
        )

    def demand(self, msg: str | Callable[[str], str] | None) -> None:
        """Raise AssertionError unless all pass. Figures are computed only if they are needed."""
        __tracebackhide__ = True
        if self.cases and not self._errors:
            verdicts = self._stacked(find_row_verdicts)
            if all(plainly_passes(*case, verdicts.get(path)) for path, case in self.cases.items()):
                return
        if not (report := self.judge()):
            text = str(report)
            raise AssertionError(msg(text) if callable(msg) else f"{msg}\n{text}" if msg else text)

    def _stacked(self, measure: MeasureRows[T]) -> dict[str, T]:
        pairs = {
            path: (pair, criteria.tolerance)
            for path, (pair, criteria) in self.cases.items()
            if isinstance(pair, Pair)
        }
        return measure_stacked(pairs, measure, self._survive) if len(pairs) > 1 else {}

    def _try(self, path: str, step: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return step(*arguments)
        except self._survive as error:
            self._errors[path] = str(error)
            return None

    def _attach(self, path: str, pair: Pair, options: Options) -> Pair:
        if (mask := options.get("mask")) is not None:
            shapes = self._mask_shapes.setdefault(id(mask), [self._attacher.mask(mask).shape])
            if fits(shapes[0], pair.actual.shape) or pair.shape_problem():
                self._used_masks.add(id(mask))
            else:
                shapes.append(pair.actual.shape)
                options = {**options, "mask": None}
        try:
            baseline = (
                None if pair.shape_problem() else self._baseline(path, options.get("baseline"))
            )
            return self._attacher.attach(pair, options, baseline)
        except ValueError as error:
            if isinstance(error, self._survive) or not path:
                raise
            raise ValueError(f"{path}: {error}") from None

    def _baseline(self, path: str, baseline: Any) -> Side | None:
        if not isinstance(baseline, Leaves):
            return None if baseline is None else self._kind.take_side(baseline)[0]
        found = baseline.by_path[path]() if path in baseline.by_path else None
        if not isinstance(found, Pair):
            raise ValueError("the baseline has no array here")
        return found.actual

    def _check_masks(self) -> None:
        for key, (mask, *missed) in self._mask_shapes.items():
            if key not in self._used_masks:
                shapes = ", ".join(map(str, [*dict.fromkeys(missed)][:5]))
                raise ValueError(
                    f"the mask has shape {mask}, which fits the leading axes of none of {shapes}"
                )


def _reusable(value: Any) -> Any:
    return tuple(value) if hasattr(value, "__next__") else value


def _changes_by_path(
    leaves: Leaves, overrides: Iterable[tuple[str, Options]]
) -> dict[str, list[Options]]:
    found: dict[str, list[Options]] = {}
    for pattern, changes in overrides:
        if unknown := [name for name in changes if name not in OPTIONS]:
            raise ValueError(
                f"{unknown[0]!r} cannot be set for {pattern!r}; use {', '.join(OPTIONS)}"
            )
        reusable = {name: _reusable(value) for name, value in changes.items()}
        for path in leaves.matching(pattern):
            found.setdefault(path, []).append(reusable)
    return found


def _overridden(options: Options, overrides: Iterable[Options]) -> Options:
    """Each applies on top of those before it. Limits add up, but a tolerance is replaced whole."""
    for changes in overrides:
        cleared = _NO_TOLERANCE if _NO_TOLERANCE.keys() & changes.keys() else {}
        limits = {**(options.get("limits") or {}), **(changes.get("limits") or {})}
        options = {**options, **cleared, **changes, "limits": limits}
    return options
