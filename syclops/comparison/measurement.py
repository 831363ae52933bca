"""All that was measured of one pair. Every figure is worked out from this."""

from collections.abc import Mapping
from fractions import Fraction
from typing import NamedTuple

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType
from syclops._arrays.rounding import Number
from syclops.comparison.local_tally import LocalErrors
from syclops.comparison.tally import RowTally, Tally


class Quantile(NamedTuple):
    is_relative: bool
    level: float


class Measurement(NamedTuple):
    shape: Shape | None = None  # None if no values could be compared
    dtypes: tuple[DType, ...] = ()  # of actual and expected, if both are arrays
    tally: Tally = Tally()
    rows: RowTally = RowTally()
    local: LocalErrors | None = None
    quantiles: Mapping[Quantile, Fraction] = {}  # each rounded up to 24 bits
    is_masked: bool = False
    is_shapeless: bool = False  # whether neither side says how long a row is
    # Of expected. These are looked for only where they could blind a limit.
    has_a_block_of_fills: bool = False
    holds_probabilities: bool = False
    data_range: Number | None = None  # the peak for PSNR, if the user gave one
