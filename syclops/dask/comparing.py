"""Comparing Dask arrays. Each function computes at once, and returns what its namesake does."""

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, Generic, TypeVar, Unpack

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, box_origin
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import Operand, take
from syclops._backend.memory import to_host
from syclops._docstrings import described
from syclops.comparison import arguments
from syclops.comparison.calls import Comparator, Message
from syclops.comparison.measure import pieces
from syclops.comparison.measure.pieces import ANY_CUT, Cut, Piece, fold_here
from syclops.comparison.pairing.pairs import Pair, Roles
from syclops.comparison.pairing.sides import Check, Intake, Side, Storage, take_side
from syclops.comparison.plan import Selection
from syclops.comparison.result import Comparison
from syclops.comparison.rules.options import Options, take_overrides
from syclops.dask.arguments import ON_ANY_WORKER
from syclops.dask.chunks import (
    ChunkInfo,
    Lazy,
    aligned,
    check_device,
    da,
    lazy,
    origin_of,
    rechunking,
    reduce_chunks,
)
from syclops.typing import ArrayInput, CloseOptions, CompareOptions, DeviceChoice, Patterns

T = TypeVar("T")


@described(arguments.OF_ALLCLOSE, ON_ANY_WORKER)
def allclose(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    device: str | None = None,
    **options: Unpack[CloseOptions],
) -> bool:
    """Return `syclops.allclose`, with its options."""
    if unknown := options.keys() - CloseOptions.__annotations__.keys():
        raise TypeError(f"allclose got an unexpected keyword argument {unknown.pop()!r}")
    return _comparator(device).allclose(actual, expected, Options(**options))


@described(arguments.OF_COMPARE, ON_ANY_WORKER)
def compare(
    actual: ArrayInput,
    expected: ArrayInput,
    *,
    device: str | None = None,
    **options: Unpack[CompareOptions],
) -> Comparison:
    """Return `syclops.compare`, with its options. Quantiles compute the arrays three more times."""
    return _comparator(device).compare(actual, expected, Options(**options))


@described(arguments.OF_ASSERT_CLOSE, ON_ANY_WORKER)
def assert_close(
    actual: object,
    expected: object,
    *,
    overrides: Mapping[str, Mapping[str, object]] | None = None,
    only: Patterns = (),
    ignore: Patterns = (),
    msg: Message = None,
    device: str | None = None,
    **options: Unpack[CompareOptions],
) -> None:
    """Do as `syclops.assert_close` does, with its options, on Dask arrays or trees of them."""
    __tracebackhide__ = True
    selection = Selection(only, ignore, take_overrides(overrides))
    _comparator(device).assert_close(actual, expected, Options(**options), selection, msg)


def _comparator(device: str | None) -> Comparator:
    check_device(device)
    return Comparator(device, Intake(_take_side, _take_checked_side), fold_on_dask)


def _as_operand(array: Lazy) -> Operand:
    return Operand(array, dtype_of(array.dtype), False)


def _take_side(value: object) -> Side:
    if not isinstance(value, da.Array):
        side = take_side(value)
        return side._replace(values=_as_operand(lazy(side.whole())), storage=Storage.LAZY)
    is_complex = value.dtype.kind == "c"
    parts = da.stack([value.real, value.imag], -1) if is_complex else value
    return Side(_as_operand(lazy(parts)), Storage.LAZY, is_complex=is_complex)


def _take_checked_side(
    value: object, check: Check, dtype: DType | None, device: DeviceChoice
) -> Side:
    array = lazy(value)
    meta = np.empty((0,) * array.ndim, dtype.numpy if dtype else array.dtype)
    checked = da.map_blocks(_check_chunk, array, check=check, device=device, meta=meta)
    return Side(_as_operand(checked), Storage.LAZY)


def _check_chunk(chunk: NDArray[Any], check: Check, device: DeviceChoice) -> NDArray[Any]:
    return to_host(check(take(chunk), device))


def fold_on_dask(
    pair: Pair, measure: Callable[[Piece], T], merge: Callable[[T, T], T], cut: Cut = ANY_CUT
) -> T:
    """Each chunk is a piece, and the measurements merge in a tree."""
    if pair.sides.actual.storage is not Storage.LAZY:  # two loaded files, which lie here
        return fold_here(pair, measure, merge, cut)
    arrays = aligned(*[_as_lazy(side) for side in pair.sides.present()])
    origin = (0,) * len(pair.shape)
    if cut.window is not None:
        arrays, origin = [array[cut.window] for array in arrays], box_origin(cut.window)
    arrays = _with_whole_axes(arrays, cut.whole_axes)
    task = _Task(measure, pair.sides.map(lambda _: True), origin, pair.device)
    one_each = tuple((1,) * count for count in arrays[0].numblocks)
    meta = np.empty((0,) * arrays[0].ndim, object)
    parts = da.map_blocks(_measure_chunk, *arrays, task=task, chunks=one_each, meta=meta)
    all_axes = tuple(range(parts.ndim))
    whole = reduce_chunks(parts, functools.partial(_merge_boxed, merge), all_axes)
    boxed: _Boxed[T] = np.asarray(whole.compute()).item()
    return boxed.value


def _as_lazy(side: Side) -> Lazy:
    array: Lazy = side.whole().array if side.storage is Storage.LAZY else lazy(side.whole())
    return array


def _with_whole_axes(arrays: list[Lazy], axes: Shape) -> list[Lazy]:
    if all(arrays[0].numblocks[axis] == 1 for axis in axes):
        return arrays
    sizes = {each: -1 if each in axes else "auto" for each in range(arrays[0].ndim)}
    with rechunking(*arrays):
        chunks = arrays[0].rechunk(sizes, block_size_limit=4 * pieces.PIECE_BYTES).chunks
        return [array.rechunk(chunks) for array in arrays]


# These two are plain classes, since Dask and NumPy would look inside a tuple or a dataclass.
class _Task(Generic[T]):
    """What is done to each chunk."""

    def __init__(
        self, measure: Callable[[Piece], T], roles: Roles[bool], origin: Shape, device: DeviceChoice
    ):
        self.measure = measure
        self.roles = roles
        self.origin = origin
        self.device = device


class _Boxed(Generic[T]):
    """A measurement, as the one element of a chunk."""

    def __init__(self, value: T):
        self.value = value


def _measure_chunk(
    *chunks: NDArray[Any], task: _Task[T], block_info: ChunkInfo
) -> NDArray[np.object_]:
    origin = tuple(map(operator.add, task.origin, origin_of(block_info[0])))
    operands = task.roles.filled_with([take(chunk) for chunk in chunks])
    measurement = task.measure(Piece.place(task.device, operands, origin))
    return np.full((1,) * len(origin), _Boxed(measurement))


def _merge_boxed(merge: Callable[[T, T], T], parts: NDArray[Any]) -> NDArray[np.object_]:
    merged = functools.reduce(merge, [part.value for part in np.asarray(parts).flat])
    return np.full((1,) * np.ndim(parts), _Boxed(merged))
