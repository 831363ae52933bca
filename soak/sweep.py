"""The unary functions against torch's float64, with mpmath deciding where that is near a tie."""

import numpy as np
import torch

import host_ref
import syclops

NN = torch.nn.functional
_IN_TORCH = "exp", "log", "sqrt", "rsqrt", "sin", "cos", "tanh", "erf", "sigmoid"
# Written so that nothing cancels, and the infinities have their limits.
IN_FLOAT64 = {
    **{name: getattr(torch, name) for name in _IN_TORCH},
    "silu": lambda x: x.clamp(min=-500) * x.sigmoid(),
    "hardswish": lambda x: x.clamp(min=-3) * (x + 3).clamp(0, 6) / 6,
    "gelu": lambda x: x.clamp(min=-30) * torch.erfc(x * -(0.5**0.5)) / 2,
    "gelu_tanh": lambda x: (
        x.clamp(min=-30) * ((8 / np.pi) ** 0.5 * (x + 0.044715 * x**3)).sigmoid()
    ),
}
_DOUBT = 2.0**-44


def call(library, name, x, **options):
    if name == "gelu_tanh":
        return library.gelu(x, approximate="tanh", **options)
    return getattr(library, name)(x, **options)


def wrong_and_hard(name, x, dtype="float32"):
    """The inputs at which syclops is wrong, and those that are too near a tie for float64."""
    with np.errstate(all="ignore"):
        wide = IN_FLOAT64[name](torch.from_numpy(x.astype("f8"))).numpy()
        low, high = (narrowed(wide * (1 + step), dtype) for step in (-_DOUBT, _DOUBT))
    got, bits = call(syclops, name, x, dtype=dtype), f"u{low.itemsize}"
    hard = np.flatnonzero(low.view(bits) != high.view(bits))
    if name in ("silu", "hardswish", "gelu", "gelu_tanh"):
        # These are a hair above x / 2 there, which for every other subnormal is a tie.
        tiny = abs(x[hard].astype("f8")) < 2.0**-60
        low[hard[tiny]] = np.where(x[hard[tiny]] > 0, high[hard[tiny]], low[hard[tiny]])
        hard = hard[~tiny]
    low[hard] = call(host_ref, name, x[hard], dtype=dtype)
    differ = np.flatnonzero(got.view(bits) != low.view(bits))
    return x[differ[~(np.isnan(got[differ]) & np.isnan(low[differ]))]], x[hard]


def nearest_a_tie(name, x, count=8):
    """The bits of those float32 inputs, in hexadecimal, as in tests/near_ties.txt."""
    cut_off = IN_FLOAT64[name](torch.from_numpy(x.astype("f8"))).numpy().view("i8") % 2**29
    return " ".join(
        f"{bits:08x}" for bits in x.view("u4")[np.argsort(abs(cut_off - 2**28))[:count]]
    )


def narrowed(wide, dtype):
    if dtype != "bfloat16":
        return wide.astype(dtype)
    # ml_dtypes may round twice. Our cast is tested on every tie.
    wide = np.where(abs(wide) >= 2.0**128 - 2.0**119, wide * np.inf, wide)
    return syclops.cast(wide, dtype, rounding="nearest")
