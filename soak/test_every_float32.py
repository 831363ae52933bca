"""All 2^32 inputs of each unary function. With -s it prints those that are nearest a tie."""

import numpy as np
import pytest
import torch

import syclops
from soak.sweep import IN_FLOAT64, call, nearest_a_tie, wrong_and_hard

PIECE = 1 << 16  # so that it stays in the cache
LARGE_PIECE = 1 << 20


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", IN_FLOAT64)
def test_every_float32(name):
    torch.set_num_threads(1)
    first, nearest = np.arange(PIECE, dtype=np.uint32), []
    for start in range(0, 2**32, PIECE):
        wrong, hard = wrong_and_hard(name, (first + np.uint32(start)).view("f4"))
        assert not wrong.size, wrong
        nearest += hard.tolist()
    print(name, nearest_a_tie(name, np.float32(nearest)))


@pytest.mark.timeout(3600)
@pytest.mark.parametrize("name", IN_FLOAT64)
def test_every_float32_has_the_same_bits_without_float64(name, monkeypatch):
    first = np.arange(LARGE_PIECE, dtype=np.uint32)
    for start in range(0, 2**32, LARGE_PIECE):
        x = (first + np.uint32(start)).view("f4")
        if name in ("sin", "cos") and 2**20 <= abs(x[0]) < np.inf:
            x = x[::61]  # all of these take the wide evaluator, which would need half an hour
        with monkeypatch.context() as patch:
            patch.setenv("SYCLOPS_SIMULATE", "gpu-no-fp64")
            got = call(syclops, name, x)
        assert not x[got.view("u4") != call(syclops, name, x).view("u4")].size
