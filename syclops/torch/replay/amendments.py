"""Departures from following a port at every place, each of which an earlier replay called for."""

import dataclasses
from collections.abc import Mapping

import torch

from syclops.torch.recording import Call, Place
from syclops.torch.replay.decisions import Decision


@dataclasses.dataclass(frozen=True)
class Amendments:
    """None of them can hide a fault: what is not followed is judged at the next place that is."""

    # Each with the reason. They are neither compared nor followed.
    modules_left_out: Mapping[str, str] = dataclasses.field(default_factory=dict)
    places_left_out: Mapping[Place, str] = dataclasses.field(default_factory=dict)
    # These are compared, but the reference goes on from its own value.
    not_followed: Mapping[Place, str] = dataclasses.field(default_factory=dict)
    # For a call that was folded into the module before it, the place of that one's output.
    folded: Mapping[Call, Place] = dataclasses.field(default_factory=dict)
    choices: Mapping[Decision, torch.Tensor] = dataclasses.field(default_factory=dict)

    def __or__(self, other: "Amendments") -> "Amendments":
        names = [field.name for field in dataclasses.fields(self)]
        return Amendments(
            **{name: {**getattr(self, name), **getattr(other, name)} for name in names}
        )
