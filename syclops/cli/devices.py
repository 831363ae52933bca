"""`syclops devices`."""

import click
from rich.table import Table

from syclops._backend import cache
from syclops._backend.devices import survey
from syclops.cli.output import Command, console, device_option, json_option, print_json
from syclops.comparison.pairing.ledger import Outcome


@click.command(cls=Command)
@device_option
@json_option
def devices(device: str | None, as_json: bool) -> int:
    """List the devices, their float64 support, and the one selected."""
    listed = survey(device)
    if as_json:
        print_json({"devices": [each._asdict() for each in listed]})
        return Outcome.PASSED.value
    table = Table("device", "name", "float64", "", box=None, pad_edge=False)
    for each in listed:
        note = "" if each.usable else "unusable: no USM"
        if each.selected:
            note = "selected"
        table.add_row(each.filter, each.name, "yes" if each.float64 else "no", note)
    console().print(table)
    if reason := cache.why_unused():
        click.echo(f"The kernel cache {cache.location()!r} is not used: {reason}")
    return Outcome.PASSED.value
