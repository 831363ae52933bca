"""Record the GPU-shaped launches of every selfcheck case: `python -m replay.record FILE`."""

import contextlib
import json
import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np

import syclops
from replay.play import digest, make
from syclops._engine import launch
from syclops._engine.devices import Device
from syclops._engine.source import assemble
from syclops.selfcheck.agreement import disagreement
from syclops.selfcheck.cases import FAMILIES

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
    ("cast to int32", lambda x: syclops.cast(x, "int32"), "int64", 1, 1.5),
    ("allclose", syclops.allclose, "float32", 2, 2),
    ("compare", syclops.compare, "float32", 2, 2),
]
TIMED_BYTES = 256 << 20
# Launch shapes are fixed in the recording. This many units fill any present GPU.
TIMED_COMPUTE_UNITS = 128
_FRESH = 0xA5


class Recording:
    def __init__(self):
        self.calls, self.blobs, self.programs, self.recipes = [], {}, {}, {}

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
        """Record each buffer before its first launch and after the last."""
        numbers, buffers, launches = {}, [], []
        run, allocate = launch.run, Device.allocate

        def allocate_filled(*arguments):
            buffer = allocate(*arguments)
            buffer.memset(_FRESH)  # so that no stale memory gets into the file
            return buffer

        def run_recorded(device, kernel, views, job, items):
            device.receipts[:] = [receipt := launch.Receipt(device)]
            arguments = [view.buffer for view in (*views, receipt.view)]
            source = self.keep(assemble(kernel.program).encode())
            self.programs.setdefault(simulation, {})[source] = kernel.program
            for buffer in arguments:
                if buffer is device.anchor:
                    buffer.memset(_FRESH)
                if numbers.setdefault(buffer._pointer, len(buffers)) == len(buffers):
                    buffers.append((buffer, self.describe(buffer.copy_to_host())))
            launches.append(
                {
                    "source": source,
                    "kernel": kernel.name,
                    "buffers": [numbers[buffer._pointer] for buffer in arguments],
                    "job": (receipt.header + job).hex(),
                    "items": -(-items // kernel.group_size) * kernel.group_size,
                    "group": kernel.group_size,
                }
            )
            return run(device, kernel, views, job, items)

        with (
            mock.patch.dict(os.environ, SYCLOPS_SIMULATE=simulation),
            mock.patch.object(launch, "run", run_recorded),
            mock.patch.object(Device, "allocate", allocate_filled),
        ):
            yield
        after = digest if timing else self.keep
        call = {
            "float64": simulation == "gpu",
            "buffers": [{**entry, "after": after(b.copy_to_host())} for b, entry in buffers],
            "launches": launches,
        }
        # Many calls are the same with and without float64.
        if all({**call, "title": title, "float64": False} != other for other in self.calls):
            self.calls.append({"title": title, **call, **timing})

    def add_family(self, family):
        for simulation in ("gpu-no-fp64", "gpu"):
            for case in FAMILIES[family]():
                with self.call(repr(case), simulation):
                    if problem := disagreement(case, resident=False):
                        raise AssertionError(problem)
        return self

    def add_timed(self, nbytes=TIMED_BYTES):
        import dpctl

        for title, function, dtype, count, traffic in TIMED:
            recipes = [(dtype, nbytes // np.dtype(dtype).itemsize, seed) for seed in range(count)]
            operands = [make(*recipe) for recipe in recipes]
            self.recipes.update(zip(map(digest, operands), recipes))
            queue = dpctl.SyclQueue(syclops.get_queue().sycl_device)
            with self.call(f"{title}, {dtype}", "gpu", moved=traffic * nbytes):
                syclops._engine.devices.select_device(queue).compute_units = TIMED_COMPUTE_UNITS
                function(*(syclops.asarray(x, device=queue) for x in operands))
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
