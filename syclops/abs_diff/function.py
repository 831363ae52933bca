"""The public function, and the dtype of a difference."""

import functools

import numpy as np

from syclops._arrays.axes import broadcast_shapes
from syclops._arrays.dtypes import (
    UINT64,
    DType,
    narrowest_integer,
    parse_dtype,
    promote_floats,
)
from syclops._arrays.operands import Operand, is_python_number, take
from syclops._arrays.rounding import exact, exact_value, round_to_bits, to_scalar
from syclops._backend.memory import dpnp_turn, item
from syclops._docstrings import described
from syclops._kernel.declarations import Define, Operation, conversion, real_type
from syclops._kernel.program import c_integer
from syclops._skeletons.call import Call, take_out
from syclops._skeletons.faults import Explanation, check_choice
from syclops._skeletons.map import map_to
from syclops._skeletons.work import Work
from syclops.abs_diff import composed
from syclops.typing import (
    Array,
    DeviceChoice,
    DifferenceOverflow,
    DTypeInput,
    Input,
)


@described()
def abs_diff(
    x: Input[Array],
    y: Input[Array],
    *,
    dtype: DTypeInput | None = None,
    overflow: DifferenceOverflow = "raise",
    out: Array | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return `|x - y|`, elementwise and broadcast as in NumPy.

    Two integer operands give the narrowest unsigned dtype that holds every possible difference.
    With a float operand the result has NumPy's dtype, and is the exact difference rounded once.

    Args:
        y: The other operand, which broadcasts with `x`.
        dtype: Another result dtype. `x.dtype` gives SYCL 2020's signed form.
        overflow: "raise", or "saturate" to clamp a difference that the result dtype cannot hold.

    Raises:
        OverflowError: A difference does not fit the result dtype.
        ValueError: A fraction or a NaN would go into an integer `dtype`.

    Examples:
        >>> syclops.abs_diff(np.int8([127, 3]), np.int8([-128, 5]))
        array([255,   2], dtype=uint8)
    """
    check_choice("overflow", overflow, ("raise", "saturate"))
    first, second, natural = take_pair(x, y)
    result = natural if dtype is None else parse_dtype(dtype)
    policy: str = overflow
    if overflow == "raise" and result.is_float and result.holds(natural):
        policy = "infinity"  # IEEE rounding; only a dtype that the caller narrowed raises
    shape = broadcast_shapes(first.shape, second.shape)
    target = take_out(out, shape, result)
    call = Call(device, first, second, target)

    explanation = Explanation(
        lambda index: f"the difference of {item(first, index)} and {item(second, index)}",
        range_remedy="pass overflow='saturate' or another dtype",
    )
    differences: Array
    if not call.device.loads_kernels:
        with dpnp_turn:
            differences = composed.abs_diff(
                call, first, second, result, policy, explanation, target
            )
        return differences if out is None else out
    operation = _declare(first.dtype, second.dtype, result, policy, call.device.has_float64)
    work = Work(operation, explanation=explanation)
    differences = map_to(call, work, {"x": first, "y": second}, shape, out, target)
    return differences


@functools.cache
def difference_dtype(x: DType, y: DType) -> DType:
    if x.is_float or y.is_float:
        return promote_floats(x, y)
    return narrowest_integer(0, _widest_gap(x, y)) or UINT64


def _widest_gap(x: DType, y: DType) -> int:
    return max(x.highest - y.lowest, y.highest - x.lowest)


@functools.cache
def _declare(x: DType, y: DType, result: DType, overflow: str, has_float64: bool) -> Operation:
    are_integers = not (x.is_float or y.is_float)
    return Operation(
        "abs_diff/abs_diff.cl",
        operands=("x", "y"),
        result=result,
        defines=conversion("nearest" if result.is_float else "exact", overflow) | common_type(x, y),
        types=dict.fromkeys(("gap", "source"), difference_dtype(x, y)),
        real=real_type(has_float64 and (result.is_float or not are_integers), x, y, result),
        is_light=are_integers and result.bits == 8,
        can_fault=_can_fault(x, y, result, overflow),
    )


def common_type(x: DType, y: DType) -> dict[str, Define]:
    """The define that difference.cl needs, if an integer type holds both operands."""
    common = narrowest_integer(min(x.lowest, y.lowest), max(x.highest, y.highest))
    return {"COMMON": c_integer(common)} if common and not (x.is_float or y.is_float) else {}


def _can_fault(x: DType, y: DType, result: DType, overflow: str) -> bool:
    if result.is_float:
        return overflow == "raise" or (overflow == "infinity" and not result.has_infinity)
    if x.is_float or y.is_float:
        return True  # the difference may be a fraction
    return overflow == "raise" and _widest_gap(x, y) > result.highest


def take_pair(x: object, y: object) -> tuple[Operand, Operand, DType]:
    """Both operands, and the dtype of their difference."""
    if is_python_number(x) and not is_python_number(y):
        second, first, dtype = take_pair(y, x)
        return first, second, dtype
    first = take(x)
    if is_python_number(x) or not is_python_number(y):
        second = take(y)
        return first, second, difference_dtype(first.dtype, second.dtype)
    second = _take_beside(y, first.dtype)
    # A Python float does not widen a float array's result, though it is taken by its value.
    follows_array = first.dtype.is_float and isinstance(y, float)
    return (
        first,
        second,
        difference_dtype(first.dtype, first.dtype if follows_array else second.dtype),
    )


def _take_beside(number: int | float, dtype: DType) -> Operand:
    """A Python number, in the dtype of the array beside it if that keeps its value."""
    if dtype.is_float and abs(number) <= dtype.highest:
        bits = round_to_bits(exact(number), dtype)
        if exact_value(bits, dtype) == exact(number):
            return take(to_scalar(bits, dtype))
    if isinstance(number, float):
        return take(number)
    if not dtype.is_float and dtype.lowest <= number <= dtype.highest:
        return take(np.asarray(number, dtype.numpy))
    narrowest = narrowest_integer(number, number, prefer_signed=dtype.is_signed)
    return take(np.asarray(number, narrowest.numpy) if narrowest else number)
