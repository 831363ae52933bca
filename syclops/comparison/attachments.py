"""Arrays that come with a pair: its mask, its tolerances for each element, and its baseline."""

import math
from collections.abc import Mapping
from typing import Any

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BOOL
from syclops._arrays.operands import Operand, take
from syclops._backend.memory import item
from syclops.casts.function import cast
from syclops.comparison.pairs import Pair, Side
from syclops.comparison.tolerance import is_array
from syclops.extrema import functions as extrema

_TOLERANCES = {"rtol": "rtols", "atol": "atols"}  # the option, and the kernels' operand


class Attacher:
    """Takes each array in once, however many pairs it comes with."""

    def __init__(self, kind: type[Pair], device: Any):
        self._kind, self._device = kind, device
        self._taken: dict[tuple[str, int], tuple[Any, Operand]] = {}

    def mask(self, value: Any) -> Operand:
        return self._take("mask", value)

    def attach(self, pair: Pair, options: Mapping[str, Any], baseline: Side | None = None) -> Pair:
        """Anything of a shape that does not suit the pair raises ValueError."""
        shape, sides = pair.actual.shape, dict[str, Side]()
        if pair.shape_problem():
            return pair
        if options.get("mask") is not None:
            mask = self.mask(options["mask"])
            if not fits(mask.shape, shape):
                raise ValueError(
                    f"the mask has shape {mask.shape}, which does not lead that of actual, {shape}"
                )
            sides["where"] = _with_axes(mask, 0, len(shape) - len(mask.shape))
        sides |= self.tolerances(options, shape, pair.is_complex)
        if baseline is not None:
            if baseline.shape != shape:
                raise ValueError(
                    f"the baseline has shape {baseline.shape}, but actual has shape {shape}"
                )
            sides["baseline"] = baseline
        return pair.with_sides(sides) if sides else pair

    def tolerances(
        self, options: Mapping[str, Any], shape: Shape, is_complex: bool
    ) -> dict[str, Operand]:
        sides, own = {}, shape[:-1] if is_complex else shape
        for name, operand_name in _TOLERANCES.items():
            if is_array(options.get(name)):
                values = self._take(name, options[name])
                if not fits(values.shape[::-1], own[::-1]):
                    raise ValueError(
                        f"{name} has shape {values.shape}, which does not broadcast to {own}"
                    )
                sides[operand_name] = _with_axes(values, len(own) - len(values.shape), is_complex)
        return sides

    def _take(self, name: str, value: Any) -> Operand:
        if (name, id(value)) not in self._taken:
            check, dtype = (_as_mask, BOOL) if name == "mask" else (_Allowances(name), None)
            self._taken[name, id(value)] = (
                value,
                self._kind.take_checked(value, check, dtype, self._device),
            )
        return self._taken[name, id(value)][1]


def fits(mask: Shape, shape: Shape) -> bool:
    return len(mask) <= len(shape) and all(own in (1, extent) for own, extent in zip(mask, shape))


def _with_axes(operand: Operand, before: int, after: int) -> Operand:
    return operand._replace(array=operand.array[(*[None] * before, ..., *[None] * after)])


def _as_mask(values: Operand, device: Any) -> Any:
    if values.dtype.is_float and values.size:
        raise TypeError(f"a mask must be bool, or integers that are 0 and 1, not {values.dtype}")
    if values.dtype is BOOL:
        return values
    try:
        return cast(values.array, "bool", device=device)
    except OverflowError as error:
        raise ValueError(f"a mask may only hold 0 and 1: {str(error).partition(';')[0]}") from None


class _Allowances:
    def __init__(self, name: str):
        self._name = name

    def __call__(self, values: Operand, device: Any) -> Operand:
        for extreme in (extrema.min, extrema.max) if values.size else ():
            value = item(take(extreme(values, device=device)), ())  # type: ignore[arg-type]
            if not 0 <= value < math.inf:
                raise ValueError(f"{self._name} must be finite and not negative, but holds {value}")
        return values
