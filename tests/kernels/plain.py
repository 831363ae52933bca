"""Plain references, and the parts that both the honest and the faulty kernels are made of."""

import textwrap
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

import syclops

ATTENTION, ROPE, CONVOLUTION = "n d, m d, m d", "n 2*d", "c h+2 w+2, o c 3 3"


class Kernel(NamedTuple):
    function: Callable
    like: Callable
    options: Mapping = {}

    def check(self, **more):
        syclops.check(self.function, self.like, **{**self.options, **more})


def kernel(function, like, **options):
    return Kernel(function, like, options)


def widened(function):
    """As a 16-bit kernel works: it computes in float32, and rounds once."""

    def narrow_kernel(*operands):
        wide = [x.astype(np.promote_types(x.dtype, "float32")) for x in operands]
        return np.asarray(function(*wide)).astype(operands[0].dtype)

    return narrow_kernel


def softmax(x):
    exponentials = np.exp(x - x.max(-1, keepdims=True))
    return exponentials / exponentials.sum(-1, keepdims=True)


def layer_norm(x, weight=1, bias=0, *, eps=1e-5):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + eps) * weight + bias


def attention(q, k, v):
    return softmax(q @ k.T * q.shape[-1] ** -0.5) @ v


def causal_attention(q, k, v, *, masked=-np.inf, diagonal=0):
    scores = q @ k.T * q.shape[-1] ** -0.5
    return softmax(np.where(np.tri(*scores.shape, diagonal, bool), scores, masked)) @ v


def flash_attention(q, k, v, *, block=64, start=-np.inf, rescales=True, held_in=None):
    """One pass over blocks of keys, with a running maximum."""
    highest = np.full((len(q), 1), start, q.dtype)
    total, output = np.zeros_like(highest), np.zeros((len(q), v.shape[1]), held_in or q.dtype)
    for first in range(0, len(k), block):
        scores = (q * q.shape[-1] ** -0.5) @ k[first : first + block].T
        higher = np.maximum(highest, scores.max(-1, keepdims=True))
        weights, factor = np.exp(scores - higher), np.exp(highest - higher)
        total = total * factor + weights.sum(-1, keepdims=True)
        output[:] = (output * factor if rescales else output) + weights @ v[first : first + block]
        highest = higher
    return output / total


def rotation(x, positions=None, *, angles_in=None):
    half = x.shape[-1] // 2
    positions = np.arange(len(x)) if positions is None else positions
    frequencies = 10_000.0 ** (-np.arange(half) / max(half, 1))
    angles = np.outer(positions.astype(angles_in or float), frequencies.astype(angles_in or float))
    return np.cos(angles).astype(x.dtype), np.sin(angles).astype(x.dtype)


def rope(x, *positions, **options):
    cos, sin = rotation(x, *positions, **options)
    first, second = np.split(x, 2, -1)
    return np.concatenate([first * cos - second * sin, second * cos + first * sin], -1)


def convolution(image, filters):
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))
    return np.einsum("chwij,ocij->ohw", windows, filters)


def convolution_by_taps(image, filters, *, held_in=None):
    height, width = image.shape[1] - 2, image.shape[2] - 2
    output = np.zeros((len(filters), height, width), held_in or image.dtype)
    for i, j in np.ndindex(3, 3):
        output += np.tensordot(filters[:, :, i, j], image[:, i : i + height, j : j + width], 1)
    return output


def in_turn(x, axis=-1, dtype=None):
    """A plain loop: each term is added to the total so far."""
    if not x.shape[axis]:
        return x.sum(axis)
    return np.cumsum(x, axis, dtype).take(-1, axis)


def pasted(counterexample):
    """The lines of code at the end of its text."""
    return textwrap.dedent(str(counterexample).split("To reproduce it:\n")[1])
