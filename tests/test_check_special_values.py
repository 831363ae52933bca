"""Faults that `check` finds only at one value: a threshold, a limit, a sentinel or a tie."""

from functools import partial

import numpy as np
import pytest
import torch

import syclops as S
from syclops.checking.inputs.samples import around_ties, round_numbers
from tests.test_check import found, inputs_of


@pytest.mark.parametrize("threshold", [20, 127, -127.5, 255, 1000, 32767, 2**-7])
def test_a_threshold_that_takes_in_its_own_value(threshold):
    counterexample = found(
        lambda x: np.where(x >= threshold, x, 0),
        lambda x: np.where(x > threshold, x, 0),
        shapes="n",
    )
    assert counterexample.inputs[0].tolist() == [threshold]


@pytest.mark.parametrize("seed", range(4))
def test_a_vector_gets_every_round_number(seed):
    seen = np.concatenate(inputs_of(np.negative, np.negative, shapes="n", seed=seed))
    assert np.isin(np.float32(round_numbers()), seen).all()


def test_a_threshold_on_a_sum_of_operands():
    found(lambda a, b: a + b >= 200, lambda a, b: a + b > 200, shapes="n, n")


def test_a_guard_that_lets_through_what_rounds_past_the_limit():
    def to_int16(x, guard):
        wrapped = np.rint(np.clip(x, -32768, 32768)).astype(np.int32).astype(np.int16)
        return np.where(x >= guard, np.int16(32767), wrapped)

    like = partial(S.cast, dtype="int16", rounding="nearest", overflow="saturate")
    S.check(partial(to_int16, guard=32767), like, domain=(-1e9, 1e9))
    counterexample = found(partial(to_int16, guard=32768), like, domain=(-1e9, 1e9))
    assert counterexample.inputs[0].ravel().tolist() == [32767.5]


def test_an_infinity_where_the_reference_saturates():
    def saturating(x):
        return np.clip(x, -65504, 65504).astype("float16")

    S.check(lambda x: np.clip(x.astype("float16"), -65504, 65504), saturating, shapes="n")
    assert found(lambda x: x.astype("float16"), saturating, shapes="n").kind == "wrong value"


@pytest.mark.parametrize("reduce", [lambda x: x, np.mean], ids=["each", "mean"])
def test_a_label_that_is_to_be_ignored(reduce):
    def like(x, y):
        return reduce(np.where(y == -100, 0, (x - y) ** 2))

    options = {"shapes": "n, n", "domain": (-1e4, 1e4)}
    S.check(lambda x, y: reduce((y != -100) * (y - x) * (y - x)), like, **options)
    counterexample = found(lambda x, y: reduce((x - y) ** 2), like, **options)
    assert -100 in counterexample.inputs[1]


def test_a_pole_that_the_reference_reaches_only_in_bfloat16():
    def logit(x, highest):
        return torch.logit(x.float().clamp(1e-6, highest)).to(x.dtype)

    def like(x):
        return torch.logit(x.clamp(1e-6, 1 - 1e-6))

    options = {"shapes": "n", "dtypes": "bfloat16", "library": "torch"}
    S.check(partial(logit, highest=1 - 1e-6), like, **options)
    found(partial(logit, highest=1), like, **options)


@pytest.mark.parametrize("seen", [slice(1, None), slice(-1)], ids=["first", "last"])
def test_a_comparison_of_rows_that_skips_a_column(seen):
    found(
        lambda a, b: (a == b)[:, seen].all(-1), lambda a, b: (a == b).all(-1), shapes="m 256, m 256"
    )


@pytest.mark.parametrize("most", [0.5, 2, 5])
def test_a_squared_norm_that_is_held_against_the_plain_limit(most):
    def clipped(x, limit):
        squares = np.sum(x * x)
        return x if squares < limit else x * (most / np.sqrt(squares))

    found(partial(clipped, limit=most), partial(clipped, limit=most**2), shapes="4096")


def nearest(dtype):
    return partial(S.cast, dtype=dtype, rounding="nearest", overflow="saturate")


def to_int8(x):
    return np.nan_to_num(x).clip(-128, 127).astype("int8")


def without_the_last_bit(dtype):
    def convert(x):
        halved = (x >> 1).astype("int64").astype(dtype) * 2
        return np.where(x >> 63, halved, x.astype("int64").astype(dtype))

    return convert


ROUNDING_TWICE = {
    "through float32": ("float64", "int8", lambda x: to_int8(np.rint(x.astype("float32")))),
    "a half added": (
        "float32",
        "int8",
        lambda x: to_int8(np.where(x % 1 == 0.5, np.rint(x), np.floor(x + np.float32(0.5)))),
    ),
    "int64 through float64": ("int64", "float32", lambda x: x.astype(float).astype("float32")),
    "uint64 halved, to float32": ("uint64", "float32", without_the_last_bit("float32")),
    "uint64 halved, to float64": ("uint64", "float64", without_the_last_bit("float64")),
}


@pytest.mark.parametrize("name", ROUNDING_TWICE)
def test_a_cast_that_errs_only_beside_a_tie(name):
    source, target, wrong = ROUNDING_TWICE[name]
    right = (lambda x: to_int8(np.rint(x))) if target == "int8" else lambda x: x.astype(target)
    with np.errstate(all="ignore"):
        S.check(right, nearest(target), dtypes=source)
        with pytest.raises(S.Counterexample, match="wrong value"):
            S.check(wrong, nearest(target), dtypes=source)


def test_ties_worked_by_hand():
    assert {2**60 + 2**36 + 1, -(2**24) - 3} <= set(around_ties("int64").tolist())
    assert {0.5 - 2**-25, 1.5, -(2**-25) - 2**-48} <= set(around_ties("float32").tolist())


@pytest.mark.parametrize("seed", range(3))
def test_faults_beside_a_tie_against_a_reference_of_ones_own(seed):
    def requantised(x):
        return np.floor(x.astype("float32") / np.float32(2**20) + np.float32(0.5)).astype("int32")

    def shifted(x):
        return (x.astype("int64") + 2**19) >> 20

    found(requantised, shifted, shapes="n", dtypes="int32", seed=seed)
    options = {"shapes": "n", "ulp": 0, "domain": (1, 1024), "seed": seed}
    found(lambda x: np.floor(np.log2(x)), lambda x: np.frexp(x)[1] - 1, **options)
