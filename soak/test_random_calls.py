"""300,000 random calls against host_ref, each with host operands and with dpnp ones."""

import os

import pytest

from soak.calls import FUNCTIONS, Caller
from syclops._backend.devices import SIMULATIONS
from syclops._skeletons import layout
from syclops.comparison import judge
from syclops.selfcheck.agreement import disagreement
from syclops.sums import grouped
from tests.shared import DTYPES

CALLS = 300_000
SEED = int(os.environ.get("SOAK_SEED", "0"))
# Every function meets every dtype. These two have the most pairs of dtypes, and go round again.
ROUNDS = [*FUNCTIONS, *["abs_diff"] * 3, *["cast"] * 2]


def batches():
    for turn, function in enumerate(ROUNDS):
        simulations = ["", *(s for s in SIMULATIONS if s != "no-spirv" or function == "abs_diff")]
        for number, dtype in enumerate(DTYPES):
            yield function, dtype, simulations[(SEED + turn + number) % len(simulations)], turn


@pytest.mark.parametrize(("function", "dtype", "simulation", "turn"), [*batches()])
def test_no_disagreement(monkeypatch, function, dtype, simulation, turn):
    monkeypatch.setenv("SYCLOPS_SIMULATE", simulation)
    if DTYPES.index(dtype) % 2:
        monkeypatch.setattr(judge, "MOST_WIDENED", 0)
    if (turn + DTYPES.index(dtype)) % 2:  # the kernels of large arrays, on small ones
        monkeypatch.setattr(layout, "WORTH_A_KERNEL", 1)
        monkeypatch.setattr(grouped, "_MANY_GROUPED", 1)
    caller = Caller(function, dtype, [SEED, turn, DTYPES.index(dtype)])
    for _ in range(CALLS // (len(ROUNDS) * len(DTYPES)) + 1):
        assert disagreement(caller()) is None
