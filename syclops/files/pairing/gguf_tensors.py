"""Giving the tensors of a GGUF file the names, and the layout, that Hugging Face has them in."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from syclops.comparison.pairing.names import unused_name
from syclops.files.contents import Architecture, Contents, TensorRef
from syclops.files.errors import BadFile, FileError, reading
from syclops.files.facts import Remark
from syclops.files.io.tensors import Tensor
from syclops.files.io.views import Deinterleaved, PlusOne, Reshaped, Section, Transposed
from syclops.files.pairing.architectures import MAX_BLOCKS, Conversion
from syclops.files.pairing.configurations import stated_tie, unties_output_layer

MAX_EXPERTS = 4096
_EMBEDDING, _OUTPUT_LAYER = "token_embd.weight", "output.weight"
# Older checkpoints have these, which each library now works out for itself.
_BUFFERS = ".attn.bias", ".attn.masked_bias", ".rotary_emb.inv_freq"
_EXPERT = re.compile(r"(?P<before>.*\.experts)\.(?P<number>[0-9]{1,9})(?P<after>\..*)")
_FUSED_EXPERTS = re.compile(r"(?P<before>.*\.experts)\.(?P<part>gate_up|down)_proj(\.weight)?")


class Translation(NamedTuple):
    gguf_name: str
    note: str


class GGUFNames:
    """The converter's own table of names."""

    def __init__(self, architecture: Architecture):
        import gguf  # the file was read with it

        with reading(architecture.file):
            blocks = max(
                _count(architecture, key, 0) for key in ("block_count", "decoder_block_count")
            )
            if blocks > MAX_BLOCKS:
                raise BadFile(f"it claims {blocks:,} blocks, and may have {MAX_BLOCKS:,}")
        kinds = [
            kind for kind in gguf.MODEL_TENSORS if gguf.MODEL_ARCH_NAMES[kind] == architecture.name
        ]
        self._table = gguf.get_tensor_name_map(kinds[0], blocks) if kinds else None

    def of(self, name: str) -> str | None:
        if self._table is None:
            return None
        name = name.replace("language_model.", "")
        if name in ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight"):
            return _EMBEDDING
        # The table has Mixtral's experts under the names that Mistral gave them.
        name = re.sub(
            r"^model\.(layers\.\d+)\.block_sparse_moe\.experts", r"\1.feed_forward.experts", name
        )
        # A model without an output layer has no "model." before its names.
        found = (
            self._table.get_name(each, (".weight", ".bias")) for each in (name, f"model.{name}")
        )
        return next(filter(None, found), None)


def _count(architecture: Architecture, key: str, default: int) -> int:
    value = architecture.settings.get(key, default)
    if isinstance(value, list) and value:  # one for each block
        value = value[0]
    if not isinstance(value, int):
        raise BadFile(f"its {key} is not a count")
    return value


def _prepare(original: Contents) -> None:
    """Drop what the converter drops, and part what it parts."""
    stored, original.tensors = original.tensors, {}
    for name, tensor in stored.items():
        if name.endswith(_BUFFERS):
            original.others.append(Remark(name, "a buffer that holds no weights"))
            continue
        for new_name, part in _parts(name, tensor).items():
            original.tensors[unused_name(new_name, original.tensors)] = part


def _parts(name: str, tensor: TensorRef) -> dict[str, TensorRef]:
    """transformers may keep all experts in two tensors, one of which has both gate and up."""
    fused = _FUSED_EXPERTS.fullmatch(name)
    if not fused:
        return {name: tensor}
    if fused["part"] == "down":
        return {f"{fused['before']}.down_proj.weight": tensor}
    return {
        f"{fused['before']}.{part}_proj.weight": tensor.viewed(
            functools.partial(_half_of_rows, half)
        )
        for half, part in enumerate(("gate", "up"))
    }


def _half_of_rows(half: int, experts: Tensor) -> Tensor:
    if len(experts.shape) != 3 or experts.shape[1] % 2:
        raise BadFile(f"its shape {experts.shape} is not that of experts with two halves")
    rows = experts.shape[1] // 2
    return Section(experts, axis=1, start=half * rows, length=rows)


def translate_tensors(
    converted: Contents, original: Contents, architecture: Architecture, conversion: Conversion
) -> dict[str, Translation]:
    """Changes both sides, and tells where each tensor that it has renamed came from."""
    _prepare(original)
    names, stored = GGUFNames(architecture), converted.tensors
    is_tied = _ties_output_layer(original, conversion)
    if _OUTPUT_LAYER in stored and is_tied:
        embeddings = [name for name in original.tensors if names.of(name) == _EMBEDDING]
        if embeddings:
            original.tensors.setdefault("lm_head.weight", original.tensors[embeddings[0]])

    translations: dict[str, Translation] = {}
    tensors: dict[str, TensorRef] = {}
    experts_used: dict[str, set[int]] = {}
    may_lack_output_layer = _OUTPUT_LAYER not in stored and (
        is_tied or not unties_output_layer(original.configuration)
    )
    for name in [name for name in original.tensors if name not in stored]:
        expert = _EXPERT.fullmatch(name)
        gguf_name = names.of(expert["before"] + expert["after"] if expert else name)
        if gguf_name == _OUTPUT_LAYER and may_lack_output_layer:
            gguf_name = _EMBEDDING  # which llama.cpp then uses
        if gguf_name is None or gguf_name not in stored:
            continue
        view, note = _undoing(architecture, conversion, name, gguf_name)
        if expert:
            number = int(expert["number"])
            experts_used.setdefault(gguf_name, set()).add(number)
            view, note = functools.partial(_one_expert, number), f", expert {number}"
        elif conversion.adds_one_to_norms and name.endswith("norm.weight"):
            # Taking the 1 off again would not undo the rounding of that sum.
            original.tensors[name] = original.tensors[name].viewed(PlusOne)
            note = ", with 1 added to Hugging Face's"
        tensors[name] = stored[gguf_name].viewed(view) if view else stored[gguf_name]
        translations[name] = Translation(gguf_name, f"{gguf_name} in GGUF{note}")

    # They keep GGUF's order, which is nearer to that of execution.
    names_by_source: dict[str, list[str]] = {}
    for name, translation in translations.items():
        names_by_source.setdefault(translation.gguf_name, []).append(name)
    converted.tensors = {}
    for gguf_name, tensor in stored.items():
        if gguf_name in original.tensors or gguf_name not in names_by_source:
            converted.tensors[gguf_name] = tensor
        converted.tensors |= {name: tensors[name] for name in names_by_source.get(gguf_name, ())}
        if gguf_name in experts_used:
            converted.tensors |= _other_experts(gguf_name, tensor, experts_used[gguf_name])
    return translations


def _ties_output_layer(original: Contents, conversion: Conversion) -> bool:
    stated = stated_tie(original.configuration)
    if stated is None:
        return "lm_head.weight" in original.ties or conversion.ties_by_default
    return stated


def _undoing(
    architecture: Architecture, conversion: Conversion, name: str, gguf_name: str
) -> tuple[Callable[[Tensor], Tensor] | None, str]:
    """What gives a tensor of GGUF the layout that it had, and a note on that."""
    if name.endswith(conversion.transposes):
        return _transposed_matrix, ", transposed"
    is_query, is_key = ".attn_q." in gguf_name, ".attn_k." in gguf_name
    # Meta's own checkpoints, with "wq" and "wk", have the order that GGUF has.
    if conversion.interleaves_q_and_k and (is_query or is_key) and "_proj" in name:
        view = functools.partial(_deinterleaved, architecture, is_key)
        return view, ", with its reordering of rows undone"
    return None, ""


def _transposed_matrix(stored: Tensor) -> Tensor:
    return Transposed(stored) if len(stored.shape) > 1 else stored


def _deinterleaved(architecture: Architecture, is_key: bool, stored: Tensor) -> Tensor:
    heads = _count(architecture, "attention.head_count", default=0)
    if is_key:
        heads = _count(architecture, "attention.head_count_kv", default=heads)
    return Deinterleaved(stored, heads)


def _one_expert(number: int, experts: Tensor) -> Tensor:
    return Reshaped(Section(experts, axis=0, start=number, length=1), experts.shape[1:])


def _other_experts(name: str, experts: TensorRef, used: set[int]) -> dict[str, TensorRef]:
    """Those that the other side lacks must not be passed over."""
    try:
        opened = experts.open()
    except FileError:
        return {}  # it is raised again for each expert that is used
    count = opened.shape[0] if opened.shape else 0
    if count > MAX_EXPERTS:
        raise FileError(f"{opened.label}: it may have at most {MAX_EXPERTS:,} experts")
    unused = [number for number in range(count) if number not in used]
    return {f"{name}[{n}]": experts.viewed(functools.partial(_one_expert, n)) for n in unused}
