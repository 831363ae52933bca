"""Files of arrays and of numbers as text, and folders of them."""

import ml_dtypes
import numpy as np
import onnx
import pandas as pd
import torch

from tests import writers
from tests.file_mutation.things import WORDS, only


class Npy:
    def things(self, random):
        return {"x": random.array("f4", "f2", "i4", "u8", "c8", "?")}

    def save(self, folder, things, random):
        with open(folder / "x.npy", "wb") as file:
            version = random.pick((1, 0), (2, 0), (3, 0))
            np.lib.format.write_array(file, random.laid_out(things["x"]), version)
        return folder / "x.npy"


class Npz:
    def things(self, random):
        labels = np.array([random.pick(*WORDS) for _ in range(6)]).reshape(random.pick(6, (2, 3)))
        return {**random.arrays(), "labels": labels, "note": random.pick(*WORDS)}

    def save(self, folder, things, random):
        [shuffled] = random.split(things, 1)
        arrays = {name: random.laid_out(np.asarray(x)) for name, x in shuffled.items()}
        random.pick(np.savez, np.savez_compressed)(folder / "x.npz", **arrays)
        return folder / "x.npz"


class Polygraphy:
    def things(self, random):
        return {f"{step} {name}": random.array("f4", "i8") for step in "01" for name in "ab"}

    def save(self, folder, things, random):
        convert = random.pick(np.asarray, writers.to_torch)
        steps = [
            {name: convert(x) for name, x in only(things, f"{step} ").items()} for step in "01"
        ]
        writers.run_results(steps, runner=random.pick(*WORDS)).save(str(folder / "x.json"))
        return folder / "x.json"


class Pb:
    def things(self, random):
        return {"x": random.array("f4", "f2", "i8", ml_dtypes.int4)}

    def save(self, folder, things, random):
        x = things["x"]
        kind = onnx.helper.np_dtype_to_tensor_dtype(x.dtype)
        typed = onnx.helper.make_tensor("y", kind, x.shape, x.ravel())
        onnx.save_tensor(random.pick(typed, onnx.numpy_helper.from_array(x, "z")), folder / "x.pb")
        return folder / "x.pb"


class Raw:
    options = ("--dtype=float32",)

    def things(self, random):
        return {"x": random.array("f4", shape=(random.pick(1, 5, 300),))}

    def save(self, folder, things, random):
        things["x"].tofile(path := folder / random.pick("x.bin", "x.raw", "x.dat", "x.f32"))
        return path


class Text:
    def things(self, random):
        shape = random.pick(2, 5), random.pick(1, 3, 4)
        values = random.array("f8", "f8", "i8", shape=shape)
        return {"values": values, "loss": 0.5, "tokens": [5, 6]}

    def save(self, folder, things, random):
        values, path = things["values"], folder / random.pick("x.csv", "x.txt", "x.tsv")
        title = f"{random.pick('loss ', 'Loss=')}{things['loss']} for tokens: {things['tokens']}"
        separator, encoding = (
            random.pick(",", ";", "\t"),
            random.pick("utf-8", "utf-8-sig", "utf-16"),
        )
        with open(path, "w", encoding=encoding, newline=random.pick("\n", "\r\n")) as file:
            file.write(f"{random.pick('', '# ')}{title}\n")
            if random.flag():
                form = (
                    "%d" if values.dtype.kind == "i" else random.pick("%.18e", "%.17g", "%25.17e")
                )
                np.savetxt(file, values, form, random.pick(separator, " "))
                return path
            names = list("abcd")[: values.shape[1]]
            has_index = random.flag()
            # Above integers, or above one column, the numbers of the columns could be values.
            is_clear = has_index or (values.dtype.kind == "f" and len(names) > 1)
            is_numbered = is_clear and random.flag()
            frame = pd.DataFrame(values, columns=None if is_numbered else names)
            frame.to_csv(file, sep=separator, index=has_index, lineterminator="\n")
        return path


class Dumps:
    """A folder with a file for each array, under names that a model's companions nearly have."""

    def things(self, random):
        names = "vocab_logits", "softmax_log", "config_out", "readme_scores", "scaler", "optimizer"
        names += "deep/.hidden/x", ".x", "out-1-of-2", "out-2-of-2"
        arrays = {name: random.array("f8", shape=random.pick((3,), (2, 3))) for name in names}
        return {**arrays, "run.log": "loss 0.5", "params.yaml": "eps: 1e-5", ".npy": b"\x93NUMPY"}

    def save(self, folder, things, random):
        for name, value in things.items():
            (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
            if not isinstance(value, np.ndarray):
                path.write_bytes(value.encode() if isinstance(value, str) else value)
            elif (ending := random.pick("npy", "txt", "pt")) == "pt":
                torch.save(torch.from_numpy(value), f"{path}.pt")
            else:
                (np.save if ending == "npy" else np.savetxt)(f"{path}.{ending}", value)
        if random.flag():
            (folder / "README.md").write_text(random.pick(*WORDS), encoding="utf-8")
        return folder
