"""Choices between scores so close that an honest port may take either, as of experts."""

import dataclasses
import math
from collections.abc import Iterable, Iterator

import torch

from syclops.torch.replay.decisions import OWN_BEST, Choice, Decision
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.rounds import Round

# A row is taken to have made another choice if it errs so many times as much as most rows do.
_OUTLYING = 4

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
        is_wrong = _outlying_rows(check, len(choice.taken))
        if is_wrong is not None:
            indices = _with_runner_up(choice).where(is_wrong[:, None], choice.taken)
            yield from _where_tied(current, decision, indices)


def without_tied_rows(check: Check, choices: Iterable[Choice], dtype: torch.dtype) -> Check:
    """For a run whose choices cannot be seen: the baseline's values stand in for the few rows that
    are far off and had a near tie."""
    tied: dict[int, torch.Tensor] = {}  # by the number of rows
    for choice in choices:
        is_tied = _are_tied(choice, _with_runner_up(choice), _allowance(choice, dtype))
        tied[len(is_tied)] = is_tied | tied.get(len(is_tied), False)
    for rows, is_tied in tied.items():
        is_wrong, actual, baseline = _outlying_rows(check, rows), check.actual, check.baseline
        if (
            is_wrong is None
            or not isinstance(actual, torch.Tensor)
            or not isinstance(baseline, torch.Tensor)
        ):
            continue
        if is_wrong.sum() <= rows / 4:
            excused = (is_wrong & is_tied)[:, None]
            mended = (
                baseline.to(actual.dtype).reshape(rows, -1).where(excused, actual.reshape(rows, -1))
            )
            return dataclasses.replace(check, actual=mended.reshape(actual.shape))
    return check


def _with_runner_up(choice: Choice) -> torch.Tensor:
    merits = choice.scores if choice.prefers_large else -choice.scores
    runner_up = merits.scatter(1, choice.taken, -math.inf).argmax(1, keepdim=True)
    worst = merits.gather(1, choice.taken).argmin(1, keepdim=True)
    return choice.taken.scatter(1, worst, runner_up)


def _doubted(current: Round) -> Iterator[tuple[Decision, Choice, Check]]:
    choices = current.replay.reference.leader.choices
    for check in current.failures():
        for source in check.sources:
            if isinstance(source, Decision) and source in choices:
                yield source, choices[source], check


def _where_tied(current: Round, decision: Decision, indices: torch.Tensor) -> Iterator[Proposal]:
    """Those of the rows whose scores are as good as the best, but for rounding."""
    choice, dtype = current.replay.reference.leader.choices[decision], current.guide.recording.dtype
    allowance = _allowance(choice, dtype)
    taken = indices.where(_are_tied(choice, indices, allowance)[:, None], choice.taken)
    if not torch.equal(taken, choice.taken):
        yield decision, taken.masked_fill((taken == choice.best).all(1, keepdim=True), OWN_BEST)


def _are_tied(choice: Choice, indices: torch.Tensor, allowance: torch.Tensor) -> torch.Tensor:
    in_range = indices.clamp(0, choice.scores.shape[1] - 1)
    is_valid = (in_range == indices).all(1) & (indices.sort(1).values.diff(dim=1) != 0).all(1)
    if choice.takes_first:
        is_valid &= ~_passes_over_an_equal(choice, in_range)
    scores, best = choice.scores.gather(1, in_range), choice.scores.gather(1, choice.best)
    if not choice.is_ordered:
        scores, best = scores.sort(1).values, best.sort(1).values
    return is_valid & ((scores == best) | ((scores - best).abs() <= allowance)).all(1)


def _passes_over_an_equal(choice: Choice, indices: torch.Tensor) -> torch.Tensor:
    """The rows that break the promised order of scores that no rounding tells apart."""
    breaks = torch.ones(len(indices), dtype=torch.bool)
    for scores in (choice.scores, choice.baseline_scores):
        if scores is None:
            continue
        if indices.shape[1] == 1:
            first_equal = (scores == scores.gather(1, indices)).byte().argmax(1)
            breaks &= first_equal < indices[:, 0]
        else:
            by_score = indices.gather(1, scores.gather(1, indices).argsort(dim=1, stable=True))
            breaks &= (by_score != scores.argsort(dim=1, stable=True)).any(1)
    return breaks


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
