"""Judging a port, and finding its fault"""

import numpy as np
import torch

import syclops
from benchmarks.comparing import SIZE, with_noise
from benchmarks.harness import faster, memory_ceiling, race, within
from syclops.selfcheck.samples import mask, ordinary
from syclops.torch import compare_modules


def options():
    actual, expected = (x.reshape(4096, -1) for x in with_noise("float32")[:2])
    plain, keep = {"compare": lambda: syclops.compare(actual, expected)}, mask(4096)
    for case, given, most in [
        ("compare with a mask of rows", {"mask": keep}, 1.2),
        ("compare with a baseline", {"baseline": actual.copy()}, 2),
    ]:
        yield race(
            case, lambda g=given: syclops.compare(actual, expected, **g), plain, bool, within(most)
        )
    zeroed = expected.copy()
    zeroed[:, -1] = 0
    noisy = expected + ordinary("float32", expected.shape, 1) / 100
    for case, port, kinds in [
        ("noise", noisy, []),
        ("swapped axes", expected.T.copy(), ["axes"]),
        ("a scale", expected * 3, ["scaled"]),
        ("a zeroed column", zeroed, ["region"]),
    ]:
        yield race(
            f"diagnose, {case}, {SIZE:,} values",
            lambda port=port: syclops.diagnose(port, expected),
            plain,
            lambda findings, kinds=kinds: [finding.kind for finding in findings] == kinds,
            within(10),
        )


def logits():
    expected = ordinary("float32", (512, 50257)) * 3
    actual = expected + ordinary("float32", expected.shape, 1) / 50
    x, y = torch.from_numpy(actual), torch.from_numpy(expected)

    def through_float64():
        ours, theirs = x.double().log_softmax(-1), y.double().log_softmax(-1)
        agree = (y.topk(5).indices == x.argmax(-1, keepdim=True)).any(-1)
        return (theirs.exp() * (theirs - ours)).sum(-1).mean(), agree.double().mean()

    limits = {"mean_kl": 1, "top5_agreement": 0.5}
    yield race(
        "KL and top-5 of 512 x 50,257 logits",
        lambda: syclops.compare(actual, expected, limits=limits),
        {"torch in float64": through_float64},
        lambda r: np.allclose([r.mean_kl, r.top5_agreement], through_float64(), 1e-6, 0),
        faster(1),
    )
    setup = "x = np.random.default_rng(0).random((512, 50257), 'f4'); y = x * 2"
    call = f"syclops.compare(x[:n], y[:n], limits={limits})"
    yield memory_ceiling("memory of KL and top-5", f"{setup}; n = 8; {call}; n = 512", call, 64)


def modules():
    from ports import models

    model, inputs = models.distilgpt2(128)
    port = models.ported(model, torch.float32, "sdpa")
    yield race(
        "compare_modules, distilgpt2, 128 tokens",
        lambda: compare_modules(port, model, kwargs=inputs),
        {"a forward pass": torch.no_grad()(lambda: port(**inputs))},
        bool,
        within(15),
    )


def run():
    yield from options()
    yield from logits()
    yield from modules()
