"""Running a model in another precision than it was given in."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import torch

from syclops.torch.models import CPU, Inputs, device_of, dtype_of, main_dtype, modules_of
from syclops.torch.replay.compression import with_quantised_input
from syclops.torch.replay.operations import Handler, WriteGuard
from syclops.torch.replay.widening import InFloat64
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
    spares_steps: bool = False  # whether timesteps and the like stay wider than that
    result_dtype: torch.dtype | None = None  # to which its outputs are rounded
    input_groups: Mapping[str, int] = dataclasses.field(default_factory=dict)  # by module
    has_coarse_weights: bool = False  # quantised to 4 bits or fewer
    is_the_users: bool = False  # then an autocast around the call holds for it too
    # Converted once for all its runs. By the id of each parameter.
    parameters: dict[int, torch.Tensor] = dataclasses.field(default_factory=dict)

    @contextlib.contextmanager
    def loaded(self) -> Iterator[list[Handler]]:
        """Give the handlers under which it must run."""
        with SavedState(self.model, guards_parameters=True).kept(), contextlib.ExitStack() as undo:
            if not self.is_the_users:
                undo.enter_context(torch.autocast(self.device.type, enabled=False))
            if self.convert:
                self._load(self.convert)
            for name, module in modules_of(self.model).items():
                if name in self.input_groups:
                    hook = functools.partial(with_quantised_input, self.input_groups[name])
                    undo.enter_context(module.register_forward_pre_hook(hook))
            guard = WriteGuard(list(self.model.parameters()))
            undo.callback(guard.undo)
            yield [guard, *self.handlers]

    def inputs(self, inputs: Inputs) -> Inputs:
        return inputs.copied(self.device, self.input_dtype, spares_steps=self.spares_steps)

    def _load(self, convert: Convert) -> None:
        for tensor in tensors_within(self.model):
            data = self.parameters.get(id(tensor))
            if data is None:
                data = convert(tensor)
            if isinstance(tensor, torch.nn.Parameter):  # a buffer may change in each run
                self.parameters[id(tensor)] = data
            if data is not tensor:
                set_data(tensor, data)
        # transformers' other code for experts has no float64.
        for module in self.model.modules():
            if hasattr(type(module), "set_experts_implementation"):
                module.set_experts_implementation("eager")  # type: ignore[operator]


def wide_versions(model: torch.nn.Module, inputs: Inputs) -> list[Version]:
    """From the best on. The first that works is used. Many GPUs have no float64."""
    given, device = dtype_of(model, inputs), device_of(model)
    versions = []
    # A model takes the fill of its masks from its weights' dtype, and float16's is a mere -65,504.
    if given != torch.float16:
        handler = InFloat64({torch.float32, given})
        versions.append(_widened(model, torch.float64, CPU, [handler], with_parameters=False))
    # Some code insists that weights and inputs have one dtype, and some that float32 is float32.
    versions.append(_widened(model, torch.float64, CPU, [InFloat64({torch.float32})]))
    versions.append(_widened(model, torch.float64, CPU, []))
    if given != torch.float64:
        versions.append(_widened(model, torch.float32, device, []))
    return [*versions, Version(model, given, device, dtype_name(given), input_dtype=given)]


def _widened(
    model: torch.nn.Module,
    dtype: torch.dtype,
    device: torch.device,
    handlers: list[Handler],
    *,
    with_parameters: bool = True,
) -> Version:
    unchanged = () if with_parameters else (torch.float32, main_dtype(model.parameters()))

    def convert(tensor: torch.Tensor) -> torch.Tensor:
        is_left = isinstance(tensor, torch.nn.Parameter) and tensor.dtype in unchanged
        is_widened = tensor.is_floating_point() and not is_left
        return tensor.to(device, dtype if is_widened else tensor.dtype)

    return Version(model, dtype, device, dtype_name(dtype), convert, handlers, input_dtype=dtype)
