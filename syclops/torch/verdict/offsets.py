"""Values that vary little about a large offset, such as 1013 ± 2.

Errors are measured against the size of the values, so a few roundings may be all of the signal.
The offset may be that of the whole tensor, or each channel may have its own.
"""

from collections.abc import Iterator
from typing import NamedTuple

import torch

from syclops._arrays.dtypes import DType
from syclops.comparison.rules.baseline import BLINDING_ERROR, NOTABLE_ERROR
from syclops.torch.replay.reference_run import Check

# If values vary by less than this share of their mean, a few roundings of float16 are notable.
_SMALL_VARIATION = 2**-4
# Below this share they are a constant, with the noise of float32.
_NO_VARIATION = 2**-16
_FEWEST_IN_A_CHANNEL = 8
_FEW_CHANNELS = 16
# Among hundreds of channels, real models have a few that are all but constant.
_TELLING_SHARE = 1 / 16
# Gates, probabilities and cosines may settle anywhere up to 1, and that is no cause for doubt.
_LARGEST_SATURATION = 1.5
_USUAL_ROUNDING = 0.43  # roundoffs, as a root mean square
# Values that vary by fewer roundoffs go in steps, which correct code may take at other places.
_RESOLVED_VARIATION = 1.5
_NOTABLE_SLOPE = 0.3
_CLEARLY = 4  # times as much as noise, or as the baseline


class _Channels(NamedTuple):
    """One way to divide a tensor into channels. The whole of it may be the only one."""

    axes: list[int]  # that each runs along
    offsets: torch.Tensor  # the size of each one's mean
    spreads: torch.Tensor

    def vary_by_less_than(self, share: float) -> torch.Tensor:
        return (_NO_VARIATION * self.offsets < self.spreads) & (self.spreads < share * self.offsets)


def loses_its_variation(check: Check) -> bool:
    """A rounded scale or offset hardly changes how the values vary about their mean."""
    if not (pair := check.real_pair()):
        return False
    actual, expected = pair
    for channels in _channels_of(expected):
        has_offset = channels.vary_by_less_than(_SMALL_VARIATION)
        if not has_offset.any():
            continue
        is_lost = (actual - expected).std(channels.axes) > NOTABLE_ERROR * channels.spreads
        if int((has_offset & is_lost).sum()) >= _TELLING_SHARE * has_offset.numel():
            return True
    return False


def varies_otherwise(check: Check, dtype: torch.dtype) -> bool:
    """Whether the port does not rise and fall with the reference, though a baseline in `dtype`
    does. Roundings average out over many values, so this shows even among them."""
    if dtype.itemsize >= 4 or not (triple := check.real_triple()):
        return False
    actual, expected, baseline = triple
    for channels in _channels_of(expected):
        has_offset = channels.vary_by_less_than(_SMALL_VARIATION)
        if not has_offset.any():
            continue
        roundoffs = torch.finfo(dtype).eps / 2 * channels.offsets
        slopes, by_chance = _slopes(actual, expected, channels, roundoffs)
        baseline_slopes, _ = _slopes(baseline.to(dtype), expected, channels, roundoffs)
        least = (_CLEARLY * by_chance).clamp(min=_NOTABLE_SLOPE)
        is_resolved = channels.spreads > _RESOLVED_VARIATION * roundoffs
        strays = (slopes - 1).abs() > least.maximum(_CLEARLY * (baseline_slopes - 1).abs())
        runs_against_it = slopes < -least  # which no rounding can cause
        if (has_offset & strays & (is_resolved | runs_against_it)).any():
            return True
    return False


def is_blurred(check: Check, dtype: DType) -> bool:
    """Whether rounding to that dtype alone costs much of how the values vary."""
    share = _USUAL_ROUNDING * 2.0**-dtype.digits / BLINDING_ERROR
    if not (isinstance(check.expected, torch.Tensor) and dtype.is_float and share > _NO_VARIATION):
        return False
    for channels in _channels_of(check.expected):
        are_blurred = channels.vary_by_less_than(share) & (channels.offsets > _LARGEST_SATURATION)
        count = are_blurred.numel()
        if int(are_blurred.sum()) > (0 if count <= _FEW_CHANNELS else count / 2):
            return True
    return False


def _channels_of(values: torch.Tensor) -> Iterator[_Channels]:
    """The whole; then those along the last axis, and along the second as in pictures."""
    if not values.is_floating_point() or values.numel() < 2:
        return
    every_axis = list(range(values.ndim))
    ways = [every_axis]
    for axis in {1, values.ndim - 1} if values.ndim > 1 else ():
        if values.numel() >= _FEWEST_IN_A_CHANNEL * values.shape[axis]:
            ways.append([each for each in every_axis if each != axis])
    values = values.double()
    squares = values.square()  # this is several times as quick as `std`, and float64 has the digits
    for axes in ways:
        means = values.mean(axes)
        yield _Channels(axes, means.abs(), (squares.mean(axes) - means.square()).sqrt())


def _slopes(
    values: torch.Tensor, expected: torch.Tensor, channels: _Channels, least_noise: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """Of the straight lines that best fit values against expected, with their standard errors."""
    axes = channels.axes
    signal, response = (
        each - each.mean(axes, keepdim=True) for each in (expected, values.double())
    )
    energy = signal.square().sum(axes, keepdim=True)
    slopes = (response * signal).sum(axes, keepdim=True) / energy
    noise = (response - slopes * signal).std(axes).maximum(least_noise)
    return slopes.squeeze(axes), noise / energy.squeeze(axes).sqrt()
