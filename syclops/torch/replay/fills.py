"""Masks. Each precision has a fill of its own for what is blocked, and some code uses bools."""

import torch

_FILL = -1e38  # the lowest values of float32 and bfloat16 lie below it
_NARROW_FILL = -3e4  # and that of float16 below this, even with a score added


def lowest(tensor: torch.Tensor) -> float:
    """NaN if it holds any."""
    is_ordered = tensor.is_floating_point() and tensor.element_size() > 1 and tensor.numel()
    return float(tensor.min()) if is_ordered else 0.0


def is_fill(value: float, dtype: torch.dtype) -> bool:
    return value <= _highest_fill(dtype)


def _highest_fill(dtype: torch.dtype) -> float:
    return _NARROW_FILL if dtype == torch.float16 else _FILL


def blocked(tensor: torch.Tensor) -> torch.Tensor:
    """Of a tensor that is known to hold fills."""
    return tensor <= _NARROW_FILL


def blocked_in_both(own: torch.Tensor, port: torch.Tensor) -> torch.Tensor | None:
    """None unless the reference's own tensor holds fills."""
    if (
        own.shape != port.shape
        or not port.is_floating_point()
        or not is_fill(lowest(own), own.dtype)
    ):
        return None
    return (own <= _highest_fill(own.dtype)).cpu() & blocked(port)


def in_form_of(
    mask: torch.Tensor, port_mask: torch.Tensor, dtype: torch.dtype
) -> torch.Tensor | None:
    """The port's mask in the shape and the kind of the reference's. None if it has no such form."""
    try:
        port_mask = port_mask.expand(mask.shape)
    except RuntimeError:
        return None
    if mask.dtype == torch.bool and port_mask.is_floating_point():
        is_blocked = blocked(port_mask)
        return _nearer(mask, is_blocked) if bool((is_blocked | (port_mask == 0)).all()) else None
    if mask.is_floating_point() and port_mask.dtype == torch.bool:
        is_blocked = _nearer(blocked(mask), port_mask)
        return torch.zeros(mask.shape, dtype=dtype).masked_fill(is_blocked, torch.finfo(dtype).min)
    return port_mask if mask.is_floating_point() == port_mask.is_floating_point() else None


def _nearer(wanted: torch.Tensor, flags: torch.Tensor) -> torch.Tensor:
    """True means "blocked" in some code, and "seen" in other."""
    return flags if 2 * int((wanted == flags).sum()) >= wanted.numel() else ~flags
