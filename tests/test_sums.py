import itertools
import math
import pickle
from math import inf, nan

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import host_ref
import syclops
from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary, random_bits
from tests.shared import (
    BAD_VALUES,
    DTYPES,
    FULL,
    LENGTHS,
    LINE_SHAPES,
    broadcastable,
    dtype_pairs,
    each_pair,
    laid_out,
    same,
    shapes,
    some_axes,
)

SOME_DTYPES = DTYPES if FULL else ["int64", "float32", "float64"]
LARGEST = 2**63 - 1

WORKED_BY_HAND = [
    *[
        ("sum", [np.float32(p)], {}, np.float32(1))
        for p in itertools.permutations([2**60, 1, -(2**60)])
    ],
    ("sum", [np.float32([1, 2**-24, 2**-80])], {}, np.float32(1 + 2**-23)),
    ("sum", [np.float32([1, 2**-24])], {}, np.float32(1)),
    ("sum", [[1e308, 1e308, -1e308]], {}, np.float64(1e308)),
    ("sum", [[1e308, 1e308]], {}, np.float64(inf)),
    ("sum", [[inf, -inf]], {}, np.float64(nan)),
    ("sum", [[-0.0, -0.0]], {}, np.float64(-0.0)),
    ("sum", [[-0.0, 1, -1]], {}, np.float64(0.0)),
    ("sum", [np.float64([])], {}, np.float64(0.0)),
    ("sum", [[LARGEST, 1, -1]], {}, np.int64(LARGEST)),
    ("sum", [np.uint8([200, 200])], {}, np.uint64(400)),
    ("mean", [np.float16([30000] * 4)], {}, np.float16(30000)),
    ("mean", [np.float16([])], {}, np.float16(nan)),
    ("mean", [[LARGEST, LARGEST]], {}, np.float64(2**63)),
    ("norm", [[3 * 2.0**660, 4 * 2.0**660]], {}, np.float64(5 * 2.0**660)),
    ("norm", [[3 * 2.0**-660, 4 * 2.0**-660]], {}, np.float64(5 * 2.0**-660)),
    ("norm", [[1.0, 1.0]], {}, np.float64(math.sqrt(2))),
    ("norm", [np.int8([-128, 3])], {"ord": 1}, np.float64(131)),
    ("norm", [np.int8([-128, 3])], {"ord": inf}, np.float64(128)),
    ("dot", [[1e200, 1.0, 1e200], [1e200, 3.0, -1e200]], {}, np.float64(3)),
    ("dot", [[inf, 1.0], [0.0, 1.0]], {}, np.float64(nan)),
]


@pytest.mark.parametrize(("function", "arguments", "options", "expected"), WORKED_BY_HAND)
def test_the_reference_by_hand(function, arguments, options, expected):
    assert same(getattr(host_ref, function)(*arguments, **options), expected)


def test_known_answers(device):
    for function, arguments, options, expected in WORKED_BY_HAND:
        assert same(getattr(syclops, function)(*arguments, **options), expected), arguments
    assert syclops.norm([3e200, 4e200]) == pytest.approx(5e200, rel=1e-15)
    assert syclops.norm([3e-200, 4e-200]) == pytest.approx(5e-200, rel=1e-15, abs=0)
    with pytest.raises(OverflowError, match="the sum does not fit int64"):
        syclops.sum([LARGEST, 1])


@pytest.mark.parametrize("order", "CF")
def test_small_terms_count_along_either_axis(device, order):
    x = np.ones((65, 40), np.float32, order=order)
    x[0] = 2**24
    assert (syclops.sum(x, 0) == 16777280).all()
    assert (syclops.sum(x.T, 1) == 16777280).all()


@pytest.mark.parametrize("dtype", DTYPES)
def test_sums_of_every_dtype(check, dtype):
    options = {"dtype": "float64"} if dtype in ("int64", "uint64") else {}
    check("sum", each_pair(dtype), 1, **options)
    check("sum", finite_bits(dtype, (200, 7)), 1, **options)
    check("sum", ordinary(dtype, (200, 7)), 1, **options)


@pytest.mark.parametrize("dtype", SOME_DTYPES)
@pytest.mark.parametrize(
    ("function", "options"),
    [("mean", {}), ("norm", {}), ("norm", {"ord": 1}), ("norm", {"ord": inf})],
)
def test_means_and_norms(check, function, options, dtype):
    check(function, each_pair(dtype), 1, **options)
    for make in (finite_bits, ordinary):
        check(function, make(dtype, (100, 6)), 1, **options)
    check(function, np.empty((20, 0), dtype), 1, **options)


@pytest.mark.parametrize(
    ("x", "y"),
    dtype_pairs(
        [
            ("float32", "float32"),
            ("float64", "float64"),
            ("bfloat16", "float16"),
            ("int64", "float32"),
            ("int32", "uint32"),
            ("uint64", "int64"),
        ]
    ),
)
def test_dots(check, x, y):
    options = {} if "float" in x + y else {"dtype": "float64"}
    check("dot", edge_values(x)[:, None, None], edge_values(y)[:, None], **options)
    for make in (finite_bits, ordinary):
        check("dot", make(x, (50, 9)), make(y, (50, 9), seed=1), **options)
        check("dot", make(x, 1000), make(y, 1000, seed=1), **options)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_errors_of_products_are_kept(check, dtype):
    x, y = ordinary(dtype, 600), ordinary(dtype, 600, seed=1)
    for scale in (1, np.sqrt(np.finfo(dtype).tiny) * 2**10):
        a, b = x * scale, y * scale
        check("dot", np.concatenate([a, a * b]), np.concatenate([b, -np.ones_like(b)]))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.also_on_pocl
def test_cancellation_leaves_the_smallest_term(device, dtype):
    wild, tiny = finite_bits(dtype, 100_000), np.finfo(dtype).smallest_subnormal
    x = np.random.default_rng(0).permutation(np.concatenate([wild, -wild, [tiny]]))
    assert same(syclops.sum(x), tiny)
    assert same(syclops.sum(np.stack([x] * 9, 1), 0), np.full(9, tiny))


@pytest.mark.parametrize(
    ("source", "dtype"),
    [("float64", "float16"), ("float32", "int8"), ("int64", "int64"), ("int8", "uint64")],
)
def test_other_result_dtypes(check, source, dtype):
    pairs = each_pair(source)
    refusals = () if "float" in dtype else BAD_VALUES
    check("sum", pairs, 1, dtype=dtype, may_raise=refusals)
    check("sum", abs(ordinary("int8", (100, 3)) // 3).astype(source), 1, dtype=dtype)
    for row in np.random.default_rng(0).permutation(pairs)[:40]:
        check("sum", np.stack([row] * 3), 1, dtype=dtype, may_raise=refusals)


def test_lengths_around_every_tile(device):
    x = ordinary("float64", LENGTHS[-1] + 1)
    integers = random_bits("int32", x.size)
    for length in LENGTHS:
        assert syclops.sum(x[:length]) == math.fsum(x[:length])
        assert syclops.sum(integers[:length]) == integers[:length].sum(dtype=np.int64)


@pytest.mark.parametrize(("shape", "axis"), LINE_SHAPES)
def test_lines_over_many_tiles_match_fsum(device, shape, axis):
    x = ordinary("float64", shape)
    x.flat[::1009] *= 1e100
    expected = np.apply_along_axis(math.fsum, axis, x)
    for order in "CF":
        assert same(syclops.sum(np.asarray(x, order=order), axis), expected)


@given(data=st.data(), shape=shapes, keepdims=st.booleans())
def test_any_layout_axes_and_mask(check, data, shape, keepdims):
    x = data.draw(laid_out(data.draw(st.sampled_from([ordinary, finite_bits]))("float32", shape)))
    where = data.draw(laid_out(mask(data.draw(broadcastable(shape)), 0.8)))
    check("mean", x, data.draw(some_axes(shape)), keepdims=keepdims, where=where)
    if shape:
        others = (*data.draw(broadcastable(shape[:-1])), shape[-1])
        y = data.draw(laid_out(ordinary("float32", others, seed=1)))
        check("dot", x, y)
        check("dot", np.moveaxis(x, -1, 0), np.moveaxis(y, -1, 0), 0)


@given(st.lists(st.floats(-1e300, 1e300), max_size=40), st.randoms(use_true_random=False))
def test_permutations_and_partitions_match_fsum(device, terms, random):
    expected = math.fsum(terms)
    random.shuffle(terms)
    cut = random.randint(0, len(terms))
    assert syclops.sum(np.float64(terms)) == expected
    first, second = (syclops.ExactSum().add(part) for part in (terms[:cut], terms[cut:]))
    assert pickle.loads(pickle.dumps(second)).merge(first).result() == expected


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_inconsistent_sums_are_close(device, dtype):
    x = np.abs(ordinary(dtype, (300, 301)))
    for axis in (None, 0):
        exact = x.sum(axis, dtype=np.float64)
        assert np.allclose(syclops.sum(x, axis, consistent=False), exact, rtol=1e-5)
    assert same(syclops.sum(np.array([inf, -inf], dtype), consistent=False), np.array(nan, dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_inconsistent_sums_round_nothing_but_additions(device, dtype):
    info, quick = np.finfo(dtype), {"consistent": False}
    for scale in (1, info.max / 8, info.smallest_normal):
        sides = np.array([[3] * 20, [4] * 20], dtype) * scale
        assert np.allclose(syclops.norm(sides, 0, **quick), 5 * scale, 4 * info.eps, 0)
        assert np.allclose(syclops.norm(sides[:, 0], **quick), 5 * scale, 4 * info.eps, 0)
    assert syclops.mean(np.full(100, info.max), **quick) == info.max
    large = np.array([info.max, 2, info.max], dtype)
    assert syclops.dot(large, np.array([4, 3, -4], dtype), **quick) == 6


def test_an_exact_sum_mixes_dtypes_and_rounds_as_sum_does(device):
    total = syclops.ExactSum().add(np.int64([2**62] * 4)).add(np.float32([1, -(2**64)]))
    assert same(total.result("int8"), np.int8(1))
    assert same(total.add([2.0**-24, 2.0**-80]).result("float32"), np.float32(1 + 2**-23))
    with pytest.raises(ValueError, match="would be rounded"):
        total.result("int64")
    for pair in each_pair("float32")[::7]:
        for dtype in ("float16", "float32"):
            assert same(syclops.ExactSum().add(pair).result(dtype), host_ref.sum(pair, dtype=dtype))
    assert same(syclops.ExactSum().add(np.int64([])).add([-0.0]).result(), np.float64(-0.0))
    with pytest.raises(OverflowError, match="does not fit int8"):
        syclops.ExactSum().add([128]).result("int8")


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.also_on_pocl
def test_short_rows_are_not_rounded_twice(device, sign):
    rows = sign * np.float32([[1, 2**-24, 2**-80], [1 + 2**-23, 2**-24, -(2**-80)]] * 20)
    assert set(syclops.sum(rows, 1).tolist()) == {sign * (1 + 2**-23)}


def test_a_remainder_breaks_a_tie(device):
    tie = 2**53 + 1
    assert syclops.mean([tie] * 1500) == syclops.norm([tie, 0]) == 2**53
    assert syclops.mean([tie] * 1499 + [tie + 1]) == syclops.norm([tie, 1]) == 2**53 + 2


def test_pickles_that_version_0_1_0_made_open():
    stored = (
        "8004956d000000000000005d94288c077379636c6f7073948c08457861637453756d949394298194284b018a"
        "1101000000000000004000000000000000048a090000000000000000404b034b087494626803298194284b01"
        "4b004b014b014b007494626803298194284b014b004b014b014b04749462652e"
    )
    total, zero, endless = pickle.loads(bytes.fromhex(stored))
    assert total.add([-(2.0**60), -1]).result() == 2.0**-70
    assert (repr(float(zero.result())), endless.result()) == ("-0.0", -inf)


def test_a_pickle_of_format_1_opens():
    stored = b"\x80\x02csyclops\nExactSum\n)\x81(K\x01K\x05K\x02K\x03K\x08tb."
    assert pickle.loads(stored).result() == 2.5
    with pytest.raises(ValueError, match="format 9; upgrade"):
        pickle.loads(stored.replace(b"K\x01", b"K\x09"))


@pytest.mark.parametrize(
    "setting",
    [
        {"CL_CONFIG_CPU_TARGET_ARCH": "corei7"},
        {"CL_CONFIG_CPU_VECTORIZER_MODE": "1"},
        {"prefix": ("taskset", "-c", "0")},
    ],
    ids=["corei7", "not vectorised", "one core"],
)
def test_other_cpu_code_paths_give_the_same_bits(python, setting):
    code = """
from syclops.checking.inputs.samples import ordinary
x = ordinary("float64", 100_000)
for result in lib.sum(x), lib.norm(x), lib.dot(x.astype("f4"), x[::-1].astype("f4")):
    print(float(result).hex())
"""
    result = python("-c", f"import syclops as lib\n{code}", SYCLOPS_DEVICE="cpu", **setting)
    x = ordinary("float64", 100_000)
    narrow = x.astype("f4")
    expected = math.fsum(x), host_ref.norm(x), math.fsum(narrow.astype("f8") * narrow[::-1])
    assert result.stdout.split() == [
        v.hex() for v in (*expected[:2], float(np.float32(expected[2])))
    ]


def test_bad_arguments():
    with pytest.raises(ValueError, match="ord must be 1, 2 or"):
        syclops.norm([1.0], ord=3)
    with pytest.raises(ValueError, match="length 2 in x, but 1 in y"):
        syclops.dot([1, 2], [1])
    with pytest.raises(TypeError, match="use add"):
        syclops.ExactSum().merge([1])


def awkward_lines():
    """Lines that a bound settles, then lines that it must leave to the exact sum."""
    lines = ordinary("float32", (24, 1040))
    lines[:4] *= np.exp2(12 * lines[4:8].clip(-5, 5))
    lines[8:18] = 0
    lines[9, 5], lines[10, :2], lines[11, :2] = np.nan, np.inf, (np.inf, -np.inf)
    lines[12, :2], lines[13, :3], lines[14] = (1, 2**-24), (1, 2**-24, 2**-80), 3e38
    lines[15, :2], lines[16, :2] = (np.inf, np.nan), (5, -5)
    doubtful = np.zeros((3, 1040), "f4")
    doubtful[0], doubtful[1, :65:16] = -0.0, (2**70, 1, 2**-24, 2**-100, -(2**70))
    doubtful[2, :65:16] = 2**100, 1, 2**-60, -1, -(2**100)
    return lines, doubtful


@pytest.mark.parametrize("function", ["sum", "mean", "norm"])
def test_many_long_lines(check, function):
    lines, doubtful = awkward_lines()
    check(function, lines, 1)
    check(function, lines.T.copy(), 0)
    for line in doubtful:
        check(function, np.vstack([lines[7:], line]), 1)


def test_a_long_line_with_nothing_included_adds_up_to_plus_zero(check):
    lines = awkward_lines()[0]
    check("sum", lines, 1, where=np.arange(24)[:, None] % 2 == 0)


@pytest.mark.parametrize("special", [np.nan, -np.inf])
@pytest.mark.parametrize("order", ["C", "F"])
def test_a_nan_of_a_wide_integer_overrules_an_infinity(device, special, order):
    integers = np.array([[2**63 - 2, 129, 1]] * 20, order=order)
    floats = np.float16([special, np.inf, 1])
    assert np.isnan(syclops.matmul(integers, floats)).all()
    assert np.isnan(syclops.dot(integers, floats)).all()
