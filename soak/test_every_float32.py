"""All 2^32 inputs of each unary function. With -s it prints those that are nearest a tie."""

import numpy as np
import pytest
import torch

from soak.sweep import IN_FLOAT64, nearest_a_tie, wrong_and_hard

PIECE = 1 << 16  # so that it stays in the cache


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
