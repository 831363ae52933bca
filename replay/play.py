"""Replay recorded syclops launches on an OpenCL device, and check every buffer bit for bit.

This file stands alone: it needs Python, NumPy, pyopencl and a driver.
"""

import argparse
import functools
import hashlib
import json
import os
import statistics
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np

REPEATS = 7


def digest(content):
    return hashlib.sha256(content).hexdigest()


def make(dtype, count, seed):
    """A large array that is the same on every machine: NumPy fixes PCG64's raw stream."""
    raw = np.random.PCG64(seed).random_raw(count // 4).view(np.int16)
    return (raw / np.float32(3000) if dtype.startswith("float") else raw).astype(dtype)


def find_oclgrind():
    return next(Path("/usr/lib").glob("**/liboclgrind-rt-icd.so"), None)


class Player:
    def __init__(self, archive, device):
        import pyopencl

        self.cl, self.archive = pyopencl, archive
        self.context = pyopencl.Context([device])
        timed = pyopencl.command_queue_properties.PROFILING_ENABLE
        self.queue = pyopencl.CommandQueue(self.context, properties=timed)
        self.options = ["-cl-std=CL1.2"]
        if device.platform.name == "Oclgrind":
            # It lacks intrinsics that its own optimiser and inliner emit.
            self.options += ["-cl-opt-disable", "-DINLINE=static"]
        self.kernel, self.program = functools.cache(self._kernel), functools.cache(self._program)

    def _program(self, source):
        program = self.cl.Program(self.context, self.archive[source].tobytes().decode())
        with warnings.catch_warnings(action="ignore"):
            return program.build(self.options, cache_dir=False)

    def _kernel(self, source, name):
        return self.cl.Kernel(self.program(source), name)

    def upload(self, buffer):
        if "made" in buffer:
            content = make(*buffer["made"])
        elif "filled" in buffer:
            content = np.full(buffer["size"], buffer["filled"], np.uint8)
        else:
            content = self.archive[buffer["before"]]
        return self.cl.Buffer(self.context, self.cl.mem_flags.COPY_HOST_PTR, hostbuf=content)

    def launch(self, call, buffers):
        """Returns the event of each launch."""
        events = []
        for launch in call["launches"]:
            kernel = self.kernel(launch["source"], launch["kernel"])
            kernel.set_args(*(buffers[i] for i in launch["buffers"]), bytes.fromhex(launch["job"]))
            sizes = [launch["items"]], [launch["group"]]
            events.append(self.cl.enqueue_nd_range_kernel(self.queue, kernel, *sizes))
        return events

    def differences(self, call, buffers):
        for number, (recorded, buffer) in enumerate(zip(call["buffers"], buffers)):
            content = np.empty(buffer.size, np.uint8)
            self.cl.enqueue_copy(self.queue, content, buffer)
            if digest(content) != recorded["after"]:
                kept = recorded["after"] in self.archive
                wrong = np.flatnonzero(content != self.archive[recorded["after"]]) if kept else []
                yield f"buffer {number} differs" + (f" from byte {wrong[0]}" if kept else "")

    def median_seconds(self, work):
        """By the device's clock, for work that returns its events."""
        times = []
        for _ in range(REPEATS):
            events = work()
            self.queue.finish()
            times.append(sum(event.profile.end - event.profile.start for event in events) / 1e9)
        return statistics.median(times)

    def time(self, call, buffers):
        """Leaves the buffers as after one run, and returns the speed as text."""
        originals = [self.upload(buffer) for buffer in call["buffers"]]

        def copy(number):
            return self.cl.enqueue_copy(self.queue, buffers[number], originals[number])

        def run():
            # Some kernels note in a buffer how far they got, and would find nothing left to do.
            for number in range(len(buffers)):
                copy(number)
            return self.launch(call, buffers)

        largest = max(range(len(buffers)), key=lambda number: buffers[number].size)
        bandwidth = 2 * buffers[largest].size / self.median_seconds(lambda: [copy(largest)])
        seconds = self.median_seconds(run)
        speed = call["moved"] / seconds
        share = speed / bandwidth
        return (
            f"{seconds * 1e3:8.2f} ms, {speed / 1e9:6.0f} GB/s, {share:6.1%} of a copy's bandwidth"
        )

    def play(self, call):
        """Whether the call left the recorded bytes in every buffer."""
        buffers = [self.upload(buffer) for buffer in call["buffers"]]
        speed = None
        try:
            if "moved" in call:
                speed = self.time(call, buffers)
            else:
                self.launch(call, buffers)
        except self.cl.Error as error:  # the other calls may still build and run
            print(f"REFUSED {call['title']}: {error}")
            return False
        differences = list(self.differences(call, buffers))
        if differences:
            print(f"DIFFERS {call['title']}: {'; '.join(differences)}")
        elif speed:
            print(f"{call['title']:36} {speed}")
        return not differences


def pick_device(platform_name):
    import pyopencl

    platforms = [p for p in pyopencl.get_platforms() if platform_name.lower() in p.name.lower()]
    devices = [device for platform in platforms for device in platform.get_devices()]
    gpus = [device for device in devices if device.type & pyopencl.device_type.GPU]
    if not (gpus or (devices and platform_name)):
        names = ", ".join(platform.name for platform in pyopencl.get_platforms())
        sys.exit(f"no such device was found; pass --platform with one of: {names}")
    return (gpus or devices)[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording")
    parser.add_argument("--platform", default="", help="part of its name (default: any GPU's)")
    parser.add_argument(
        "--oclgrind", action="store_true", help="check for races and stray accesses"
    )
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder, np.load(options.recording) as archive:
        log = Path(folder, "oclgrind.log")
        if options.oclgrind:
            driver = find_oclgrind() or sys.exit("Oclgrind is not installed")
            Path(folder, "oclgrind.icd").write_text(f"{driver}\n")
            os.environ.update(
                OCL_ICD_VENDORS=folder, OCLGRIND_LOG=str(log), OCLGRIND_DATA_RACES="1"
            )
            os.environ.update(OCLGRIND_UNIFORM_WRITES="1", OCLGRIND_MAX_ERRORS="5")
        device = pick_device("oclgrind" if options.oclgrind else options.platform)
        print(f"{device.name} ({device.platform.name}, driver {device.driver_version})")

        recorded = json.loads(archive["calls"].tobytes())
        calls = [
            call
            for call in recorded
            if (device.double_fp_config or not call["float64"])
            and not (options.oclgrind and "moved" in call)
        ]
        player = Player(archive, device)
        agreeing = sum(map(player.play, calls))
        findings = log.read_text() if log.exists() else ""
    print(f"{findings}{agreeing} of {len(calls)} calls agree bit for bit", end="")
    print(f"; {len(recorded) - len(calls)} left out" if len(calls) < len(recorded) else "")
    return int(agreeing < len(calls) or bool(findings))


if __name__ == "__main__":
    sys.exit(main())
