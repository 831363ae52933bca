"""Short stretches of a flat array, which stand in for the rows that it has lost."""

from typing import NamedTuple

from syclops._arrays.axes import Shape, ceil_div
from syclops._backend import memory
from syclops._backend.memory import View
from syclops._skeletons.work import Work
from syclops.comparison.local_tally import WorstLine, worse_line
from syclops.comparison.measure.local import lines
from syclops.comparison.measure.local.lines import MANY_LINES, Lines, States, worst_line
from syclops.comparison.measure.local.operations import SQUARES
from syclops.comparison.measure.pieces import Piece
from syclops.comparison.pairing.pairs import Pair

_LENGTH = 32
# They are measured as the rows of a matrix, and each is judged as one of many channels is.
AS_LINES = Lines(True, (1,), _LENGTH, channels=MANY_LINES, side_by_side=MANY_LINES)


def axis_of_a_flat_array(shape: Shape) -> int | None:
    long_axes = [axis for axis, extent in enumerate(shape) if extent > 1]
    return long_axes[0] if len(long_axes) == 1 and max(shape) > _LENGTH else None


class Stretches(NamedTuple):
    """Each goes by its number."""

    worst_of_whole: WorstLine | None
    cut: dict[int, States]  # those that the end of a part runs through

    @classmethod
    def of(cls, part: Piece, work: Work, squares: dict[str, View], axis: int) -> "Stretches":
        start = part.origin[axis]
        stop = start + part.shape[axis]
        start_of_whole = min(ceil_div(start, _LENGTH) * _LENGTH, stop)
        stop_of_whole = max(stop // _LENGTH * _LENGTH, start_of_whole)

        def as_rows(begin: int, end: int) -> dict[str, View]:
            within, width = range(begin - start, end - start), min(_LENGTH, end - begin)
            return {name: v.take(axis, within).in_rows(axis, width) for name, v in squares.items()}

        cut = {
            begin // _LENGTH: AS_LINES.states(part, work, as_rows(begin, end))
            for begin, end in ((start, start_of_whole), (stop_of_whole, stop))
            if begin < end
        }
        if start_of_whole == stop_of_whole:
            return cls(None, cut)
        whole = as_rows(start_of_whole, stop_of_whole)
        ratios = memory.fetch(part.device, AS_LINES.results(part, work, whole))
        return cls(worst_line(AS_LINES, ratios, (start_of_whole // _LENGTH, 0), part.device), cut)

    def merge(self, other: "Stretches") -> "Stretches":
        cut = {**self.cut, **other.cut}
        for number in self.cut.keys() & other.cut.keys():
            cut[number] = self.cut[number] + other.cut[number]
        return Stretches(worse_line(self.worst_of_whole, other.worst_of_whole), cut)

    def worst(self, pair: Pair, work: Work) -> WorstLine | None:
        """Its position is a start, a stop and a step, as a band's is."""
        worst = self.worst_of_whole
        for number, states in self.cut.items():
            ratios = lines.finish(pair.device, work, SQUARES, states)
            worst = worse_line(worst, worst_line(AS_LINES, ratios, (number, 0), pair.device))
        if worst is None:
            return None
        start = worst.position[0] * _LENGTH
        return worst._replace(position=(start, min(start + _LENGTH, pair.size), 1))
