"""Judging a port, and finding its fault"""

import functools
from unittest import mock

import numpy as np
import torch

import syclops
from benchmarks.comparing import SIZE, with_noise
from benchmarks.harness import faster, memory_ceiling, race, within
from syclops.checking.inputs.samples import mask, ordinary
from syclops.torch import compare_graph, compare_modules


def options():
    actual, expected = (x.reshape(4096, -1) for x in with_noise("float32")[:2])
    plain, keep = {"compare": lambda: syclops.compare(actual, expected)}, mask(4096)
    yield race(
        "compare with a mask of rows",
        lambda: syclops.compare(actual, expected, mask=keep),
        plain,
        bool,
        within(1.2),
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


def baselines():
    """The peer is `compare` of the same arrays with no baseline."""
    wide = ordinary("float64", SIZE)
    narrow = wide.astype(np.float32)
    for columns in (4096, 128, 4):
        actual, expected, honest = (x.reshape(-1, columns) for x in (narrow, wide, narrow.copy()))
        plain = {"compare": lambda a=actual, e=expected: syclops.compare(a, e)}
        for function, target in ((syclops.assert_close, [within(2.35)]), (syclops.compare, [])):
            if target or columns == 4096:
                yield race(
                    f"{function.__name__} with a baseline, rows of {columns:,}",
                    functools.partial(function, actual, expected, baseline=honest),
                    plain,
                    lambda result: result is None or result.passed,
                    *target,
                )
    setup = "e = np.random.default_rng(0).random((10**7, 4)); a = e.astype('f4')"
    call = "syclops.assert_close(a[:n], e[:n], baseline=a[:n])"
    case = "memory of a baseline, ten million rows"
    yield memory_ceiling(case, f"{setup}; n = 10**5; {call}; n = 10**7", call, 64)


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


def graph():
    """Compiling is not timed: each run of ours is given the models that the first one compiled."""
    import openvino

    from ports import graphs, models

    model, inputs = models.distilbert(128)
    converted, compile_model, compiled = (
        graphs.to_openvino(model, inputs),
        openvino.Core.compile_model,
        {},
    )

    def compile_once(core, network, **options):
        if len(network.outputs) not in compiled:
            compiled[len(network.outputs)] = compile_model(core, network, **options)
        return compiled[len(network.outputs)]

    with mock.patch.object(openvino.Core, "compile_model", compile_once):
        yield race(
            "compare_graph, DistilBERT on OpenVINO, 128 tokens, without compiling",
            lambda: compare_graph(converted, model, kwargs=inputs, runtime=graphs.FLOAT32),
            {"a forward pass": torch.no_grad()(lambda: model(**inputs))},
            bool,
            within(15),
        )


def run():
    yield from options()
    yield from baselines()
    yield from logits()
    yield from modules()
    yield from graph()
