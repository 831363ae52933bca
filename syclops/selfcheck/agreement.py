"""Whether one call gives the same outcome in syclops and in `host_ref`."""

import math
import re
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

import host_ref
import syclops
from syclops._arrays.axes import byte_span, format_index, unravel
from syclops._arrays.dtypes import FLOAT16, FLOAT64, dtype_of
from syclops._arrays.operands import take
from syclops._backend.devices import Device, select_device
from syclops._backend.memory import to_dpnp
from syclops.typing import DeviceChoice

_REFUSALS = (OverflowError, TypeError, ValueError)


class Case:
    """A call of a public function, with host operands.

    A refusal counts as agreement only if it is stated: `raises` is the error that both libraries
    must give, and `may_raise` lists those that both may give. `host_ref` has no `diagnose`, so a
    case of that states what it `finds`.
    """

    def __init__(
        self,
        function: str,
        *operands: object,
        raises: type[Exception] | None = None,
        may_raise: tuple[type[Exception], ...] = (),
        finds: list[str] | None = None,
        **options: object,
    ):
        self.finds = finds
        self.function = function
        self.operands = operands
        self.options = options
        self.raises = raises
        self.refusals = (raises,) if raises else may_raise

    def __repr__(self) -> str:
        words = [*map(_brief, self.operands)]
        words += [f"{name}={_brief(value)}" for name, value in self.options.items()]
        return f"{self.function}({', '.join(words)})"

    def run(
        self,
        library: ModuleType,
        move: Callable[[object], object] = lambda value: value,
        **extra: object,
    ) -> Any:
        """The result, or the error by which the library refuses the call."""
        options = {name: move(value) for name, value in self.options.items()}
        if library is host_ref:
            options.pop("consistent", None)
        try:
            return getattr(library, self.function)(*map(move, self.operands), **options, **extra)
        except _REFUSALS as error:
            return error


def _brief(value: object) -> str:
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else repr(value)


def disagreement_or_error(case: Case, device: Device) -> str | None:
    try:
        return disagreement(case, device)
    except Exception as error:  # garbage from a device can raise anything
        return f"{case}: {error!r}"


def disagreement(
    case: Case, device_choice: DeviceChoice = None, *, resident: bool = True
) -> str | None:
    """How syclops departs from the reference: with host operands, then with `resident` ones."""
    device = select_device(device_choice)
    if case.finds is not None:
        findings = [str(finding) for finding in case.run(syclops, device=device_choice)]
        return None if findings == case.finds else f"{case}: got {findings}, expected {case.finds}"
    expected = case.run(host_ref)
    if isinstance(expected, Exception) and not isinstance(expected, case.refusals):
        return f"{case}: host_ref refuses it with {expected!r}, which the case does not state"
    if case.raises and not isinstance(expected, case.raises):
        return f"{case}: host_ref does not raise {case.raises.__name__}"
    if difference := _difference(case.run(syclops, device=device_choice), expected):
        return f"{case}: {difference}"
    if not resident:
        return None
    asked = case.operands[1] if case.function == "cast" else case.options.get("dtype")
    if str(asked).startswith(("bfloat16", "float8")):
        return None  # dpnp has no such dtype
    try:
        actual = case.run(
            syclops, lambda value: with_same_layout(device, value), device=device_choice
        )
    except syclops.DeviceError as error:
        if "dpnp cannot hold" in str(error) and _may_be_unheld(device, expected):
            return None
        raise
    difference = _difference(actual.asnumpy() if hasattr(actual, "asnumpy") else actual, expected)
    return difference and f"{case} on dpnp arrays: {difference}"


def _may_be_unheld(device: Device, expected: object) -> bool:
    """Whether the result may have a dtype that dpnp cannot hold here, which is a DeviceError."""
    if isinstance(expected, Exception):  # the dtype is refused before any value is looked at
        return device.lacks(FLOAT16) or device.lacks(FLOAT64)
    return hasattr(expected, "dtype") and device.lacks(dtype_of(expected.dtype))


def with_same_layout(device: Device, value: object) -> object:
    """A dpnp array with the strides of a NumPy array, if dpnp can hold one."""
    import dpnp

    if not isinstance(value, np.ndarray) or not value.dtype.isnative or not value.flags.aligned:
        return value
    dtype = dtype_of(value.dtype)
    if dtype.host_only or device.lacks(dtype):
        return value
    if value.size == 0 or value.ndim == 0:
        return to_dpnp(device, take(value))
    low, high = byte_span(value.shape, value.strides, dtype.size)
    lowest = value[tuple(slice(None, None, -1 if s < 0 else 1) for s in value.strides)]
    span = np.lib.stride_tricks.as_strided(lowest, ((high - low) // dtype.size,), (dtype.size,))
    buffer = to_dpnp(device, take(span)).get_array()
    strides = [stride // dtype.size for stride in value.strides]
    view = dpnp.tensor.usm_ndarray(value.shape, value.dtype, strides, buffer, -low // dtype.size)
    return dpnp.asarray(view)


def _difference(actual: object, expected: Any) -> str | None:
    if isinstance(actual, Exception) or isinstance(expected, Exception):
        if any(isinstance(actual, kind) and isinstance(expected, kind) for kind in _REFUSALS):
            return None
        return re.sub(r"\s+", " ", f"got {actual!r}, expected {expected!r}")
    if isinstance(actual, syclops.Comparison):
        return _comparison_difference(actual, expected)
    return _array_difference(np.asarray(actual), np.asarray(expected))


def _comparison_difference(actual: syclops.Comparison, expected: dict[str, object]) -> str | None:
    wrong = [
        name for name in expected if not _same_figure(name, getattr(actual, name), expected[name])
    ]
    # These figures are not exact, so of two near ties either place may win.
    for figure in ("max_rel_diff", "max_kl"):
        if figure not in wrong and f"{figure}_index" in wrong:
            wrong.remove(f"{figure}_index")
    lines = [f"{name} is {getattr(actual, name)}, expected {expected[name]}" for name in wrong]
    return "; ".join(lines) or None


def _same_figure(name: str, actual: Any, expected: Any) -> bool:
    """To the precision that is promised for the figure."""
    if name.endswith("quantiles"):
        return list(actual) == list(expected) and all(
            _same_figure("rel_diff", actual[q], expected[q]) for q in actual
        )
    if name == "first_mismatches":
        actual = tuple(map(tuple, actual))
    if name.endswith("error_ratio") and None not in (actual, expected):
        return _same_error_ratio(actual, expected)
    if isinstance(actual, float) and isinstance(expected, float) and not name.startswith("max_abs"):
        allowed = 1e-6 if name.endswith(("rel_diff", "kl")) else 0
        close = math.isclose(
            actual, expected, rel_tol=allowed, abs_tol=1e-12 if name.endswith("kl") else 0
        )
        return close or (
            math.isfinite(expected) and abs(actual - expected) <= 4 * math.ulp(expected)
        )
    return repr(actual) == repr(expected)


def _same_error_ratio(actual: float, expected: float) -> bool:
    """The kernels drop what lies far below a roundoff, and cut a line's ratio off at 2**64."""
    return (
        math.isclose(actual, expected, rel_tol=1e-4, abs_tol=2e-3) or min(actual, expected) > 2**40
    )


def _array_difference(actual: NDArray[Any], expected: NDArray[Any]) -> str | None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"got {_brief(actual)}, expected {_brief(expected)}"
    bits = f"u{actual.itemsize}"
    wrong = np.flatnonzero(actual.view(bits) != expected.view(bits))
    if not wrong.size:
        return None
    index = unravel(int(wrong[0]), actual.shape)
    return (
        f"{wrong.size} values differ; at {format_index(index)} got {actual[index]!r}, "
        f"expected {expected[index]!r}"
    )
