"""Refusing a check that could not fail."""

import numpy as np

from syclops.checking.answers.expected import Arithmetic, Roughly
from syclops.checking.problems import Problem


def check_that_values_count(problem: Problem) -> None:
    """Raises if even a small and plain input from the user's range has only excused results."""
    source, space = problem.source, problem.space
    expected = problem.reference.expect(space.plain, space) if source.domain.limits else None
    if not isinstance(expected, Roughly):
        return
    arithmetic = Arithmetic.for_result(expected.dtype or source.dtype, is_usual=True)
    allowance = next(expected.allowances(arithmetic))
    if np.all(allowance.is_excused | allowance.may_overflow):
        raise ValueError(
            f"plain {source.dtype} code may overflow all over the domain {source.domain.limits}. "
            'That is excused, which leaves nothing of this domain to judge; give domain="all", or '
            "a range that reaches nearer to zero"
        )


def check_for_batch(problem: Problem) -> None:
    """Raises if several results have no axis along which they could be computed apart."""
    space = problem.space
    if not space.batches and problem.reference.answer(space.plain.values).size > 1:
        raise ValueError(
            'same_bits has "batch", but shapes names no axis along which each row of the result '
            "comes from that row of the operands alone; give the batch a name, not a fixed length"
        )
