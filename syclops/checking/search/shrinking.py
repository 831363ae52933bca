"""Making a failing input as small and as plain as it can be while it fails in the same way."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import dtype_of
from syclops.checking.inputs.domains import Domain, in_dtype
from syclops.checking.inputs.layouts import BARE, PLAIN
from syclops.checking.inputs.patterns import from_seeds
from syclops.checking.inputs.shapes import Role
from syclops.checking.inputs.trials import Trial
from syclops.checking.search.examining import Examiner
from syclops.checking.search.faults import Fault, Miss

Examine = Callable[[Trial], Fault | None]

# Work is counted in elements and not in seconds, so that one seed gives one outcome.
_BUDGET, _COST_OF_A_CALL = 2**27, 2**11
_MOST_CHUNKS = 16
_PERIODS = 1, 2, 3, 7, 16, 31


def shrink(fault: Fault, examine: Examine, examiner: Examiner, domain: Domain) -> Fault:
    """`examine` tells whether a trial has the fault."""
    shrinker = _Shrinker(fault, examine, examiner, domain)
    before = None
    while shrinker.fault is not before:
        before = shrinker.fault
        shrinker.cut_to_the_miss()
        shrinker.simplify_layouts()
        parameters = before.trial.signature.parameters
        operands = [at for at, each in enumerate(parameters) if each.role is not Role.OFFSETS]
        # This comes first, since an input that is as short as can be leaves no room for it.
        for operand in operands:
            shrinker.repeat_a_few(operand)
        for name in before.trial.extents:
            shrinker.shorten(name)
        for operand in operands:
            shrinker.simplify_values(operand)
    shrinker.draw_afresh()
    return shrinker.fault


class _Shrinker:
    def __init__(self, fault: Fault, examine: Examine, examiner: Examiner, domain: Domain):
        self.fault = fault
        self._examine = examine
        self._domain = domain
        self._examiner = examiner
        self._budget = _BUDGET
        self._repeated: set[int] = set()

    @property
    def _trial(self) -> Trial:
        return self.fault.trial

    def _adopt(self, trial: Trial) -> bool:
        if self._budget <= 0:
            return False
        reference, space = self._examiner.reference, self._examiner.space
        runs_before = reference.runs
        fault = self._examine(trial)
        elements = max(trial.size, space.work(trial.extents) // 4)
        self._budget -= (_COST_OF_A_CALL + elements) * (1 + reference.runs - runs_before)
        if fault is None or not fault.stands_for(self.fault) or fault.trial is not trial:
            return False
        self.fault = fault
        return True

    def cut_to_the_miss(self) -> None:
        """Keep only the wrong element's row or column, or else nothing after it."""
        batches = self._examiner.space.batches
        for name in self._trial.extents:
            index = self.fault.index if isinstance(self.fault, Miss) else ()
            if name in batches and index:
                runs = [(index[batches[name]], index[batches[name]] + 1)]
            else:
                runs = [(0, at + 1) for at in index if at > _MOST_CHUNKS]
            extent = self._trial.extents[name]
            shorter = [run for run in runs if run[1] <= extent and run != (0, extent)]
            for run in shorter:
                if self._adopt(self._trial.only(name, *run)):
                    break

    def simplify_layouts(self) -> None:
        for operand, layout in enumerate(self._trial.layouts):
            for simpler in dict.fromkeys([BARE, PLAIN, layout._replace(has_poison=False)]):
                candidate = self._trial.with_layout(operand, simpler)
                if candidate.layouts == self._trial.layouts or self._adopt(candidate):
                    break

    def shorten(self, name: str) -> None:
        """Take out runs of indices, from long to short. At least one index is left."""
        # Some faults come and go with the length, so a leap may succeed where no step does.
        extent = self._trial.extents[name]
        for kept in (1, 2, 4):
            if extent > 2 * kept and self._adopt(self._trial.without(name, kept, extent - kept)):
                break
        for run in _run_lengths(self._trial.extents[name] - 1):
            while any(map(self._adopt, self._without_a_run(name, run))):
                pass

    def _without_a_run(self, name: str, run: int) -> Iterator[Trial]:
        extent = self._trial.extents[name]
        if run < extent:
            inner = range(run, extent - run, run) if extent <= run * _MOST_CHUNKS else ()
            for start in (extent - run, 0, *inner):
                yield self._trial.without(name, start, start + run)

    def simplify_values(self, operand: int) -> None:
        for plain in (0, 1):
            self._fill_runs(operand, plain)
        flat = self._trial.values[operand].reshape(-1)
        bits = flat.view(f"u{flat.itemsize}")
        _, firsts = np.unique(bits, return_index=True)
        for first in sorted(firsts) if firsts.size <= 2 * _MOST_CHUNKS else ():
            for simpler in _simpler_than(flat[first]):
                if self._replace(operand, bits == bits[first], simpler):
                    break

    def repeat_a_few(self, operand: int) -> None:
        """A long input that repeats a few values can still be written in one line."""
        values = self._trial.values[operand]
        is_plain = operand in self._repeated or np.count_nonzero(values) <= 2 * _PERIODS[-1]
        if is_plain:
            return
        flat = values.reshape(-1)
        largest = int(np.argmax(np.abs(flat.astype(np.float64))))
        for period in _PERIODS:
            for start in (0, flat.size // 2, largest, flat.size):
                start = min(start, flat.size - period)
                repeated = np.resize(flat[start : start + period], values.shape)
                if self._adopt(self._trial.with_values(operand, repeated)):
                    self._repeated.add(operand)
                    return

    def draw_afresh(self) -> None:
        """What has stayed long and irregular may fail just as well with values from a seed."""
        self._budget = max(self._budget, _BUDGET // 4)
        for operand, values in enumerate(self._trial.values):
            if not self._trial.signature.parameters[operand].role.has_values:
                continue
            for _, drawn in from_seeds(values) if np.unique(values).size > 4 * _PERIODS[-1] else ():
                candidate = self._trial.with_values(operand, drawn)
                if self._domain.holds(drawn).all() and self._adopt(candidate):
                    break

    def _fill_runs(self, operand: int, plain: int) -> None:
        """Halve the runs that cannot be filled, for as long as they are few."""
        values = self._trial.values[operand]
        needed = [(0, values.size)]
        while 0 < len(needed) <= _MOST_CHUNKS:
            runs, needed = needed, []
            for start, stop in runs:
                flat = self._trial.values[operand].reshape(-1)
                chosen = np.zeros(flat.size, bool)
                chosen[start:stop] = (flat[start:stop] != 0) & (flat[start:stop] != plain)
                if chosen.any() and not self._replace(operand, chosen, plain) and stop > start + 1:
                    middle = (start + stop) // 2
                    needed += [(start, middle), (middle, stop)]

    def _replace(self, operand: int, chosen: NDArray[np.bool_], value: Any) -> bool:
        values = self._trial.values[operand].copy()
        values.reshape(-1)[chosen] = value
        signature = self._trial.signature
        if signature.parameters[operand].role.has_values:
            is_allowed = bool(self._domain.holds(values).all())
        else:
            is_allowed = values.dtype == bool or 0 <= value < signature.groups
        return is_allowed and self._adopt(self._trial.with_values(operand, values))


def _run_lengths(most: int) -> list[int]:
    return [2**power for power in reversed(range(max(most, 0).bit_length()))]


def _simpler_than(value: Any) -> Iterator[Any]:
    """Values that take fewer characters to write, or are nearer to 0 and 1; the simplest first."""
    dtype = dtype_of(value.dtype)
    number = float(value)
    if math.isnan(number):
        plain = np.array(math.nan, dtype.numpy)
        candidates = [] if plain.tobytes() == value.tobytes() else [plain[()]]
        yield from candidates
        return
    numbers = [0.0, 1.0, -1.0, 2.0, 10.0, -10.0, 100.0, -100.0, 1e3, -1e3, 1e4, 1e6, 1e10, -1e10]
    if math.isfinite(number):
        numbers += [float(f"{number:.{digits}g}") for digits in (1, 2, 3, 4, 6, 9)]
    for candidate in dict.fromkeys(in_dtype(np.array(numbers), dtype)):
        if _complexity(candidate) < _complexity(value):
            yield candidate


def _complexity(value: Any) -> tuple[int, float, bool]:
    number = float(value)
    digits = str(value).partition("e")[0].replace(".", "").strip("-0")
    return len(digits), abs(math.log(abs(number))) if number else 0, math.copysign(1, number) < 0
