"""A folder's config.json, as settings that can be compared with another's."""

import contextlib
import copy
import importlib.util
import json
import logging
import re
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from syclops.files.contents import Configuration
from syclops.files.errors import BadFile, NotTensors
from syclops.files.facts import Fact, Family
from syclops.files.formats.table import open_file
from syclops.files.io.json_documents import read_json

FILE_NAMES = ("config.json", "adapter_config.json")
_MAX_DEPTH = 32
# These say where a model came from, how its weights are stored, or how a library runs them.
_ABOUT_THE_FILE = re.compile(
    r"((audio|decoder|encoder|text|vision)(_config)?\.)?"
    r"(_name_or_path|base_model_name_or_path|_commit_hash|(transformers|peft|_diffusers)_version"
    r"|dtype|torch_dtype|use_cache|_attn_implementation_autoset)"
)
_UNORDERED = ("target_modules",)  # peft writes a set as a list


def read_configuration(name: str, path: Path) -> Configuration:
    try:
        values = read_json(open_file(path))
    except BadFile as error:
        raise NotTensors(str(error)) from error  # two that are byte for byte alike hide nothing
    configuration = Configuration(name, values if isinstance(values, dict) else {"": values})
    settings_of(configuration)  # which refuses one that nests too deeply
    return configuration


def settings_of(configuration: Configuration) -> list[Fact]:
    return [
        Fact(f"{configuration.name}/{key}", "a setting", value, Family.ANY)
        for key, value in _flattened(configuration.values, "", depth=0)
    ]


def _flattened(values: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, object]]:
    if depth > _MAX_DEPTH:
        raise NotTensors(f"its settings nest over {_MAX_DEPTH} deep")
    for key, value in values.items():
        if _ABOUT_THE_FILE.fullmatch(prefix + key):
            continue
        if isinstance(value, dict) and value:
            yield from _flattened(value, f"{prefix}{key}.", depth + 1)
        elif key in _UNORDERED and isinstance(value, list):
            yield prefix + key, sorted(value, key=repr)
        else:
            yield prefix + key, value


def stated_tie(configuration: Configuration | None) -> bool | None:
    """Whether it says that the output layer is the embedding. None if it is silent."""
    settings = dict(_flattened(configuration.values if configuration else {}, "", depth=0))
    stated = settings.get("tie_word_embeddings", settings.get("text_config.tie_word_embeddings"))
    return stated if isinstance(stated, bool) else None


def unties_output_layer(configuration: Configuration | None) -> bool:
    """Whether it says, or has by default, that the output layer is not the embedding."""
    is_tied = stated_tie(configuration)
    if is_tied is None and configuration:
        is_tied = stated_tie(with_defaults(configuration))
    return is_tied is False


def can_fill_in_defaults() -> bool:
    return importlib.util.find_spec("transformers") is not None


def with_defaults(configuration: Configuration) -> Configuration:
    """As transformers understands it, if that is installed and knows the model.

    Its releases leave out different defaults, and have renamed some keys. Importing it takes
    seconds, so this is for where a key is missing. None of the folder's code runs.
    """
    model_type = configuration.values.get("model_type")
    if not isinstance(model_type, str) or not can_fill_in_defaults():
        return configuration
    with _quietly():
        import transformers

        if model_type not in transformers.CONFIG_MAPPING:
            return configuration
        try:
            understood = transformers.CONFIG_MAPPING[model_type](
                **copy.deepcopy(configuration.values)
            )
            # By way of JSON, so that it has the types that a file would give.
            values = json.loads(understood.to_json_string(use_diff=False))
        except Exception:  # it refuses the values, which are then compared as they stand
            return configuration
    return configuration._replace(values=_without_former_keys(values))


def _without_former_keys(values: dict[str, Any]) -> dict[str, Any]:
    """transformers copies some to their new places, and leaves them in the old ones too."""
    former = set()
    if isinstance(rope := values.get("rope_parameters"), dict):
        former = {key for key in rope.keys() & values if rope[key] == values[key]}
    if "layer_types" in values:
        former |= {"sliding_window_pattern", "_sliding_window_pattern"}
    return {
        key: _without_former_keys(value) if isinstance(value, dict) else value
        for key, value in values.items()
        if key not in former
    }


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
