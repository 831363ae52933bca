"""The run of the baseline, which follows the port wherever the reference did."""

import torch

from syclops.torch.models import Inputs
from syclops.torch.recording import WHOLE_MODEL, Call, Place
from syclops.torch.replay.decisions import Imitator
from syclops.torch.replay.following import Follower, Lead
from syclops.torch.replay.operations import Handler
from syclops.torch.replay.reference_run import Check, ReferenceRun
from syclops.torch.replay.versions import Version
from syclops.torch.values import host_copy, kind_of, results_of


class BaselineRun(Follower):
    def __init__(self, version: Version, reference: ReferenceRun):
        super().__init__(version)
        self.values: dict[Place, torch.Tensor] = {}
        self._reference = reference
        self._outputs: dict[Call, list[Place]] = {}
        for place in reference.checks:
            if not place.is_input:
                self._outputs.setdefault(place.call, []).append(place)

    def handlers(self, inputs: Inputs) -> list[Handler]:
        return [Imitator(self.current_call, self._reference.leader)]

    def tensor_for(self, check: Check) -> torch.Tensor | None:
        """None if the run stopped before it, or gave something else there."""
        place, shape = check.place, getattr(check.expected, "shape", None)
        is_an_output = place.call == WHOLE_MODEL
        value = self.results.get(place.path) if is_an_output else self.values.get(place)
        return value if isinstance(value, torch.Tensor) and value.shape == shape else None

    @property
    def why_a_tensor_is_missing(self) -> str:
        return f"it raised {self.error!r}" if self.error else "it gave no such tensor"

    def leave(self, call: Call, output: object) -> object:
        output = super().leave(call, output)
        # Those that the hooks do not reach, such as the tensors of a cache.
        if places := [place for place in self._outputs.get(call, []) if place not in self.values]:
            results = results_of(output)
            for place in places:
                if isinstance(own := results.get(place.path), torch.Tensor):
                    self.lead_at(place, own, is_first=False)
        return output

    def lead_at(self, place: Place, own: torch.Tensor, is_first: bool) -> Lead | None:
        check = self._reference.checks.get(place)
        if check is None or not isinstance(check.expected, torch.Tensor):
            return None
        if own.shape != check.expected.shape or kind_of(own) != kind_of(check.expected):
            return None
        self.values[place] = host_copy(own)
        return check.lead
