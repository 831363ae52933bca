"""The outcome of comparing many arrays."""

from collections.abc import Iterator, Mapping
from typing import Any

from syclops.comparison import text
from syclops.comparison.result import Comparison


class Report(Mapping[str, Comparison]):
    """Maps each path to its Comparison. True if there is at least one, and all passed."""

    def __init__(
        self,
        comparisons: Mapping[str, Comparison],
        left_out: Mapping[str, str] | None = None,
        errors: Mapping[str, str] | None = None,
        not_compared: int = 0,
    ):
        self._comparisons = dict(comparisons)
        self.left_out = dict(left_out or {})
        """What was there besides the arrays, each with the reason."""
        self.errors = dict(errors or {})
        """What could not be read. With any of these, nothing passes."""
        self.not_compared = not_compared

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
        return bool(self._comparisons) and not self.errors and all(self._comparisons.values())

    @property
    def failures(self) -> dict[str, Comparison]:
        return {path: result for path, result in self.items() if not result}

    def to_dict(self) -> dict[str, Any]:
        return {
            "passed": self.passed,
            "tensors": {path: result.to_dict() for path, result in self.items()},
            "left_out": self.left_out,
            "errors": self.errors,
            "not_compared": self.not_compared,
        }

    def _lines(self) -> list[str]:
        unread = [f"FAILED: could not read {text.printable(why)}" for why in self.errors.values()]
        return [*unread, *self._verdicts(), *text.left_out_lines(self.left_out)]

    def _verdicts(self) -> list[str]:
        if not self._comparisons:
            return ["FAILED: there is no array to compare"]
        if list(self) == [""]:
            return text.explain(self[""])
        failures = self.failures
        if not failures:
            return [f"{'PASSED: ' if self else ''}{len(self):,} of {len(self):,} arrays match"]
        lines = [f"FAILED: {len(failures):,} of {len(self):,} arrays differ"]
        for path, result in failures.items():
            verdict, *details = text.explain(result)
            lines += ["", f"{text.printable(path)}: {verdict}", *details]
        return lines
