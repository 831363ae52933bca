"""`syclops compare`."""

import importlib.util
from pathlib import Path
from typing import Any

import click

from syclops import get_queue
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
from syclops.cli.summary import closing_line, print_summary, progress
from syclops.comparison.batch import Batch
from syclops.comparison.criteria import OPTIONS
from syclops.comparison.leaves import Leaves
from syclops.files import FileError
from syclops.files.contents import Contents
from syclops.files.folders import list_tensors
from syclops.files.hints import Hints
from syclops.files.pairing import pair_contents, rename

_PATH = click.Path(path_type=Path, readable=False)


@click.command(cls=Command)
@click.argument("actual", type=_PATH)
@click.argument("expected", type=_PATH)
@compare_options.criteria
@compare_options.selection
@device_option
@click.option("--fail-fast", is_flag=True, help="Stop at the first tensor that fails.")
@click.option("--all", "list_all", is_flag=True, help="List every passing tensor in the table.")
@click.option("--report", "page", type=_PATH, metavar="FILE.html", help="Write a page with plots.")
@json_option
def compare(actual: Path, expected: Path, **options: Any) -> int:
    """Compare saved tensors: ACTUAL against the reference, EXPECTED.

    Each is a .npy, .npz, .safetensors (or its index .json), .pt, Polygraphy .json, raw dump, or a
    folder of these. Exit status: 0 passed, 1 mismatch, 2 could not be done.
    """
    page, device = options["page"], options["device"]
    if page:
        _check_page(page)
    leaves = _match(actual, expected, options)
    usual = {name: options[name] for name in OPTIONS} | {"limits": dict(options["limits"])}
    patterns = options["settings"], options["only"], options["ignore"]
    batch = Batch(leaves, usual, *patterns, survive=(FileError,))
    if batch.pairs:
        get_queue(device)
    with progress() as show:
        report = batch.judge(fail_fast=options["fail_fast"], on_progress=show)

    if page:
        from syclops.cli.page import write_page

        title = f"{actual} against {expected}"
        write_page(page, title, closing_line(report), report, batch.pairs.__getitem__)
    if options["as_json"] and (len(report) or report.left_out):
        print_json(report.to_dict())
    elif len(report) or report.left_out:
        print_summary(report, list_all=options["list_all"])
    for message in report.errors.values():
        complain(message)
    return NOT_DONE if report.errors else PASSED if report else MISMATCH


def _check_page(page: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{page}: the name of a report must end in .html")
    if not page.parent.is_dir():
        raise ValueError(f"{page}: there is no folder {page.parent}")
    if not importlib.util.find_spec("matplotlib"):
        raise ValueError("--report needs matplotlib; install it with: pip install matplotlib")


def _match(actual: Path, expected: Path, options: dict[str, Any]) -> Leaves:
    both_folders = actual.is_dir() and expected.is_dir()
    sides = []
    for side, path in (("actual", actual), ("expected", expected)):
        hints = Hints.parse(options[f"{side}_dtype"] or options["dtype"], options["shape"])
        sides.append(list_tensors(path, hints, unwrap=not both_folders))
        if not sides[-1].tensors and not sides[-1].unread:
            raise ValueError(f"{path}: it holds no tensors to compare")
    prefixes = [(prefix, "") for prefix in options["strip_prefix"]] + list(options["rename"])
    left, right = rename(sides, prefixes)
    if len(left.tensors) == len(right.tensors) == 1 and not both_folders:
        [own], [name] = left.tensors, right.tensors
        left = Contents().include(left, lambda old: name if old == own else old)
    return pair_contents(left, right, options["device"])
