"""A transformer block that has the same bits on every device, and for a token alone or in a batch.

Besides syclops it uses only steps that are exact or correctly rounded in IEEE 754: +, * and copies.
"""

import hashlib

import numpy as np

import syclops

WIDTH, HEADS = 16, 2


def weights():
    generator = np.random.default_rng(0)
    shapes = {"norms": (4, WIDTH), "qkv": (WIDTH, 3 * WIDTH), "out": (WIDTH, WIDTH)}
    shapes |= {"up": (WIDTH, 4 * WIDTH), "down": (4 * WIDTH, WIDTH), "tokens": (5, WIDTH)}
    return {k: generator.integers(-999, 999, s).astype("f4") / 2048 for k, s in shapes.items()}


def block(x, w, first=0):
    """The outputs of the tokens from `first` on. Each attends to itself and those before it."""
    qkv = syclops.matmul(syclops.layer_norm(x, *w["norms"][:2]), w["qkv"])
    q, k, v = qkv.reshape(len(x), 3, HEADS, -1).transpose(1, 2, 0, 3)
    scale = syclops.rsqrt(np.float32(WIDTH // HEADS))
    scores = syclops.matmul(q[:, first:], k.swapaxes(1, 2)) * scale
    shares = syclops.softmax(scores, where=np.tri(len(x), dtype=bool)[first:])
    mixed = syclops.matmul(shares, v).swapaxes(0, 1).reshape(-1, WIDTH)
    x = syclops.matmul(mixed, w["out"], bias=x[first:])
    hidden = syclops.gelu(syclops.matmul(syclops.layer_norm(x, *w["norms"][2:]), w["up"]))
    return syclops.matmul(hidden, w["down"], bias=x)


def fingerprint():
    w = weights()
    return hashlib.sha256(block(w["tokens"], w).tobytes()).hexdigest()[:16]


if __name__ == "__main__":
    print(fingerprint())
