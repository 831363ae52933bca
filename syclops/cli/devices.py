"""`syclops devices`."""

import click
from rich.table import Table

from syclops import get_queue
from syclops._engine.devices import is_usable, list_devices
from syclops.cli.output import PASSED, Command, console, device_option, json_option, print_json


@click.command(cls=Command)
@device_option
@json_option
def devices(device: str | None, as_json: bool) -> int:
    """List the devices, their float64 support, and the one selected."""
    selected = get_queue(device).sycl_device
    rows = [
        {
            "filter": found.filter_string,
            "name": found.name.strip(),
            "float64": found.has_aspect_fp64,
            "usable": is_usable(found),
            "selected": found == selected,
        }
        for found in list_devices()
    ]
    if as_json:
        print_json({"devices": rows})
        return PASSED
    table = Table("device", "name", "float64", "", box=None, pad_edge=False)
    for row in rows:
        note = "selected" if row["selected"] else "" if row["usable"] else "unusable: no USM"
        table.add_row(row["filter"], row["name"], "yes" if row["float64"] else "no", note)
    console().print(table)
    return PASSED
