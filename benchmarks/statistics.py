"""Variances, and sums over prefixes, segments and groups, of 2^24 float32"""

import numpy as np

import syclops
from benchmarks.floor import floor
from benchmarks.harness import memory_ceiling, race, within
from syclops.checking.inputs.samples import ordinary

SIZE = 2**24


def run():
    x, generator = ordinary("float32", SIZE), np.random.default_rng(0)
    starts = np.unique([0, *generator.integers(0, SIZE, SIZE // 100)])
    offsets, labels = np.append(starts, SIZE), generator.integers(0, 1000, SIZE)
    many = generator.integers(0, 10**6, SIZE)
    for case, ours, theirs, targets in [
        ("var", lambda: syclops.var(x), np.var, [within(1)]),
        ("cumulative_sum", lambda: syclops.cumulative_sum(x), np.cumsum, [within(2)]),
        (
            "segment_sum, 100 a segment",
            lambda: syclops.segment_sum(x, offsets),
            lambda x: np.add.reduceat(x, starts),
            [within(2)],
        ),
        (
            "group_sum, 1,000 groups",
            lambda: syclops.group_sum(x, labels, 1000),
            lambda x: np.bincount(labels, x),
            [within(2)],
        ),
        (
            "group_sum, a million groups",
            lambda: syclops.group_sum(x, many, 10**6),
            lambda x: np.bincount(many, x),
            [],
        ),
    ]:
        yield race(
            case,
            ours,
            {"NumPy": lambda theirs=theirs: theirs(x)},
            lambda result, theirs=theirs: np.allclose(result, theirs(x.astype("f8")), 1e-7, 1e-9),
            *targets,
            floor=floor(x.nbytes),
        )
    for call, result in [("var(x)", 0), ("cumulative_sum(x)", 64), ("group_sum(x, labels, n)", 4)]:
        case, call = f"memory beyond the result of {call.partition('(')[0]}", f"syclops.{call}"
        setup = (
            f"x = np.ones(2**20, 'f4'); n = 9; labels = np.arange(x.size) % n; {call}; "
            f"x = np.ones({SIZE}, 'f4'); n = 10**6; labels = np.arange(x.size) % n"
        )
        yield memory_ceiling(case, setup, call, 64, result)
