"""A pytest file for the mended kernel of row_sums.py."""

from functools import partial

import pytest
from row_sums import SOURCE, TAIL, build

import syclops

row_sums = build(SOURCE.replace("// TAIL", TAIL))
like = partial(syclops.sum, axis=1)


@pytest.mark.parametrize("seed", range(2))
def test_it_is_a_sum(seed):
    syclops.check(row_sums, like, library="dpnp", seed=seed)


def test_a_row_has_the_same_bits_in_any_batch():
    syclops.check(row_sums, like, library="dpnp", same_bits=("rerun", "batch"))
