"""A Report in the terminal: the table, each failure's detail, and a closing line."""

import contextlib
import sys
from collections.abc import Callable, Iterator

import click
from rich.table import Column, Table

from syclops import Comparison, Report
from syclops.cli.output import console
from syclops.comparison.text import brief, explain, left_out_lines, printable

COLUMNS = ("", "tensor", "dtype", "shape", "mismatches", "max abs", "max rel", "cosine")
# More passing rows than this would only push the failures off the screen.
PASSING_ROWS = 40


def worst_first(report: Report) -> list[str]:
    def badness(name: str) -> tuple[bool, float, float]:
        result = report[name]
        relative = result.tally.relative_key
        return result.passed, -(result.mismatch_fraction or 0) - (result.shape is None), -relative

    return sorted(report, key=badness)


def cells(name: str, result: Comparison) -> list[str]:
    return [
        "pass" if result else "FAIL",
        printable(name),
        " / ".join(map(str, dict.fromkeys(result.dtypes))) or "-",
        "-" if result.shape is None else "x".join(map(str, result.shape)) or "scalar",
        "-" if result.shape is None else f"{result.mismatches:,}",
        *map(brief, (result.max_abs_diff, result.max_rel_diff, result.cosine)),
    ]


def closing_line(report: Report) -> str:
    if report:
        return f"PASSED: {len(report):,} of {len(report):,} tensors match"
    line = f"{len(report.failures):,} of {len(report):,} tensors differ"
    if report.not_compared:
        line += f"; {report.not_compared:,} more were not compared"
    if report.errors:
        return f"INCOMPLETE: {line}; {len(report.errors):,} more could not be read"
    return f"FAILED: {line}"


def print_summary(report: Report, *, list_all: bool) -> None:
    names, failing = worst_first(report), len(report.failures)
    listed = names if list_all else names[: failing + PASSING_ROWS]
    columns = (
        Column(title, justify="right" if i > 3 else "left", overflow="fold")
        for i, title in enumerate(COLUMNS)
    )
    table = Table(*columns, box=None, pad_edge=False)
    for name in listed:
        table.add_row(*cells(name, report[name]), style=None if report[name] else "red")
    console().print(table)
    if len(listed) < len(names):
        click.echo(f"... and {len(names) - len(listed):,} more that pass; --all lists them")
    for name in names[:failing]:
        click.echo(f"\n{printable(name)}: " + "\n".join(explain(report[name])))
    for line in left_out_lines(report.left_out):
        click.echo(line)
    click.secho(f"\n{closing_line(report)}", fg="green" if report else "red", bold=True)


@contextlib.contextmanager
def progress() -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share that is done. Only a terminal shows the bar."""
    if not sys.stderr.isatty():
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task("Comparing", total=1)
        yield lambda done: bar.update(task, completed=done)
