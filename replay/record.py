"""Record the GPU-shaped launches of every selfcheck case: `python -m replay.record FILE`."""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np

import syclops
from replay.play import digest, make
from syclops._backend.devices import Device, select_queue
from syclops.selfcheck.agreement import disagreement
from syclops.selfcheck.cases import FAMILIES


def in_rows(function):
    return lambda x, device: function(x.reshape(-1, 256), device=device)


def compare_rows_with_baseline(*operands, device):
    actual, expected, baseline = (operand.reshape(-1, 256) for operand in operands)
    return syclops.compare(actual, expected, baseline=baseline, device=device)


# Title, call, dtype, number of operands, and arrays' worth of memory traffic.
TIMED = [
    ("abs_diff", syclops.abs_diff, "int32", 2, 3),
    ("abs_diff", syclops.abs_diff, "uint8", 2, 3),
    ("min", syclops.min, "float32", 1, 1),
    ("argmin", syclops.argmin, "float32", 1, 1),
    ("cumulative_min", syclops.cumulative_min, "float32", 1, 2),
    ("sum", syclops.sum, "float32", 1, 1),
    ("sum", syclops.sum, "float64", 1, 1),
    ("dot", syclops.dot, "float32", 2, 2),
    ("var", syclops.var, "float32", 1, 1),
    ("cumulative_sum", syclops.cumulative_sum, "float32", 1, 2),
    ("exp", syclops.exp, "float32", 1, 2),
    ("softmax", in_rows(syclops.softmax), "float32", 1, 2),
    ("layer_norm", in_rows(syclops.layer_norm), "float32", 1, 2),
    (
        "matmul by 16 rows",
        in_rows(lambda x, device: syclops.matmul(x, x[:16].T, device=device)),
        "float32",
        1,
        1,
    ),
    ("cast to int32", lambda x, device: syclops.cast(x, "int32", device=device), "int64", 1, 1.5),
    ("allclose", syclops.allclose, "float32", 2, 2),
    ("compare", syclops.compare, "float32", 2, 2),
    ("compare, with a baseline", compare_rows_with_baseline, "float32", 3, 3),
    (
        "group_sum",
        lambda x, ids, device: syclops.group_sum(x, ids, 256, device=device),
        "uint8",
        2,
        2,
    ),
]
SIMULATIONS = ("gpu-no-fp64", "gpu")
TIMED_BYTES = 256 << 20
# Launch shapes are fixed in the recording. This many units fill any present GPU.
TIMED_COMPUTE_UNITS = 128
_FRESH = 0xA5


class RecordingDevice(Device):
    """Notes each launch, and each buffer as it was before its first."""

    def __init__(self, recording, simulation):
        super().__init__(select_queue(), simulation)
        if shutil.which("ocloc"):  # then run the very SPIR-V that a GPU would load
            self.target = self.target._replace(takes_spirv=True)
        self.recording, self.simulation = recording, simulation
        self.buffers, self.launches = {}, []

    def allocate(self, *arguments):
        buffer = super().allocate(*arguments)
        buffer.memset(_FRESH)  # so that no stale memory gets into the file
        return buffer

    def submit(self, kernel, buffers, fields, work_groups):
        source = self.recording.keep(kernel.source.text().encode())
        self.recording.sources.setdefault(self.simulation, {})[source] = kernel.source
        for buffer in buffers:
            if id(buffer) not in self.buffers:
                self.buffers[id(buffer)] = buffer, self.recording.describe(buffer.copy_to_host())
        self.launches.append(
            {
                "source": source,
                "kernel": kernel.source.kernel,
                "buffers": [list(self.buffers).index(id(buffer)) for buffer in buffers],
                "job": fields.hex(),
                "items": work_groups * kernel.work_group,
                "group": kernel.work_group,
            }
        )
        return super().submit(kernel, buffers, fields, work_groups)


class Recording:
    def __init__(self):
        self.calls, self.blobs, self.sources, self.recipes = [], {}, {}, {}

    def keep(self, content):
        self.blobs[digest(content)] = np.frombuffer(content, np.uint8)
        return digest(content)

    def describe(self, content):
        if content.min() == content.max():
            return {"filled": int(content[0]), "size": content.size}
        recipe = self.recipes.get(digest(content))
        return {"made": recipe} if recipe else {"before": self.keep(content)}

    @contextlib.contextmanager
    def call(self, title, simulation, **timing):
        """Yields the device to make the call on."""
        yield (device := RecordingDevice(self, simulation))
        after = digest if timing else self.keep
        buffers = [
            {**entry, "after": after(b.copy_to_host())} for b, entry in device.buffers.values()
        ]
        call = {"float64": simulation == "gpu", "buffers": buffers, "launches": device.launches}
        device.buffers = {}
        # Many calls are the same with and without float64.
        twin = {**call, "title": title, "float64": False}
        if twin in self.calls:
            self.calls[self.calls.index(twin)]["either"] = True
        else:
            self.calls.append({"title": title, **call, **timing})

    def add_case(self, case, simulation):
        with self.call(repr(case), simulation) as device:
            if problem := disagreement(case, device, resident=False):
                raise AssertionError(problem)

    def add_family(self, family):
        for simulation in SIMULATIONS:
            for case in FAMILIES[family]():
                self.add_case(case, simulation)
        return self

    def add_timed(self, nbytes=TIMED_BYTES):
        for title, function, dtype, count, traffic in TIMED:
            recipes = [(dtype, nbytes // np.dtype(dtype).itemsize, seed) for seed in range(count)]
            operands = [make(*recipe) for recipe in recipes]
            self.recipes.update(zip(map(digest, operands), recipes))
            with self.call(f"{title}, {dtype}", "gpu", moved=traffic * nbytes) as device:
                device.compute_units = TIMED_COMPUTE_UNITS
                function(*(syclops.asarray(x, device=device) for x in operands), device=device)
        return self

    def save(self, path):
        calls = np.frombuffer(json.dumps(self.calls).encode(), np.uint8)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        with open(path, "wb") as file:
            np.savez_compressed(file, calls=calls, **self.blobs)
        return path


if __name__ == "__main__":
    [path] = sys.argv[1:]
    recording = Recording()
    for family in FAMILIES:
        recording.add_family(family)
    recording.add_timed().save(path)
    print(f"{path}: {len(recording.calls)} calls, {os.path.getsize(path) / 2**20:.1f} MiB")
