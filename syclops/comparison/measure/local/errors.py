"""Measuring the local errors of actual and of its baseline: of elements, rows and columns."""

import functools
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from syclops._arrays.axes import Shape
from syclops._backend import memory
from syclops._backend.memory import View
from syclops._kernel.structs import Unpacked
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison.local_tally import Errors, LocalErrors, WorstLine, worse_line
from syclops.comparison.measure.local import lines, stretches
from syclops.comparison.measure.local.bands import may_have_a_lost_band, worst_band
from syclops.comparison.measure.local.gauge import Gauge, Totals
from syclops.comparison.measure.local.lines import Lines, States, worst_line
from syclops.comparison.measure.local.operations import SHORTEST_JUDGED, SQUARES
from syclops.comparison.measure.local.stretches import Stretches
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.pairing.pairs import Pair, Roles
from syclops.comparison.rules.baseline import (
    least_usual_square,
    usual_square_of_a_line,
)


def measure_local_errors(
    pair: Pair,
    fold: Fold,
    *,
    is_coarse: bool = False,
    as_if_narrow: bool = False,
    may_overstate: bool = False,
) -> LocalErrors:
    """It takes four passes: two for the typical sizes, one for the baseline, and one for actual.

    A line is judged against the baseline's usual error, so that must be known first. With
    `may_overstate` its floor stands in for it. That saves a pass, but a line may seem worse.
    """
    gauge = Gauge.of(pair, fold, is_coarse=is_coarse, as_if_narrow=as_if_narrow)
    matrix, sides = gauge.sizes.matrix, pair.sides
    usual = least_usual_square(gauge.dtype)
    if not may_overstate:
        honest = sides.actual if sides.baseline is None else sides.baseline
        alone = Pair(Roles(honest, sides.expected, sides.mask), pair.device)
        first = fold(alone, gauge.totals, Totals.merge, matrix.cut)
        usual = usual_square_of_a_line(gauge.local_errors(first, first.errors))

    judge_piece = functools.partial(_judge_piece, gauge, usual, pair.shape)
    judged = fold(pair, judge_piece, _Judged.merge, matrix.cut)
    local = gauge.local_errors(judged.totals, judged.baseline)

    def work_for(merged: Lines) -> Work:
        return gauge.line_work(usual_square_of_a_line(local), merged)

    def worst_of(merged: Lines | None, states: States | None) -> WorstLine | None:
        if merged is None or states is None:
            return None
        ratios = lines.finish(pair.device, work_for(merged), SQUARES, states)
        return worst_line(merged, ratios, (0,) * len(pair.shape), pair.device)

    of_few, of_many = worst_of(matrix.few, judged.states_of_few), judged.worst_of_many
    flat, has_band = judged.stretches, may_have_a_lost_band(judged.lost, local.counted)
    return local._replace(
        row=of_few if matrix.few.are_rows else of_many,
        column=of_many if matrix.few.are_rows else of_few,
        channel=worst_of(matrix.channels(pair.shape), judged.states_of_channels),
        stretch=flat.worst(pair, work_for(stretches.AS_LINES)) if flat else None,
        band=worst_band(pair, fold, gauge) if has_band else None,
    )


class _Judged(NamedTuple):
    totals: Totals
    baseline: Errors
    states_of_few: States | None = None  # None if they are too short to judge
    worst_of_many: WorstLine | None = None
    # These three only where the baseline may hide lost values.
    states_of_channels: States | None = None
    stretches: Stretches | None = None
    lost: int = 0  # how many values are, as line_ratios.cl means it

    def merge(self, other: "_Judged") -> "_Judged":
        return _Judged(
            self.totals.merge(other.totals),
            self.baseline.merge(other.baseline),
            _added(self.states_of_few, other.states_of_few),
            worse_line(self.worst_of_many, other.worst_of_many),
            _added(self.states_of_channels, other.states_of_channels),
            self.stretches and other.stretches and self.stretches.merge(other.stretches),
            self.lost + other.lost,
        )


def _added(first: States | None, second: States | None) -> States | None:
    return None if first is None or second is None else first + second


def _judge_piece(gauge: Gauge, usual_square: Fraction, shape: Shape, piece: Piece) -> _Judged:
    parts = (
        _judge_part(gauge, usual_square, shape, part) for part in gauge.sizes.matrix.parts(piece)
    )
    return functools.reduce(_Judged.merge, parts)


def _judge_part(gauge: Gauge, usual_square: Fraction, shape: Shape, part: Piece) -> _Judged:
    """`shape` is that of the whole pair."""
    few, many = matrix = gauge.sizes.matrix
    work = gauge.line_work(usual_square, many)
    totals, of_baseline, squares = gauge.squares(part)
    judged = _Judged(totals, of_baseline)
    if few.length >= SHORTEST_JUDGED:
        judged = judged._replace(states_of_few=few.states(part, work, squares))
    if many.length >= SHORTEST_JUDGED:
        ratios = memory.fetch(part.device, many.results(part, work, squares))
        judged = judged._replace(worst_of_many=worst_line(many, ratios, part.origin, part.device))
    if not gauge.may_hide_lost_values:
        return judged
    if (axis := stretches.axis_of_a_flat_array(shape)) is not None:
        for_stretches = gauge.line_work(usual_square, stretches.AS_LINES)
        judged = judged._replace(stretches=Stretches.of(part, for_stretches, squares, axis))
    states = judged.states_of_few
    if channels := matrix.channels(shape):
        states = channels.states(part, work, squares)
        padding = [(0, 0)] * states.ndim  # for the channels that other parts have
        padding[1] = part.origin[1], shape[1] - part.origin[1] - part.shape[1]
        judged = judged._replace(states_of_channels=np.pad(states, padding))
    return judged._replace(lost=_count_lost(part, work, squares, states))


def _count_lost(part: Piece, work: Work, squares: dict[str, View], of_lines: States | None) -> int:
    """The lines' States, where there are any, have counted them already."""
    if of_lines is None:
        state = reduce_all(part.device, work, squares).state
    else:
        words = of_lines.reshape(-1, of_lines.shape[-1]).sum(axis=0)
        state = Unpacked(work.operation.state, words.tolist())
    return int(state["lost"]["value"])
