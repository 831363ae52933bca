"""Spoil one thing in a comparison that passes, and it must fail or raise. See mutation.py."""

import pytest

from tests import mutation


@pytest.mark.parametrize("first_seed", range(0, 240, 60))
def test_containers_of_arrays(first_seed):
    seeds = range(first_seed, first_seed + 60)
    refused = sum(mutation.try_seed(seed, ("float32", "bfloat16")) for seed in seeds)
    assert refused >= 120


def test_data_frames():
    for seed in range(30):
        mutation.try_table(seed)
