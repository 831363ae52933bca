"""Comparing Dask arrays. Each function computes at once, and returns what its namesake does."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from syclops._arrays.axes import Box, Shape
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import Operand, take
from syclops._backend.memory import to_host
from syclops.comparison import calls
from syclops.comparison.pairs import PIECE_BYTES, Pair, Piece
from syclops.comparison.result import Comparison
from syclops.dask.chunks import aligned, check_device, da, lazy, rechunking
from syclops.typing import ArrayInput

T = TypeVar("T")


def allclose(
    actual: ArrayInput, expected: ArrayInput, *, device: str | None = None, **options: Any
) -> bool:
    """Return `syclops.allclose`, with its options."""
    check_device(device)
    if unknown := options.keys() - {"rtol", "atol", "ulp", "rule", "equal_nan", "mask"}:
        raise TypeError(f"allclose got an unexpected keyword argument {unknown.pop()!r}")
    return calls.all_close(_LazyPair, actual, expected, options, device)


def compare(
    actual: ArrayInput, expected: ArrayInput, *, device: str | None = None, **options: Any
) -> Comparison:
    """Return `syclops.compare`, with its options. Quantiles compute the arrays three more times."""
    check_device(device)
    return calls.compare_one(_LazyPair, actual, expected, options, device)


def assert_close(
    actual: object,
    expected: object,
    *,
    overrides: Mapping[str, Mapping[str, Any]] | None = None,
    only: calls.Patterns = (),
    ignore: calls.Patterns = (),
    msg: str | Callable[[str], str] | None = None,
    device: str | None = None,
    **options: Any,
) -> None:
    """Do as `syclops.assert_close` does, with its options, on Dask arrays or trees of them."""
    __tracebackhide__ = True
    check_device(device)
    calls.batch(_LazyPair, actual, expected, options, overrides, only, ignore, device).demand(msg)


def _operand(array: Any) -> Operand:
    return Operand(array, dtype_of(array.dtype), False)


class _LazyPair(Pair):
    @staticmethod
    def take_side(value: Any) -> tuple[Operand, bool]:
        if not isinstance(value, da.Array):
            operand, is_complex = Pair.take_side(value)
            return _operand(lazy(operand)), is_complex
        is_complex = value.dtype.kind == "c"
        return _operand(
            lazy(da.stack([value.real, value.imag], -1) if is_complex else value)
        ), is_complex

    @staticmethod
    def take_checked(
        value: Any, check: Callable[..., Any], dtype: DType | None, choice: Any
    ) -> Operand:
        array = lazy(value)
        meta = np.empty((0,) * array.ndim, dtype.numpy if dtype else array.dtype)
        return _operand(da.map_blocks(_checked, array, check=check, device=choice, meta=meta))

    def piece_size(self) -> int:
        return self._most_copied()

    def fold(self, measure: Callable[[Piece], T], merge: Callable[[T, T], T]) -> T:
        arrays, window = aligned(*[take(side).array for side in self.sides.values()]), self._window
        if window is not None:
            arrays = [array[window] for array in arrays]
        if (axis := self._whole_axis) is not None and arrays[0].numblocks[axis] > 1:
            cuts = {a: -1 if a == axis else "auto" for a in range(arrays[0].ndim)}
            chunks = arrays[0].rechunk(cuts, block_size_limit=4 * PIECE_BYTES).chunks
            with rechunking(*arrays):
                arrays = [array.rechunk(chunks) for array in arrays]
        ones = tuple((1,) * count for count in arrays[0].numblocks)
        meta = np.empty((0,) * arrays[0].ndim, object)
        task = _Opaque(functools.partial(_measure, measure, tuple(self.sides), window, self.choice))
        parts = da.map_blocks(_run, *arrays, task=task, chunks=ones, meta=meta)
        merge_all = functools.partial(_merge, merge)
        whole = da.reduction(parts, merge_all, merge_all, keepdims=True, dtype=object, meta=meta)
        result: T = np.asarray(whole.compute()).item().value
        return result


class _Opaque:
    """Keeps Dask and NumPy from looking inside a tuple or an array."""

    def __init__(self, value: Any):
        self.value = value


def _checked(block: Any, check: Callable[..., Any], device: Any) -> Any:
    return to_host(take(check(take(block), device)))


def _run(*blocks: Any, task: _Opaque, block_info: Any = None) -> Any:
    origin = tuple([start for start, _ in block_info[0]["array-location"]])
    return np.full((1,) * len(origin), _Opaque(task.value(blocks, origin)))


def _measure(
    measure: Any, names: Any, window: Box | None, device: Any, blocks: Any, origin: Shape
) -> Any:
    if window is not None:
        origin = tuple(map(operator.add, origin, [run.start for run in window]))
    return measure(Piece.place(device, dict(zip(names, map(take, blocks))), origin))


def _merge(
    merge: Any, parts: Any, axis: Shape, keepdims: bool, computing_meta: bool = False
) -> Any:
    if computing_meta:
        return parts
    return np.full(
        (1,) * parts.ndim, _Opaque(functools.reduce(merge, [part.value for part in parts.flat]))
    )
