"""Runs llama.cpp's converter on many folders: `python ports/convert.py JOBS`, with JOBS as JSON.

It has a process of its own because it brings its own copy of the `gguf` package.
"""

import json
import sys
from pathlib import Path
from unittest import mock

CONVERTER = Path(__file__).parent.parent / "build/llama.cpp"


def forgetting_the_transform(modify_tensors):
    """Each tensor gets its name in GGUF, and keeps the values and the shape that it had."""

    def modified(self, values, name, block):
        for new_name, new_values in modify_tensors(self, values, name, block):
            yield new_name, values if new_values.numel() == values.numel() else new_values

    return modified


def convert(folder, target, options, transforms):
    import conversion
    import convert_hf_to_gguf

    [name] = json.loads(Path(folder, "config.json").read_text())["architectures"]
    model = conversion.get_model_class(name)
    modify = model.modify_tensors if transforms else forgetting_the_transform(model.modify_tensors)
    arguments = ["convert", folder, "--outfile", target, "--no-lazy", *options]
    # A tiny model has no tokenizer, and none is compared.
    with (
        mock.patch.object(model, "set_vocab"),
        mock.patch.object(model, "modify_tensors", modify),
        mock.patch.object(sys, "argv", arguments),
    ):
        convert_hf_to_gguf.main()


if __name__ == "__main__":
    sys.path[:1] = [str(CONVERTER), str(CONVERTER / "gguf-py")]
    for job in json.loads(sys.argv[1]):
        convert(**job)
