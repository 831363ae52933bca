"""Arrays that come with a pair: its mask, its tolerances for each element, and its baseline."""

import functools
import math

from syclops._arrays.axes import Shape, broadcasts_to
from syclops._arrays.dtypes import BOOL, DType
from syclops._arrays.operands import Operand, take
from syclops._backend.memory import item
from syclops.casts.function import cast
from syclops.comparison.pairing.masks import mask_fits
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.pairing.sides import Check, Intake, Side
from syclops.comparison.rules.options import Options
from syclops.comparison.rules.tolerance import is_array
from syclops.extrema import functions as extrema
from syclops.typing import DeviceChoice


class Attacher:
    """Checks each array once, however many pairs it comes with."""

    def __init__(self, intake: Intake, device: DeviceChoice):
        self._intake = intake
        self._device = device
        # By option and id. The value is held too, so that its id is not given to another.
        self._taken: dict[tuple[str, int], tuple[object, Side]] = {}

    def attach(self, pair: Pair, options: Options, baseline: Side | None) -> Pair:
        """Anything of a shape that does not suit the pair raises ValueError."""
        if pair.shape_flaw():
            return pair
        shape = pair.shape
        mask = None if options.mask is None else _fitted_mask(self.mask(options.mask), shape)
        rtol = self.tolerance("rtol", options.rtol, shape, pair.is_complex)
        atol = self.tolerance("atol", options.atol, shape, pair.is_complex)
        if baseline is not None and baseline.is_complex != pair.is_complex:
            if baseline.is_complex:
                raise ValueError("the baseline is complex, but actual and expected are real")
            baseline = baseline.as_complex()
        if baseline is not None and baseline.shape != shape:
            raise ValueError(
                f"the baseline has shape {baseline.shape}, but actual has shape {shape}"
            )
        sides = pair.sides._replace(mask=mask, rtol=rtol, atol=atol, baseline=baseline)
        return Pair(sides, pair.device)

    def mask(self, value: object) -> Side:
        return self._take_once("mask", value, _check_mask, BOOL)

    def tolerance(self, name: str, value: object, shape: Shape, is_complex: bool) -> Side | None:
        """None unless it is an array. Both parts of a complex number get the same tolerance."""
        if not is_array(value):
            return None
        side = self._take_once(name, value, functools.partial(_check_tolerances, name), None)
        target = shape[:-1] if is_complex else shape
        if not broadcasts_to(side.shape, target):
            raise ValueError(f"{name} has shape {side.shape}, which does not broadcast to {target}")
        return side.with_new_axes(
            before=len(target) - len(side.shape), after=1 if is_complex else 0
        )

    def _take_once(self, option: str, value: object, check: Check, dtype: DType | None) -> Side:
        key = option, id(value)
        if key not in self._taken:
            self._taken[key] = value, self._intake.checked_side(value, check, dtype, self._device)
        _, side = self._taken[key]
        return side


def _fitted_mask(mask: Side, shape: Shape) -> Side:
    if not mask_fits(mask.shape, shape):
        raise ValueError(
            f"the mask has shape {mask.shape}, which does not lead that of actual, {shape}"
        )
    return mask.with_new_axes(before=0, after=len(shape) - len(mask.shape))


def _check_mask(values: Operand, device: DeviceChoice) -> Operand:
    if values.dtype.is_float and values.size:
        raise TypeError(f"a mask must be bool, or integers that are 0 and 1, not {values.dtype}")
    if values.dtype is BOOL:
        return values
    try:
        return take(cast(values.array, "bool", device=device))
    except OverflowError as error:
        first_bad_value, _, _advice = str(error).partition(";")
        raise ValueError(f"a mask may only hold 0 and 1: {first_bad_value}") from None


def _check_tolerances(name: str, values: Operand, device: DeviceChoice) -> Operand:
    if not values.size:
        return values
    for extreme in (extrema.min, extrema.max):
        value = item(take(extreme(values, device=device)), ())  # type: ignore[arg-type]
        if not 0 <= value < math.inf:
            raise ValueError(f"{name} must be finite and not negative, but holds {value}")
    return values
