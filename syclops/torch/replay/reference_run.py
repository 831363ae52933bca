"""The run of the reference, which decides what is checked and whom each check is charged to."""

import dataclasses
import math
from collections.abc import Collection

import torch

from syclops.comparison.functions import allclose
from syclops.torch.models import Inputs, tensors_of
from syclops.torch.recording import WHOLE_MODEL, Call, Kind, Place, Recording
from syclops.torch.replay import fills
from syclops.torch.replay.amendments import Amendments
from syclops.torch.replay.dataflow import Dataflow, Sources, Stretch, stretches_among
from syclops.torch.replay.decisions import Leader
from syclops.torch.replay.following import Follower, Lead
from syclops.torch.replay.operations import Handler
from syclops.torch.replay.versions import Version
from syclops.torch.state import is_ordinary, tensors_within
from syclops.torch.values import host_copy, is_none_at, kind_of, results_of, tensors_in


@dataclasses.dataclass(eq=False)
class Check:
    """One tensor of the port, beside the reference's."""

    place: Place
    maker: str  # the module that it is charged to
    actual: torch.Tensor | str | None  # None if the port lacks it
    expected: torch.Tensor | str | None
    sources: Sources = frozenset()
    baseline: torch.Tensor | str | None = None
    lead: Lead | None = None  # None if the reference went on from its own value
    is_mask: bool = False
    is_weight: bool = False
    both_blocked: torch.Tensor | None = None  # where both hold a mask's fill
    label: str = ""  # of the value in the port
    # The places that it was handed on to, unchanged.
    repeats: list[Place] = dataclasses.field(default_factory=list)
    receivers: list[Call] = dataclasses.field(default_factory=list)  # watched or not

    @property
    def shapes_differ(self) -> bool:
        return getattr(self.actual, "shape", None) != getattr(self.expected, "shape", None)

    def real_pair(self) -> tuple[torch.Tensor, torch.Tensor] | None:
        """Actual and expected, if they are tensors of one shape and neither is complex."""
        actual, expected = self.actual, self.expected
        if not (isinstance(actual, torch.Tensor) and isinstance(expected, torch.Tensor)):
            return None
        is_complex = actual.is_complex() or expected.is_complex()
        return None if self.shapes_differ or is_complex else (actual, expected)

    def real_triple(self) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor] | None:
        """The same with the baseline."""
        pair, baseline = self.real_pair(), self.baseline
        if pair is None or not isinstance(baseline, torch.Tensor):
            return None
        return (*pair, baseline) if baseline.shape == pair[0].shape else None

    @property
    def subject(self) -> str:
        return f"{self.place.path}, compared directly" if self.is_weight else str(self.place)


@dataclasses.dataclass(frozen=True)
class Guide:
    """What a run is to follow."""

    recording: Recording
    chosen: Collection[str]  # the modules that the user wants judged
    mask: torch.Tensor | None = None
    amendments: Amendments = dataclasses.field(default_factory=Amendments)

    @property
    def has_padding(self) -> bool:
        return self.mask is not None and not self.mask.all()


class ReferenceRun(Follower):
    def __init__(self, version: Version, guide: Guide):
        super().__init__(version)
        self.guide = guide
        self.checks: dict[Place, Check] = {}
        self.seen_modules: dict[str, int] = {}  # each with the number of checks up to its end
        self.used_places: set[Place] = set()  # of the recording
        self.only_in_port: list[Place] = []  # of a dump, where the reference gives None
        self.result_sources: dict[int, Sources] = {}  # by the id of a tensor in `results`
        self.nan_count = 0  # of the tensors that hold any
        self.has_own_nan = False  # whether it had one before the port did
        self._has_met_nan = False
        self._recorded_calls: dict[Call, list[Place]] = {}
        for place in guide.recording.values:
            self._recorded_calls.setdefault(place.call, []).append(place)
        self._watched = [WHOLE_MODEL]
        self._with_odd_input: set[Call] = set()

    def handlers(self, inputs: Inputs) -> list[Handler]:
        weights = tensors_of(self.version.model)
        self.dataflow = Dataflow(weights, tensors_within(inputs))
        dtypes = self.version.dtype, self.guide.recording.dtype
        self.leader = Leader(
            self.current_call, self.dataflow, dtypes, self.guide.amendments.choices
        )
        return [self.dataflow, self.leader] if self.guide.chosen else [self.leader]

    def enter(self, call: Call, arguments: dict[object, object]) -> None:
        if self._is_watched(call):
            super().enter(call, arguments)
            self._watched.append(call)
        for tensor in tensors_in(arguments).values():
            if check := self._check_that_made(tensor):
                check.receivers.append(call)
        self.dataflow.stretch = Stretch(call)

    def leave(self, call: Call, output: object) -> object:
        if call in self._watched:
            del self._watched[self._watched.index(call) + 1 :]
            output = super().leave(call, output)
            if self.guide.recording.kind is Kind.DUMP:
                self._check_the_rest(call, output)
            self._watched.pop()
        elif not self.guide.recording.values:
            self.nan_count += sum(map(has_nan, tensors_in(output).values()))
        self.dataflow.stretch = Stretch(self.running[-2])
        return output

    def copy_result(self, tensor: torch.Tensor) -> torch.Tensor:
        copy = self._copy_with_sources(tensor)
        self.nan_count += has_nan(copy)
        return copy

    def has_followed(self, place: Place, tensor: torch.Tensor) -> None:
        self.dataflow.start_anew(tensor, place)

    def lead_at(self, place: Place, own: torch.Tensor, is_first: bool) -> Lead | None:
        amendments, sources = self.guide.amendments, self.dataflow.sources(own)
        recorded = self._recorded_place(place, is_first)
        if recorded is None:
            return None
        self.used_places.add(recorded)
        is_folded = recorded.call != place.call
        if place in amendments.places_left_out and not is_folded:
            self.dataflow.add(own, [place])
            return None
        lowest = fills.lowest(own)
        is_mask = own.dtype == torch.bool or fills.is_fill(lowest, own.dtype)
        actual = self._in_own_form(place, self.guide.recording.values[recorded], own, is_mask)
        if actual is None:
            return None

        is_new = bool(stretches_among(sources))
        both_blocked = fills.blocked_in_both(own, actual) if is_mask else None
        if not is_new and _are_equal(actual, own, both_blocked):
            self._note_seen(place)
            if check := self._check_that_made(own):
                check.repeats.append(place)
            return None
        maker = recorded.call.module if is_folded else self._watched[-1].module
        check = Check(place, maker, actual, host_copy(own), sources, is_mask=is_mask)
        check.both_blocked = both_blocked
        check.label = self.guide.recording.labels.get(recorded, "")
        self.checks[place] = check
        self._note_seen(place)
        is_alike = own.shape == actual.shape and kind_of(own) == kind_of(actual)
        if is_alike and place not in amendments.not_followed:
            check.lead = Lead(actual, self._where_to_keep_own(check, actual), is_new, is_mask)
        else:
            self.dataflow.add(own, [place])
        if math.isnan(lowest) and not self._has_met_nan:
            self._has_met_nan = True
            earlier = [each.actual for each in self.checks.values() if each is not check]
            self.has_own_nan = not any(map(has_nan, earlier))
        return check.lead

    def _check_the_rest(self, call: Call, output: object) -> None:
        """A dump may also hold what cannot be followed, such as a cache or a number."""
        places = [
            place for place in self._recorded_calls.get(call, []) if place not in self.used_places
        ]
        results = results_of(output, self._copy_with_sources) if places else {}
        for place in places:
            expected, actual = results.get(place.path), self.guide.recording.values[place]
            if expected is None and is_none_at(output, place.path):
                self.used_places.add(place)
                self.only_in_port.append(place)
            if not isinstance(expected, torch.Tensor):
                continue
            self.used_places.add(place)
            if place not in self.guide.amendments.places_left_out:
                sources = self.result_sources.get(id(expected), frozenset())
                self.checks[place] = Check(
                    place, call.module, with_shape_of(expected, actual), expected, sources
                )
                self._note_seen(place)

    def _copy_with_sources(self, tensor: torch.Tensor) -> torch.Tensor:
        copy = host_copy(tensor)
        self.result_sources[id(copy)] = self.dataflow.sources(tensor)
        return copy

    def _is_watched(self, call: Call) -> bool:
        """A module that the user set aside is followed, unless another is to judge it."""
        amendments, chosen = self.guide.amendments, self.guide.chosen
        if call.module in amendments.modules_left_out:
            return False
        if call.module not in chosen and any(each.module in chosen for each in self._watched):
            return False
        return call in self._recorded_calls or call in amendments.folded

    def _recorded_place(self, place: Place, is_first: bool) -> Place | None:
        """One side may return a lone tensor where the other has it first in a tuple."""
        if is_first and place.call in self.guide.amendments.folded:
            return self.guide.amendments.folded[place.call]
        paths = [place.path, "", "0"] if is_first else [place.path]
        candidates = [place._replace(path=path) for path in paths]
        return next((each for each in candidates if each in self.guide.recording.values), None)

    def _in_own_form(
        self, place: Place, actual: torch.Tensor, own: torch.Tensor, is_mask: bool
    ) -> torch.Tensor | None:
        """None if the two stand for different things, and so are not to be compared."""
        recording = self.guide.recording
        if recording.kind is Kind.DUMP:
            return with_shape_of(own, actual)
        is_alike = actual.shape == own.shape and kind_of(actual) == kind_of(own)
        if is_mask and not is_alike:
            return fills.in_form_of(own.cpu(), actual, recording.dtype)
        if kind_of(actual) != kind_of(own):
            return None
        if is_alike:
            return actual
        # An input may be laid out in another way, and then so may the output.
        if place.is_input:
            self._with_odd_input.add(place.call)
        return None if place.call in self._with_odd_input else actual

    def _where_to_keep_own(self, check: Check, actual: torch.Tensor) -> torch.Tensor | None:
        """A port may leave anything in its padding, but a NaN would spread from there."""
        mask, keeps = self.guide.mask, check.both_blocked
        if mask is None or actual.shape[: mask.ndim] != mask.shape or kind_of(actual) != "float":
            return keeps
        if not actual.float().sum().isfinite():
            outside = ~mask.reshape(*mask.shape, *[1] * (actual.ndim - mask.ndim))
            spoilt = outside & ~actual.float().isfinite()
            return spoilt if keeps is None else keeps | spoilt
        return keeps

    def _check_that_made(self, tensor: torch.Tensor) -> Check | None:
        """The check whose value the tensor still holds."""
        sources = self.dataflow.sources(tensor)
        [source] = sources if len(sources) == 1 else [None]
        return self.checks.get(source) if isinstance(source, Place) else None

    def _note_seen(self, place: Place) -> None:
        if not place.is_input:
            self.seen_modules[place.call.module] = len(self.checks)


def has_nan(value: object) -> bool:
    return (
        isinstance(value, torch.Tensor) and is_ordinary(value) and math.isnan(fills.lowest(value))
    )


def with_shape_of(own: torch.Tensor, dumped: torch.Tensor) -> torch.Tensor:
    """Other programs drop axes of length one, or write no shape at all."""
    is_flat = dumped.ndim == 1 and dumped.numel() == own.numel()
    is_alike = dumped.squeeze().shape == own.squeeze().shape
    return dumped.reshape(own.shape) if is_flat or is_alike else dumped


def _are_equal(actual: torch.Tensor, own: torch.Tensor, apart_from: torch.Tensor | None) -> bool:
    if apart_from is not None:
        actual, own = actual.masked_fill(apart_from, 0), own.cpu().masked_fill(apart_from, 0)
    return allclose(actual, own.cpu(), atol=0)
