"""Pictures of 1920 x 1080 x 3 in uint8, short axes and many lines"""

import math

import cv2
import numpy as np
import torch

import syclops
from benchmarks.harness import equals, faster, race
from syclops.checking.inputs.samples import ordinary, random_bits

_NORMS = {1: cv2.NORM_L1, 2: cv2.NORM_L2, math.inf: cv2.NORM_INF}


def is_near(expected, rtol=1e-6, atol=0):
    return lambda result: np.allclose(result, expected, rtol, atol)


def pictures():
    a, b = random_bits("uint8", (2, 1080, 1920, 3))
    colour = np.uint8([200, 30, 90])
    for case, other, theirs, share in [
        ("two pictures", b, b, 1),
        ("a picture and a colour", colour, (*colour.tolist(), 0), 0.8),
    ]:
        yield race(
            f"abs_diff of {case}",
            lambda other=other: syclops.abs_diff(a, other),
            {"OpenCV": lambda theirs=theirs: cv2.absdiff(a, theirs)},
            equals(cv2.absdiff(a, theirs)),
            faster(share),
        )
    for order, kind in _NORMS.items():
        yield race(
            f"distance of two pictures, ord={order}",
            lambda order=order: syclops.distance(a, b, ord=order),
            {"OpenCV": lambda kind=kind: cv2.norm(a, b, kind)},
            is_near(cv2.norm(a, b, kind), 1e-12),
            faster(1),
        )
    yield race(
        "mean of each channel",
        lambda: syclops.mean(a, (0, 1)),
        {"OpenCV": lambda: cv2.mean(a)},
        is_near(cv2.mean(a)[:3], 1e-12),
        faster(0.4),
    )
    noisy = np.uint8(np.clip(a + 3 * ordinary("float32", a.shape), 0, 255))
    yield race(
        "compare of two pictures",
        lambda: syclops.compare(noisy, a),
        {"OpenCV's PSNR alone": lambda: cv2.PSNR(noisy, a)},
        lambda comparison: math.isclose(comparison.psnr, cv2.PSNR(noisy, a)),
        faster(0.2),
    )


def distances():
    p, q = random_bits("uint8", (2, 1000, 128))
    rows = [torch.from_numpy(each).float() for each in (p, q)]
    yield race(
        "distance of 1,000 by 1,000 rows of 128 uint8",
        lambda: syclops.distance(p[:, None], q, -1),
        {"torch.cdist": lambda: torch.cdist(*rows, p=1)},
        equals(torch.cdist(*rows, p=1).numpy()),
        faster(4),
    )
    x, y = ordinary("float32", (2, 2**26))
    yield race(
        "distance, float32, 256 MiB",
        lambda: syclops.distance(x, y),
        {
            "NumPy": lambda: np.linalg.norm(x - y, 1),
            "torch": lambda: torch.linalg.vector_norm(torch.from_numpy(x) - torch.from_numpy(y), 1),
        },
        is_near(np.abs(x - y).sum(dtype="float64")),
        faster(3),
    )


def lines():
    matrix, vector = ordinary("float32", (2048, 2048)), ordinary("float32", 2048, 1)
    yield race(
        "a matrix of 2048 x 2048 times a vector",
        lambda: syclops.matmul(matrix, vector),
        {"NumPy": lambda: matrix @ vector},
        is_near(matrix.astype("float64") @ vector),
        faster(0.4),
    )
    a, b = ordinary("float32", (2, 262_144, 4, 4))
    yield race(
        "262,144 products of 4 x 4",
        lambda: syclops.matmul(a, b),
        {"NumPy": lambda: a @ b, "torch": lambda: torch.from_numpy(a) @ torch.from_numpy(b)},
        is_near(a.astype("float64") @ b),
        faster(0.5),
    )
    x = ordinary("float32", (2**14, 1024))
    yield race(
        "argmax of rows of 1,024",
        lambda: syclops.argmax(x, 1),
        {"NumPy": lambda: x.argmax(1)},
        equals(x.argmax(1)),
        faster(0.8),
    )
    values = x.ravel()
    for groups, share in ((100_000, 0.6), (1_000_000, 0.33)):
        labels = np.random.default_rng(0).integers(groups, size=values.size)
        yield race(
            f"group_sum of {groups:,} groups",
            lambda labels=labels, groups=groups: syclops.group_sum(values, labels, groups),
            {"NumPy": lambda labels=labels, groups=groups: np.bincount(labels, values, groups)},
            is_near(np.bincount(labels, values, groups)),
            faster(share),
        )


def run():
    yield from pictures()
    yield from distances()
    yield from lines()
