"""The options of `syclops compare`, and the reading of their values."""

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

import click

from syclops.comparison.rules.options import OPTION_NAMES
from syclops.files.pairing.naming import Renaming

Function = TypeVar("Function", bound=Callable[..., object])


class TensorSetting(NamedTuple):
    """One `--set`. A mask in it is still the name of a file."""

    pattern: str
    changes: Mapping[str, object]


@dataclasses.dataclass(frozen=True)
class Arguments:
    """The command line, as click has parsed it."""

    actual: Path
    expected: Path
    rtol: float | None
    atol: float | None
    ulp: float | None
    rule: str
    equal_nan: bool
    check_dtype: bool
    mask: str | None
    baseline: Path | None
    figures: tuple[str, ...]
    axis: int
    limits: tuple[tuple[str, float], ...]
    quantiles: tuple[float, ...]
    data_range: float | None
    settings: tuple[TensorSetting, ...]
    only: tuple[str, ...]
    ignore: tuple[str, ...]
    strip_prefix: tuple[Renaming, ...]
    rename: tuple[Renaming, ...]
    rename_regex: tuple[Renaming, ...]
    transpose: tuple[str, ...]
    pair: str
    dtype: str | None
    actual_dtype: str | None
    expected_dtype: str | None
    shape: str | None
    device: str | None
    fail_fast: bool
    sort: str
    list_all: bool
    page: Path | None
    as_json: bool


def number(text: str) -> int | float:
    """Integers stay integers, which floats would round."""
    try:
        return int(text)
    except ValueError:
        return float(text)


def _split(text: str, separator: str, form: str) -> tuple[str, str]:
    left, has_separator, right = text.rpartition(separator)
    if not has_separator:
        raise ValueError(f"{text!r} is not of the form {form}")
    return left, right


def limit(text: str) -> tuple[str, int | float]:
    name, value = _split(text, "=", "NAME=VALUE")
    return name.strip().replace("-", "_"), number(value)


def limits_by_name(given: Iterable[tuple[str, float]]) -> dict[str, float]:
    limits: dict[str, float] = {}
    for name, value in given:
        if name in limits and limits[name] != value:
            raise ValueError(f"{name!r} has two limits, {limits[name]} and {value}; give one")
        limits[name] = value
    return limits


def prefix(text: str) -> Renaming:
    return Renaming.of_prefix(text, "")


def prefix_change(text: str) -> Renaming:
    return Renaming.of_prefix(*_split(text, "=", "OLD=NEW"))


def regex_change(text: str) -> Renaming:
    pattern, replacement = _split(text, "=", "PATTERN=REPLACEMENT")
    try:
        re.sub(pattern, replacement, "")  # this checks the replacement too
    except (re.error, IndexError) as error:
        raise ValueError(f"{text!r}: {error}") from None
    return Renaming.of_regex(pattern, replacement)


def setting(text: str) -> TensorSetting:
    """Names that are not options are taken for limits."""
    # A mask's FILE:NAME has a colon too.
    parts = re.fullmatch(r"(.*):(\s*[\w.-]+\s*=.*)", text, re.DOTALL)
    if not parts:
        raise ValueError(f"{text!r} is not of the form GLOB:NAME=VALUE,...")
    pattern, assignments = parts.groups()
    changes: dict[str, object] = {}
    figures, limits = [], []
    for assignment in assignments.split(","):
        name, value = map(str.strip, _split(assignment, "=", "NAME=VALUE"))
        name = name.replace("-", "_")
        if name in ("mask", "baseline") and value.lower() == "none":
            changes[name] = None
        elif name == "mask":
            changes[name] = value
        elif name == "rule":
            changes[name] = value.lower()
        elif name in ("equal_nan", "check_dtype"):
            changes[name] = click.BOOL(value)
        elif name in ("figure", "figures"):
            figures.append(value)
        elif name in OPTION_NAMES and name not in ("limits", "baseline"):
            changes[name] = number(value)
        else:
            limits.append((name, number(value)))
    if figures:
        changes["figures"] = figures
    return TensorSetting(pattern, {**changes, "limits": limits_by_name(limits)})


def _options(*options: Callable[[Function], Function]) -> Callable[[Function], Function]:
    """Several of click's options as one decorator."""

    def add_all(command: Function) -> Function:
        for option in reversed(options):
            command = option(command)
        return command

    return add_all


_many = functools.partial(click.option, multiple=True)

criteria = _options(
    click.option(
        "--rtol", type=number, help="Relative tolerance. Giving any of the three zeroes the others."
    ),
    click.option("--atol", type=number, help="Absolute tolerance."),
    click.option("--ulp", type=number, help="Tolerance in steps of ACTUAL's float dtype."),
    click.option(
        "--rule",
        type=click.Choice(["sum", "either"], case_sensitive=False),
        default="sum",
        help="Within atol + rtol*|expected|, or within either.",
    ),
    click.option("--equal-nan", is_flag=True, help="Let NaN match NaN."),
    click.option("--check-dtype", is_flag=True, help="Fail where the dtypes differ."),
    click.option(
        "--mask",
        metavar="FILE[:NAME]",
        help="Compare only where this is true or 1. It covers leading axes.",
    ),
    click.option(
        "--baseline",
        type=click.Path(path_type=Path, readable=False),
        help="A trusted run in ACTUAL's precision, whose error sets the limits.",
    ),
    _many(
        "--figure",
        "figures",
        metavar="NAME",
        help="Also compute a figure: top1_agreement, mean_kl, ...",
    ),
    click.option(
        "--axis", type=int, default=-1, help="That of the rows, for the figures that have them."
    ),
    _many(
        "--limit",
        "limits",
        type=limit,
        metavar="NAME=VALUE",
        help="Bound a figure: snr=40, p99_abs_diff=1e-3.",
    ),
    _many(
        "--quantile",
        "quantiles",
        type=float,
        metavar="Q",
        help="Also report this quantile, from 0 to 1.",
    ),
    click.option("--data-range", type=number, help="The peak for PSNR."),
    _many(
        "--set",
        "settings",
        type=setting,
        metavar="GLOB:NAME=VALUE,...",
        help="Options or limits for some tensors: '*.logits:atol=1e-3,max_kl=0.5'.",
    ),
)

selection = _options(
    _many("--only", metavar="GLOB", help="Compare only these tensors."),
    _many("--ignore", metavar="GLOB", help="Leave these tensors, settings or files out."),
    _many(
        "--strip-prefix",
        type=prefix,
        metavar="PREFIX",
        help="Remove a prefix from the names on both sides.",
    ),
    _many(
        "--rename", type=prefix_change, metavar="OLD=NEW", help="Replace a prefix on both sides."
    ),
    _many(
        "--rename-regex",
        type=regex_change,
        metavar="PATTERN=REPLACEMENT",
        help="Replace each match on both sides, as re.sub does.",
    ),
    _many("--transpose", metavar="GLOB", help="Swap the last two axes of these tensors of ACTUAL."),
    click.option(
        "--pair",
        type=click.Choice(["names", "values"], case_sensitive=False),
        default="names",
        help="With values, pair what names leave over by scope, or by shape and values.",
    ),
    click.option("--dtype", help="Of raw dumps, and of .npy files that lost bfloat16 or float8."),
    click.option("--actual-dtype", metavar="DTYPE", help="The same, for ACTUAL alone."),
    click.option("--expected-dtype", metavar="DTYPE", help="The same, for EXPECTED alone."),
    click.option("--shape", help="Of raw dumps and text, as in 1,3,-1."),
)
