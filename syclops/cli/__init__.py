"""The `syclops` command."""

import click

from syclops.cli.audit import audit
from syclops.cli.compare import compare
from syclops.cli.devices import devices
from syclops.cli.output import Group
from syclops.cli.selfcheck import selfcheck


@click.group(
    cls=Group,
    commands=[audit, compare, devices, selfcheck],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="syclops-oneapi")
def main() -> None:
    """Exact numeric checks on SYCL devices.

    Exit status: 0 passed, 1 mismatch, 2 could not be done.
    """
