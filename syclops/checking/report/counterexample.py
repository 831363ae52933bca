"""The error that `check` raises, and its text."""

import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, format_index
from syclops._arrays.dtypes import DType
from syclops.checking.inputs.layouts import BARE, PLAIN
from syclops.checking.inputs.trials import Trial
from syclops.checking.report.literals import digits
from syclops.checking.report.reproduction import Spelling, reproduction
from syclops.checking.search import faults
from syclops.checking.search.faults import Fault
from syclops.comparison.words import printable

_LONGEST_MESSAGE = 300
_OTHER_CALL = {
    "rerun": "when it is called again",
    "layout": "for the same values in another layout",
    "batch": "with a part of the batch alone",
}


class Counterexample(AssertionError):
    """An input on which a function is wrong.

    Attributes:
        inputs: One NumPy array for each operand, laid out in memory as the function's were.
        kind: What is wrong: "wrong value", "does not raise", "changes an input", "raises",
            "wrong shape", "returns no array", "inaccurate", "biased", "sign of zero", or the name
            in `same_bits` that does not hold.
    """

    __module__ = "syclops"  # for tracebacks, which print it

    inputs: tuple[NDArray[Any], ...]
    kind: str


def counterexample(
    fault: Fault, spelling: Spelling, dtype: DType, hint: str = ""
) -> Counterexample:
    headline = f"{fault.kind}: {spelling.function} is not like {spelling.like} in {dtype}"
    facts = [*describe_inputs(fault.trial), *describe(fault), *filter(None, [hint])]
    lines = [
        headline,
        *(f"  {fact}" for fact in facts),
        "To reproduce it:",
        *(f"    {line}" for line in reproduction(fault, spelling)),
    ]
    error = Counterexample("\n".join(map(printable, lines)))
    error.inputs, error.kind = fault.trial.arrays(), fault.kind
    return error


def describe_inputs(trial: Trial) -> list[str]:
    lines = []
    for parameter, values, layout in zip(trial.signature.parameters, trial.values, trial.layouts):
        line = f"{parameter.name} = {_array(values)}"
        if layout == PLAIN:
            line += ", where the values around it in memory matter"
        elif layout != BARE:
            line += f", as {layout.name}"
        lines.append(line)
    return lines


def describe(fault: Fault) -> list[str]:
    match fault:
        case faults.Raised():
            return [f"it raises {_error(fault.error)}"]
        case faults.NoArray():
            return [f"it returns a {fault.type_name}: {_shortened(fault.reason)}"]
        case faults.DidNotRaise():
            return [f"got {_array(fault.result)}", f"expected {_error(fault.refusal)}"]
        case faults.WrongShape():
            return [f"got the shape {fault.got}", f"expected {fault.expected}"]
        case faults.ChangedInput():
            name = fault.trial.signature.parameters[fault.operand].name
            return [f"it writes to {'' if fault.is_inside else 'the memory around '}{name}"]
        case faults.Miss():
            lines = [f"got {digits(fault.got)}{_at(fault.index)}", f"expected {_expected(fault)}"]
            return [*lines, *filter(None, [fault.remark])]
        case faults.OtherBits():
            other = describe_inputs(fault.other) if fault.cause != "rerun" else []
            return [
                f"got {digits(fault.got)}{_at(fault.index)}",
                f"but {digits(fault.other_got)} {_OTHER_CALL[fault.cause]}{':' if other else ''}",
                *other,
            ]
    raise TypeError(f"a fault of an unknown kind: {fault!r}")


def _expected(miss: faults.Miss) -> str:
    if miss.ulps:
        return f"{digits(miss.expected)}, within {miss.ulps[0]} ulp of {miss.ulps[1]}"
    if miss.allowed and miss.kind == faults.INACCURATE:
        reach = max(abs(end - miss.expected) for end in miss.allowed)
        error = abs(float(miss.got) - miss.expected)
        return f"{digits(miss.expected)}, within {reach:.2g}; the error is {error:.2g}"
    return digits(miss.expected)


def _at(index: Shape) -> str:
    return f" at {format_index(index)}" if index else ""


def _array(values: NDArray[Any]) -> str:
    text = np.array2string(
        values,
        threshold=24,
        edgeitems=3 if values.ndim < 2 else 2,
        separator=", ",
        formatter={"all": digits},
    )
    is_whole = 0 < values.size <= 24
    return " ".join(text.split()) + ("" if is_whole else f" of shape {values.shape}")


def _error(error: Exception) -> str:
    return f"{type(error).__name__}: {_shortened(str(error))}".removesuffix(": ")


def _shortened(message: str) -> str:
    return textwrap.shorten(message[: 4 * _LONGEST_MESSAGE], _LONGEST_MESSAGE, placeholder=" ...")
