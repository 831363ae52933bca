"""Pairing the tensors of two sides, and making an entry for everything else in them."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator

from syclops.comparison.pairing.ledger import Entry, Equal, Ledger, NotUnderstood, Waiting
from syclops.comparison.pairing.names import Names, order_of_execution, unused_name
from syclops.files.contents import Constant, Contents, TensorRef
from syclops.files.errors import FileError
from syclops.files.facts import Fact
from syclops.files.io.views import Transposed
from syclops.files.pairing.by_scopes import Weight, match_scopes
from syclops.files.pairing.by_values import match_values
from syclops.files.pairing.configurations import unties_output_layer
from syclops.files.pairing.conversions import needs_translating, translate
from syclops.files.pairing.integers import account_for_integers
from syclops.files.pairing.opening import are_equal, open_pair
from syclops.files.pairing.settings import ON_BOTH_SIDES, account_for_others
from syclops.files.pairing.transposing import is_nearer, transposed_beside
from syclops.typing import DeviceChoice

_WEIGHT = re.compile(r"\bweight$")  # but not an activation such as attn_weight


def pair_contents(
    actual: Contents,
    expected: Contents,
    device: DeviceChoice,
    *,
    transpose: Iterable[str] = (),
    by_values: bool = False,
    pairs_lone_tensors: bool = False,
    is_baseline: bool = False,
) -> Ledger:
    """`actual` may be a baseline, which is transposed only where it lies as the port does."""
    matching = _Matching(actual, expected, device)
    matching.translate_names()
    # Pairing by values also turns a weight as its graph says.
    has_usage = any(each.usage for side in (actual, expected) for each in side.tensors.values())
    if pairs_lone_tensors and not (by_values and has_usage):
        matching.pair_lone_tensors()
    matching.untie()
    matching.transpose(transpose, only_if_nearer=is_baseline)
    doubts = matching.pair_by_values() if by_values else []
    # A constant on which the sides disagree joins the tensors, so this comes before them.
    others = list(matching.account_for_others())
    return Ledger([*others, *doubts, *matching.tensor_entries()])


class _Matching:
    """Changes the names on two sides, until the tensors that belong together have the same."""

    def __init__(self, actual: Contents, expected: Contents, device: DeviceChoice):
        self._actual = actual.copy()
        self._expected = expected.copy()
        self._device = device
        self._notes: dict[str, str] = {}
        self._former_names: dict[str, str] = {}

    def _each_way(self) -> list[tuple[Contents, Contents]]:
        return [(self._actual, self._expected), (self._expected, self._actual)]

    def translate_names(self) -> None:
        for side, other in self._each_way():
            if needs_translating(side, other):
                for name, translation in translate(side, other).items():
                    self._notes[name] = translation.note
                    self._former_names[name] = translation.gguf_name

    def pair_lone_tensors(self) -> None:
        """If each side has just one, they pair whatever their names."""
        if len(self._actual.tensors) == len(self._expected.tensors) == 1:
            self._actual.tensors = dict(zip(self._expected.tensors, self._actual.tensors.values()))

    def untie(self) -> None:
        """Give a tensor that was stored once each of the names that the other side has for it."""
        configurations = self._actual.configuration, self._expected.configuration
        for side, other in self._each_way():
            # Activations share their memory too, as one layer's output and the next one's input.
            is_a_model = any(map(_WEIGHT.search, side.tensors))
            paired_name_by_storage = {
                tensor.storage: name
                for name, tensor in other.tensors.items()
                if tensor.storage and name in side.tensors
            }
            for name, tensor in other.tensors.items():
                if name in side.tensors:
                    continue
                if name.endswith("lm_head.weight") and any(
                    map(unties_output_layer, configurations)
                ):
                    continue
                twin = side.ties.get(name)
                if not twin and side.stores_ties_once and is_a_model:
                    twin = other.ties.get(name) or paired_name_by_storage.get(tensor.storage)
                if twin and twin in side.tensors:
                    side.tensors[name] = side.tensors[twin]
                    self._notes[name] = f"tied to {twin}"

    def transpose(self, patterns: Iterable[str], *, only_if_nearer: bool) -> None:
        tensors = self._actual.tensors
        for name in Names((name, self._spellings(name)) for name in tensors).matching(patterns):
            partner = self._expected.tensors.get(name)
            with contextlib.suppress(FileError):  # it is raised again when the pair is opened
                transposed = transposed_beside(tensors[name], partner)
                if transposed is None:
                    continue
                if only_if_nearer and not is_nearer(
                    transposed, tensors[name], partner, self._device
                ):
                    continue
                tensors[name], note = transposed, self._notes.get(name)
                self._notes[name] = f"{note}, transposed" if note else "transposed"

    def pair_by_values(self) -> list[Entry]:
        """By scope where an export records that. Returns what keeps the result from passing."""
        for side, other in self._each_way():
            _untie_for_export(side, other)
        actual, expected = (_unpaired(side, other) for side, other in self._each_way())
        partners = dict(match_scopes(actual, expected))
        for name, partner in partners.items():
            self._pair(name, actual.pop(name), partner, expected.pop(partner), "its scope")
        unsure = []
        for match in match_values(actual, expected, self._device):
            name, partner = match.actual, match.expected
            if match.is_ambiguous:
                self._notes[name] = f"its values are near {partner}, but that pairing is ambiguous"
                continue
            self._pair(name, actual[name], partner, expected[partner], "values")
            partners[name] = partner
            if match.has_rivals:
                unsure.append((actual[name].tensor.label, partner))
        self._pair_files(partners)
        if not unsure:
            return []
        label, partner = unsure[0]
        message = (
            f"{label}: only its values pair it with {partner}, and they cannot show that two "
            f"weights of one shape have changed places ({len(unsure):,} such pairs); "
            "--rename them, or check the pairs yourself and --ignore pairing"
        )
        return [NotUnderstood("pairing", message, "pairs that only their values vouch for")]

    def _pair(self, name: str, weight: Weight, partner: str, other: Weight, ground: str) -> None:
        tensor, note = self._actual.tensors.pop(name), f"paired by {ground} with {name}"
        if weight.is_turned != other.is_turned:
            tensor, note = tensor.viewed(Transposed), f"{note}, transposed"
        self._actual.tensors[partner] = tensor
        self._notes[partner] = note
        self._former_names[partner] = name

    def _pair_files(self, partners: dict[str, str]) -> None:
        """In folders, what else their files hold must pair too, such as a table's heading."""
        own, others = (
            {start for each in side.others for start in _starts_of(each.name)}
            for side in (self._actual, self._expected)
        )
        moves: dict[str, str] = {}
        for name, partner in partners.items():
            old, new = _file_of(name, own), _file_of(partner, others)
            if old and new and old not in others:
                moves.setdefault(old, new)

        def moved(fact: Fact) -> Fact:
            old = next((start for start in _starts_of(fact.name) if start in moves), None)
            return fact._replace(name=moves[old] + fact.name.removeprefix(old)) if old else fact

        self._actual.others = [
            moved(each) if isinstance(each, Fact) else each for each in self._actual.others
        ]

    def account_for_others(self) -> Iterator[Entry]:
        firsts, seconds = _constants(self._actual), _constants(self._expected)
        shared = firsts.keys() & seconds.keys()
        for name in filter(shared.__contains__, firsts):
            if self._are_equal(firsts[name].values, seconds[name].values):
                yield Equal(name, f"{firsts[name].reason}; {ON_BOTH_SIDES}")
            else:
                free_name = unused_name(name, self._actual.tensors.keys() | self._expected.tensors)
                self._actual.tensors[free_name] = firsts[name].values
                self._expected.tensors[free_name] = seconds[name].values
        for side in (self._actual, self._expected):
            side.others = [
                each
                for each in side.others
                if not (isinstance(each, Constant) and each.name in shared)
            ]
        yield from account_for_others(self._actual, self._expected)

    def _are_equal(self, actual: TensorRef, expected: TensorRef) -> bool:
        try:
            return are_equal(actual.open(), expected.open(), self._device)
        except FileError:
            return False  # it is raised again when the pair is opened

    def tensor_entries(self) -> Iterator[Entry]:
        actual, expected = self._actual, self._expected
        names = order_of_execution(
            actual.tensors,
            expected.tensors,
            actual_keeps_order=actual.keeps_order,
            expected_keeps_order=expected.keeps_order,
        )
        taken = set(names)
        for name in names:
            tensors = actual.tensors.get(name), expected.tensors.get(name)
            present = [tensor for tensor in tensors if tensor]
            spellings = self._spellings(name)
            if present[0].iteration:  # the later runs of an output go by its name too
                spellings += (name.removesuffix(present[0].iteration),)
            if expected.prefix and expected.prefix == actual.prefix:
                spellings += (name.removeprefix(expected.prefix),)
            if damage := [tensor.damage for tensor in present if tensor.damage]:
                yield NotUnderstood(name, damage[0], spellings=spellings)
            else:
                opener = functools.partial(open_pair, *tensors, self._device)
                yield Waiting(name, opener, self._notes.get(name, ""), spellings)
                if len(present) == 2:
                    first, second = present
                    yield from account_for_integers(spellings, first, second, taken, self._device)

    def _spellings(self, name: str) -> tuple[str, ...]:
        return (name, self._former_names[name]) if name in self._former_names else (name,)


def _starts_of(name: str) -> list[str]:
    """Those that end in a slash, from the longest on."""
    return [name[: end + 1] for end in reversed(range(len(name))) if name[end] == "/"]


def _file_of(tensor: str, starts: set[str]) -> str:
    """What the names of its file's facts start with. A table's own name is that of its file."""
    own = f"{tensor}/"
    return own if own in starts else "".join(tensor.rpartition("/")[:2])


def _constants(side: Contents) -> dict[str, Constant]:
    constants: dict[str, Constant] = {}
    for thing in side.others:
        if isinstance(thing, Constant):
            constants[unused_name(thing.name, constants)] = thing
    return constants


def _untie_for_export(side: Contents, export: Contents) -> None:
    """An export may hold a transposed copy of a weight that the other side stores once."""
    modules = {
        each.usage.scope
        for name, each in export.tensors.items()
        if each.usage and name not in side.tensors
    }
    for name, twin in side.ties.items():
        if name.rpartition(".")[0] in modules and twin in side.tensors:
            side.tensors.setdefault(name, side.tensors[twin])


def _unpaired(side: Contents, other: Contents) -> dict[str, Weight]:
    weights = {}
    for name, tensor in side.tensors.items():
        if name not in other.tensors:
            with contextlib.suppress(FileError):  # it stays unpaired, and is reported then
                weights[name] = Weight(tensor.open(), tensor.usage)
    return weights
