"""What is unlike the reference in a faulty module: its weights, its attributes and its code."""

import enum
import inspect
from collections.abc import Collection, Iterator, Mapping

import torch

from syclops.comparison.functions import allclose, diagnose
from syclops.torch.models import has_statistics, modules_of, tensors_of
from syclops.torch.recording import Recording, containers_of
from syclops.torch.state import is_ordinary
from syclops.torch.values import dtype_name, joined, kind_of

_MOST_DIAGNOSED = 3


def are_alike(port: torch.Tensor, reference: torch.Tensor) -> bool:
    """Whether their elements can be paired."""
    is_plain = is_ordinary(port) and is_ordinary(reference)
    return is_plain and port.shape == reference.shape and kind_of(port) == kind_of(reference)


def is_a_rounding_of(reference: torch.Tensor, port: torch.Tensor) -> bool:
    rounded = reference.detach().to("cpu", port.dtype)
    return allclose(port.detach().cpu(), rounded, atol=0, equal_nan=True)


def differing_tensors(tensors: Mapping[str, torch.Tensor], recording: Recording) -> Iterator[str]:
    """The names of the reference's tensors whose namesakes in the port hold other values."""
    for name, reference in tensors.items():
        port = recording.weight(name)
        if port is None or not (is_ordinary(port) and is_ordinary(reference)):
            continue
        if not are_alike(port, reference) or not is_a_rounding_of(reference, port):
            yield name


def describe_differences(
    faulty: str,
    judged: Collection[str],
    port: torch.nn.Module,
    reference: torch.nn.Module,
    recording: Recording,
) -> list[str]:
    """Of a module, and of those within it that were judged only through it."""

    def belongs(module: str) -> bool:
        return next(each for each in containers_of(module) if each in judged or not each) == faulty

    def short(name: str) -> str:
        return name.removeprefix(f"{faulty}.") if faulty else name

    def own_tensors(model: torch.nn.Module) -> dict[str, torch.Tensor]:
        return {
            name: t for name, t in tensors_of(model).items() if belongs(name.rpartition(".")[0])
        }

    theirs, ours = own_tensors(port), own_tensors(reference)
    lines = [f"{short(name)} is missing" for name in ours if name not in theirs]
    lines += [f"{short(name)} is only in the port" for name in theirs if name not in ours]
    differing = list(differing_tensors(ours, recording))
    for number, name in enumerate(differing):
        how = _how_they_differ(theirs[name], ours[name]) if number < _MOST_DIAGNOSED else ""
        lines.append(f"{short(name)}: {how}" if how else short(name))
    modules = modules_of(reference)
    for name in (name for name in ours if name in theirs and name not in differing):
        tensor, dtype = ours[name], theirs[name].dtype
        owner = modules.get(name.rpartition(".")[0])
        is_weight = isinstance(tensor, torch.nn.Parameter) or has_statistics(owner)
        # A weight is meant to have the port's main precision, but a table may need all of its own.
        is_narrower = dtype.is_floating_point and dtype.itemsize < tensor.itemsize
        if is_narrower and not (is_weight and dtype == recording.dtype):
            lines.append(f"{short(name)} is {dtype_name(dtype)}, not {dtype_name(tensor.dtype)}")
    port_modules = modules_of(port)
    for name, module in modules.items():
        if belongs(name) and name in port_modules:
            prefix = "" if name == faulty else short(name)
            lines += _differing_attributes(prefix, port_modules[name], module)
    return lines


def _how_they_differ(port: torch.Tensor, reference: torch.Tensor) -> str:
    if port.shape != reference.shape:
        return f"its shape is {tuple(port.shape)}, not {tuple(reference.shape)}"
    if port.numel() == 1:
        return f"it is {port.item():.6g}, not {reference.item():.6g}"
    if port.is_floating_point() and not port.float().any():
        return "it is all zeros"
    findings = diagnose(port.detach().cpu(), reference.detach().cpu())
    return str(findings[0]) if findings else "it has other values"


def _differing_attributes(
    prefix: str, port: torch.nn.Module, reference: torch.nn.Module
) -> Iterator[str]:
    theirs, ours = _settings(port), _settings(reference)
    for name in ours:
        if name in theirs and theirs[name] != ours[name]:
            yield f"{joined(prefix, name)} is {theirs[name]}, not {ours[name]}"
    if "forward" in vars(port) and "forward" not in vars(reference):
        yield f"{joined(prefix, 'forward')} has been replaced"


def _settings(module: torch.nn.Module) -> dict[str, str]:
    """Its plain attributes as text, with those of its class and of its configuration."""
    stored = {"its class": type(module)}
    for owner in [*reversed(type(module).__mro__), module]:
        if owner not in torch.nn.Module.__mro__:
            is_class = inspect.isclass(owner)
            stored |= {k: v for k, v in vars(owner).items() if not (is_class and callable(v))}
    configuration = getattr(vars(module).get("config"), "__dict__", {})
    stored |= {
        f"config.{key}": value for key, value in configuration.items() if not key.startswith("_")
    }
    texts = {name: _as_text(value) for name, value in stored.items() if not name.startswith("_")}
    return {name: text for name, text in texts.items() if text is not None and name != "forward"}


def _as_text(value: object) -> str | None:
    if value is None or isinstance(value, int | float | str | enum.Enum):
        return repr(value)
    if isinstance(value, list | tuple | dict):
        items = value.values() if isinstance(value, dict) else value
        is_plain = all(item is None or isinstance(item, int | float | str) for item in items)
        return repr(value) if is_plain else None
    is_code = inspect.isroutine(value) or inspect.isclass(value)
    return getattr(value, "__name__", None) if is_code else None


def source_of(module: torch.nn.Module) -> str | None:
    """The file and line of its `forward`, if that is written in Python."""
    forward = inspect.unwrap(getattr(module.forward, "func", module.forward))
    code = getattr(forward, "__code__", None)
    if code is None:
        return None
    return f"{code.co_filename}:{code.co_firstlineno}"
