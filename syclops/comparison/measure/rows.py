"""Figures of the rows along an axis: cosines, top choices and KL."""

import functools
import operator
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._accumulators.simple import NOWHERE
from syclops._arrays.axes import Box, Shape, box_origin, box_shape, boxes, reduced_shape, unravel
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand
from syclops._arrays.rounding import decode
from syclops._backend import memory
from syclops._backend.devices import select_device
from syclops._kernel.declarations import NO_PARAMETERS, widest_real
from syclops._skeletons.reduce import merge_states, reduce_to_states
from syclops._skeletons.work import Work
from syclops.comparison.measure import row_operations
from syclops.comparison.measure.pieces import Cut, Fold, Piece, piece_size
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.rules.figures import Needs
from syclops.comparison.tally import LISTED_ROWS, Choice, RowTally, RowValue
from syclops.extrema.functions import argmax, argmin
from syclops.sums.exact_sum import ExactSum
from syclops.typing import DeviceChoice

_MOST_ROWS = 1 << 12  # at a time, since each has a State of some kilobytes
States = NDArray[np.int64]  # one for each row, with its words along the last axis
FoldStates = Callable[[Callable[[Piece], States], Callable[[States, States], States]], States]


def tally_rows(pair: Pair, fold: Fold, axis: int, needs: set[Needs]) -> RowTally:
    if not pair.size:
        return RowTally()
    if pair.shape[axis] <= piece_size(pair):
        measure = functools.partial(_tally_whole_rows, axis, needs)
        return fold(pair, measure, RowTally.merge, Cut(whole_axes=(axis,)))
    # Each row is then several pieces, whose States merge.
    tally = RowTally()
    for box in _boxes_of_rows(pair.shape, axis, most_rows=1):
        fold_row = functools.partial(fold, pair, cut=Cut(window=box))
        rows = _Rows(fold_row, box_origin(box), box_shape(box), axis, pair.dtypes, pair.device)
        tally = tally.merge(rows.tally(needs))
    return tally


def _tally_whole_rows(axis: int, needs: set[Needs], piece: Piece) -> RowTally:
    tally = RowTally()
    for box in _boxes_of_rows(piece.shape, axis, _MOST_ROWS):
        part = piece.part(box)
        fold_part = functools.partial(_fold_one_piece, part)
        rows = _Rows(fold_part, part.origin, part.shape, axis, part.dtypes, part.device)
        tally = tally.merge(rows.tally(needs))
    return tally


def _boxes_of_rows(shape: Shape, axis: int, most_rows: int) -> Iterator[Box]:
    for box in boxes(reduced_shape(shape, (axis,), keepdims=True), most_rows):
        yield (*box[:axis], slice(0, shape[axis]), *box[axis + 1 :])


def _fold_one_piece(
    piece: Piece, measure: Callable[[Piece], States], merge: Callable[[States, States], States]
) -> States:
    return measure(piece)


class _Pass(NamedTuple):
    """One kernel's pass along the rows. `per_row` has its operands of one value for each row."""

    declare: row_operations.Declare
    per_row: dict[str, Operand]
    axis: int
    dtypes: tuple[DType, DType]
    device: DeviceChoice

    def measure(self, piece: Piece) -> States:
        views = piece.operands()
        for name, operand in self.per_row.items():
            column = operand._replace(array=np.expand_dims(operand.array, self.axis))
            views[name] = memory.place(piece.device, column).broadcast_to(piece.shape)
        work = self._work(piece.real, first_position=piece.origin[self.axis])
        return memory.fetch(piece.device, reduce_to_states(piece.device, work, views, (self.axis,)))

    def merge(self, first: States, second: States) -> States:
        return self._merge(np.stack([first, second]), keep=True)

    def finish(self, states: States) -> NDArray[np.float64]:
        return self._merge(states[None], keep=False)

    def _merge(self, states: States, *, keep: bool) -> NDArray[Any]:
        device = select_device(self.device)
        dtypes = {"x": self.dtypes[0], "y": self.dtypes[1]}
        dtypes |= {name: operand.dtype for name, operand in self.per_row.items()}
        work = self._work(widest_real(device.has_float64), first_position=0)
        return merge_states(device, work, dtypes, states, keep=keep)

    def _work(self, real: DType, first_position: int) -> Work:
        operation = self.declare(*self.dtypes, real)
        if operation.parameters is NO_PARAMETERS:
            return Work(operation)
        return Work(operation, operation.parameters.pack(first_position=first_position))


class _Rows(NamedTuple):
    """Some whole rows: a box of `shape` at `origin`. `fold` goes over their pieces."""

    fold: FoldStates
    origin: Shape
    shape: Shape
    axis: int
    dtypes: tuple[DType, DType]
    device: DeviceChoice

    def tally(self, needs: set[Needs]) -> RowTally:
        tally = RowTally()
        if Needs.ROW_COSINES in needs:
            cosines = self._results(row_operations.cosines)
            tally = tally._replace(lowest_cosine=self._extreme(cosines, is_largest=False))
        if needs & {Needs.ROW_RANKS, Needs.ROW_DIVERGENCES}:
            # For each side and row: where its top is, its own value there, and the other side's.
            tops = self._states(row_operations.tops).view(row_operations.TOPS.dtype)[..., 0]
            has_logit = tops["actual"]["position"] != NOWHERE
            tally = tally._replace(rows=int(np.count_nonzero(has_logit)))
            if Needs.ROW_RANKS in needs:
                tally = tally.merge(self._ranks(tops, has_logit))
            if Needs.ROW_DIVERGENCES in needs:
                tally = tally.merge(self._divergences(tops, has_logit))
        return tally

    def _ranks(self, tops: NDArray[np.void], has_logit: NDArray[np.bool_]) -> RowTally:
        chosen = _from_bits(tops["actual"]["other"], self.dtypes[1])
        values_above = self._states(row_operations.ranks, chosen=chosen)[..., 0]
        differing = np.flatnonzero(values_above)[:LISTED_ROWS].tolist()
        return RowTally(
            ranks=Counter(values_above[has_logit].tolist()),
            choices=tuple([self._choice(tops.flat[number], number) for number in differing]),
        )

    def _choice(self, top: np.void, number: int) -> Choice:
        return Choice(
            row=self._index_of_row(number),
            actual=int(top["actual"]["position"]),
            expected=int(top["expected"]["position"]),
            value_of_actual=decode(int(top["actual"]["other"]), self.dtypes[1]),
            value_of_expected=decode(int(top["expected"]["own"]), self.dtypes[1]),
        )

    def _divergences(self, tops: NDArray[np.void], has_logit: NDArray[np.bool_]) -> RowTally:
        divergences = self._results(
            row_operations.divergences,
            x_top=_from_bits(tops["actual"]["own"], self.dtypes[0]),
            y_top=_from_bits(tops["expected"]["own"], self.dtypes[1]),
        )
        total = ExactSum().add(divergences, where=has_logit, device=self.device)
        return RowTally(
            largest_kl=self._extreme(divergences, is_largest=True), total_kl=total.finite_total()
        )

    def _states(self, declare: row_operations.Declare, **per_row: Operand) -> States:
        each = _Pass(declare, per_row, self.axis, self.dtypes, self.device)
        return self.fold(each.measure, each.merge)

    def _results(self, declare: row_operations.Declare, **per_row: Operand) -> NDArray[np.float64]:
        each = _Pass(declare, per_row, self.axis, self.dtypes, self.device)
        return each.finish(self.fold(each.measure, each.merge))

    def _extreme(self, values: NDArray[np.float64], *, is_largest: bool) -> RowValue | None:
        if np.isnan(values).all():  # the mask leaves no row
            return None
        locate = argmax if is_largest else argmin
        number = int(locate(values, skip_nan=True, device=self.device))
        return RowValue(float(values.flat[number]), self._index_of_row(number))

    def _index_of_row(self, number: int) -> Shape:
        """In the whole array, without the axis of the rows."""
        index = unravel(number, reduced_shape(self.shape, (self.axis,)))
        return tuple(map(operator.add, index, reduced_shape(self.origin, (self.axis,))))


def _from_bits(words: NDArray[np.uint64], dtype: DType) -> Operand:
    return Operand(np.asarray(words).astype(f"u{dtype.size}").view(dtype.numpy), dtype, False)
