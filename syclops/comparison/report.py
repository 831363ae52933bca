"""The outcome of comparing many arrays."""

import functools
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from syclops.comparison.diagnose import pooling
from syclops.comparison.diagnose.inquiry import MOST_BYTES_READ, can_diagnose, find_causes, snapshot
from syclops.comparison.diagnose.suspects import Finding
from syclops.comparison.pairing.ledger import Ledger, Outcome
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.render import modules, summary, text
from syclops.comparison.render.summary import Diagnosis, PortFacts, Summary
from syclops.comparison.result import Comparison

_PLOTTED = 6


class Report(Mapping[str, Comparison]):
    """Maps each path to its Comparison, in the order of execution.

    It is true if there is at least one, all passed, and nothing was unreadable. It refers to the
    arrays of a few paths, to diagnose and plot them; a pickle does not.
    """

    def __init__(self, ledger: Ledger, pairs: Mapping[str, Pair], port: PortFacts | None = None):
        self.ledger = ledger
        """What became of each thing in the inputs."""
        self._port = port
        self._comparisons = {entry.name: entry.result for entry in ledger.compared()}
        notable = summary.notable_paths(self._summary, _PLOTTED)
        self._pairs = {path: pairs[path] for path in notable if path in pairs}
        # The caller may now reuse the buffers, and the diagnosis must be of what was judged.
        if (path := self.first_failure) in self._pairs:
            if copied := snapshot(self._pairs[path]):
                self._pairs[path] = copied
            else:
                _ = self.findings  # which keeps its value

    def __getitem__(self, path: str) -> Comparison:
        return self._comparisons[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._comparisons)

    def __len__(self) -> int:
        return len(self._comparisons)

    def __bool__(self) -> bool:
        return self.passed

    def __getstate__(self) -> dict[str, object]:
        # What needs the arrays is worked out now.
        diagnosed = {"findings": self.findings, "_diagnosis": self._diagnosis}
        return {**vars(self), **diagnosed, "_pairs": {}}

    def __str__(self) -> str:
        return "\n".join(self._all_lines())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return text.as_html(self.passed, self._all_lines())

    def _all_lines(self) -> list[str]:
        if self._port:
            return [self.verdict, *self.lines()]
        return summary.all_lines(self._summary, self._diagnosis)

    @property
    def passed(self) -> bool:
        return self._summary.passed

    @property
    def failures(self) -> dict[str, Comparison]:
        return {path: result for path, result in self.items() if not result}

    @property
    def first_failure(self) -> str | None:
        return self._summary.first_failure

    @property
    def left_out(self) -> dict[str, str]:
        """What was there besides the arrays, each with the reason."""
        return self.ledger.left_out()

    @property
    def errors(self) -> dict[str, str]:
        """What could not be read. With any of these, nothing passes."""
        return self.ledger.errors()

    @property
    def not_compared(self) -> int:
        """How many tensors came after the failure at which the user asked to stop."""
        return self.ledger.count_after_failure()

    @property
    def notes(self) -> dict[str, str]:
        """Remarks on how some paths were compared."""
        return {entry.name: entry.note for entry in self.ledger.compared() if entry.note}

    @property
    def verdict(self) -> str:
        """The headline."""
        return summary.headline(self._summary)

    @functools.cached_property
    def findings(self) -> tuple[Finding, ...]:
        """What `diagnose` says of the first failure."""
        path = self.first_failure
        if path not in self._pairs or not can_diagnose(self._pairs[path]):
            return ()
        return find_causes(self._pairs[path], self[path].verdict)

    def to_dict(self) -> dict[str, Any]:
        """Everything, as strict JSON."""
        document: dict[str, Any] = {
            "passed": self.passed,
            "first_failure": self.first_failure,
            "findings": [finding._asdict() for finding in self.findings],
            "tensors": {path: result.to_dict() for path, result in self.items()},
            "notes": self.notes,
            "left_out": self.left_out,
            "errors": self.errors,
            "not_compared": self.not_compared,
        }
        if self._port:
            remarks = [self._port.caveat, *self._port.remarks, *self._port.on_first_failure]
            document["remarks"] = list(filter(None, remarks))
        return document

    def lines(self, *, worst_first: bool = False, every_row: bool = False) -> list[str]:
        """The text without its headline: the table, a few failures, and what to look at first.

        Args:
            worst_first: Sort the table by error, and not in the order of execution.
            every_row: List every array, however many passed.
        """
        if self._port and not (worst_first or every_row):
            return modules.body(self._summary, self._port, self._diagnosis)
        return summary.body(
            self._summary, self._diagnosis, worst_first=worst_first, every_row=every_row
        )

    def write_html(self, path: str | os.PathLike[str], *, title: str = "syclops report") -> None:
        """Write one self-contained page with plots. It needs matplotlib.

        Args:
            path: The file to write.
            title: The page's heading.
        """
        try:
            from syclops.comparison.render.page import make_page
        except ImportError as error:
            raise ImportError("a page needs matplotlib: pip install matplotlib") from error
        pictures = {
            name: pooling.picture(pair, self[name].verdict) for name, pair in self._pairs.items()
        }
        page = make_page(title, self._summary, self._diagnosis, pictures)
        Path(path).write_text(page, encoding="utf-8")

    @functools.cached_property
    def _summary(self) -> Summary:
        return Summary(
            passed=self.ledger.outcome() is Outcome.PASSED,
            verdicts={path: result.verdict for path, result in self.items()},
            notes=self.notes,
            left_out=self.left_out,
            errors=self.errors,
            not_compared=self.not_compared,
            port=self._port,
        )

    @functools.cached_property
    def _diagnosis(self) -> Diagnosis | None:
        if self.first_failure not in self._pairs:
            return None
        if not can_diagnose(self._pairs[self.first_failure]):
            return Diagnosis(exceeded_bytes=MOST_BYTES_READ)
        return Diagnosis(tuple(map(str, self.findings)))
