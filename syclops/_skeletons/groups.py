"""Groups of elements are scattered. Groups of wide rows are segments, once sorted by label."""

import math

import numpy as np

from syclops._arrays.operands import Operand, take
from syclops._backend import memory
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.scatter import scatter_to_new
from syclops._skeletons.segments import segments_to_new
from syclops._skeletons.work import Work

# From here on the labels are few beside the elements, and a row fills a vector.
_WIDE_ROW = 16


def has_wide_rows(x: Operand, labels: Operand) -> bool:
    return labels.shape == x.shape[:1] and math.prod(x.shape[1:]) >= _WIDE_ROW


def groups_to_new(
    call: Call, work: Work, inputs: dict[str, Operand], labels: Operand, groups: int
) -> Delivered:
    if has_wide_rows(inputs["x"], labels) and labels.size and 0 < groups < 2**40:
        # This only plans the walk. No result depends on the order within a group.
        keys = memory.to_host(labels)
        order = np.argsort(keys)
        if int(keys[order[0]]) >= 0 and int(keys[order[-1]]) < groups:
            sizes = np.bincount(keys.astype(np.int64), minlength=groups)
            offsets = np.cumulative_sum(sizes, include_initial=True)
            return segments_to_new(call, work, inputs, take(offsets), order)
    return scatter_to_new(call, work, inputs, labels, groups)  # it also words any error
