"""The outcome of comparing many arrays."""

from collections.abc import Iterator, Mapping
from typing import Any

from syclops.comparison import text
from syclops.comparison.result import Comparison


class Report(Mapping[str, Comparison]):
    """Maps each path to its Comparison. True if there is at least one, and all passed."""

    def __init__(self, comparisons: Mapping[str, Comparison]):
        self._comparisons = dict(comparisons)

    def __getitem__(self, path: str) -> Comparison:
        return self._comparisons[path]

    def __iter__(self) -> Iterator[str]:
        return iter(self._comparisons)

    def __len__(self) -> int:
        return len(self._comparisons)

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return "\n".join(self._lines())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return text.as_html(self.passed, self._lines())

    @property
    def passed(self) -> bool:
        return bool(self._comparisons) and all(self._comparisons.values())

    @property
    def failures(self) -> dict[str, Comparison]:
        return {path: result for path, result in self.items() if not result}

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "tensors": {path: result.to_dict() for path, result in self.items()},
        }

    def _lines(self) -> list[str]:
        if not self._comparisons:
            return ["FAILED: there is no array to compare"]
        if list(self) == [""]:
            return text.explain(self[""])
        failures = self.failures
        if not failures:
            return [f"PASSED: {len(self):,} of {len(self):,} arrays match"]
        lines = [f"FAILED: {len(failures):,} of {len(self):,} arrays differ"]
        for path, result in failures.items():
            verdict, *details = text.explain(result)
            lines += ["", f"{text.printable(path)}: {verdict}", *details]
        return lines
