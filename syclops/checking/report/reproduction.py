"""Lines to paste into a test, which fail for as long as the fault is there."""

import decimal
import math
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import ceil_div
from syclops._arrays.dtypes import dtype_of
from syclops.checking.inputs.layouts import BARE, Window
from syclops.checking.inputs.trials import Trial
from syclops.checking.libraries import Library
from syclops.checking.report import literals
from syclops.checking.search import faults
from syclops.checking.search.faults import Fault


class Spelling(NamedTuple):
    """How a check is written in the user's code."""

    function: str
    like: str
    library: Library
    call: str | None = None  # the whole call, if it is not the function on its operands


def reproduction(fault: Fault, spelling: Spelling) -> list[str]:
    library, trial = spelling.library, fault.trial
    names = [parameter.name for parameter in trial.signature.parameters]
    call = spelling.call or f"{spelling.function}({', '.join(names)})"
    lines = _operands(trial, library, names_buffers=isinstance(fault, faults.ChangedInput))
    match fault:
        case faults.Raised():
            lines += [call]
        case faults.NoArray():
            lines += [f"assert type({call}).__name__ != {fault.type_name!r}"]
        case faults.DidNotRaise():
            lines += ["with pytest.raises(Exception):", f"    {call}"]
        case faults.WrongShape():
            lines += [f"assert tuple(np.shape({call})) == {fault.expected}"]
        case faults.ChangedInput():
            content = f"{library.getting(names[fault.operand] + '_buffer')}.tobytes()"
            lines += [f"before = {content}", call, f"assert {content} == before"]
        case faults.Miss():
            lines += [f"got = {_element(call, fault.index, library)}", _assertion(fault)]
        case faults.OtherBits():
            lines += [f"first = {_element(call, fault.index, library)}"]
            lines += _operands(fault.other, library) if fault.other is not trial else []
            lines += [f"second = {_element(call, fault.other_index, library)}"]
            lines += ["assert repr(first) == repr(second), (first, second)"]
    used = [name for name in ("ml_dtypes", "pytest", "syclops") if f"{name}." in "".join(lines)]
    imports = ["import numpy as np", *(f"import {name}" for name in used), *library.imports()]
    return imports + lines


def _element(call: str, index: tuple[int, ...], library: Library) -> str:
    place = literals.index(index) if index else ""
    return f"{library.getting(call)}.item({place})"


def _assertion(miss: faults.Miss) -> str:
    expected = np.asarray(miss.expected).item()
    if miss.ulps:
        ulp, dtype = miss.ulps
        got = f"np.array(got).astype({literals.dtype_name(dtype)})"
        return f"syclops.assert_close({got}, {literals.number(expected)}, ulp={ulp})"
    if miss.kind == faults.SIGN_OF_ZERO:
        return f'assert repr(got) == "{expected}", got'
    if miss.allowed and miss.allowed[0] != miss.allowed[1]:
        low, high = map(literals.number, _in_few_digits(*miss.allowed, float(miss.got)))
        return f"assert {low} <= got <= {high}, got"
    if isinstance(expected, bool):
        return "assert got" if expected else "assert not got"
    if math.isnan(expected):
        return "assert np.isnan(got), got"
    return f"assert got == {literals.number(miss.allowed[0] if miss.allowed else expected)}, got"


def _in_few_digits(low: float, high: float, got: float) -> tuple[float, float]:
    """A range that is hardly wider, and still leaves out what the function gave."""
    for digits in range(2, 17):
        lower = float(decimal.Context(digits, decimal.ROUND_FLOOR).create_decimal(low))
        higher = float(decimal.Context(digits, decimal.ROUND_CEILING).create_decimal(high))
        if higher - lower <= 1.2 * (high - low) and not lower <= got <= higher:
            return lower, higher
    return low, high


def _operands(trial: Trial, library: Library, *, names_buffers: bool = False) -> list[str]:
    lines = []
    for operand, parameter in enumerate(trial.signature.parameters):
        name, values, layout = parameter.name, trial.values[operand], trial.layouts[operand]
        dtype = dtype_of(values.dtype)
        lines += literals.assignment(name, values) or [
            f"# {name} is too long to list: `except syclops.Counterexample as counterexample`",
            f"{name} = counterexample.inputs[{operand}].copy()",
        ]
        if layout == BARE and not names_buffers:
            placed = library.putting(name, dtype)
            lines += [f"{name} = {placed}"] if placed != name else []
            continue
        window, around = layout.window(values.shape), layout.surroundings(dtype)
        buffer = f"{name}_buffer"
        times = ceil_div(window.buffer_size, around.size)
        lines += [
            f"{buffer} = np.tile({literals.listed(around)}, {times})",
            f"{buffer}{_steps(window)}[...] = {name}",
        ]
        if (placed := library.putting(buffer, dtype)) != buffer:
            lines += [f"{buffer} = {placed}"]
        lines += [f"{name} = {buffer}{_steps(window)}"]
    return lines


def _steps(window: Window) -> str:
    steps = f"[{_slice(window.run)}]"
    if len(window.outer_shape) != 1:
        steps += f".reshape({window.outer_shape})"
    if any(cut != slice(None) for cut in window.cuts):
        steps += f"[{', '.join(map(_slice, window.cuts))}]"
    return steps + (f".swapaxes{window.swapped}" if window.swapped else "")


def _slice(run: slice) -> str:
    start, stop, step = ("" if end is None else end for end in (run.start, run.stop, run.step))
    return f"{start}:{stop}" + (f":{step}" if step else "")
