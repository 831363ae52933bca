"""Random calls give the same bits from any container, in any floating-point mode, and in a tree."""

import collections
import os

import numpy as np
import pytest
import torch

import syclops
from soak.calls import FUNCTIONS, Caller
from tests.test_float_modes import mode

SEED = int(os.environ.get("SOAK_SEED", "0"))


class Exporter:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def unaligned(x):
    moved = np.zeros(x.nbytes + 1, np.uint8)[1:].view(x.dtype).reshape(x.shape)
    moved[...] = x
    moved.flags.writeable = False
    return moved


def as_tensor(x):
    tensor = torch.from_numpy(np.array(x, x.dtype.newbyteorder("="), order="C"))
    return tensor.requires_grad_(tensor.is_floating_point())


def as_sequence(kind):
    return lambda x: kind(x) if x.ndim and x.size else x


CONTAINERS = [
    Exporter,
    unaligned,
    as_tensor,
    lambda x: memoryview(x) if x.dtype.isnative else x,
    lambda x: x.view(np.recarray),
    *map(as_sequence, (list, tuple, collections.deque)),
]


def outcome(result):
    if isinstance(result, Exception):
        return type(result)
    if isinstance(result, syclops.Comparison):
        return result.to_dict()
    array = np.asarray(result)
    return array.dtype, array.shape, array.tobytes()


@pytest.mark.parametrize("function", FUNCTIONS)
def test_containers_and_modes(function):
    caller = Caller(function, "float32", [SEED, 1])
    caller.other, caller.swapped = "float32", False

    def wrap(value):
        return caller.pick(*CONTAINERS)(value) if isinstance(value, np.ndarray) else value

    for _ in range(200):
        case = caller()
        usual = outcome(case.run(syclops))
        assert outcome(case.run(syclops, wrap)) == usual, case
        with mode(name := caller.pick("flush", "up", "down", "zero")):
            found = case.run(syclops)
        assert outcome(found) == usual, (name, case)


@pytest.mark.parametrize("dtype", ["float32", "float64", "bfloat16", "int32", "int64"])
def test_trees(device, dtype):
    caller = Caller("compare", dtype, [SEED, 2])
    caller.masked = caller.swapped = caller.quantiles = caller.ord = False
    for _ in range(10):
        cases = [caller() for _ in range(100)]
        options = cases[0].options
        actual, expected = ([case.operands[side] for case in cases] for side in (0, 1))
        alone = [syclops.compare(*case.operands, **options) for case in cases]
        assert list(syclops.compare_all(actual, expected, **options).values()) == alone
        passing = [case.operands for case, result in zip(cases, alone) if result]
        syclops.assert_close(*zip(*passing), **options)
        for case in [case for case, result in zip(cases, alone) if not result][:3]:
            with pytest.raises(AssertionError):
                syclops.assert_close(*zip(*passing, case.operands), **options)
