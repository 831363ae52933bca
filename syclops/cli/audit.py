"""`syclops audit`."""

import contextlib
import textwrap
from typing import Any

import click

from syclops.checking.audit import CATALOGUES, Outcome, audit_one, cases
from syclops.checking.inputs.domains import Domain
from syclops.checking.libraries import open_library
from syclops.checking.problems import Setting
from syclops.cli.output import Command, device_option, json_option, print_json
from syclops.cli.progress import progress
from syclops.comparison.pairing import ledger


@click.command(cls=Command)
@click.argument("library", type=click.Choice(sorted(CATALOGUES)))
@device_option
@json_option
def audit(library: str, device: str | None, as_json: bool) -> int:
    """Look for inputs on which a library's own functions are wrong."""
    try:
        setting = Setting(*open_library(library, device), Domain.parse("usual"), seed=0)
    except ImportError as error:
        raise ValueError(error) from error
    planned = cases(library)
    width = max(len(entry.call) for entry, _ in planned)
    if not as_json:
        click.echo(f"{setting.library.title}; exact answers from {setting.device.name}")
    outcomes = []
    # The rows of the table show progress by themselves.
    with progress("Checking") if as_json else contextlib.nullcontext(lambda done: None) as show:
        for entry, dtype in planned:
            outcomes.append(audit_one(entry, dtype, setting))
            if not as_json:
                click.echo(_row(outcomes[-1], width))
            show(len(outcomes) / len(planned))
    failures = [outcome.counterexample for outcome in outcomes if outcome.counterexample]
    checked = sum(not outcome.not_checked for outcome in outcomes)
    if as_json:
        document = {"passed": not failures, "library": setting.library.title}
        print_json(
            {**document, "device": setting.device.name, "checks": list(map(_as_data, outcomes))}
        )
    else:
        for failure in failures:
            click.echo(f"\n{failure}")
        verdict = f"FAILED: {len(failures)} of" if failures else "passed: none of"
        click.echo(f"\n{verdict} {checked} checks found a fault")
    return (ledger.Outcome.MISMATCH if failures else ledger.Outcome.PASSED).value


def _row(outcome: Outcome, width: int) -> str:
    status, remark = "pass", ""
    if outcome.not_checked:
        status, remark = "-", outcome.not_checked
    elif outcome.counterexample:
        summary = textwrap.shorten(outcome.summary, 70, placeholder=" ...")
        status, remark = "FAIL", f"{outcome.counterexample.kind}: {summary}"
    return f"{status:4}  {outcome.call:{width}}  {outcome.dtype.name:7}  {remark}".rstrip()


def _as_data(outcome: Outcome) -> dict[str, Any]:
    failure = outcome.counterexample
    return {
        "call": outcome.call,
        "dtype": outcome.dtype.name,
        "passed": None if outcome.not_checked else not failure,
        "kind": failure and failure.kind,
        "text": outcome.not_checked or (failure and str(failure)),
    }
