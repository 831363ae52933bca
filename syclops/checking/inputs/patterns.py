"""Kinds of data, each of which shows faults that normally distributed values hide."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType
from syclops.checking.inputs import samples
from syclops.checking.inputs.domains import in_dtype

Random: TypeAlias = np.random.Generator
Pattern: TypeAlias = Callable[[Random, Shape, DType], NDArray[Any]]

_LARGE = 8, 100, 1e3, 1e5, 1e10, 1e16, 1e30, 1e100, 1e200
_SMALL = 0.1, 1e-2, 1e-3, 1e-6, 1e-12, 1e-25, 1e-40, 1e-200, 1e-310
_FAR = 30, 300, 1e3, 1e4, 1e5, 1e7, 1e12


def _normal(random: Random, shape: Shape, dtype: DType) -> NDArray[np.float64]:
    spread = 1 if dtype.is_float else min(30, dtype.highest)
    return np.asarray(random.normal(0, spread, shape))


def ordinary(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    return in_dtype(_normal(random, shape, dtype), dtype)


def uniform(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    """From 0 to 1, as pixels and probabilities are."""
    return in_dtype(
        random.random(shape) * (1 if dtype.is_float else min(255, dtype.highest)), dtype
    )


def whole(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    """Their sums are exact in any order, so a single lost term shows however many there are."""
    return in_dtype(random.integers(1, 4, shape), dtype)


def ones(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    return np.ones(shape, dtype.numpy)


def heavy_tail(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    """The last index of each axis outweighs the rest."""
    values = _normal(random, shape, dtype)
    sign = random.choice([-1, 1, 1]) if dtype.is_signed else 1
    spread = 1 if dtype.is_float else 30
    for axis, length in enumerate(shape):
        if length:
            weight = spread * sign * (6 + length**0.5 / 2) * (1 + axis / 2)
            np.moveaxis(values, axis, 0)[-1] += weight
    return in_dtype(values, dtype)


def scaled(scale: float, sign: int = 0) -> Pattern:
    """With a sign, all values have it, and none is near zero."""

    def pattern(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
        values = _normal(random, shape, dtype)
        return in_dtype(scale * (sign * (np.abs(values) + 1) if sign else values), dtype)

    return pattern


def with_norm(norm: float) -> Pattern:
    """However many values there are."""

    def pattern(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
        values = _normal(random, shape, dtype)
        return in_dtype(values * (norm / np.linalg.norm(values)), dtype)

    return pattern


def around(centre: float) -> Pattern:
    return lambda random, shape, dtype: in_dtype(centre + _normal(random, shape, dtype), dtype)


def outlying(axis: int) -> Pattern:
    """One row or column is a thousand times as large as the others."""

    def pattern(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
        values = _normal(random, shape, dtype)
        if values.ndim and values.size:
            np.moveaxis(values, axis, 0)[random.integers(shape[axis])] *= 1000
        return in_dtype(values, dtype)

    return pattern


def in_order(step: int) -> Pattern:
    def pattern(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
        values = np.sort(10 * _normal(random, shape, dtype), axis=None)
        return in_dtype(values[::step].reshape(shape), dtype)

    return pattern


def constant(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    return in_dtype(np.full(shape, _normal(random, (), dtype)), dtype)


def mostly_zero(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    return in_dtype(_normal(random, shape, dtype) * (random.random(shape) < 0.2), dtype)


def halves(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    return in_dtype(random.integers(-16, 17, shape) / 2, dtype)


def few_bits(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    """Some lie halfway between two values of any narrower dtype."""
    digits = random.integers(1, min(dtype.digits, 53) + 1, shape)
    integers = np.rint(np.ldexp(random.uniform(-1, 1, shape), digits))
    return in_dtype(np.ldexp(integers, 2 - digits) if dtype.is_float else integers, dtype)


def finite_bits(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    return samples.finite_bits(dtype.name, shape, int(random.integers(2**32)))


def _with_edges(share: float) -> Pattern:
    def pattern(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
        edges = samples.quiet(samples.edge_values(dtype.name))
        chosen = edges[random.integers(edges.size, size=shape)]
        return np.where(random.random(shape) < share, chosen, ordinary(random, shape, dtype))

    return pattern


def _masked(is_masked: Callable[[Random, Shape], NDArray[np.bool_]]) -> Pattern:
    def pattern(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
        values = ordinary(random, shape, dtype)
        if values.ndim:
            values[np.broadcast_to(is_masked(random, shape), shape)] = -np.inf
        return values

    return pattern


_PADDED_AT_THE_START = _masked(lambda random, shape: np.arange(shape[-1]) < 0.7 * shape[-1] - 1)
_PADDED_AT_THE_END = _masked(lambda random, shape: np.arange(shape[-1]) > 0.3 * shape[-1])
# Each row has another number of values left, but at least one.
PADDED_UNEVENLY = _masked(
    lambda random, shape: np.arange(shape[-1]) < random.integers(shape[-1], size=(*shape[:-1], 1))
)


def from_seeds(like: NDArray[Any]) -> Iterator[tuple[str, NDArray[Any]]]:
    """Arrays that one line of the user's code can make again, each with that line's start."""
    for centre, seed in itertools.product((0, 3, 300, 10_000), range(2)):
        values = np.random.default_rng(seed).normal(centre, 1, like.shape).astype(like.dtype)
        yield f"np.random.default_rng({seed}).normal({centre}, 1, {like.shape})", values


def finite_patterns(dtype: DType) -> Iterator[Pattern]:
    """From the everyday to the rare, so that the first fault found is the likeliest to matter."""
    yield from (scaled(1, -1), scaled(1, 1), constant, mostly_zero, halves)
    yield from (in_order(1), in_order(-1), outlying(0), outlying(-1))
    for centre in _FAR:
        if centre < min(dtype.highest, 2 ** (dtype.digits + 1)):
            yield from (around(centre), around(-centre))
    for scale in _SMALL:
        if dtype.is_float and scale > 2.0**dtype.unit_exponent:
            yield scaled(scale)
    for scale in _LARGE:
        if scale < dtype.highest:
            yield from (scaled(scale), scaled(scale, -1), scaled(scale, 1))
    yield from (few_bits, finite_bits)


def special_patterns(dtype: DType) -> Iterator[Pattern]:
    if dtype.has_infinity:
        # As attention masks a row: here and there, from its start, or to its end.
        yield _masked(lambda random, shape: random.random(shape) < 0.3)
        yield from (_PADDED_AT_THE_START, _PADDED_AT_THE_END)
    yield from (_with_edges(0.05), _with_edges(1))


def _filled(value: float) -> Pattern:
    return lambda random, shape, dtype: np.full(shape, value, dtype.numpy)


def _with_one_nan(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
    values = ordinary(random, shape, dtype)
    values.flat[random.integers(values.size)] = np.nan
    return values


def _needle(background: float, needle: float, *, at_a_seam: bool) -> Pattern:
    """It is the last element, or the first of a block whose length is any power of two."""

    def pattern(random: Random, shape: Shape, dtype: DType) -> NDArray[Any]:
        values = np.full(shape, background, dtype.numpy)
        place = [-1] * len(shape)
        if at_a_seam and shape:
            place[int(np.argmax(shape))] = 2 ** (max(shape) - 1).bit_length() // 2
        values[tuple(place)] = needle
        return values

    return pattern


def needles(dtype: DType) -> Iterator[tuple[Pattern, Pattern]]:
    """A constant with one other value, and the same constant alone.

    On other data a long product is zero or infinite, and the first values settle `all` or `any`.
    """
    with_nan = [(1, np.nan)] if dtype.is_float else []
    for background, needle in (1, 0), (0, 1), (1, 2), *with_nan:
        for at_a_seam in (False, True):
            yield _needle(background, needle, at_a_seam=at_a_seam), _filled(background)


def for_long_lines(dtype: DType) -> Iterator[tuple[Pattern, ...]]:
    """Each has a pattern for every operand, or two that the operands take in turn."""
    yield from ((scaled(1, -1),), (scaled(1, 1),), (constant,))
    if not dtype.is_float:
        highest, lowest = _filled(dtype.highest), _filled(dtype.lowest)
        yield from ((highest,), (lowest,), (highest, lowest))
        return
    yield (_with_one_nan, ordinary)
    if dtype.has_infinity:
        yield from ((padded, ordinary) for padded in (_PADDED_AT_THE_START, _PADDED_AT_THE_END))
