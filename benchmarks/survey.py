"""The five worst of a survey: each function on random shapes, layouts, dtypes and libraries

python -m benchmarks.survey SEED [REGEX] prints more of them, for another seed.
"""

import contextlib
import functools
import math
import statistics
import sys
import warnings

import numpy as np
import torch

import syclops
from benchmarks import harness
from benchmarks.harness import MIB, faster, race
from benchmarks.survey_calls import CALLS
from syclops._backend.devices import select_device
from syclops.checking.inputs.samples import ordinary
from syclops.selfcheck.agreement import with_same_layout

PUBLISHED_SEED = 1000  # nothing was tuned on it
LIBRARIES = "NumPy", "dpnp", "torch"
_SHORT_AXES = 1, 2, 3, 3, 4, 5, 8, 12, 16, 31, 64, 77, 128


class Draw:
    """The random choices of one call, and words for them."""

    def __init__(self, seed, dtypes, library):
        self.random = np.random.default_rng(seed)
        self.dtype = self.pick(*dtypes)
        self.library = library
        self.words = []

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def shape(self, least_rank=1):
        """Of 1 to 32 MiB. Some axes are short, as channels and heads are."""
        size = MIB * 2 ** self.random.uniform(0, 5) / np.dtype(self.dtype).itemsize
        rank = int(self.random.integers(least_rank, 5))
        short = [self.pick(*_SHORT_AXES) for _ in range(self.random.integers(rank))]
        while math.prod(short) > size / 16:
            short.pop()
        shares = self.random.dirichlet([4] * (rank - len(short)))
        long = [math.ceil((size / math.prod(short)) ** share) for share in shares]
        return tuple(self.random.permutation(short + long).tolist())

    def axis(self, shape):
        return self.pick(len(shape) - 1, int(self.random.integers(len(shape))))

    def broadcastable(self, shape):
        return self.pick(shape, tuple(self.pick(extent, 1) for extent in shape))

    def array(self, shape, change=lambda values: values):
        values = np.asarray(change(ordinary(self.dtype, shape, self.random.integers(2**32))))
        layouts = ["dense"] * 4 + ["strided", "cropped", *["permuted"] * (len(shape) > 1)]
        layout = self.pick(*layouts, *["reversed"] * (self.library != "torch"))
        self.words.append(f"{layout} {' x '.join(map(str, shape))}")
        if layout == "permuted":
            order = self.random.permutation(len(shape))
            return values.transpose(order).copy().transpose(np.argsort(order))
        if layout == "strided":
            return np.repeat(values, 2, -1)[..., ::2]
        if layout == "cropped":
            return np.concatenate([values, values[..., :1]], -1)[..., :-1]
        return values[..., ::-1].copy()[..., ::-1] if layout == "reversed" else values


def _as_tensor(value):
    """torch has no negative strides, so as a peer it gets a copy of a reversed view."""
    if not isinstance(value, np.ndarray):
        return value
    return torch.from_numpy(value if min(value.strides, default=0) >= 0 else value.copy())


def _in_library(library, value):
    if library == "dpnp":
        return with_same_layout(select_device(None), value)
    return _as_tensor(value) if library == "torch" else value


def _working(peers):
    for name, call in peers.items():
        with contextlib.suppress(NotImplementedError, RuntimeError):  # it lacks the dtype
            call()
            yield name, call


def one(name, library, seed):
    entry, function = CALLS[name], getattr(syclops, name)
    draw = Draw([seed, list(CALLS).index(name), LIBRARIES.index(library)], entry.dtypes, library)
    operands, options = entry.arguments(draw)
    words = [draw.dtype, *draw.words, *(f"{key}={value}" for key, value in options.items())]
    case = f"{name}, {library}: {', '.join(words)}"
    if not harness.is_selected(case):
        return None
    peers = {"torch": functools.partial(entry.torch, *map(_as_tensor, operands), **options)}
    if entry.numpy:
        peers["NumPy"] = functools.partial(entry.numpy, *operands, **options)
    given = [_in_library(library, each) for each in operands]
    dense = [each.copy() if isinstance(each, np.ndarray) else each for each in operands]
    wanted = _content(function(*dense, **options))
    return race(
        case,
        functools.partial(function, *given, **options),
        dict(_working(peers)),
        lambda result: _content(result) == wanted,
        faster(0.1),
        rounds=2,
    )


def _content(result):
    """No layout may change it."""
    is_array = hasattr(result, "dtype")
    return harness.to_numpy(result).tobytes() if is_array else str(result)


def speed_up(result):
    return min(result.peers.values()) / result.ours


def survey(seed):
    """The worst first."""
    with warnings.catch_warnings(action="ignore"):
        results = [one(name, library, seed) for name in CALLS for library in LIBRARIES]
    return sorted(filter(None, results), key=speed_up)


def _summary(results):
    median = statistics.median(map(speed_up, results))
    return f"The median of all {len(results)} is {median:.2f}x"


def run():
    results = survey(PUBLISHED_SEED)
    if results:
        yield results[0]._replace(remark=_summary(results))
        yield from results[1:5]


if __name__ == "__main__":
    harness.selection.update(cases="".join(sys.argv[2:3]))
    surveyed = survey(int(sys.argv[1]))
    for each in surveyed[:25]:
        print(f"{speed_up(each):6.3f}x {each.ours * 1e3:8.2f} ms  {each.case}")
    print(_summary(surveyed))
