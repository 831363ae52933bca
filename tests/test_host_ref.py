"""The reference against answers worked on paper."""

import math
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

import host_ref
from host_ref._rounding import convert
from tests.shared import same


def test_it_loads_neither_sycl_nor_syclops(python):
    code = "import host_ref, sys; print({'dpctl', 'dpnp', 'syclops'} & set(sys.modules))"
    assert python("-c", code).stdout.strip() == "set()"


@pytest.mark.parametrize(
    ("value", "dtype", "rounding", "overflow", "expected"),
    [
        (Fraction(5, 2), "int8", "nearest", "raise", 2),
        (Fraction(7, 2), "int8", "nearest", "raise", 4),
        (-2.5, "int8", "trunc", "raise", -2),
        (-2.5, "int8", "floor", "raise", -3),
        (-2.5, "int8", "ceil", "raise", -2),
        (300, "uint8", "exact", "saturate", 255),
        (300, "uint8", "exact", "wrap", 44),
        (200, "int8", "exact", "wrap", -56),
        (math.nan, "int8", "exact", "saturate", 0),
        (-math.inf, "int8", "exact", "saturate", -128),
        (2049, "float16", "nearest", "raise", 2048.0),
        (2051, "float16", "nearest", "raise", 2052.0),
        (65519, "float16", "nearest", "infinity", 65504.0),
        (65520, "float16", "nearest", "infinity", math.inf),
        (65520, "float16", "nearest", "saturate", 65504.0),
        (Fraction(1, 2**25), "float16", "nearest", "raise", 0.0),
        (Fraction(-1, 2**25), "float16", "nearest", "raise", -0.0),
        (Fraction(3, 2**25), "float16", "nearest", "raise", 2.0**-23),
        (Fraction(1, 3), "float64", "nearest", "raise", 1 / 3),
    ],
)
def test_rounding(value, dtype, rounding, overflow, expected):
    assert repr(convert(value, np.dtype(dtype), rounding, overflow)) == repr(expected)


@pytest.mark.parametrize(
    ("x", "y", "options", "expected"),
    [
        (np.int32(2**31 - 1), np.int32(-(2**31)), {}, np.uint32(4294967295)),
        (np.int64(2**63 - 1), np.int64(-(2**63)), {}, np.uint64(2**64 - 1)),
        (np.uint8(3), np.uint8(250), {}, np.uint8(247)),
        (np.int8(-128), np.uint8(255), {}, np.uint16(383)),
        (np.True_, np.False_, {}, np.uint8(1)),
        (np.uint8(255), -1, {}, np.uint16(256)),
        (np.int64(2**53 + 1), np.float64(2**53), {}, np.float64(1)),
        (np.float32(1), 0.25, {}, np.float32(0.75)),
        (np.float16(60000), np.float16(-60000), {}, np.float16("inf")),
        (np.float32("inf"), np.float32("inf"), {}, np.float32("nan")),
        (ml_dtypes.bfloat16(256), ml_dtypes.bfloat16(0.5), {}, np.float32(255.5)),
        (np.int8(127), np.int8(-128), {"dtype": "int8", "overflow": "saturate"}, np.int8(127)),
        (np.uint8([[1], [5]]), np.uint8([2, 9]), {}, np.uint8([[1, 8], [3, 4]])),
    ],
)
def test_abs_diff(x, y, options, expected):
    assert same(host_ref.abs_diff(x, y, **options), expected)


@pytest.mark.parametrize(
    ("x", "y", "options", "error"),
    [
        (np.uint64(2**64 - 1), np.int8(-1), {}, OverflowError),
        (np.int8(127), np.int8(-1), {"dtype": "int8"}, OverflowError),
        (np.float32(0.5), np.float32(0), {"dtype": "int8"}, ValueError),
        (np.complex64(1), 1, {}, TypeError),
        ([2**63, -1], 0, {}, OverflowError),
    ],
)
def test_abs_diff_refusals(x, y, options, error):
    with pytest.raises(error):
        host_ref.abs_diff(x, y, **options)
