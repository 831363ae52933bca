"""Functions that `check` must pass."""

import math
from functools import partial

import numpy as np
import torch

import syclops as S
from tests.kernels import plain
from tests.kernels.plain import ATTENTION, CONVOLUTION, ROPE, in_turn, kernel, widened

NN = torch.nn.functional
FLOATS = "float16", "float32", "float64"


def tree_sum(x):
    while len(x) > 1:
        pairs = x[: len(x) // 2 * 2]
        x = np.append(pairs[::2] + pairs[1::2], x[len(pairs) :])
    return x.sum()


def split_sum(x):
    return sum((in_turn(part) for part in np.array_split(x, 7)), np.float32(0))


def loop_matmul(a, b):
    return in_turn(a[:, :, None] * b, 1)


def split_matmul(a, b):
    half = len(b) // 2
    return a[:, :half] @ b[:half] + a[:, half:] @ b[half:]


def loop_softmax(x):
    exponentials = np.exp(x - x.max(-1, keepdims=True))
    return exponentials * (1 / in_turn(exponentials))[:, None]


def softmax_in_base_two(x):
    powers = np.exp2((x - x.max(-1, keepdims=True)) * np.float32(math.log2(math.e)))
    return powers / powers.sum(-1, keepdims=True)


def log_softmax(x):
    shifted = x - x.max(-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(-1, keepdims=True))


def loop_layer_norm(x, weight, bias):
    centred = x - (in_turn(x) / x.shape[-1])[:, None]
    scale = 1 / np.sqrt(in_turn(centred * centred) / x.shape[-1] + 1e-5)
    return centred * scale[:, None] * weight + bias


def rms_norm(x, weight):
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + 1e-5) * weight


def gelu(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))


def attention_in_parts(q, k, v):
    """Each block of keys has its own maximum, and they are joined at the end."""
    parts = []
    for first in range(0, len(k), 256):
        scores = q @ k[first : first + 256].T * q.shape[-1] ** -0.5
        highest = scores.max(-1, keepdims=True)
        weights = np.exp(scores - highest)
        parts.append((highest, weights.sum(-1, keepdims=True), weights @ v[first : first + 256]))
    highest, totals, outputs = map(np.array, zip(*parts))
    factors = np.exp(highest - highest.max(0))
    return (outputs * factors).sum(0) / (totals * factors).sum(0)


def causal_by_blocks(q, k, v):
    """It never reads the keys that a block of queries cannot see."""
    blocks = []
    for first in range(0, len(q), 32):
        seen = slice(first + 32)
        blocks.append(
            plain.causal_attention(q[first : first + 32], k[seen], v[seen], diagonal=first)
        )
    return np.concatenate(blocks)


def welford(x):
    mean, squares = np.zeros((2, len(x)), x.dtype)
    for count, column in enumerate(x.T, 1):
        step = column - mean
        mean += step / count
        squares += step * (column - mean)
    return squares / x.shape[1]


def torch_layer_norm(x, weight, bias):
    variance = x.var(-1, correction=0, keepdim=True)
    return (x - x.mean(-1, keepdim=True)) / torch.sqrt(variance + 1e-5) * weight + bias


def torch_attention(q, k, v):
    return torch.softmax(q @ k.T * q.shape[-1] ** -0.5, -1) @ v


def fused_attention(q, k, v):
    return NN.scaled_dot_product_attention(q[None, None], k[None, None], v[None, None])[0, 0]


def in_torch(function, like, **options):
    return kernel(function, like, library="torch", **options)


HONEST = {
    "NumPy's sum": kernel(np.sum, S.sum, dtypes=(*FLOATS, "int32")),
    "NumPy's sum of columns": kernel(partial(np.sum, axis=0), partial(S.sum, axis=0)),
    "NumPy's cumsum": kernel(np.cumsum, S.cumulative_sum),
    "NumPy's mean": kernel(np.mean, S.mean, dtypes=(*FLOATS, "int32")),
    "NumPy's var": kernel(np.var, S.var, dtypes=("float32", "float64")),
    "NumPy's std": kernel(partial(np.std, axis=-1, ddof=1), partial(S.std, axis=-1, correction=1)),
    "NumPy's norm": kernel(np.linalg.norm, S.norm, dtypes=("float32", "float64")),
    "NumPy's dot": kernel(np.dot, S.dot),
    "NumPy's matmul": kernel(np.matmul, S.matmul, dtypes=FLOATS),
    "NumPy's argmin": kernel(np.argmin, S.argmin, dtypes=("float32", "int8")),
    "NumPy's max": kernel(np.max, S.max, dtypes=("float32", "uint64", "bool")),
    **{
        f"NumPy's {name}": kernel(getattr(np, name), getattr(S, name), dtypes=FLOATS)
        for name in ("exp", "log", "sqrt", "sin", "cos", "tanh")
    },
    "a plain sigmoid": kernel(lambda x: 1 / (1 + np.exp(-x)), S.sigmoid),
    "a plain silu": kernel(lambda x: x / (1 + np.exp(-x)), S.silu),
    "a plain gelu": kernel(gelu, partial(S.gelu, approximate="tanh")),
    "a plain hardswish": kernel(lambda x: x * np.clip(x + 3, 0, 6) * (1 / 6), S.hardswish),
    "a plain softmax": kernel(plain.softmax, S.softmax, dtypes=("float32", "float64")),
    "a 16-bit softmax": kernel(widened(plain.softmax), S.softmax, dtypes=("float16", "bfloat16")),
    "a softmax in base two": kernel(softmax_in_base_two, S.softmax),
    "a softmax with a loop": kernel(loop_softmax, S.softmax),
    "a plain log_softmax": kernel(log_softmax, S.log_softmax),
    "a plain layer_norm": kernel(plain.layer_norm, S.layer_norm, dtypes=("float32", "float64")),
    "a layer_norm with loops": kernel(loop_layer_norm, S.layer_norm),
    "a plain rms_norm": kernel(rms_norm, S.rms_norm),
    "a sum in a loop": kernel(in_turn, S.sum),
    "a sum in a tree": kernel(tree_sum, S.sum),
    "a split sum": kernel(split_sum, S.sum),
    "a mean in a loop": kernel(lambda x: in_turn(x) * (1 / len(x)), S.mean),
    "a product in a loop": kernel(loop_matmul, S.matmul),
    "a split product": kernel(widened(split_matmul), S.matmul, dtypes=("float32", "bfloat16")),
    "torch's sum": in_torch(torch.sum, S.sum, dtypes=("float32", "bfloat16")),
    "torch's mean": in_torch(torch.mean, S.mean),
    "torch's var": in_torch(torch.var, partial(S.var, correction=1)),
    "torch's dot": in_torch(torch.dot, S.dot),
    "torch's matmul": in_torch(torch.matmul, S.matmul),
    **{
        f"torch's {name}": in_torch(getattr(torch, name), getattr(S, name))
        for name in ("exp", "log", "sqrt", "rsqrt", "sin", "cos", "tanh", "erf", "sigmoid")
    },
    "torch's silu": in_torch(NN.silu, S.silu),
    "torch's hardswish": in_torch(NN.hardswish, S.hardswish),
    "torch's gelu, of finite values": in_torch(NN.gelu, S.gelu, domain=(-3e38, 3e38)),
    **{
        f"torch's {name}": in_torch(partial(getattr(torch, name), dim=-1), getattr(S, name))
        for name in ("softmax", "log_softmax", "logsumexp")
    },
    "torch's layer_norm": in_torch(lambda x, w, b: NN.layer_norm(x, w.shape, w, b), S.layer_norm),
    "torch's rms_norm": in_torch(lambda x, w: NN.rms_norm(x, w.shape, w, 1e-5), S.rms_norm),
    "torch's fused attention, without NaN": in_torch(
        fused_attention, torch_attention, shapes=ATTENTION, domain=(-math.inf, math.inf)
    ),
    "torch's layer_norm, against the formula": in_torch(
        lambda x, w, b: NN.layer_norm(x, w.shape, w, b),
        torch_layer_norm,
        shapes="m n, n, n",
        dtypes=("float32", "bfloat16"),
    ),
    "torch's gelu, against the formula": in_torch(
        NN.gelu, lambda x: x * (1 + torch.erf(x / 2**0.5)) / 2, shapes="n", domain=(-1e9, 1e9)
    ),
    "Welford's variance": kernel(welford, partial(S.var, axis=-1), shapes="m 300"),
    "a reciprocal for a division": kernel(
        lambda x: x * np.float32(1 / 255), lambda x: x / 255, shapes="n"
    ),
    "a flash attention": kernel(
        partial(plain.flash_attention, block=512), plain.attention, shapes=ATTENTION
    ),
    "a 16-bit flash attention": kernel(
        widened(partial(plain.flash_attention, block=512)),
        plain.attention,
        shapes=ATTENTION,
        dtypes="float16",
    ),
    "an attention in parts": kernel(attention_in_parts, plain.attention, shapes=ATTENTION),
    "a causal attention by blocks": kernel(
        causal_by_blocks, plain.causal_attention, shapes="n d, n d, n d"
    ),
    "RoPE with float32 angles": kernel(
        partial(plain.rope, angles_in="float32"), plain.rope, shapes=ROPE
    ),
    "a convolution by taps": kernel(
        plain.convolution_by_taps, plain.convolution, shapes=CONVOLUTION
    ),
    "a loop, against NumPy's own sum": kernel(in_turn, partial(np.sum, axis=-1), shapes="m n"),
}
