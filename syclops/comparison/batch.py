"""Judging many pairs in one call: which criteria each gets, and what cannot be read."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from syclops.comparison.criteria import OPTIONS, Criteria
from syclops.comparison.judge import judge, plainly_passes
from syclops.comparison.leaves import Leaves
from syclops.comparison.pairs import Pair
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison

Options = Mapping[str, Any]
_NO_TOLERANCE = dict.fromkeys(("rtol", "atol", "ulp"))


class Batch:
    """Errors of the kinds in `survive` are reported, and do not stop the other pairs."""

    def __init__(
        self,
        leaves: Leaves,
        options: Options,
        overrides: Iterable[tuple[str, Options]] = (),
        only: Iterable[str] = (),
        ignore: Iterable[str] = (),
        survive: tuple[type[Exception], ...] = (),
    ):
        usual = Criteria.parse(**options)
        options = {**options, "quantiles": usual.quantiles}  # it may have been an iterator
        changes = _changes_by_path(leaves, overrides)
        leaves = leaves.select(only, ignore)
        self._left_out, self._survive = leaves.left_out, survive
        self._errors = {name: obstacle.message for name, obstacle in leaves.obstacles.items()}
        self.pairs: dict[str, Pair | str] = {}
        for path, leaf in leaves.by_path.items():
            try:
                self.pairs[path] = leaf()
            except survive as error:
                self._errors[path] = str(error)

        integers = {p: pair.is_integer for p, pair in self.pairs.items() if isinstance(pair, Pair)}
        exact_options = {**options, **_NO_TOLERANCE, "limits": None}
        if all(integers.values()):
            exact_options = options
        exact = Criteria.parse(**exact_options)
        self._criteria = {path: exact if integers.get(path) else usual for path in self.pairs}
        for path in self.pairs.keys() & changes.keys():
            start = exact_options if integers.get(path) else options
            self._criteria[path] = Criteria.parse(**_overridden(start, changes[path]))

    def judge(
        self, *, fail_fast: bool = False, on_progress: Callable[[float], None] | None = None
    ) -> Report:
        """`on_progress` is told the share that is done."""
        results: dict[str, Comparison] = {}
        for done, (path, pair) in enumerate(self.pairs.items()):
            if on_progress and isinstance(pair, Pair):
                pair.on_progress = lambda share, n=done: on_progress((n + share) / len(self.pairs))
            try:
                results[path] = judge(pair, self._criteria[path])
            except self._survive as error:
                self._errors[path] = str(error)
                continue
            if fail_fast and not results[path]:
                break
        skipped = len(self.pairs.keys() - results.keys() - self._errors.keys())
        return Report(results, self._left_out, self._errors, skipped)

    def demand(self, msg: str | None) -> None:
        """Raise AssertionError unless all pass. Figures are computed only if they are needed."""
        __tracebackhide__ = True
        verdicts = (plainly_passes(pair, self._criteria[p]) for p, pair in self.pairs.items())
        if self.pairs and not self._errors and all(verdicts):
            return
        if not (report := self.judge()):
            raise AssertionError(f"{msg}\n{report}" if msg else str(report))


def _changes_by_path(
    leaves: Leaves, overrides: Iterable[tuple[str, Options]]
) -> dict[str, list[Options]]:
    found: dict[str, list[Options]] = {}
    for pattern, changes in overrides:
        if unknown := [name for name in changes if name not in OPTIONS]:
            raise ValueError(
                f"{unknown[0]!r} cannot be set for {pattern!r}; use {', '.join(OPTIONS)}"
            )
        for path in leaves.matching(pattern):
            found.setdefault(path, []).append(changes)
    return found


def _overridden(options: Options, overrides: list[Options]) -> Options:
    """Each applies on top of those before it. Limits add up, but a tolerance is replaced whole."""
    for changes in overrides:
        cleared = _NO_TOLERANCE if _NO_TOLERANCE.keys() & changes.keys() else {}
        limits = {**(options.get("limits") or {}), **(changes.get("limits") or {})}
        options = {**options, **cleared, **changes, "limits": limits}
    return options
