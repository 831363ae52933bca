"""abs_diff from dpnp's own operations, for backends that load no SPIR-V (CUDA and HIP).

Only operations that IEEE 754 defines exactly are used, so the bits equal the kernel's.
"""

from syclops._arrays.axes import broadcast_shapes, unravel
from syclops._arrays.dtypes import FLOAT64, DType, narrowest_integer
from syclops._arrays.operands import Operand, take
from syclops._backend import memory
from syclops._backend.handles import DpnpArray
from syclops._backend.runtime import import_dpnp
from syclops._kernel.declarations import Fault
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.faults import Explanation, Failure


def abs_diff(
    call: Call,
    x: Operand,
    y: Operand,
    result: DType,
    overflow: str,
    explanation: Explanation,
    out: Operand | None,
) -> Delivered:
    dpnp = import_dpnp()
    # Unlike a kernel, dpnp must hold the values on their way to `out` too.
    if out is None or call.device.lacks(result):
        call.check_result(result)
    shape = out.shape if out else broadcast_shapes(x.shape, y.shape)
    a, b = (dpnp.broadcast_to(memory.to_dpnp(call.device, v), shape).ravel() for v in (x, y))
    x_dtype, y_dtype = x.dtype.as_result, y.dtype.as_result

    if x_dtype.is_float or y_dtype.is_float:
        if overflow == "infinity" and result.holds(x_dtype) and result.holds(y_dtype):
            values, kinds = dpnp.abs(a.astype(result.numpy) - b.astype(result.numpy)), None
        else:
            floats, others = (a, b) if x_dtype.is_float else (b, a)
            values, kinds = _convert(*_split(others), -floats.astype("f8"), result, overflow)
    else:
        values, kinds = _integer_difference(a, b, x_dtype, y_dtype, result, overflow)

    if kinds is not None and (total := int(dpnp.count_nonzero(kinds))):
        first = int(dpnp.argmax(kinds != 0))
        raise explanation.error(
            Failure(Fault(int(kinds[first])), unravel(first, shape), total), result
        )
    if result.is_float:
        values = dpnp.where(dpnp.isnan(values), dpnp.nan, values)
    return _deliver(call, values.reshape(shape), result, out)


def _deliver(call: Call, values: DpnpArray, result: DType, out: Operand | None) -> Delivered:
    import dpnp

    if out is None and call.usm_type:
        return dpnp.asarray(values, usm_type=call.usm_type)
    if out is not None and out.on_device:
        target = dpnp.asarray(out.array)
        target[...] = dpnp.asarray(values, sycl_queue=target.sycl_queue)
        return None
    # A dtype that dpnp lacks was held as float32, and has been rounded already.
    host = memory.to_host(take(values)).astype(result.numpy, copy=False)
    if out is None:
        return host[()]
    out.array[...] = host
    return None


def _integer_difference(
    a: DpnpArray, b: DpnpArray, x: DType, y: DType, result: DType, overflow: str
) -> tuple[DpnpArray, DpnpArray]:
    import dpnp

    common = narrowest_integer(min(x.lowest, y.lowest), max(x.highest, y.highest))
    if common:
        a, b, unsigned = a.astype(common.numpy), b.astype(common.numpy), f"u{common.size}"
        difference = dpnp.maximum(a, b).astype(unsigned) - dpnp.minimum(a, b).astype(unsigned)
        if not result.is_float and 2**common.bits - 1 <= result.highest:
            return difference.astype(result.numpy, copy=False), None
        difference, carry = difference.astype("u8"), dpnp.zeros_like(difference, dtype=bool)
    else:
        plain, signed = (b, a) if x.is_signed else (a, b)
        wrapped = signed.astype("i8").astype("u8")
        difference = dpnp.where((signed < 0) | (plain > wrapped), plain - wrapped, wrapped - plain)
        carry = (signed < 0) & (difference < plain)
    if result.is_float:
        return _convert(*_split(difference), carry * 2.0**64, result, overflow)
    too_large = carry | (difference > result.highest)
    values = dpnp.where(too_large, result.highest, difference).astype(result.numpy)
    return values, too_large * Fault.OUT_OF_RANGE.value if overflow == "raise" else None


def _split(values: DpnpArray) -> tuple[DpnpArray, DpnpArray]:
    """Two float64 arrays whose exact sum is `values`."""
    import dpnp

    if values.dtype.kind == "f" or values.itemsize < 8:
        return values.astype("f8"), dpnp.zeros_like(values, dtype="f8")
    return (values >> 32).astype("f8") * 2.0**32, (values & 0xFFFFFFFF).astype("f8")


def _two_sum(a: DpnpArray, b: DpnpArray) -> tuple[DpnpArray, DpnpArray]:
    """The rounded sum, and what rounding dropped from it."""
    import dpnp

    total = a + b
    b_taken = total - a
    error = (a - (total - b_taken)) + (b - b_taken)
    return total, dpnp.where(dpnp.isfinite(error), error, 0.0)


def _to_odd(total: DpnpArray, error: DpnpArray) -> DpnpArray:
    """Round `total + error` to the neighbour with an odd last bit, which can be rounded again."""
    import dpnp

    bits = total.view("i8")
    towards_zero = bits - ((error < 0) != (total < 0)).astype("i8")
    return dpnp.where(error == 0, bits, towards_zero | 1).view("f8")


def _convert(
    high: DpnpArray, low: DpnpArray, other: DpnpArray, result: DType, overflow: str
) -> tuple[DpnpArray, DpnpArray]:
    """`|high + low + other|` in the result dtype, and each element's fault.

    The sum of three is Boldo and Melquiond's, by rounding to odd.
    """
    import dpnp

    pair, pair_error = _two_sum(high, low)
    total, total_error = _two_sum(other, pair)
    total, error = _two_sum(total, _to_odd(*_two_sum(total_error, pair_error)))
    total, error = dpnp.abs(total), dpnp.where(total < 0, -error, error)

    if result.is_float:
        if result is not FLOAT64:
            total = dpnp.where(dpnp.isfinite(total), _round(_to_odd(total, error), result), total)
        too_large = total > float(result.highest)
        if result.has_infinity:
            too_large &= dpnp.isfinite(high) & dpnp.isfinite(other)
        limit = float(result.highest) if overflow == "saturate" else dpnp.inf
        values = dpnp.where(too_large, limit, total).astype(result.as_result.numpy)
        return values, too_large * Fault.OUT_OF_RANGE.value if overflow == "raise" else None

    undefined = dpnp.isnan(total)
    too_large = (total - 2.0**result.digits) + 1.0 > -error
    total, error = (dpnp.where(undefined | too_large, 0.0, part) for part in (total, error))
    kinds = ((total != dpnp.floor(total)) | (error != dpnp.floor(error))) * Fault.INEXACT.value
    if overflow == "raise":
        kinds += too_large * Fault.OUT_OF_RANGE.value + undefined * Fault.NOT_A_NUMBER.value
    # Through int64, since dpnp converts floats to unsigned integers wrongly.
    upper = dpnp.floor(total * 2.0**-32)
    lower = (total - upper * 2.0**32).astype("i8") + error.astype("i8")
    whole = (upper.astype("i8").astype("u8") << 32) + lower.astype("u8")
    return dpnp.where(too_large, result.highest, whole).astype(result.numpy), kinds


def _round(magnitude: DpnpArray, dtype: DType) -> DpnpArray:
    """The nearest multiple of a narrower float's last place. dpnp's astype may round twice."""
    import dpnp

    leading_bit = (magnitude.view("i8") & (0x7FF << 52)).view("f8")
    unit = dpnp.maximum(leading_bit * 2.0**-dtype.fraction_bits, 2.0**dtype.unit_exponent)
    return dpnp.rint(magnitude / unit) * unit
