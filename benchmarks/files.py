"""syclops compare, as a whole command"""

import functools
import json
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy

import syclops
from benchmarks.comparing import with_noise
from benchmarks.harness import Ceiling, faster, is_selected, race, run_python, within
from syclops.checking.inputs.samples import ordinary
from tests import writers

SCRIPT = """
import sys, numpy as np, safetensors.numpy
def load(path):
    if path.endswith("gguf"):
        import gguf
        tensors = gguf.GGUFReader(path).tensors
        return {t.name: gguf.dequantize(t.data, t.tensor_type) for t in tensors}
    if path.endswith("onnx"):
        import onnx
        return {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    loaded = safetensors.numpy.load_file(path) if path.endswith("tensors") else np.load(path)
    return {"": loaded} if path.endswith("npy") else loaded
actual, expected = map(load, sys.argv[1:])
for name in expected:
    np.testing.assert_allclose(actual[name], expected[name], rtol=1.3e-6, atol=1e-5)
"""
# Peak resident memory, which also counts shared libraries and the mapped pages of the files.
PRINT_PEAK = """
import atexit, re, syclops
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
"""


def save(path, tensors):
    if path.suffix == ".safetensors":
        safetensors.numpy.save_file(tensors, path)
    elif path.suffix == ".npy":
        np.save(path, *tensors.values())
    elif path.suffix == ".bin":
        next(iter(tensors.values())).tofile(path)
    elif "compressed" in path.name:
        # As savez_compressed, at the fastest level.
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in tensors.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array)
    else:
        np.savez(path, **tensors)
    return path


def command(*arguments):
    return run_python("-m", "syclops", "compare", *arguments)


def against_script(case, paths, *targets):
    peers = {"script": lambda: run_python("-c", SCRIPT, *paths)}
    return race(case, lambda: command(*paths), peers, lambda text: "PASSED" in text, *targets)


def memory(folder):
    *sides, _ = with_noise("float32")
    # Four bits of noise survive, so that the archives are quick to write.
    sides = [np.tile((side.view("u4") & 0xFFC00001).view("f4"), 64) for side in sides]
    in_memory = syclops.compare(*sides).to_dict()
    for names in (("a.npy", "e.safetensors"), ("a.bin", "e.npz"), ("a.bin", "compressed.npz")):
        paths = [save(folder / name, {"x": side}) for name, side in zip(names, sides)]
        peak, document = peak_and_text(*paths, "--dtype", "float32", "--json")
        assert json.loads(document)["tensors"]["x"] == in_memory
        for path in paths:
            path.unlink()
        case = f"memory above an idle import, 4 GiB each, {names[0]} and {names[1]}"
        yield Ceiling(case, peak, 512, "MiB")


def peak_and_text(*arguments):
    code = PRINT_PEAK + "from syclops.cli import main; main(standalone_mode=False)"
    text, peak = run_python("-c", code, "compare", *arguments).strip().rsplit("\n", 1)
    return (int(peak) - int(run_python("-c", PRINT_PEAK))) / 1024, text


def checkpoints(folder):
    weight = ordinary("float32", (4096, 4096))
    tensors = {f"w{i}.weight": weight for i in range(32)}
    if is_selected(case := "memory, 2 GiB each, .gguf in 8 shards"):
        for side in "ab":
            writers.save_gguf(folder / f"{side}.gguf", tensors, split_max_tensors=4)
        peak, text = peak_and_text(*(folder / f"{side}-00001-of-00008.gguf" for side in "ab"))
        assert "PASSED: 32 of 32" in text
        yield Ceiling(case, peak, 512, "MiB")
        for path in folder.glob("*.gguf"):
            path.unlink()
    for suffix, save_model in [
        ("gguf", writers.save_gguf),
        ("onnx", functools.partial(writers.save_onnx, external=True)),
    ]:
        if is_selected(case := f"2 GiB each, .{suffix}"):
            paths = [save_model(folder / f"{i}.{suffix}", tensors) for i in (0, 1)]
            yield against_script(case, paths, faster(1))
            yield Ceiling(f"memory, {case}", peak_and_text(*paths)[0], 512, "MiB")
            for path in folder.glob(f"*.{suffix}*"):
                path.unlink()
    same = [ordinary("float32", (64, 64), seed) for seed in range(2000)]
    named, renamed = (
        save(folder / f"{stem}.safetensors", {f"{stem}{i}": x for i, x in enumerate(order)})
        for stem, order in (("a", same), ("b", same[::-1]))
    )
    yield race(
        "--pair values, 2,000 tensors of one shape",
        lambda: command(named, renamed, "--pair", "values", "--ignore", "pairing"),
        {"by names": lambda: command(named, named)},
        lambda text: "PASSED: 2,000" in text,
    )


def run():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        *sides, _ = with_noise("float32", 2**28)
        for suffix in ("npy", "npz", "safetensors"):
            paths = [save(folder / f"{i}.{suffix}", {"x": side}) for i, side in enumerate(sides)]
            yield against_script(f"1 GiB each, .{suffix}", paths, faster(2))
            for path in paths:
                path.unlink()
        del sides

        shapes = np.random.default_rng(0).integers(1, 24, (2000, 3))
        small = {
            f"layer{i}.weight": ordinary("float32", s[: 1 + i % 3], i) for i, s in enumerate(shapes)
        }
        for suffix in ("npz", "safetensors"):
            paths = [
                save(
                    folder / f"small-{i}.{suffix}",
                    {name: x * np.float32(1 + i * 2**-23) for name, x in small.items()},
                )
                for i in (0, 1)
            ]
            yield against_script(f"2,000 small tensors, .{suffix}", paths, within(3))
        yield from checkpoints(folder)
        if is_selected("memory"):
            yield from memory(folder)
