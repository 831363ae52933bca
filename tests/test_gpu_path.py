"""The kernels that a GPU would get: valid, built by Intel's GPU compiler, and free of races."""

import dataclasses
import fcntl
import functools
import os
import pickle
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import syclops
from replay import record, record_random
from replay.record import Recording
from syclops._backend import builds
from syclops._backend.launch import MAX_WORK_GROUP
from syclops._kernel.program import PACKAGE
from syclops._skeletons.layout import Machine
from syclops.checking.inputs.samples import ordinary
from syclops.selfcheck.agreement import Case, disagreement
from syclops.selfcheck.cases import FAMILIES
from tests.shared import FULL
from tests.tools import POCL

GPUS = {"pvc": "gpu", "tgllp": "gpu-no-fp64", "dg2": "gpu-no-fp64"}
every_family = pytest.mark.parametrize("family", FAMILIES)


@pytest.fixture
def play(python, tmp_path):
    def play(recording, *options):
        # Isolated, to show that the player needs nothing from this project.
        path = recording.save(tmp_path / "recording.npz")
        drivers = str(POCL / "etc/OpenCL/vendors")  # --oclgrind puts its own in their place
        return python("-I", "replay/play.py", path, *options, OCL_ICD_VENDORS=drivers)

    return play


@pytest.fixture(scope="session")
def recorded(tmp_path_factory, worker_id):
    """A family's recording. The workers of one run share it through a file."""
    own = tmp_path_factory.getbasetemp()

    @functools.cache
    def recorded(family):
        shared = (own if worker_id == "master" else own.parent) / f"{family}.recording"
        with open(shared.with_suffix(".lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not shared.exists():
                shared.write_bytes(pickle.dumps(Recording().add_family(family)))
        return pickle.loads(shared.read_bytes())

    return recorded


def tool(name, *arguments, **options):
    # A whole path, and no closing of descriptors, spare us a fork of this large process.
    command = [shutil.which(name), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, check=False, close_fds=False, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode()
    return result.stdout.decode()


def spirv(source):
    return builds.spirv(syclops.get_queue().sycl_device, source)


def files_of(source):
    return frozenset(name for name in source.files if name.endswith(".cl"))


def kinds(recording, simulation):
    """By digest, one program of each set of files and way of walking; with --full, all."""
    found = {}
    for key, program in recording.sources[simulation].items():
        kind = files_of(program), "#define ACROSS 1" in program.files["declared.h"]
        found.setdefault(key if FULL else kind, (key, program))
    return dict(found.values())


def test_every_kernel_file_is_launched_and_the_recording_is_small(recorded, tmp_path):
    reached, size = set(), 0
    for family in FAMILIES:
        reached = reached.union(*map(files_of, recorded(family).sources["gpu"].values()))
        size += recorded(family).save(tmp_path / family).stat().st_size
    every_file = {path.name for path in PACKAGE.rglob("*.cl")}
    only_on_a_cpu = {"paired.cl", "paired_sum.cl", "small_sum.cl"}  # see test_short_axes.py
    assert {Path(name).name for name in reached} == every_file - only_on_a_cpu
    assert size < 29 << 20


def test_no_macro_is_variadic():
    """OpenCL C forbids them. Intel's compilers and PoCL take them, but NVIDIA's does not."""
    variadic = re.compile(r"#define \w+\([^)]*\.\.\.")
    assert [path.name for path in PACKAGE.rglob("*.cl") if variadic.search(path.read_text())] == []


def test_random_calls_are_recorded_with_a_large_one(monkeypatch):
    monkeypatch.setattr(record_random, "ROUNDS", ["min"])
    calls = record_random.record(seed=0).calls
    assert len(calls) > record_random.CALLS // 2
    assert max(launch["items"] for call in calls for launch in call["launches"]) > MAX_WORK_GROUP


@pytest.mark.needs("ocloc")
def test_each_file_compiles_alone(recorded):
    """With the declarations of some program that has it. A template is given one name of those."""
    sources = [source for family in FAMILIES for source in recorded(family).sources["gpu"].values()]
    for name, source in {name: each for each in sources for name in files_of(each)}.items():
        files = dict(source.files)
        include = f'#include "{name}"'
        # One that other templates include takes the place of the first of those.
        places = [include, *(f'#include "{n}"' for n in files_of(source) if include in files[n])]
        for header in ("types.h", "operands.h", "accumulators.h") * ("THE(" in files[name]):
            lines = files[header].splitlines()
            if found := [lines.index(place) for place in places if place in lines]:
                files["alone.h"] = "\n".join([*lines[: min(found)], include, "#endif"])
        main = "alone.h" if "alone.h" in files else name
        assert spirv(dataclasses.replace(source, main=main, files=files)), name


@every_family
@pytest.mark.needs("spirv-val", "ocloc")
def test_modules_are_valid_and_ask_for_float64_only_where_it_exists(recorded, family):
    sources = recorded(family).sources
    for key, program in (sources["gpu"] | sources["gpu-no-fp64"]).items():
        module = spirv(program)
        tool("spirv-val", "-", input=module)
        listing = tool("spirv-dis", "--raw-id", "-", input=module)
        capabilities = re.findall(r"OpCapability (\w+)", listing)
        assert "Kernel" in capabilities
        assert key not in sources["gpu-no-fp64"] or "Float64" not in capabilities
        assert not [name for name in capabilities if "group" in name.lower()]


@every_family
@pytest.mark.parametrize("gpu", GPUS)
@pytest.mark.needs("ocloc")
def test_intels_gpu_compiler_builds_every_kind(recorded, tmp_path, family, gpu):
    programs = [*kinds(recorded(family), GPUS[gpu]).values()]
    cache = Path(os.environ["SYCLOPS_CACHE_DIR"], "ocloc")
    cache.mkdir(exist_ok=True)
    # The three share the kinds.
    for program in programs if FULL else programs[[*GPUS].index(gpu) :: len(GPUS)]:
        (tmp_path / "k.spv").write_bytes(spirv(program))
        arguments = ["-spirv_input", "-file", tmp_path / "k.spv", "-out_dir", tmp_path]
        arguments += ["-device", gpu, "-options", builds.LARGE_BUFFERS["opencl"]]
        arguments += ["-allow_caching", "-cache_dir", cache]
        assert "Build succeeded" in tool("ocloc", "compile", *arguments)


@every_family
@pytest.mark.needs("oclgrind")
def test_oclgrind_finds_nothing(recorded, play, family):
    result = play(recorded(family), "--oclgrind")
    count = len(recorded(family).calls)
    assert f"{count} of {count} calls agree" in result.stdout, result.stdout + result.stderr
    assert result.returncode == 0, result.stdout


@pytest.mark.needs("oclgrind")
def test_oclgrind_finds_nothing_when_a_team_takes_many_turns(play, monkeypatch):
    monkeypatch.setattr(Machine, "work_items", lambda machine, elements: 4)
    recording = Recording()
    for function in ("min", "cumulative_min"):
        for length in (130, 300):
            case = Case(function, ordinary("float32", (7, length)), 1)
            with recording.call(repr(case), "gpu") as device:
                assert disagreement(case, device, resident=False) is None
    result = play(recording, "--oclgrind")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.needs("oclgrind")
def test_oclgrind_finds_nothing_in_a_stack_of_pairs(play):
    recording, (actual, expected) = Recording(), ordinary("float32", (2, 3, 150))
    with recording.call("compare_all", "gpu") as device:
        assert len(syclops.compare_all([*actual], [*expected], device=device).failures) == 3
    result = play(recording, "--oclgrind")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.mark.needs("oclgrind")
@pytest.mark.needs("pocl")
@pytest.mark.parametrize("player", [["--oclgrind"], ["--platform", "portable"]], ids=str)
def test_teams_and_spans_share_a_row(play, monkeypatch, player):
    monkeypatch.setattr("syclops._skeletons.rows._SHORTEST_SPAN_ALONG", 300)
    recording = Recording()
    for shape in ((2, 270), (3, 520), (1, 1300)):
        with recording.call(f"softmax of {shape}", "gpu") as device:
            syclops.softmax(ordinary("float32", shape), device=device)
    result = play(recording, *player)
    assert result.returncode == 0, result.stdout + result.stderr


@every_family
@pytest.mark.skipif(not FULL, reason="PoCL replays every GPU kernel only under --full")
@pytest.mark.needs("pocl")
def test_pocl_replays_the_same_bits(recorded, play, family):
    result, count = play(recorded(family), "--platform", "portable"), len(recorded(family).calls)
    assert f"{count} of {count} calls agree" in result.stdout, result.stdout + result.stderr


@pytest.mark.needs("pocl")
def test_large_arrays_are_made_on_the_spot(play, monkeypatch):
    monkeypatch.setattr(record, "TIMED", timed := record.TIMED[:: 1 if FULL else 6])
    recording = Recording().add_timed(1 << 20)
    assert max(blob.size for blob in recording.blobs.values()) < 1 << 19
    result = play(recording, "--platform", "portable")
    assert (result.stdout.count("of a copy's bandwidth"), result.returncode) == (len(timed), 0)


@pytest.mark.parametrize(
    ("planted", "finding"),
    [
        ("*(volatile global uchar *)receipt_base = 0xA5;", "data race"),
        ("if (get_global_id(0) == 0) out_base[1 << 20] = 0;", "Invalid write"),
        ("if (get_global_id(0) == 0) x_base[0] ^= 1;", "DIFFERS"),
        ("undeclared = 1;", "REFUSED"),
    ],
)
@pytest.mark.needs("oclgrind")
def test_a_planted_fault_is_caught(recorded, play, planted, finding):
    sound, broken = recorded("abs_diff"), Recording()
    broken.calls, broken.blobs = sound.calls[:1], dict(sound.blobs)
    source = sound.calls[0]["launches"][0]["source"]
    before, brace, after = sound.blobs[source].tobytes().rpartition(b"}")  # the kernel's last
    broken.blobs[source] = np.frombuffer(before + planted.encode() + brace + after, np.uint8)
    result = play(broken, "--oclgrind")
    assert finding in result.stdout
    assert result.returncode == 1
