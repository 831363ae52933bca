"""`syclops devices`."""

import click
from rich.table import Table

from syclops._backend import cache
from syclops._backend.devices import survey
from syclops.cli.output import PASSED, Command, console, device_option, json_option, print_json


@click.command(cls=Command)
@device_option
@json_option
def devices(device: str | None, as_json: bool) -> int:
    """List the devices, their float64 support, and the one selected."""
    rows = [found._asdict() for found in survey(device)]
    if as_json:
        print_json({"devices": rows})
        return PASSED
    table = Table("device", "name", "float64", "", box=None, pad_edge=False)
    for row in rows:
        note = "selected" if row["selected"] else "" if row["usable"] else "unusable: no USM"
        table.add_row(row["filter"], row["name"], "yes" if row["float64"] else "no", note)
    console().print(table)
    if reason := cache.why_unused():
        click.echo(f"The kernel cache {cache.location()!r} is not used: {reason}")
    return PASSED
