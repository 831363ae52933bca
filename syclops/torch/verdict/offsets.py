"""Values that vary little about a large offset, such as 1013 ± 2.

Errors are measured against the size of the values, so a few roundings may be all of the signal.
The offset may be that of the whole tensor, or each channel may have its own.
"""

from collections.abc import Iterator

import torch

from syclops._arrays.dtypes import DType
from syclops.comparison.rules.baseline import BLINDING_ERROR, NOTABLE_ERROR
from syclops.torch.replay.reference_run import Check

# If values vary by less than this share of their mean, a few roundings of float16 are notable.
_SMALL_VARIATION = 2**-4
# Below this share they are a constant, with the noise of float32.
_NO_VARIATION = 2**-16
_FEWEST_IN_A_CHANNEL = 8
# Among hundreds of channels, real models have a few that are all but constant.
_TELLING_SHARE = 1 / 16
_FEW_CHANNELS = 16
_NOTABLE_SLOPE = 0.2
_CLEARLY = 4  # times as much as noise, or as the baseline
_USUAL_ROUNDING = 0.43  # roundoffs, as a root mean square


def loses_its_variation(check: Check) -> bool:
    """A rounded scale or offset hardly changes how the values vary about their mean."""
    actual, expected = check.actual, check.expected
    if not (isinstance(actual, torch.Tensor) and isinstance(expected, torch.Tensor)):
        return False
    if actual.shape != expected.shape:
        return False
    for axes, spread, has_offset in _offsets(expected, _SMALL_VARIATION):
        is_lost = (actual - expected).std(axes) > NOTABLE_ERROR * spread
        if _are_enough(has_offset & is_lost):
            return True
    return False


def varies_otherwise(check: Check, dtype: torch.dtype) -> bool:
    """Whether the port does not rise and fall with the reference, though a baseline in `dtype`
    does. Roundings average out over many values, so this shows even below them."""
    if dtype.itemsize >= 4:
        return False
    actual, expected, baseline = check.actual, check.expected, check.baseline
    if not (isinstance(actual, torch.Tensor) and isinstance(expected, torch.Tensor)):
        return False
    if (
        not isinstance(baseline, torch.Tensor)
        or not actual.shape == expected.shape == baseline.shape
    ):
        return False
    for axes, _, has_offset in _offsets(expected, _SMALL_VARIATION):
        strays, by_chance = _error_of_slope(actual, expected, axes)
        baseline_strays, _ = _error_of_slope(baseline.to(dtype), expected, axes)
        is_clear = (strays > by_chance) & (strays > _CLEARLY * baseline_strays)
        if _are_enough(has_offset & is_clear & (strays > _NOTABLE_SLOPE)):
            return True
    return False


def _error_of_slope(
    values: torch.Tensor, expected: torch.Tensor, axes: list[int]
) -> tuple[torch.Tensor, torch.Tensor]:
    """How far from 1 the slope of values against expected is, and how far noise could put it."""
    signal, error = (each - each.mean(axes, keepdim=True) for each in (expected, values - expected))
    energy = signal.square().sum(axes, keepdim=True)
    slope = (error * signal).sum(axes, keepdim=True) / energy
    noise = (error - slope * signal).std(axes, keepdim=True) / energy.sqrt()
    return slope.abs().squeeze(axes), _CLEARLY * noise.squeeze(axes)


def is_blurred(check: Check, dtype: DType) -> bool:
    """Whether rounding to that dtype alone costs much of how the values vary."""
    if not (isinstance(check.expected, torch.Tensor) and dtype.is_float):
        return False
    share = _USUAL_ROUNDING * 2.0**-dtype.digits / BLINDING_ERROR
    # Among many channels a good part may be all but constant, as in RoPE's cosines.
    return share > _NO_VARIATION and any(
        has_offset.numel() <= _FEW_CHANNELS or 2 * int(has_offset.sum()) > has_offset.numel()
        for _, _, has_offset in _offsets(check.expected, share)
    )


def _offsets(
    values: torch.Tensor, share: float
) -> Iterator[tuple[list[int], torch.Tensor, torch.Tensor]]:
    """For each way to see channels in which enough vary by less than that share of their mean:
    the axes that they run along, their spreads, and which ones do."""
    if not values.is_floating_point() or values.numel() < 2:
        return
    every_axis = list(range(values.ndim))
    ways = [every_axis]
    # Channels lie along the last axis, or along the second as in pictures.
    for axis in {1, values.ndim - 1} if values.ndim > 1 else ():
        if values.numel() >= _FEWEST_IN_A_CHANNEL * values.shape[axis]:
            ways.append([each for each in every_axis if each != axis])
    values = values.double()
    squares = values.square()  # this is several times as quick as `std`, and float64 has the digits
    for axes in ways:
        mean = values.mean(axes)
        spread = (squares.mean(axes) - mean.square()).sqrt()
        has_offset = (_NO_VARIATION * mean.abs() < spread) & (spread < share * mean.abs())
        if _are_enough(has_offset):
            yield axes, spread, has_offset


def _are_enough(channels: torch.Tensor) -> bool:
    return int(channels.sum()) >= _TELLING_SHARE * channels.numel()
