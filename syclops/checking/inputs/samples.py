"""Arrays of the values at which numeric code goes wrong."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BOOL, dtype_of, parse_dtype
from syclops.typing import DTypeInput

_OTHERS = (
    *(448, 465, 57344, 61440, 65504, 65520),  # the largest of float8 or float16, and just past it
    *(11.1, 88.73, 709.79),  # the first whose exponentials overflow float16, float32 and float64
    *(999, 9999, 99999),  # they stand for a missing value
)
_DIGITS_OF_FLOATS = 3, 4, 8, 11, 24, 53  # from float8 to float64
_HALF_THE_LEAST_FLOATS = -17, -10, -134, -25, -150  # as powers of two, from float8 to float32


@functools.cache
def edge_values(spec: DTypeInput) -> NDArray[Any]:
    """The limits of a dtype, its special values, and the neighbours of those."""
    dtype = parse_dtype(spec)
    centres: tuple[int, ...]
    if dtype.is_float:
        infinity = 2 ** (dtype.bits - 1) - 2**dtype.fraction_bits
        one = int(np.asarray(1, dtype.numpy).view(f"u{dtype.size}"))
        end_of_integers = one + (dtype.digits << dtype.fraction_bits)
        centres = (
            1,
            2**dtype.fraction_bits,
            one,
            end_of_integers,
            infinity,
            2 ** (dtype.bits - 1) - 2,
        )
        magnitudes = sorted({centre + step for centre in centres for step in (-1, 0, 1)})
        codes = [sign << (dtype.bits - 1) | code for code in magnitudes for sign in (0, 1)]
        values = np.array(codes, f"u{dtype.size}").view(dtype.numpy)
    else:
        centres = (0, 2**7, 2**11, 2**24, 2**32, 2**53, dtype.highest // 2, dtype.highest)
        near = {
            sign * centre + step for centre in centres for step in (-1, 0, 1) for sign in (1, -1)
        }
        values = np.array(
            sorted(v for v in near if dtype.lowest <= v <= dtype.highest), dtype.numpy
        )
    values.flags.writeable = False
    return values


@functools.cache
def key_values(spec: DTypeInput) -> NDArray[Any]:
    """The few edge values of which every pair can be tried."""
    dtype = parse_dtype(spec)
    if dtype.is_float:
        infinity = [np.inf] if dtype.has_infinity else []
        sizes = [0.0, 1.0, 2.0**dtype.unit_exponent, float(dtype.highest), *infinity]
        numbers = [*sizes, *(-size for size in sizes), np.nan]
    else:
        ends = dtype.lowest, dtype.lowest + 1, dtype.highest - 1, dtype.highest
        near = 0, 1, -1, *ends, dtype.highest // 2 + 1
        numbers = [n for n in dict.fromkeys(near) if dtype.lowest <= n <= dtype.highest]
    values = np.array(numbers, dtype.numpy)
    values.flags.writeable = False
    return values


def round_numbers() -> NDArray[np.float64]:
    """Those that code has as a threshold, such as softplus's 20 or a quantiser's 127.5."""
    powers = np.exp2(np.arange(-16, 33))
    # The limits of the integer dtypes, and what rounds to them or past them.
    near_powers = np.add.outer(powers[powers >= 256], [-1, -0.5, 0.5, 1])
    decimal = [*np.arange(1, 10) / 10, *range(300, 1000, 100), *10.0 ** np.arange(-12, 10)]
    sizes = np.unique([*np.arange(0, 256, 0.5), *powers, *near_powers.flat, *decimal, *_OTHERS])
    return np.concatenate([sizes, -sizes[1:]])


def around_ties(spec: DTypeInput) -> NDArray[Any]:
    """Values halfway between two of a narrower dtype, and a float's powers of two.

    Each comes with its two neighbours, and all are in order.
    """
    dtype = parse_dtype(spec)
    narrower = [digits for digits in _DIGITS_OF_FLOATS if digits < dtype.digits]
    # Of each two, one rounds down to an even value, and the other up.
    odd_numbers = [2**digits + step for digits in narrower for step in (1, 3)]
    if not dtype.is_float:
        ties = {odd << shift for odd in odd_numbers for shift in range(dtype.bits)}
        near = {sign * tie + step for tie in ties for sign in (1, -1) for step in (-1, 0, 1)}
        return np.array(sorted(v for v in near if dtype.lowest <= v <= dtype.highest), dtype.numpy)
    of_normals = [odd / 2 ** odd.bit_length() for odd in odd_numbers]
    of_subnormals = [odd * 2.0**power for odd in (1, 3) for power in _HALF_THE_LEAST_FLOATS]
    of_integers = [
        2.0**power + step for power in range(dtype.digits - 1) for step in (-0.5, 0, 0.5)
    ]
    sizes = np.array([*of_normals, *of_subnormals, *of_integers]).astype(dtype.numpy)
    codes = sizes[sizes != 0].view(f"u{dtype.size}")
    sizes = np.unique([codes - 1, codes, codes + 1]).view(dtype.numpy)
    return np.concatenate([-sizes[::-1], sizes])


def quiet(values: NDArray[Any]) -> NDArray[Any]:
    """Without signalling NaNs, which no computation gives and which libraries treat variously."""
    dtype = dtype_of(values.dtype)
    if not dtype.is_float:
        return values
    codes = values.view(f"u{dtype.size}").copy()
    codes[np.isnan(values)] |= 1 << (dtype.fraction_bits - 1)
    return codes.view(values.dtype)


def random_bits(spec: DTypeInput, shape: int | Shape, seed: int = 0) -> NDArray[Any]:
    """Every bit pattern is as likely as any other, so floats span their whole range."""
    dtype = parse_dtype(spec)
    end = 2 if dtype is BOOL else 2**dtype.bits
    codes = np.random.default_rng(seed).integers(0, end, shape, dtype=f"u{dtype.size}")
    return np.asarray(codes).view(dtype.numpy)


def finite_bits(spec: DTypeInput, shape: int | Shape, seed: int = 0) -> NDArray[Any]:
    values = random_bits(spec, shape, seed)
    with np.errstate(invalid="ignore"):  # a signalling NaN
        values[~np.isfinite(values)] = 0
    return values


def ordinary(spec: DTypeInput, shape: int | Shape, seed: int = 0) -> NDArray[Any]:
    """Normal floats, or small integers with many ties."""
    dtype, generator = parse_dtype(spec), np.random.default_rng(seed)
    if dtype.is_float:
        return np.asarray(generator.standard_normal(shape)).astype(dtype.numpy)
    low, high = max(dtype.lowest, -100), min(dtype.highest, 100)
    return np.asarray(generator.integers(low, high, shape, endpoint=True)).astype(dtype.numpy)


def mask(shape: int | Shape, share: float = 0.5, seed: int = 0) -> NDArray[np.bool_]:
    return np.asarray(np.random.default_rng(seed).random(shape) < share)
