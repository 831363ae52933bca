"""The table of the operations that a function can be checked against."""

from collections.abc import Callable
from typing import Any, NamedTuple

from syclops.abs_diff import abs_diff
from syclops.casts.function import cast
from syclops.checking.answers import bounds
from syclops.checking.answers.bounds import Bound
from syclops.checking.inputs.shapes import Role
from syclops.comparison.functions import allclose, isclose
from syclops.distances.function import distance
from syclops.extrema import functions as extrema
from syclops.functions import rows, unary
from syclops.products.function import matmul
from syclops.sums import functions as sums

# Shapes that follow from the rank and the axis of a call.
WHOLE, ONE_ROW = "whole", "one row"


class Slot(NamedTuple):
    """An operand, by its name in syclops's function."""

    name: str
    shape: str = WHOLE
    role: Role = Role.VALUES
    is_optional: bool = False


class Operation(NamedTuple):
    slots: tuple[Slot, ...]
    bound: Bound | None = None  # without one, the result must be exact
    # A function is given the first rank, and also the second if it takes that.
    ranks: tuple[int, ...] = (1, 2)
    # Whether -0.0 beside 0.0 decides more than the sign of a zero.
    orders_zeros: bool = False


_X = Slot("x")
_WHERE = Slot("where", role=Role.MASK, is_optional=True)
_WEIGHT, _BIAS = (Slot(name, ONE_ROW, is_optional=True) for name in ("weight", "bias"))
_MASKED = _X, _WHERE
_SEGMENTS = Slot("x", "n"), Slot("offsets", "s+1", Role.OFFSETS), _WHERE._replace(shape="n")
_GROUPS = Slot("x", "n"), Slot("labels", "n", Role.LABELS), _WHERE._replace(shape="n")
_COMPARED = Slot("actual"), Slot("expected", role=Role.LIKE_THE_FIRST)
_MATRICES = Slot("a", "m k"), Slot("b", "k n"), Slot("bias", "n", is_optional=True)

OPERATIONS: dict[Callable[..., Any], Operation] = {
    abs_diff: Operation((_X, Slot("y")), bounds.one_rounding),
    distance: Operation((_X, Slot("y"), _WHERE), bounds.distance),
    cast: Operation((_X,)),
    isclose: Operation(_COMPARED),
    allclose: Operation(_COMPARED),
    extrema.min: Operation(_MASKED),
    extrema.max: Operation(_MASKED),
    extrema.argmin: Operation(_MASKED, orders_zeros=True),
    extrema.argmax: Operation(_MASKED, orders_zeros=True),
    extrema.ptp: Operation(_MASKED, bounds.one_rounding),
    extrema.cumulative_min: Operation(_MASKED),
    extrema.cumulative_max: Operation(_MASKED),
    extrema.segment_min: Operation(_SEGMENTS, ranks=(1,)),
    extrema.segment_max: Operation(_SEGMENTS, ranks=(1,)),
    extrema.group_min: Operation(_GROUPS, ranks=(1,)),
    extrema.group_max: Operation(_GROUPS, ranks=(1,)),
    sums.sum: Operation(_MASKED, bounds.sum_of_terms),
    sums.cumulative_sum: Operation(_MASKED, bounds.sum_of_terms),
    sums.segment_sum: Operation(_SEGMENTS, bounds.sum_of_terms, ranks=(1,)),
    sums.group_sum: Operation(_GROUPS, bounds.sum_of_terms, ranks=(1,)),
    sums.dot: Operation((_X, Slot("y")), bounds.sum_of_terms),
    matmul: Operation(_MATRICES, bounds.sum_of_terms, ranks=(2,)),
    sums.mean: Operation(_MASKED, bounds.mean),
    sums.var: Operation(_MASKED, bounds.variance),
    sums.std: Operation(_MASKED, bounds.deviation),
    # Other libraries give a matrix another kind of norm.
    sums.norm: Operation((_X,), bounds.norm, ranks=(1,)),
    unary.exp: Operation((_X,), bounds.library_function(4)),
    unary.log: Operation((_X,), bounds.library_function(4)),
    unary.sqrt: Operation((_X,), bounds.library_function(4)),
    unary.rsqrt: Operation((_X,), bounds.library_function(4)),
    unary.sin: Operation((_X,), bounds.library_function(4)),
    unary.cos: Operation((_X,), bounds.library_function(4)),
    unary.tanh: Operation((_X,), bounds.library_function(5)),
    unary.erf: Operation((_X,), bounds.library_function(16)),
    unary.sigmoid: Operation((_X,), bounds.sigmoid),
    unary.silu: Operation((_X,), bounds.silu),
    unary.gelu: Operation((_X,), bounds.gated),
    unary.hardswish: Operation((_X,), bounds.gated),
    rows.softmax: Operation(_MASKED, bounds.softmax, ranks=(2,)),
    rows.log_softmax: Operation(_MASKED, bounds.log_softmax, ranks=(2,)),
    rows.logsumexp: Operation(_MASKED, bounds.logsumexp, ranks=(2,)),
    rows.layer_norm: Operation((_X, _WEIGHT, _BIAS), bounds.layer_norm, ranks=(2,)),
    rows.rms_norm: Operation((_X, _WEIGHT), bounds.rms_norm, ranks=(2,)),
}
