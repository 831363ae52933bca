"""Whether one call gives the same outcome in syclops and in `host_ref`."""

import math
import re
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
        *operands: Any,
        raises: type[Exception] | None = None,
        may_raise: tuple[type[Exception], ...] = (),
        finds: list[str] | None = None,
        **options: Any,
    ):
        self.finds = finds
        self.function, self.operands, self.options = function, operands, options
        self.raises, self.refusals = raises, (raises,) if raises else may_raise

    def __repr__(self) -> str:
        words = [*map(_brief, self.operands)]
        words += [f"{name}={_brief(value)}" for name, value in self.options.items()]
        return f"{self.function}({', '.join(words)})"

    def run(self, library: Any, move: Any = lambda value: value, **extra: Any) -> Any:
        """The result, or the error by which the library refuses the call."""
        options = {name: move(value) for name, value in self.options.items()}
        if library is host_ref:
            options.pop("consistent", None)
        try:
            return getattr(library, self.function)(*map(move, self.operands), **options, **extra)
        except _REFUSALS as error:
            return error


def _brief(value: Any) -> str:
    return f"{value.dtype}{list(value.shape)}" if isinstance(value, np.ndarray) else repr(value)


def disagreement(case: Case, choice: Any = None, *, resident: bool = True) -> str | None:
    """How syclops departs from the reference: with host operands, then with `resident` ones."""
    device = select_device(choice)
    if case.finds is not None:
        found = [*map(str, case.run(syclops, device=choice))]
        return None if found == case.finds else f"{case}: got {found}, expected {case.finds}"
    expected = case.run(host_ref)
    if isinstance(expected, Exception) and not isinstance(expected, case.refusals):
        return f"{case}: host_ref refuses it with {expected!r}, which the case does not state"
    if case.raises and not isinstance(expected, case.raises):
        return f"{case}: host_ref does not raise {case.raises.__name__}"
    if difference := _difference(case.run(syclops, device=choice), expected):
        return f"{case}: {difference}"
    if not resident:
        return None
    asked = case.operands[1] if case.function == "cast" else case.options.get("dtype")
    if str(asked).startswith(("bfloat16", "float8")):
        return None  # dpnp has no such dtype
    try:
        actual = case.run(syclops, lambda value: _with_same_layout(device, value), device=choice)
    except syclops.DeviceError as error:
        if "dpnp cannot hold" in str(error) and _may_be_unheld(device, expected):
            return None
        raise
    difference = _difference(actual.asnumpy() if hasattr(actual, "asnumpy") else actual, expected)
    return difference and f"{case} on dpnp arrays: {difference}"


def _may_be_unheld(device: Device, expected: Any) -> bool:
    """Whether the result may have a dtype that dpnp cannot hold here, which is a DeviceError."""
    if isinstance(expected, Exception):  # the dtype is refused before any value is looked at
        return device.lacks(FLOAT16) or device.lacks(FLOAT64)
    return hasattr(expected, "dtype") and device.lacks(dtype_of(expected.dtype))


def _with_same_layout(device: Device, value: Any) -> Any:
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


def _difference(actual: Any, expected: Any) -> str | None:
    if isinstance(actual, Exception) or isinstance(expected, Exception):
        if any(isinstance(actual, kind) and isinstance(expected, kind) for kind in _REFUSALS):
            return None
        return re.sub(r"\s+", " ", f"got {actual!r}, expected {expected!r}")
    if isinstance(actual, syclops.Comparison):
        wrong = [
            name
            for name, value in expected.items()
            if not _same_figure(name, getattr(actual, name), value)
        ]
        # These figures are not exact, so of two near ties either place may win.
        wrong = [
            n for n in wrong if n not in ("max_rel_diff_index", "max_kl_index") or n[:-6] in wrong
        ]
        return (
            "; ".join(f"{n} is {getattr(actual, n)}, expected {expected[n]}" for n in wrong) or None
        )
    return _array_difference(np.asarray(actual), np.asarray(expected))


def _same_figure(name: str, actual: Any, expected: Any) -> bool:
    """To the precision that is promised for the figure."""
    if name.endswith("quantiles"):
        return list(actual) == list(expected) and all(
            _same_figure("rel_diff", actual[q], expected[q]) for q in actual
        )
    if name == "first_mismatches":
        actual = tuple(map(tuple, actual))
    if isinstance(actual, float) and isinstance(expected, float) and not name.startswith("max_abs"):
        allowed = 1e-6 if name.endswith(("rel_diff", "kl")) else 0
        close = math.isclose(
            actual, expected, rel_tol=allowed, abs_tol=1e-12 if name.endswith("kl") else 0
        )
        return close or (
            math.isfinite(expected) and abs(actual - expected) <= 4 * math.ulp(expected)
        )
    return repr(actual) == repr(expected)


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
