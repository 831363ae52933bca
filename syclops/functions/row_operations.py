"""The kernels of softmax and the norms: a vector formula, and a wide one that amends it."""

import dataclasses
import enum
import functools
from typing import NamedTuple

from syclops._accumulators.in_lanes import HIGHEST, estimated_sum
from syclops._accumulators.sums import exact_sum
from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType
from syclops._arrays.rounding import exact, round_to_bits
from syclops._kernel.declarations import Accumulator, Lane, Operation
from syclops._kernel.structs import LONG, ULONG, Struct
from syclops.functions.operations import Path, formula_defines, path_for
from syclops.functions.series import parts

# In a row of up to so many elements, a plain sum of doubles seldom leaves a result unsettled.
SHORT_ROW = 256
# The pairs are the bits of reals, and `eps` those of a float64.
_NORM_PARAMETERS = Struct(
    "NormParameters",
    count=LONG,
    **dict.fromkeys(("eps", "eps_high", "eps_low", "count_high", "count_low"), ULONG),
)
_SOFTMAX_TOTAL = Accumulator(
    "functions/softmax_total.cl",
    Struct(
        "SoftmaxTotal",
        top=ULONG,
        tops=LONG,
        has_nan=LONG,
        **dict.fromkeys(("high", "middle", "low"), ULONG),
        exponent=LONG,
        radius=ULONG,
    ),
    {"unused": Lane("int")},
)


class Kind(enum.IntEnum):
    SOFTMAX, LOG_SOFTMAX, LOGSUMEXP = range(3)


class RowKernels(NamedTuple):
    formulas: list[Operation]  # none if a real is too narrow for x or for the result
    sums: Operation
    results: Operation


@functools.cache
def softmax(kind: Kind, x: DType, result: DType, real: DType, is_short: bool) -> RowKernels:
    sums_up = kind is Kind.LOGSUMEXP

    def formula(path: Path) -> Operation:
        # A log needs the total less 1 to all its digits.
        total = _sum_for(path, real, is_short and kind is Kind.SOFTMAX)
        return Operation(
            "functions/softmax.cl",
            optional=("where",),
            repeating=("out",) if sums_up else (),
            result=result,
            accumulators={"top": HIGHEST, "total": total, "tops": estimated_sum(2)},
            defines={
                "KIND": kind,
                "PASSES": 2,
                "SUMS_UP": sums_up,
                **formula_defines(path, result, real, "LONG_EXP"),
            },
            real=real,
        )

    results = Operation(
        "functions/wide_softmax.cl",
        operands=() if sums_up else ("x",),
        optional=() if sums_up else ("where",),
        result=result,
        accumulators={"total": _SOFTMAX_TOTAL},
        defines={"KIND": kind, "AMENDS": True, **formula_defines(Path.NONE, result, real)},
        types={"x": x},
        real=real,
    )
    formulas = [formula(path) for path in _paths(result, real, x)]
    return RowKernels(formulas, _sums_for(results, ("where",)), results)


@functools.cache
def norm(
    centred: bool, dtypes: tuple[DType, ...], result: DType, real: DType, is_short: bool
) -> RowKernels:
    """`dtypes` are those of x, the weight and the bias."""
    x, weight, bias = dtypes
    common = Operation(
        "functions/norm.cl",
        operands=("x", "weight", "bias"),
        repeating=("weight", "bias"),
        result=result,
        parameters=_NORM_PARAMETERS,
        real=real,
    )

    def formula(path: Path) -> Operation:
        rough, precise = (
            estimated_sum(1 if path is Path.QUICK else 2),
            _sum_for(path, real, is_short),
        )
        return dataclasses.replace(
            common,
            accumulators={"rough": rough, "total": precise, "squares": precise},
            defines={
                "CENTRED": centred,
                "PASSES": 2 if centred else 1,
                "SUMS_UP": False,
                **formula_defines(path, result, real),
            },
        )

    results = dataclasses.replace(
        common,
        file="functions/wide_norm.cl",
        accumulators=_exact_moments(x, weight, bias, result, real),
        defines={"CENTRED": centred, "AMENDS": True, **formula_defines(Path.NONE, result, real)},
        types={"eps": FLOAT64},
    )
    may_overflow = max(x.bits, weight.bits) > 32  # plain doubles, which the quick path would miss
    paths = [p for p in _paths(result, real, *dtypes) if not (p is Path.QUICK and may_overflow)]
    return RowKernels([formula(path) for path in paths], _sums_for(results, ()), results)


@functools.lru_cache(maxsize=256)
def norm_parameters(count: int, eps: float, real: DType) -> bytes:
    fields = {"count": count, "eps": round_to_bits(exact(eps), FLOAT64)}
    # With an eps that a real barely holds, the vector formula settles nothing.
    for name, value in (("eps", min(exact(eps), exact(real.highest))), ("count", exact(count))):
        high, low = parts(value, real, 2)
        fields |= {
            f"{name}_high": round_to_bits(high, real),
            f"{name}_low": round_to_bits(low, real),
        }
    return _NORM_PARAMETERS.pack(**fields)


def _paths(result: DType, real: DType, *operands: DType) -> list[Path]:
    """For one result the wide evaluator goes over its whole row, so pairs are tried before it."""
    first = path_for(result, real)
    if first is Path.NONE or any(dtype.is_float and dtype.bits > real.bits for dtype in operands):
        return []
    return [Path.QUICK, Path.PAIRS] if first is Path.QUICK else [Path.PAIRS]


def _sum_for(path: Path, real: DType, is_short: bool) -> Accumulator:
    if path is Path.QUICK and is_short:
        return estimated_sum(1)
    # Two floats would lose the accuracy of a pair within a few hundred terms.
    return estimated_sum(2 if real is FLOAT64 else 3)


def _sums_for(results: Operation, optional: tuple[str, ...]) -> Operation:
    return dataclasses.replace(
        results,
        operands=("x", "wanted"),
        optional=optional,
        repeating=("wanted",),
        defines={**results.defines, "AMENDS": False},
        result=None,
    )


def _exact_moments(
    x: DType, weight: DType, bias: DType, result: DType, real: DType
) -> dict[str, Accumulator]:
    # The exponents between which V lies, and the two squares that wide_norm.cl compares.
    unit = min(2 * x.unit_exponent, FLOAT64.unit_exponent)
    top = max(2 * x.top_exponent, FLOAT64.top_exponent) + 128
    lowest = min(
        2 * (x.unit_exponent + weight.unit_exponent),
        unit + 2 * min(bias.unit_exponent, result.unit_exponent - 1),
    )
    highest = max(
        2 * (x.top_exponent + weight.top_exponent + 64),
        top + 2 * max(bias.top_exponent, result.top_exponent) + 4,
    )
    room = exact_sum(real, FLOAT32, bounds=(lowest, highest), seldom=True)
    return {
        "total": exact_sum(real, x),
        "squares": exact_sum(real, x, x, bounds=(unit, top)),
        **dict.fromkeys(("first", "second", "third"), room),
    }
