"""`syclops selfcheck`."""

from typing import NamedTuple

import click

from syclops._backend.devices import select_device, usable_devices
from syclops._backend.runtime import import_dpnp
from syclops.cli.output import Command, device_option, json_option, print_json
from syclops.comparison.pairing.ledger import Outcome
from syclops.typing import DeviceChoice


@click.command(cls=Command)
@click.option("--all", "every_device", is_flag=True, help="Check every usable device.")
@device_option
@json_option
def selfcheck(every_device: bool, device: str | None, as_json: bool) -> int:
    """Check a device's answers against host_ref, bit for bit."""
    if every_device and device:
        raise click.UsageError("pass --all or --device, not both")
    usable = usable_devices() if every_device else []
    results = [_check(each, quiet=as_json) for each in usable or [device]]
    passed = all(result.passed for result in results)
    if as_json:
        print_json({"passed": passed, "devices": [result._asdict() for result in results]})
    return Outcome.PASSED.value if passed else Outcome.MISMATCH.value


class _Checked(NamedTuple):
    device: str
    passed: bool
    cases: int
    failures: list[str]


def _check(device_choice: DeviceChoice, *, quiet: bool) -> _Checked:
    # The other commands have no use for host_ref, which is slow to import.
    from syclops.selfcheck.agreement import disagreement_or_error
    from syclops.selfcheck.cases import FAMILIES

    def say(line: str) -> None:
        if not quiet:
            click.echo(line)

    device = select_device(device_choice)
    import_dpnp()  # without it no case can be run, which is no verdict on the device
    say(device.name)
    total = 0
    failures: list[str] = []
    for family, cases in FAMILIES.items():
        if not device.loads_kernels and family != "abs_diff":
            say(f"  {family}: not available without SPIR-V")
            continue
        outcomes = [disagreement_or_error(case, device) for case in cases()]
        wrong = [outcome for outcome in outcomes if outcome]
        agreeing = len(outcomes) - len(wrong)
        say(f"  {family}: {agreeing} of {len(outcomes)} cases agree with host_ref")
        for failure in wrong:
            say(f"    {failure}")
        total += len(outcomes)
        failures += wrong
    say("  FAILED" if failures else "  passed")
    return _Checked(device.name, not failures, total, failures)
