"""Attention as plain kernels compute it, for a baseline in 16 bits.

torch's fused kernel keeps its scores in float32. An honest port may round them, which in real
models costs up to 70 times the error.
"""

import math
from typing import Any

import torch

from syclops.torch.replay.operations import Operation, Proceed

_FUSED = "scaled_dot_product_attention", "_scaled_dot_product_flash_attention_for_cpu"


def with_plain_attention(proceed: Proceed, operation: Operation) -> Any:
    result = proceed(operation)
    if operation.name not in _FUSED or operation.argument("dropout_p"):
        return result
    query, key, value = operation.args[:3]
    if query.element_size() > 2 or query.is_nested or {query.ndim, key.ndim, value.ndim} != {4}:
        return result
    fused = result if isinstance(result, torch.Tensor) else result[0]
    mask = _additive_mask(operation, query, key)
    scale = operation.argument("scale") or query.shape[-1] ** -0.5
    heads = fused.shape[1]
    for head in range(heads):  # one at a time, since all their scores may not fit in memory
        q, k, v, fills = (x[:, head * x.shape[1] // heads] for x in (query, key, value, mask))
        plain = (q @ k.mT * scale + fills).softmax(-1) @ v
        # Scores may overflow in float16, and a row may be masked whole.
        fused[:, head] = plain.where(plain.isfinite(), fused[:, head])
    return result


def _additive_mask(operation: Operation, query: torch.Tensor, key: torch.Tensor) -> torch.Tensor:
    mask: torch.Tensor | None = operation.argument("attn_mask")
    if mask is None:
        mask = query.new_zeros(())
    elif mask.dtype == torch.bool:
        mask = query.new_zeros(mask.shape).masked_fill(~mask, -math.inf)
    if operation.argument("is_causal"):
        mask = mask + query.new_full((query.shape[2], key.shape[2]), -math.inf).triu(1)
    return mask.to(query.dtype).reshape(*[1] * (4 - mask.ndim), *mask.shape)
