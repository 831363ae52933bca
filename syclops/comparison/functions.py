"""The public comparing functions."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from syclops._arrays.axes import broadcast_shapes
from syclops._arrays.dtypes import BOOL
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import take
from syclops._skeletons.call import Call
from syclops._skeletons.map import shared_order
from syclops.comparison.batch import Batch
from syclops.comparison.criteria import OPTIONS, Criteria
from syclops.comparison.judge import follow_data, is_within, judge
from syclops.comparison.pairs import Pair, Piece
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.comparison.tally import find_verdict
from syclops.comparison.tolerance import Tolerance
from syclops.comparison.trees import pair_leaves


@in_default_mode
def isclose(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    rule: str = "sum",
    equal_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return where `|actual - expected| <= atol + rtol * |expected|`, evaluated exactly.

    The operands broadcast. Giving any of `rtol`, `atol` and `ulp` sets the others to zero. Giving
    none takes torch's defaults for the looser dtype, or zero if either side is an integer array.
    For small data the default `atol` is lower: about a thousandth of `expected`'s root mean square.

    Args:
        ulp: Also pass within so many steps of `actual`'s float dtype, `expected` being rounded to
            that dtype first.
        rule: "either" passes within `atol`, or within `rtol * |expected|`, as Polygraphy does.
        equal_nan: Let NaN match NaN. An infinity matches only itself.
    """
    pair = Pair.take(actual, expected, device)
    tolerance = Tolerance.parse(rtol, atol, ulp, rule, equal_nan).for_dtypes(pair.deciding_dtypes)
    x, y = take(pair.actual), take(pair.expected)
    call, shape = Call(device, x, y), broadcast_shapes(x.shape, y.shape)
    views = call.place_all({"x": x, "y": y}, shape)
    passes = call.new_result(shape, BOOL, shared_order(views, shape))
    piece = Piece(call.device, {**views, "passes": passes}, (0,) * len(shape))
    # Broadcasting repeats every expected value alike, so their mean square stays the same.
    energy = find_verdict(tolerance, piece).least_energy * y.size / max(1, math.prod(shape))
    followed = follow_data(Pair(y, y, device), tolerance, energy, pair.deciding_dtypes)
    if followed != tolerance:
        find_verdict(followed, piece)
    return call.deliver(passes)


def allclose(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    rule: str = "sum",
    equal_nan: bool = False,
    device: Any = None,
) -> bool:
    """Return whether the shapes are equal and every element passes, as in `isclose`.

    Only a Python scalar `expected` is broadcast, and not onto an empty array.
    """
    tolerance = Tolerance.parse(rtol, atol, ulp, rule, equal_nan)
    return is_within(Pair.take(actual, expected, device), tolerance)


def compare(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    rule: str = "sum",
    equal_nan: bool = False,
    limits: Mapping[str, float] | None = None,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    device: Any = None,
) -> Comparison:
    """Return the verdict of `allclose` with its figures, from one pass over the arrays.

    Args:
        limits: Bounds on figures, such as `{"cosine": 0.997, "p99_abs_diff": 1e-3}`. They replace
            the default tolerance. One that is given still binds every element, unless
            `mismatches` or `mismatch_fraction` is limited.
        quantiles: Levels from 0 to 1 at which to report differences, in three more passes.
        data_range: The peak for `psnr`.
    """
    criteria = Criteria.parse(**_options(locals()))
    return judge(Pair.take(actual, expected, device), criteria)


def compare_all(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    rule: str = "sum",
    equal_nan: bool = False,
    limits: Mapping[str, float] | None = None,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    check_dtype: bool = False,
    device: Any = None,
) -> Report:
    """Walk two dicts or sequences of arrays, and `compare` each pair.

    A missing or extra key fails, and so does having no array to compare.

    Args:
        overrides: Options for the dotted paths that a glob matches: `{"*.logits": {"atol": 1e-3}}`.
        check_dtype: Fail where the two dtypes differ.
    """
    options = _options(locals())
    leaves = pair_leaves(actual, expected, Pair.take, device)
    return Batch(leaves, options, (overrides or {}).items()).judge()


def assert_close(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    rule: str = "sum",
    equal_nan: bool = False,
    limits: Mapping[str, float] | None = None,
    quantiles: Iterable[float] = (),
    data_range: float | None = None,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    check_dtype: bool = False,
    msg: str | None = None,
    device: Any = None,
) -> None:
    """Raise AssertionError, with `msg` and the `Report`, unless `compare_all` passes."""
    __tracebackhide__ = True
    options = _options(locals())
    leaves = pair_leaves(actual, expected, Pair.take, device)
    Batch(leaves, options, (overrides or {}).items()).demand(msg)


def _options(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: arguments[name] for name in OPTIONS if name in arguments}
