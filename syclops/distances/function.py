"""`distance`."""

from syclops._arrays.axes import broadcast_shapes, normalise_axes
from syclops._arrays.operands import take_mask
from syclops._docstrings import described
from syclops._skeletons.call import Call
from syclops._skeletons.reduce import reduce_to_new
from syclops.abs_diff.function import take_pair
from syclops.distances.operations import distance_dtype, distance_work
from syclops.typing import Array, Axes, DeviceChoice, DTypeInput, Input


@described()
def distance(
    x: Input[Array],
    y: Input[Array],
    axis: Axes = None,
    *,
    ord: float = 1,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the norm of the exact differences of `x` and `y`, rounded once.

    No array of the differences is made. The operands broadcast, so `distance(p[:, None], q, -1)`
    gives the distance from each row of `p` to each row of `q`.

    Args:
        y: The other operand, which broadcasts with `x`.
        axis: The axis or axes of the broadcast shape to reduce; by default all.
        ord: 1 sums the differences, 2 gives the root of the sum of their squares, and `math.inf`
            the largest. Integers give uint64, float64 and the dtype of `abs_diff`, in that order.
            Floats give the dtype of `abs_diff`.
        where: A bool mask that broadcasts to the operands. Only the pairs where it is true count.

    Raises:
        OverflowError: The value does not fit an integer result.

    Examples:
        >>> syclops.distance(np.uint8([0, 4]), np.uint8([3, 0]), ord=2)
        np.float64(5.0)
    """
    first, second, difference = take_pair(x, y)
    result = distance_dtype(ord, difference, dtype)
    shape = broadcast_shapes(first.shape, second.shape)
    inputs = {"x": first, "y": second, **take_mask(where, shape)}
    axes = normalise_axes(axis, len(shape))
    call = Call(device, *inputs.values())
    work = distance_work(ord, first.dtype, second.dtype, result, call.device.has_float64)
    distances: Array = reduce_to_new(call, work, inputs, shape, axes, keepdims)
    return distances
