"""The outcome of comparing many arrays."""

import functools
import os
from collections.abc import Iterator, Mapping
from typing import Any

from syclops._arrays.float_mode import in_default_mode
from syclops.comparison import table, text
from syclops.comparison.diagnosis import MOST_BYTES_READ, can_diagnose, find_causes
from syclops.comparison.pairs import Pair
from syclops.comparison.result import Comparison
from syclops.comparison.suspects import Finding

# More passing rows than this would only push the failures off the screen.
PASSING_ROWS = 200
_DETAILED, _PLOTTED = 3, 6


class Report(Mapping[str, Comparison]):
    """Maps each path to its Comparison, in the order of execution.

    It is true if there is at least one, all passed, and nothing was unreadable. It refers to the
    arrays of a few paths, to diagnose and plot them; a pickle does not.
    """

    def __init__(
        self,
        comparisons: Mapping[str, Comparison],
        *,
        left_out: Mapping[str, str] | None = None,
        errors: Mapping[str, str] | None = None,
        not_compared: int = 0,
        pairs: Mapping[str, Pair] | None = None,
        notes: Mapping[str, str] | None = None,
    ):
        self._comparisons = dict(comparisons)
        self.left_out = dict(left_out or {})
        """What was there besides the arrays, each with the reason."""
        self.errors = dict(errors or {})
        """What could not be read. With any of these, nothing passes."""
        self.not_compared = not_compared
        self.notes = dict(notes or {})
        """Remarks on how some paths were compared."""
        self._pairs = (
            {path: pairs[path] for path in self._notable(_PLOTTED) if path in pairs}
            if pairs
            else {}
        )

    def __getitem__(self, path: str) -> Comparison:
        return self._comparisons[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._comparisons)

    def __len__(self) -> int:
        return len(self._comparisons)

    def __bool__(self) -> bool:
        return self.passed

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "findings": self.findings, "_pairs": {}}

    def __str__(self) -> str:
        if list(self) == [""] and not (self.errors or self.left_out or self.notes):
            return "\n".join([*text.explain(self[""]), *self._diagnosis()])
        return "\n".join([self.verdict, *self.lines()])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return text.as_html(self.passed, str(self).split("\n"))

    @property
    def passed(self) -> bool:
        return bool(self._comparisons) and not self.errors and all(self._comparisons.values())

    @property
    def failures(self) -> dict[str, Comparison]:
        return {path: result for path, result in self.items() if not result}

    @property
    def first_failure(self) -> str | None:
        return next((path for path, result in self.items() if not result), None)

    @functools.cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What `diagnose` says of the first failure."""
        path = self.first_failure
        if path is None or path not in self._pairs or not can_diagnose(self._pairs[path]):
            return ()
        return find_causes(self._pairs[path], self[path])

    @property
    def verdict(self) -> str:
        if self:
            return f"PASSED: {len(self):,} of {len(self):,} tensors match"
        if not (self._comparisons or self.errors):
            return "FAILED: there is no array to compare"
        line = f"{len(self.failures):,} of {len(self):,} tensors differ"
        if self.not_compared:
            line += f"; {self.not_compared:,} more were not compared"
        if self.errors:
            return f"INCOMPLETE: {line}; {len(self.errors):,} more could not be read"
        return f"FAILED: {line}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "first_failure": self.first_failure,
            "findings": [finding._asdict() for finding in self.findings],
            "tensors": {path: result.to_dict() for path, result in self.items()},
            "notes": self.notes,
            "left_out": self.left_out,
            "errors": self.errors,
            "not_compared": self.not_compared,
        }

    def write_html(self, path: str | os.PathLike[str], *, title: str = "syclops report") -> None:
        """Write one self-contained page with plots. It needs matplotlib."""
        try:
            from syclops.comparison.page import write_page
        except ImportError as error:
            raise ImportError("a page needs matplotlib: pip install matplotlib") from error
        write_page(path, title, self, self._pairs)

    @in_default_mode
    def lines(self, *, worst_first: bool = False, every_row: bool = False) -> list[str]:
        """The table, the details of a few failures, and what to look at first."""
        order = table.worst_first(self) if worst_first else list(self)
        plain = [path for path in order if self[path] and path not in self.notes]
        hidden = set(() if every_row else plain[PASSING_ROWS:])
        lines = (
            table.tabulate(self, self.notes).lines([p for p in order if p not in hidden])
            if order
            else []
        )
        if hidden:
            lines.append(f"... and {len(hidden):,} more that pass")
        for number, path in enumerate(p for p in self._notable(_DETAILED) if not self[p]):
            verdict, *details = text.explain(self[path], briefly=number > 0)
            lines += ["", f"{table.title(path)}: {verdict}", *details[: 5 if number else None]]
        closing = self.closing_lines()
        return [*lines, "", *closing] if closing else lines

    def closing_lines(self) -> list[str]:
        lines = text.left_out_lines(self.left_out)
        lines += [f"could not read {text.printable(why)}" for why in self.errors.values()]
        if (path := self.first_failure) is not None:
            note = f" ({text.printable(self.notes[path])})" if path in self.notes else ""
            lines.append(f"first failure: {table.title(path)}{note}")
            pair = self._pairs.get(path)
            if pair and not can_diagnose(pair):
                size = f"{MOST_BYTES_READ >> 20} MiB"
                lines.append(f"diagnosis: it is over {size}; load it and call syclops.diagnose")
            elif pair:
                lines += self._diagnosis() or [
                    "diagnosis: none of the usual bugs explains it alone"
                ]
        return lines

    def _diagnosis(self) -> list[str]:
        return [f"diagnosis: {finding}" for finding in self.findings]

    def _notable(self, count: int) -> list[str]:
        """The first failure, and then the worst."""
        first = [] if self.first_failure is None else [self.first_failure]
        differing = {path: r for path, r in self.items() if not r or r.tally.sums.differ}
        return [*dict.fromkeys([*first, *table.worst_first(differing)])][:count]
