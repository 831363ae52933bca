"""What an operation tells the skeletons and the compiler about itself."""

import dataclasses
import enum
import functools
from collections.abc import Mapping
from typing import NamedTuple

from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType
from syclops._kernel.structs import Struct

Define = int | str


# An enum becomes defines in C: Round.NEAREST is ROUND_NEAREST.
class Round(enum.IntEnum):
    EXACT, NEAREST, TRUNC, FLOOR, CEIL = range(5)


class Overflow(enum.IntEnum):
    RAISE, SATURATE, WRAP, INFINITY = range(4)


class Fault(enum.IntEnum):
    NONE, OUT_OF_RANGE, INEXACT, NOT_A_NUMBER, EMPTY, BAD_INDEX, UNDECIDED, POSTPONED = range(8)


def conversion(rounding: str, overflow: str) -> dict[str, Define]:
    """The defines that tell convert.cl how to turn an exact value into the result's dtype."""
    return {"ROUNDING": Round[rounding.upper()], "OVERFLOW": Overflow[overflow.upper()]}


def usual_conversion(result: DType) -> dict[str, Define]:
    """A float is rounded as in IEEE 754. An integer is exact, or the call raises."""
    return conversion("nearest", "infinity") if result.is_float else conversion("exact", "raise")


def real_type(has_float64: bool, *dtypes: DType) -> DType:
    """The narrowest float type that holds these dtypes, or else the widest that the device has."""
    return FLOAT64 if has_float64 and not all(map(FLOAT32.holds, dtypes)) else FLOAT32


def widest_real(has_float64: bool) -> DType:
    return FLOAT64 if has_float64 else FLOAT32


class Lane(NamedTuple):
    """A vector of an accumulator's Lanes: the C type of one lane, and its value at the start."""

    type: str
    start: str = "0"
    length: int = 0  # if it is an array of vectors


@dataclasses.dataclass(frozen=True, eq=False)
class Accumulator:
    """A template that accumulate.cl describes. Its defines and types get its name as a prefix."""

    file: str
    state: Struct
    lanes: Mapping[str, Lane]
    defines: Mapping[str, Define] = dataclasses.field(default_factory=dict)
    types: Mapping[str, DType] = dataclasses.field(default_factory=dict)
    enums: tuple[type[enum.IntEnum], ...] = ()
    scatter_passes: int = 1
    joins: bool = False  # whether it has the verb `join`
    # A faster one with the same State, for Lanes that take at most 2**16 terms in all.
    for_batches: "Accumulator | None" = None


NO_PARAMETERS = Struct("NoParameters")


@dataclasses.dataclass(frozen=True, eq=False)
class Operation:
    """A kernel file, with all that is fixed when it is compiled.

    Launches are cached by its identity, so make it in a cached function.
    """

    file: str
    operands: tuple[str, ...] = ("x",)
    optional: tuple[str, ...] = ()
    repeating: tuple[str, ...] = ()  # operands that are often the same all along a row
    result: DType | None = None  # the dtype named `out`
    parameters: Struct = NO_PARAMETERS
    accumulators: Mapping[str, Accumulator] = dataclasses.field(default_factory=dict)
    bins: int = 0  # of its table of counts, if it has one
    defines: Mapping[str, Define] = dataclasses.field(default_factory=dict)
    types: Mapping[str, DType] = dataclasses.field(default_factory=dict)  # besides the operands'
    real: DType = FLOAT32  # the float type of its vector arithmetic
    survives_refusals: bool = False  # whether its shortcut needs only the estimates of float sums
    # Whether those estimates may come from plain sums in doubles, since no term or result has more
    # than 32 bits.
    may_be_rough: bool = False
    is_light: bool = False  # whether a vector is so little work that the loop's own counts
    can_fault: bool = True
    # Whether a map that can fault looks for faults before it fills `out=`.
    is_rehearsed: bool = True
    # Whether some elements cost thousands of times more. A map then asks `may_take_long` for each.
    has_slow_lanes: bool = False
    state: Struct = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        states = {name: accumulator.state for name, accumulator in self.accumulators.items()}
        object.__setattr__(self, "state", Struct("State", **states))

    @functools.cached_property
    def for_batches(self) -> "Operation":
        faster = {name: each.for_batches or each for name, each in self.accumulators.items()}
        return (
            self if faster == self.accumulators else dataclasses.replace(self, accumulators=faster)
        )

    @property
    def out(self) -> DType:
        if self.result is None:
            raise TypeError(f"{self.file} has no result")
        return self.result
