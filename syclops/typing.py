"""The types in syclops's signatures."""

from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray


class SupportsDLPack(Protocol):
    def __dlpack_device__(self) -> tuple[int, int]: ...


class SupportsUsm(Protocol):
    @property
    def __sycl_usm_array_interface__(self) -> dict[str, Any]: ...


class DeviceArray(SupportsUsm, Protocol):
    """A `dpnp.ndarray`. dpnp ships no types."""

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any]: ...
    def asnumpy(self) -> NDArray[Any]: ...


class Sycl(Protocol):
    """A `dpctl.SyclDevice` or `dpctl.SyclQueue`."""

    def addressof_ref(self) -> int: ...


class TorchDType(Protocol):
    is_floating_point: bool


ArrayInput: TypeAlias = ArrayLike | SupportsDLPack | SupportsUsm
Out: TypeAlias = NDArray[Any] | DeviceArray
Result: TypeAlias = Out | np.generic
"""A dpnp array if an operand is one; else a NumPy array, or a scalar if it has no axes."""
DTypeInput: TypeAlias = DTypeLike | TorchDType
DeviceChoice: TypeAlias = str | Sycl | None
Axes: TypeAlias = int | Sequence[int] | None
Rule: TypeAlias = Literal["sum", "either"]
