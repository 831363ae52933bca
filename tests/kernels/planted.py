"""Functions with one bug each, of the kinds that real kernels have."""

from functools import partial

import numpy as np

import syclops as S
from tests.kernels import plain
from tests.kernels.plain import ATTENTION, CONVOLUTION, ROPE, in_turn, kernel, widened


def as_if_contiguous(x):
    """What a kernel reads that takes the pointer and ignores the strides."""
    return np.lib.stride_tricks.as_strided(x, strides=np.empty(x.shape, x.dtype).strides)


def rounded_up(x, multiple):
    """What a kernel reads whose last vector runs past the end of each row."""
    length = -(-x.shape[-1] // multiple) * multiple
    return np.lib.stride_tricks.as_strided(x, (*x.shape[:-1], length))


def whole_blocks(length, block):
    """A loop over blocks, with a separate path for short inputs."""
    return slice(length // block * block or None)


def truncating(function):
    """It computes in float32, and stores float16 by dropping bits."""

    def truncating_kernel(*operands):
        wide = np.asarray(function(*(x.astype("float32") for x in operands)))
        nearest = wide.astype("float16")
        is_away = (abs(nearest) > abs(wide)) & np.isfinite(nearest)
        return np.where(is_away, np.nextafter(nearest, np.float16(0)), nearest)

    return truncating_kernel


def in_half(function, like, **options):
    return kernel(function, like, dtypes="float16", **options)


def with_last_rows_unwritten(function, block, axis=0):
    def faulty(*operands):
        result = np.array(function(*operands))
        np.moveaxis(result, axis, 0)[result.shape[axis] // block * block or block :] = 0
        return result

    return faulty


def matmul_losing_tail(a, b):
    kept = whole_blocks(len(b), 32)
    return a[:, kept] @ b[kept]


def matmul_in_tf32(a, b):
    return np.matmul(*((x.view("uint32") & 0xFFFFE000).view("float32") for x in (a, b)))


def matmul_with_ragged_corner(a, b):
    product = a @ b
    if min(product.shape) > 16 and len(a) % 16 and b.shape[1] % 16:
        product[-1, -1] = 0
    return product


def softmax_with(x, *, highest=None, total=None):
    highest = x.max(-1, keepdims=True) if highest is None else highest
    exponentials = np.exp(x - highest)
    return exponentials / (total or partial(np.sum, axis=-1))(exponentials)[:, None]


def softmax_padded_with_zeros(x):
    return plain.softmax(np.pad(x, ((0, 0), (0, -x.shape[1] % 8))))[:, : x.shape[1]]


def layer_norm_in_one_pass(x):
    mean = x.mean(-1, keepdims=True)
    variance = np.maximum((x * x).mean(-1, keepdims=True) - mean * mean, 0)
    return (x - mean) / np.sqrt(variance + 1e-5)


def rms_norm_with(x, mean_square=None, scale=lambda mean_square: np.sqrt(mean_square + 1e-5)):
    mean_square = (x * x).mean(-1) if mean_square is None else mean_square
    return x / scale(mean_square)[:, None]


def sum_with_half_partials(x):
    if x.size <= 4096:
        return x.sum()
    return sum(np.float32(np.float16(part.sum())) for part in np.array_split(x.ravel(), 8))


def sum_in_place(x):
    x[1:] += x[:-1] * 0
    x[:1] *= 2
    return x[1:].sum() + x[:1].sum() / 2


def exp_by_a_short_series(x):
    whole = np.rint(x / np.log(2))
    rest = x - whole * np.log(2)
    series = 1 + rest * (1 + rest * (1 / 2 + rest * (1 / 6 + rest * (1 / 24 + rest / 120))))
    return np.where(abs(x) < 80, series * np.exp2(whole), np.exp(x)).astype(x.dtype)


def attention_losing_tail(q, k, v):
    kept = whole_blocks(len(k), 64)
    return plain.attention(q, k[kept], v[kept])


def attention_without_maximum(q, k, v):
    weights = np.exp(q @ k.T * q.shape[-1] ** -0.5)
    return weights / weights.sum(-1, keepdims=True) @ v


def attention_padded_with_zeros(q, k, v):
    return plain.attention(q, *(np.pad(x, ((0, -len(x) % 16), (0, 0))) for x in (k, v)))


def rope_in_pairs(x):
    order = np.r_[0 : x.shape[1] : 2, 1 : x.shape[1] : 2]
    return plain.rope(x[:, order])[:, np.argsort(order)]


def convolution_losing_channels(image, filters):
    kept = whole_blocks(len(image), 16)
    return plain.convolution(image[kept], filters[:, kept])


def attending(function, like=plain.attention, **options):
    return kernel(function, like, shapes=ATTENTION, **options)


def rotating(function, **options):
    return kernel(function, plain.rope, shapes=ROPE, **options)


def convolving(function, **options):
    return kernel(function, plain.convolution, shapes=CONVOLUTION, **options)


flash = partial(plain.flash_attention, block=128)

PLANTED = {
    "matmul": {
        "a lost tail": kernel(matmul_losing_tail, S.matmul),
        "the last rows unwritten": kernel(with_last_rows_unwritten(np.matmul, 64), S.matmul),
        "a ragged corner": kernel(matmul_with_ragged_corner, S.matmul),
        "ignored strides": kernel(lambda a, b: a @ as_if_contiguous(b), S.matmul),
        "a float16 accumulator": in_half(
            lambda a, b: in_turn(a[:, :, None].astype("float32") * b, 1, "float16"), S.matmul
        ),
        "a truncating store": in_half(truncating(np.matmul), S.matmul),
        "TF32 inputs": kernel(matmul_in_tf32, S.matmul),
        "an int16 accumulator": kernel(lambda a, b: a.astype("int16") @ b, S.matmul, dtypes="int8"),
        "a bias added twice in a split": kernel(
            lambda a, b, bias: a @ b + bias * (1 + (len(b) > 2048)), S.matmul
        ),
    },
    "softmax": {
        "no maximum taken off": kernel(partial(softmax_with, highest=0), S.softmax),
        "a finite -inf": kernel(
            lambda x: softmax_with(x, highest=x.max(-1, initial=-1e9, keepdims=True)), S.softmax
        ),
        "a finite -inf as the mask": kernel(
            lambda x, where: plain.softmax(np.where(where, x, np.float32(-1e4))), S.softmax
        ),
        "the maximum of the batch": kernel(lambda x: softmax_with(x, highest=x.max()), S.softmax),
        "a tail lost from the maximum": kernel(
            lambda x: softmax_with(x, highest=x[:, whole_blocks(x.shape[1], 16)].max(-1)[:, None]),
            S.softmax,
        ),
        "a tail lost from the total": kernel(
            partial(softmax_with, total=lambda e: e[:, whole_blocks(e.shape[1], 1024)].sum(-1)),
            S.softmax,
        ),
        "padding with zeros": kernel(softmax_padded_with_zeros, S.softmax),
        "ignored strides": kernel(lambda x: plain.softmax(as_if_contiguous(x)), S.softmax),
        "a float16 accumulator": in_half(
            widened(partial(softmax_with, total=partial(in_turn, dtype="float16"))), S.softmax
        ),
        "a truncating store": in_half(truncating(plain.softmax), S.softmax),
        "the log of a softmax": kernel(lambda x: np.log(plain.softmax(x)), S.log_softmax),
    },
    "norms": {
        "a one-pass variance": kernel(layer_norm_in_one_pass, S.layer_norm),
        "a one-pass variance, in rows of 4,096": kernel(
            layer_norm_in_one_pass, S.layer_norm, shapes="n 4096"
        ),
        "another epsilon": kernel(lambda x: plain.layer_norm(x, eps=1e-6), S.layer_norm),
        "epsilon outside the root": kernel(
            partial(rms_norm_with, scale=lambda mean_square: np.sqrt(mean_square) + 1e-5),
            S.rms_norm,
        ),
        "a lost tail": kernel(
            lambda x: rms_norm_with(
                x, (x * x)[:, whole_blocks(x.shape[1], 256)].sum(-1) / x.shape[1]
            ),
            S.rms_norm,
        ),
        "squares in float16": in_half(
            lambda x: rms_norm_with(x, (x * x).mean(-1, dtype="float32")).astype(x.dtype),
            S.rms_norm,
        ),
        "the weight's stride ignored": kernel(
            lambda x, weight: plain.layer_norm(x, as_if_contiguous(weight)), S.layer_norm
        ),
        "a truncating store": in_half(truncating(plain.layer_norm), S.layer_norm),
    },
    "sums": {
        "a lost tail": kernel(lambda x: x[whole_blocks(len(x), 256)].sum(), S.sum),
        "a 16-bit index": kernel(lambda x: x[: 2**16].sum(), S.sum),
        "a read past the end": kernel(lambda x: rounded_up(x, 4).sum(), S.sum),
        "ignored strides": kernel(lambda x: as_if_contiguous(x).sum(), S.sum),
        "a float16 accumulator": in_half(in_turn, S.sum),
        "float16 partial sums, when long": kernel(sum_with_half_partials, S.sum),
        "a float32 accumulator": kernel(partial(np.sum, dtype="float32"), S.sum, dtypes="float64"),
        "a truncating store": in_half(truncating(np.sum), S.sum),
        "a changed input": kernel(sum_in_place, S.sum),
        "a swallowed NaN": kernel(np.nansum, S.sum),
        "a one-pass variance": kernel(lambda x: (x * x).mean() - x.mean() ** 2, S.var),
    },
    "exp": {
        "the tail unwritten": kernel(with_last_rows_unwritten(np.exp, 8), S.exp),
        "ignored strides": kernel(lambda x: np.exp(as_if_contiguous(x)), S.exp),
        "a clamped argument": kernel(lambda x: np.exp(np.clip(x, -104, 88)), S.exp),
        "a short series": kernel(exp_by_a_short_series, S.exp),
        "a truncating store": in_half(truncating(np.exp), S.exp),
        "flushed subnormals": kernel(lambda x: np.exp(x) * (x > -87.3), S.exp),
    },
    "attention": {
        "a lost tail": attending(attention_losing_tail),
        "no maximum taken off": attending(attention_without_maximum),
        "a finite -inf": attending(partial(flash, start=-1e9)),
        "a finite -inf as the mask": attending(
            partial(plain.causal_attention, masked=-1e9), plain.causal_attention
        ),
        "a mask off by one": attending(
            partial(plain.causal_attention, diagonal=1), plain.causal_attention
        ),
        "no rescaling": attending(partial(flash, rescales=False)),
        "padding with zeros": attending(attention_padded_with_zeros),
        "ignored strides": attending(lambda q, k, v: plain.attention(q, as_if_contiguous(k), v)),
        "a float16 accumulator": attending(
            widened(partial(plain.flash_attention, block=64, held_in="float16")), dtypes="float16"
        ),
        "a truncating store": attending(truncating(plain.attention), dtypes="float16"),
    },
    "RoPE": {
        "pairs in place of halves": rotating(rope_in_pairs),
        "float16 angles": rotating(partial(plain.rope, angles_in="float16")),
        "a 16-bit position": rotating(lambda x: plain.rope(x, np.arange(len(x)).astype("int16"))),
        "a lost tail": rotating(with_last_rows_unwritten(plain.rope, 32)),
        "ignored strides": rotating(lambda x: plain.rope(as_if_contiguous(x))),
    },
    "convolution": {
        "a lost tail": convolving(convolution_losing_channels),
        "the last columns unwritten": convolving(with_last_rows_unwritten(plain.convolution, 8, 2)),
        "ignored strides": convolving(lambda x, w: plain.convolution(as_if_contiguous(x), w)),
        "a flipped filter": convolving(lambda x, w: plain.convolution(x, w[..., ::-1])),
        "a float16 accumulator": convolving(partial(plain.convolution_by_taps, held_in="float16")),
        "a truncating store": convolving(truncating(plain.convolution), dtypes="float16"),
    },
}
