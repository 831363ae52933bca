"""Correctly rounded functions of 2^22 values in other precisions, and along other axes"""

import functools
import os
from unittest import mock

import dpnp
import ml_dtypes
import numpy as np
import torch

import host_ref
import syclops
from benchmarks.functions import INTO, NN, agrees, of_its_domain
from benchmarks.harness import faster, race, to_numpy
from syclops.checking.inputs.samples import ordinary
from syclops.selfcheck.cases import UNARY

SHAPE = 4096, 1024
ROWS = {
    "softmax": lambda x: NN.softmax(x, -1),
    "log_softmax": lambda x: NN.log_softmax(x, -1),
    "logsumexp": lambda x: torch.logsumexp(x, -1),
    "layer_norm": lambda x: NN.layer_norm(x, x.shape[-1:]),
    "rms_norm": lambda x: NN.rms_norm(x, x.shape[-1:], eps=1e-5),
}
_COMPOUND = "erf", "gelu", "sigmoid", "silu", "hardswish"


def unary(name, x, target):
    x = of_its_domain(name, x)
    tensor = torch.from_numpy(x.view(f"i{x.itemsize}")).view(getattr(torch, x.dtype.name))
    ours = functools.partial(getattr(syclops, name), x, dtype=x.dtype, out=np.empty_like(x))
    peer = INTO.get(name) or getattr(torch, name)
    peers = {"torch": functools.partial(peer, tensor, out=torch.empty_like(tensor))}
    return race(f"{name}, {x.dtype}", ours, peers, agrees(name, x, dtype=x.dtype), faster(target))


def rows_in_float64(name, x):
    ours = functools.partial(getattr(syclops, name), x, dtype="float64")
    tensor = torch.from_numpy(x)
    peers = {"torch": lambda: ROWS[name](tensor.double())}
    is_right = agrees(name, x, dtype="float64")
    return race(f"{name}, {x.dtype} to float64", ours, peers, is_right, faster(0.2))


def without_float64(name, x):
    x = of_its_domain(name, x)
    on_device = dpnp.asarray(x)

    def simulating(simulation):
        with mock.patch.dict(os.environ, SYCLOPS_SIMULATE=simulation):
            return getattr(syclops, name)(on_device)

    ours, peer = (functools.partial(simulating, each) for each in ("gpu-no-fp64", "gpu"))
    return race(
        f"{name}, float32, simulating a GPU without float64",
        ours,
        {"ourselves with it": peer},
        lambda y: agrees(name, x)(to_numpy(y)),
        faster(0.33),
    )


def other_rows(name, x, axis, peer):
    ours = functools.partial(getattr(syclops, name), x, axis=axis)
    wanted = getattr(host_ref, name)(x.take(-1, 1 - axis))
    return race(
        f"{name}, axis {axis} of {x.shape[0]} x {x.shape[1]}",
        ours,
        {"torch": functools.partial(peer, torch.from_numpy(x))},
        lambda y: y.take(-1, 1 - axis).tobytes() == wanted.tobytes(),
        faster(0.4),
    )


def run():
    wide = ordinary("float64", SHAPE) * 3
    x = wide.astype("float32")
    yield from (unary(name, wide, 0.12 if name in _COMPOUND else 0.33) for name in UNARY)
    yield from (rows_in_float64(name, each) for name in ROWS for each in (x, wide))
    for dtype in (np.float16, ml_dtypes.bfloat16):
        yield from (unary(name, x.astype(dtype), 1) for name in UNARY)
    yield from (without_float64(name, x) for name in (*UNARY, *ROWS))
    yield other_rows("softmax", x, 0, lambda x: NN.softmax(x, 0))
    yield other_rows("softmax", ordinary("float32", (54471, 77)) * 3, 1, ROWS["softmax"])
    yield other_rows("layer_norm", x, 0, lambda x: ROWS["layer_norm"](x.T).T)
