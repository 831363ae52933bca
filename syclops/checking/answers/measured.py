"""The bound for a function of which nothing is known but its plain reference.

The inputs are nudged in their last place. How far the float64 results then shift says how
sensitive each one is. The runs in the tested dtype, which are the baseline, say how much plain code
errs there.
"""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import whole_box
from syclops._arrays.dtypes import FLOAT32, FLOAT64, DType, dtype_of
from syclops.checking.answers import nudges
from syclops.checking.answers.expected import Allowance, Arithmetic, finite_size, roundoff
from syclops.checking.inputs.space import WINDOW, Space
from syclops.checking.inputs.trials import Trial, Values, in_float64


class Attempt(Protocol):
    """Runs the reference. It gives None if that raises, or has a result of another shape."""

    def __call__(self, values: Values, is_cropped: bool = False) -> NDArray[Any] | None: ...


_MANY_ELEMENTS = 2**12
_MODEST = 8
_TINY = 2**-12  # of inputs, whose first nudges may all be lost in a sum with one
_JUST_SMALLER = 1 - 3e-4  # so that float16's largest value rounds to the one before
_STEEPEST = 2**16  # of the slopes that are believed, for inputs of size 1
# A plain formula such as log(1 + exp(x)) loses this much even in float64.
_REFERENCE_ERROR = 2.0**-46


class _Sample(NamedTuple):
    """What one round of nudges has shown of each result."""

    shifts: NDArray[Any]  # by each operand
    is_far: bool
    by_baseline: NDArray[Any]
    overflows: Any


class MeasuredBound:
    def __init__(
        self,
        attempt: Attempt,
        trial: Trial,
        space: Space,
        dtype: DType,
        reference: NDArray[Any],
        baseline: NDArray[Any] | None,
    ):
        self.exact = reference.astype(np.float64)
        self._attempt = attempt
        self._trial = trial
        self._space = space
        self._dtype = dtype
        self._reference_roundoff = roundoff(dtype_of(reference.dtype))
        # In an integer dtype the baseline may have wrapped.
        self._baseline = baseline if dtype.is_float else None
        self._mixed_axes = tuple(set(range(reference.ndim)) - set(space.batches.values()))
        self._sizes = finite_size(self.exact)
        # No nudge shows a result that is small by the cancelling of constants, as a sine in RoPE
        # may be. So each is allowed the roundings of the largest that shares its inputs.
        self._neighbours = np.max(self._sizes, self._mixed_axes, keepdims=True, initial=0)
        self._is_narrow = dtype.is_float and dtype.bits < 32

    def allowances(self, arithmetic: Arithmetic) -> Iterator[Allowance]:
        exact, trial, neighbours = self.exact, self._trial, self._neighbours
        carrier = self._dtype if self._dtype.is_float else arithmetic.dtype
        roundings = self._roundings(arithmetic)
        relative = roundings * arithmetic.roundoff
        fixed = relative * neighbours + 2 * self._reference_roundoff * self._sizes
        fixed += roundings * arithmetic.underflow + (_REFERENCE_ERROR if arithmetic.is_usual else 0)
        may_overflow, is_excused = self._excuses(arithmetic)
        may_overflow = may_overflow | self._overflows(trial.values, self._baseline, exact, carrier)
        by_baseline = self._by_baseline(self._baseline, exact)
        is_saturated = self._saturates()
        yield Allowance(fixed + by_baseline, 0, may_overflow, is_excused, None, is_saturated)

        jump, slope = self._by_a_hair()
        shift = self._change_if_doubled()
        # The nudges of a 16-bit dtype are so large that a shift may hit a ceiling before a slope.
        slope = np.maximum(slope, self._slope(shift))
        fixed = fixed + relative * slope
        near = far = np.zeros((len(trial.values), *exact.shape))
        # A shift is what up to four roundoffs of the carrier do. Sums round at the arithmetic's
        # size, and a 16-bit kernel may also round what it passes from one step to the next.
        per_shift = relative / roundoff(carrier) / 2 + 1
        beyond_the_ceiling = 2**10 * max(self._largest_input * arithmetic.roundoff, 1)
        is_large = max(trial.size, exact.size) > _MANY_ELEMENTS
        may_stop_early = is_large and self._largest_input > _TINY
        for turn, sample in enumerate(self._samples(carrier)):
            if sample.is_far:
                far = np.maximum(far, sample.shifts)
            else:
                near = np.maximum(near, sample.shifts)
            # A long sum errs by more than a nudge, and may cross a step that no nudge reaches.
            crossed = self._changes(relative, seed=turn).max(0) / per_shift
            shift = np.maximum(shift, np.maximum(near.sum(0), crossed))
            by_baseline = np.maximum(by_baseline, sample.by_baseline)
            may_overflow = may_overflow | sample.overflows
            # Right on a step of the function, as floor has at 1, the answer is still definite.
            counted = np.where(jump > shift / (4 * len(trial.values)), 0, shift)
            # Where the inputs' last place decides a result, rounding them gives anything at all.
            # That shows in a shift which is large, or which does not grow with the nudge.
            is_undetermined = (counted > neighbours / 2) | (
                slope * roundoff(carrier) > 16 * counted
            )
            if turn and not self._is_narrow:
                is_undetermined |= ((far < 16 * near) & (2 * near > counted)).any(0)
            by_shift = counted * (per_shift + is_undetermined * beyond_the_ceiling)
            size = np.minimum(counted / roundoff(carrier) / 4, np.max(neighbours, initial=0))
            margin = (8 if turn else 256) if may_stop_early else None
            error = fixed + by_shift + by_baseline
            yield Allowance(error, size, may_overflow, is_excused, margin, is_saturated)

    def _saturates(self) -> Any:
        """Where the reference holds a result at its dtype's limit, for smaller inputs too."""
        if self._baseline is None:
            return False
        is_at_limit = self._sizes == float(dtype_of(self._baseline.dtype).highest)
        if not is_at_limit.any():
            return False
        smaller = self._attempt(tuple(x * _JUST_SMALLER for x in in_float64(self._trial.values)))
        return smaller is not None and is_at_limit & (smaller == self.exact)

    def _samples(self, carrier: DType) -> Iterator[_Sample]:
        """Far nudges only sample the baseline, whose roundings near ones may leave unchanged."""
        values, shape, random = self._trial.values, self.exact.shape, np.random.default_rng(0)
        rounds = (None, False), (random, True), (random, False), (random, True), (random, False)
        for chance, is_far in rounds:
            shifts, by_baseline, overflows = np.zeros((len(values), *shape)), np.zeros(shape), False
            for operand, moved in nudges.nudged(values, carrier, chance, is_far):
                reference = self._attempt(in_float64(moved))
                if reference is None:
                    continue
                baseline = self._attempt(moved)
                by_baseline = np.maximum(by_baseline, self._by_baseline(baseline, reference))
                if self._is_narrow:
                    by_baseline = np.maximum(by_baseline, self._by_float32(moved, reference))
                shift = finite_size(reference - self.exact)
                shifts[operand] = np.maximum(shifts[operand], shift)
                if not is_far:
                    overflows = overflows | self._overflows(moved, baseline, reference, carrier)
            yield _Sample(shifts, is_far, by_baseline, overflows)

    def _changes(self, size: float, seed: int = 0) -> NDArray[Any]:
        return finite_size(self._signed_changes(size, seed))

    def _signed_changes(self, size: float, seed: int = 0) -> NDArray[Any]:
        """As the inputs move one way, and the other. A run that fails shows none."""
        runs = map(self._attempt, nudges.both_ways(self._trial.values, size, seed))
        return np.asarray(
            np.array([self.exact if run is None else run for run in runs]) - self.exact
        )

    def _by_baseline(self, baseline: NDArray[Any] | None, reference: NDArray[Any]) -> NDArray[Any]:
        """A multiple of its error."""
        if baseline is None:
            return np.zeros(self.exact.shape)
        if not self._is_narrow:
            return _by_wide_baseline(baseline, reference)
        error = finite_size(baseline - reference)
        # A plain function that is far off in 16 bits lacks the float32 that a kernel must use.
        return np.where(error > np.maximum(self._neighbours, 1) / 8, 0, 4 * error)

    def _by_float32(self, values: Values, reference: NDArray[Any]) -> Any:
        """A 16-bit kernel computes in float32, where terms may cancel that 16 bits made equal."""
        baseline = self._attempt(tuple(array.astype(np.float32) for array in values))
        return 0 if baseline is None else _by_wide_baseline(baseline, reference)

    def _roundings(self, arithmetic: Arithmetic) -> float:
        """How many a result may have suffered, in a plain loop."""
        extents = {**self._trial.extents, **dict.fromkeys(self._space.batches, 1)}
        extents |= {name: min(extents[name], WINDOW) for name in self._space.sliding}
        shapes = self._trial.signature.shapes(extents)
        elements = max(map(math.prod, shapes))
        result_lengths = [self.exact.shape[axis] for axis in self._mixed_axes]
        # A sum runs along about one axis, unless there are too few results for that.
        longest = max(max(shape, default=1) for shape in shapes)
        terms = min(elements, max(4 * longest, elements // max(math.prod(result_lengths), 1)))
        if not all(map(_is_noise, self._trial.values)):
            return terms + 8
        # Then the errors mostly cancel. A large total still swallows the smallest terms, and a
        # position may be multiplied by a rounded constant.
        swallowed = terms * math.sqrt(terms * arithmetic.roundoff)
        return min(terms, 4 * math.sqrt(terms) + swallowed + 2 * max(result_lengths, default=0)) + 8

    def _by_a_hair(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The height of a step that a result stands right on, and its slope elsewhere.

        A slope is the change of a result over the relative change of the inputs.
        """
        signed = self._signed_changes(nudges.HAIR)
        changes = finite_size(signed)
        is_step = self._is_one_sided(changes)
        is_lone = self._are_one_jump(signed)
        # Equal inputs may get hairs that round alike in one direction, by luck.
        if is_step.any() or is_lone.any():
            again = self._signed_changes(nudges.HAIR, seed=1)
            is_step &= self._is_one_sided(finite_size(again))
            is_step |= self._are_one_jump(np.concatenate([signed, again]))
        return np.where(is_step, changes.max(0), 0), self._slope(changes.min(0))

    def _is_one_sided(self, changes: NDArray[Any]) -> Any:
        larger, smaller = changes.max(0), changes.min(0)
        return (smaller < larger / 2**10) & (larger > self._largest_input / 2**33)

    def _are_one_jump(self, signed_changes: NDArray[Any]) -> Any:
        """As at a lone value that has a meaning of its own, such as a label of -100."""
        height = finite_size(signed_changes[0])
        return (np.ptp(signed_changes, 0) < height / 2**10) & (height > self._largest_input / 2**33)

    def _slope(self, change: NDArray[Any]) -> NDArray[Any]:
        """Steps can look like a slope, but for their height."""
        is_smooth = change < nudges.HAIR * _STEEPEST * max(self._largest_input, 1) ** 2
        return np.where(is_smooth, 2 * change / nudges.HAIR, 0)

    def _change_if_doubled(self) -> Any:
        """A norm of one or two values hardly depends on them, yet a kernel rounds them.

        With each value twice the result is the same, and it does move if the twins part.
        """
        trial, change = self._trial, np.zeros(self.exact.shape)
        for name, extent in trial.extents.items():
            if name in self._space.batches or extent not in (1, 2):
                continue
            doubled = in_float64(trial.repeated(name, 2 * extent).values)
            same = self._attempt(doubled, is_cropped=True)
            if same is None or not np.allclose(same, self.exact, 1e-6, 0, equal_nan=True):
                continue
            for twins, given in zip(doubled, trial.values):
                if twins.shape != given.shape:
                    twins[whole_box(given.shape)] *= 1 + nudges.HAIR
            if (parted := self._attempt(doubled, is_cropped=True)) is not None:
                change = np.maximum(change, finite_size(parted - same))
        return change

    @functools.cached_property
    def _largest_input(self) -> float:
        return max(map(_largest, self._trial.values))

    def _overflows(
        self, values: Values, baseline: NDArray[Any] | None, reference: Any, carrier: DType
    ) -> Any:
        """Only an overflow that float32 would have too is excused."""
        if baseline is None or carrier.top_exponent < FLOAT32.top_exponent:
            return False
        overflows = np.isfinite(reference) & ~np.isfinite(baseline)
        if not (self._is_narrow and overflows.any()):
            return overflows
        # bfloat16 has that range, but may reach a pole by rounding, as 1 - 1e-6 becomes 1.
        wider = self._attempt(tuple(array.astype(np.float32) for array in values))
        return overflows if wider is None else overflows & ~np.isfinite(wider)

    def _excuses(self, arithmetic: Arithmetic) -> tuple[Any, Any]:
        """Honest kernels differ in what overflows, and in which products with zero they skip."""
        exact, wide = self.exact, in_float64(self._trial.values)
        if self._largest_input > _largest_usual(arithmetic.dtype):
            return True, True
        has_nan = any(np.isnan(array).any() for array in wide)
        is_excused = np.isnan(exact) & ~(self._depends_on_nan(wide) if has_nan else np.False_)
        if np.isinf(exact).any():
            # One that comes of no infinite input, and of no zero as log(0) does, may be the plain
            # reference's overflow.
            finite = self._attempt(tuple(np.where(np.isinf(x) | (x == 0), 1, x) for x in wide))
            is_excused = is_excused | (np.isinf(exact) & (finite is not None and np.isinf(finite)))
        # Elsewhere a weight that underflows may meet an infinity, and give NaN.
        is_simple = self._trial.extents == self._space.least and self._largest_input <= _MODEST
        return has_nan | np.isnan(exact) | (np.isinf(exact) & (not is_simple)), is_excused

    def _depends_on_nan(self, wide: Values) -> Any:
        """Where a result moves with the inputs that are NaN. A number there has swallowed one."""
        low, high = (
            self._attempt(tuple(np.where(np.isnan(array), stand_in, array) for array in wide))
            for stand_in in (-3.0, 7.0)
        )
        if low is None or high is None:
            return np.True_
        return np.abs(high - low) > 2.0**-20 * (np.abs(high) + np.abs(low))


def _by_wide_baseline(baseline: NDArray[Any], reference: NDArray[Any]) -> NDArray[Any]:
    error = finite_size(baseline - reference)
    # Where terms cancel, a library's fused function may well err tens of times more.
    last_places = 4 * roundoff(dtype_of(baseline.dtype)) * finite_size(reference)
    return np.asarray(16 * error + 100 * np.maximum(error - last_places, 0))


def _largest_usual(dtype: DType) -> float:
    """Below this there is room for a sum of 2**16 products of two inputs."""
    return math.sqrt((FLOAT64 if dtype is FLOAT64 else FLOAT32).highest) / 2**8


def _largest(values: NDArray[Any]) -> float:
    return float(np.max(finite_size(values.astype(np.float64)), initial=0))


def _is_noise(values: NDArray[Any]) -> bool:
    """Whether their signs come at random, and none stands out. A few values have no say."""
    flat = values.reshape(-1).astype(np.float64)
    if flat.size < 64:
        return True
    sign_changes = np.mean(flat[1:] * flat[:-1] < 0)
    return bool(0.35 < sign_changes < 0.65 and np.max(np.abs(flat)) < 8 * np.mean(np.abs(flat)))
