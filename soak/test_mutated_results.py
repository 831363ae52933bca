"""The property of tests/test_mutations.py, at length and in more dtypes."""

import os

import pytest

from tests import mutation

SEED = int(os.environ.get("SOAK_SEED", "0"))
SEEDS = 2500


@pytest.mark.parametrize("share", range(8))
def test_nothing_that_is_spoiled_passes(share):
    first = (8 * SEED + share + 1) * SEEDS
    refused = 0
    for seed in range(first, first + SEEDS):
        refused += mutation.try_seed(seed, ("float64", "float32", "float16", "bfloat16"))
        mutation.try_table(seed)
    assert refused >= 2 * SEEDS
