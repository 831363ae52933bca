"""Swapping the last two axes of a stored tensor, which may have no shape of its own."""

import math

from syclops.comparison.judge import judge
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options
from syclops.files.contents import TensorRef, deferred, refuse
from syclops.files.io.views import Transposed
from syclops.files.pairing.opening import open_pair
from syclops.typing import DeviceChoice


def transposed_beside(ref: TensorRef, partner: TensorRef | None) -> TensorRef | None:
    """None if it has no two axes. A raw dump takes its partner's shape, with those swapped."""
    tensor = ref.open()
    in_shape = tensor.in_shape
    if in_shape is None or partner is None:
        has_two_axes = len(tensor.shape) > (2 if tensor.is_complex else 1)
        return ref.viewed(Transposed) if has_two_axes else None
    other = partner.open()
    if other.in_shape:
        return deferred(tensor.label, refuse, "neither side has a shape to transpose; give --shape")
    if len(other.shape) < 2 or math.prod(other.shape) != math.prod(tensor.shape):
        return None
    *leading, rows, columns = other.shape
    return ref.viewed(lambda _: Transposed(in_shape((*leading, columns, rows))))


def is_nearer(
    one: TensorRef, other: TensorRef, expected: TensorRef | None, device: DeviceChoice
) -> bool:
    """Whether the first errs less than the second. A wrong shape errs most."""

    def error(tensor: TensorRef) -> float:
        result = judge(open_pair(tensor, expected, device), fold_here, Criteria.parse(Options()))
        return math.inf if result.mean_abs_diff is None else result.mean_abs_diff

    return error(one) < error(other)
