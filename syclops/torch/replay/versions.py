"""The reference in other precisions: wide, to be expected; and narrow, to be the baseline."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import torch

from syclops.torch.models import CPU, Inputs, device_of, dtype_of, modules_of, tensors_of
from syclops.torch.recording import Recording
from syclops.torch.replay import compression
from syclops.torch.replay.compression import Precision
from syclops.torch.replay.operations import Handler, WriteGuard, in_float64, in_one_dtype
from syclops.torch.state import SavedState, set_data, tensors_within
from syclops.torch.values import dtype_name

Convert = Callable[[torch.Tensor], torch.Tensor]


@dataclasses.dataclass(eq=False)
class Version:
    """A model whose tensors hold other data while it runs. It is not copied: a copy would lose a
    `forward` that was set by hand, and many a model cannot be copied at all."""

    model: torch.nn.Module
    dtype: torch.dtype  # that it computes in
    device: torch.device
    description: str
    convert: Convert | None = None  # None if it runs as it was given
    handlers: Sequence[Handler] = ()
    input_dtype: torch.dtype | None = None  # None to take them as they are
    result_dtype: torch.dtype | None = None  # to which its outputs are rounded
    input_groups: Mapping[str, int] = dataclasses.field(default_factory=dict)  # by module
    _parameters: dict[int, torch.Tensor] = dataclasses.field(default_factory=dict)  # by id

    @contextlib.contextmanager
    def loaded(self) -> Iterator[list[Handler]]:
        """Give the handlers under which it must run."""
        with SavedState(self.model, with_parameters=False).kept(), contextlib.ExitStack() as undo:
            if self.convert:
                self._load(self.convert)
            for name, module in modules_of(self.model).items():
                if name in self.input_groups:
                    hook = functools.partial(
                        compression.with_quantised_input, self.input_groups[name]
                    )
                    undo.enter_context(module.register_forward_pre_hook(hook))
            guard = WriteGuard(list(self.model.parameters()))
            undo.callback(guard.undo)
            yield [guard, *self.handlers]

    def inputs(self, inputs: Inputs) -> Inputs:
        return inputs.copied(self.device, self.input_dtype)

    def release(self) -> None:
        self._parameters.clear()

    def _load(self, convert: Convert) -> None:
        for tensor in tensors_within(self.model):
            data = self._parameters.get(id(tensor))
            if data is None:
                data = convert(tensor)
            if isinstance(tensor, torch.nn.Parameter):  # a buffer may change in each run
                self._parameters[id(tensor)] = data
            if data is not tensor:
                set_data(tensor, data)
        # transformers' other code for experts has no float64.
        for module in self.model.modules():
            if hasattr(type(module), "set_experts_implementation"):
                module.set_experts_implementation("eager")  # type: ignore[operator]


def wide_versions(model: torch.nn.Module, inputs: Inputs) -> list[Version]:
    """From the widest on. The first that works is used. Many GPUs have no float64."""
    given, device = dtype_of(model, inputs), device_of(model)
    versions = [_widened(model, torch.float64, CPU, [in_float64])]
    versions.append(_widened(model, torch.float64, CPU, []))
    if given != torch.float64:
        versions.append(_widened(model, torch.float32, device, []))
    as_given = Version(model, given, device, dtype_name(given), input_dtype=given)
    return [*versions, as_given]


def _widened(
    model: torch.nn.Module, dtype: torch.dtype, device: torch.device, handlers: list[Handler]
) -> Version:
    def convert(tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(device, dtype) if tensor.is_floating_point() else tensor.to(device)

    return Version(model, dtype, device, dtype_name(dtype), convert, handlers, input_dtype=dtype)


def given_baselines(model: torch.nn.Module, inputs: Inputs) -> list[Version]:
    """It may only store its weights narrow, and compute in the dtype of its inputs."""
    dtype, device, description = (
        dtype_of(model, inputs),
        device_of(model),
        "the model that was given",
    )
    return [
        Version(model, dtype, device, description, input_dtype=input_dtype)
        for input_dtype in (dtype, None)
    ]


def automatic_baselines(
    model: torch.nn.Module, recording: Recording, precision: Precision | None, device: torch.device
) -> list[Version]:
    """The first that works is used. The second only stores and returns narrow values."""
    arithmetic = recording.dtype
    plans = [arithmetic] if arithmetic.itemsize >= 4 else [arithmetic, torch.float32]
    return [_Narrowing(model, recording, precision, each, device).version() for each in plans]


class _Narrowing:
    """The reference as it would be loaded in the port's main precision."""

    def __init__(
        self,
        model: torch.nn.Module,
        recording: Recording,
        precision: Precision | None,
        arithmetic: torch.dtype,
        device: torch.device,
    ):
        self._model, self._recording = model, recording
        self._arithmetic, self._device = arithmetic, device
        self._names = {id(tensor): name for name, tensor in tensors_of(model).items()}
        self._modules = modules_of(model)
        given = dtype_of(model, Inputs((), {}))
        # A graph that keeps its constants in the reference's own dtype has rounded nothing.
        is_compressed = (
            precision and precision.constants != given and precision.constants.itemsize < 4
        )
        self._constants = precision.constants if precision and is_compressed else None
        self._quantised = {
            name: stored
            for name, tensor in tensors_of(model).items()
            if precision and (stored := precision.storage_of(name.rpartition(".")[0], tensor))
        }
        self._is_graph = precision is not None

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
            handlers=[in_one_dtype],
            input_dtype=self._arithmetic,
            result_dtype=self._result_dtype(),
            input_groups=input_groups,
        )

    def _result_dtype(self) -> torch.dtype | None:
        """A runtime returns float32 whatever it computed in. And a graph's rounded constants include
        those that the reference writes in its code, such as the scale of an attention."""
        main = self._recording.dtype
        if main.itemsize < 4:
            return main if self._is_graph or self._arithmetic != main else None
        return self._constants or (torch.float16 if self._quantised else None)

    def _description(self) -> str:
        kinds = [
            f"int{bits}" for bits in sorted({each.bits or 0 for each in self._quantised.values()})
        ]
        kinds += [dtype_name(self._constants)] if self._constants else []
        weights = f", with {' and '.join(kinds)} weights" if kinds else ""
        return f"the reference in {dtype_name(self._recording.dtype)}{weights}"

    def _convert(self, tensor: torch.Tensor) -> torch.Tensor:
        if not tensor.is_floating_point():
            return tensor.to(self._device)
        name = self._names.get(id(tensor))
        owner = self._modules.get(name.rpartition(".")[0]) if name else None
        values = tensor.to(self._device)
        if owner is not None and name in self._quantised:
            values = compression.quantised_weight(owner, values, self._quantised[name])
        elif self._constants:
            values = _stored_in(self._constants, values)
        # `.half()` also rounds tables such as RoPE's frequencies, and that is a fault to be found.
        is_weight = isinstance(tensor, torch.nn.Parameter) or hasattr(owner, "running_mean")
        if not is_weight:
            is_too_narrow = values.element_size() < self._arithmetic.itemsize
            return values.to(self._arithmetic) if is_too_narrow else values
        main, in_port = self._recording.dtype, self._recording.weight(name) if name else None
        is_wider = (
            in_port is not None
            and in_port.is_floating_point()
            and in_port.element_size() > main.itemsize
        )
        if in_port is not None and is_wider and not self._is_graph:
            return values.to(in_port.dtype)
        return values.to(main).to(self._arithmetic)


def _stored_in(dtype: torch.dtype, values: torch.Tensor) -> torch.Tensor:
    """A converter leaves alone what would overflow."""
    rounded = values.to(dtype).to(values.dtype)
    return rounded if rounded.sum().isfinite() else torch.where(rounded.isinf(), values, rounded)
