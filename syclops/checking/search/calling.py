"""Calling the function that is checked."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops.checking.inputs.trials import Trial
from syclops.checking.libraries import Library, to_numpy
from syclops.checking.search import faults
from syclops.checking.search.faults import Fault


class Subject(NamedTuple):
    function: Callable[..., Any]
    library: Library

    def run(self, trial: Trial) -> NDArray[Any] | Fault:
        """Its result as a NumPy array, unless something is wrong whatever the right answer is."""
        placed = [layout.buffer(array) for layout, array in zip(trial.layouts, trial.values)]
        buffers = [self.library.put(buffer) for buffer, _ in placed]
        arrays = [window.of(buffer) for buffer, (_, window) in zip(buffers, placed)]
        try:
            returned = self.function(*arrays)
        except Exception as error:
            return faults.Raised(trial, error)
        try:
            result = to_numpy(returned)
        except (OverflowError, TypeError, ValueError) as error:
            return faults.NoArray(trial, type(returned).__name__, str(error))
        for operand, (buffer, (before, window)) in enumerate(zip(buffers, placed)):
            after = to_numpy(buffer)
            if not np.array_equal(after.view(np.uint8), before.view(np.uint8)):
                is_inside = window.of(after).tobytes() != window.of(before).tobytes()
                return faults.ChangedInput(trial, operand, is_inside)
        return result
