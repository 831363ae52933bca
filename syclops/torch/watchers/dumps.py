"""Outputs that some program recorded, by the names of the modules."""

import re
from collections.abc import Collection, Mapping

import torch

from syclops.comparison.words import printable
from syclops.torch.models import main_dtype, plain_name
from syclops.torch.recording import (
    WHOLE_MODEL,
    Call,
    Kind,
    Place,
    Recording,
    Results,
    containers_of,
)
from syclops.torch.values import joined, results_of

_WHOLE_OUTPUT = "output"  # for the model's own, since no file can be named ""


def read_dump(
    dump: Mapping[str, object], modules: Collection[str], keys: Collection[str]
) -> Recording:
    """Only these keys are read. A tensor within an output is named as in "attention.0"."""
    values: dict[Place, torch.Tensor] = {}
    labels: dict[Place, str] = {}
    results: Results = {}
    for key in keys:
        call, inner_path = _call_and_path(key, modules)
        try:
            leaves = results_of(dump[key])
        except TypeError as error:
            raise TypeError(f"{printable(key)}: {error}") from None
        for path, leaf in leaves.items():
            place = Place(call, False, ".".join(filter(None, [inner_path, path])))
            if place in labels:
                raise ValueError(f"{labels[place]!r} and {key!r} name the same output")
            labels[place] = joined(key, path) if path else key
            if call == WHOLE_MODEL:
                results[place.path] = leaf
            elif isinstance(leaf, torch.Tensor):
                values[place] = leaf
    tensors = [
        *values.values(),
        *(leaf for leaf in results.values() if isinstance(leaf, torch.Tensor)),
    ]
    # Of all the calls of a module, the last one comes last here.
    counts = {
        call.module: call.earlier_calls + 1 for call in sorted(place.call for place in values)
    }
    dtype = main_dtype(tensors)
    whole = results or None
    return Recording(Kind.DUMP, dtype, values, whole, whole, call_counts=counts, labels=labels)


def _call_and_path(key: str, modules: Collection[str]) -> tuple[Call, str]:
    name = plain_name(key.replace("/", "."))
    for head in containers_of(name):
        counted = re.fullmatch(r"(.+)@(\d{1,9})", head)
        call = Call(counted[1], int(counted[2])) if counted else Call(head)
        if call.module and call.module in modules:
            return call, name[len(head) + 1 :]
    first, _, rest = name.partition(".")
    return WHOLE_MODEL, rest if first == _WHOLE_OUTPUT else name
