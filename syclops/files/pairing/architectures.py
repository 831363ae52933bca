"""The architectures whose GGUF files we can pair with Hugging Face's, and what the converter does.

Each row follows convert_hf_to_gguf.py of llama.cpp. `make ports` checks each against it.
"""

from typing import NamedTuple

MAX_BLOCKS = 1024


class Conversion(NamedTuple):
    model_types: tuple[str, ...]  # as config.json names them
    interleaves_q_and_k: bool = False  # the two halves of each head, for its way of doing RoPE
    adds_one_to_norms: bool = False
    transposes: tuple[str, ...] = ()  # the ends of names
    has_rope: bool = True
    has_window: bool = False  # whether it keeps the size of a sliding window
    window_period: int | None = None  # llama.cpp gives every so many layers full attention
    ties_by_default: bool = False  # the output layer to the embedding, if config.json is silent
    usual_context: int | None = None  # which it writes if config.json has none


_CONV1D = "c_attn.weight", "c_fc.weight", "c_proj.weight"
_GEMMA = Conversion(("gemma",), adds_one_to_norms=True, ties_by_default=True)
CONVERSIONS = {
    "llama": Conversion(("llama", "mistral", "mixtral"), interleaves_q_and_k=True),
    "olmo": Conversion(("olmo",), interleaves_q_and_k=True),
    "granite": Conversion(("granite",), interleaves_q_and_k=True),
    "qwen2": Conversion(("qwen2",)),
    "qwen2moe": Conversion(("qwen2_moe",)),
    "qwen3": Conversion(("qwen3",)),
    "qwen3moe": Conversion(("qwen3_moe",)),
    "gemma": _GEMMA,
    "gemma2": _GEMMA._replace(model_types=("gemma2",), has_window=True, window_period=2),
    "gemma3": _GEMMA._replace(model_types=("gemma3_text",), has_window=True, window_period=6),
    "phi3": Conversion(("phi3",), has_window=True),
    "gpt2": Conversion(("gpt2",), transposes=_CONV1D, has_rope=False, ties_by_default=True),
    "t5": Conversion(("t5", "mt5"), has_rope=False, ties_by_default=True, usual_context=512),
}
