import functools
from math import inf, nan
from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import host_ref
import syclops
from syclops._arrays.dtypes import BY_NAME
from syclops.checking.inputs.samples import edge_values, ordinary, random_bits
from syclops.typing import Rounding
from tests.shared import (
    BAD_VALUES,
    DTYPES,
    FULL,
    RESULT_DTYPES,
    every_value,
    laid_out,
    same,
    shapes,
)

ROUNDINGS = get_args(Rounding)
WORKED_BY_HAND = [
    (np.int64(2**32 + 5), "int32", {}, OverflowError),
    (np.int64(2**32 + 5), "int32", {"overflow": "saturate"}, np.int32(2147483647)),
    (np.int64(2**32 + 5), "int32", {"overflow": "wrap"}, np.int32(5)),
    (np.float32(2**31), "int32", {}, OverflowError),
    (np.float32(-(2**31)), "int32", {}, np.int32(-(2**31))),
    (np.float32(0.5), "int32", {}, ValueError),
    (np.float32(nan), "int32", {}, ValueError),
    (np.float32(200), "uint8", {}, np.uint8(200)),
    (np.float32(3e9), "uint32", {}, np.uint32(3000000000)),
    (np.int64(2**24 + 1), "float32", {}, ValueError),
    (np.int64(2**24 + 1), "float32", {"rounding": "ceil"}, np.float32(2**24 + 2)),
    (np.float64(1 + 2**-11 + 2**-40), "float16", {"rounding": "nearest"}, np.float16(1 + 2**-10)),
    (np.float64([inf, 1e9]), "float16", {"overflow": "saturate"}, np.float16([inf, 65504])),
    (np.float32(1), "int32", {"overflow": "wrap"}, ValueError),
]


def outcome(library, x, dtype, options):
    try:
        return library.cast(x, dtype, **options)
    except (OverflowError, ValueError) as error:
        return type(error)


def known_answers(library):
    for x, dtype, options, expected in WORKED_BY_HAND:
        result = outcome(library, x, dtype, options)
        assert result is expected if isinstance(expected, type) else same(result, expected), (
            x,
            dtype,
        )


def test_the_reference_by_hand():
    known_answers(host_ref)


def test_known_answers(device):
    known_answers(syclops)


def borders(source, target):
    """Values of `source` on both sides of the limits and the rounding ties of `target`."""
    kind, unit = BY_NAME[target], 2.0 ** BY_NAME[target].unit_exponent
    points = [
        0.5 * unit,
        unit,
        1.5 * unit,
        2.5 * unit,
        kind.highest,
        kind.highest + 0.5,
        2**kind.digits,
    ]
    if kind.is_float:
        last_place = 2 ** (kind.top_exponent - kind.digits)
        points += [kind.highest + last_place // 2 * (target != "float64")]
        points += [
            (2**kind.digits + odd) * scale for odd in (1, 3) for scale in (1, 64, 2.0**-kind.digits)
        ]
    else:
        points += [2**kind.digits + 0.5, 2**kind.digits + 1]
    own = BY_NAME[source]
    signed = [v for p in points for v in (p, -p) if own.lowest <= v <= own.highest]
    centres = np.array([float(v) if own.is_float else int(v) for v in signed], source)
    bits = centres.view(f"u{own.size}")
    near = np.concatenate([bits - 1, bits, bits + 1]).view(source) if source != "bool" else centres
    return np.concatenate([near, edge_values(source)])


def conversions():
    """Each is a compile. Without --full, every dtype, kind of pair and option appears."""
    if FULL:
        return [(s, t, r) for s in DTYPES for t in RESULT_DTYPES for r in ROUNDINGS]
    targets = [RESULT_DTYPES[(5 * i + 3) % len(RESULT_DTYPES)] for i in range(len(DTYPES))]
    every_rounding = [("float64", "float32"), ("float32", "int32")]
    return [
        *[(s, t, ROUNDINGS[i % 5]) for i, (s, t) in enumerate(zip(DTYPES, targets))],
        *[(s, t, rounding) for s, t in every_rounding for rounding in ROUNDINGS],
        ("int64", "float64", "nearest"),
        ("uint64", "float32", "floor"),
        ("int32", "float16", "trunc"),
        ("float64", "uint64", "ceil"),
        ("float32", "float64", "exact"),
        ("int64", "uint64", "exact"),
        ("uint64", "int64", "exact"),
    ]


@pytest.mark.parametrize(("source", "target", "rounding"), conversions())
def test_limits_and_ties(check, source, target, rounding):
    values = borders(source, target)
    for value in values:
        check("cast", value, target, rounding=rounding, may_raise=BAD_VALUES)
    if rounding != "exact" or "float" not in source + target:
        for x in (values, random_bits(source, 300)):
            check("cast", x, target, rounding=rounding, overflow="saturate")


@functools.cache
def reference_for_every_value(source, target, overflow, rounding):
    return host_ref.cast(every_value(source), target, overflow=overflow, rounding=rounding)


@pytest.mark.parametrize(
    ("source", "target", "overflow", "rounding"),
    [
        ("int8", "uint64", "wrap", "exact"),
        ("uint8", "int8", "saturate", "exact"),
        ("int16", "uint8", "wrap", "exact"),
        ("uint16", "float16", "saturate", "nearest"),
        ("float16", "float32", "raise", "exact"),
        ("float16", "int8", "saturate", "nearest"),
        ("bfloat16", "float16", "saturate", "floor"),
        ("float8_e4m3fn", "float16", "raise", "exact"),
        ("float8_e5m2", "float64", "raise", "exact"),
    ],
)
def test_every_8_and_16_bit_value(device, source, target, overflow, rounding):
    result = syclops.cast(every_value(source), target, overflow=overflow, rounding=rounding)
    assert same(result, reference_for_every_value(source, target, overflow, rounding))


@given(data=st.data(), shape=shapes, dtype=st.sampled_from(["int32", "uint8"]))
def test_any_layout(check, data, shape, dtype):
    x = data.draw(laid_out(ordinary("int64", shape)))
    check("cast", x, dtype, raises=OverflowError if dtype == "uint8" and (x < 0).any() else None)


@pytest.mark.also_on_pocl
def test_an_error_names_the_first_value_and_leaves_out_alone(device):
    x, out = np.zeros((300, 400), np.float32, order="F"), np.full((300, 400), 7, np.int32)
    x[9, 0], x[8, 399] = 3e9, 0.5
    message = r"the value 0.5 at index \(8, 399\) would be rounded in int32 \(2 values in all\)"
    with pytest.raises(ValueError, match=message):
        syclops.cast(x, "int32", out=out)
    assert (out == 7).all()


def test_a_cast_onto_its_own_memory(device):
    for target, view in (
        ("float32", lambda x: x.view("f4")),
        ("int16", lambda x: x.view("i2")[:70001]),
    ):
        x = ordinary("int32", 70001)
        expected = x.astype(target)
        assert same(syclops.cast(x, target, out=view(x)), expected)


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_shape_tensors(library):
    packed = library.pack_shape([2, 3, -1], "INT32")
    assert packed == bytes([2, 0, 0, 0, 3, 0, 0, 0, 255, 255, 255, 255])
    assert library.pack_shape(np.array([2, 3, -1], ">i8"), np.int32) == packed
    assert library.pack_shape([3.0, -1], "int32", batch_size=2) == packed
    assert library.unpack_shape(packed, "INT32", count=3) == (2, 3, -1)
    assert library.unpack_shape(library.pack_shape([2**40], "INT64"), "int64") == (2**40,)
    assert library.pack_shape([], "INT64") == b""
    for error, call in [
        (OverflowError, lambda: library.pack_shape([2**31], "INT32")),
        (OverflowError, lambda: library.pack_shape([1], "INT32", batch_size=2**31)),
        (ValueError, lambda: library.pack_shape([1.5], "INT32")),
        (ValueError, lambda: library.pack_shape([nan], "INT32")),
        (ValueError, lambda: library.pack_shape([[1]], "INT32")),
        (TypeError, lambda: library.pack_shape([1], "int16")),
        (TypeError, lambda: library.pack_shape([1], ">i4")),
        (ValueError, lambda: library.unpack_shape(packed, "INT64")),
    ]:
        with pytest.raises(error):
            call()


def test_a_wrong_buffer_length_gives_both_sizes():
    with pytest.raises(ValueError, match="has 24 bytes, but 3 int32 values take 12"):
        syclops.unpack_shape(np.int64([2, 3, -1]), "INT32", count=3)
