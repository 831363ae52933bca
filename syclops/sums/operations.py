"""The kernels of sums and of the statistics that follow from them."""

import enum
import functools
import numbers

from syclops._accumulators.simple import COUNT
from syclops._accumulators.sums import bounded_sum, exact_sum, may_be_rough, paired_sum, term_bounds
from syclops._arrays.dtypes import (
    BOOL,
    BY_NAME,
    FLOAT64,
    INT64,
    UINT64,
    DType,
    parse_dtype,
    promote_floats,
)
from syclops._kernel.declarations import Operation, real_type, usual_conversion, widest_real
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.faults import Explanation
from syclops._skeletons.work import Work
from syclops.extrema.operations import value_range
from syclops.typing import DTypeInput

CORRECTION_BITS = 12  # a correction may have so many bits of fraction
_FREEDOM = Struct("Freedom", correction=LONG)
_REMEDY = "ask for a wider dtype, or a float one"


class Term(enum.IntEnum):
    VALUE, MAGNITUDE, SQUARE, PRODUCT = range(4)


class Finish(enum.IntEnum):
    SUM, MEAN, ROOT = range(3)


_KINDS = {
    "sum": (Term.VALUE, Finish.SUM),
    "mean": (Term.VALUE, Finish.MEAN),
    "1-norm": (Term.MAGNITUDE, Finish.SUM),
    "2-norm": (Term.SQUARE, Finish.ROOT),
    "dot": (Term.PRODUCT, Finish.SUM),
}


def total_dtype(kind: str, *dtypes: DType) -> DType:
    if any(dtype.is_float for dtype in dtypes):
        return promote_floats(dtypes[0], dtypes[-1])
    if kind not in ("sum", "dot"):
        return FLOAT64
    signed = any(dtype.is_signed for dtype in dtypes) or all(dtype is BOOL for dtype in dtypes)
    return INT64 if signed else UINT64


def statistic(
    kind: str,
    dtypes: tuple[DType, ...],
    asked: DTypeInput | None,
    has_float64: bool,
    consistent: bool = True,
    correction: float = 0,
) -> Work:
    """`asked` is the caller's `dtype=`."""
    result = total_dtype(kind, *dtypes) if asked is None else parse_dtype(asked)
    if kind in ("var", "std"):
        return _variance(kind, dtypes[0], result, has_float64, _in_units(correction))
    return _total(kind, dtypes, result, has_float64, consistent)


def _in_units(correction: float) -> int:
    if not isinstance(correction, numbers.Real):
        raise TypeError(f"correction must be a number, not {type(correction).__name__}")
    units = float(correction) * 2**CORRECTION_BITS
    if not (abs(units) < 2**52 and units.is_integer()):
        raise ValueError(
            f"correction must be a multiple of 2**-{CORRECTION_BITS} below 2**40, not {correction}"
        )
    return int(units)


@functools.cache
def _total(
    kind: str, dtypes: tuple[DType, ...], result: DType, has_float64: bool, consistent: bool
) -> Work:
    if kind == "inf-norm":
        return value_range(dtypes[0], result, magnitude=True)
    term, finish = _KINDS[kind]
    are_integers = not any(dtype.is_float for dtype in dtypes)
    factors = dtypes * 2 if term is Term.SQUARE else dtypes
    if term is Term.MAGNITUDE and are_integers:
        factors = (BY_NAME[f"uint{dtypes[0].bits}"],)  # it holds the magnitude of any
    rounds = not (consistent or are_integers) and result.is_float
    real = real_type(has_float64, *dtypes, result) if rounds else widest_real(has_float64)
    operation = Operation(
        "sums/total.cl",
        operands=("x", "y") if term is Term.PRODUCT else ("x",),
        optional=("where",),
        result=result,
        accumulators={
            "count": COUNT,
            "total": exact_sum(real, *factors, rounds=rounds, has_slack=True),
        },
        defines={"TERM": term, "FINISH": finish, **usual_conversion(result)},
        types={"source": INT64} if are_integers else {},
        real=real,
        survives_refusals=not (are_integers or rounds),
        is_light=are_integers and all(dtype.bits == 8 for dtype in dtypes),
        may_be_rough=may_be_rough(real, *dtypes, result),
    )
    return Work(operation, explanation=Explanation(f"the {kind}", _REMEDY, _REMEDY))


@functools.cache
def attempt(kind: str, dtypes: tuple[DType, ...], result: DType, many: bool) -> Work | None:
    """A cheaper kernel in doubles, which faults unless it can prove its result.

    One doubtful result among `many` would waste them all, so these get twice the digits they need.
    """
    if kind not in _KINDS or not all(dtype.is_float for dtype in (*dtypes, result)):
        return None
    is_narrow = FLOAT64 not in dtypes
    if many and (result is FLOAT64 or not is_narrow):
        return None
    term, finish = _KINDS[kind]
    total = bounded_sum(
        is_product=term in (Term.SQUARE, Term.PRODUCT),
        compensates=many or result is FLOAT64,
        is_narrow=is_narrow,
    )
    operation = Operation(
        "sums/attempt.cl",
        operands=("x", "y") if term is Term.PRODUCT else ("x",),
        optional=("where",),
        result=result,
        accumulators={"count": COUNT, "total": total},
        defines={"TERM": term, "FINISH": finish, **usual_conversion(result)},
        real=FLOAT64,
    )
    return Work(operation)


@functools.cache
def grouped_attempt(dtype: DType, result: DType) -> Work | None:
    """A CPU's cheaper kernel for `group_sum`, which gives NaN for a sum that it cannot hold."""
    if not (dtype.is_float and result.has_infinity):
        return None
    operation = Operation(
        "sums/paired.cl",
        optional=("where",),
        result=result,
        accumulators={"total": paired_sum(often_rounds=dtype is FLOAT64)},
        defines=usual_conversion(result),
        real=FLOAT64,
    )
    return Work(operation)


@functools.lru_cache(maxsize=256)
def _variance(kind: str, dtype: DType, result: DType, has_float64: bool, correction: int) -> Work:
    """`kind` is "var" or "std". `correction` is in units of 2**-CORRECTION_BITS."""
    operation = _variance_operation(kind == "std", dtype, result, widest_real(has_float64))
    subject = "the variance" if kind == "var" else "the standard deviation"
    return Work(
        operation, _FREEDOM.pack(correction=correction), Explanation(subject, _REMEDY, _REMEDY)
    )


@functools.cache
def _variance_operation(root: bool, dtype: DType, result: DType, real: DType) -> Operation:
    unit, top = term_bounds(dtype, dtype)
    return Operation(
        "sums/variance.cl",
        optional=("where",),
        result=result,
        parameters=_FREEDOM,
        accumulators={
            "count": COUNT,
            "total": exact_sum(real, dtype, has_slack=True),
            "squares": exact_sum(real, dtype, dtype, bounds=(unit, top + 64), has_slack=True),
        },
        defines={"ROOT": root, "CORRECTION_BITS": CORRECTION_BITS, **usual_conversion(result)},
        real=real,
        may_be_rough=may_be_rough(real, dtype, result),
    )
