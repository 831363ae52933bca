"""Record random calls of every function: `python -m replay.record_random FILE SEED`.

A driver may miscompile one dtype or layout and no other, so this reaches many more programs than
selfcheck does. Over as many seeds in a row as there are dtypes, each function meets each dtype.
"""

import sys

from replay.record import SIMULATIONS, Recording
from soak.calls import FUNCTIONS, Caller
from syclops.comparison import judge
from tests.shared import DTYPES

CALLS = 12  # of each function
# `compare` has the most kernels, and goes round again.
ROUNDS = [*FUNCTIONS, *["compare"] * 3]


def record(seed):
    recording = Recording()
    for turn, function in enumerate(ROUNDS):
        caller = Caller(function, DTYPES[(seed + turn) % len(DTYPES)], [seed, turn])
        simulation = caller.pick(*SIMULATIONS)
        for _ in range(CALLS):
            recording.add_case(caller(), simulation)
        # A race shows only where many teams share the work. Such calls take most of the file.
        if (seed + turn) % 3 == 0:
            caller.share_of_large = 1
            recording.add_case(caller(), simulation)
    return recording


if __name__ == "__main__":
    path, seed = sys.argv[1:]
    judge.MOST_WIDENED = 0  # or one kernel would serve all small comparisons
    recording = record(int(seed))
    print(f"{recording.save(path)}: {len(recording.calls)} calls")
