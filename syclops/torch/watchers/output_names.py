"""Pairing the outputs of a graph with the reference's, by their names."""

import re
from collections import Counter
from collections.abc import Sequence

import torch

from syclops.torch.changes import is_a_change
from syclops.torch.recording import Results

_EMPTY_WORDS = {"out", "output", "outputs", "result"}


def pair_names(
    names: Sequence[Sequence[str]], outputs: Sequence[torch.Tensor], wanted: Results
) -> dict[int, str]:
    """For positions among the outputs, the reference's paths. An output may have several names.

    Programs read an output by its name. So "start_logits" must be the reference's "start", wherever
    it stands; but only if the shapes agree, and neither name is like a third.
    """
    paths: dict[int, str] = {}
    for position, own in enumerate(names):
        path = next((name for name in own if name in wanted and not name.isdigit()), None)
        if path is not None and path not in paths.values():
            paths[position] = path
    spare = [path for path in wanted if path not in paths.values() and not is_a_change(path)]
    alike = [
        (position, path)
        for position, (own, output) in enumerate(zip(names, outputs))
        if position not in paths
        for path in spare
        if getattr(wanted[path], "shape", None) == output.shape
        and any(_are_alike(name, path) for name in own)
    ]
    uses = Counter(each for pair in alike for each in pair)
    return paths | {position: path for position, path in alike if uses[position] == uses[path] == 1}


def _are_alike(first: str, second: str) -> bool:
    """Whether one has all the words of the other. Numbers alone say nothing."""
    fewer, more = sorted((_words(first), _words(second)), key=len)
    return fewer <= more and not all(word.isdigit() for word in fewer)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", name.lower())) - _EMPTY_WORDS
