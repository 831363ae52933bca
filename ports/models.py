"""Models with their inputs, and ways to run them. The tiny ones have random weights."""

import copy

import huggingface_hub
import safetensors.torch
import torch
import transformers

from ports.resnet import ResNet18

MINILM, MINILM_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
SMOLLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
DISTILGPT2 = "distilbert/distilgpt2"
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
