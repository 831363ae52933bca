"""The correctly rounded matrix product."""

import dataclasses
import functools
import math

from syclops._accumulators.sums import exact_sum, term_bounds
from syclops._arrays.axes import Shape, broadcast_shapes, broadcasts_to
from syclops._arrays.dtypes import FLOAT32, DType, parse_dtype
from syclops._arrays.operands import is_python_number, take
from syclops._backend.launch import Faults, require_kernels
from syclops._backend.memory import View
from syclops._kernel.declarations import Operation, usual_conversion, widest_real
from syclops._kernel.structs import LONG, Struct
from syclops._skeletons.call import Call
from syclops._skeletons.faults import Explanation
from syclops._skeletons.reduce_launch import run_reduce
from syclops._skeletons.tiles import Blocking, plan_product, run_tiles
from syclops._skeletons.work import Work
from syclops.sums.operations import statistic, total_dtype
from syclops.typing import ArrayInput, DeviceChoice, DTypeInput, Result

_TERMS = Struct("TermCount", terms=LONG)
_REMEDY = "ask for a float dtype"
_EXPLANATION = Explanation("the product", _REMEDY, _REMEDY)


def matmul(
    a: ArrayInput,
    b: ArrayInput,
    *,
    bias: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Result:
    """Return `a @ b + bias`, each element exact and then rounded once.

    Shapes are as in `numpy.matmul`, and `bias` broadcasts to the result. Dtypes, overflow and
    special values are as in `dot`.
    """
    operands = {"x": take(a), "y": take(b)} | ({} if bias is None else {"bias": take(bias)})
    first, second = operands["x"].shape, operands["y"].shape
    shape, (*batch, rows, columns, depth) = product_shapes(first, second)
    if bias is not None and not broadcasts_to(operands["bias"].shape, shape):
        raise ValueError(f"bias has shape {operands['bias'].shape}, but the result has {shape}")
    dtypes = tuple([operand.dtype for operand in operands.values()])
    is_number = is_python_number(bias)
    result = product_dtype(dtypes, type(bias) if is_number else None, dtype)
    call = Call(device, *operands.values())
    require_kernels(call.device)
    out = call.new_result(shape, result)
    if 0 in shape:
        return call.deliver(out)

    # Every view gets the axes (*batch, rows, columns, depth).
    views = {name: call.place(operand) for name, operand in operands.items()} | {"out": out}
    for name, view in views.items():
        strides = [*view.strides]
        if name == "x":
            strides = [*view.broadcast_to((*batch, rows, depth)).strides]
            strides.insert(-1, 0)
        elif name == "y":
            matrix = (
                view._replace(shape=(depth, 1), strides=(*strides, 0)) if len(second) == 1 else view
            )
            *outer, down, across = matrix.broadcast_to((*batch, depth, columns)).strides
            strides = [*outer, 0, across, down]
        else:
            strides = [*view.broadcast_to(shape).strides, *[0] * (1 + (len(second) == 1))]
            strides[-2:-2] = [0] * (len(first) == 1)
        views[name] = view._replace(shape=(*batch, rows, columns, depth), strides=tuple(strides))
    _EXPLANATION.check(_multiply(call, views, dtypes, out), shape, result)
    return call.deliver(out)


def product_shapes(first: Shape, second: Shape) -> tuple[Shape, Shape]:
    """The result's shape, and (*batch, rows, columns, depth)."""
    problem = f"shapes {first} and {second} cannot be multiplied"
    if not (first and second) or first[-1] != second[-2:][0]:
        raise ValueError(problem)
    try:
        batch = broadcast_shapes(first[:-2], second[:-2])
    except ValueError:
        raise ValueError(f"{problem}: their leading axes do not broadcast") from None
    rows, columns = first[-2:-1], second[-1:] if len(second) > 1 else ()
    return (*batch, *rows, *columns), (*batch, *(rows or [1]), *(columns or [1]), first[-1])


def product_dtype(
    dtypes: tuple[DType, ...], number: type | None, asked: DTypeInput | None
) -> DType:
    """A bias that is a Python `number` only decides between an integer and a float."""
    if asked is not None:
        return parse_dtype(asked)
    product = total_dtype("dot", *dtypes[:2])
    if len(dtypes) == 2 or (number and (product.is_float or number is not float)):
        return product
    return total_dtype("dot", product, dtypes[2])


def _multiply(call: Call, views: dict[str, View], dtypes: tuple[DType, ...], out: View) -> Faults:
    device, shape = call.device, views["x"].shape
    *_, rows, columns, depth = shape
    # Tiles would be nearly empty, and few.
    if "bias" not in views and (
        rows * columns < 16 or min(rows, columns) == 1 == math.prod(shape[:-3])
    ):
        # The first operand sets the order of the walk, so that is the larger.
        x, y = (views[name] for name in ("xy" if rows >= columns else "yx"))
        work = _as_dots(x.dtype, y.dtype, out.dtype, device.has_float64)
        return run_reduce(device, work, {"x": x, "y": y}, (len(shape) - 1,), out)
    real = widest_real(device.has_float64) if depth else FLOAT32
    work = Work(_declare(dtypes, out.dtype, real), _TERMS.pack(terms=depth + ("bias" in views)))
    return run_tiles(device, work, views, plan_product, _room_bytes(Blocking.of(device)))


@functools.cache
def _as_dots(x: DType, y: DType, result: DType, has_float64: bool) -> Work:
    dot = statistic("dot", (x, y), result.name, has_float64).operation
    return Work(dataclasses.replace(dot, repeating=("y",)))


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
