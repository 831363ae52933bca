"""The selected queue, and putting arrays on it."""

from syclops._arrays.operands import take
from syclops._backend import memory
from syclops._backend.devices import select_device
from syclops.typing import ArrayInput, DeviceArray, DeviceChoice, Sycl


def get_queue(device: DeviceChoice = None) -> Sycl:
    """Return the `dpctl.SyclQueue` on which syclops computes.

    Args:
        device: A filter string such as "cpu" or "gpu", a SyclDevice or a SyclQueue. By default it
            is SYCLOPS_DEVICE, or else dpctl's default.

    Raises:
        DeviceError: The device is absent. The message lists those present.
    """
    queue: Sycl = select_device(device).queue
    return queue


def asarray(x: ArrayInput, *, device: DeviceChoice = None) -> DeviceArray:
    """Return `x` as a dpnp array on the selected queue, with every value unchanged.

    bfloat16 and float8, which dpnp lacks, become float32. An array that is already on the queue
    is not copied.

    Args:
        x: A NumPy or dpnp array, a torch tensor, a number or a list of numbers.
        device: Where to put it, as in `get_queue`.

    Raises:
        DeviceError: `x` is float64 and the device has none.

    Examples:
        >>> syclops.asarray([3, 250]).sycl_queue == syclops.get_queue()
        True
    """
    array: DeviceArray = memory.to_dpnp(select_device(device), take(x))
    return array
