"""The kernels of `distance`."""

import functools
import math

from syclops._accumulators.simple import LARGEST_NUMBER, lowest
from syclops._accumulators.sums import exact_sum, may_be_rough
from syclops._arrays.dtypes import FLOAT64, INT64, UINT64, DType, parse_dtype
from syclops._kernel.declarations import (
    Accumulator,
    Operation,
    real_type,
    usual_conversion,
    widest_real,
)
from syclops._skeletons.faults import Explanation
from syclops._skeletons.work import Work
from syclops.abs_diff.function import common_type, difference_dtype
from syclops.typing import DTypeInput

_REMEDY = "ask for a wider dtype, or a float one"
_EXPLANATION = Explanation("the distance", _REMEDY, _REMEDY)
_on_pairs = functools.partial(Operation, operands=("x", "y"), optional=("where",))


def distance_dtype(order: float, difference: DType, asked: DTypeInput | None) -> DType:
    """`difference` is the dtype that `abs_diff` gives."""
    if order not in (1, 2, math.inf):
        raise ValueError(f"ord must be 1, 2 or math.inf, not {order!r}")
    if asked is not None:
        return parse_dtype(asked)
    if difference.is_float or order == math.inf:
        return difference
    return UINT64 if order == 1 else FLOAT64


@functools.cache
def distance_work(order: float, x: DType, y: DType, result: DType, has_float64: bool) -> Work:
    if order == math.inf:
        return Work(_largest(x, y, result, has_float64), explanation=_EXPLANATION)
    return Work(_summed(order == 2, x, y, result, has_float64), explanation=_EXPLANATION)


def _largest(x: DType, y: DType, result: DType, has_float64: bool) -> Operation:
    has_floats = x.is_float or y.is_float or result.is_float
    return _on_pairs(
        "distances/largest.cl",
        result=result,
        accumulators={"rounded": lowest(result.bits), "exact": LARGEST_NUMBER},
        defines=usual_conversion(result) | common_type(x, y),
        types=dict.fromkeys(("gap", "source"), difference_dtype(x, y)),
        real=real_type(has_float64 and has_floats, x, y, result),
        is_light=not has_floats and result.bits <= 16,
    )


def _summed(is_squared: bool, x: DType, y: DType, result: DType, has_float64: bool) -> Operation:
    real, gap, power = widest_real(has_float64), difference_dtype(x, y), 2 if is_squared else 1
    # The digits of a real may end far below the last bit that its value can have.
    unit = min(x.unit_exponent, y.unit_exponent) - (64 if gap.is_float else 0)
    bounds = power * unit, power * (max(x.top_exponent, y.top_exponent) + 1)
    digits = max(x.digits, y.digits)
    seldom_rounds = 2 * digits <= real.digits
    accumulators: dict[str, Accumulator]
    if gap.is_float:
        sum_of = functools.partial(exact_sum, real, *[real] * power, bounds=bounds, has_slack=True)
        accumulators = dict.fromkeys(
            ("crossed", "errors") if is_squared else ("errors",), sum_of(seldom=seldom_rounds)
        )
        # A difference may have any number of digits, but mostly has few more than its operands.
        accumulators["total"] = sum_of() if is_squared else sum_of(significant_bits=digits)
    else:
        accumulators = {"total": exact_sum(real, *[gap] * power, bounds=bounds)}
    defines = {"SQUARED": is_squared, "SELDOM_ROUNDS": seldom_rounds}
    return _on_pairs(
        "distances/summed.cl",
        result=result,
        accumulators=accumulators,
        defines={**defines, **usual_conversion(result), **common_type(x, y)},
        types={"gap": gap, "source": INT64},
        real=real,
        is_light=not gap.is_float and gap.bits == 8,
        may_be_rough=may_be_rough(real, x, y, result),  # such operands have no hard lanes
    )
