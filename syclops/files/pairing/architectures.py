"""The architectures whose GGUF files we can pair with Hugging Face's, and what the converter does.

Each row follows convert_hf_to_gguf.py of llama.cpp. `make ports` checks each against it.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

MAX_BLOCKS = 1024


class Following(NamedTuple):
    """A setting that is so many times another."""

    key: str
    times: int = 1


Defaults = Mapping[str, float | Following]  # by GGUF's keys
_NO_DEFAULTS: Defaults = MappingProxyType({})
ROPE_BASE = 10_000.0  # which llama.cpp assumes


class Conversion(NamedTuple):
    model_types: tuple[str, ...]  # as config.json names them
    interleaves_q_and_k: bool = False  # the two halves of each head, for its way of doing RoPE
    adds_one_to_norms: bool = False
    transposes: tuple[str, ...] = ()  # the ends of names
    has_rope: bool = True
    has_window: bool = False  # whether it keeps the size of a sliding window
    window_period: int | None = None  # llama.cpp gives every so many layers full attention
    ties_by_default: bool = False  # the output layer to the embedding, if config.json is silent
    keeps_original_context: bool = False  # whatever kind of RoPE the model has
    writes: Defaults = _NO_DEFAULTS  # where config.json gives no value
    assumes: Defaults = _NO_DEFAULTS  # what llama.cpp takes for a key that the file lacks


_CONV1D = "c_attn.weight", "c_fc.weight", "c_proj.weight"
_GEMMA = Conversion(("gemma",), adds_one_to_norms=True, ties_by_default=True)
CONVERSIONS = {
    "llama": Conversion(("llama", "mistral", "mixtral"), interleaves_q_and_k=True),
    "olmo": Conversion(
        ("olmo",), interleaves_q_and_k=True, writes={"attention.layer_norm_epsilon": 1e-5}
    ),
    "granite": Conversion(("granite",), interleaves_q_and_k=True),
    "qwen2": Conversion(("qwen2",)),
    "qwen2moe": Conversion(("qwen2_moe",)),
    "qwen3": Conversion(("qwen3",)),
    "qwen3moe": Conversion(("qwen3_moe",)),
    "gemma": _GEMMA,
    "gemma2": _GEMMA._replace(model_types=("gemma2",), has_window=True, window_period=2),
    "gemma3": _GEMMA._replace(
        model_types=("gemma3_text",),
        has_window=True,
        window_period=6,
        assumes={"rope.freq_base_swa": ROPE_BASE},
    ),
    "phi3": Conversion(("phi3",), has_window=True, keeps_original_context=True),
    "gpt2": Conversion(
        ("gpt2",),
        transposes=_CONV1D,
        has_rope=False,
        ties_by_default=True,
        writes={"feed_forward_length": Following("embedding_length", times=4)},
    ),
    "t5": Conversion(
        ("t5", "mt5"),
        has_rope=False,
        ties_by_default=True,
        writes={
            "context_length": 512,
            "decoder_block_count": Following("block_count"),
            "attention.layer_norm_rms_epsilon": Following("attention.layer_norm_epsilon"),
        },
        assumes={"decoder_block_count": Following("block_count")},
    ),
}
