"""The files beside a model that hold none of its numbers. Each is known by its exact name."""

import re
from collections.abc import Collection
from pathlib import Path

_DOCUMENTS = ("readme", "license", "licence", "notice", "copying", "changelog", "use_policy")
_FILES = {
    "documentation": [
        name + ending for name in _DOCUMENTS for ending in ("", ".md", ".rst", ".txt")
    ],
    "tokenizer": [
        "added_tokens.json",
        "chat_template.jinja",
        "chat_template.json",
        "merges.txt",
        "normalizer.json",
        "preprocessor_config.json",
        "processor_config.json",
        "sentencepiece.bpe.model",
        "special_tokens_map.json",
        "spiece.model",
        "tokenizer.json",
        "tokenizer.model",
        "tokenizer_config.json",
        "vocab.json",
        "vocab.txt",
    ],
    "how a model is trained or sampled": [
        "generation_config.json",
        "trainer_state.json",
        "training_args.bin",
    ],
    "hidden": [".ds_store", ".git", ".gitattributes", ".gitignore", ".gitkeep", "thumbs.db"],
}
_KIND_BY_NAME = {name: kind for kind, names in _FILES.items() for name in names}
_FOLDERS = (".cache", ".git", ".ipynb_checkpoints", "__macosx", "__pycache__")
_TRAINER_STATE = re.compile(r"(optimizer|scheduler|scaler|rng_state(_\d+)?)\.(pt|pth|bin)")
_OPTIMIZERS = ("optimizer.pt", "optimizer.bin", "trainer_state.json")
_MODEL = re.compile(r"(adapter_|pytorch_)?model(-\d+-of-\d+)?\.(safetensors|bin)")


def kind_of_companion(path: Path) -> str | None:
    name = path.name.lower()
    if path.is_dir():
        return "hidden" if name in _FOLDERS else None
    return _KIND_BY_NAME.get(name)


def trainer_state_among(names: Collection[str]) -> set[str]:
    """The files of one folder in which a Hugging Face trainer has kept its own state."""
    if not any(name in names for name in _OPTIMIZERS) or not any(map(_MODEL.fullmatch, names)):
        return set()
    return set(filter(_TRAINER_STATE.fullmatch, names))
