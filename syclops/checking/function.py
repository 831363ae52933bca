"""`check`."""

import numbers
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from syclops._arrays.dtypes import DType, parse_dtype
from syclops._skeletons.faults import check_choice
from syclops.checking.inputs.domains import Domain
from syclops.checking.inputs.layouts import PLAIN
from syclops.checking.libraries import open_library
from syclops.checking.problems import Problem, Setting, name_of, problems
from syclops.checking.report.counterexample import counterexample
from syclops.checking.report.reproduction import Spelling
from syclops.checking.search import faults
from syclops.checking.search.calling import Subject
from syclops.checking.search.examining import Examiner
from syclops.checking.search.faults import Fault
from syclops.checking.search.judging import Judge
from syclops.checking.search.searching import search, search_if_taken
from syclops.checking.vacuity import check_for_batch, check_that_values_count
from syclops.comparison.rules.tolerance import take_allowance
from syclops.typing import DeviceChoice, DTypeInput, InputDomain, LibraryName, SameBits, TorchDevice


def check(
    function: Callable[..., Any],
    like: Callable[..., Any],
    *,
    dtypes: DTypeInput | Iterable[DTypeInput] = "float32",
    shapes: str | None = None,
    domain: InputDomain = "usual",
    library: LibraryName = "numpy",
    device: DeviceChoice | TorchDevice = None,
    ulp: float | None = None,
    same_bits: SameBits | Iterable[SameBits] = (),
    seed: int = 0,
) -> None:
    """Try a function on hard inputs, and raise with a small one that it gets wrong.

    Args:
        function: It takes one array for each operand, and returns an array or a number.
        like: What it should compute: one of syclops's array functions, a `functools.partial` of
            one, or a plain function of your own. Yours runs in float64 for the right answer, and
            in the tested dtype to show how much plain code errs.
        dtypes: The dtype of the operands, or several to try in turn.
        shapes: The operands' shapes, as in "n d, m d, m d". An axis is a name, a number, or a form
            such as `2*d` or `h+2`. Your own `like` needs it.
        domain: "usual" excuses what all plain code does: overflow and underflow on the way, the
            sign of zero, +inf in a softmax, and raising on an empty input. Its offsets of segments
            leave no element out. "all" excuses nothing.
            `(low, high)` is "usual" with every value in that range.
        library: Whose arrays `function` takes: "numpy", "dpnp" or "torch".
        device: Where those arrays lie, and where the exact answers are computed.
        ulp: How many steps of its dtype a float result may be off, in place of the usual bound.
        same_bits: What must not change a result: "rerun", "layout", or "batch" for the other rows.
        seed: It chooses the inputs. One seed always gives one outcome.

    Raises:
        Counterexample: The function is wrong. Its text has the input, both answers, and lines to
            paste into a test.
        TypeError, ValueError: `like`, `shapes` or another argument cannot be used.

    Examples:
        >>> syclops.check(np.tanh, like=syclops.tanh, dtypes=["float32", "float64"])
    """
    __tracebackhide__ = True
    for role, value in (("function", function), ("like", like)):
        if not callable(value):
            raise TypeError(f"{role} must be a function, not {type(value).__name__}")
    causes = (same_bits,) if isinstance(same_bits, str) else tuple(same_bits)
    for cause in causes:
        check_choice("each of same_bits", cause, faults.SAME_BITS)
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise ValueError(f"seed must be an integer that is not negative, not {seed!r}")
    steps = None if ulp is None else take_allowance("ulp", ulp)
    setting = Setting(*open_library(library, device), Domain.parse(domain), seed)
    found = find(function, like, _take_dtypes(dtypes), shapes, setting, steps, causes)
    if found:
        fault, problem = found
        spelling = Spelling(name_of(function), problem.reference.name, setting.library)
        hint = _vectors_only(fault) if problem.is_optional else _finite_only(fault, problem)
        cause_of_it = fault.error if isinstance(fault, faults.Raised) else None
        raise counterexample(fault, spelling, problem.source.dtype, hint) from cause_of_it


def _vectors_only(fault: Fault) -> str:
    """A hint, for a function that is right on vectors and fails on a plain matrix."""
    trial = fault.trial
    may_be_misuse = fault.kind in (faults.WRONG_VALUE, faults.RAISES, faults.WRONG_SHAPE)
    if not may_be_misuse or any(each.name != PLAIN.name for each in trial.layouts):
        return ""
    shapes = ", ".join(["n"] * len(trial.values))
    return f'if it is meant for vectors only, give shapes="{shapes}"'


def _finite_only(fault: Fault, problem: Problem) -> str:
    """A hint, since two forms of one formula may well differ on an infinity."""
    has_infinity = any(np.isinf(values).any() for values in fault.trial.values)
    if has_infinity and problem.source.domain.is_usual and fault.kind == faults.WRONG_VALUE:
        return "if it need not take infinities, give a range, as in domain=(-1e4, 1e4)"
    return ""


def _take_dtypes(dtypes: Any) -> list[DType]:
    is_one = isinstance(dtypes, str | type | np.dtype) or not isinstance(dtypes, Iterable)
    taken = [parse_dtype(each) for each in ([dtypes] if is_one else dtypes)]
    if not taken:
        raise ValueError("dtypes is empty, which leaves nothing to try")
    return taken


def find(
    function: Callable[..., Any],
    like: Callable[..., Any],
    dtypes: list[DType],
    shapes: str | None,
    setting: Setting,
    ulp: float | None = None,
    same_bits: tuple[str, ...] = (),
) -> tuple[Fault, Problem] | None:
    """The gravest fault in any of the dtypes."""
    for dtype in dtypes:
        if reason := setting.library.why_not(dtype):
            raise ValueError(reason)
        setting.domain.ends(dtype)  # raises if it has no value there
    subject = Subject(function, setting.library)
    judge = Judge(setting.domain.is_usual, ulp, setting.device)
    found, graver_than = None, faults.NO_FAULT
    # The inputs overflow on purpose, and a test suite may have made errors of warnings.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        each_dtype = [problems(function, like, shapes, dtype, setting) for dtype in dtypes]
        searched = [problem for each in each_dtype for problem in each]
        for problem in searched:
            check_that_values_count(problem)
            if shapes and "batch" in same_bits:
                check_for_batch(problem)
        for problem in searched:
            examiner = Examiner(subject, problem.reference, problem.space, judge, same_bits)
            searching = search_if_taken if problem.is_optional else search
            if graver_than and (fault := searching(examiner, problem.source, graver_than)):
                found, graver_than = (fault, problem), fault.rank
    return found
