"""A whole report in words."""

import heapq
import itertools
from collections.abc import Mapping
from typing import NamedTuple

from syclops._arrays.float_mode import in_default_mode
from syclops.comparison.render import table, text
from syclops.comparison.rules.verdict import Verdict
from syclops.comparison.words import printable

# More passing rows than this would only push the failures off the screen.
PASSING_ROWS = 200
_DETAILED_FAILURES = 3
_BRIEF_DETAILS = 5  # lines, for each failure but the first


class PortFacts(NamedTuple):
    """What a report on the modules of a port says besides their verdicts."""

    caveat: str  # for the headline
    remarks: tuple[str, ...]  # on how it was judged
    on_first_failure: tuple[str, ...]


class Summary(NamedTuple):
    """What a report shows, as it was read from the ledger."""

    passed: bool
    verdicts: Mapping[str, Verdict]
    notes: Mapping[str, str]
    left_out: Mapping[str, str]
    errors: Mapping[str, str]
    not_compared: int
    port: PortFacts | None = None

    @property
    def first_failure(self) -> str | None:
        return next((path for path, verdict in self.verdicts.items() if not verdict.passed), None)


class Diagnosis(NamedTuple):
    """What came of looking into the first failure."""

    findings: tuple[str, ...] = ()
    exceeded_bytes: int | None = None  # the limit, if the arrays were too large to be read whole


def notable_paths(summary: Summary, count: int) -> list[str]:
    """The first failure, and then the worst of the tensors that differ."""
    verdicts = summary.verdicts
    differing = [
        path
        for path, verdict in verdicts.items()
        if not verdict.passed or verdict.measured.tally.sums.distances
    ]
    paths = heapq.nsmallest(count, differing, key=lambda path: table.goodness(verdicts[path]))
    if (first := summary.first_failure) is not None:
        paths = [first, *(path for path in paths if path != first)]
    return paths[:count]


def headline(summary: Summary) -> str:
    if summary.port:
        return _headline_of_port(summary, summary.port)
    count = len(summary.verdicts)
    if summary.passed:
        return f"PASSED: {count:,} of {count:,} tensors match"
    if not count and not summary.errors:
        return "FAILED: there is no array to compare"
    failures = sum(not verdict.passed for verdict in summary.verdicts.values())
    line = f"{failures:,} of {count:,} tensors differ"
    if summary.not_compared:
        line += f"; {summary.not_compared:,} more were not compared"
    if summary.errors:
        return f"INCOMPLETE: {line}; {len(summary.errors):,} more could not be read"
    return f"FAILED: {line}"


def _headline_of_port(summary: Summary, facts: PortFacts) -> str:
    count = len(summary.verdicts)
    failures = sum(not verdict.passed for verdict in summary.verdicts.values())
    line = f"{failures:,} of {count:,} modules differ"
    if summary.passed:
        line = f"PASSED: {count:,} of {count:,} modules match"
    else:
        line = f"INCOMPLETE: {line}" if summary.errors else f"FAILED: {line}"
    return f"{line}; {facts.caveat}" if facts.caveat else line


def all_lines(summary: Summary, diagnosis: Diagnosis | None) -> list[str]:
    """One array that came with no container needs no table."""
    has_remarks = summary.errors or summary.left_out or summary.notes
    if list(summary.verdicts) == [""] and not has_remarks:
        return [*text.explain(summary.verdicts[""]), *_findings(diagnosis)]
    return [headline(summary), *body(summary, diagnosis)]


@in_default_mode
def body(
    summary: Summary,
    diagnosis: Diagnosis | None,
    *,
    worst_first: bool = False,
    every_row: bool = False,
) -> list[str]:
    """The table, the details of a few failures, and what to look at first."""
    lines = _table(summary, worst_first, every_row) if summary.verdicts else []
    if summary.first_failure is not None:
        lines += _failures(summary)
    if closing := closing_lines(summary, diagnosis):
        lines += ["", *closing]
    return lines


def _table(summary: Summary, worst_first: bool, every_row: bool) -> list[str]:
    verdicts = summary.verdicts
    paths = list(verdicts)
    if worst_first:
        paths.sort(key=lambda path: table.goodness(verdicts[path]))
    unremarkable = [path for path in paths if verdicts[path].passed and path not in summary.notes]
    hidden = set() if every_row else set(unremarkable[PASSING_ROWS:])
    lines = table.tabulate(verdicts, summary.notes).lines(p for p in paths if p not in hidden)
    if hidden:
        lines.append(f"... and {len(hidden):,} more that pass")
    return lines


def _failures(summary: Summary) -> list[str]:
    lines = []
    for path in notable_paths(summary, _DETAILED_FAILURES):
        if summary.verdicts[path].passed:
            continue
        is_first = path == summary.first_failure
        ruling, *details = text.explain(summary.verdicts[path], briefly=not is_first)
        lines += ["", f"{table.title(path)}: {ruling}"]
        lines += details if is_first else details[:_BRIEF_DETAILS]
    return lines


def closing_lines(
    summary: Summary, diagnosis: Diagnosis | None, most_width: int | None = None
) -> list[str]:
    """With `most_width`, lists of what was left out are cut to about so many characters."""
    lines = _left_out(summary.left_out, most_width)
    start = "not judged:" if summary.port else "could not read"
    lines += [f"{start} {printable(message)}" for message in summary.errors.values()]
    if (path := summary.first_failure) is not None:
        note = f" ({printable(summary.notes[path])})" if path in summary.notes else ""
        lines.append(f"first failure: {table.title(path)}{note}")
    if diagnosis and diagnosis.exceeded_bytes:
        size = f"{diagnosis.exceeded_bytes >> 20} MiB"
        lines.append(f"diagnosis: it is over {size}; load it and call syclops.diagnose")
    elif diagnosis:
        lines += _findings(diagnosis) or ["diagnosis: none of the usual bugs explains it alone"]
    return [*lines, *map(printable, summary.port.on_first_failure)] if summary.port else lines


def _findings(diagnosis: Diagnosis | None) -> list[str]:
    return [f"diagnosis: {finding}" for finding in diagnosis.findings] if diagnosis else []


def _left_out(reasons: Mapping[str, str], most_width: int | None) -> list[str]:
    """One line for each reason."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in reasons.items():
        names_by_reason.setdefault(reason, []).append(name or "(root)")
    return [
        printable(f"left out ({reason}): {_listed(names, most_width)}")
        for reason, names in names_by_reason.items()
    ]


def _listed(names: list[str], most_width: int | None) -> str:
    if most_width is None:
        return ", ".join(names)
    ends = itertools.accumulate(len(name) + 2 for name in names)
    count = max(1, sum(end <= most_width * 3 // 4 for end in ends))
    more = f" and {len(names) - count:,} more" if count < len(names) else ""
    return ", ".join(names[:count]) + more
