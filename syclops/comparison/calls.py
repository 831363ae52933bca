"""What the comparing functions do, for arrays in memory and on Dask alike."""

from collections.abc import Mapping
from typing import Any

from syclops.comparison.attachments import Attacher
from syclops.comparison.batch import Batch, Options, Patterns
from syclops.comparison.criteria import Criteria
from syclops.comparison.judge import is_within, judge
from syclops.comparison.pairs import Pair
from syclops.comparison.result import Comparison
from syclops.comparison.tolerance import Tolerance
from syclops.comparison.trees import pair_leaves

__all__ = ["Patterns", "all_close", "batch", "compare_one", "one_pair"]


def one_pair(kind: type[Pair], actual: Any, expected: Any, options: Options, device: Any) -> Pair:
    baseline = options.get("baseline")
    side = None if baseline is None else kind.take_side(baseline)[0]
    return Attacher(kind, device).attach(kind.take(actual, expected, device), options, side)


def all_close(kind: type[Pair], actual: Any, expected: Any, options: Options, device: Any) -> bool:
    tolerance = Tolerance.parse(**{name: v for name, v in options.items() if name != "mask"})
    return is_within(one_pair(kind, actual, expected, options, device), tolerance)


def compare_one(
    kind: type[Pair], actual: Any, expected: Any, options: Options, device: Any
) -> Comparison:
    criteria = Criteria.parse(**options)
    return judge(one_pair(kind, actual, expected, options, device), criteria)


def batch(
    kind: type[Pair],
    actual: Any,
    expected: Any,
    options: Options,
    overrides: Mapping[str, Options] | None,
    only: Patterns,
    ignore: Patterns,
    device: Any,
) -> Batch:
    if options.get("baseline") is not None:
        # Paired with expected it gets the same paths, unless only actual has names.
        named = (
            actual
            if isinstance(actual, Mapping) and isinstance(expected, list | tuple)
            else expected
        )
        options = {**options, "baseline": pair_leaves(options["baseline"], named, kind, device)}
    leaves = pair_leaves(actual, expected, kind, device)
    return Batch(leaves, options, (overrides or {}).items(), only, ignore, device=device, kind=kind)
