"""The one table of supported dtypes, and the rules that combine them."""

import functools
from typing import Any

import numpy as np


class DType:
    """A supported element type. There is one instance of each, so compare with `is`."""

    def __init__(self, name: str, bits: int, fraction_bits: int = 0, *, host_only: bool = False):
        self.name = name
        self.bits = bits
        self.size = bits // 8
        self.fraction_bits = fraction_bits
        self.is_float = fraction_bits > 0
        self.is_signed = self.is_float or name.startswith("int")
        self.host_only = host_only
        self.has_infinity = self.is_float and name != "float8_e4m3fn"
        self.highest: int
        self.lowest: int
        if self.is_float:
            exponent_bits = bits - 1 - fraction_bits
            bias = 2 ** (exponent_bits - 1) - 1
            self.digits = fraction_bits + 1
            if self.has_infinity:
                self.highest = (2**self.digits - 1) << (bias - fraction_bits)
            else:  # the last exponent holds numbers too, all but its last code
                self.highest = (2**self.digits - 2) << (bias + 1 - fraction_bits)
            self.lowest = -self.highest
            self.unit_exponent = 1 - bias - fraction_bits
        else:
            sign_bits = 1 if self.is_signed else 0
            self.digits = 1 if name == "bool" else bits - sign_bits
            self.highest = 2**self.digits - 1
            self.lowest = -(2**self.digits) if self.is_signed else 0
            self.unit_exponent = 0
        # Every finite value is a multiple of 2**unit_exponent, and at most 2**top_exponent.
        self.top_exponent = self.highest.bit_length()

    @functools.cached_property
    def numpy(self) -> np.dtype[Any]:
        if not self.host_only:
            return np.dtype(self.name)
        import ml_dtypes  # only when it is needed: version 0.7 takes a second

        dtype: np.dtype[Any] = np.dtype(getattr(ml_dtypes, self.name))
        return dtype

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[object, ...]:
        return parse_dtype, (self.name,)

    def holds(self, other: "DType") -> bool:
        """Whether every value of `other` is a value of this dtype."""
        return (
            self.lowest <= other.lowest
            and self.highest >= other.highest
            and self.digits >= other.digits
            and self.unit_exponent <= other.unit_exponent
        )

    @property
    def as_result(self) -> "DType":
        """The dtype of a result that would have this one."""
        return FLOAT32 if self.host_only else self


BOOL = DType("bool", 8)
UINT32 = DType("uint32", 32)
UINT64 = DType("uint64", 64)
UNSIGNED = DType("uint8", 8), DType("uint16", 16), UINT32, UINT64
INT32 = DType("int32", 32)
INT64 = DType("int64", 64)
SIGNED = DType("int8", 8), DType("int16", 16), INT32, INT64
FLOAT16 = DType("float16", 16, 10)
FLOAT32 = DType("float32", 32, 23)
FLOAT64 = DType("float64", 64, 52)
FLOATS = FLOAT16, FLOAT32, FLOAT64
BFLOAT16 = DType("bfloat16", 16, 7, host_only=True)
FLOAT8_E4M3FN = DType("float8_e4m3fn", 8, 3, host_only=True)
FLOAT8_E5M2 = DType("float8_e5m2", 8, 2, host_only=True)
ALL = (BOOL, *UNSIGNED, *SIGNED, *FLOATS, BFLOAT16, FLOAT8_E4M3FN, FLOAT8_E5M2)
BY_NAME = {dtype.name: dtype for dtype in ALL}
_BY_NUMPY = {dtype.numpy: dtype for dtype in ALL if not dtype.host_only}


def unsupported(name: object) -> TypeError:
    return TypeError(f"dtype {name} is not supported; use one of {', '.join(BY_NAME)}")


def dtype_of(numpy_dtype: np.dtype[Any]) -> DType:
    """Look up a NumPy dtype of either byte order."""
    dtype = _BY_NUMPY.get(numpy_dtype) or BY_NAME.get(numpy_dtype.name)
    if dtype is None:
        raise unsupported(numpy_dtype)
    return dtype


def parse_dtype(spec: Any) -> DType:
    """Look up a dtype as users write it: NumPy's spellings, or a torch dtype."""
    if spec is None:
        raise unsupported(spec)
    if isinstance(spec, str) and spec in BY_NAME:
        return BY_NAME[spec]
    if type(spec).__module__ == "torch":
        name = str(spec).removeprefix("torch.")
        if name not in BY_NAME:
            raise unsupported(spec)
        return BY_NAME[name]
    return dtype_of(np.dtype(spec))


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
