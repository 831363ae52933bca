"""Every container keeps each value, or raises. Both libraries meet the same hand-worked answers."""

import array
from collections import UserList, deque
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import torch
from ml_dtypes import bfloat16
from PIL import Image

import host_ref._intake
import syclops
from syclops._arrays.operands import take
from tests.shared import same

BIG = 2**53 + 1
both = pytest.mark.parametrize(
    "intake", [lambda value: take(value).array, host_ref._intake.take], ids=["syclops", "host_ref"]
)


class Indexable:
    def __init__(self, *items):
        self.items = items

    def __len__(self):
        return len(self.items)

    def __getitem__(self, index):
        return self.items[index]


def palette_image(*colours):
    image = Image.frombytes("P", (2, 1), bytes([0, 1]))
    image.putpalette(colours)
    return image


@both
@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (deque([2**63 + 1, 1]), np.uint64([2**63 + 1, 1])),
        (UserList([[1, 2.5], (3, True)]), np.float64([[1, 2.5], [3, 1]])),
        (Indexable(BIG, -1), np.int64([BIG, -1])),
        (range(2**63, 2**63 + 2), np.uint64([2**63, 2**63 + 1])),
        ([2**60, 0.5], np.float64([2**60, 0.5])),
        ([np.uint64(BIG), -1], np.int64([BIG, -1])),
        ([np.uint64([2**63 + 1]), np.int8([1])], np.uint64([[2**63 + 1], [1]])),
        ([np.float32(1), np.float32(2)], np.float32([1, 2])),
        ([bfloat16(1), np.float16(2)], np.float32([1, 2])),
        ([torch.tensor(BIG), 2], np.int64([BIG, 2])),
        ([True, False], np.array([True, False])),
        ([[], []], np.empty((2, 0))),
        (array.array("f", [0.5]), np.float32([0.5])),
        (pd.Series([BIG, 2], dtype="Int64"), np.int64([BIG, 2])),
        (pd.Series([np.nan, 2.0**60], index=[5, 3], dtype="f4"), np.float32([np.nan, 2**60])),
        (pd.DataFrame({"a": [BIG], "b": np.uint64([1])}), np.int64([[BIG, 1]])),
        (pd.DataFrame({"a": [True], "b": [2.5]}), np.float64([[1, 2.5]])),
        (pd.DataFrame(np.float32([[np.nan, 1]])), np.float32([[np.nan, 1]])),
        (palette_image(9, 8, 7, 1, 2, 3), np.uint8([[[9, 8, 7], [1, 2, 3]]])),
        ([palette_image(9, 8, 7, 1, 2, 3)], np.uint8([[[[9, 8, 7], [1, 2, 3]]]])),
    ],
    ids=lambda value: type(value).__name__,
)
def test_values_are_kept(intake, value, expected):
    assert same(intake(value), expected)


@both
@pytest.mark.parametrize(
    ("value", "error"),
    [
        ([np.array(BIG), 0.5], OverflowError),
        ([np.int64([BIG]), [0.5]], OverflowError),
        ([torch.tensor(BIG), 0.5], OverflowError),
        ([10**400, 0.5], OverflowError),
        (deque([2**63 + 1, -1]), OverflowError),
        (Indexable(deque([BIG]), [0.5]), OverflowError),
        (pd.DataFrame({"a": [BIG], "b": [-(2.0**53)]}), OverflowError),
        ([pd.DataFrame({"a": [BIG], "b": [0.5]})], OverflowError),
        (pd.Series([BIG, None], dtype="Int64"), TypeError),
        (pd.Categorical([BIG, None]), OverflowError),
        ([1.0, np.ma.masked], TypeError),
        (deque([np.ma.masked_array([1, 2], [0, 1])]), TypeError),
        ([Fraction(1, 3)], TypeError),
        ([1, None], TypeError),
        ({1: 2}, TypeError),
        ([[1, 2], [3]], ValueError),
        ([[1, 2], 3], ValueError),
    ],
    ids=lambda value: type(value).__name__,
)
def test_what_cannot_be_kept_is_refused(intake, value, error):
    if isinstance(value, pd.Categorical) and intake is host_ref._intake.take:
        value = list(value)
    with pytest.raises(error):
        intake(value)


def test_a_list_that_holds_itself_is_refused():
    loop = []
    loop += loop, loop
    with pytest.raises(ValueError, match="contain themselves"):
        syclops.sum(loop)


@pytest.mark.parametrize("library", [syclops, host_ref])
def test_a_python_float_is_taken_by_its_value(library):
    assert same(library.abs_diff(np.float16([2048]), 2049.0), np.float16([1]))
    assert same(library.abs_diff(0.1, np.float32([0.1])), np.float32([13421773 / 2**27 - 0.1]))
    assert same(library.abs_diff(np.float16([65504]), 65536.0), np.float16([32]))
