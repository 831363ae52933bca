"""A float32 product with K = 2048, done honestly and not."""

import numpy as np

import syclops
from syclops.checking.inputs.samples import ordinary

K = 2048


def by_a_plain_loop(a, b):
    total = np.zeros((len(a), b.shape[1]), np.float32)
    for column, row in zip(a.T, b):
        total += column[:, None] * row
    return total


def to_tf32(x):
    return (x.view(np.uint32) & np.uint32(0xFFFFE000)).view(np.float32)


def judged(side):
    a, b = ordinary("float32", (side, K)), ordinary("float32", (K, side), seed=1)
    ports = {
        "a plain loop": by_a_plain_loop(a, b),
        "TF32": to_tf32(a) @ to_tf32(b),
        "the last k dropped": a[:, :-1] @ b[:-1],
    }
    expected = a.astype(np.float64) @ b.astype(np.float64)
    return {name: syclops.compare(port, expected, baseline=a @ b) for name, port in ports.items()}


def verdicts(side):
    return {name: result.passed for name, result in judged(side).items()}
