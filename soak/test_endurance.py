"""Threads, many calls, failed allocations and Ctrl-C."""

import gc
import os
import re
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dpnp
import numpy as np
import pytest

import syclops


def resident_mib():
    gc.collect()
    return int(re.search(r"VmRSS:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def assert_usable():
    x = syclops.asarray(np.arange(100_000, dtype=np.int32))
    assert int(syclops.sum(syclops.abs_diff(x, -x))) == 100_000 * 99_999


def test_eight_threads_share_a_queue_with_dpnp_and_drop_their_operands(device):
    def work(seed):
        random = np.random.default_rng(seed)
        for _ in range(150):
            n, shift = int(random.choice([17, 5000, 300_000])), int(random.integers(1, 1000))
            x = dpnp.arange(n, dtype="i4", sycl_queue=device.queue)
            # Each operand is a temporary that dpnp may still be filling, and is dropped at once.
            gaps = syclops.abs_diff(x * 2 + shift, x[::-1][::-1] + 0)
            x += 1
            rising = syclops.cumulative_max(syclops.cast(gaps + 0, "int32") - shift)
            del gaps
            assert syclops.allclose(rising + 1, x)
            assert int(syclops.sum(rising * 2)) == n * (n - 1)
            assert int(syclops.argmin(-rising)) == n - 1

    work(8)  # dpnp by itself can deadlock if two threads are the first to use it
    with ThreadPoolExecutor(8) as pool:
        assert len(list(pool.map(work, range(8)))) == 8


def test_an_operand_that_another_thread_fills_is_waited_for(device):
    with ThreadPoolExecutor(1) as other:
        for turn in range(200):
            x = dpnp.zeros(1 << 20, dtype="i4", sycl_queue=device.queue)
            y = other.submit(lambda x=x, turn=turn: (x + turn) * 2 + 1).result()
            assert int(syclops.min(y)) == 2 * turn + 1


def test_memory_is_flat_over_100_000_calls(device):
    random = np.random.default_rng(0)
    values = random.standard_normal((64, 64)).astype(np.float32)
    sources = values, syclops.asarray(values)

    def call(times):
        """Ten calls a turn. Shapes and tolerances keep changing, so that caches turn over."""
        for turn in range(times // 10):
            x = sources[turn % 2][: random.integers(1, 65), : random.integers(1, 65)]
            syclops.abs_diff(x, x[::-1])
            syclops.min(x, 0)
            syclops.argmax(x)
            syclops.cumulative_max(x)
            syclops.segment_min(x[0], [0, 1])
            syclops.sum(x, 1)
            syclops.ExactSum().add(x)
            syclops.allclose(x, x[::-1], atol=random.random())
            syclops.compare(x, x[::-1], rtol=random.random())
            with pytest.raises(ValueError, match="rounded"):
                syclops.cast(x, "int32")

    call(20_000)
    before = resident_mib()
    call(100_000)
    assert resident_mib() - before < 4


@pytest.mark.parametrize("place", [np.asarray, syclops.asarray])
def test_a_failed_allocation_leaves_the_library_usable(device, place):
    line = place(np.zeros(1 << 23, np.int8))
    for _ in range(3):
        with pytest.raises(MemoryError):
            syclops.abs_diff(line[:, None], line)
        with pytest.raises(MemoryError):
            syclops.group_min(line, line, 1 << 50)
        assert_usable()


@pytest.mark.usefixtures("ctrl_c_raises")
@pytest.mark.parametrize("function", [syclops.sum, syclops.argmin, lambda x: syclops.compare(x, 1)])
def test_ctrl_c_leaves_the_library_usable(device, function):
    def keep_calling(x):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        while True:
            function(x)

    x = np.broadcast_to(np.ones(1 << 14, np.float32), (1 << 14, 1 << 14))
    small = function(x[:9])
    with pytest.raises(KeyboardInterrupt):
        keep_calling(x)
    assert function(x[:9]) == small
    assert_usable()


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_stops_a_long_product_within_a_second():
    x = np.broadcast_to(np.linspace(1, 2, 1 << 17, dtype="f4"), (1 << 12, 1 << 17))
    syclops.matmul(x[:16, :16], x[:16, :16].T)
    threading.Timer(1, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        syclops.matmul(x, x.T)
    assert time.monotonic() - start < 2
    assert_usable()
