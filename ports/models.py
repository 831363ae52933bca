"""Models with their inputs, and ways to run them. The tiny ones have random weights."""

import copy
import itertools

import huggingface_hub
import safetensors.torch
import torch
import transformers

from ports.resnet import ResNet18

MINILM, MINILM_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
DISTILGPT2 = "distilbert/distilgpt2"
DISTILBERT = "distilbert/distilbert-base-uncased"
SENTENCES = [
    "A port is right when its error is no larger than that of an honest run in the same precision.",
    "Padding is not data.",
    "The first layer that goes wrong is seldom the one whose error is largest.",
]


def minilm(**options):
    model = transformers.AutoModel.from_pretrained(MINILM, attn_implementation="eager", **options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MINILM)
    return model.eval(), dict(tokenizer(SENTENCES, padding=True, return_tensors="pt"))


def distilgpt2(tokens=None):
    model = transformers.AutoModelForCausalLM.from_pretrained(
        DISTILGPT2, attn_implementation="eager"
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILGPT2)
    ids = tokenizer(" ".join(SENTENCES * (4 if tokens else 1)), return_tensors="pt").input_ids
    return model.eval(), {"input_ids": ids[:, :tokens]}


def resnet18():
    model = ResNet18()
    path = huggingface_hub.hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors")
    model.load_state_dict(safetensors.torch.load_file(path))
    noise = torch.randn(2, 3, 12, 12, generator=torch.Generator().manual_seed(0))
    return model.eval(), {"x": torch.nn.functional.interpolate(noise, 96, mode="bicubic")}


def tiny_gpt2():
    torch.manual_seed(0)
    sizes = {"vocab_size": 99, "n_positions": 16, "n_embd": 64, "n_layer": 3, "n_head": 2}
    config = transformers.GPT2Config(**sizes, initializer_range=0.1, bos_token_id=0, eos_token_id=0)
    model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
    return model.eval(), {"input_ids": torch.randint(99, (2, 12))}


def ported(model, dtype, attention=None):
    """A copy in `dtype`. A model without attention gets another memory format in its place."""
    port = copy.deepcopy(model).to(dtype)
    if attention and isinstance(port, ResNet18):
        port.to(memory_format=torch.channels_last)
    elif attention:
        port.set_attn_implementation(attention)
    return port


@torch.no_grad()
def three_runs(model, inputs, dtype):
    """The reference in float64, an honest run in `dtype`, and one with other attention code."""
    kinds = [(torch.float64, None), (dtype, None), (dtype, "sdpa")]
    return [ported(model, *kind)(**inputs) for kind in kinds]


def broken_logits(logits):
    zeroed = logits.clone()
    zeroed[..., 7] = 0
    order = torch.randperm(logits.shape[-1], generator=torch.Generator().manual_seed(0))
    return {
        "shuffled": logits[..., order],
        "constant in each row": logits.mean(-1, keepdim=True).expand_as(logits),
        "one token zeroed": zeroed,
    }


def with_folded_batch_norm(model):
    """A copy in which each batch norm is folded into the convolution that stands before it."""
    port = copy.deepcopy(model)
    for parent in list(port.modules()):
        for (first, conv), (second, norm) in itertools.pairwise(list(parent.named_children())):
            if isinstance(conv, torch.nn.Conv2d) and isinstance(norm, torch.nn.BatchNorm2d):
                setattr(parent, first, torch.nn.utils.fuse_conv_bn_eval(conv, norm))
                setattr(parent, second, torch.nn.Identity())
    return port


def distilbert(tokens=None):
    tokenizer = transformers.AutoTokenizer.from_pretrained(DISTILBERT)
    texts = [" ".join(SENTENCES * 4)] if tokens else SENTENCES
    given = tokenizer(texts, padding=True, return_tensors="pt")
    inputs = {name: given[name][:, :tokens] for name in ("input_ids", "attention_mask")}
    return transformers.AutoModel.from_pretrained(DISTILBERT).eval(), inputs


def small_qwen3():
    """With random weights, and with biases so that one can be lost."""
    torch.manual_seed(0)
    sizes = {"vocab_size": 2000, "hidden_size": 256, "intermediate_size": 768, "head_dim": 32}
    heads = {"num_hidden_layers": 4, "num_attention_heads": 8, "num_key_value_heads": 4}
    config = transformers.Qwen3Config(
        **sizes, **heads, attention_bias=True, initializer_range=0.05, use_cache=False
    )
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    with torch.no_grad():
        for parameter in model.parameters():
            parameter += 0.1 * torch.randn_like(parameter) * (parameter.ndim == 1)
    mask = torch.arange(48) < torch.tensor([[48], [30]])
    return model, {"input_ids": torch.randint(2000, (2, 48)), "attention_mask": mask.long()}


def resnet50():
    model = transformers.AutoModelForImageClassification.from_pretrained("microsoft/resnet-50")
    noise = torch.randn(1, 3, 20, 20, generator=torch.Generator().manual_seed(0))
    pixels = torch.nn.functional.interpolate(noise, 160, mode="bicubic")
    return model.eval(), {"pixel_values": pixels}
