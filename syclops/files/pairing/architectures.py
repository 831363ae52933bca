"""Giving the tensors of a GGUF file the names, and the layout, that Hugging Face has them in."""

from collections import Counter
from collections.abc import Collection, Mapping
from typing import NamedTuple

from syclops.files.contents import Architecture, TensorRef
from syclops.files.errors import BadFile, reading
from syclops.files.io.tensors import Tensor
from syclops.files.io.views import Deinterleaved

MAX_BLOCKS = 1024


class Translation(NamedTuple):
    name: str  # as the other side has it
    tensor: TensorRef
    note: str


def translate(
    architecture: Architecture, tensors: Mapping[str, TensorRef], others: Collection[str]
) -> dict[str, Translation]:
    """By GGUF's name, the tensors that just one of the names `others` stands for."""
    import gguf  # the file was read with it

    kinds = [kind for kind, name in gguf.MODEL_ARCH_NAMES.items() if name == architecture.name]
    if not kinds or kinds[0] not in gguf.MODEL_TENSORS:
        return {}
    with reading(architecture.file):
        blocks = _count(architecture, "block_count", default=0)
        if blocks > MAX_BLOCKS:
            raise BadFile(f"it claims {blocks:,} blocks, and may have {MAX_BLOCKS:,}")
    table = gguf.get_tensor_name_map(kinds[0], blocks)
    gguf_names = {other: table.get_name(other, (".weight", ".bias")) for other in others}
    claims = Counter(gguf_names.values())
    return {
        name: _translation(architecture, name, tensors[name], other)
        for other, name in gguf_names.items()
        if name and name in tensors and claims[name] == 1
    }


def _translation(
    architecture: Architecture, name: str, tensor: TensorRef, other: str
) -> Translation:
    note = f"{name} in GGUF"
    is_query, is_key = ".attn_q." in name, ".attn_k." in name
    # Meta's own checkpoints, with "wq" and "wk", have the order that GGUF has.
    if architecture.name != "llama" or not (is_query or is_key) or "_proj" not in other:
        return Translation(other, tensor, note)

    def open_deinterleaved() -> Tensor:
        stored = tensor.open()
        with reading(stored.label):
            heads = _count(architecture, "attention.head_count", default=0)
            if is_key:
                heads = _count(architecture, "attention.head_count_kv", default=heads)
            return Deinterleaved(stored, heads)

    note += ", with its reordering of rows undone"
    return Translation(other, TensorRef(open_deinterleaved), note)


def _count(architecture: Architecture, key: str, default: int) -> int:
    values = architecture.numbers.get(f"{architecture.name}.{key}")
    if values is None:
        return default
    if not values.size or values.dtype.kind not in "iu":
        raise BadFile(f"its {key} is not a count")
    return int(values[0])
