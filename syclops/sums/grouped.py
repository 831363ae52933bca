"""A CPU's way to sum many groups of floats: in two doubles each, and again where that fails."""

import numpy as np

from syclops._arrays.operands import Operand, take
from syclops._backend import memory
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.groups import groups_to_new, has_wide_rows
from syclops._skeletons.work import Work
from syclops.sums.operations import grouped_attempt

_MANY_GROUPED = 1 << 14


def sum_groups(
    call: Call, exact: Work, inputs: dict[str, Operand], labels: Operand, groups: int
) -> Delivered:
    x, device = inputs["x"], call.device
    may_try = device.cpu_shape and device.has_float64 and x.size >= _MANY_GROUPED
    cheap = grouped_attempt(x.dtype, exact.operation.out)
    if not (may_try and cheap) or has_wide_rows(x, labels):
        return groups_to_new(call, exact, inputs, labels, groups)
    delivered = groups_to_new(call, cheap, inputs, labels, groups)
    sums = memory.to_host(take(delivered))
    is_open = np.isnan(sums).any(axis=tuple(range(1, sums.ndim)))
    if not is_open.any():
        return delivered

    # The host only picks out the elements of those groups, and numbers the groups anew.
    keys, open_groups = memory.to_host(labels), np.flatnonzero(is_open)
    chosen = is_open[keys.astype(np.int64, copy=False)]
    some = {
        name: take(np.broadcast_to(memory.to_host(operand), x.shape)[chosen])
        for name, operand in inputs.items()
    }
    new_labels = take(np.searchsorted(open_groups, keys[chosen].astype(np.int64)))
    sums[open_groups] = groups_to_new(Call(device), exact, some, new_labels, open_groups.size)
    return memory.to_dpnp(device, take(sums), call.usm_type) if call.usm_type else sums
