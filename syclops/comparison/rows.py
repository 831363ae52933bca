"""Figures of the rows along an axis: cosines, top choices and KL. Their tallies merge."""

import functools
import operator
from collections import Counter
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._accumulators.simple import NOWHERE
from syclops._arrays.axes import Shape, boxes, reduced_shape, unravel
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand
from syclops._arrays.rounding import Number, decode
from syclops._backend import memory
from syclops._backend.devices import select_device
from syclops._kernel.declarations import NO_PARAMETERS, Operation, widest_real
from syclops._skeletons.reduce import merge_states, reduce_to_states
from syclops._skeletons.work import Work
from syclops.comparison import row_operations
from syclops.comparison.criteria import top_count
from syclops.comparison.pairs import Pair, Piece
from syclops.extrema.functions import argmax, argmin
from syclops.sums.exact_sum import ExactSum

LISTED_ROWS = 5
_MOST_ROWS = 1 << 12  # at a time, since each has a State of some kilobytes
States = NDArray[np.int64]
Declare = Callable[[DType, DType, DType], Operation]


class Extreme(NamedTuple):
    """Lower is worse, and of equals the first."""

    badness: float
    row: Shape


class Choice(NamedTuple):
    """A row whose top choice differs, with `expected`'s values at the two places."""

    row: Shape
    actual: int
    expected: int
    value_of_actual: Number
    value_of_expected: Number


class RowTally(NamedTuple):
    lowest_cosine: Extreme | None = None
    rows: int = 0  # that have a logit
    ranks: tuple[tuple[int, int], ...] = ()  # how many rows have so many values above their choice
    choices: tuple[Choice, ...] = ()
    largest_kl: Extreme | None = None  # negated
    total_kl: Fraction = Fraction(0)  # of the rows in which it is finite

    def merge(self, other: "RowTally") -> "RowTally":
        return RowTally(
            min(filter(None, (self.lowest_cosine, other.lowest_cosine)), default=None),
            self.rows + other.rows,
            tuple((Counter(dict(self.ranks)) + Counter(dict(other.ranks))).items()),
            tuple(sorted(self.choices + other.choices)[:LISTED_ROWS]),
            min(filter(None, (self.largest_kl, other.largest_kl)), default=None),
            self.total_kl + other.total_kl,
        )


def tally_rows(pair: Pair, axis: int, figures: Collection[str]) -> RowTally:
    shape = pair.actual.shape
    if 0 in shape:
        return RowTally()
    if (whole := pair.in_whole_rows(axis)) is not None:
        return whole.fold(functools.partial(_tally_piece, axis, tuple(figures)), RowTally.merge)
    # Each row is then several pieces, whose States merge.
    tallies = (
        _Rows(pair.window(box).fold, box, axis, pair.dtypes, pair.choice).tally(figures)
        for box in _row_boxes(shape, axis, 1)
    )
    return functools.reduce(RowTally.merge, tallies)


def _row_boxes(shape: Shape, axis: int, most: int) -> Any:
    for box in boxes(reduced_shape(shape, (axis,), keepdims=True), most):
        yield tuple([slice(0, shape[axis]) if a == axis else run for a, run in enumerate(box)])


def _tally_piece(axis: int, figures: Collection[str], piece: Piece) -> RowTally:
    x, y, tally = piece.views["x"], piece.views["y"], RowTally()
    for box in _row_boxes(x.shape, axis, _MOST_ROWS):
        part = piece.part(box)
        where = tuple(
            [slice(start, start + n) for start, n in zip(part.origin, part.views["x"].shape)]
        )
        fold = functools.partial(_fold_one, part)
        tally = tally.merge(
            _Rows(fold, where, axis, (x.dtype, y.dtype), piece.device).tally(figures)
        )
    return tally


def _fold_one(piece: Piece, measure: Callable[[Piece], Any], merge: Any) -> Any:
    return measure(piece)


class _Rows(NamedTuple):
    """Some whole rows, which lie in `box`. `fold` measures their pieces, and merges."""

    fold: Callable[..., Any]
    box: tuple[slice, ...]
    axis: int
    dtypes: tuple[DType, DType]
    device: Any

    def tally(self, figures: Collection[str]) -> RowTally:
        tally = RowTally()
        if "min_row_cosine" in figures:
            cosines = self._finished(row_operations.cosines, {})
            tally = tally._replace(lowest_cosine=self._extreme(argmin, cosines, 1))
        wants_ranks, wants_kl = any(map(top_count, figures)), {"mean_kl", "max_kl"} & {*figures}
        if not (wants_ranks or wants_kl):
            return tally
        states = self._states(row_operations.tops, {})
        tops = states.view(row_operations.tops(*self.dtypes, self.dtypes[0]).state.dtype)[..., 0]
        actual, expected, (x, y) = tops["actual"], tops["expected"], self.dtypes
        present = actual["position"] != NOWHERE
        tally = tally._replace(rows=int(np.count_nonzero(present)))
        if wants_ranks:
            above = self._states(row_operations.ranks, {"chosen": _values(actual["other"], y)})[
                ..., 0
            ]
            choices = [
                self._choice(tops, at) for at in np.flatnonzero(above)[:LISTED_ROWS].tolist()
            ]
            tally = tally._replace(
                ranks=tuple(Counter(above[present].tolist()).items()), choices=tuple(choices)
            )
        if wants_kl:
            peaks = {"x_top": _values(actual["own"], x), "y_top": _values(expected["own"], y)}
            kl = self._finished(row_operations.divergences, peaks)
            total = ExactSum().add(kl, where=present, device=self.device).finite_total()
            tally = tally._replace(largest_kl=self._extreme(argmax, kl, -1), total_kl=total)
        return tally

    def _states(self, declare: Declare, per_row: dict[str, Operand]) -> States:
        measure = functools.partial(_row_states, declare, per_row, self.axis)
        states: States = self.fold(measure, functools.partial(self._merge_two, declare, per_row))
        return states

    def _finished(self, declare: Declare, per_row: dict[str, Operand]) -> NDArray[np.float64]:
        return _merged(
            declare, per_row, self.dtypes, self.device, [self._states(declare, per_row)], keep=False
        )

    @property
    def _merge_two(self) -> Callable[..., States]:
        return functools.partial(_merge_two, self.dtypes, self.device)

    def _extreme(self, locate: Any, values: NDArray[np.float64], sign: int) -> Extreme | None:
        try:
            at = int(locate(values, skip_nan=True, device=self.device))
        except ValueError:  # the mask leaves no row
            return None
        return Extreme(sign * float(values.flat[at]), self._row(at))

    def _row(self, at: int) -> Shape:
        kept = [run for axis, run in enumerate(self.box) if axis != self.axis]
        index = unravel(at, tuple([run.stop - run.start for run in kept]))
        return tuple(map(operator.add, index, [run.start for run in kept]))

    def _choice(self, tops: Any, at: int) -> Choice:
        actual, expected = tops.flat[at]["actual"], tops.flat[at]["expected"]
        values = (decode(int(bits), self.dtypes[1]) for bits in (actual["other"], expected["own"]))
        return Choice(self._row(at), int(actual["position"]), int(expected["position"]), *values)


def _values(words: NDArray[np.uint64], dtype: DType) -> Operand:
    return Operand(np.asarray(words).astype(f"u{dtype.size}").view(dtype.numpy), dtype, False)


def _work(
    declare: Declare, dtypes: tuple[DType, DType], real: DType, first_position: int = 0
) -> Work:
    operation = declare(*dtypes, real)
    if operation.parameters is NO_PARAMETERS:
        return Work(operation)
    return Work(operation, operation.parameters.pack(first_position=first_position))


def _row_states(declare: Declare, per_row: dict[str, Operand], axis: int, piece: Piece) -> States:
    views = piece.only("x", "y", "where")
    x, y = views["x"], views["y"]
    for name, operand in per_row.items():
        column = operand._replace(array=np.expand_dims(operand.array, axis))
        views[name] = memory.place(piece.device, column).broadcast_to(x.shape)
    work = _work(declare, (x.dtype, y.dtype), piece.real, piece.origin[axis])
    return memory.fetch(piece.device, reduce_to_states(piece.device, work, views, (axis,)))


def _merge_two(
    dtypes: tuple[DType, DType],
    choice: Any,
    declare: Declare,
    per_row: dict[str, Operand],
    *states: States,
) -> States:
    return _merged(declare, per_row, dtypes, choice, states, keep=True)


def _merged(
    declare: Declare,
    per_row: dict[str, Operand],
    dtypes: tuple[DType, DType],
    choice: Any,
    states: Any,
    *,
    keep: bool,
) -> NDArray[Any]:
    device = select_device(choice)
    operands = dict(zip("xy", dtypes)) | {name: operand.dtype for name, operand in per_row.items()}
    work = _work(declare, dtypes, widest_real(device.has_float64))
    return merge_states(device, work, operands, np.stack(states), keep=keep)
