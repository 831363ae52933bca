"""`syclops compare`."""

import importlib.util
import sys
from pathlib import Path
from typing import Any

import click
from numpy.typing import NDArray

from syclops.cli import compare_options
from syclops.cli.compare_options import Arguments, TensorSetting, limits_by_name
from syclops.cli.output import Command, complain, device_option, json_option, print_json
from syclops.cli.progress import progress
from syclops.comparison.batch import judge_all
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.pairing.ledger import Ledger
from syclops.comparison.pairing.sides import IN_MEMORY
from syclops.comparison.plan import Baselines, Plan, Selection, make_plan
from syclops.comparison.report import Report
from syclops.comparison.rules.options import Options, Override
from syclops.files import FileError, load
from syclops.files.contents import Contents
from syclops.files.hints import Hints
from syclops.files.pairing.folders import Listing, list_files
from syclops.files.pairing.matching import pair_contents
from syclops.files.pairing.naming import name_tensors, rename
from syclops.placement import get_queue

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
def compare(**parsed: Any) -> int:
    """Compare saved tensors: ACTUAL against the reference, EXPECTED.

    Each is a .npy, .npz, .safetensors, .pt, .gguf, .onnx, .pb, Polygraphy .json, image, text table,
    raw dump, or a folder of these. Exit status: 0 passed, 1 mismatch, 2 could not be done.
    """
    arguments = Arguments(**parsed)
    if arguments.page:
        _check_page(arguments.page)
    plan = _plan(arguments)
    if plan.jobs:
        get_queue(arguments.device)  # a wrong device is an error, even if no tensors pair
    with progress("Comparing") as show:
        report = judge_all(plan, fold_here, fail_fast=arguments.fail_fast, on_progress=show)

    if arguments.page:
        report.write_html(arguments.page, title=f"{arguments.actual} against {arguments.expected}")
    if len(report) or report.left_out:
        _print(report, arguments)
    for message in report.errors.values():
        complain(message)
    if not (len(report) or report.errors):
        raise ValueError("no file gave a tensor to compare; what is left out says why")
    return report.ledger.outcome().value


def _print(report: Report, arguments: Arguments) -> None:
    if arguments.as_json:
        print_json(report.to_dict())
        return
    lines = report.lines(worst_first=arguments.sort == "worst", every_row=arguments.list_all)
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


def _plan(arguments: Arguments) -> Plan:
    actual, expected, *baseline = _list_sides(arguments)
    ledger = _pair(actual, expected, arguments)
    trusted = [_pair(each, expected, arguments, is_baseline=True) for each in baseline]
    options = Options(
        rtol=arguments.rtol,
        atol=arguments.atol,
        ulp=arguments.ulp,
        rule=arguments.rule,
        equal_nan=arguments.equal_nan,
        mask=None if arguments.mask is None else _load_mask(arguments.mask),
        baseline=Baselines(trusted[0]) if trusted else None,
        limits=limits_by_name(arguments.limits),
        figures=arguments.figures,
        axis=arguments.axis,
        quantiles=arguments.quantiles,
        data_range=arguments.data_range,
        check_dtype=arguments.check_dtype,
    )
    overrides = [_override(setting) for setting in arguments.settings]
    selection = Selection(arguments.only, arguments.ignore, overrides)
    return make_plan(ledger, options, selection, IN_MEMORY, arguments.device, survive=(FileError,))


def _list_sides(arguments: Arguments) -> list[Contents]:
    """Actual, expected and any baseline, with their tensors' final names."""
    actual_hints = Hints.parse(arguments.actual_dtype or arguments.dtype, arguments.shape)
    expected_hints = Hints.parse(arguments.expected_dtype or arguments.dtype, arguments.shape)
    sources = [(arguments.actual, actual_hints), (arguments.expected, expected_hints)]
    if arguments.baseline:
        # Beside a transposed port it may lie either way, and so must not take the port's shape.
        shape = None if arguments.transpose else actual_hints.shape
        sources.append((arguments.baseline, actual_hints._replace(shape=shape)))
    listings = [list_files(path, hints) for path, hints in sources]
    sides = name_tensors(listings, arguments.ignore)
    if arguments.baseline and _holds_the_other(listings[0], listings[2]):
        raise ValueError("ACTUAL cannot be its own --baseline: it would excuse any fault")
    for (path, _), side in zip(sources, sides):
        if not side.tensors and not side.unread_files:
            raise ValueError(f"{path}: it holds no tensors to compare")
    return rename(sides, [*arguments.strip_prefix, *arguments.rename, *arguments.rename_regex])


def _holds_the_other(first: Listing, second: Listing) -> bool:
    """Whether all the files of either are among the other's, by whatever path."""
    one, other = ({file.path.resolve() for file in side.files} for side in (first, second))
    return bool(one and other) and (one <= other or other <= one)


def _pair(
    side: Contents, expected: Contents, arguments: Arguments, *, is_baseline: bool = False
) -> Ledger:
    are_folders = arguments.actual.is_dir() and arguments.expected.is_dir()
    return pair_contents(
        side,
        expected,
        arguments.device,
        transpose=arguments.transpose,
        by_values=arguments.pair == "values",
        pairs_lone_tensors=not are_folders,
        is_baseline=is_baseline,
    )


def _override(setting: TensorSetting) -> Override:
    changes = dict(setting.changes)
    if isinstance(mask := changes.get("mask"), str):
        changes["mask"] = _load_mask(mask)
    return Override(setting.pattern, changes)


def _load_mask(place: str) -> NDArray[Any]:
    """From FILE:NAME, or from a FILE with one tensor."""
    file, name = place, None
    if not Path(place).exists() and ":" in place:
        file, name = place.rsplit(":", 1)
    tensors = load(file)
    if name is None and len(tensors) == 1:
        [name] = tensors
    if name is None or name not in tensors:
        examples = ", ".join(list(tensors)[:10])
        raise ValueError(f"{file}: write the mask as FILE:NAME, with one of {examples}")
    return tensors[name]
