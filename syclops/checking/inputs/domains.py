"""Which values a function is given, and whether the faults of all plain code are excused."""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.rounding import Number
from syclops.checking.inputs.samples import edge_values, key_values


class Domain(NamedTuple):
    is_usual: bool
    limits: tuple[Number, Number] | None = None
    has_negative_zero: bool = True

    @classmethod
    def parse(cls, domain: Any) -> "Domain":
        if isinstance(domain, str) and domain in ("usual", "all"):
            return cls(is_usual=domain == "usual")
        is_pair = isinstance(domain, tuple | list) and len(domain) == 2
        if not (is_pair and all(isinstance(end, numbers.Real) for end in domain)):
            raise ValueError(f"domain must be 'usual', 'all' or (low, high), not {domain!r}")
        low, high = (int(e) if isinstance(e, numbers.Integral) else float(e) for e in domain)
        if not low <= high:
            raise ValueError(f"domain must have low <= high, not {domain!r}")
        return cls(is_usual=True, limits=(low, high))

    def within(self, low: Number, high: Number) -> "Domain":
        own_low, own_high = self.limits or (low, high)
        return self._replace(limits=(max(low, own_low), min(high, own_high)))

    def ends(self, dtype: DType) -> NDArray[Any]:
        """The dtype's least and greatest finite values in the domain."""
        low, high = self.limits or (dtype.lowest, dtype.highest)
        low, high = max(low, dtype.lowest), min(high, dtype.highest)
        if low <= high and dtype.is_float:
            ends = np.array([float(low), float(high)]).astype(dtype.numpy)
            is_outside = [float(ends[0]) < low, float(ends[1]) > high]
            inwards = np.array([dtype.highest, dtype.lowest], float).astype(dtype.numpy)
            ends = np.where(is_outside, np.nextafter(ends, inwards), ends)
            if ends[0] <= ends[1]:
                return ends
        elif low <= high and math.ceil(low) <= math.floor(high):
            return np.array([math.ceil(low), math.floor(high)], dtype.numpy)
        raise ValueError(f"{dtype} has no finite value in the domain {self.limits}")

    def holds(self, values: NDArray[Any]) -> NDArray[np.bool_]:
        is_held = np.ones(values.shape, bool)
        if not self.has_negative_zero:
            is_held &= (values != 0) | ~np.signbit(values)
        if self.limits is None:
            return is_held
        low, high = self.ends(dtype_of(values.dtype))
        above = (values >= low) | (self.limits[0] == -math.inf)
        below = (values <= high) | (self.limits[1] == math.inf)
        return np.asarray(is_held & above & below & ~np.isnan(values))

    def edges(self, dtype: DType, *, few: bool = False) -> NDArray[Any]:
        edges = key_values(dtype.name) if few else edge_values(dtype.name)
        edges = edges[self.holds(edges)]
        return edges if self.limits is None else np.concatenate([edges, self.ends(dtype)])

    def fit(self, values: NDArray[Any], random: np.random.Generator) -> NDArray[Any]:
        """With those outside the domain mirrored if that brings them in, and else drawn anew."""
        if self.holds(values).all():
            return values
        dtype = dtype_of(values.dtype)
        if dtype.is_signed:
            values = np.where(self.holds(values), values, -values)
        ends = self.ends(dtype)
        low, high = map(float, ends)
        if random.random() < 0.5 or high - low > _WIDEST_SPREAD:
            nearest_zero = min(max(low, 0), high)
            reach = max(4 if dtype.is_float else 100, abs(nearest_zero))
            low, high = max(low, nearest_zero - reach), min(high, nearest_zero + reach)
        if dtype.is_float and not self.holds(values).any() and random.random() < 0.5:
            # Values that are all close together make a careless variance cancel.
            centre = random.uniform(low, high)
            low, high = sorted((centre, centre * (1 - 2**-10)))
        spread = in_dtype(random.uniform(low, high, values.shape), dtype)
        spread = np.where(self.holds(spread), spread, ends[0])
        return np.where(self.holds(values), values, spread)


# Values that are spread evenly over a wider range would all be huge.
_WIDEST_SPREAD = 1e6


def in_dtype(values: NDArray[Any], dtype: DType) -> NDArray[Any]:
    """The nearest finite values of a dtype. An unsigned one takes their sizes."""
    highest = float(dtype.highest)
    if highest > dtype.highest:  # a 64-bit integer
        highest = math.nextafter(highest, 0)
    if not dtype.is_float:
        values = np.rint(values if dtype.is_signed else np.abs(values))
    return np.asarray(np.clip(values, float(dtype.lowest), highest)).astype(dtype.numpy)
