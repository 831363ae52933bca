import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import syclops
from syclops.checking.inputs.samples import edge_values, finite_bits, ordinary, random_bits
from tests.shared import (
    BAD_VALUES,
    DTYPES,
    LENGTHS,
    broadcastable,
    dtype_pairs,
    every_value,
    laid_out,
    shapes,
    to_numpy,
)

pytestmark = pytest.mark.works_without_spirv

MIXED = [
    ("bool", "int8"),
    ("uint16", "int32"),
    ("uint32", "int16"),
    ("int64", "uint32"),
    ("int8", "uint64"),
    ("uint64", "int64"),
    ("uint8", "float16"),
    ("float32", "int32"),
    ("int64", "float64"),
    ("float16", "uint64"),
    ("float64", "float32"),
    ("bfloat16", "float16"),
    ("float8_e5m2", "int16"),
]


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        (np.int32(2**31 - 1), np.int32(-(2**31)), np.uint32(4294967295)),
        (np.int64(2**63 - 1), np.int64(-(2**63)), np.uint64(2**64 - 1)),
        (np.uint8(3), np.uint8(250), np.uint8(247)),
        (np.int8(-128), np.uint8(255), np.uint16(383)),
        (np.uint8(255), -1, np.uint16(256)),
        (np.int64(2**53 + 1), np.float64(2**53), np.float64(1)),
    ],
)
def test_known_answers(device, x, y, expected):
    result = syclops.abs_diff(x, y)
    assert (type(result), result) == (type(expected), expected)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ("uint8", "uint8"),
        ("int8", "int8"),
        ("int8", "uint8"),
        ("uint8", "int8"),
        ("float8_e4m3fn", "float8_e5m2"),
    ],
)
def test_every_8_bit_pair(check, x, y):
    check("abs_diff", every_value(x)[:, None], every_value(y))


@pytest.mark.parametrize(("x", "y"), dtype_pairs([*zip(DTYPES, DTYPES), *MIXED]))
def test_edge_values_and_random_bits(check, x, y):
    # Only uint64 with a signed dtype can overflow, and an error would hide the other values.
    options = {"overflow": "saturate"} if "uint64" in (x, y) and x != y else {}
    check("abs_diff", edge_values(x)[:, None], edge_values(y), **options)
    check("abs_diff", random_bits(x, 500), random_bits(y, 500, seed=1), **options)
    check("abs_diff", ordinary(x, 100), ordinary(y, 100, seed=1), **options)


@pytest.mark.parametrize("overflow", ["raise", "saturate"])
@pytest.mark.parametrize(
    ("x", "y", "dtype"),
    [
        ("int32", "int32", "int32"),
        ("uint64", "int64", "float32"),
        ("float32", "float32", "float16"),
        ("float64", "int64", "uint64"),
        ("float32", "float32", "float64"),
    ],
)
def test_other_result_dtypes(check, x, y, dtype, overflow):
    xs, ys = edge_values(x), edge_values(y)
    # Saturation settles the range, but not a fraction that would go into an integer.
    refusals = BAD_VALUES if overflow == "raise" else (ValueError,) if dtype == "uint64" else ()
    options = {"dtype": dtype, "overflow": overflow, "may_raise": refusals}
    check("abs_diff", xs[:, None], ys, **options)
    for i, j in np.random.default_rng(0).integers(0, (xs.size, ys.size), (25, 2)):
        check("abs_diff", xs[i : i + 1], ys[j : j + 1], **options)
    check("abs_diff", finite_bits(x, 300), finite_bits(y, 300, 1), **options)


def test_a_narrowed_result_is_rounded_once(device):
    just_above_a_tie = syclops.abs_diff(np.float32(2049), np.float32(-(2**-30)), dtype="float16")
    assert just_above_a_tie == 2050


@pytest.mark.parametrize(
    ("dtype", "number"),
    [
        ("uint8", 7),
        ("uint8", -1),
        ("uint8", True),
        ("uint8", 2**64),
        ("int64", 0.5),
        ("float32", 0.1),
        ("float32", 3),
        ("float32", 2**24 + 1),
        ("float32", 1e300),
        ("float32", float("nan")),
        ("bfloat16", 0.1),
        ("float16", 2049.0),
        ("float16", 1e-9),
    ],
)
def test_python_numbers_follow_the_array(check, dtype, number):
    check("abs_diff", edge_values(dtype), number, raises=OverflowError if number == 2**64 else None)


@pytest.mark.also_on_pocl
def test_lengths_around_every_tile(device):
    x, y = random_bits("int32", LENGTHS[-1]), random_bits("int32", LENGTHS[-1], seed=1)
    expected = np.abs(x.astype(np.int64) - y).astype(np.uint32)
    for length in LENGTHS:
        out = np.full(length + 20, 7, np.uint32)
        syclops.abs_diff(x[:length], y[:length], out=out[:length])
        assert np.array_equal(out[:length], expected[:length])
        assert (out[length:] == 7).all()


@pytest.mark.parametrize("offset", [0, 1, 16])
@pytest.mark.parametrize("dtype", ["uint8", "int64"])
def test_a_result_that_bypasses_the_cache(device, dtype, offset):
    size = (9 << 20) // np.dtype(dtype).itemsize + 5
    x, y = random_bits(dtype, size), random_bits(dtype, size, seed=1)
    out = np.zeros(size + 40, f"u{x.itemsize}")
    syclops.abs_diff(x, y, out=out[offset : offset + size])
    expected = (np.maximum(x, y) - np.minimum(x, y)).view(out.dtype)
    assert np.array_equal(out, np.pad(expected, (offset, 40 - offset)))


@pytest.mark.parametrize("shape", [(300, 500), (3, 50000), (50000, 3), (129, 17, 65)])
@pytest.mark.parametrize("dtype", ["uint8", "int32"])
@pytest.mark.also_on_pocl
def test_transposed_operands_over_many_tiles(device, dtype, shape):
    x, y = random_bits(dtype, shape), random_bits(dtype, shape[::-1], seed=1).T
    assert np.array_equal(syclops.abs_diff(x, y), np.abs(x.astype(np.int64) - y))


@given(data=st.data(), shape=shapes, pair=st.sampled_from([("int8", "uint8"), ("float32",) * 2]))
def test_any_layout(check, data, shape, pair):
    x, y = (random_bits(d, data.draw(broadcastable(shape)), seed) for seed, d in enumerate(pair))
    check("abs_diff", data.draw(laid_out(x)), data.draw(laid_out(y)))


def test_many_axes_that_do_not_merge(check):
    x = random_bits("uint8", (3,) * 9)[(slice(2),) * 9]
    check("abs_diff", x, x.T)


@pytest.mark.also_on_pocl
def test_dpnp_slices_are_used(device):
    x, y = syclops.asarray(np.arange(10, dtype=np.int32)), syclops.asarray(np.zeros(10, np.int32))
    assert to_numpy(syclops.abs_diff(x[3:], y[3:])).tolist() == [3, 4, 5, 6, 7, 8, 9]


def test_an_overflow_names_the_first_index_and_the_values(device):
    x = np.zeros((300, 400), np.uint64, order="F")
    x[250, 1] = x[7, 399] = x[8, 0] = 2**64 - 1
    message = r"18446744073709551615 and -1 at index \(7, 399\) does not fit uint64 \(3 values"
    with pytest.raises(OverflowError, match=message):
        syclops.abs_diff(x, np.int64(-1))


@pytest.mark.parametrize("put", [np.array, syclops.asarray])
@pytest.mark.parametrize(
    ("source", "target"),
    [
        (slice(None), slice(None)),
        (slice(1, None), slice(None, -1)),
        (slice(None, -1), slice(1, None)),
        (slice(None, None, -1), slice(None)),
        (slice(1), slice(None)),
    ],
)
def test_out_may_overlap_an_input(device, put, source, target):
    before = random_bits("uint8", 70001)
    expected = before.copy()
    expected[target] = np.abs(before[source].astype(int) - 100)
    array = put(before)
    out = array[target]
    assert syclops.abs_diff(array[source], 100, out=out) is out
    assert np.array_equal(to_numpy(array), expected)


@pytest.mark.parametrize("put", [np.array, syclops.asarray])
@pytest.mark.also_on_pocl
def test_a_call_that_raises_leaves_out_alone(device, put):
    x = np.ones(70000, np.int32)
    x[-1] = -(2**31)
    array, out = put(x), put(np.full(70000, 7, np.int32))
    for target, before in ((out, 7), (array, x)):
        with pytest.raises(OverflowError, match="index 69999"):
            syclops.abs_diff(array, 5, dtype="int32", out=target)
        assert (to_numpy(target) == before).all()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"out": np.zeros(3, np.int8)}, TypeError, "out has dtype int8"),
        ({"out": np.zeros(4, np.uint8)}, ValueError, r"out has shape \(4,\)"),
        ({"out": np.frombuffer(bytes(3), np.uint8)}, ValueError, "read-only"),
        ({"out": [0, 0, 0]}, TypeError, "not list"),
        ({"overflow": "wrap"}, ValueError, "'raise', 'saturate'"),
        ({"y": np.zeros(2, np.int8)}, ValueError, "cannot be broadcast"),
    ],
)
def test_bad_arguments(options, error, message):
    with pytest.raises(error, match=message):
        syclops.abs_diff(**{"x": np.zeros(3, np.int8), "y": np.zeros(3, np.int8), **options})


@pytest.mark.parametrize(
    "statement", ["import syclops.abs_diff", "from syclops.abs_diff import abs_diff"]
)
def test_importing_the_module_keeps_the_function(python, statement):
    result = python("-c", f"{statement}; import syclops; print(callable(syclops.abs_diff))")
    assert result.stdout.strip() == "True"


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_a_result_dtype_that_dpnp_lacks(check, dtype):
    edges = edge_values(dtype)
    check("abs_diff", edges[:, None], edges, dtype=dtype, overflow="saturate")
    check("abs_diff", ordinary(dtype, 99), ordinary(dtype, 99, 1), dtype=dtype)
    if dtype == "float8_e4m3fn":
        for x in np.float32([np.inf, 464, 465, np.nan]):
            for overflow in ("raise", "saturate"):
                options = {"dtype": dtype, "overflow": overflow, "may_raise": (OverflowError,)}
                check("abs_diff", x, np.float32(0), **options)
