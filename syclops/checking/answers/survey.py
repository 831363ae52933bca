"""Learning from a reference which shapes it takes, and how its results depend on each axis."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops.checking.answers.expected import Reference, RefusalError
from syclops.checking.answers.own import OwnReference
from syclops.checking.inputs import patterns
from syclops.checking.inputs.drawing import Source
from syclops.checking.inputs.shapes import Extents
from syclops.checking.inputs.space import WINDOW, Space
from syclops.checking.inputs.trials import Trial

MAX_FIXED_ELEMENTS = 2**21
_DRAWS_FOR_A_BATCH = 8
_SHORT_EXTENTS = 4  # how many are kept for each name


def survey(reference: Reference, source: Source) -> Space:
    plain = _plain_trial(reference, source)
    short = {name: _short_extents(reference, plain, name) for name in plain.extents}
    # On one input, a running maximum may look as if each result stood alone.
    others = [source.draw(plain.extents, patterns.ordinary) for _ in range(_DRAWS_FOR_A_BATCH)]
    answered = [plain, *(trial for trial in others if _answer(reference, trial) is not None)]
    batches = {}
    for name in plain.extents:
        first, *rest = {_batch_axis(reference, trial, name) for trial in answered}
        if first is not None and not rest:
            batches[name] = first
    return Space(plain, short, batches)


def _candidates(source: Source) -> Iterator[Extents]:
    """No two names have the same extent, so that shapes which only fit by chance are refused."""
    names = source.signature.names
    for unit in (1, 2, 8, 32):
        extents = unit * np.arange(3, 3 + len(names))
        orders = extents, extents[::-1], *(source.random.permutation(extents) for _ in range(6))
        yield from (dict(zip(names, order.tolist())) for order in orders)


def _plain_trial(reference: Reference, source: Source) -> Trial:
    refusals = []
    for extents in _candidates(source):
        if source.signature.largest_size(extents) > MAX_FIXED_ELEMENTS:
            continue
        # A cast may refuse the first two for their values.
        for pattern in (patterns.ordinary, patterns.whole, patterns.ones):
            trial = source.draw(extents, pattern)
            try:
                if np.isfinite(reference.answer(trial.values)).any():
                    return trial
                raise RefusalError(ValueError("its result has no finite value"))
            except RefusalError as refusal:
                refusals.append((source.signature.shapes(extents), refusal))
    if not refusals:
        raise ValueError(
            f"shapes gives an operand over {MAX_FIXED_ELEMENTS:,} elements with only a few along "
            "each named axis; shorten the fixed axes"
        )
    shapes, first = refusals[0]
    raise ValueError(
        f"like takes none of the plain inputs that were tried. "
        f"For the shapes {', '.join(map(str, shapes))}, {reference.name} gave {first}. "
        "If it needs multiples of a length, say so in shapes, as in 100*n"
    ) from first.cause


def _resized(plain: Trial, extents: Extents) -> Trial:
    """The plain values again, repeated or cut to other extents."""
    for name, extent in extents.items():
        is_shorter = extent < plain.extents[name]
        plain = plain.only(name, 0, extent) if is_shorter else plain.repeated(name, extent)
    return plain


def _answer(reference: Reference, trial: Trial) -> NDArray[Any] | None:
    try:
        return reference.answer(trial.values)
    except RefusalError:
        return None


def _short_extents(reference: Reference, plain: Trial, name: str) -> list[int]:
    taken = []
    for extent in (1, 2, 3, 5, 4, 6, 8, 16, 32):
        answer = _answer(reference, _resized(plain, {name: extent}))
        if answer is not None and answer.size:
            taken.append(extent)
        if len(taken) == _SHORT_EXTENTS:
            break
    return sorted(taken) or [plain.extents[name]]


def _batch_axis(reference: Reference, plain: Trial, name: str) -> int | None:
    """The axis of the result whose every index can be computed from that index alone."""
    whole = reference.answer(plain.values).astype(np.float64)
    extent = plain.extents[name]
    axis = None
    for index in range(extent):
        part = _answer(reference, plain.only(name, index, index + 1))
        if part is None or part.ndim != whole.ndim:
            return None
        cut = [at for at in range(whole.ndim) if part.shape[at] != whole.shape[at]]
        if len(cut) != 1 or (part.shape[cut[0]], whole.shape[cut[0]]) != (1, extent):
            return None
        (axis,) = cut
        if not np.allclose(part.astype(np.float64), whole.take([index], axis), equal_nan=True):
            return None
    return axis


def survey_own(reference: OwnReference, source: Source) -> Space:
    """Also what a function of unknown cost, with unknown special cases, can be given."""
    space = survey(reference, source)
    try:
        reference.run(space.plain.values)
    except RefusalError as refusal:
        raise ValueError(
            f"like must also run in {source.dtype}, as the baseline, but gave {refusal}"
        ) from refusal.cause
    quadratic = frozenset(n for n in space.short if _is_quadratic(reference, space, n))
    space = space._replace(quadratic=quadratic)
    sliding = frozenset(n for n in space.short if _slides(reference, space, source, n))
    space = space._replace(sliding=sliding)
    if not (source.domain.is_usual and source.dtype.has_infinity):
        return space
    withheld = {
        operand: tuple(
            infinity
            for infinity in (math.inf, -math.inf)
            if _makes_nan(reference, space.plain, operand, infinity)
        )
        for operand in source.value_operands
    }
    return space._replace(withheld=withheld)


def _is_quadratic(reference: OwnReference, space: Space, name: str) -> bool:
    """Self-attention on 70,001 tokens would take minutes, and 40 GB."""
    if name in space.batches:
        return False
    result_grows = _result_size(reference, space, name, 2) > _result_size(reference, space, name, 1)
    parameters = space.signature.parameters
    leading = [each for each in parameters if any(axis.name == name for axis in each.axes[:-1])]
    if result_grows and len(leading) > 1:  # a fused attention takes little memory, but the time
        return True
    peaks = [_peak_bytes(reference, space, name, extent) for extent in (256, 512)]
    if peaks[0] is None or peaks[1] is None:
        return result_grows
    return peaks[1] - 2 * peaks[0] > 256**2


def _slides(reference: OwnReference, space: Space, source: Source, name: str) -> bool:
    """Then each half of an input gives results that the whole gives too, but for a few at the cut.

    A total does not, and nor does a formula of the position, whose errors grow with the length.
    """
    extents = {**space.plain.extents, name: 2 * WINDOW}
    if name in space.batches or not space.affords(extents):
        return False
    whole = source.draw(extents, patterns.ordinary)
    trials = whole, whole.only(name, 0, WINDOW), whole.only(name, WINDOW, 2 * WINDOW)
    answers = [_answer(reference, trial) for trial in trials]
    # Rounded, since a library may add in another order near the end of an array.
    values = [np.unique(each.astype(np.float32)) for each in answers if each is not None]
    return len(values) == len(trials) and all(
        2 * np.isin(half, values[0]).sum() > max(len(half), WINDOW / 4) for half in values[1:]
    )


def _result_size(reference: Reference, space: Space, name: str, times: int) -> int:
    answer = _answer(reference, _resized(space.plain, {name: times * space.plain.extents[name]}))
    return 0 if answer is None else answer.size


def _peak_bytes(reference: OwnReference, space: Space, name: str, extent: int) -> int | None:
    extents = {**space.least, name: extent}
    if not space.affords(extents):
        return None
    trial = _resized(space.plain, extents)
    return reference.library.peak_bytes(lambda: _answer(reference, trial))


def _makes_nan(reference: Reference, plain: Trial, operand: int, infinity: float) -> bool:
    """A score of -inf is a mask. An infinite key is not: honest kernels differ in its NaNs."""
    before = np.isnan(reference.answer(plain.values))
    size = plain.values[operand].size
    for place in {size - 1, size // 2, size // 3}:
        values = plain.values[operand].copy()
        values.flat[place] = infinity
        after = _answer(reference, plain.with_values(operand, values))
        # A result's length may depend on the values.
        if after is not None and after.shape == before.shape and (np.isnan(after) & ~before).any():
            return True
    return False
