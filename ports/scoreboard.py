"""The baseline verdict on every layer of real models: its false alarms, and the faults it misses.

python -m ports.scoreboard [MODEL ...] prints the table of docs/baselines.md.
"""

import contextlib
import copy
import sys
from collections import Counter

import torch
import transformers

import syclops
from ports import models
from ports.other_kernels import OtherKernels

DTYPES = (torch.float32, torch.float16, torch.bfloat16)
FAULTS = ("row", "column", "small values", "noise")


def _text(repository, kind=transformers.AutoModel):
    tokenizer = transformers.AutoTokenizer.from_pretrained(repository)
    ids = tokenizer(" ".join(models.SENTENCES), return_tensors="pt").input_ids
    return _load(repository, kind), {"input_ids": ids}


def _load(repository, kind=transformers.AutoModel):
    return kind.from_pretrained(repository, dtype=torch.float32).eval()


def _picture(side):
    noise = torch.randn(1, 3, 12, 12, generator=torch.Generator().manual_seed(0))
    return {"pixel_values": torch.nn.functional.interpolate(noise, side, mode="bicubic")}


def _sound():
    time = torch.arange(16_000) / 16_000
    noise = torch.randn(16_000, generator=torch.Generator().manual_seed(0))
    return torch.sin(1400 * time + 900 * time**2) * torch.sin(20 * time) + noise / 10


def _t5():
    model, inputs = _text("google-t5/t5-small", transformers.AutoModelForSeq2SeqLM)
    return model, {**inputs, "decoder_input_ids": inputs["input_ids"][:, :20]}


def _whisper():
    extractor = transformers.AutoFeatureExtractor.from_pretrained("openai/whisper-tiny")
    features = extractor(_sound().numpy(), sampling_rate=16_000, return_tensors="pt")
    ids = torch.tensor([[50258, 50259, 50359, 50363, *range(400, 420)]])
    inputs = {"input_features": features.input_features, "decoder_input_ids": ids}
    return _load("openai/whisper-tiny"), inputs


MODELS = {
    "SmolLM2": lambda: _text(models.SMOLLM, transformers.AutoModelForCausalLM),
    "distilgpt2": lambda: _text(models.DISTILGPT2, transformers.AutoModelForCausalLM),
    "DistilBERT": lambda: _text("distilbert/distilbert-base-uncased"),
    "T5": _t5,
    "DINOv2": lambda: (_load("facebook/dinov2-small"), _picture(112)),
    "ResNet-50": lambda: (_load("microsoft/resnet-50"), _picture(96)),
    "Whisper": _whisper,
    "wav2vec2": lambda: (_load("facebook/wav2vec2-base-960h"), {"input_values": _sound()[None]}),
}


@torch.no_grad()
def layers(model, inputs, dtype, *, is_port=False, reference=None):
    """Each module's output. With a `reference`, the next modules get that one's in its place."""
    model, outputs, calls = copy.deepcopy(model).to(dtype), {}, Counter()
    with contextlib.suppress(ValueError):  # the model has no choice of attention
        model.set_attn_implementation("sdpa" if is_port else "eager")

    def watch(name, output):
        tensor = output[0] if isinstance(output, tuple) else output
        if not (torch.is_tensor(tensor) and tensor.is_floating_point()):
            return None
        calls[name] += 1
        key = name if calls[name] == 1 else f"{name}@{calls[name]}"
        outputs[key] = tensor.clone()
        if reference is None:
            return None
        given = reference[key].to(tensor.dtype, copy=True)
        return (given, *output[1:]) if isinstance(output, tuple) else given

    for name, module in model.named_modules():
        # Dropout and the like compute nothing here, and a parametrization gives a weight.
        if not isinstance(module, torch.nn.Dropout | torch.nn.Identity) and "parametr" not in name:
            module.register_forward_hook(lambda _, __, output, name=name: watch(name, output))
    with OtherKernels() if is_port else contextlib.nullcontext():
        model(**{k: v.to(dtype) if v.is_floating_point() else v for k, v in inputs.items()})
    return outputs


def with_fault(fault, tensor, generator):
    """A row or a column that has a value other than zero is chosen at random."""
    columns = next((extent for extent in reversed(tensor.shape) if extent > 1), 1)
    matrix = tensor.reshape(-1, columns).clone()
    sizes = matrix.abs().float()
    median = sizes[sizes > 0].median()
    if fault in ("row", "column"):
        lines = matrix if fault == "row" else matrix.T
        [candidates] = torch.nonzero(lines.any(1), as_tuple=True)
        lines[candidates[torch.randint(len(candidates), (), generator=generator)]] = 0
    elif fault == "small values":
        matrix[sizes <= median] = 0
    else:
        matrix += (torch.randn(matrix.shape, generator=generator) * median / 4).to(matrix.dtype)
    return matrix.reshape(tensor.shape)


def score(name):
    """Counts by (errors travel on, what is counted); and a line for each false alarm and miss."""
    model, inputs = MODELS[name]()
    reference = layers(model, inputs, torch.float64)
    generator, counts, remarks = torch.Generator().manual_seed(0), Counter(), []
    for travels in (False, True):
        for dtype in DTYPES:
            given = None if travels else reference
            honest = layers(model, inputs, dtype, reference=given)
            port = layers(model, inputs, dtype, is_port=True, reference=given)
            for key, expected in reference.items():
                place = f"{name} {key}, {dtype}, {'travelling' if travels else 'own'}"
                result = syclops.compare(port[key], expected, baseline=honest[key])
                counts[travels, "tensors"] += 1
                if not result:
                    counts[travels, "false alarms"] += 1
                    remarks.append(f"false alarm: {place}: {str(result).splitlines()[0]}")
                    continue
                for figure in ("error_ratio", "max_error_ratio"):
                    worst = (dtype.itemsize, figure)
                    counts[worst] = max(counts[worst], result.figure(figure))
                for fault in FAULTS if port[key].any() else ():
                    spoiled = with_fault(fault, port[key], generator)
                    counts[travels, "faults"] += 1
                    if syclops.compare(spoiled, expected, baseline=honest[key]):
                        counts[travels, fault] += 1
                        if not travels:
                            remarks.append(f"missed {fault}: {place}")
    return counts, remarks


def missed(counts, travels):
    return sum(counts[travels, fault] for fault in FAULTS)


def table_row(name, counts):
    cells = [name, f"{counts[False, 'tensors'] + counts[True, 'tensors']:,}"]
    cells.append(str(counts[False, "false alarms"] + counts[True, "false alarms"]))
    for size in (2, 4):
        cells.append(f"{counts[size, 'error_ratio']:.1f}, {counts[size, 'max_error_ratio']:.1f}")
    for travels in (False, True):
        kinds = ", ".join(str(counts[travels, fault]) for fault in FAULTS)
        cells.append(f"{missed(counts, travels)} of {counts[travels, 'faults']:,} ({kinds})")
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    for model_name in sys.argv[1:] or MODELS:
        model_counts, model_remarks = score(model_name)
        print(*model_remarks, sep="\n", file=sys.stderr)
        print(table_row(model_name, model_counts), flush=True)
