"""The report on a port, in few enough words to fit a screen whatever the size of the model."""

import textwrap
from collections.abc import Iterable, Iterator

from syclops._arrays.float_mode import in_default_mode
from syclops.comparison.render import table, text
from syclops.comparison.render.summary import Diagnosis, PortFacts, Summary, closing_lines
from syclops.comparison.rules.verdict import Verdict
from syclops.comparison.words import brief, printable

WIDTH = 100
_NAME_WIDTH = 46
_MOST_ROWS = 12
_MOST_DETAILS = 10
_MOST_ALIKE = 4  # of the lines that start with the same word
_MOST_LINES_EACH = 2


@in_default_mode
def body(summary: Summary, facts: PortFacts, diagnosis: Diagnosis | None) -> list[str]:
    lines = [line for remark in facts.remarks for line in _fitted(printable(remark))]
    lines += _table(summary)
    if (path := summary.first_failure) is not None:
        lines += ["", *_failure(table.title(path), summary.verdicts[path])]
    closing = _few_of_each(closing_lines(summary, diagnosis, most_width=WIDTH))
    return [*lines, "", *(part for line in closing for part in _fitted(line))] if closing else lines


def _failure(title: str, verdict: Verdict) -> list[str]:
    """Details make way for the advice, and none is cut in the middle."""
    ruling, *details = text.explain(verdict, briefly=True)
    lines = list(_fitted(f"{title}: {ruling}"))
    advice = [part for line in text.advice_lines(verdict) for part in _fitted(line)]
    for parts in (list(_fitted(line)) for line in details):
        if len(lines) + len(parts) + len(advice) > _MOST_DETAILS:
            break
        lines += parts
    return lines + advice


def _table(summary: Summary) -> list[str]:
    """A long one shows the first failures, or else the modules that came nearest to failing."""
    verdicts = summary.verdicts
    shown = list(verdicts)
    if len(shown) > _MOST_ROWS:
        failing = [path for path in shown if not verdicts[path].passed]
        passing = sorted(set(shown) - set(failing), key=lambda path: (_slack(verdicts[path]), path))
        chosen = {*failing[: _MOST_ROWS - 2], *passing[: max(2, _MOST_ROWS // 2 - len(failing))]}
        shown = [path for path in shown if path in chosen]
    has_ratios = any(verdict.criteria.has_baseline for verdict in verdicts.values())
    figures = ["snr", "error_ratio", "max_error_ratio"] if has_ratios else ["snr", "max_abs_diff"]
    rows = [["", "module", *figures]]
    for path in shown:
        verdict = verdicts[path]
        cells = [
            brief(verdict.figure(name), 3) if verdict.measured.shape is not None else "-"
            for name in figures
        ]
        rows.append(
            [
                "pass" if verdict.passed else "FAIL",
                _shortened(table.title(path), _NAME_WIDTH),
                *cells,
            ]
        )
    widths = [max(map(len, column)) for column in zip(*rows)]
    pads = [str.ljust, str.ljust, *[str.rjust] * len(figures)]
    lines = [
        "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths)) for row in rows
    ]
    hidden = [verdict for path, verdict in verdicts.items() if path not in shown]
    if hidden:
        failures = sum(not verdict.passed for verdict in hidden)
        more = f"{failures:,} more that fail, and " if failures else ""
        lines.append(f"... and {more}{len(hidden) - failures:,} more that pass")
    return lines if shown else []


def _slack(verdict: Verdict) -> float:
    if verdict.measured.shape is None:
        return float("inf")
    if verdict.criteria.has_baseline:
        return -(verdict.figure("error_ratio") or 0)
    snr = verdict.figure("snr")
    return float("inf") if snr is None else snr


def _few_of_each(lines: Iterable[str]) -> list[str]:
    by_start: dict[str, list[str]] = {}
    for line in lines:
        by_start.setdefault(line.partition(" ")[0], []).append(line)
    kept = []
    for alike in by_start.values():
        if len(alike) > _MOST_ALIKE:
            alike[_MOST_ALIKE - 1 :] = [f"  and {len(alike) - _MOST_ALIKE + 1:,} more such lines"]
        kept += alike
    return kept


def _fitted(line: str) -> Iterator[str]:
    """A path is not broken, so that it can be copied. Only a very long one loses its start."""
    if len(line) <= WIDTH:
        yield line
        return
    label, separator, path = line.partition("source: ")
    if separator:
        yield f"{label}{separator}{_shortened(path, WIDTH - len(label + separator))}"
        return
    yield from textwrap.wrap(
        line,
        WIDTH,
        subsequent_indent="    ",
        max_lines=_MOST_LINES_EACH,
        placeholder=" ...",
        break_on_hyphens=False,
    )


def _shortened(name: str, width: int) -> str:
    return name if len(name) <= width else f"...{name[3 - width :]}"
