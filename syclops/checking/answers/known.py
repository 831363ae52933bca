"""One of syclops's own functions as the reference."""

import functools
import inspect
import operator
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import normalise_axes
from syclops._arrays.dtypes import FLOAT64, DType, dtype_of, parse_dtype
from syclops._arrays.operands import is_python_number
from syclops._backend.devices import Device
from syclops.checking.answers import bounds
from syclops.checking.answers.expected import (
    Allowance,
    Arithmetic,
    Exactly,
    RefusalError,
    Roughly,
)
from syclops.checking.answers.operations import ONE_ROW, OPERATIONS, WHOLE, Slot
from syclops.checking.inputs.shapes import MAX_AXES, Axis, Parameter, Role, Signature, parse_shapes
from syclops.checking.inputs.space import Space
from syclops.checking.inputs.trials import Trial, Values
from syclops.checking.libraries import to_numpy


def is_known(like: object) -> bool:
    function = like.func if isinstance(like, functools.partial) else like
    return any(function is known for known in OPERATIONS)


class Like:
    """A function of the table, with the arguments that a `functools.partial` has fixed."""

    def __init__(self, like: Callable[..., Any]):
        partial = functools.partial(like)
        self.function = partial.func
        self.name = f"syclops.{self.function.__name__}"
        self.operation = OPERATIONS[self.function]
        signature = inspect.signature(self.function)
        try:
            given = dict(signature.bind_partial(*partial.args, **partial.keywords).arguments)
        except TypeError as error:
            raise TypeError(f"like does not fit {self.name}: {error}") from None
        if given.get("out") is not None:
            raise ValueError("like cannot have out=, since the inputs have many shapes")
        given.pop("consistent", None)  # the answer is to be exact
        slots = {slot.name for slot in self.operation.slots}
        self.given: dict[str, Any] = {
            name: to_numpy(value) if name in slots and _is_array(value) else value
            for name, value in given.items()
        }
        self.free = [slot for slot in self.operation.slots if slot.name not in self.given]
        self.defaults = {name: each.default for name, each in signature.parameters.items()}
        for name, default in self.defaults.items():
            if default is inspect.Parameter.empty and name not in {*slots, *self.given}:
                raise TypeError(f"like needs {name}: functools.partial({self.name}, {name}=...)")

    def signatures(self, count: int, shapes: list[tuple[Axis, ...]] | None) -> list[Signature]:
        """For a function of `count` operands. It must take the first, and may take a second."""
        slots = self.free[:count]
        groups = operator.index(self.given.get("num_groups", 0))
        if any(slot.role is Role.LABELS for slot in slots) and groups < 1:
            raise ValueError(f"like needs at least one group, not num_groups={groups}")
        each_way = [shapes] if shapes else [self._shapes(slots, rank) for rank in self._ranks()]
        return [
            Signature(tuple(Parameter(s.name, axes, s.role) for s, axes in zip(slots, way)), groups)
            for way in each_way
        ]

    def _fixed_arrays(self) -> Iterator[tuple[Slot, NDArray[Any]]]:
        for slot in self.operation.slots:
            if isinstance(self.given.get(slot.name), np.ndarray):
                yield slot, self.given[slot.name]

    def _ranks(self) -> Sequence[int]:
        least = max([0, *(a.ndim for slot, a in self._fixed_arrays() if slot.shape == WHOLE)])
        if self.given.get("axis") is None:
            return [rank for rank in self.operation.ranks if rank >= least] or [least]
        axes = np.atleast_1d(self.given["axis"]).tolist()
        needed = [axis + 1 if axis >= 0 else -axis for axis in map(operator.index, axes)]
        rank = max(least, len(axes) + 1, *needed)
        if rank > MAX_AXES:
            raise ValueError(f"like's axis needs {rank} axes; the most is {MAX_AXES}")
        return [rank]

    def _shapes(self, slots: list[Slot], rank: int) -> list[tuple[Axis, ...]]:
        """An operand that `like` has fixed gives its lengths to the others."""
        fixed = {
            axis: Axis(None, plus=length)
            for slot, array in self._fixed_arrays()
            for axis, length in zip(self._axes(slot, rank)[::-1], array.shape[::-1])
        }
        return [tuple(fixed.get(axis, axis) for axis in self._axes(slot, rank)) for slot in slots]

    def _axes(self, slot: Slot, rank: int) -> tuple[Axis, ...]:
        whole = tuple(Axis(name) for name in "ghijklmn"[-rank:])
        if slot.shape == WHOLE:
            return whole
        if slot.shape == ONE_ROW:
            return tuple(whole[axis] for axis in normalise_axes(self.given.get("axis", -1), rank))
        return parse_shapes(slot.shape)[0]


def _is_array(value: object) -> bool:
    return value is not None and not is_python_number(value)


class KnownReference:
    def __init__(self, like: Like, dtype: DType, device: Device):
        self.name = like.name
        self.runs = 0
        self._like = like
        self._dtype = dtype
        self._options = {**like.given, "device": device}
        self._value_names = [slot.name for slot in like.operation.slots if slot.role.has_values]
        asked = like.given.get("dtype")
        self._asked = None if asked is None else parse_dtype(asked)
        self._bound = like.operation.bound
        # With dtype=, abs_diff refuses or clamps what does not fit, as a cast does.
        if self._asked and (not self._asked.is_float or self._bound is bounds.one_rounding):
            self._bound = None

    def answer(self, values: Values) -> NDArray[Any]:
        return self._call(self._arguments(values))

    def expect(self, trial: Trial, space: Space) -> Exactly | Roughly:
        arguments = self._arguments(trial.values)
        exact = self._call(arguments)
        bound = self._bound
        if bound is None or not dtype_of(exact.dtype).is_float:
            return Exactly(exact)

        def allowances(arithmetic: Arithmetic) -> Iterator[Allowance]:
            operands = {n: np.asarray(arguments[n], np.float64) for n in self._present(arguments)}

            def again(change: Callable[[Any], Any]) -> NDArray[Any]:
                changed = {n: np.asarray(change(a), np.float64) for n, a in operands.items()}
                return self._call({**arguments, **changed})

            options = {**self._like.defaults, **arguments}
            yield bound(bounds.Facts(operands, options, exact, arithmetic, again))

        result = self._asked or (self._dtype if self._dtype.is_float else None)
        return Roughly(exact, result, allowances)

    def _present(self, arguments: Mapping[str, Any]) -> list[str]:
        return [name for name in self._value_names if arguments.get(name) is not None]

    def _arguments(self, values: Values) -> dict[str, Any]:
        """For a result with a bound they are in float64, which leaves it all but unrounded."""
        arguments = {**self._options, **{s.name: a for s, a in zip(self._like.free, values)}}
        if self._bound:
            for name in self._present(arguments):
                value = arguments[name]
                if isinstance(value, np.ndarray) and dtype_of(value.dtype).is_float:
                    arguments[name] = value.astype(np.float64)
            if self._asked:
                arguments["dtype"] = FLOAT64.name
        return arguments

    def _call(self, arguments: Mapping[str, Any]) -> NDArray[Any]:
        self.runs += 1
        try:
            return np.asarray(self._like.function(**arguments))
        except (OverflowError, ValueError) as error:
            raise RefusalError(error) from None
