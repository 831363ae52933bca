"""Bugs to plant in one module of a port."""

import torch
from transformers.pytorch_utils import Conv1D


def _weight(module):
    """With the outputs first, as all but GPT-2's layers keep it."""
    return module.weight.data.T if isinstance(module, Conv1D) else module.weight.data


def transposed_weight(module):
    _weight(module).copy_(_weight(module).transpose(0, 1).clone())


def zeroed_last_column(module):
    _weight(module)[-1] = 0
    if module.bias is not None:
        module.bias.data[-1] = 0


def last_32_inputs_dropped(module):
    _weight(module)[:, -32:] = 0


def lost_bias(module):
    module.bias.data.zero_()


def wrong_attention_scale(module):
    module.scaling *= 2**0.5


def other_gelu(module):
    approximate = "none" if "New" in type(module).__name__ else "tanh"
    module.forward = lambda x: torch.nn.functional.gelu(x, approximate=approximate)


def sites(linear, biased, attention=None, gelu=None):
    """Each bug that a model has a part for, with the name of that part."""
    in_weights = (transposed_weight, zeroed_last_column, last_32_inputs_dropped)
    others = {lost_bias: biased, wrong_attention_scale: attention, other_gelu: gelu}
    return dict.fromkeys(in_weights, linear) | {bug: name for bug, name in others.items() if name}


def gpt2_sites(layer):
    block = f"transformer.h.{layer}"
    return sites(*(f"{block}.{part}" for part in ("attn.c_proj", "mlp.c_fc", "attn", "mlp.act")))


_BERT_PARTS = (
    "attention.output.dense",
    "intermediate.dense",
    "attention.self",
    "intermediate.intermediate_act_fn",
)
SITES = {
    "minilm": sites(*(f"encoder.layer.3.{part}" for part in _BERT_PARTS)),
    "distilgpt2": gpt2_sites(3),
    "resnet18": sites("layer2.1.conv1", "layer2.1.bn1"),
}
