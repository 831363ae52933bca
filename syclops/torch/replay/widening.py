"""Running a model in float64 without a copy of its weights, which would take twice their memory."""

from collections.abc import Collection
from typing import Any

import torch

from syclops.torch.replay.operations import Operation, Proceed, with_each

# These only pick elements, so a table need not be widened first.
PICKING = {"embedding", "index", "index_select", "gather", "take"}
_BLOCK = 1 << 21  # so many elements of a matrix are widened at a time


class InFloat64:
    """A handler. Where a model has or asks for one of these dtypes, it gets float64.

    Most norms and softmaxes ask for float32, whatever their input is.
    """

    def __init__(self, dtypes: Collection[torch.dtype]):
        self._wider = dict.fromkeys(dtypes, torch.float64) | {torch.complex64: torch.complex128}

    def __call__(self, proceed: Proceed, operation: Operation) -> Any:
        if operation.function is torch.ops.aten.view.dtype:
            raise TypeError("it reads the bits of a tensor as another dtype")
        if operation.name in ("mm", "addmm", "linear") and self._has_large_weight(operation):
            return self._in_blocks(proceed, operation)
        keeps_all = operation.is_view or operation.name in PICKING
        kept = operation.tensors() if keeps_all else operation.written()

        def widen(value: object) -> object:
            return value if any(value is each for each in kept) else self._widened(value)

        result = proceed(operation.with_each(widen))
        return result if operation.is_view else with_each(result, widen)

    def _widened(self, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return self._wider.get(value, value)
        if isinstance(value, torch.Tensor) and value.dtype in self._wider:
            return value.to(self._wider[value.dtype])
        return value

    def _has_large_weight(self, operation: Operation) -> bool:
        weight = operation.args[_position_of_weight(operation)]
        is_plain = all(t.layout is torch.strided and not t.is_nested for t in operation.tensors())
        if not is_plain or operation.written() or weight.ndim != 2:
            return False
        return weight.dtype in self._wider and weight.numel() > 2 * _BLOCK

    def _in_blocks(self, proceed: Proceed, operation: Operation) -> torch.Tensor:
        """For a few columns of the result at a time."""
        position = _position_of_weight(operation)
        bias_position = {"addmm": 0, "linear": 2}.get(operation.name)
        weight, axis = operation.args[position], 0 if operation.name == "linear" else 1
        args = [
            each if i == position else self._widened(each) for i, each in enumerate(operation.args)
        ]
        columns, step = weight.shape[axis], max(1, _BLOCK // weight.shape[1 - axis])
        result = None
        for start in range(0, columns, step):
            part, count = list(args), min(step, columns - start)
            part[position] = self._widened(weight.narrow(axis, start, count))
            for i, bias in enumerate(args):
                if i == bias_position and bias is not None and bias.shape[-1:] == (columns,):
                    part[i] = bias.narrow(-1, start, count)
            block: torch.Tensor = proceed(operation._replace(args=part))
            if result is None:
                result = block.new_empty(*block.shape[:-1], columns)
            result.narrow(-1, start, count).copy_(block)
        assert result is not None
        return result


def _position_of_weight(operation: Operation) -> int:
    return 2 if operation.name == "addmm" else 1
