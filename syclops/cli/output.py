"""What all commands share: their terminal, their JSON, and how they fail."""

import json
import sys
import traceback
from typing import Any

import click
from rich.console import Console

from syclops._backend.runtime import DeviceError
from syclops.cli import streams
from syclops.comparison.pairing.ledger import Outcome
from syclops.comparison.words import printable

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
device_option = click.option(
    "--device", metavar="FILTER", help="cpu, gpu, level_zero:gpu:1, ... [default: SYCLOPS_DEVICE]"
)


class Group(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        streams.make_forgiving()
        try:
            return super().main(*arguments, **options)
        finally:
            if failure := streams.lost_output():
                complain(f"the output could not be written: {failure.strerror}")
                sys.exit(Outcome.INCOMPLETE.value)


def complain(message: str) -> None:
    click.echo(f"syclops: {printable(message)}", err=True)


class Command(click.Command):
    """Keeps status 1 for mismatches, which Python and click would also use for failures."""

    def invoke(self, ctx: click.Context) -> None:
        try:
            status = super().invoke(ctx)
        except (DeviceError, MemoryError, OSError, OverflowError, TypeError, ValueError) as error:
            complain(str(error) or type(error).__name__)
            status = Outcome.INCOMPLETE.value
        except KeyboardInterrupt:
            complain("interrupted")
            status = Outcome.INCOMPLETE.value
        except click.ClickException:
            raise
        except Exception:
            traceback.print_exc()
            status = Outcome.INCOMPLETE.value
        ctx.exit(status)


def console() -> Console:
    # In a pipe nothing is wrapped, so that each row stays one line for grep.
    width = None if sys.stdout.isatty() else 10_000
    return Console(markup=False, highlight=False, emoji=False, width=width)


def print_json(document: object) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))
