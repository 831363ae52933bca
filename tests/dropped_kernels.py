"""Loads and drops two kernels in turn, and fails if the process grows.

It is a script, so that the process is quiet, and so that `make runtimes` can try each runtime.
"""

import re
import sys
from pathlib import Path

import numpy as np

import syclops
from syclops._backend import kernels

ROUNDS = 20
# Each load that was not freed would keep over 1,000 KiB.
ALLOWED_KIB = 8000


def resident_kib():
    return int(re.search(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def use_two_kernels():
    for dtype in ("int8", "int32"):
        assert syclops.abs_diff(np.ones(1, dtype), np.full(1, 3, dtype), device="cpu") == 2


if __name__ == "__main__":
    kernels.MAX_CPU_KERNELS = 1
    use_two_kernels()
    use_two_kernels()
    before = resident_kib()
    for _ in range(ROUNDS):
        use_two_kernels()
    growth = resident_kib() - before
    print(f"{2 * ROUNDS} loads took {growth} KiB")
    sys.exit(growth > ALLOWED_KIB)
