"""`syclops selfcheck`."""

from typing import Any

import click

from syclops._backend.devices import select_device, usable_devices
from syclops._backend.runtime import import_dpnp
from syclops.cli.output import MISMATCH, PASSED, Command, device_option, json_option, print_json


@click.command(cls=Command)
@click.option("--all", "every_device", is_flag=True, help="Check every usable device.")
@device_option
@json_option
def selfcheck(every_device: bool, device: str | None, as_json: bool) -> int:
    """Check a device's answers against host_ref, bit for bit."""
    if every_device and device:
        raise click.UsageError("pass --all or --device, not both")
    usable = usable_devices() if every_device else []
    results = [_check(choice, quiet=as_json) for choice in usable or [device]]
    passed = all(result["passed"] for result in results)
    if as_json:
        print_json({"passed": passed, "devices": results})
    return PASSED if passed else MISMATCH


def _check(choice: Any, *, quiet: bool) -> dict[str, Any]:
    from syclops.selfcheck.cases import FAMILIES

    def say(line: str) -> None:
        if not quiet:
            click.echo(line)

    device = select_device(choice)
    import_dpnp()  # without it no case can be run, which is no verdict on the device
    say(device.name)
    total, failures = 0, list[str]()
    for family, cases in FAMILIES.items():
        if not device.loads_kernels and family != "abs_diff":
            say(f"  {family}: not available without SPIR-V")
            continue
        outcomes = [_outcome(case, device) for case in cases()]
        wrong = [outcome for outcome in outcomes if outcome]
        say(
            f"  {family}: {len(outcomes) - len(wrong)} of {len(outcomes)} cases agree with host_ref"
        )
        for failure in wrong:
            say(f"    {failure}")
        total, failures = total + len(outcomes), failures + wrong
    say("  FAILED" if failures else "  passed")
    return {"device": device.name, "passed": not failures, "cases": total, "failures": failures}


def _outcome(case: Any, device: Any) -> str | None:
    from syclops.selfcheck.agreement import disagreement

    try:
        return disagreement(case, device)
    except Exception as error:  # garbage from a device can raise anything
        return f"{case}: {error!r}"
