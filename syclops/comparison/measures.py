"""Running the comparing kernels on a piece, and reading what they found."""

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from syclops._accumulators.sums import Sum
from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import FLOAT64, DType
from syclops._arrays.rounding import exact_value, scaled
from syclops._backend import memory
from syclops._kernel.declarations import Operation
from syclops._skeletons.reduce import reduce_all, reduce_to_records
from syclops._skeletons.work import Work
from syclops.comparison import operations
from syclops.comparison.pairs import Piece
from syclops.comparison.tally import (
    ENDLESS_STEPS,
    SUMS,
    Counts,
    Element,
    Error,
    Frame,
    Sums,
    Tally,
    Verdict,
)
from syclops.comparison.tolerance import Tolerance, pack_tolerance

# Host arrays of up to so many elements go in as float64, so that one kernel serves all dtypes.
MOST_WIDENED = 1 << 14


def find_verdict(tolerance: Tolerance, piece: Piece, *, widen: bool = False) -> Verdict:
    """If the piece has a view named "passes", each element's verdict is stored there."""
    return _verdicts(tolerance, _in_doubles(tolerance, piece) if widen else piece, by_row=False)[0]


def find_row_verdicts(tolerance: Tolerance, piece: Piece, _: Sequence[Shape]) -> list[Verdict]:
    return _verdicts(tolerance, _in_doubles(tolerance, piece), by_row=True)


def _verdicts(tolerance: Tolerance, piece: Piece, by_row: bool) -> list[Verdict]:
    states, _ = _run(operations.all_close(piece.real), tolerance, piece, piece.dtypes, by_row)
    return [
        Verdict(failed > 0, included, scaled(energy, -operations.ENERGY_BITS))
        for (included,), (failed,), (energy,) in states[["included", "failed", "energy"]].tolist()
    ]


def _in_doubles(tolerance: Tolerance, piece: Piece) -> Piece:
    """The same values as float64, if both sides are on the host and lose nothing by that."""
    views = piece.only("x", "y")
    fit = [isinstance(v.array, np.ndarray) and FLOAT64.holds(v.dtype) for v in views.values()]
    if piece.real is not FLOAT64 or tolerance.ulp is not None or not all(fit):
        return piece
    for name, view in views.items():
        with np.errstate(invalid="ignore"):  # a signalling NaN
            wide = view.array.astype(np.float64, copy=False)
        views[name] = memory.send(piece.device, wide).broadcast_to(view.shape)
    return piece._replace(views=piece.views | views)


def expected_energy(piece: Piece) -> tuple[Fraction, int]:
    """The sum of the finite expected squares, and their number."""
    views = piece.only("y", "where")
    operation = operations.energy(views["y"].dtype, piece.real)
    state = reduce_all(piece.device, Work(operation), views)
    return read_sum(operation, state, "squares"), state["count"]["value"]


def read_sum(operation: Operation, state: dict[str, Any], name: str) -> Fraction:
    return cast(Sum, operation.accumulators[name]).read(state[name])


def _run(
    operation: Operation,
    tolerance: Tolerance,
    piece: Piece,
    dtypes: tuple[DType, DType],
    by_row: bool,
) -> tuple[NDArray[Any], NDArray[np.int64]]:
    work = Work(operation, pack_tolerance(tolerance, piece.real, *dtypes))
    views = piece.only("x", "y", *operation.optional)
    return reduce_to_records(piece.device, work, views, by_row=by_row)


def measure(tolerance: Tolerance, piece: Piece, *, widen: bool = False) -> Tally:
    held = _in_doubles(tolerance, piece) if widen else piece
    frame = Frame(piece.shape, piece.origin, piece.dtypes, held.dtypes)
    return _tallies(tolerance, held, [frame], by_row=False)[0]


def measure_rows(tolerance: Tolerance, piece: Piece, shapes: Sequence[Shape]) -> list[Tally]:
    """Each row holds a whole array, of one of these shapes."""
    frames = {shape: Frame(shape, (), piece.dtypes, piece.dtypes) for shape in set(shapes)}
    return _tallies(tolerance, piece, [frames[shape] for shape in shapes], by_row=True)


def _tallies(tolerance: Tolerance, piece: Piece, frames: list[Frame], by_row: bool) -> list[Tally]:
    """Each field is read for all the rows at once, since Python's time outweighs the kernel's."""
    x, y = piece.dtypes
    operation = operations.figures(x, y, piece.real)
    states, tables = _run(operation, tolerance, piece, frames[0].dtypes, by_row)

    failing = states["mismatches"]["value"].nonzero()[0].tolist()
    firsts: list[tuple[Element, ...]] = [()] * len(frames)
    for row, witnesses in zip(failing, states["first"]["elements"][failing].tolist()):
        firsts[row] = tuple(filter(None, itertools.starmap(frames[row].element, witnesses)))
    most_steps = 2 ** operations.step_bits(x) - 1
    columns = (
        map(Counts, *[states[name]["value"].tolist() for name in Counts._fields]),
        _sums(operation, states),
        *_histograms(tables, min(x.unit_exponent, y.unit_exponent) - 1),
        [most_steps - key if key else ENDLESS_STEPS for key in states["steps"]["key"].tolist()],
        [(y, 2**y.bits - 1 - key) for key in states["peak"]["key"].tolist()],
        zip(frames, states["worst"]["element"].tolist()),
        zip(frames, states["worst_relative"]["element"].tolist()),
        states["worst_relative"]["key"].tolist(),
        firsts,
    )
    return [*map(Tally, *columns)]


def _sums(operation: Operation, states: NDArray[Any]) -> list[Sums]:
    digits = {name: states[name]["digits"] for name in SUMS}
    digits["distances"] = digits["distances"] + states["distance_errors"]["digits"]
    found = [cast(Sum, operation.accumulators[name]).read_each(digits[name]) for name in SUMS]
    unit = min([own for _, own in found])
    aligned = [[n << own - unit for n in multiples] for multiples, own in found]
    return [Sums(multiples, unit) for multiples in zip(*aligned)]


def _histograms(tables: NDArray[np.int64], below: int) -> list[list[tuple[Any, ...]]]:
    """Each row's powers, and each row's frequencies."""
    rows, bins = np.divmod(np.flatnonzero(tables != 0), tables.shape[1])
    powers = tuple([i + below if i else None for i in bins.tolist()])
    ends = np.bincount(rows, minlength=len(tables)).cumsum().tolist()
    runs = [*map(slice, [0, *ends], ends)]
    return [[*map(each.__getitem__, runs)] for each in (powers, tuple(tables[rows, bins].tolist()))]


def measure_baseline(piece: Piece) -> Error:
    views = {"x": piece.views["baseline"], **piece.only("y", "where")}
    dtypes = views["x"].dtype, views["y"].dtype
    operation = operations.baseline(*dtypes, piece.real)
    state = reduce_all(piece.device, Work(operation), views)
    actual, expected, products = [read_sum(operation, state, name) for name in SUMS[2:]]
    worst = state["worst"]["element"]
    distance = exact_value(worst["x"], dtypes[0]) - exact_value(worst["y"], dtypes[1])
    return Error(actual - 2 * products + expected, abs(distance))


def measure_totals(piece: Piece) -> tuple[Fraction, Fraction]:
    operation = operations.totals(*piece.dtypes, piece.real)
    state = reduce_all(piece.device, Work(operation), piece.only("x", "y", "where"))
    return read_sum(operation, state, "actual"), read_sum(operation, state, "expected")
