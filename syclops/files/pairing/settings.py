"""An entry for everything on two sides that is not a tensor: facts, remarks and unread files."""

import filecmp
import functools
import itertools
import reprlib
from collections.abc import Collection, Iterable, Iterator

from syclops.comparison.pairing.ledger import (
    Entry,
    Equal,
    NoResults,
    NotUnderstood,
    SetAside,
    Waiting,
)
from syclops.comparison.pairing.names import unused_name
from syclops.comparison.pairing.pairs import Unpaired
from syclops.files.contents import Configuration, Constant, Contents, IgnoredFile, UnreadFile
from syclops.files.facts import Fact, Remark
from syclops.files.pairing.configurations import (
    FILE_NAMES,
    can_fill_in_defaults,
    settings_of,
    with_defaults,
)
from syclops.files.pairing.opening import open_pair

ON_BOTH_SIDES = "it is the same on both sides"
_SHORT = reprlib.Repr()
_SHORT.maxstring = _SHORT.maxother = 160


def account_for_others(actual: Contents, expected: Contents) -> Iterator[Entry]:
    """Constants that both sides have must have been dealt with."""
    reasons: dict[str, dict[str, None]] = {}  # an ordered set for each name
    ignored: dict[str, tuple[Waiting, ...]] = {}
    for thing in [*actual.others, *expected.others]:
        if isinstance(thing, Remark | IgnoredFile | Constant):
            reasons.setdefault(thing.name, {})[thing.reason] = None
        if isinstance(thing, IgnoredFile):
            ignored[thing.name] = tuple(
                Waiting(f"{thing.name}/{name}", functools.partial(open_pair, tensor, tensor, None))
                for name, tensor in thing.tensors.items()
            )
    for name, each in reasons.items():
        reason = ", and ".join(each)
        yield (
            SetAside(name, reason, holds=ignored[name])
            if name in ignored
            else NoResults(name, reason)
        )
    tensor_names = actual.tensors.keys() | expected.tensors
    yield from _account_for_facts(_facts(actual), _facts(expected), actual, expected, tensor_names)
    yield from _account_for_configurations(actual, expected, tensor_names)
    yield from _account_for_unread_files(actual, expected)


def _facts(side: Contents) -> list[Fact]:
    return [thing for thing in side.others if isinstance(thing, Fact)]


def _by_name(facts: Iterable[Fact]) -> dict[str, list[Fact]]:
    """A name may repeat, as in {"a.b": x} and {"a": {"b": y}}."""
    by_name: dict[str, list[Fact]] = {}
    for fact in facts:
        by_name.setdefault(fact.name, []).append(fact)
    return by_name


def _account_for_facts(
    actual_facts: list[Fact],
    expected_facts: list[Fact],
    actual: Contents,
    expected: Contents,
    tensor_names: Collection[str],
) -> Iterator[Entry]:
    firsts, seconds = _by_name(actual_facts), _by_name(expected_facts)
    for name, (fact, *_) in (firsts | seconds).items():
        pairs = list(itertools.zip_longest(firsts.get(name, ()), seconds.get(name, ())))
        flaws = (_flaw(first, second, actual, expected) for first, second in pairs)
        if flaw := next(filter(None, flaws), None):
            yield differing(name, fact.reason, flaw, tensor_names, _owners(name, tensor_names))
        elif not fact.is_listed:
            yield Equal(name, reason=None)
        elif name in firsts and name in seconds:
            yield Equal(name, f"{fact.reason}; {ON_BOTH_SIDES}")
        else:
            yield NoResults(name, f"{fact.reason}, on one side only")


def differing(
    name: str, reason: str, flaw: str, tensor_names: Collection[str], spellings: Iterable[str]
) -> Waiting:
    """It fails. A glob that was meant for tensors may set it aside, so then it is still listed."""
    own_name = unused_name(name, tensor_names)
    return Waiting(
        own_name,
        functools.partial(Unpaired, flaw),
        spellings=(own_name, name, *spellings),
        reason_if_set_aside=f"{reason}; it differs, but a pattern set it aside",
    )


def _owners(name: str, tensor_names: Collection[str]) -> list[str]:
    """The tensor of a file that has only one, as a table or an image has. A pattern that chooses
    it, or sets it aside, takes the rest of that file too."""
    file = name.rpartition("/")[0]
    if file:
        return [file] if file in tensor_names else []
    return list(tensor_names) if len(tensor_names) == 1 else []


def _flaw(
    first: Fact | None, second: Fact | None, actual: Contents, expected: Contents
) -> str | None:
    if first and second:
        if first.agree(first.value, second.value):
            return None
        return f"{first.reason}, which differs: {_difference(first.value, second.value)}"
    if first and first.needed_in in expected.families:
        return f"{first.reason}, which only actual has: {_SHORT.repr(first.value)}"
    if second and second.needed_in in actual.families:
        return f"{second.reason}, which actual lacks; expected has {_SHORT.repr(second.value)}"
    return None


def _difference(actual: object, expected: object) -> str:
    place = ""
    if isinstance(actual, list) and isinstance(expected, list):
        unlike = (at for at, (one, other) in enumerate(zip(actual, expected)) if one != other)
        at = next(unlike, None)
        if at is not None:
            place, actual, expected = f"at item {at}, ", actual[at], expected[at]
        elif len(actual) != len(expected):
            return f"actual has {len(actual):,} items, expected has {len(expected):,}"
    return f"{place}actual is {_SHORT.repr(actual)}, expected is {_SHORT.repr(expected)}"


def _account_for_configurations(
    actual: Contents, expected: Contents, tensor_names: Collection[str]
) -> Iterator[Entry]:
    firsts, seconds = (
        {thing.name: thing for thing in side.others if isinstance(thing, Configuration)}
        for side in (actual, expected)
    )

    def failures(first: Configuration, second: Configuration) -> list[Entry]:
        entries = _account_for_facts(
            settings_of(first), settings_of(second), actual, expected, tensor_names
        )
        return [entry for entry in entries if isinstance(entry, Waiting)]

    for file_name in FILE_NAMES:
        # A model may lie deeper in one folder than in the other.
        lone_firsts, lone_seconds = (
            [name for name in own.keys() - other.keys() if name.rpartition("/")[2] == file_name]
            for own, other in ((firsts, seconds), (seconds, firsts))
        )
        if len(lone_firsts) == len(lone_seconds) == 1:
            [name], [partner] = lone_firsts, lone_seconds
            firsts[partner] = firsts.pop(name)._replace(name=partner)
        elif lone_firsts and lone_seconds:
            message = (
                f"{min(lone_firsts)}: both sides have files named {file_name} in folders that do "
                f"not pair; --rename the folders, or --ignore {file_name}"
            )
            yield NotUnderstood(file_name, message, "configurations that could not be paired")

    for name, configuration in (firsts | seconds).items():
        if name not in firsts or name not in seconds:
            yield NoResults(name, f"{configuration.reason}, on one side only")
            continue
        first, second = firsts[name], seconds[name]
        if _keys(first) == _keys(second):
            found = failures(first, second)
        else:
            found = failures(with_defaults(first), with_defaults(second))
            found = [_with_advice_on_defaults(entry) for entry in found]
        yield from found or [Equal(name, f"{configuration.reason}; its settings are the same")]
        # A pattern may name a setting whether or not it differs.
        yield from (Equal(key, reason=None) for key in _keys(first) & _keys(second))


def _keys(configuration: Configuration) -> set[str]:
    return {setting.name for setting in settings_of(configuration)}


def _with_advice_on_defaults(entry: Entry) -> Entry:
    if isinstance(entry, Waiting) and not can_fill_in_defaults():
        return entry._replace(note="if it is a default, install transformers, which knows those")
    return entry


def _account_for_unread_files(actual: Contents, expected: Contents) -> Iterator[Entry]:
    by_name: dict[str, list[UnreadFile]] = {}
    for file in [*actual.unread_files, *expected.unread_files]:
        by_name.setdefault(file.name, []).append(file)
    for name, files in by_name.items():
        damaged = [file for file in files if file.is_damaged]
        if not damaged and len(files) == 2 and _have_same_bytes(*files):
            yield Equal(name, f"{files[0].reason}; {ON_BOTH_SIDES}")
            continue
        blamed = (damaged or files)[0]
        message = blamed.message
        if not damaged:
            state = "it is not the same on both sides" if files[1:] else "the other side lacks it"
            message += f"; {state}, so --ignore it if it holds no results"
        yield NotUnderstood(name, message, blamed.reason, (name, blamed.stem))


def _have_same_bytes(first: UnreadFile, second: UnreadFile) -> bool:
    filecmp.clear_cache()
    try:
        return filecmp.cmp(first.path, second.path, shallow=False)
    except OSError:
        return False
