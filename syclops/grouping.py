"""Minima and maxima of segments and of labelled groups.

Both lower a table of keys, one for each result, and then turn the keys into values.
"""

import operator
from typing import Any

import numpy as np

from syclops._arrays.axes import format_index
from syclops._arrays.dtypes import BOOL, UINT32, UINT64, DType
from syclops._arrays.operands import Operand, take, take_masked
from syclops._engine import faults, launch, memory
from syclops._engine.call import Call
from syclops._engine.layout import (
    Machine,
    ceil_div,
    describe,
    pack_origin,
    pack_words,
    power_of_two,
    specialise,
)
from syclops._engine.memory import View
from syclops._engine.reduce import Reduction, reduce_to_states, run_reduce, table_copies
from syclops._keys import key_operation, key_parameters


def segment_min(
    x: Any, offsets: Any, *, where: Any = None, skip_nan: bool = False, device: Any = None
) -> Any:
    """Return the minimum of each `x[offsets[i]:offsets[i + 1]]`, under the rules of `min`.

    Raises:
        ValueError: The offsets decrease, or leave the array.
    """
    return _by_segment(
        "min", take_masked(x, where), _take_integers("offsets", offsets), skip_nan, device
    )


def segment_max(
    x: Any, offsets: Any, *, where: Any = None, skip_nan: bool = False, device: Any = None
) -> Any:
    """Return the maximum of each segment. It mirrors `segment_min`."""
    return _by_segment(
        "max", take_masked(x, where), _take_integers("offsets", offsets), skip_nan, device
    )


def group_min(
    x: Any,
    labels: Any,
    num_groups: int,
    *,
    where: Any = None,
    skip_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return the minimum of each `x[labels == i]`, under the rules of `min`.

    Raises:
        ValueError: A label is negative, or not below `num_groups`.
    """
    inputs = {**take_masked(x, where), "labels": _take_integers("labels", labels)}
    return _by_label("min", inputs, operator.index(num_groups), skip_nan, device)


def group_max(
    x: Any,
    labels: Any,
    num_groups: int,
    *,
    where: Any = None,
    skip_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return the maximum of each group. It mirrors `group_min`."""
    inputs = {**take_masked(x, where), "labels": _take_integers("labels", labels)}
    return _by_label("max", inputs, operator.index(num_groups), skip_nan, device)


def _take_integers(name: str, value: Any) -> Operand:
    operand = take(value)
    if operand.size == 0:
        return take(np.empty(operand.shape, np.int64))  # an empty list comes as float64
    if operand.dtype.is_float or operand.dtype is BOOL:
        raise TypeError(f"{name} must be integers, not {operand.dtype}")
    return operand


def _by_segment(
    op: str, inputs: dict[str, Operand], offsets: Operand, skip_nan: bool, choice: Any
) -> Any:
    x = inputs["x"]
    if len(x.shape) != 1 or len(offsets.shape) != 1 or offsets.size == 0:
        raise ValueError(
            f"x must be 1-d, and offsets 1-d with one more entry than there are segments; their "
            f"shapes are {x.shape} and {offsets.shape}"
        )
    call = Call(choice, *inputs.values(), offsets)
    device, count = call.device, offsets.size - 1
    result = call.new_result((count,), x.dtype.as_result)
    views = {**call.place_all(inputs, x.shape), "offsets": call.place(offsets)}
    machine = Machine.of(device)
    program = specialise(
        "segments.cl", key_operation("key_table.cl", x.dtype), describe(views), machine
    )
    kernel = launch.load_kernel(device, program, "segments")

    steps = x.size + count + 1
    team = power_of_two(x.size // (count + 1) // (4 * machine.lanes), kernel.group_size)
    teams = ceil_div(machine.work_items(steps), team)
    table = _new_table(call, 1, count, x.dtype)
    parameters = key_parameters(op, x.dtype, bool(skip_nan))
    job = (
        pack_origin(views.values())
        + pack_words(*[view.strides[0] for view in views.values()], 0, 0, 0, 0)
        + pack_words(x.size, count, ceil_div(steps, teams), team, table.offset)
        + parameters
    )
    report = launch.run(device, kernel, [*views.values(), table], job, teams * team)
    if fault := faults.parse_report(report, offsets.shape):
        raise ValueError(
            f"offsets must not decrease, and must lie in 0..{x.size}, but the one at index "
            f"{fault.where[0]} is {memory.item(offsets, fault.where)}"
        )
    return _deliver(call, table, x.dtype, parameters, result)


def _by_label(op: str, inputs: dict[str, Operand], groups: int, skip_nan: bool, choice: Any) -> Any:
    x, labels = inputs["x"], inputs["labels"]
    if labels.shape != x.shape:
        raise ValueError(f"labels has shape {labels.shape}, but x has shape {x.shape}")
    if not 0 <= groups < 2**60:
        raise ValueError(f"num_groups must be from 0 to 2**60, not {groups}")
    call = Call(choice, *inputs.values())
    result = call.new_result((groups,), x.dtype.as_result)
    table = _new_table(call, table_copies(call.device, x.size, 8 * groups), groups, x.dtype)
    parameters = key_parameters(op, x.dtype, bool(skip_nan), groups)
    work = Reduction(key_operation("group_extremum.cl", x.dtype), 2, parameters)
    every_axis = tuple(range(len(x.shape)))
    report = reduce_to_states(call.device, work, call.place_all(inputs, x.shape), every_axis, table)
    if fault := faults.parse_report(report.tolist(), x.shape):
        raise ValueError(
            f"labels must lie in range({groups}), but the one at index "
            f"{format_index(fault.where)} is {memory.item(labels, fault.where)} "
            f"({fault.total} in all)"
        )
    return _deliver(call, table, x.dtype, parameters, result)


def _new_table(call: Call, copies: int, entries: int, dtype: DType) -> View:
    return memory.filled(
        call.device, (copies, entries), UINT64 if dtype.bits == 64 else UINT32, 0xFF
    )


def _deliver(call: Call, table: View, dtype: DType, parameters: bytes, result: View) -> Any:
    operation = key_operation("extremum.cl", dtype, result.dtype, X_HOLDS_KEYS=True)
    run_reduce(call.device, Reduction(operation, 1, parameters), {"x": table}, (0,), result)
    return call.deliver(result)
