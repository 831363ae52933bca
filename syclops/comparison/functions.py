"""The public comparing functions."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from syclops._arrays.axes import broadcast_shapes
from syclops._arrays.dtypes import BOOL
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import take
from syclops._skeletons.call import Call
from syclops._skeletons.map import shared_order
from syclops.comparison import calls
from syclops.comparison.attachments import Attacher
from syclops.comparison.criteria import OPTIONS, Criteria
from syclops.comparison.diagnosis import find_causes
from syclops.comparison.judge import follow_data, judge
from syclops.comparison.measures import find_verdict
from syclops.comparison.pairs import Pair, Piece
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.comparison.suspects import Finding
from syclops.comparison.tolerance import Tolerance
from syclops.typing import ArrayInput, DeviceChoice, Result, Rule


@in_default_mode
def isclose(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: int | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    device: DeviceChoice = None,
) -> Result:
    """Return where `|actual - expected| <= atol + rtol * |expected|`, evaluated exactly.

    The operands broadcast. Giving any of `rtol`, `atol` and `ulp` sets the others to zero. Giving
    none takes torch's defaults for the looser dtype, or zero if either side is an integer array.
    For small data the default `atol` is lower: about a thousandth of `expected`'s root mean square.

    Args:
        rtol, atol: Numbers, or arrays that broadcast to the operands.
        ulp: Also pass within so many steps of `actual`'s float dtype, `expected` being rounded to
            that dtype first.
        rule: "either" passes within `atol`, or within `rtol * |expected|`, as Polygraphy does.
        equal_nan: Let NaN match NaN. An infinity matches only itself.
    """
    pair = Pair.take(actual, expected, device)
    tolerance = Tolerance.parse(rtol, atol, ulp, rule, equal_nan).for_dtypes(pair.deciding_dtypes)
    x, y = take(pair.actual), take(pair.expected)
    shape = broadcast_shapes(x.shape, y.shape)
    extra = Attacher(Pair, device).tolerances({"rtol": rtol, "atol": atol}, shape, pair.is_complex)
    call = Call(device, x, y, *extra.values())
    views = call.place_all({"x": x, "y": y, **extra}, shape)
    passes = call.new_result(shape, BOOL, shared_order(views, shape))
    piece = Piece(call.device, {**views, "passes": passes}, (0,) * len(shape))
    # Broadcasting repeats every expected value alike, so their mean square stays the same.
    energy, size = find_verdict(tolerance, piece).least_energy, math.prod(shape)
    followed = follow_data(Pair(y, y, device), tolerance, energy, size, pair.deciding_dtypes)
    if followed != tolerance:
        find_verdict(followed, piece)
    return call.deliver(passes)


def allclose(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: int | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    device: DeviceChoice = None,
) -> bool:
    """Return whether the shapes are equal and every element passes, as in `isclose`.

    Only a scalar `expected` is broadcast, and not onto an empty array.

    Args:
        mask: Bools, or zeros and ones, that cover the leading axes as in `actual[mask]`. Elements
            outside it do not count.
    """
    return calls.all_close(Pair, actual, expected, _options(locals()), device)


def compare(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: int | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    baseline: ArrayInput | None = None,
    limits: Mapping[str, float] | None = None,
    figures: str | Iterable[str] = (),
    axis: int = -1,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    device: DeviceChoice = None,
) -> Comparison:
    """Return the verdict of `allclose` with its figures.

    Args:
        baseline: An honest run in `actual`'s precision, where `expected` is a wider one. In place
            of the default tolerance, `actual`'s RMSE may then be 4 times the baseline's, and its
            largest error 10 times.
        figures: More figures to compute, such as "top1_agreement" or "mean_kl".
        axis: That of the rows, for the figures that have them.
        limits: Bounds on figures, such as `{"snr": 40, "p99_abs_diff": 1e-3}`. They replace
            the default tolerance. One that is given still binds every element, unless
            `mismatches` or `mismatch_fraction` is limited.
        quantiles: Levels from 0 to 1 at which to report differences, in three more passes.
        data_range: The peak for `psnr`.
    """
    return calls.compare_one(Pair, actual, expected, _options(locals()), device)


def compare_all(
    actual: object,
    expected: object,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: int | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    baseline: object = None,
    limits: Mapping[str, float] | None = None,
    figures: str | Iterable[str] = (),
    axis: int = -1,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    only: calls.Patterns = (),
    ignore: calls.Patterns = (),
    check_dtype: bool = False,
    device: DeviceChoice = None,
) -> Report:
    """Walk two dicts, sequences or frameworks' outputs, and `compare` each pair.

    A missing or extra key fails, and so does having no array to compare.

    Args:
        overrides: Options for the dotted paths that a glob matches: `{"*.logits": {"atol": 1e-3}}`.
        only, ignore: Globs that choose among the paths.
        mask: It applies to the arrays whose leading axes it fits. The others are compared whole.
        check_dtype: Fail where the two dtypes differ.
    """
    options = _options(locals())
    return calls.batch(Pair, actual, expected, options, overrides, only, ignore, device).judge()


def assert_close(
    actual: object,
    expected: object,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: int | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    baseline: object = None,
    limits: Mapping[str, float] | None = None,
    figures: str | Iterable[str] = (),
    axis: int = -1,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    only: calls.Patterns = (),
    ignore: calls.Patterns = (),
    check_dtype: bool = False,
    msg: str | Callable[[str], str] | None = None,
    device: DeviceChoice = None,
) -> None:
    """Raise AssertionError, with `msg` and the `Report`, unless `compare_all` passes."""
    __tracebackhide__ = True
    options = _options(locals())
    calls.batch(Pair, actual, expected, options, overrides, only, ignore, device).demand(msg)


def diagnose(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: int | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    device: DeviceChoice = None,
) -> tuple[Finding, ...]:
    """Return what would make two arrays agree: swapped axes, a scale, a bad region and so on.

    Each finding has been verified on the whole arrays. A pass, or plain noise, gives none.
    """
    options = _options(locals())
    pair = calls.one_pair(Pair, actual, expected, options, device)
    if pair.shape_problem():  # a mask and tolerances then have the shape of expected
        alone = calls.one_pair(Pair, pair.expected, pair.expected, options, device)
        pair = pair.with_sides({**alone.sides, "x": pair.actual})
    return find_causes(pair, judge(pair, Criteria.parse(**options)))


def _options(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments[name] for name in OPTIONS if name in arguments}
