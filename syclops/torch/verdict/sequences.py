"""Whether a model takes a second sequence, whose real tokens the mask of the first would hide."""

import torch

from syclops.torch.models import Inputs
from syclops.torch.state import has_same_bits, is_ordinary, tensors_within


def fits_two_sequences(mask: torch.Tensor, inputs: Inputs) -> bool:
    sequences = [each for each in tensors_within(inputs) if _is_a_sequence(each, mask)]
    return any(not has_same_bits(sequences[0].cpu(), other.cpu()) for other in sequences[1:])


def _is_a_sequence(tensor: torch.Tensor, mask: torch.Tensor) -> bool:
    """It has features or ids for each token. Positions, segments and masks never fall."""
    if not (is_ordinary(tensor) and mask.ndim and tensor.shape[: mask.ndim] == mask.shape):
        return False
    if tensor.ndim > mask.ndim:
        return tensor.is_floating_point()
    values = tensor.cpu().double()
    falls = (values.diff() < 0) & mask[..., 1:] & mask[..., :-1]
    return bool(falls.any())
