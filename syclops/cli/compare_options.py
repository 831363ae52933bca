"""The options of `syclops compare`, and the reading of their values."""

import functools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from syclops.comparison.criteria import OPTIONS

Settings = dict[str, Any]


def number(text: str) -> int | float:
    """Integers stay integers, which floats would round."""
    try:
        return int(text)
    except ValueError:
        return float(text)


def _split(text: str, separator: str, form: str) -> tuple[str, str]:
    left, found, right = text.rpartition(separator)
    if not found:
        raise ValueError(f"{text!r} is not of the form {form}")
    return left, right


def limit(text: str) -> tuple[str, int | float]:
    name, value = _split(text, "=", "NAME=VALUE")
    return name.strip().replace("-", "_"), number(value)


def prefix_change(text: str) -> tuple[str, str]:
    return _split(text, "=", "OLD=NEW")


def regex_change(text: str) -> tuple[re.Pattern[str], str]:
    pattern, replacement = _split(text, "=", "PATTERN=REPLACEMENT")
    try:
        re.sub(pattern, replacement, "")
    except (re.error, IndexError) as error:
        raise ValueError(f"{text!r}: {error}") from None
    return re.compile(pattern), replacement


def setting(text: str) -> tuple[str, Settings]:
    """Names that are not options are taken for limits."""
    # A mask's FILE:NAME has a colon too.
    found = re.fullmatch(r"(.*):(\s*[\w.-]+\s*=.*)", text, re.DOTALL)
    if not found:
        raise ValueError(f"{text!r} is not of the form GLOB:NAME=VALUE,...")
    pattern, assignments = found.groups()
    changes: Settings = {}
    for assignment in assignments.split(","):
        name, value = map(str.strip, _split(assignment, "=", "NAME=VALUE"))
        name = name.replace("-", "_")
        if name == "rule":
            changes[name] = value.lower()
        elif name in ("equal_nan", "check_dtype"):
            changes[name] = click.BOOL(value)
        elif name == "mask":
            changes[name] = None if value.lower() == "none" else value
        elif name == "baseline" and value.lower() == "none":
            changes[name] = None
        elif name in ("figure", "figures"):
            changes.setdefault("figures", []).append(value)
        elif name in OPTIONS and name not in ("limits", "baseline"):
            changes[name] = number(value)
        else:
            changes.setdefault("limits", {})[name] = number(value)
    return pattern, changes


def _options(*options: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return lambda command: functools.reduce(lambda c, option: option(c), reversed(options), command)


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
        help="An honest run in ACTUAL's precision, whose error sets the limits.",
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
        help="Options or limits for some tensors: '*.logits:atol=1e-3,cosine=0.99'.",
    ),
)

selection = _options(
    _many("--only", metavar="GLOB", help="Compare only these tensors."),
    _many("--ignore", metavar="GLOB", help="Leave these tensors out."),
    _many("--strip-prefix", metavar="PREFIX", help="Remove a prefix from the names on both sides."),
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
        help="With values, pair what names leave over by shape and values.",
    ),
    click.option("--dtype", help="Of raw dumps, and of .npy files that lost bfloat16 or float8."),
    click.option("--actual-dtype", metavar="DTYPE", help="The same, for ACTUAL alone."),
    click.option("--expected-dtype", metavar="DTYPE", help="The same, for EXPECTED alone."),
    click.option("--shape", help="Of raw dumps and text, as in 1,3,-1."),
)
