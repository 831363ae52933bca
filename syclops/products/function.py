"""The correctly rounded matrix product."""

import functools
import math
from typing import NamedTuple

from syclops._accumulators.sums import exact_sum, term_bounds
from syclops._arrays.axes import Shape, broadcast_shapes, broadcasts_to
from syclops._arrays.dtypes import FLOAT32, DType, parse_dtype
from syclops._arrays.operands import is_python_number, take
from syclops._backend.devices import Device
from syclops._backend.launch import Faults, require_kernels
from syclops._backend.memory import View
from syclops._docstrings import described
from syclops._kernel.declarations import Operation, usual_conversion, widest_real
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call
from syclops._skeletons.faults import Explanation
from syclops._skeletons.reduce_launch import run_reduce
from syclops._skeletons.tiles import Blocking, run_tiles
from syclops._skeletons.work import Work
from syclops.sums.operations import statistic, total_dtype
from syclops.typing import Array, DeviceChoice, DTypeInput, Input

_TERMS = Struct("TermCount", terms=LONG)
_REMEDY = "ask for a wider dtype, or a float one"
_EXPLANATION = Explanation("the product", _REMEDY, _REMEDY)


@described()
def matmul(
    a: Input[Array],
    b: Input[Array],
    *,
    bias: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return `a @ b + bias`, each element exact and then rounded once.

    Floats keep their dtype. Integers give int64, or uint64 if they are unsigned.

    Args:
        a, b: Matrices, stacks of them or vectors, as in `numpy.matmul`. If an operand is a dpnp
            array, so is the result.
        bias: Added before the rounding. It broadcasts to the result.

    Raises:
        OverflowError: An element does not fit an integer result.

    Examples:
        >>> syclops.matmul(np.float32([[1e8, 1, -1e8]]), np.ones((3, 1), np.float32))
        array([[1.]], dtype=float32)
    """
    operands = {"x": take(a), "y": take(b)}
    if bias is not None:
        operands["bias"] = take(bias)
    sizes = product_sizes(operands["x"].shape, operands["y"].shape)
    if bias is not None and not broadcasts_to(operands["bias"].shape, sizes.result):
        raise ValueError(
            f"bias has shape {operands['bias'].shape}, but the result has {sizes.result}"
        )
    dtypes = tuple([operand.dtype for operand in operands.values()])
    result = product_dtype(dtypes, bias, dtype)
    call = Call(device, *operands.values())
    require_kernels(call.device)
    out = call.new_result(sizes.result, result)
    if 0 not in sizes.result:
        views = {name: call.place(operand) for name, operand in operands.items()}
        faults = _multiply(call.device, _aligned({**views, "out": out}, sizes), dtypes, out)
        _EXPLANATION.check(faults, sizes.result, result)
    product: Array = call.deliver(out)
    return product


class Sizes(NamedTuple):
    """Those of a product. A vector counts as one row or one column, which the result lacks."""

    result: Shape
    batch: Shape
    rows: int
    columns: int
    depth: int


def product_sizes(first: Shape, second: Shape) -> Sizes:
    problem = f"shapes {first} and {second} cannot be multiplied"
    if not first or not second:
        raise ValueError(problem)
    a_is_vector, b_is_vector = len(first) == 1, len(second) == 1
    rows, depth = (1, first[0]) if a_is_vector else first[-2:]
    b_depth, columns = (second[0], 1) if b_is_vector else second[-2:]
    if depth != b_depth:
        raise ValueError(problem)
    try:
        batch = broadcast_shapes(first[:-2], second[:-2])
    except ValueError:
        raise ValueError(f"{problem}: their leading axes do not broadcast") from None
    result = batch
    if not a_is_vector:
        result += (rows,)
    if not b_is_vector:
        result += (columns,)
    return Sizes(result, batch, rows, columns, depth)


def product_dtype(dtypes: tuple[DType, ...], bias: object, asked: DTypeInput | None) -> DType:
    """`dtypes` are those of a, b and any bias."""
    if asked is not None:
        return parse_dtype(asked)
    product = total_dtype("dot", *dtypes[:2])
    if bias is None:
        return product
    # A Python number only decides between an integer and a float.
    if is_python_number(bias) and (product.is_float or not isinstance(bias, float)):
        return product
    return total_dtype("dot", product, dtypes[2])


def _aligned(views: dict[str, View], sizes: Sizes) -> dict[str, View]:
    """Each view with the axes (*batch, rows, columns, depth)."""
    a, b = views["x"], views["y"]
    a_is_vector, b_is_vector = len(a.shape) == 1, len(b.shape) == 1
    if b_is_vector:
        b = b.with_axis(-1)
    aligned = {"x": a.with_axis(-2), "y": b.with_axis_last(len(b.shape) - 2).with_axis(-3)}
    for name in ("bias", "out"):
        if name in views:
            view = views[name].broadcast_to(sizes.result)
            if b_is_vector:
                view = view.with_axis(-1)
            if a_is_vector:
                view = view.with_axis(-2)
            aligned[name] = view.with_axis(-1)
    shape = (*sizes.batch, sizes.rows, sizes.columns, sizes.depth)
    return {name: view.broadcast_to(shape) for name, view in aligned.items()}


def _multiply(
    device: Device, views: dict[str, View], dtypes: tuple[DType, ...], out: View
) -> Faults:
    *batch, rows, columns, depth = shape = views["x"].shape
    has_bias = "bias" in views
    is_matrix_by_vector = min(rows, columns) == 1 and (device.cpu_shape or math.prod(batch) == 1)
    has_tiny_tiles = rows * columns < 16 or (device.cpu_shape and rows * columns * depth <= 128)
    # Tiles would then be nearly empty, or few.
    if not has_bias and (has_tiny_tiles or is_matrix_by_vector):
        # The first operand sets the order of the walk, so that is the larger.
        x, y = (views["x"], views["y"]) if rows >= columns else (views["y"], views["x"])
        work = statistic("dot", (x.dtype, y.dtype), out.dtype.name, device.has_float64)
        return run_reduce(device, work, {"x": x, "y": y}, (len(shape) - 1,), out)
    real = widest_real(device.has_float64) if depth else FLOAT32
    terms = depth + 1 if has_bias else depth
    work = Work(_declare(dtypes, out.dtype, real), _TERMS.pack(terms=terms))
    return run_tiles(device, work, views, _room_bytes(Blocking.of(device)))


def _room_bytes(blocking: Blocking) -> int:
    """That of panels.cl."""
    return 8 * blocking.side * (2 * (blocking.depth + 3) + 3 * blocking.side)


@functools.cache
def _declare(dtypes: tuple[DType, ...], result: DType, real: DType) -> Operation:
    units, tops = zip(term_bounds(*dtypes[:2]), term_bounds(*dtypes[2:]))
    return Operation(
        "products/matmul.cl",
        operands=("x", "y"),
        optional=("bias",),
        result=result,
        parameters=_TERMS,
        accumulators={"total": exact_sum(real, *dtypes[:2], bounds=(min(units), max(tops)))},
        defines=usual_conversion(result),
        real=real,
    )
