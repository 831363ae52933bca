"""Dask, on two worker processes"""

import re
import time
from pathlib import Path

import dask.array as da
import numpy as np
from distributed import Client, wait

import syclops
import syclops.dask
from benchmarks.cluster import loopback_cluster
from benchmarks.harness import MIB, Ceiling, is_selected, race, within

CHUNK = 16 * MIB


def generated(gibibytes, dtype):
    size = (gibibytes << 30) // np.dtype(dtype).itemsize
    return da.random.default_rng(0).random(size, dtype=dtype, chunks=CHUNK)


def peak_memory():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def with_one_error(block, block_id=None):
    actual = block * np.float32(1 + 2**-23)
    actual[5:6] += block_id == (200,)
    return actual


def sums(case, x, exact):
    peers = {"dask.array.sum": lambda: x.sum().compute()}
    return race(case, lambda: syclops.dask.sum(x).compute(), peers, exact.__eq__, within(1.5))


def run():
    with loopback_cluster(memory_limit="2GiB") as cluster, Client(cluster) as client:
        if is_selected("compare"):
            expected, start = generated(16, "float32"), time.perf_counter()
            result = syclops.dask.compare(expected.map_blocks(with_one_error), expected)
            assert (result.size, result.mismatches) == (2**32, 1)
            assert result.max_abs_diff_index == (200 * CHUNK + 5,)
            seconds = time.perf_counter() - start
            case = f"a worker's peak memory in comparing two 16 GiB arrays, in {seconds:.0f} s"
            yield Ceiling(case, max(client.run(peak_memory).values()), 2048, "MiB")

        for dtype in ("float32", "float64"):
            x = generated(1, dtype)
            exact = syclops.sum(x.compute(scheduler="threads"))
            yield sums(f"sum, 1 GiB of {dtype}, generated lazily", x, exact)
            wait(x := x.persist())
            yield sums(f"sum, 1 GiB of {dtype}, held by the workers", x, exact)
