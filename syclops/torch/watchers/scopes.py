"""Which values of a graph go into each module's nodes, and which come out of them."""

import dataclasses
import re
from collections import Counter
from collections.abc import Iterable, Mapping

import torch

from syclops.torch.models import modules_of, plain_name
from syclops.torch.recording import containers_of
from syclops.torch.watchers.graph import Graph, Node, Value

_DEEPEST_WRAPPER = 4


@dataclasses.dataclass
class Boundary:
    """Each is in the order of the graph."""

    entries: list[Value] = dataclasses.field(default_factory=list)
    exits: list[Value] = dataclasses.field(default_factory=list)


def find_boundaries(graph: Graph, model: torch.nn.Module) -> dict[str, Boundary]:
    stated = _modules_of_nodes(graph.nodes, model)
    scopes = _with_guesses(graph, stated)
    users: dict[Value, list[str]] = {value: [""] for value in graph.outputs}
    for node, scope in zip(graph.nodes, scopes):
        for value in node.inputs:
            users.setdefault(value, []).append(scope)
    boundaries: dict[str, Boundary] = {}
    for node, scope, stated_scope in zip(graph.nodes, scopes, stated):
        around_maker = set(containers_of(scope))
        for value in node.outputs:
            around_users = [set(containers_of(user)) for user in set(users.get(value, []))]
            for module in set().union(*(around_maker - each for each in around_users)):
                boundaries.setdefault(module, Boundary()).exits.append(value)
            # A node that an optimiser made, such as a quantiser, has no twin in the reference.
            if stated_scope is not None:
                for module in set().union(*around_users) - around_maker:
                    boundaries.setdefault(module, Boundary()).entries.append(value)
    return boundaries


def _modules_of_nodes(nodes: list[Node], model: torch.nn.Module) -> list[str | None]:
    """By the reference's names. None for a node that says nothing, or names an unknown module."""
    usual = {id(module): name for name, module in modules_of(model).items()}
    # A module that is held in two places may be called by either name.
    names = {
        plain_name(name): usual[id(module)]
        for name, module in model.named_modules(remove_duplicate=False)
        if id(module) in usual
    }
    scopes = {node.scope for node in nodes if node.scope is not None}
    added, removed = _wrapping(scopes, names)

    def module_of(scope: str) -> str | None:
        if removed and not (scope + ".").startswith(removed):
            return ""
        path = (added + scope[len(removed) :]).strip(".")
        return _known_container(path, names)

    modules = {scope: module_of(scope) for scope in scopes}
    return [None if node.scope is None else modules[node.scope] for node in nodes]


def _known_container(path: str, names: Mapping[str, str]) -> str | None:
    known = ""
    steps = path.split(".") if path else []
    for count, step in enumerate(steps):
        # The older ONNX exporter names the later calls of "act" as "act_1" and so on.
        options = [f"{known}.{each}".lstrip(".") for each in (step, re.sub(r"_\d+$", "", step))]
        if not any(option in names for option in options):
            return names[known] if count else None
        known = next(option for option in options if option in names)
    return names[known]


def _wrapping(scopes: Iterable[str], names: Mapping[str, str]) -> tuple[str, str]:
    """What to put before each scope, and to take off it: either side may lie in a wrapper."""
    by_ending: dict[str, list[str]] = {}
    for name in names:
        for prefix, ending in _splits(name):
            by_ending.setdefault(ending, []).append(prefix)
    votes = Counter[tuple[str, str]]({("", ""): 0})
    for scope in scopes:
        votes.update((prefix, "") for prefix in by_ending.get(scope, []))
        votes.update(
            ("", prefix) for prefix, ending in _splits(scope) if prefix and ending in names
        )
    return max(votes, key=lambda wrapping: (votes[wrapping], -len("".join(wrapping))))


def _splits(name: str) -> list[tuple[str, str]]:
    steps = name.split(".") if name else []
    starts = range(min(len(steps), _DEEPEST_WRAPPER + 1))
    return [
        ("".join(f"{step}." for step in steps[:start]), ".".join(steps[start:])) for start in starts
    ]


def _with_guesses(graph: Graph, stated: list[str | None]) -> list[str]:
    """A node without a scope lies in the innermost module that holds all its neighbours."""
    upstream: dict[Value, str] = {}
    before = []
    for node, scope in zip(graph.nodes, stated):
        if scope is None:
            scope = _innermost_around([upstream.get(value, "") for value in node.inputs])
        before.append(scope)
        upstream.update(dict.fromkeys(node.outputs, scope))
    downstream: dict[Value, list[str]] = {value: [""] for value in graph.outputs}
    scopes = []
    for node, scope, earlier in reversed(list(zip(graph.nodes, stated, before))):
        after = [user for value in node.outputs for user in downstream.get(value, [])]
        scopes.append(_innermost_around([earlier, *after]) if scope is None else scope)
        for value in node.inputs:
            downstream.setdefault(value, []).append(scopes[-1])
    return scopes[::-1]


def _innermost_around(modules: list[str]) -> str:
    common = set.intersection(*(set(containers_of(module)) for module in modules or [""]))
    return max(common, key=len)
