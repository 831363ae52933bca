"""Making a GGUF file comparable with the Hugging Face model that it was converted from.

The GGUF's tensors get the other side's names and layout, and config.json gets GGUF's keys.
"""

import functools

from syclops.files.contents import Architecture, Configuration, Contents
from syclops.files.errors import FileError
from syclops.files.facts import Fact, Family, Remark, are_same, value_of_numbers
from syclops.files.pairing import gguf_settings
from syclops.files.pairing.architectures import CONVERSIONS, Conversion
from syclops.files.pairing.configurations import with_defaults
from syclops.files.pairing.gguf_settings import FROM_ELSEWHERE, ROPE_TENSORS, WORKED_OUT, Settings
from syclops.files.pairing.gguf_tensors import GGUFNames, Translation, translate_tensors


def needs_translating(converted: Contents, original: Contents) -> bool:
    """Not if both are GGUF, or if the other side is only arrays under GGUF's own names."""
    if converted.architecture is None or original.architecture is not None:
        return False
    unpaired = [name for name in original.tensors if name not in converted.tensors]
    shares_no_name = len(unpaired) == len(original.tensors) > 1
    if shares_no_name or original.configuration is not None:
        return True
    return any(map(GGUFNames(converted.architecture).of, unpaired))


def translate(converted: Contents, original: Contents) -> dict[str, Translation]:
    """Changes both sides, and tells where each tensor that it has renamed came from."""
    architecture = converted.architecture
    assert architecture is not None
    if architecture.name not in CONVERSIONS:
        raise FileError(
            f"{architecture.file}: its architecture, {architecture.name[:100]!r}, is none of those "
            f"whose conversion is known ({', '.join(CONVERSIONS)}); "
            "compare it with another GGUF file"
        )
    conversion = CONVERSIONS[architecture.name]
    translations = translate_tensors(converted, original, architecture, conversion)
    _translate_settings(converted, original, architecture, conversion)
    return translations


def _translate_settings(
    converted: Contents, original: Contents, architecture: Architecture, conversion: Conversion
) -> None:
    own = dict(architecture.settings)
    for name in ROPE_TENSORS:
        if name in converted.tensors and name not in original.tensors:
            own[name] = value_of_numbers(converted.tensors.pop(name).open().read_all())
            converted.others.append(Fact(name, "a setting", own[name]))
    if original.configuration is None:
        return
    configuration = original.configuration
    stated = gguf_settings.stated(own, conversion)
    facts = functools.partial(_facts, architecture.name)
    wanted = gguf_settings.called_for(_text_model(configuration), conversion, stated)
    if stated.keys() - wanted.keys() or _may_have_other_defaults(stated, wanted):
        configuration = with_defaults(configuration)
        wanted = gguf_settings.called_for(_text_model(configuration), conversion, stated)

    replaced = {_name(architecture.name, key) for key in own if key not in FROM_ELSEWHERE}
    converted.others = [thing for thing in converted.others if thing.name not in replaced]
    converted.others += facts(stated)
    original.others += facts(wanted)
    if converted.configuration is None:  # or else the two are compared as well
        original.others = [each for each in original.others if each is not original.configuration]
        original.others += [
            Remark(f"{configuration.name}/{name}", "a setting for which GGUF has no key")
            for name in gguf_settings.without_a_key(_text_model(original.configuration), wanted)
        ]
    model_type = _text_model(configuration).get("model_type")
    if model_type is not None:
        own_type = architecture.name if model_type in conversion.model_types else model_type
        original.others.append(Fact("general.architecture", "a setting", own_type))


def _may_have_other_defaults(stated: Settings, wanted: Settings) -> bool:
    """A size that config.json leaves out need not be the one that its others imply."""
    implied = "attention.head_count_kv", "attention.key_length"
    return any(stated.get(key) != wanted.get(key) for key in implied)


def _text_model(configuration: Configuration) -> Settings:
    inner = configuration.values.get("text_config")
    return {**configuration.values, **(inner if isinstance(inner, dict) else {})}


def _name(architecture: str, key: str) -> str:
    return key if key in ROPE_TENSORS else f"{architecture}.{key}"


def _facts(architecture: str, settings: Settings) -> list[Fact]:
    return [
        Fact(
            _name(architecture, key),
            "a setting",
            value,
            Family.ANY,
            gguf_settings.nearly_equal if key in WORKED_OUT else are_same,
        )
        for key, value in settings.items()
    ]
