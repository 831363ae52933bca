"""The public comparing functions."""

import math
from collections.abc import Callable, Iterable, Mapping

from syclops._arrays.axes import broadcast_shapes
from syclops._arrays.dtypes import BOOL
from syclops._arrays.float_mode import in_default_mode
from syclops._skeletons.call import Call
from syclops._skeletons.map import shared_order
from syclops.comparison.calls import Comparator
from syclops.comparison.diagnose.inquiry import find_causes
from syclops.comparison.diagnose.suspects import Finding
from syclops.comparison.judge import judge, lowered_for_small_data
from syclops.comparison.measure.pieces import Piece, fold_here
from syclops.comparison.measure.tallies import quick_tally
from syclops.comparison.pairing.attachments import Attacher
from syclops.comparison.pairing.labels import in_order_of
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.pairing.sides import IN_MEMORY, Side, take_side
from syclops.comparison.plan import Selection
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options, take_overrides
from syclops.comparison.rules.tolerance import Tolerance
from syclops.comparison.tally import Energy
from syclops.typing import Array, ArrayInput, DeviceChoice, Input, Patterns, Rule


@in_default_mode
def isclose(
    actual: Input[Array],
    expected: Input[Array],
    *,
    rtol: Input[Array] | None = None,
    atol: Input[Array] | None = None,
    ulp: float | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    device: DeviceChoice = None,
) -> Array:
    """Return where `|actual - expected| <= atol + rtol * |expected|`, evaluated exactly.

    The operands broadcast. Giving any of `rtol`, `atol` and `ulp` sets the others to zero. Giving
    none takes torch's defaults for the looser dtype, or zero if either side is an integer array.
    For small data the default `atol` is lower: about a thousandth of `expected`'s root mean square.

    Args:
        rtol, atol: Numbers, or arrays that broadcast to the operands.
        ulp: Also pass within so many steps of `actual`'s float dtype, `expected` being rounded to
            that dtype first. A fraction, such as 0.5, is measured from the unrounded `expected`.
        rule: "either" passes within `atol`, or within `rtol * |expected|`, as Polygraphy does.
        equal_nan: Let NaN match NaN. An infinity matches itself, and under `ulp` a value that
            rounds to it.
    """
    pair = Pair.of(take_side(in_order_of(expected, actual)), take_side(expected), device)
    tolerance = Tolerance.parse(rtol, atol, ulp, rule, equal_nan).for_dtypes(pair.deciding_dtypes)
    shape = broadcast_shapes(pair.sides.actual.shape, pair.sides.expected.shape)
    attacher = Attacher(IN_MEMORY, device)
    sides = pair.sides._replace(
        rtol=attacher.tolerance("rtol", in_order_of(expected, rtol), shape, pair.is_complex),
        atol=attacher.tolerance("atol", in_order_of(expected, atol), shape, pair.is_complex),
    )
    operands = sides.map(Side.whole)
    call = Call(device, *operands)
    views = operands.map(lambda operand: call.place(operand).broadcast_to(shape))
    piece = Piece(call.device, views, origin=(0,) * len(shape))
    passes = call.new_result(shape, BOOL, shared_order(views.present(), shape))
    quick = quick_tally(tolerance, piece, passes=passes)
    if not tolerance.suits(Energy(quick.least_energy, math.prod(shape))):
        # Broadcasting repeats every expected value alike, so their mean square stays the same.
        alone = Pair.of(sides.expected, sides.expected, device)
        lowered = lowered_for_small_data(alone, fold_here, tolerance, pair.deciding_dtypes)
        if lowered != tolerance:
            quick_tally(lowered, piece, passes=passes)
    result: Array = call.deliver(passes)
    return result


def allclose(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: float | None = None,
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
    options = Options(rtol=rtol, atol=atol, ulp=ulp, rule=rule, equal_nan=equal_nan, mask=mask)
    return Comparator(device).allclose(actual, expected, options)


def compare(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: float | None = None,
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
            of the default tolerance, each error is then measured against the sizes around it.
            `actual`'s may be 4 times the baseline's overall, and 10 times in any element, row or
            column. If the baseline is float32 or wider, that is 16 and 40 times.
        figures: More figures to compute, such as "top1_agreement" or "mean_kl".
        axis: That of the rows, for the figures that have them.
        limits: Bounds on figures, such as `{"snr": 40, "p99_abs_diff": 1e-3}`. They replace
            the default tolerance. One that is given still binds every element, unless
            `mismatches` or `mismatch_fraction` is limited.
        quantiles: Levels from 0 to 1 at which to report differences, in three more passes.
        data_range: The peak for `psnr`.
    """
    options = Options(
        rtol=rtol,
        atol=atol,
        ulp=ulp,
        rule=rule,
        equal_nan=equal_nan,
        mask=mask,
        baseline=baseline,
        limits=limits,
        figures=figures,
        axis=axis,
        quantiles=quantiles,
        data_range=data_range,
    )
    return Comparator(device).compare(actual, expected, options)


def compare_all(
    actual: object,
    expected: object,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: float | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    baseline: object = None,
    limits: Mapping[str, float] | None = None,
    figures: str | Iterable[str] = (),
    axis: int = -1,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    overrides: Mapping[str, Mapping[str, object]] | None = None,
    only: Patterns = (),
    ignore: Patterns = (),
    check_dtype: bool = False,
    device: DeviceChoice = None,
) -> Report:
    """Walk two dicts, sequences or frameworks' outputs, and `compare` each pair.

    A missing or extra key fails, and so does having no array to compare.

    Args:
        overrides: Options for the dotted paths that a glob matches: `{"*.logits": {"atol": 1e-3}}`.
        only, ignore: Globs that choose among the paths. One that matches a branch takes it all.
        mask: It applies to the arrays whose leading axes it fits, unless that could be chance. The
            others are compared whole.
        check_dtype: Fail where the two dtypes differ.
    """
    options = Options(
        rtol=rtol,
        atol=atol,
        ulp=ulp,
        rule=rule,
        equal_nan=equal_nan,
        mask=mask,
        baseline=baseline,
        limits=limits,
        figures=figures,
        axis=axis,
        quantiles=quantiles,
        data_range=data_range,
        check_dtype=check_dtype,
    )
    selection = Selection(only, ignore, take_overrides(overrides))
    return Comparator(device).compare_all(actual, expected, options, selection)


def assert_close(
    actual: object,
    expected: object,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: float | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    baseline: object = None,
    limits: Mapping[str, float] | None = None,
    figures: str | Iterable[str] = (),
    axis: int = -1,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    overrides: Mapping[str, Mapping[str, object]] | None = None,
    only: Patterns = (),
    ignore: Patterns = (),
    check_dtype: bool = False,
    msg: str | Callable[[str], str] | None = None,
    device: DeviceChoice = None,
) -> None:
    """Raise AssertionError, with `msg` and the `Report`, unless `compare_all` passes."""
    __tracebackhide__ = True
    options = Options(
        rtol=rtol,
        atol=atol,
        ulp=ulp,
        rule=rule,
        equal_nan=equal_nan,
        mask=mask,
        baseline=baseline,
        limits=limits,
        figures=figures,
        axis=axis,
        quantiles=quantiles,
        data_range=data_range,
        check_dtype=check_dtype,
    )
    selection = Selection(only, ignore, take_overrides(overrides))
    Comparator(device).assert_close(actual, expected, options, selection, msg)


def diagnose(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    rtol: ArrayInput | None = None,
    atol: ArrayInput | None = None,
    ulp: float | None = None,
    rule: Rule = "sum",
    equal_nan: bool = False,
    mask: ArrayInput | None = None,
    baseline: ArrayInput | None = None,
    device: DeviceChoice = None,
) -> tuple[Finding, ...]:
    """Return what would make two arrays agree: swapped axes, a scale, a bad region and so on.

    Each finding has been verified on the whole arrays. A pass, or plain noise, gives none.
    """
    options = Options(
        rtol=rtol, atol=atol, ulp=ulp, rule=rule, equal_nan=equal_nan, mask=mask, baseline=baseline
    )
    comparator = Comparator(device)
    pair = comparator.pair(actual, expected, options)
    if pair.shape_flaw():
        # Swapped axes may be the cause. A mask and tolerances then have the shape of expected.
        like_expected = comparator.pair(expected, expected, options)
        pair = Pair(like_expected.sides._replace(actual=pair.sides.actual), device)
    return find_causes(pair, judge(pair, fold_here, Criteria.parse(options)).verdict)
