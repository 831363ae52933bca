"""Pairing what the port returned with what the reference did."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import torch

from syclops.comparison.functions import allclose
from syclops.torch.recording import WHOLE_MODEL, Kind, Place, Results
from syclops.torch.replay import fills
from syclops.torch.replay.dataflow import stretches_among
from syclops.torch.replay.reference_run import Check, with_shape_of
from syclops.torch.replay.replayer import Replay
from syclops.torch.verdict.choosing import Chosen

_CACHE = re.compile(r"cache|past_key_values|\.(keys|values)$")


class Outputs(NamedTuple):
    checks: list[Check]
    lacking: list[str]  # the paths that the port need not have, and has not
    unknown: list[str]  # those of a dump that the reference does not have
    compared: int  # with those that were only handed on


def pair_outputs(results: Results, kind: Kind, replay: Replay, chosen: Chosen) -> Outputs:
    reference, checks, lacking, compared = replay.reference, [], [], 0
    partners = partner_paths(results, reference.results, kind)
    baselines = replay.baseline.results if replay.baseline else {}
    baseline_partners = partner_paths(baselines, reference.results, Kind.MODULE)
    for path, expected in reference.results.items():
        actual = results[partners[path]] if path in partners else None
        # An exported graph seldom returns its cache, and a dump holds what its maker chose.
        is_optional = kind is Kind.DUMP or (kind is Kind.GRAPH and is_in_a_cache(path))
        if chosen.ignores_output(path):
            continue
        if actual is None and is_optional:
            lacking.append(path)
            continue
        compared += 1
        sources = reference.result_sources.get(id(expected))
        check = Check(Place(WHOLE_MODEL, False, path), "", actual, expected, sources or frozenset())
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
    extra = [p for p in results if p not in partners.values() and not chosen.ignores_output(p)]
    if kind is Kind.DUMP:
        return Outputs(checks, lacking, extra, compared)
    checks += [Check(Place(WHOLE_MODEL, False, path), "", results[path], None) for path in extra]
    return Outputs(checks, lacking, [], compared)


def is_in_a_cache(path: str) -> bool:
    return bool(_CACHE.search(path))


def partner_paths(actual: Results, expected: Results, kind: Kind) -> dict[str, str]:
    """For paths of the reference, the port's. By name, or by position if one side has none."""
    partners = {path: path for path in expected if path in actual}
    spare = [path for path in actual if path not in partners]
    wanted = [path for path in expected if path not in partners]
    if kind is Kind.DUMP or (kind is Kind.MODULE and not _are_numbered(wanted)):
        spare = spare if _are_numbered(spare) else []
    if len(spare) == len(wanted):
        return partners | dict(zip(wanted, spare))
    return partners | dict(_by_shape(spare, wanted, actual, expected))


def _are_numbered(paths: list[str]) -> bool:
    return all(re.fullmatch(r"(\d+(#\d+)?)?", path.partition(".")[0]) for path in paths)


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
