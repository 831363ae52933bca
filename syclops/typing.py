"""The types in syclops's signatures."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from typing_extensions import TypeVar


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


class SupportsUsm(Protocol):
    @property
    def __sycl_usm_array_interface__(self) -> Mapping[str, object]: ...


class DeviceArray(SupportsUsm, Protocol):
    """A `dpnp.ndarray`. dpnp ships no types, so any attribute that is not named here is allowed."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def asnumpy(self) -> NDArray[Any]: ...
    def copy(self) -> "DeviceArray": ...
    def __getattr__(self, name: str) -> Any: ...
    def __getitem__(self, key: object) -> "DeviceArray": ...
    def __len__(self) -> int: ...
    def __int__(self) -> int: ...
    def __float__(self) -> float: ...


class Sycl(Protocol):
    """A `dpctl.SyclDevice` or `dpctl.SyclQueue`."""

    def addressof_ref(self) -> int: ...


class HasQueue(Protocol):
    """Anything that lies on a queue, such as a dpnp array or its `device`."""

    @property
    def sycl_queue(self) -> Sycl: ...


class TorchDType(Protocol):
    is_floating_point: bool


class TorchDevice(Protocol):
    @property
    def type(self) -> str: ...


Out: TypeAlias = NDArray[Any] | DeviceArray
Scalar: TypeAlias = np.number[Any] | np.bool_

Array = TypeVar("Array", bound=Out, default=NDArray[Any], covariant=True)
"""The type of one call's result: that of a dpnp operand, or else a NumPy array.

A type checker cannot know that a result has no axes, so it takes a scalar for an array too.
"""


class _OnDevice(SupportsUsm, Protocol[Array]):
    def copy(self) -> Array: ...


Input: TypeAlias = _OnDevice[Array] | ArrayLike | SupportsDLPack
"""An operand. If it is a dpnp array, that decides `Array`."""
ArrayInput: TypeAlias = Input[Any]
"""An operand that has no say in the result's type."""

DTypeInput: TypeAlias = DTypeLike | TorchDType
DeviceChoice: TypeAlias = str | Sycl | HasQueue | None
Axes: TypeAlias = int | Sequence[int] | None
AxisOrAxes: TypeAlias = int | tuple[int, ...]
Patterns: TypeAlias = str | Iterable[str]
Rule: TypeAlias = Literal["sum", "either"]
Extreme: TypeAlias = Literal["min", "max"]
DifferenceOverflow: TypeAlias = Literal["raise", "saturate"]
CastOverflow: TypeAlias = Literal["raise", "saturate", "wrap"]
Rounding: TypeAlias = Literal["exact", "nearest", "trunc", "floor", "ceil"]
InputDomain: TypeAlias = Literal["usual", "all"] | tuple[float, float]
LibraryName: TypeAlias = Literal["numpy", "dpnp", "torch"]
SameBits: TypeAlias = Literal["rerun", "layout", "batch"]


class CloseOptions(TypedDict, total=False):
    """The options of `allclose`."""

    rtol: ArrayInput | None
    atol: ArrayInput | None
    ulp: float | None
    rule: Rule
    equal_nan: bool
    mask: ArrayInput | None


class CompareOptions(CloseOptions, total=False):
    """The options that `compare`, `compare_all` and `assert_close` have in common."""

    baseline: object
    limits: Mapping[str, float] | None
    figures: str | Iterable[str]
    axis: int
    quantiles: Iterable[float]
    data_range: float | None
    check_dtype: bool
