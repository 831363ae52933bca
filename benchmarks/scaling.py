"""Ten times the size"""

import numpy as np

import syclops
from benchmarks.harness import MIB, Ceiling, extra_memory, is_selected, race, within
from syclops.checking.inputs.samples import ordinary

USUAL = 256 * MIB // 4
# Each call, and the share of x's size that its result has.
CALLS = {
    "abs_diff(x, x[::-1])": 1,
    "distance(x, x[::-1])": 0,
    "min(x)": 0,
    "cumulative_min(x)": 1,
    "sum(x)": 0,
    "exp(x)": 1,
    "softmax(x.reshape(-1, 4096)).ravel()": 1,
    "compare(x, x[::-1])": 0,
    "cast(x, 'int32', rounding='trunc')": 1,
}


def is_right(call, large, usual):
    """The large array is the usual one ten times over."""
    if call.startswith("compare"):
        return large.mismatches == 10 * usual.mismatches
    if call.startswith(("sum", "distance")):
        return np.isclose(large, 10 * usual, rtol=1e-6)
    if call.startswith("cumulative"):
        return np.array_equal(large[:USUAL], usual) and large[-1] == usual[-1]
    return np.array_equal(np.ravel(large)[-USUAL:], np.ravel(usual))


def run():
    x = np.tile(ordinary("float32", USUAL), 10)
    for call, share in CALLS.items():
        function = eval(f"lambda x: syclops.{call}", {"syclops": syclops})
        yield race(
            f"{call}, 2.5 GiB",
            lambda function=function: function(x),
            {"ten calls on 256 MiB": lambda f=function: [f(part) for part in np.split(x, 10)]},
            lambda result, call=call, f=function: is_right(call, result, f(x[:USUAL])),
            within(1.25),
        )
        if is_selected(case := f"{call}, 2.5 GiB, memory beyond the result"):
            setup = f"x = np.ones({MIB}, 'f4'); syclops.{call}; x = np.ones({x.size}, 'f4')"
            extra = extra_memory(setup, f"syclops.{call}") - share * x.nbytes / MIB
            yield Ceiling(case, max(extra, 0), 16, "MiB")
