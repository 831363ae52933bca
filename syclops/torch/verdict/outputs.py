"""Pairing what the port returned with what the reference did."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

import torch

from syclops.comparison.functions import allclose
from syclops.torch.changes import OWN_STATE, is_a_change, is_a_counter
from syclops.torch.recording import WHOLE_MODEL, Kind, Place, Results, containers_of
from syclops.torch.replay import fills
from syclops.torch.replay.dataflow import stretches_among
from syclops.torch.replay.reference_run import Check, with_shape_of
from syclops.torch.replay.replayer import Replay
from syclops.torch.verdict.choosing import Chosen

_CACHE = re.compile(r"cache|past_key_values|\.(keys|values)$")
_POSITION = re.compile(r"(\d+(#\d+)?)?")


class Outputs(NamedTuple):
    checks: list[Check]
    lacking: list[str]  # the paths that the port need not have, and has not
    unknown: list[str]  # those of a dump that the reference does not have
    compared: int  # with those that were only handed on


def pair_outputs(results: Results, replay: Replay, chosen: Chosen) -> Outputs:
    reference, checks, lacking, compared = replay.reference, [], [], 0
    recording = reference.guide.recording
    kind = recording.kind
    # What only one side changes is compared with what the other has left as it was.
    changed = [path for path in (*reference.results, *results) if is_a_change(path)]
    wanted = _with_unchanged(reference.results, reference.before, changed)
    results = _with_unchanged(results, recording.before, changed)
    baselines: Results = {}
    if replay.baseline:
        baselines = _with_unchanged(replay.baseline.results, replay.baseline.before, changed)
    partners = partner_paths(results, wanted, kind)
    baseline_partners = partner_paths(baselines, wanted, Kind.MODULE)
    for path, expected in wanted.items():
        actual = results[partners[path]] if path in partners else None
        if chosen.ignores_output(path):
            continue
        if actual is None and kind is not Kind.MODULE and is_a_counter(path, expected):
            continue  # a graph or a dump has no Python objects to keep one in
        if _may_lack(path, kind, actual, expected):
            lacking.append(path)
            continue
        compared += 1
        sources = reference.result_sources.get(id(expected))
        place, owner = Place(WHOLE_MODEL, False, path), _owner(path, reference.seen_modules)
        check = Check(place, owner, actual, expected, sources or frozenset())
        if path in baseline_partners:
            check.baseline = baselines[baseline_partners[path]]
        if isinstance(actual, torch.Tensor) and isinstance(expected, torch.Tensor):
            check.actual = actual = with_shape_of(expected, actual) if kind is Kind.DUMP else actual
            is_handed_on = bool(sources) and not stretches_among(check.sources)
            if is_handed_on and allclose(actual, expected, atol=0):
                continue
            if (blocked := fills.blocked_in_both(expected, actual)) is not None:
                # In a result, -inf may be the answer, as for the largest of nothing.
                check.both_blocked = blocked & (expected.isfinite() | actual.isinf())
        checks.append(check)
    extra = [
        path
        for path in results
        if not (path in partners.values() or chosen.ignores_output(path) or is_a_change(path))
    ]
    if kind is Kind.DUMP:
        return Outputs(checks, lacking, extra, compared)
    checks += [Check(Place(WHOLE_MODEL, False, path), "", results[path], None) for path in extra]
    return Outputs(checks, lacking, [], compared)


def _with_unchanged(
    results: Results, before: Mapping[str, torch.Tensor], paths: list[str]
) -> Results:
    return results | {p: before[p] for p in paths if p in before and p not in results}


def _owner(path: str, watched: Collection[str]) -> str:
    """The module whose state it is. All else is charged to the model."""
    holders = containers_of(path.removeprefix(OWN_STATE)) if path.startswith(OWN_STATE) else ()
    return next((module for module in holders if module in watched), "")


def _may_lack(path: str, kind: Kind, actual: object, expected: object) -> bool:
    """A port may keep its own state in another form. An exported graph seldom returns its cache,
    and a dump holds what its maker chose."""
    if path.startswith(OWN_STATE) or is_a_counter(path, expected):
        return getattr(actual, "shape", None) != getattr(expected, "shape", None)
    is_state = is_in_a_cache(path) or is_a_change(path)
    return actual is None and (kind is Kind.DUMP or (kind is Kind.GRAPH and is_state))


def is_in_a_cache(path: str) -> bool:
    return bool(_CACHE.search(path))


def partner_paths(actual: Results, expected: Results, kind: Kind) -> dict[str, str]:
    """For paths of the reference, the port's. By name, or by position if one side has none."""
    partners = {path: path for path in expected if path in actual}
    spare = [path for path in actual if path not in partners and not is_a_change(path)]
    wanted = [path for path in expected if path not in partners and not is_a_change(path)]
    if kind is Kind.DUMP and not _are_numbered(spare):
        return partners
    is_as_long = len(spare) == len(wanted)
    pairs = zip(wanted, spare) if is_as_long else _by_shape(spare, wanted, actual, expected)
    return partners | {
        ours: theirs for ours, theirs in pairs if kind is not Kind.MODULE or _may_pair(ours, theirs)
    }


def _are_numbered(paths: list[str]) -> bool:
    return all(_POSITION.fullmatch(path.partition(".")[0]) for path in paths)


def _may_pair(one: str, other: str) -> bool:
    """A position may stand for a name, but no name for another."""
    return all(
        first == second or _POSITION.fullmatch(first) or _POSITION.fullmatch(second)
        for first, second in zip(one.split("."), other.split("."))
    )


def _by_shape(
    spare: list[str], wanted: list[str], actual: Results, expected: Results
) -> Iterator[tuple[str, str]]:
    wanted = list(wanted)
    for path in spare:
        shape = getattr(actual[path], "shape", None)
        alike = [each for each in wanted if getattr(expected[each], "shape", None) == shape]
        if alike:
            wanted.remove(alike[0])
            yield alike[0], path
