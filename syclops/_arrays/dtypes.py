"""The one table of supported dtypes, and the rules that combine them."""

import functools
from typing import Any

import ml_dtypes
import numpy as np


class DType:
    """A supported element type. There is one instance of each, so compare with `is`."""

    def __init__(self, scalar_type: Any, *, is_float: bool = False, input_only: bool = False):
        self.numpy: np.dtype[Any] = np.dtype(scalar_type)
        self.name: str = self.numpy.name
        self.size = self.numpy.itemsize
        self.bits = 8 * self.size
        self.is_float = is_float
        self.is_signed = is_float or self.numpy.kind == "i"
        self.input_only = input_only
        self.fraction_bits = 0
        self.has_infinity = is_float and self.name != "float8_e4m3fn"
        self.highest: int
        if is_float:
            info = ml_dtypes.finfo(scalar_type)
            self.fraction_bits = int(info.nmant)
            self.highest = int(float(info.max))
            self.lowest = -self.highest
            self.digits = self.fraction_bits + 1
            self.unit_exponent = int(info.minexp) - self.fraction_bits
        else:
            self.digits = 1 if self.name == "bool" else self.bits - self.is_signed
            self.highest = 2**self.digits - 1
            self.lowest = -(2**self.digits) if self.is_signed else 0
            self.unit_exponent = 0
        # Every finite value is a multiple of 2**unit_exponent, and at most 2**top_exponent.
        self.top_exponent = self.highest.bit_length()

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return dtype_of, (self.numpy,)

    def holds(self, other: "DType") -> bool:
        """Whether every value of `other` is a value of this dtype."""
        return (
            self.lowest <= other.lowest
            and self.highest >= other.highest
            and self.digits >= other.digits
            and self.unit_exponent <= other.unit_exponent
        )

    def decode(self, bits: int) -> int | float:
        """The value whose bits are the low ones of an integer."""
        value = np.frombuffer(bits.to_bytes(8, "little", signed=True), self.numpy, 1)[0]
        return float(value) if self.is_float else int(value)

    @property
    def as_result(self) -> "DType":
        """The dtype of a result that would have this one."""
        return FLOAT32 if self.input_only else self


BOOL = DType(np.bool_)
UNSIGNED = UINT8, UINT16, UINT32, UINT64 = tuple(DType(f"u{size}") for size in (1, 2, 4, 8))
SIGNED = INT8, INT16, INT32, INT64 = tuple(DType(f"i{size}") for size in (1, 2, 4, 8))
FLOATS = FLOAT16, FLOAT32, FLOAT64 = tuple(DType(f"f{size}", is_float=True) for size in (2, 4, 8))
BFLOAT16, FLOAT8_E4M3FN, FLOAT8_E5M2 = (
    DType(scalar_type, is_float=True, input_only=True)
    for scalar_type in (ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2)
)
ALL = (BOOL, *UNSIGNED, *SIGNED, *FLOATS, BFLOAT16, FLOAT8_E4M3FN, FLOAT8_E5M2)
BY_NAME = {dtype.name: dtype for dtype in ALL}
_BY_NUMPY = {dtype.numpy: dtype for dtype in ALL}


def unsupported(name: object) -> TypeError:
    return TypeError(f"dtype {name} is not supported; use one of {', '.join(BY_NAME)}")


def dtype_of(numpy_dtype: np.dtype[Any]) -> DType:
    """Look up a NumPy dtype of either byte order."""
    dtype = _BY_NUMPY.get(numpy_dtype if numpy_dtype.isnative else numpy_dtype.newbyteorder("="))
    if dtype is None:
        raise unsupported(numpy_dtype)
    return dtype


def parse_dtype(spec: Any) -> DType:
    """Look up a dtype as users write it: NumPy's spellings, or a torch dtype."""
    if spec is None:
        raise unsupported(spec)
    if type(spec).__module__ == "torch":
        name = str(spec).removeprefix("torch.")
        if name not in BY_NAME:
            raise unsupported(spec)
        return BY_NAME[name]
    return dtype_of(np.dtype(spec))


def parse_result_dtype(spec: Any) -> DType:
    dtype = parse_dtype(spec)
    if dtype.input_only:
        raise TypeError(f"{dtype} is supported as an input only; ask for float32")
    return dtype


def narrowest_integer(lowest: int, highest: int, *, prefer_signed: bool = False) -> DType | None:
    """The narrowest integer dtype that holds a range, if any does."""
    pairs = zip(SIGNED, UNSIGNED) if prefer_signed else zip(UNSIGNED, SIGNED)
    fitting = (d for pair in pairs for d in pair if d.lowest <= lowest and highest <= d.highest)
    return next(fitting, None)


@functools.cache
def promote_floats(first: DType, second: DType) -> DType:
    """NumPy's result dtype for two dtypes of which at least one is a float."""
    holding = (d for d in FLOATS if d.holds(first.as_result) and d.holds(second.as_result))
    return next(holding, FLOAT64)
