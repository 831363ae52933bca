"""Correctly rounded functions of 2^24 float32, against inexact torch"""

import functools

import numpy as np
import torch

import host_ref
import syclops
from benchmarks.harness import faster, memory_ceiling, race, within
from syclops.checking.inputs.samples import mask, ordinary
from syclops.selfcheck.cases import UNARY

SIDE = 4096
NN = torch.nn.functional
INTO = {
    "silu": torch.ops.aten.silu.out,
    "hardswish": torch.ops.aten.hardswish.out,
    "gelu": torch.ops.aten.gelu.out,
}
ROWS = {
    "softmax": lambda x: NN.softmax(x, -1),
    "log_softmax": lambda x: NN.log_softmax(x, -1),
    "layer_norm": lambda x: NN.layer_norm(x, (SIDE,)),
    "rms_norm": lambda x: NN.rms_norm(x, (SIDE,), eps=1e-5),
}


def agrees(name, x, **options):
    return lambda y: y[-1].tobytes() == getattr(host_ref, name)(x[-1], **options).tobytes()


def misrounded(outcome, ours, theirs):
    share = outcome and np.mean(ours() != theirs().numpy())
    return outcome and outcome._replace(remark=f"torch misrounds {share:.1%}")


def of_its_domain(name, x):
    return abs(x) if name in ("log", "sqrt", "rsqrt") else x


def unary(name, x, **options):
    x = of_its_domain(name, x)
    out, tensor = np.empty_like(x), torch.from_numpy(x)
    peer = INTO.get(name) or getattr(torch, name)
    ours = functools.partial(getattr(syclops, name), x, out=out, **options)
    theirs = functools.partial(peer, tensor, out=torch.empty_like(tensor), **options)
    target = 0.25 if name in ("sin", "cos", "hardswish") else 0.45
    case = ", ".join([name, *options.values()])
    outcome = race(case, ours, {"torch": theirs}, agrees(name, x, **options), faster(target))
    return misrounded(outcome, ours, theirs)


def run():
    x = ordinary("float32", (SIDE, SIDE)) * 3
    tensor, half = torch.from_numpy(x), mask(x.shape)
    yield from (unary(name, x) for name in UNARY)
    yield unary("gelu", x, approximate="tanh")
    for name, peer in ROWS.items():
        ours = functools.partial(getattr(syclops, name), x)
        peers = {
            "torch": functools.partial(peer, tensor),
            "torch through float64": lambda peer=peer: peer(tensor.double()).float(),
        }
        targets = faster(1, "torch through float64"), within(2, "torch")
        outcome = race(f"{name}, 4096 x 4096", ours, peers, agrees(name, x), *targets)
        yield misrounded(outcome, ours, peers["torch"])
    awkward = {"zeros": x * 0, "half -inf": np.where(half, -np.inf, x), "saturated": x * 100}
    for name in ("exp", "log", "gelu", "log_softmax", "layer_norm"):
        for kind, data in awkward.items():
            ours, usual = (functools.partial(getattr(syclops, name), d) for d in (data, abs(x)))
            peers = {"the usual case": usual}
            yield race(f"{name}, {kind}", ours, peers, agrees(name, data), within(3))
    call = "syclops.softmax(x[:n])"
    setup = f"x = np.ones((4096, 4096), 'f4'); n = 16; {call}; n = 4096"
    yield memory_ceiling("memory beyond the result of softmax", setup, call, 64, 64)
