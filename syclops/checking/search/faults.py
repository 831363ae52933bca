"""What a function can do wrong, as plain data."""

import math
from dataclasses import dataclass
from typing import Any

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType
from syclops.checking.inputs.trials import Trial

WRONG_VALUE = "wrong value"
DOES_NOT_RAISE = "does not raise"
CHANGES_INPUT = "changes an input"
NO_ARRAY = "returns no array"
WRONG_SHAPE = "wrong shape"
RAISES = "raises"
INACCURATE = "inaccurate"
BIASED = "biased"
SIGN_OF_ZERO = "sign of zero"
SAME_BITS = "rerun", "layout", "batch"

# The lower, the graver. A wrong answer that nothing announces is the worst.
RANKS = {
    WRONG_VALUE: 0,
    DOES_NOT_RAISE: 0,
    CHANGES_INPUT: 1,
    NO_ARRAY: 2,
    WRONG_SHAPE: 2,
    RAISES: 2,
    INACCURATE: 3,
    BIASED: 4,
    **dict.fromkeys(SAME_BITS, 5),
    SIGN_OF_ZERO: 6,
}
NO_FAULT = max(RANKS.values()) + 1


@dataclass(frozen=True)
class Fault:
    trial: Trial

    @property
    def kind(self) -> str:
        raise NotImplementedError

    @property
    def rank(self) -> int:
        return RANKS[self.kind]

    def stands_for(self, other: "Fault") -> bool:
        return self.kind == other.kind


@dataclass(frozen=True)
class Raised(Fault):
    error: Exception
    kind = RAISES


@dataclass(frozen=True)
class DidNotRaise(Fault):
    result: Any
    refusal: Exception
    kind = DOES_NOT_RAISE


@dataclass(frozen=True)
class NoArray(Fault):
    type_name: str
    reason: str
    kind = NO_ARRAY


@dataclass(frozen=True)
class WrongShape(Fault):
    got: Shape
    expected: Shape
    kind = WRONG_SHAPE


@dataclass(frozen=True)
class ChangedInput(Fault):
    operand: int
    is_inside: bool  # if not, the memory around the operand was written
    kind = CHANGES_INPUT


@dataclass(frozen=True)
class Miss(Fault):
    """One element of the result is not what it should be."""

    how: str
    index: Shape
    got: Any
    expected: Any
    # What would have passed, if that is more than one value: a range, or so many ulps of a dtype.
    allowed: tuple[float, float] | None = None
    ulps: tuple[float, DType] | None = None
    remark: str = ""

    @property
    def kind(self) -> str:
        return self.how

    def stands_for(self, other: Fault) -> bool:
        """A wrong number must not turn into an overflow, which is another fault."""
        if not isinstance(other, Miss) or other.kind != self.kind:
            return False
        return math.isfinite(self.got) or not math.isfinite(other.got)


@dataclass(frozen=True)
class OtherBits(Fault):
    """A second call, on `other`, should have given the same element."""

    cause: str
    other: Trial
    index: Shape
    other_index: Shape
    got: Any
    other_got: Any

    @property
    def kind(self) -> str:
        return self.cause
