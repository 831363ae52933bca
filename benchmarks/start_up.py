"""A new process, with its kernels in the disk cache"""

import os
import statistics
import tempfile
from unittest import mock

from benchmarks.harness import ROUNDS, Ceiling, faster, is_selected, race, run_python, within

START = "import numpy as np, syclops; x = np.ones((300, 300), 'f4')"
ONE_CALL = f"{START}; syclops.abs_diff(x, x)"
FIVE_FAMILIES = f"""{ONE_CALL}
syclops.sum(x), syclops.matmul(x, x), syclops.softmax(x), syclops.compare(x, x)
"""
FIRST_COMPARE = f"""{START}
import time
syclops.get_queue()
start = time.perf_counter()
syclops.compare(x, x)
print(time.perf_counter() - start)
"""


def selfcheck():
    return run_python("-m", "syclops", "selfcheck")


def selfcheck_with_an_empty_cache():
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, SYCLOPS_CACHE_DIR=folder),
    ):
        return selfcheck()


def run():
    case = "the first compare, once the device is selected"
    if is_selected(case):
        run_python("-c", FIRST_COMPARE)  # fills the cache
        seconds = [float(run_python("-c", FIRST_COMPARE)) for _ in range(ROUNDS)]
        yield Ceiling(case, 1000 * statistics.median(seconds), 50, "ms")
    yield race(
        "a script that calls five families",
        lambda: run_python("-c", FIVE_FAMILIES),
        {"one abs_diff": lambda: run_python("-c", ONE_CALL)},
        lambda printed: not printed,
        within(1.4),
    )
    yield race(
        "syclops selfcheck",
        selfcheck,
        {"an empty cache": selfcheck_with_an_empty_cache},
        lambda printed: printed.endswith("passed\n"),
        faster(5),
    )
