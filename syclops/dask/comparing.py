"""Comparing Dask arrays. Each function computes at once, and returns what its namesake does."""

import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import dtype_of
from syclops._arrays.operands import Operand, is_python_number, take
from syclops.comparison.batch import Batch
from syclops.comparison.criteria import Criteria
from syclops.comparison.judge import is_within, judge
from syclops.comparison.pairs import Pair, Piece
from syclops.comparison.result import Comparison
from syclops.comparison.tolerance import Tolerance
from syclops.comparison.trees import pair_leaves
from syclops.dask.chunks import aligned, check_device, da, lazy

T = TypeVar("T")


def allclose(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    rule: str = "sum",
    equal_nan: bool = False,
    device: str | None = None,
) -> bool:
    """Return `syclops.allclose`."""
    tolerance = Tolerance.parse(rtol, atol, ulp, rule, equal_nan)
    return is_within(_LazyPair(actual, expected, device), tolerance)


def compare(actual: Any, expected: Any, *, device: str | None = None, **options: Any) -> Comparison:
    """Return `syclops.compare`, with its options. Quantiles compute the arrays three more times."""
    return judge(_LazyPair(actual, expected, device), Criteria.parse(**options))


def assert_close(
    actual: Any,
    expected: Any,
    *,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    msg: str | None = None,
    device: str | None = None,
    **options: Any,
) -> None:
    """Do as `syclops.assert_close` does, with its options, on Dask arrays or trees of them."""
    __tracebackhide__ = True
    leaves = pair_leaves(actual, expected, _LazyPair, device)
    Batch(leaves, options, (overrides or {}).items()).demand(msg)


class _LazyPair(Pair):
    def __init__(self, actual: Any, expected: Any, device: Any):
        check_device(device)
        self._arrays = lazy(actual), lazy(expected)
        first, second = (Operand(array, dtype_of(array.dtype), False) for array in self._arrays)
        super().__init__(
            first, second, device, (is_python_number(actual), is_python_number(expected))
        )

    def fold(self, measure: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        arrays = aligned(*self._arrays)
        ones, meta = (
            tuple((1,) * count for count in arrays[0].numblocks),
            np.empty((0,) * arrays[0].ndim, object),
        )
        parts = da.map_blocks(
            _measure, *arrays, measure=_Opaque(measure), device=self.choice, chunks=ones, meta=meta
        )
        merge_all = functools.partial(_merge, merge)
        whole = da.reduction(parts, merge_all, merge_all, keepdims=True, dtype=object, meta=meta)
        result: T = np.asarray(whole.compute()).item().value
        return result


class _Opaque:
    """Keeps Dask and NumPy from looking inside a tuple or an array."""

    def __init__(self, value: Any):
        self.value = value


def _measure(
    actual: Any, expected: Any, measure: _Opaque, device: Any, block_info: Any = None
) -> Any:
    origin = tuple([start for start, _ in block_info[0]["array-location"]])
    found = measure.value(Piece.place(device, take(actual), take(expected), origin))
    return np.full((1,) * len(origin), _Opaque(found))


def _merge(
    merge: Any, parts: Any, axis: Shape, keepdims: bool, computing_meta: bool = False
) -> Any:
    if computing_meta:
        return parts
    return np.full(
        (1,) * parts.ndim, _Opaque(functools.reduce(merge, [part.value for part in parts.flat]))
    )
