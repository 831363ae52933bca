"""The trials of one check, from the everyday to the rare."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import ceil_div
from syclops.checking.inputs import patterns, samples
from syclops.checking.inputs.domains import in_dtype
from syclops.checking.inputs.drawing import Source
from syclops.checking.inputs.layouts import Layout
from syclops.checking.inputs.shapes import Extents
from syclops.checking.inputs.space import Space
from syclops.checking.inputs.trials import Trial

T = TypeVar("T")

_AROUND_POWERS = (2**power + step for power in range(1, 17) for step in (-1, 0, 1))
# The others are even without being a power of two, for functions that take no odd length.
LENGTHS = sorted({*_AROUND_POWERS, 6, 12, 34, 48, 100, 130, 384, 1000, 2050, 10_000, 70_001})
_TILE_LENGTHS = 4, 7, 8, 12, 16, 17, 24, 32, 33, 48, 64, 65, 70, 96, 128, 130
_LONG_LENGTHS = 258, 1031, 4100
_GRID_SIDES = 9, 18, 34, 66, 130, 260
_WHOLE_TILES = 16, 32, 64, 128
_MANY_ROWS, _LONG_ROW = 18, 8200
_LAYER_SHAPE = 260, 2050
_MANY_ELEMENTS = 2**13
_MOST_IN_A_GRID = 2**18
_NORMS = [1.2 * 2 ** (step / 2) for step in range(-8, 12)]
_TIES_AT_ONCE = 18  # few, since a cast may refuse them all for one that does not fit
_MOST_FOR_THRESHOLDS = 48  # trials for one operand, which may be a single number
# With many elements, the lengths around a power of two share these out, by their remainder of 4.
_FOR_EACH_LENGTH: dict[patterns.Pattern, tuple[int, ...]] = {
    patterns.ordinary: (0,),
    patterns.uniform: (3,),
    patterns.whole: (0, 1, 2),
    patterns.heavy_tail: (1, 2),
}


class Plan:
    def __init__(self, source: Source, space: Space, views: Sequence[Layout]):
        self._source = source
        self._space = space
        self._random = source.random
        self._names = space.signature.names
        self._summed = [name for name in self._names if name not in space.batches]
        self._count = len(space.signature.parameters)
        rank = max(len(parameter.axes) for parameter in space.signature.parameters)
        self._views = [view for view in views if view.least_rank <= rank]

    def in_full(self) -> Iterator[Trial]:
        stages = self._lengths(), self._tiles(), self._layouts(), self._finite_data()
        rare = self._special_data(), self._edges(), self._pairs_of_edges(), self._nothing()
        costly = self._grids(), self._whole_tiles(), self._long_rows(), self._long_and_hard()
        largest = self._needles(), self._layers(), self._padded_layer()
        on_the_brink = self._thresholds(), self._twins(), self._norms(), self._ties()
        trials = itertools.chain(*stages, *rare, *costly, *largest, *on_the_brink)
        return map(self._without_withheld, trials)

    def of_shapes_alone(self) -> Iterator[Trial]:
        """For a second signature of a function whose values have been tried on its first."""
        stages = self._tiles(), self._layouts(), self._thin(), self._nothing()
        return itertools.chain(*stages, self._grids(), self._whole_tiles(), self._layers())

    def plain_matrices(self) -> Iterator[Trial]:
        for shape in (3, 4), (4, 3), (2, 2), (8, 6), (16, 16), (33, 7), (64, 9), (129, 5):
            yield self._source.draw(dict(zip(self._names, shape)), patterns.ordinary)

    def short_and_ordinary(self, sign: int) -> Iterator[Trial]:
        """Without end. In these the last rounding is most of the error."""
        while True:
            wide = dict.fromkeys(self._space.batches, 5)
            extents = self._affordable({**self._short(at_least=2), **wide})
            yield self._source.draw(extents, patterns.scaled(1, sign))

    def _pick(self, choices: Sequence[T]) -> T:
        return choices[int(self._random.integers(len(choices)))]

    def _short(self, at_least: int = 1) -> Extents:
        return {
            name: self._pick([extent for extent in short if extent >= at_least] or short)
            for name, short in self._space.short.items()
        }

    def _affordable(self, extents: Extents, keep: str | None = None) -> Extents:
        """With the other extents cut down, the longest first, for as long as that is needed."""
        extents = {name: self._taken(name, extent) for name, extent in extents.items()}
        for name in sorted(extents, key=lambda name: -extents[name]):
            if name != keep and not self._space.affords(extents):
                extents = {**extents, name: self._space.least[name]}
        return extents

    def _taken(self, name: str, extent: int) -> int:
        """A reference that reshapes takes only the multiples of some length."""
        step = math.gcd(*self._space.short[name])
        # Under "all", the lengths that it refuses are worth trying too.
        if step == 1 or not (self._source.domain.is_usual or self._pick([True, False])):
            return extent
        return ceil_div(extent, step) * step

    def _tile(self) -> Extents:
        extents: dict[str, int] = {name: self._pick(_TILE_LENGTHS) for name in self._names}
        for name in self._random.permutation(self._names).tolist():
            if self._space.signature.largest_size(extents) > 4 * _MANY_ELEMENTS:
                extents[name] = self._pick(self._space.short[name])
        return self._affordable(extents)

    def _long(self, name: str) -> Extents:
        extents = self._affordable({**self._short(2), name: self._pick(_LONG_LENGTHS)}, name)
        return self._affordable(extents)

    def _assorted(self) -> Iterator[Extents]:
        yield from (self._short(), self._short(2), self._tile())
        if self._names:
            yield self._long(self._pick(self._names))

    def _lengths(self) -> Iterator[Trial]:
        for kind, length, name in itertools.product(_FOR_EACH_LENGTH, LENGTHS, self._names):
            extents: Extents = {**self._short(), name: length}
            if self._space.signature.largest_size(extents) > 16 * _MANY_ELEMENTS:
                extents = {**self._space.least, name: length}
            extents = self._affordable(extents, keep=name)
            is_small = self._space.signature.largest_size(extents) <= _MANY_ELEMENTS
            has_its_turn = length % 4 in _FOR_EACH_LENGTH[kind] or length == LENGTHS[-1]
            if self._space.affords(extents) and (is_small or has_its_turn):
                yield self._source.draw(extents, kind)

    def _thin(self) -> Iterator[Trial]:
        for length, name in itertools.product((1, 3, *_LONG_LENGTHS), self._names):
            for others in (self._space.least, self._short(2)):
                yield self._source.draw({**others, name: length}, patterns.ordinary)

    def _tiles(self) -> Iterator[Trial]:
        """Several axes are long together."""
        for kind in (patterns.ordinary, patterns.whole, patterns.heavy_tail) * 8:
            yield self._source.draw(self._tile(), kind)

    def _grids(self) -> Iterator[Trial]:
        """A kernel may number its tiles wrongly, which shows once two axes each have several."""
        pairs = list(itertools.combinations(self._names, 2))
        for names in [*pairs, self._names] if self._names[2:] else pairs:
            if extents := self._longest(names, _GRID_SIDES):
                yield self._source.draw(extents, patterns.ordinary)

    def _whole_tiles(self) -> Iterator[Trial]:
        """A kernel may have a path of its own for shapes that leave no tile ragged."""
        for tile, doubled in itertools.product(
            _WHOLE_TILES, self._names if self._names[1:] else ()
        ):
            extents = {**dict.fromkeys(self._names, tile), doubled: 2 * tile}
            yield from self._if_affordable(self._affordable(extents, keep=doubled))

    def _long_rows(self) -> Iterator[Trial]:
        """A long sum beside more rows than one tile has."""
        for name in self._summed if self._names[1:] else ():
            extents = {**dict.fromkeys(self._names, _MANY_ROWS), name: _LONG_ROW}
            yield from self._if_affordable(self._affordable(extents, keep=name))

    def _layers(self) -> Iterator[Trial]:
        """As large as a real layer's, so that each thread or group must take several turns."""
        rows, columns = _LAYER_SHAPE
        if len(self._names) == 1:
            yield from self._if_affordable(self._as_long_as_can_be(self._names[0], rows * columns))
        for first, second in itertools.permutations(self._names[:3], 2):
            lengths = {first: self._taken(first, rows), second: self._taken(second, columns)}
            yield from self._if_affordable({**self._space.least, **lengths})

    def _padded_layer(self) -> Iterator[Trial]:
        """Among many rows, some have whole blocks of -inf before the values that count."""
        names = self._space.signature.parameters[0].names
        if len(set(names)) < 2 or not self._source.dtype.has_infinity:
            return
        lengths = zip((names[0], names[-1]), _LAYER_SHAPE)
        extents = {**self._space.least, **{name: self._taken(name, each) for name, each in lengths}}
        if self._space.affords(extents):
            others = [patterns.ordinary] * (self._count - 1)
            yield self._source.draw(extents, [patterns.PADDED_UNEVENLY, *others])

    def _as_long_as_can_be(self, name: str, elements: int) -> Extents:
        """Beside the fixed axes."""
        fixed = self._space.signature.largest_size({name: 1})
        return {name: self._taken(name, elements // fixed + 1)}

    def _if_affordable(self, extents: Extents) -> Iterator[Trial]:
        if self._space.affords(extents):
            yield self._source.draw(extents, patterns.whole)

    def _long_and_hard(self) -> Iterator[Trial]:
        """A long sum is split into blocks, and a second stage may have faults of its own."""
        for turn, kinds in enumerate(patterns.for_long_lines(self._source.dtype)):
            for extents in self._longest_sums(turn):
                yield self._source.draw(extents, (kinds * self._count)[: self._count])

    def _needles(self) -> Iterator[Trial]:
        """One element of a long line decides the result."""
        for turn, (needle, background) in enumerate(patterns.needles(self._source.dtype)):
            for extents in self._longest_sums(turn):
                shapes = self._space.signature.shapes(extents)
                holder = max(range(self._count), key=lambda at: math.prod(shapes[at]))
                kinds = [needle if at == holder else background for at in range(self._count)]
                yield self._source.draw(extents, kinds)

    def _longest_sums(self, turn: int) -> list[Extents]:
        """Each has one summed axis as long as can be. Many axes take turns."""
        longest = [each for name in self._summed if (each := self._longest([name], LENGTHS))]
        return longest if len(longest) <= 2 else [longest[turn % len(longest)]]

    def _longest(self, names: Sequence[str], lengths: Sequence[int]) -> Extents | None:
        """With these axes equally long, and the others as short as can be."""
        for length in reversed(lengths):
            extents = {**self._space.least, **{name: self._taken(name, length) for name in names}}
            if (
                self._space.affords(extents)
                and self._space.signature.largest_size(extents) <= _MOST_IN_A_GRID
            ):
                return extents
        return None

    def _layouts(self) -> Iterator[Trial]:
        operands = range(self._count)
        for view in self._views:
            long = [self._long(name) for name in self._names]
            for extents in (self._short(2), self._short(3), self._tile(), *long):
                trial = self._source.draw(extents, patterns.ordinary)
                yield trial.laid_out(view)
                if len(operands) > 1:
                    yield from (trial.with_layout(operand, view) for operand in operands)

    def _finite_data(self) -> Iterator[Trial]:
        kinds = list(patterns.finite_patterns(self._source.dtype))
        yield from self._of_each_kind(kinds)
        for _ in range(40 if self._count > 1 else 0):
            mixed = [self._pick(kinds) for _ in range(self._count)]
            yield self._source.draw(self._short(2), mixed)

    def _special_data(self) -> Iterator[Trial]:
        return self._of_each_kind(list(patterns.special_patterns(self._source.dtype)) * 2)

    def _of_each_kind(self, kinds: list[patterns.Pattern]) -> Iterator[Trial]:
        """In all operands together, and in each alone."""
        operands = self._source.value_operands
        for kind in kinds:
            yield from (self._source.draw(extents, kind) for extents in self._assorted())
            for operand in operands if len(operands) > 1 else ():
                mixed: list[patterns.Pattern] = [patterns.ordinary] * self._count
                mixed[operand] = kind
                yield self._source.draw(self._short(2), mixed)

    def _edges(self) -> Iterator[Trial]:
        """Each edge value alone, filling an operand, in its tail, and at two places within it."""
        edges = samples.quiet(self._source.domain.edges(self._source.dtype))
        for edge, operand in itertools.product(edges, self._source.value_operands):
            for placing in ("alone", "filling", "tail", "twice"):
                extents = self._space.least if placing == "alone" else self._ragged(operand)
                trial = self._source.draw(extents, patterns.ordinary)
                flat = trial.values[operand].reshape(-1)
                if placing == "tail":
                    flat[-1] = edge
                elif placing == "twice":
                    flat[self._random.integers(flat.size, size=2)] = edge
                else:
                    flat[:] = edge
                yield trial

    def _thresholds(self) -> Iterator[Trial]:
        """Each round number in each operand, since `>=` for `>` shows at one value alone.

        Beside operands of ones, their sums and differences are round too.
        """
        numbers = in_dtype(samples.round_numbers(), self._source.dtype)
        numbers = numbers[self._source.domain.holds(numbers)]
        operands = self._source.value_operands
        backgrounds = [patterns.ordinary, patterns.ones] if operands[1:] else [patterns.ordinary]
        for operand, background in itertools.product(operands, backgrounds):
            left = numbers
            for turn in range(_MOST_FOR_THRESHOLDS):
                if not left.size:
                    break
                # In a short sum one term shows best, but short vectors would not hold them all.
                is_late = self._names and 2 * turn >= _MOST_FOR_THRESHOLDS
                extents = self._long(self._pick(self._names)) if is_late else self._tile()
                trial = self._source.draw(extents, background)
                flat = trial.values[operand].reshape(-1)
                flat[: left.size], left = left[: flat.size], left[flat.size :]
                yield trial

    def _ties(self) -> Iterator[Trial]:
        """A cast or a quantiser that rounds twice errs only right beside a tie."""
        if self._count > 1:
            return
        left = samples.around_ties(self._source.dtype.name)
        left = left[self._source.domain.holds(left)]
        while left.size:
            extents = self._affordable(dict.fromkeys(self._names, _TIES_AT_ONCE))
            trial = self._source.draw(extents, patterns.ordinary)
            flat = trial.values[0].reshape(-1)
            count = min(flat.size, _TIES_AT_ONCE)
            flat[:], left = np.resize(left[:count], flat.size), left[count:]
            yield trial

    def _twins(self) -> Iterator[Trial]:
        """The first two operands are equal, or are but for one column, as no drawn ones are."""
        operands = self._source.value_operands[:2]
        for extents, column in itertools.product(self._assorted(), (None, 0, -1)):
            trial = self._source.draw(extents, patterns.ordinary)
            arrays = [trial.values[operand] for operand in operands]
            if len(arrays) < 2 or arrays[0].shape != arrays[1].shape or not arrays[0].ndim:
                continue
            first, second = arrays
            is_copied = np.ones(first.shape[-1], bool)
            if column is not None:
                is_copied[column] = False
            np.copyto(second, first, where=is_copied)
            yield trial

    def _norms(self) -> Iterator[Trial]:
        """Code clips by a norm near 1, which a long fixed axis has for no other data."""
        for norm in _NORMS if self._source.dtype.is_float else ():
            yield self._source.draw(self._short(), patterns.with_norm(norm))

    def _ragged(self, operand: int) -> Extents:
        """With one axis that a vector loop and its tail both have a share of."""
        names = self._space.signature.parameters[operand].names
        if not names:
            return self._short()
        length = self._pick((3, 4, 19, 70))
        return self._affordable({**self._short(), self._pick([*names, names[-1]]): length})

    def _pairs_of_edges(self) -> Iterator[Trial]:
        """In the first two operands; or side by side, if there is only one."""
        edges = self._source.domain.edges(self._source.dtype, few=True)
        operands = self._source.value_operands[:2]
        for first, second in itertools.product(edges, edges) if operands else ():
            extents = self._space.least if len(operands) > 1 else self._short(2)
            trial = self._source.draw(extents, patterns.ordinary)
            trial.values[operands[0]].fill(first)
            last = trial.values[operands[-1]].reshape(-1)
            last[0 if len(operands) > 1 else -1 :] = second
            yield trial

    def _nothing(self) -> Iterator[Trial]:
        axes = [axis for each in self._space.signature.parameters for axis in each.axes]
        with_a_least_length = {axis.name for axis in axes if axis.plus}
        for name in (name for name in self._names if name not in with_a_least_length):
            yield self._source.draw({**self._space.plain.extents, name: 0}, patterns.ordinary)

    def _without_withheld(self, trial: Trial) -> Trial:
        for operand, infinities in self._space.withheld.items():
            for infinity in infinities:
                trial = trial.with_values(operand, self._finite(trial.values[operand], infinity))
        return trial

    def _finite(self, values: NDArray[Any], infinity: float) -> NDArray[Any]:
        largest = in_dtype(np.array(infinity), self._source.dtype)
        return np.where(values == infinity, largest, values)
