"""Middle sizes, awkward data and start-up"""

import cv2
import numpy as np

import syclops
from benchmarks.abs_diff import is_difference, max_minus_min
from benchmarks.harness import MIB, equals, faster, race, run_python
from syclops.checking.inputs.samples import ordinary, random_bits

FOUR_PAIRS = """
import numpy as np, {0}
for pair in ("f4", "f4"), ("f2", "f4"), ("f4", "f8"), ("i4", "i4"):
    {1}
"""


def differences():
    for nbytes, peer, share in ((MIB, "NumPy", 1), (16 * MIB, "OpenCV", 0.85)):
        x, y = ordinary("float32", (2, nbytes // 2048, 512))
        resident = [*map(syclops.asarray, (x, y))]
        peers = {
            "NumPy": lambda x=x, y=y: max_minus_min(np, x, y),
            "OpenCV": lambda x=x, y=y: cv2.absdiff(x, y),
        }
        yield race(
            f"abs_diff, allocating, {nbytes // MIB} MiB",
            lambda resident=resident: syclops.abs_diff(*resident),
            peers,
            is_difference(x, y),
            faster(share, peer),
        )
    x, y = random_bits("uint8", (2, 8192, 8192))
    yield race(
        "abs_diff, a transposed operand, 64 MiB uint8",
        lambda: syclops.abs_diff(x, y.T),
        {"the usual case": lambda: syclops.abs_diff(x, y)},
        is_difference(x, y.T),
        faster(0.33),
    )


def sums():
    x = ordinary("float32", (4096, 4096))
    wide, with_nan = x * np.exp2(20 * x[::-1].clip(-5, 5)), np.where(x > 3, np.nan, x)
    short, large = ordinary("float64", (2**20, 8)), random_bits("int64", (2, 2**23))
    lines = short.reshape(-1, 128)
    for case, name, operands, peer in [
        ("sum over axis 0, wide-ranging", "sum", (wide, 0), np.sum),
        ("sum over axis 0, with NaN", "sum", (with_nan, 0), np.sum),
        ("float64 mean of rows of 8", "mean", (short, 1), np.mean),
        ("float64 mean of rows of 128", "mean", (lines, 1), np.mean),
        ("float64 norm of rows of 8", "norm", (short, 1), lambda x, a: np.linalg.norm(x, axis=a)),
        ("dot of large int64", "dot", (large[0] >> 20, large[1] >> 58), np.dot),
    ]:
        wanted = peer(operands[0].astype("f8"), operands[1])
        yield race(
            case,
            lambda name=name, operands=operands: getattr(syclops, name)(*operands),
            {"NumPy": lambda peer=peer, operands=operands: peer(*operands)},
            lambda y, wanted=wanted: np.allclose(y, wanted, 1e-6, 1e-15, equal_nan=True),
            faster(0.33),
        )
    numbers = x.ravel()[: 2**20].tolist()
    yield race(
        "max of a list of 2^20 floats",
        lambda: syclops.max(numbers),
        {"NumPy": lambda: np.max(numbers)},
        equals(max(numbers)),
    )


def comparisons():
    expected = {f"layer{i}": ordinary("float32", (16, 1 + i % 40), i) for i in range(2000)}
    actual = {name: x * np.float32(1 + 2**-23) for name, x in expected.items()}
    peers = {
        "assert_allclose": lambda: [
            np.testing.assert_allclose(actual[name], x, 1e-6) for name, x in expected.items()
        ]
    }
    for function in (syclops.compare_all, syclops.assert_close):
        yield race(
            f"{function.__name__} of 2,000 small tensors",
            lambda function=function: function(actual, expected),
            peers,
            lambda report: report is None or report.passed,
            *([faster(1)] if function is syclops.assert_close else []),
        )
    in_torch = "(torch.from_numpy(np.ones(999, d)) for d in pair), check_dtype=False"
    theirs = FOUR_PAIRS.format("torch", f"torch.testing.assert_close(*{in_torch})")
    for name in ("assert_close", "compare"):
        ours = FOUR_PAIRS.format("syclops", f"syclops.{name}(*(np.ones(999, d) for d in pair))")
        yield race(
            f"a new process, {name} on four pairs of dtypes",
            lambda ours=ours: run_python("-c", ours),
            {"torch": lambda: run_python("-c", theirs)},
            lambda printed: not printed,
            faster(1),
        )


def run():
    yield from differences()
    yield from sums()
    yield from comparisons()
