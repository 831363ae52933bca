"""What the comparing functions do, for arrays in memory and on Dask alike."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

from syclops.comparison import batch, judge
from syclops.comparison.measure.pieces import Fold, fold_here
from syclops.comparison.pairing.attachments import Attacher
from syclops.comparison.pairing.labels import in_order_of
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.pairing.sides import IN_MEMORY, Intake
from syclops.comparison.pairing.trees import pair_trees
from syclops.comparison.plan import Baselines, Plan, Selection, make_plan
from syclops.comparison.report import Report
from syclops.comparison.result import Comparison
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options
from syclops.typing import DeviceChoice

Message = str | Callable[[str], str] | None


class Comparator(NamedTuple):
    """The comparing functions for one device, and one way to take arrays in and to fold them."""

    device: DeviceChoice
    intake: Intake = IN_MEMORY
    fold: Fold = fold_here

    def pair(self, actual: object, expected: object, options: Options) -> Pair:
        actual = in_order_of(expected, actual)
        pair = Pair.of(self.intake.side(actual), self.intake.side(expected), self.device)
        if not options.has_arrays:
            return pair
        options = _in_order_of(expected, options)
        baseline = None
        if options.baseline is not None:
            baseline = self.intake.side(in_order_of(expected, options.baseline))
        return Attacher(self.intake, self.device).attach(pair, options, baseline)

    def allclose(self, actual: object, expected: object, options: Options) -> bool:
        tolerance = options.tolerance()
        return judge.all_close(self.pair(actual, expected, options), self.fold, tolerance)

    def compare(self, actual: object, expected: object, options: Options) -> Comparison:
        criteria = Criteria.parse(options)
        return judge.judge(self.pair(actual, expected, options), self.fold, criteria)

    def compare_all(
        self, actual: object, expected: object, options: Options, selection: Selection
    ) -> Report:
        return batch.judge_all(self._plan(actual, expected, options, selection), self.fold)

    def assert_close(
        self, actual: object, expected: object, options: Options, selection: Selection, msg: Message
    ) -> None:
        __tracebackhide__ = True
        plan = self._plan(actual, expected, options, selection)
        if batch.all_plainly_pass(plan, self.fold):
            return
        report = batch.judge_all(plan, self.fold)
        if report.passed:
            return
        if callable(msg):
            raise AssertionError(msg(str(report)))
        raise AssertionError(f"{msg}\n{report}" if msg else str(report))

    def _plan(
        self, actual: object, expected: object, options: Options, selection: Selection
    ) -> Plan:
        if options.has_arrays:
            options = _in_order_of(expected, options)
        if options.baseline is not None:
            # The baseline must get the paths that actual gets, so it pairs with the side that
            # gives them.
            only_actual_has_names = isinstance(actual, Mapping) and isinstance(
                expected, list | tuple
            )
            named = actual if only_actual_has_names else expected
            baselines = Baselines(pair_trees(options.baseline, named, self.intake, self.device))
            options = dataclasses.replace(options, baseline=baselines)
        ledger = pair_trees(actual, expected, self.intake, self.device)
        return make_plan(ledger, options, selection, self.intake, self.device)


def _in_order_of(expected: object, options: Options) -> Options:
    """A mask or a tolerance may have names for its rows too."""
    return dataclasses.replace(
        options,
        mask=in_order_of(expected, options.mask),
        rtol=in_order_of(expected, options.rtol),
        atol=in_order_of(expected, options.atol),
    )
