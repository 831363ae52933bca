"""The sigmoid as a graph's runtime may compute it, for a baseline in float32.

ONNX Runtime adds a half to a rational function. So a small result is as far off as one near a half.
"""

from typing import Any

from syclops.torch.replay.operations import Operation, Proceed


def with_centred_sigmoids(proceed: Proceed, operation: Operation) -> Any:
    if operation.name not in ("sigmoid", "silu"):
        return proceed(operation)
    [x] = operation.args
    sigmoid = (x / 2).tanh() / 2 + 0.5
    return sigmoid if operation.name == "sigmoid" else x * sigmoid
