"""Timing contenders side by side, and holding the outcome against targets."""

import ctypes
import json
import re
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

import dpctl.utils
import numpy as np

import syclops

MIB = 1 << 20
ROUNDS, SLOW_ROUNDS = 5, 3
# Set by the command line, for tuning: which cases to run, and which peers to leave out.
selection = {"cases": "", "without": ()}


class Target(NamedTuple):
    """Ours is to be `speedup` times as fast as the fastest of `peers`; of all, if none is named."""

    speedup: float
    peers: tuple[str, ...] = ()


def faster(times, *peers):
    return Target(times, peers)


def within(times, *peers):
    return Target(1 / times, peers)


class Race(NamedTuple):
    """Median seconds of one case."""

    case: str
    ours: float
    peers: dict[str, float]
    targets: tuple[Target, ...] = ()
    floor: float | None = None
    remark: str = ""

    def verdicts(self):
        """For each target: the peer that counts, our speed-up over it, and the one asked for."""
        for target in self.targets:
            peer = min(target.peers or self.peers, key=self.peers.get)
            yield peer, self.peers[peer] / self.ours, target.speedup


class Ceiling(NamedTuple):
    """A measured amount that is to stay under a limit."""

    case: str
    value: float
    limit: float
    unit: str


def keep_freed_memory():
    """Otherwise glibc hands it back in some runs and not in others, and whoever allocates a result
    then spends most of the time on page faults."""
    trim_threshold, mmap_threshold = -1, -3  # as in malloc.h
    mallopt = ctypes.CDLL(None).mallopt
    assert mallopt(trim_threshold, 1024 * MIB)
    assert mallopt(mmap_threshold, 32 * MIB)  # the most that it takes


def is_selected(case):
    return re.search(selection["cases"], case) is not None


def _time(call):
    start = time.perf_counter()
    result = call()
    dpctl.utils.SequentialOrderManager[syclops.get_queue()].wait()
    elapsed = time.perf_counter() - start
    del result  # freeing it is not part of the call
    return elapsed


def _wait_until_idle():
    """The last contender's threads spin for a while: OpenBLAS's for a tenth of a second."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.01)
        if time.process_time() - before < 0.002:
            return


def race(case, ours, peers, is_right, *targets, floor=None, remark="", rounds=ROUNDS):
    """Contenders take turns, so that a slow spell of the machine falls on all of them."""
    if not is_selected(case):
        return None
    peers = {name: call for name, call in peers.items() if name not in selection["without"]}
    targets = tuple(target for target in targets if set(target.peers) <= set(peers))
    if not is_right(ours()):
        raise AssertionError(f"{case}: the result is wrong")
    contenders = {"ours": ours, **peers, **({"floor": floor} if floor else {})}
    samples = {name: [] for name in contenders}
    for turn in range(rounds):
        for name, call in contenders.items():
            if turn >= SLOW_ROUNDS and min(samples[name]) > 0.1:
                continue
            _wait_until_idle()
            # The first call compiles and wakes threads. That is lost in a slow call.
            first = _time(call)
            repeats = min(300, max(2, int(0.05 / first))) if first < 0.1 else 0
            samples[name] += [_time(call) for _ in range(repeats)] or [first]
    medians = {name: statistics.median(times) for name, times in samples.items()}
    return Race(
        case,
        medians.pop("ours"),
        {p: medians[p] for p in peers},
        targets,
        medians.get("floor"),
        remark,
    )


def to_numpy(result):
    return result.asnumpy() if hasattr(result, "asnumpy") else np.asarray(result)


def equals(expected):
    return lambda result: np.array_equal(to_numpy(result), expected)


def size_name(nbytes):
    return f"{nbytes // MIB} MiB" if nbytes >= MIB else f"{nbytes // 1024} KiB"


def extra_memory(setup, call):
    """MiB by which `call` raises the peak of a new process, after `setup` has warmed it up."""
    code = f"""
import re, numpy as np, syclops
def status(field):
    return int(re.search(field + r":\\s+(\\d+)", open("/proc/self/status").read())[1]) / 1024
{setup}
open("/proc/self/clear_refs", "w").write("5")
before = status("VmRSS")
result = {call}
print(status("VmHWM") - before)
"""
    return json.loads(run_python("-c", code))


def memory_ceiling(case, setup, call, limit, result=0):
    """`result` is the size of the call's result in MiB, which does not count."""
    if is_selected(case):
        return Ceiling(case, max(extra_memory(setup, call) - result, 0), limit, "MiB")
    return None


def run_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout
