"""Drawing the operands of a trial."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType
from syclops.checking.inputs.domains import Domain, in_dtype
from syclops.checking.inputs.layouts import PLAIN
from syclops.checking.inputs.patterns import Pattern
from syclops.checking.inputs.shapes import Extents, Role, Signature
from syclops.checking.inputs.trials import Trial, spanning


class Source(NamedTuple):
    """All that decides the values of trials."""

    signature: Signature
    dtype: DType
    domain: Domain
    random: np.random.Generator

    @property
    def value_operands(self) -> list[int]:
        parameters = self.signature.parameters
        return [at for at, parameter in enumerate(parameters) if parameter.role.has_values]

    def draw(self, extents: Extents, patterns: Pattern | Sequence[Pattern]) -> Trial:
        """`patterns` has one for each operand, or is the one for all."""
        parameters = self.signature.parameters
        if callable(patterns):
            patterns = [patterns] * len(parameters)
        values: list[NDArray[Any]] = []
        for parameter, pattern in zip(parameters, patterns):
            shape = parameter.shape(extents)
            if parameter.role.has_values:
                array = np.asarray(pattern(self.random, shape, self.dtype))
                if parameter.role is Role.LIKE_THE_FIRST and values and values[0].shape == shape:
                    array = self._resembling(values[0], array)
                values.append(self.domain.fit(array, self.random))
            else:
                values.append(self._selection(parameter.role, shape, values))
        trial = Trial(self.signature, extents, tuple(values), (PLAIN,) * len(values))
        return trial.laid_out(PLAIN)

    def _resembling(self, first: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
        """Unrelated arrays always differ, which tells little of a comparator."""
        way = self.random.choice(["unrelated", "equal", "but the last", "but one", "close"])
        if way == "unrelated" or not first.size:
            return other
        if way == "close":
            error = self.random.normal(0, 10.0 ** self.random.integers(-9, 0), first.shape)
            return in_dtype(first.astype(np.float64) * (1 + error), self.dtype)
        copy = first.copy()
        if way != "equal":
            place = first.size - 1 if way == "but the last" else self.random.integers(first.size)
            copy.flat[place] = other.flat[place]
        return copy

    def _selection(self, role: Role, shape: Shape, earlier: list[NDArray[Any]]) -> NDArray[Any]:
        if role is Role.MASK:
            return np.asarray(self.random.random(shape) < self.random.choice([0.2, 0.7, 1]))
        if role is Role.LABELS:
            return np.asarray(self.random.integers(self.signature.groups, size=shape))
        length = len(earlier[0])
        offsets = np.sort(self.random.integers(length + 1, size=shape))
        # Most kernels take the offsets of a sparse matrix, which leave no element out.
        may_leave_some_out = not self.domain.is_usual and self.random.random() < 0.5
        return offsets if may_leave_some_out else spanning(offsets, length)
