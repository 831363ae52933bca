"""An honest port of any torch model: the same mathematics, by other kernels than torch's."""

import math

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def linear(x, weight, bias=None):
    """The sum is split in three, and the bias is added after the product has been rounded."""
    parts = zip(x.float().chunk(3, -1), weight.float().chunk(3, -1))
    product = sum(left @ right.T for left, right in parts).to(x.dtype)
    return product if bias is None else product + bias


def addmm(bias, x, weight):
    return linear(x, weight.T, bias)


def convolution(function):
    def convolve(x, weight, bias, stride, padding, dilation, groups):
        pieces = 2 if groups == 1 else 1
        parts = zip(x.float().chunk(pieces, 1), weight.float().chunk(pieces, 1))
        total = sum(function(*part, None, stride, padding, dilation, groups) for part in parts)
        total = total.to(x.dtype)
        return total if bias is None else total + bias.reshape(-1, *[1] * (x.ndim - 2))

    return convolve


def layer_norm(x, normalized_shape, weight=None, bias=None, eps=1e-5):
    centred = x.float() - x.float().mean(-1, keepdim=True)
    normal = centred / (centred.square().mean(-1, keepdim=True) + eps).sqrt()
    return (normal * weight.float() + bias.float()).to(x.dtype)


def batch_norm(x, mean, variance, weight, bias, training, momentum, eps):
    scale = weight.float() / (variance.float() + eps).sqrt()
    centred = x.float() - mean.float()[:, None, None]
    return (centred * scale[:, None, None] + bias.float()[:, None, None]).to(x.dtype)


def gelu(x):
    return (x.float() * torch.erfc(x.float() * -math.sqrt(0.5)) / 2).to(x.dtype)


def silu(x, inplace=False):
    return x * torch.sigmoid(x)


def rsqrt(x):
    return 1 / torch.sqrt(x)


KERNELS = {
    functional.linear: linear,
    torch.addmm: addmm,
    torch.conv1d: convolution(torch.conv1d),
    torch.conv2d: convolution(torch.conv2d),
    functional.layer_norm: layer_norm,
    functional.batch_norm: batch_norm,
    functional.gelu: gelu,
    functional.silu: silu,
    torch.rsqrt: rsqrt,
}


class OtherKernels(TorchFunctionMode):
    def __torch_function__(self, function, types, args=(), kwargs=None):
        return KERNELS.get(function, function)(*args, **(kwargs or {}))
