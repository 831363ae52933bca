"""Files that their own libraries write in many ways, and the same with one thing changed.

A format makes `things`, a dict of arrays, strings, numbers and bytes, and saves them in a way that
it picks at random. Two ways must give status 0. With any one thing spoiled, they must not.
"""

import numpy as np

from tests.file_mutation.arrays import Dumps, Npy, Npz, Pb, Polygraphy, Raw, Text
from tests.file_mutation.images import Jpeg, LosslessPicture, Picture, Tiff
from tests.file_mutation.models import Gguf, Model, Onnx, Safetensors, Torch
from tests.file_mutation.things import Random, spoiled
from tests.test_compare_command import run

RECIPES = [(), ("--atol=0",)]
# Only a tensor may be excused by these.
LOOSE_RECIPES = [
    ("--atol=1000",),
    ("--rtol=0.5",),
    ("--limit=snr=16", "--limit=min_row_cosine=0.95"),
]
FORMATS = {
    kind.__name__: kind()
    for kind in (
        *(Npy, Npz, Safetensors, Torch, Polygraphy, Gguf, Onnx, Pb, Raw, Text),
        *(Picture, LosslessPicture, Jpeg, Tiff, Dumps, Model),
    )
}


def check(name, seed, root):
    """Two ways of saving agree, and a change to each thing in turn is noticed."""
    kind, random = FORMATS[name], Random([seed, *name.encode()])
    things, options = kind.things(random), getattr(kind, "options", ())

    def save(what, label):
        (folder := root / f"{seed} {label}").mkdir()
        return kind.save(folder, what, random)

    expected = save(things, "expected")
    done = run(save(things, "again"), expected, *options, *random.pick(*RECIPES))
    assert done.exit_code == 0, f"a false alarm with seed {seed}:\n{done.output}"
    for number, (key, value) in enumerate(things.items()):
        changed = save({**things, key: spoiled(value, random)}, number)
        is_tensor = (
            key == "step"
            or "picture" in key
            or (isinstance(value, np.ndarray) and value.dtype.kind != "U")
        )
        recipe = random.pick(*RECIPES, *([] if is_tensor else LOOSE_RECIPES))
        done = run(*random.pick((changed, expected), (expected, changed)), *options, *recipe)
        assert done.exit_code != 0, f"a false pass with seed {seed} in {key}"
        assert done.exit_code == 1 or str(root) in done.stderr, done.output
