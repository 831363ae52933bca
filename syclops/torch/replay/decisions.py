"""Random draws, and choices among scores. The baseline must make the same as the reference.

Were it to make others, it would be far from the reference, and excuse any fault of the port.
"""

import dataclasses
import functools
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import torch

from syclops.torch.recording import Call
from syclops.torch.replay.dataflow import Dataflow
from syclops.torch.replay.operations import Operation, Proceed, float_as, tensors_among, with_each

OWN_BEST = -1  # in forced indices, for the rows that are left to the reference
_TAKING_FIRST = {"argmax", "argmin", "max", "min"}
_CHOOSING = {*_TAKING_FIRST, "topk", "sort", "argsort"}
# torch marks these as random for their dropout, whose mask is the same in every dtype.
_RANDOM_ONLY_BY_DROPOUT = "attention", "dropout", "lstm", "gru", "rnn"


@dataclasses.dataclass(frozen=True)
class Decision:
    """It names the same decision in every run."""

    call: Call
    operation: str
    earlier: int  # how often the call has run that operation before


@dataclasses.dataclass
class Choice:
    """Each row of the scores gave one row of indices."""

    scores: torch.Tensor
    best: torch.Tensor
    taken: torch.Tensor  # the best, unless the port was found to have made another choice
    is_ordered: bool
    prefers_large: bool
    takes_first: bool  # whether torch promises that of equal scores the earlier comes first
    as_returned: torch.Tensor  # `taken`, in the shape that the model got
    axis: int
    baseline_scores: torch.Tensor | None = None
    baseline_best: torch.Tensor | None = None

    def count_other_picks(self) -> int:
        """The rows in which something else than the best was taken, or in another order."""
        return int((self.taken != self.best).any(1).sum())

    def in_rows(self, indices: torch.Tensor) -> torch.Tensor:
        """From the shape of `as_returned`, or any other of that size and order."""
        return _in_rows(indices.reshape(self.as_returned.shape), self.axis)


class _Decider:
    def __init__(self, current_call: Callable[[], Call]):
        self._current_call = current_call
        self._counts = Counter[tuple[Call, str]]()

    def __call__(self, proceed: Proceed, operation: Operation) -> Any:
        if _is_draw(operation):
            return self.draw(self._next(operation), operation)
        result = proceed(operation)
        if not _is_choice(operation):
            return result
        scores, axis = operation.args[0], operation.argument("dim")
        returned = tensors_among(result)[-1]
        if axis is None:
            scores, axis = scores.flatten(), 0
        shape = list(scores.shape)
        shape[axis] = -1
        best = returned.reshape(shape)
        taken = self.choose(self._next(operation), operation, scores, best, axis, result)
        if taken is not None:
            best.copy_(_from_rows(taken, best.shape, axis))
            returned.copy_(best.reshape(returned.shape))
            if isinstance(result, tuple):
                result[0].copy_(scores.gather(axis, best).reshape(returned.shape))
        return result

    def draw(self, decision: Decision, operation: Operation) -> Any:
        raise NotImplementedError

    def choose(
        self,
        decision: Decision,
        operation: Operation,
        scores: torch.Tensor,
        best: torch.Tensor,
        axis: int,
        result: Any,
    ) -> torch.Tensor | None:
        """Rows of indices to take in place of the best."""
        raise NotImplementedError

    def _next(self, operation: Operation) -> Decision:
        key = self._current_call(), operation.name
        self._counts[key] += 1
        return Decision(*key, self._counts[key] - 1)


class Leader(_Decider):
    """The reference's decisions. torch draws other numbers in each dtype, so it uses the port's."""

    def __init__(
        self,
        current_call: Callable[[], Call],
        dataflow: Dataflow | None,
        dtypes: tuple[torch.dtype, torch.dtype],
        forced: Mapping[Decision, torch.Tensor],
    ):
        super().__init__(current_call)
        self.draws: dict[Decision, Any] = {}
        self.choices: dict[Decision, Choice] = {}
        self._dataflow = dataflow
        self._own_dtype, self._port_dtype = dtypes
        self._forced = forced

    def draw(self, decision: Decision, operation: Operation) -> Any:
        def as_in_port(value: Any) -> Any:
            if value is self._own_dtype:
                return self._port_dtype
            has_own_dtype = isinstance(value, torch.Tensor) and value.dtype == self._own_dtype
            return value.to(self._port_dtype, copy=True) if has_own_dtype else value

        self.draws[decision] = operation.with_each(as_in_port).run()
        result = _hand_over(self.draws[decision], operation, self._own_dtype)
        self._mark(result, decision)
        return result

    def choose(
        self,
        decision: Decision,
        operation: Operation,
        scores: torch.Tensor,
        best: torch.Tensor,
        axis: int,
        result: Any,
    ) -> torch.Tensor | None:
        rows = _in_rows(best, axis)
        taken, forced = rows, self._forced.get(decision)
        if forced is not None and forced.shape == rows.shape and forced.max() < scores.shape[axis]:
            taken = forced.where(forced != OWN_BEST, rows)
        prefers_large = operation.name in ("max", "argmax") or bool(
            operation.argument("largest") or operation.argument("descending")
        )
        self.choices[decision] = Choice(
            scores=_in_rows(scores, axis),
            best=rows,
            taken=taken,
            is_ordered=operation.argument("sorted") is not False,
            prefers_large=prefers_large,
            takes_first=operation.name in _TAKING_FIRST or bool(operation.argument("stable")),
            as_returned=_from_rows(taken, best.shape, axis),
            axis=axis,
        )
        self._mark(result, decision)
        return None if taken is rows else taken

    def _mark(self, result: Any, decision: Decision) -> None:
        if self._dataflow:
            for tensor in tensors_among(result):
                self._dataflow.add(tensor, [decision])


class Imitator(_Decider):
    """The baseline's decisions."""

    def __init__(self, current_call: Callable[[], Call], leader: Leader):
        super().__init__(current_call)
        self._leader = leader

    def draw(self, decision: Decision, operation: Operation) -> Any:
        own = operation.run()
        drawn = self._leader.draws.get(decision)
        if [t.shape for t in tensors_among(drawn)] != [t.shape for t in tensors_among(own)]:
            where = decision.call.module or "the model"
            raise ValueError(f"in {where} it draws random numbers that the reference does not")
        for mine, theirs in zip(tensors_among(own), tensors_among(drawn)):
            mine.copy_(theirs)
        return own

    def choose(
        self,
        decision: Decision,
        operation: Operation,
        scores: torch.Tensor,
        best: torch.Tensor,
        axis: int,
        result: Any,
    ) -> torch.Tensor | None:
        choice = self._leader.choices.get(decision)
        own_scores, own_best = _in_rows(scores, axis), _in_rows(best, axis)
        if choice is None:
            return None
        if (own_scores.shape, own_best.shape) != (choice.scores.shape, choice.best.shape):
            return None
        choice.baseline_scores, choice.baseline_best = own_scores, own_best
        return choice.taken


def _is_draw(operation: Operation) -> bool:
    if torch.Tag.nondeterministic_seeded not in getattr(operation.function, "tags", ()):
        return False
    return not any(word in operation.name for word in _RANDOM_ONLY_BY_DROPOUT)


def _is_choice(operation: Operation) -> bool:
    if operation.name not in _CHOOSING:
        return False
    scores = operation.args[0]
    # Without an axis, max and min give no indices.
    has_indices = operation.name not in ("max", "min") or operation.argument("dim") is not None
    return has_indices and scores.is_floating_point() and scores.ndim > 0 and scores.numel() > 0


def _hand_over(drawn: Any, operation: Operation, dtype: torch.dtype) -> Any:
    """What the operation is to return. It is a copy, since the model may change it."""
    if operation.written() and isinstance(drawn, torch.Tensor):
        return operation.written()[0].copy_(drawn)
    return with_each(with_each(drawn, torch.clone), functools.partial(float_as, dtype))


def _in_rows(tensor: torch.Tensor, axis: int) -> torch.Tensor:
    return tensor.movedim(axis, -1).reshape(-1, tensor.shape[axis]).to("cpu", copy=True)


def _from_rows(rows: torch.Tensor, shape: torch.Size, axis: int) -> torch.Tensor:
    others = [length for other, length in enumerate(shape) if other != axis % len(shape)]
    return rows.reshape(*others, shape[axis]).movedim(-1, axis)
