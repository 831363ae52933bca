"""The selected queue, and putting arrays on it."""

from typing import Any

from syclops._arrays.operands import take
from syclops._engine import memory
from syclops._engine.devices import select_device


def get_queue(device: Any = None) -> Any:
    """Return the `dpctl.SyclQueue` of `device`, else of SYCLOPS_DEVICE, else dpctl's default.

    Raises:
        DeviceError: The device is absent. The message lists those present.
    """
    return select_device(device).queue


def asarray(x: Any, *, device: Any = None) -> Any:
    """Return `x` as a dpnp array on the selected queue, with every value unchanged.

    bfloat16 and float8, which dpnp lacks, become float32. An array that is already on the queue
    is not copied.

    Raises:
        DeviceError: `x` is float64 and the device has none.
    """
    return memory.to_dpnp(select_device(device), take(x))
