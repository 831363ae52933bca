"""From the arguments of `check` to what is searched: references, and the shapes to try."""

import inspect
import itertools
import keyword
import sys
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from syclops._arrays.dtypes import FLOAT64, INT64, DType
from syclops._backend.devices import Device
from syclops.checking.answers.expected import Reference
from syclops.checking.answers.known import KnownReference, Like, is_known
from syclops.checking.answers.own import LARGEST_INTEGER, OwnReference
from syclops.checking.answers.survey import survey, survey_own
from syclops.checking.inputs.domains import Domain
from syclops.checking.inputs.drawing import Source
from syclops.checking.inputs.shapes import Axis, Parameter, Signature, parse_shapes
from syclops.checking.inputs.space import Space
from syclops.checking.libraries import Library, Numpy

_POSITIONAL = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD
_MODULES = {
    "numpy": "np",
    "numpy.linalg": "np.linalg",
    **{name: name for name in ("dpnp", "dpnp.linalg", "torch", "torch.nn.functional", "syclops")},
}
# The lines that reproduce a fault use these.
_TAKEN_NAMES = "np", "torch", "dpnp", "os", "got", "first", "second", "before"


class Setting(NamedTuple):
    library: Library
    device: Device
    domain: Domain
    seed: int

    def source(self, signature: Signature, dtype: DType, domain: Domain) -> Source:
        """Each has its own random numbers, so a dtype fares the same whatever others are named."""
        return Source(signature, dtype, domain, np.random.default_rng(self.seed))


class Problem(NamedTuple):
    reference: Reference
    source: Source
    space: Space
    is_optional: bool = False  # whether the function may turn these shapes down


def problems(
    function: Callable[..., Any],
    like: Callable[..., Any],
    shapes: str | None,
    dtype: DType,
    setting: Setting,
) -> list[Problem]:
    parsed = None if shapes is None else parse_shapes(shapes)
    if is_known(like):
        return list(_known(function, Like(like), parsed, dtype, setting))
    if parsed is None:
        raise TypeError(
            f"like is {name_of(like)}, which is not one of syclops's array functions. "
            'For a function of your own, give its operands too, as in shapes="n d, m d"'
        )
    return [_own(function, like, parsed, dtype, setting)]


def name_of(function: object, default: str = "function") -> str:
    """As the user's code would call it."""
    name = getattr(function, "__name__", "")
    if not (isinstance(name, str) and name.isidentifier()):
        return default
    for module, alias in _MODULES.items():
        if module in sys.modules and vars(sys.modules[module]).get(name) is function:
            return f"{alias}.{name}"
    return name


def _known(
    function: Callable[..., Any],
    like: Like,
    shapes: list[tuple[Axis, ...]] | None,
    dtype: DType,
    setting: Setting,
) -> Iterator[Problem]:
    names = [slot.name for slot in like.free]
    least = sum(not slot.is_optional for slot in like.free)
    if not least:
        raise TypeError("like has all its operands fixed, which leaves nothing to try")
    count = (
        len(shapes) if shapes else max(least, min(_operands_wanted(function, names), len(names)))
    )
    if not least <= count <= len(names):
        raise ValueError(f"shapes has {count} operands, but {like.name} has {', '.join(names)}")
    _check_callable_with("function", function, names[:count])
    reference = KnownReference(like, dtype, setting.device)
    domain = setting.domain
    if like.operation.orders_zeros and domain.is_usual:
        domain = domain._replace(has_negative_zero=False)
    for position, signature in enumerate(like.signatures(count, shapes)):
        source = setting.source(signature, dtype, domain)
        yield Problem(reference, source, survey(reference, source), is_optional=position > 0)


def _own(
    function: Callable[..., Any],
    like: Callable[..., Any],
    shapes: list[tuple[Axis, ...]],
    dtype: DType,
    setting: Setting,
) -> Problem:
    names = [parameter.name for parameter in _positional(like)][: len(shapes)]
    unusable = {*_TAKEN_NAMES, *keyword.kwlist, name_of(function)}
    if len(names) < len(shapes) or unusable.intersection(names):
        names = [f"x{position}" for position in range(len(shapes))] if shapes[1:] else ["x"]
    _check_callable_with("function", function, names)
    _check_callable_with("like", like, names)
    domain = setting.domain
    if not dtype.is_float and dtype.highest > LARGEST_INTEGER:
        domain = domain.within(-LARGEST_INTEGER, LARGEST_INTEGER)
    source = setting.source(Signature(tuple(map(Parameter, names, shapes))), dtype, domain)
    # A kernel on a device often has a reference in NumPy, and bit operations take no floats.
    libraries = {each.name: each for each in (setting.library.for_reference(), Numpy())}
    widths = [FLOAT64] if dtype.is_float else [FLOAT64, INT64]
    name, failures = name_of(like, "its reference"), {}
    for library, wide in itertools.product(libraries.values(), widths):
        reference = OwnReference(like, name, dtype, domain.is_usual, library, wide)
        try:
            return Problem(reference, source, survey_own(reference, source))
        except ValueError as error:
            failures[f"With {library.name} arrays of {wide}"] = error
    reasons = "\n".join(f"{way}: {error}" for way, error in failures.items())
    raise ValueError(reasons) from next(iter(failures.values())).__cause__


def _positional(function: Callable[..., Any]) -> list[inspect.Parameter]:
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):  # built in
        return []
    return [parameter for parameter in parameters if parameter.kind in _POSITIONAL]


def _operands_wanted(function: Callable[..., Any], names: list[str]) -> int:
    """Its parameters that have no default, and then those that are named as the next operand."""
    count = 0
    for position, parameter in enumerate(_positional(function)):
        is_named = names[position : position + 1] == [parameter.name]
        if parameter.default is not parameter.empty and not is_named:
            break
        count += 1
    return count


def _check_callable_with(role: str, function: Callable[..., Any], names: list[str]) -> None:
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):  # built in
        return
    try:
        signature.bind(*names)
    except TypeError as error:
        raise TypeError(f"{role} cannot be called with ({', '.join(names)}): {error}") from None
