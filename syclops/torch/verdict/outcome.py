"""All that was found out about a port."""

import dataclasses
import enum
from collections.abc import Mapping

import torch

from syclops.torch.recording import Recording
from syclops.torch.replay.reference_run import Check, ReferenceRun
from syclops.torch.verdict.choosing import Chosen
from syclops.torch.verdict.review import Judged
from syclops.torch.verdict.rounds import Round
from syclops.torch.verdict.whole import WholeFailure


class Trial(enum.Enum):
    """A graph that passes in its runtime's 16 bits is then judged in float32."""

    ONLY = enum.auto()
    NARROW = enum.auto()  # its pass is reported only if the wide one passes too
    WIDE = enum.auto()  # it is reported only if it fails


@dataclasses.dataclass
class Outcome:
    last_round: Round
    chosen: Chosen
    port: torch.nn.Module | None  # None unless it is a torch module
    why_not_wider: str  # if the reference did not run in float64
    trial: Trial
    weights: dict[Check, Judged] = dataclasses.field(default_factory=dict)
    weight_reasons: dict[str, str] = dataclasses.field(default_factory=dict)
    whole: WholeFailure | None = None
    # Checks that pass only by the user's terms: an override that spoils the output, or the mask.
    overridden: Check | None = None
    masked: Check | None = None
    mask_fits_two_sequences: bool = False
    effect_of_rounded_inputs: float = 0  # on the reference's output, as a share of it
    # These differ, but may be the same in another form.
    other_weights: list[str] = dataclasses.field(default_factory=list)
    error_of_whole_baseline: float = 0  # from end to end, if that was run
    needed_rounded_tables: bool = False
    causes: Mapping[Check, str] = dataclasses.field(default_factory=dict)  # as the Judge found them

    @property
    def run(self) -> ReferenceRun:
        return self.last_round.replay.reference

    @property
    def recording(self) -> Recording:
        return self.last_round.guide.recording

    @property
    def has_faulty_module(self) -> bool:
        """By its results or by its weights. The whole may fail without one."""
        return bool(self.last_round.failures()) or not all(
            judged.result for judged in self.weights.values()
        )
