"""`syclops compare`."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import click

from syclops import Report, get_queue
from syclops.cli import compare_options
from syclops.cli.output import (
    MISMATCH,
    NOT_DONE,
    PASSED,
    Command,
    complain,
    device_option,
    json_option,
    print_json,
)
from syclops.cli.progress import progress
from syclops.comparison.batch import Batch
from syclops.comparison.criteria import OPTIONS
from syclops.comparison.leaves import Leaves
from syclops.files import FileError, load
from syclops.files.contents import Contents
from syclops.files.folders import list_files
from syclops.files.hints import Hints
from syclops.files.naming import name_tensors, rename
from syclops.files.pairing import pair_contents

_PATH = click.Path(path_type=Path, readable=False)


@click.command(cls=Command)
@click.argument("actual", type=_PATH)
@click.argument("expected", type=_PATH)
@compare_options.criteria
@compare_options.selection
@device_option
@click.option("--fail-fast", is_flag=True, help="Stop at the first tensor that fails.")
@click.option(
    "--sort",
    type=click.Choice(["order", "worst"], case_sensitive=False),
    default="order",
    help="List tensors in the order of execution, or the worst first.",
)
@click.option("--all", "list_all", is_flag=True, help="List every passing tensor in the table.")
@click.option("--report", "page", type=_PATH, metavar="FILE.html", help="Write a page with plots.")
@json_option
def compare(actual: Path, expected: Path, **options: Any) -> int:
    """Compare saved tensors: ACTUAL against the reference, EXPECTED.

    Each is a .npy, .npz, .safetensors, .pt, .gguf, .onnx, .pb, Polygraphy .json, image, text table,
    raw dump, or a folder of these. Exit status: 0 passed, 1 mismatch, 2 could not be done.
    """
    page, device = options["page"], options["device"]
    if page:
        _check_page(page)
    leaves, baseline = _match(actual, expected, options)
    usual = {name: options[name] for name in OPTIONS} | {
        "limits": dict(options["limits"]),
        "baseline": baseline,
    }
    settings = [(pattern, _with_mask(changes)) for pattern, changes in options["settings"]]
    patterns = settings, options["only"], options["ignore"]
    batch = Batch(leaves, _with_mask(usual), *patterns, device=device, survive=(FileError,))
    if batch.cases:
        get_queue(device)
    with progress() as show:
        report = batch.judge(fail_fast=options["fail_fast"], on_progress=show)

    if page:
        report.write_html(page, title=f"{actual} against {expected}")
    if options["as_json"] and (len(report) or report.left_out):
        print_json(report.to_dict())
    elif len(report) or report.left_out:
        _print(report, options["sort"] == "worst", options["list_all"])
    for message in report.errors.values():
        complain(message)
    return NOT_DONE if report.errors else PASSED if report else MISMATCH


def _print(report: Report, worst_first: bool, every_row: bool) -> None:
    lines = report.lines(worst_first=worst_first, every_row=every_row)
    coloured = [click.style(line, fg="red") if line.startswith("FAIL ") else line for line in lines]
    # Left to itself, click would write UTF-8 to a stream that is set to ASCII.
    click.echo("\n".join(coloured), sys.stdout)
    click.secho(report.verdict, sys.stdout, fg="green" if report else "red", bold=True)


def _check_page(page: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{page}: the name of a report must end in .html")
    if not page.parent.is_dir():
        raise ValueError(f"{page}: there is no folder {page.parent}")
    if not importlib.util.find_spec("matplotlib"):
        raise ValueError("--report needs matplotlib; install it with: pip install matplotlib")


def _with_mask(options: dict[str, Any]) -> dict[str, Any]:
    """With the array in place of its FILE[:NAME]."""
    if options.get("mask") is None:
        return options
    file, name = options["mask"], None
    if not Path(file).exists() and ":" in file:
        file, name = file.rsplit(":", 1)
    tensors = load(file)
    if name not in tensors and (name is not None or len(tensors) != 1):
        raise ValueError(
            f"{file}: write the mask as FILE:NAME, with one of {', '.join([*tensors][:10])}"
        )
    return {**options, "mask": tensors[name or next(iter(tensors))]}


def _match(actual: Path, expected: Path, options: dict[str, Any]) -> tuple[Leaves, Leaves | None]:
    """The pairs of actual and expected, and those of the baseline and expected."""
    paths = [(actual, "actual"), (expected, "expected")]
    paths += [(options["baseline"], "actual")] if options["baseline"] else []
    are_folders, listings = actual.is_dir() and expected.is_dir(), []
    for path, side in paths:
        hints = Hints.parse(options[f"{side}_dtype"] or options["dtype"], options["shape"])
        listings.append(list_files(path, hints))
    sides = name_tensors(listings, options["ignore"])
    for (path, _), found in zip(paths, sides):
        if not found.tensors and not found.unread:
            raise ValueError(f"{path}: it holds no tensors to compare")
    changes = [(prefix, "") for prefix in options["strip_prefix"]]
    left, right, *baseline = rename(sides, [*changes, *options["rename"], *options["rename_regex"]])
    how = {"transpose": options["transpose"], "by_values": options["pair"] == "values"}

    def pair(side: Contents) -> Leaves:
        if len(side.tensors) == len(right.tensors) == 1 and not are_folders:
            [own], [name] = side.tensors, right.tensors
            side = Contents().include(side, lambda old: name if old == own else old)
        return pair_contents(side, right, options["device"], **how)

    return pair(left), pair(*baseline) if baseline else None
