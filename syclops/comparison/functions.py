"""The public comparing functions."""

import math
from collections.abc import Callable, Iterable, Mapping

from syclops._arrays.axes import broadcast_shapes
from syclops._arrays.dtypes import BOOL
from syclops._arrays.float_mode import in_default_mode
from syclops._docstrings import described
from syclops._skeletons.call import Call
from syclops._skeletons.map import shared_order
from syclops.comparison import arguments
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
@described(arguments.OF_ALLCLOSE)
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
    """Return a bool array of where `actual` is close to `expected`. The operands broadcast.

    Examples:
        >>> syclops.isclose(np.int32([-(2**31), 5]), np.int32([0, 4]), atol=1)
        array([False,  True])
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


@described(arguments.OF_ALLCLOSE)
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
    """Return whether the shapes are equal and every element is close.

    Only a scalar `expected` is broadcast, and not onto an empty array.

    Examples:
        >>> syclops.allclose([128001], [128000])
        False
    """
    options = Options(rtol=rtol, atol=atol, ulp=ulp, rule=rule, equal_nan=equal_nan, mask=mask)
    return Comparator(device).allclose(actual, expected, options)


@described(arguments.OF_COMPARE)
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
    """Return a `Comparison` of two arrays: whether they match, with figures and a text.

    Examples:
        >>> result = syclops.compare([1.0, 2.5], [1.0, 2.0], atol=0.1)
        >>> result.passed, result.max_abs_diff, result.max_abs_diff_index
        (False, 0.5, (1,))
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


@described(arguments.OF_COMPARE_ALL)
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
    """Return a `Report` with a `Comparison` for each pair of arrays in two collections.

    A missing or extra key fails, and so does having no array to compare.

    Examples:
        >>> actual = {"a": np.ones(3), "b": np.zeros(3)}
        >>> expected = {"a": np.ones(3), "b": np.ones(3)}
        >>> syclops.compare_all(actual, expected).first_failure
        'b'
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


@described(arguments.OF_ASSERT_CLOSE)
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
    """Raise AssertionError, with the text of the `Report`, unless `compare_all` passes.

    Examples:
        >>> syclops.assert_close(np.float16([0.1, 0.2]), np.float64([0.1, 0.2]), ulp=0)
    """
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


@described(arguments.OF_COMPARE)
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

    Examples:
        >>> expected = np.arange(12.0).reshape(3, 4)
        >>> print(*syclops.diagnose(expected / 8, expected))
        actual is expected times 0.125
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
