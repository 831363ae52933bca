"""The settings of a GGUF file, and those that its config.json calls for, under the same keys."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from syclops.files.pairing.architectures import (
    MAX_BLOCKS,
    ROPE_BASE,
    Conversion,
    Defaults,
    Following,
)

Settings = dict[str, Any]
# Keys of GGUF that are copied from config.json, each with the names that it has there.
_COPIED = {
    "block_count": ("num_hidden_layers", "n_layer", "num_layers"),
    "decoder_block_count": ("num_decoder_layers",),
    "context_length": ("max_position_embeddings", "n_ctx", "n_positions"),
    "embedding_length": ("hidden_size", "n_embd", "d_model"),
    "feed_forward_length": ("intermediate_size", "n_inner", "d_ff"),
    "vocab_size": ("vocab_size",),
    "attention.head_count": ("num_attention_heads", "n_head", "num_heads"),
    "attention.head_count_kv": ("num_key_value_heads",),
    "attention.key_length": ("head_dim", "d_kv"),
    "attention.value_length": ("head_dim", "d_kv"),
    "attention.layer_norm_epsilon": ("layer_norm_epsilon",),
    "attention.layer_norm_rms_epsilon": ("rms_norm_eps",),
    "attention.relative_buckets_count": ("relative_attention_num_buckets",),
    "attention.sliding_window": ("sliding_window",),
    "attention.clamp_kqv": ("clip_qkv",),
    "attention.scale": ("attention_multiplier",),
    "expert_count": ("num_local_experts", "num_experts"),
    "expert_used_count": ("num_experts_per_tok",),
    "expert_feed_forward_length": ("moe_intermediate_size",),
    "expert_shared_feed_forward_length": ("shared_expert_intermediate_size",),
    "attn_logit_softcapping": ("attn_logit_softcapping",),
    "final_logit_softcapping": ("final_logit_softcapping",),
    "embedding_scale": ("embedding_multiplier",),
    "residual_scale": ("residual_multiplier",),
    "logit_scale": ("logits_scaling",),
    "decoder_start_token_id": ("decoder_start_token_id",),
}
_ORIGINAL_CONTEXT = {"rope.scaling.original_context_length": ("original_max_position_embeddings",)}
_COPIED_FOR_YARN = {
    **_ORIGINAL_CONTEXT,
    "rope.scaling.yarn_attn_factor": ("attention_factor", "attn_factor"),
    "rope.scaling.yarn_beta_fast": ("beta_fast",),
    "rope.scaling.yarn_beta_slow": ("beta_slow",),
    "rope.scaling.yarn_ext_factor": ("extrapolation_factor",),
    "rope.scaling.yarn_truncate": ("truncate",),
}
# GGUF stores these as tensors.
ROPE_TENSORS = ("rope_freqs.weight", "rope_factors_long.weight", "rope_factors_short.weight")
# The converter works these out in float32, so their last digits are its own.
WORKED_OUT = ("rope_freqs.weight", "rope.scaling.attn_factor")
# config.json has no say in these.
FROM_ELSEWHERE = ("pooling_type",)
_PATTERN = "attention.sliding_window_pattern"
_ALSO_USED = re.compile(
    r"model_type|text_config|tie_word_embeddings|rope_\w+|partial_rotary_factor"
)
_MOST_ROTATED = 1 << 16  # values of a head


def stated(settings: Mapping[str, Any], conversion: Conversion) -> Settings:
    """Those of a GGUF file, with what llama.cpp assumes for the ones that it lacks."""
    found = {key: value for key, value in settings.items() if key not in FROM_ELSEWHERE}
    if found.get("attention.sliding_window") == 0:
        del found["attention.sliding_window"]
    if found.get("attention.causal") is True:
        del found["attention.causal"]
    if conversion.has_rope:
        found.setdefault("rope.freq_base", ROPE_BASE)
        # Its factors are what make longrope, and not all converters name it.
        if found.get("rope.scaling.type") in ("none", "longrope"):
            del found["rope.scaling.type"]
    _add_defaults(found, conversion.assumes)
    if conversion.window_period:
        found[_PATTERN] = _sliding_layers(found.get(_PATTERN, conversion.window_period), found)
    _add_implied_sizes(found, conversion)
    return found


def called_for(config: Mapping[str, Any], conversion: Conversion, has: Settings) -> Settings:
    """What a GGUF file of this model must have. `has` tells which optional keys to give."""
    wanted = _copied(_COPIED, config)
    # llama.cpp does without these.
    if "vocab_size" not in has:
        wanted.pop("vocab_size", None)
    if "attention.sliding_window" not in has and not conversion.has_window:
        wanted.pop("attention.sliding_window", None)
    _add_defaults(wanted, conversion.writes)
    if config.get("is_causal") is False or config.get("use_bidirectional_attention") is True:
        wanted["attention.causal"] = False
    if conversion.window_period:
        pattern = config.get("sliding_window_pattern", conversion.window_period)
        if isinstance(kinds := config.get("layer_types"), list):
            pattern = [kind == "sliding_attention" for kind in kinds]
        wanted[_PATTERN] = _sliding_layers(pattern, wanted)
    _add_implied_sizes(wanted, conversion)
    if conversion.has_rope:
        wanted |= _rope(config, conversion, wanted)
    return {key: _as_stored(value) for key, value in wanted.items()}


def without_a_key(config: Mapping[str, Any], wanted: Settings) -> list[str]:
    """The settings of config.json that have no say in what a GGUF file must have."""
    used = {name for key in wanted.keys() & _COPIED for name in _COPIED[key]}
    if _PATTERN in wanted:
        used |= {"layer_types", "sliding_window_pattern"}
    return [name for name in config if name not in used and not _ALSO_USED.fullmatch(name)]


def _sliding_layers(pattern: object, settings: Settings) -> object:
    """Whether each layer has a sliding window. A pattern is that list, or its period."""
    layers = settings.get("block_count")
    if isinstance(pattern, int) and isinstance(layers, int) and layers <= MAX_BLOCKS:
        return [pattern == 0 or (layer + 1) % pattern != 0 for layer in range(layers)]
    return pattern


def _copied(names_by_key: Mapping[str, tuple[str, ...]], config: Mapping[str, Any]) -> Settings:
    copied = {}
    for key, names in names_by_key.items():
        values = [config[name] for name in names if config.get(name) is not None]
        if values:
            copied[key] = values[0]
    return copied


def _add_defaults(settings: Settings, defaults: Defaults) -> None:
    for key, default in defaults.items():
        if not isinstance(default, Following):
            settings.setdefault(key, default)
        elif isinstance(followed := settings.get(default.key), int | float):
            settings.setdefault(key, default.times * followed)


def _add_implied_sizes(settings: Settings, conversion: Conversion) -> None:
    """Both formats leave out a size that follows from the others."""
    heads, width = settings.get("attention.head_count"), settings.get("embedding_length")
    if isinstance(heads, int) and isinstance(width, int) and heads:
        settings.setdefault("attention.head_count_kv", heads)
        settings.setdefault("attention.key_length", width // heads)
        settings.setdefault("attention.value_length", width // heads)
        if conversion.has_rope:
            settings.setdefault("rope.dimension_count", settings["attention.key_length"])


def _rope(config: Mapping[str, Any], conversion: Conversion, sizes: Settings) -> Settings:
    """Newer configurations nest these, by the kind of layer if there are two."""
    nested = _dictionary(config.get("rope_parameters") or config.get("rope_scaling"))
    loose_keys = "rope_theta", "partial_rotary_factor", "original_max_position_embeddings"
    rope = {key: config.get(key) for key in loose_keys}
    rope |= _dictionary(nested.get("full_attention", nested))
    wanted = _copied({"rope.freq_base": ("rope_theta",)}, rope)
    wanted |= _copied({"rope.freq_base_swa": ("rope_local_base_freq",)}, config)
    sliding = _dictionary(nested.get("sliding_attention"))
    wanted |= _copied({"rope.freq_base_swa": ("rope_theta",)}, sliding)
    if conversion.keeps_original_context:
        wanted |= _copied(_ORIGINAL_CONTEXT, rope)

    kind = rope.get("rope_type", rope.get("type")) or "default"
    try:
        rotated = int(sizes["rope.dimension_count"] * (rope["partial_rotary_factor"] or 1))
        wanted["rope.dimension_count"] = rotated
        if kind == "llama3":
            wanted["rope_freqs.weight"] = _llama3_factors(rope, rotated)
        elif kind in ("longrope", "su"):
            wanted |= _longrope(rope, sizes["context_length"])
        elif kind != "default":
            wanted |= {"rope.scaling.type": kind, "rope.scaling.factor": rope["factor"]}
            if kind == "yarn":
                wanted |= _copied(_COPIED_FOR_YARN, rope)
    except (ArithmeticError, KeyError, TypeError, ValueError):
        # The numbers that it needs are missing or are no numbers, so no GGUF file can agree.
        wanted["rope.scaling.type"] = f"{kind}, with settings that make no sense"
    return wanted


def _dictionary(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _llama3_factors(rope: Mapping[str, Any], rotated: int) -> list[float]:
    """What each frequency is divided by: 1 if quick, `factor` if slow, and a blend between."""
    if rotated > _MOST_ROTATED:
        raise ValueError(rotated)
    low, high, factor = rope["low_freq_factor"], rope["high_freq_factor"], rope["factor"]
    factors = []
    for place in range(0, rotated, 2):
        wavelength = 2 * math.pi * rope["rope_theta"] ** (place / rotated)
        turns = rope["original_max_position_embeddings"] / wavelength
        unscaled_share = min(max((turns - low) / (high - low), 0), 1)
        factors.append(1 / (unscaled_share + (1 - unscaled_share) / factor))
    return factors


def _longrope(rope: Mapping[str, Any], context: int) -> Settings:
    original = rope["original_max_position_embeddings"]
    growth = max(context / original, 1)
    usual_factor = math.sqrt(1 + math.log(growth) / math.log(original))
    return {
        "rope_factors_long.weight": list(map(float, rope["long_factor"])),
        "rope_factors_short.weight": list(map(float, rope["short_factor"])),
        "rope.scaling.attn_factor": rope.get("attention_factor") or usual_factor,
    }


def _as_stored(value: object) -> object:
    """GGUF keeps its floats as float32."""
    if isinstance(value, list):
        return list(map(_as_stored, value))
    with np.errstate(over="ignore"):
        return float(np.float32(value)) if isinstance(value, float) else value


def nearly_equal(first: object, second: object) -> bool:
    """For the values that are WORKED_OUT."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(nearly_equal, first, second))
    if isinstance(first, int | float) and isinstance(second, int | float):
        return math.isclose(first, second, rel_tol=1e-5)
    return False
