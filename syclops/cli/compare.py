"""`syclops compare`."""

import importlib.util
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from syclops import Comparison, Report, get_queue
from syclops.cli import compare_options
from syclops.cli.output import MISMATCH, PASSED, Command, device_option, json_option, print_json
from syclops.cli.summary import closing_line, print_summary, progress
from syclops.comparison.criteria import OPTIONS
from syclops.comparison.judge import judge
from syclops.comparison.trees import assign_criteria
from syclops.files.hints import Hints
from syclops.files.loading import list_tensors
from syclops.files.pairing import Match, matching_any_iteration, pair_by_name, rename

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
    matches = _match(actual, expected, options)
    usual = {name: options[name] for name in OPTIONS} | {"limits": dict(options["limits"])}
    criteria = assign_criteria(matches, usual, options["settings"], matching_any_iteration)
    matches = _select(matches, options["only"], options["ignore"])
    get_queue(device)

    results: dict[str, Comparison] = {}
    with progress(len(matches)) as show:
        for name, match in matches.items():
            pair = match.open(device, lambda share: show(len(results) + share))
            results[name] = judge(pair, criteria[name])
            if options["fail_fast"] and not results[name]:
                break
    report, skipped = Report(results), len(matches) - len(results)

    if page:
        from syclops.cli.page import write_page

        title = f"{actual} against {expected}"
        write_page(
            page,
            title,
            closing_line(report, skipped),
            report,
            lambda name: matches[name].open(device),
        )
    if options["as_json"]:
        print_json({**report.to_dict(), "not_compared": skipped})
    else:
        print_summary(report, skipped, list_all=options["list_all"])
    return PASSED if report else MISMATCH


def _check_page(page: Path) -> None:
    if page.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"{page}: the name of a report must end in .html")
    if not page.parent.is_dir():
        raise ValueError(f"{page}: there is no folder {page.parent}")
    if not importlib.util.find_spec("matplotlib"):
        raise ValueError("--report needs matplotlib; install it with: pip install matplotlib")


def _match(actual: Path, expected: Path, options: dict[str, Any]) -> dict[str, Match]:
    both_folders = actual.is_dir() and expected.is_dir()
    sides = []
    for side, path in (("actual", actual), ("expected", expected)):
        hints = Hints.parse(options[f"{side}_dtype"] or options["dtype"], options["shape"])
        sides.append(list_tensors(path, hints, unwrap=not both_folders))
        if not sides[-1]:
            raise ValueError(f"{path}: it holds no tensors to compare")
    prefixes = [(prefix, "") for prefix in options["strip_prefix"]] + list(options["rename"])
    left, right = rename(sides, prefixes)
    if len(left) == len(right) == 1 and not both_folders:
        left = dict(zip(right, left.values()))
    return pair_by_name(left, right)


def _select(
    matches: dict[str, Match], only: Sequence[str], ignore: Sequence[str]
) -> dict[str, Match]:
    wanted, unwanted = (
        {name for pattern in patterns for name in matching_any_iteration(pattern, matches)}
        for patterns in (only, ignore)
    )
    kept = {
        name: match
        for name, match in matches.items()
        if (name in wanted or not only) and name not in unwanted
    }
    if not kept:
        raise ValueError("--only and --ignore leave no tensors to compare")
    return kept
