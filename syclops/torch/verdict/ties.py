"""Choices between scores so close that an honest port may take either, as of experts."""

import math
from collections.abc import Iterator

import torch

from syclops.torch.replay.decisions import Choice, Decision
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.rounds import Round

# A row is taken to have made another choice if it errs so many times as much as most rows do.
_OUTLYING = 8

Proposal = tuple[Decision, torch.Tensor]  # rows of indices for the reference to take


def seen_in_the_port(current: Round) -> Iterator[Proposal]:
    """Where the indices leave a module, they show what the port chose."""
    for decision, choice, check in _doubted(current):
        actual, expected = check.actual, check.expected
        if not isinstance(actual, torch.Tensor) or not isinstance(expected, torch.Tensor):
            continue
        if actual.is_floating_point() or actual.numel() != choice.taken.numel():
            continue
        if actual.shape == expected.shape and torch.equal(
            choice.in_rows(expected).long(), choice.taken
        ):
            yield from _where_tied(current, decision, choice.in_rows(actual).long())


def made_by_the_baseline(current: Round) -> Iterator[Proposal]:
    """A port with the baseline's kernels makes its choices."""
    for decision, choice, _ in _doubted(current):
        if choice.baseline_best is not None:
            yield from _where_tied(current, decision, choice.baseline_best)


def runners_up(current: Round) -> Iterator[Proposal]:
    """In the rows that are wrong, the best that was not chosen replaces the worst that was."""
    for decision, choice, check in _doubted(current):
        rows, count = choice.taken.shape
        is_wrong = _outlying_rows(check, rows)
        if is_wrong is None or count == choice.scores.shape[1]:
            continue
        merits = choice.scores if choice.prefers_large else -choice.scores
        runner_up = merits.scatter(1, choice.taken, -math.inf).argmax(1, keepdim=True)
        swapped = torch.cat([choice.taken[:, :-1], runner_up], dim=1)
        if not choice.is_ordered:
            swapped = choice.taken.scatter(
                1, merits.gather(1, choice.taken).argmin(1, True), runner_up
            )
        yield from _where_tied(current, decision, swapped.where(is_wrong[:, None], choice.taken))


def _doubted(current: Round) -> Iterator[tuple[Decision, Choice, Check]]:
    choices = current.replay.reference.leader.choices
    for check in current.failures():
        for source in check.sources:
            if isinstance(source, Decision) and source in choices:
                yield source, choices[source], check


def _where_tied(current: Round, decision: Decision, indices: torch.Tensor) -> Iterator[Proposal]:
    """The rows of indices whose scores are as good as the best, but for rounding."""
    choice = current.replay.reference.leader.choices[decision]
    in_range = indices.clamp(0, choice.scores.shape[1] - 1)
    is_valid = (in_range == indices).all(1) & (indices.sort(1).values.diff(dim=1) != 0).all(1)
    scores, best = choice.scores.gather(1, in_range), choice.scores.gather(1, choice.best)
    if not choice.is_ordered:
        scores, best = scores.sort(1).values, best.sort(1).values
    allowance = _allowance(choice, current.guide.recording.dtype)
    is_tied = ((scores == best) | ((scores - best).abs() <= allowance)).all(1)
    taken = indices.where((is_valid & is_tied)[:, None], choice.taken)
    if not torch.equal(taken, choice.taken):
        yield decision, taken


def _allowance(choice: Choice, dtype: torch.dtype) -> torch.Tensor:
    """For each row, a few times the error of its scores in the baseline, or of rounding them."""
    best = choice.scores.gather(1, choice.best).nan_to_num(0, 0, 0)
    error = best.abs().amax(1, keepdim=True) * torch.finfo(dtype).eps / 2
    if choice.baseline_scores is not None:
        errors = (choice.baseline_scores - choice.scores).gather(1, choice.best)
        errors = errors.nan_to_num(0, 0, 0).abs().amax(1, keepdim=True)
        error = error.maximum(errors).maximum(errors.median())
    return error * (4 if dtype.itemsize < 4 else 16)


def _outlying_rows(check: Check, rows: int) -> torch.Tensor | None:
    actual, expected = check.actual, check.expected
    if not isinstance(actual, torch.Tensor) or not isinstance(expected, torch.Tensor):
        return None
    if actual.shape != expected.shape or expected.numel() % rows or not expected.numel():
        return None

    def errors_of(tensor: torch.Tensor) -> torch.Tensor:
        return (tensor.double() - expected.double()).reshape(rows, -1).square().sum(1).sqrt()

    usual = check.baseline if isinstance(check.baseline, torch.Tensor) else actual
    return errors_of(actual) > _OUTLYING * errors_of(usual).median()
