"""The baseline: a run that shows how much an honest port may err."""

import dataclasses
import functools
from typing import Literal, NamedTuple

import torch

from syclops.torch.models import (
    Inputs,
    device_of,
    dtype_of,
    has_statistics,
    main_dtype,
    modules_of,
    tensors_of,
)
from syclops.torch.recording import Recording
from syclops.torch.replay import compression
from syclops.torch.replay.attention import with_plain_attention
from syclops.torch.replay.compression import Precision
from syclops.torch.replay.operations import in_one_dtype
from syclops.torch.replay.sigmoids import with_centred_sigmoids
from syclops.torch.replay.sums import with_plain_sums
from syclops.torch.replay.versions import Version
from syclops.torch.values import dtype_name


class BaselineChoice(NamedTuple):
    """What the user asked for, and what is known of the port."""

    baseline: Literal["auto"] | torch.nn.Module | None
    recording: Recording
    precision: Precision | None  # if the port is a graph

    def versions(self, reference: Version, inputs: Inputs) -> list[Version]:
        """The first that works is to be used."""
        if self.baseline is None:
            return []
        if isinstance(self.baseline, torch.nn.Module):
            dtype, device = dtype_of(self.baseline, inputs), device_of(self.baseline)
            description = "the model that was given"
            given = Version(self.baseline, dtype, device, description, is_the_users=True)
            # It may only store its weights narrow, and compute in the dtype of its inputs.
            narrowing = [
                dataclasses.replace(given, input_dtype=dtype, spares_steps=spares, parameters={})
                for spares in ((True, False) if inputs.steps_beyond(dtype) else (False,))
            ]
            return [*narrowing, given]
        main = self.recording.dtype
        # If its code refuses narrow values, then only its weights and its results are narrow.
        arithmetics = [main] if main.itemsize >= 4 else [main, torch.float32]
        return [_Narrowing(self, reference, each).version() for each in arithmetics]

    def with_rounded_tables(self, baseline: Version) -> Version | None:
        """A runtime that computes in 16 bits may round even RoPE's frequencies. None if the port is
        no such graph, or the model has no such table."""
        dtype, convert = self.recording.dtype, baseline.convert
        if self.precision is None or dtype.itemsize >= 4 or convert is None:
            return None
        modules = baseline.model.modules()
        buffers = [b for m in modules if not has_statistics(m) for b in m.buffers(recurse=False)]
        if not any(buffer.is_floating_point() for buffer in buffers):
            return None

        def convert_tables_too(tensor: torch.Tensor) -> torch.Tensor:
            values = convert(tensor)
            return _stored_in(dtype, values) if values.is_floating_point() else values

        return dataclasses.replace(baseline, convert=convert_tables_too)

    def with_coarse_sigmoids(self, baseline: Version) -> Version | None:
        """None unless the port is a graph that computes in float32."""
        if self.precision is None or baseline.is_the_users or baseline.dtype != torch.float32:
            return None
        return dataclasses.replace(baseline, handlers=[with_centred_sigmoids, *baseline.handlers])

    def with_full_range(self, baseline: Version, reference: Version) -> Version | None:
        """The same in bfloat16, which is coarser but neither overflows nor underflows. None unless
        it is the reference that computes in float16."""
        if baseline.is_the_users or baseline.dtype != torch.float16:
            return None
        recording = dataclasses.replace(self.recording, dtype=torch.bfloat16)
        return _Narrowing(self._replace(recording=recording), reference, torch.bfloat16).version()


class _Narrowing:
    """The reference as it would be loaded in the port's main precision."""

    def __init__(self, choice: BaselineChoice, reference: Version, arithmetic: torch.dtype):
        self._recording, self._precision = choice.recording, choice.precision
        self._model, self._device = reference.model, reference.device
        self._arithmetic = arithmetic
        self._modules = modules_of(self._model)
        self._tensors = tensors_of(self._model)
        # A shared module goes by its first name.
        self._names = {id(tensor): name for name, tensor in reversed(self._tensors.items())}
        self._constants = self._narrow_constants()

    def version(self) -> Version:
        input_groups = {
            name.rpartition(".")[0]: stored.input_group
            for name, stored in self._quantised.items()
            if stored.input_group is not None
        }
        return Version(
            self._model,
            self._arithmetic,
            self._device,
            self._description(),
            self._convert,
            handlers=[with_plain_attention, with_plain_sums, in_one_dtype],
            input_dtype=self._arithmetic,
            spares_steps=True,
            result_dtype=self._result_dtype(),
            input_groups=input_groups,
            has_coarse_weights=any(stored.is_coarse for stored in self._quantised.values()),
        )

    def _narrow_constants(self) -> torch.dtype | None:
        """The dtype that a graph has rounded its constants to, unless the reference has it too."""
        if self._precision is None or self._precision.constants.itemsize >= 4:
            return None
        is_own = self._precision.constants == main_dtype(self._model.parameters())
        return None if is_own else self._precision.constants

    @functools.cached_property
    def _quantised(self) -> dict[str, compression.StoredWeight]:
        return self._precision.quantised_among(self._tensors) if self._precision else {}

    def _result_dtype(self) -> torch.dtype | None:
        main = self._recording.dtype
        if main.itemsize < 4:
            # A runtime returns float32, whatever it computed in.
            return main if self._precision or self._arithmetic != main else None
        # Rounded constants include those that the reference has in its code, such as a scale.
        return self._constants or (torch.float16 if self._quantised else None)

    def _description(self) -> str:
        kinds = sorted({f"{stored.bits}-bit" for stored in self._quantised.values()})
        if self._constants:
            kinds.append(dtype_name(self._constants))
        weights = f", with {' and '.join(kinds)} weights" if kinds else ""
        return f"the reference in {dtype_name(self._recording.dtype)}{weights}"

    def _convert(self, tensor: torch.Tensor) -> torch.Tensor:
        values = tensor.to(self._device)
        if not tensor.is_floating_point():
            return values
        name = self._names.get(id(tensor), "")
        owner = self._modules.get(name.rpartition(".")[0]) if name else None
        if owner is not None and name in self._quantised:
            values = compression.quantised_weight(owner, values, self._quantised[name])
        elif self._constants:
            values = _stored_in(self._constants, values)
        if isinstance(tensor, torch.nn.Parameter) or has_statistics(owner):
            return self._as_weight(name, values)
        # `.half()` also rounds tables such as RoPE's frequencies, and that is a fault to be found.
        is_too_narrow = values.element_size() < self._arithmetic.itemsize
        return values.to(self._arithmetic) if is_too_narrow else values

    def _as_weight(self, name: str, values: torch.Tensor) -> torch.Tensor:
        """It is wider where the port's is. A narrower one there may be the very fault."""
        main = self._recording.dtype
        in_port = None if self._precision else self._recording.weight(name)
        if in_port is not None and in_port.is_floating_point() and in_port.itemsize > main.itemsize:
            return values.to(in_port.dtype)
        return values.to(main).to(self._arithmetic)


def _stored_in(dtype: torch.dtype, values: torch.Tensor) -> torch.Tensor:
    """A converter leaves alone what would overflow."""
    rounded = values.to(dtype).to(values.dtype)
    return rounded if rounded.sum().isfinite() else torch.where(rounded.isinf(), values, rounded)
