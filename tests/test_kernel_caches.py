"""The kernels that stay loaded, and those on disk."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import dpctl
import numpy as np
import pytest
from click.testing import CliRunner

import syclops
from syclops._backend import builds, cache, interop, kernels, runtime
from syclops._backend.devices import Device
from syclops.cli import main


@pytest.fixture
def folder(monkeypatch, tmp_path):
    monkeypatch.setenv("SYCLOPS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def new_device(queue=None):
    """The CPU with no kernel loaded, as in a new process."""
    device = Device(queue or syclops.get_queue("opencl:cpu:0"), "")
    device._kernels = kernels.LoadedKernels(is_cpu=True)
    return device


def record_calls(monkeypatch, module, name):
    calls, real = [], getattr(module, name)
    monkeypatch.setattr(module, name, lambda *a: calls.append(a) or real(*a))
    return calls


@pytest.fixture
def must_compile(folder, monkeypatch):
    """Whether a new process would compile abs_diff. Either way its answer must be right."""
    compiles = record_calls(monkeypatch, builds, "_compile")

    def must_compile(queue=None):
        compiles.clear()
        assert syclops.abs_diff(np.uint8(3), np.uint8(250), device=new_device(queue)) == 247
        return bool(compiles)

    return must_compile


def test_a_second_process_compiles_nothing(python, folder):
    call = "import syclops; print(syclops.abs_diff([3], [250], device='cpu')[0])"
    assert python("-c", call).stdout == "247\n"
    without_compiler = f"import syclops._backend.builds as b; b._compile = None; {call}"
    assert python("-c", without_compiler).stdout == "247\n"


def test_a_sub_device_and_another_context_use_the_same_entry(must_compile):
    cpu = dpctl.SyclDevice("opencl:cpu:0")
    if cpu.max_compute_units < 2:
        pytest.skip("a CPU with one core has no sub-devices")
    halves = cpu.create_sub_devices(partition=1)[:2]
    assert must_compile(dpctl.SyclQueue(dpctl.SyclContext(halves), halves[1]))
    assert not must_compile(dpctl.SyclQueue(halves[0]))
    assert not must_compile(dpctl.SyclQueue(dpctl.SyclContext(cpu), cpu))


def test_another_cpu_or_setting_has_another_entry(must_compile, monkeypatch):
    assert must_compile()
    changes = [
        lambda patch: patch.setattr(runtime, "_cpu_traits", lambda: ["flags : sse2"]),
        lambda patch: patch.setattr(runtime, "_driver_configuration", lambda: [b"other"]),
        lambda patch: patch.setenv("CL_CONFIG_USE_VECTORIZER", "True"),
    ]
    for change in changes:
        with monkeypatch.context() as patch:
            change(patch)
            assert must_compile()
    assert not must_compile()


def test_the_key_has_the_flags_the_driver_and_the_options(folder, monkeypatch):
    loads, device = record_calls(monkeypatch, cache, "load"), new_device()
    device.target = device.target._replace(options="-cl-opt-disable")
    assert syclops.abs_diff(3, 250, device=device) == 247
    [(key,)] = loads
    version = device.queue.sycl_device.driver_version
    for part in (" sse2 ", version, "-cl-opt-disable", "CL_CONFIG_CPU_TARGET_ARCH"):
        assert part in key.decode()


def test_a_binary_that_the_driver_refuses_is_replaced(must_compile, monkeypatch):
    stores = record_calls(monkeypatch, cache, "store")
    assert must_compile()
    [(key, _)] = stores
    cache.store(key, b"\x7fELF from another driver")
    assert must_compile()
    assert not must_compile()


def test_a_shared_folder_is_neither_read_nor_written(must_compile, folder):
    assert must_compile()
    [entry] = folder.iterdir()
    folder.chmod(0o777)
    assert must_compile()
    entry.unlink()
    cache.store(b"key", b"kernel")
    assert not [*folder.iterdir()]
    assert "other users can write to it" in CliRunner().invoke(main, ["devices"]).stdout


def test_a_cache_that_cannot_be_made_does_no_harm(must_compile, monkeypatch):
    monkeypatch.setenv("SYCLOPS_CACHE_DIR", os.path.join(os.devnull, "cache"))
    assert must_compile()


def test_a_file_in_the_place_of_the_folder_is_named_as_the_cause(folder):
    folder.touch()
    assert cache.why_unused() == "it is not a folder"


def test_a_dump_that_cannot_be_written_names_its_setting(monkeypatch):
    monkeypatch.setenv("SYCLOPS_DUMP_KERNELS", os.devnull)
    with pytest.raises(NotADirectoryError, match="SYCLOPS_DUMP_KERNELS must name a folder"):
        syclops.abs_diff(3, 250, device=new_device())


def test_a_read_only_cache_is_read(folder, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError("Read-only file system")  # modes would not stop root

    cache.store(b"old", b"kernel")
    monkeypatch.setattr(os, "utime", refuse)
    monkeypatch.setattr(os, "replace", refuse)
    cache.store(b"new", b"kernel")
    assert (cache.load(b"old"), cache.load(b"new")) == (b"kernel", None)
    assert len([*folder.iterdir()]) == 1


def replace_with(make):
    def spoil(entry):
        kept = entry.rename(entry.with_name("kept"))
        make(entry, kept)

    return spoil


def move_to_another_key(entry):
    cache.store(b"other", b"another kernel")
    [other] = set(entry.parent.iterdir()) - {entry}
    shutil.copy(other, entry)


SPOILS = {
    "empty": lambda entry: entry.write_bytes(b""),
    "cut short": lambda entry: entry.write_bytes(entry.read_bytes()[:-1]),
    "one byte changed": lambda entry: entry.write_bytes(entry.read_bytes()[:-1] + b"?"),
    "another key's": move_to_another_key,
    "a pipe": replace_with(lambda entry, kept: os.mkfifo(entry)),
    "a folder": replace_with(lambda entry, kept: entry.mkdir()),
    "a link": replace_with(lambda entry, kept: entry.symlink_to(kept)),
    "the group can write the file": lambda entry: entry.chmod(0o664),
    "all can write the file": lambda entry: entry.chmod(0o646),
    "the group can write the folder": lambda entry: entry.parent.chmod(0o770),
    "a folder like /tmp": lambda entry: entry.parent.chmod(0o1777),
}


@pytest.mark.parametrize("spoil", SPOILS.values(), ids=SPOILS)
def test_an_entry_that_cannot_be_trusted_is_a_miss(folder, spoil):
    cache.store(b"key", b"kernel")
    assert cache.load(b"key") == b"kernel"
    [entry] = folder.iterdir()
    spoil(entry)
    assert cache.load(b"key") is None


@pytest.mark.parametrize("what", ["entry", "folder"])
def test_what_another_user_owns_is_a_miss(folder, monkeypatch, what):
    cache.store(b"key", b"kernel")
    [entry] = folder.iterdir()
    if os.geteuid() == 0:
        os.chown(entry if what == "entry" else folder, 12345, -1)
    else:
        monkeypatch.setattr(os, "geteuid", lambda: os.getuid() + 1)
    assert cache.load(b"key") is None


def test_a_loose_umask_does_not_spoil_the_cache(folder):
    before = os.umask(0)
    try:
        cache.store(b"key", b"kernel")
    finally:
        os.umask(before)
    assert cache.load(b"key") == b"kernel"


def test_the_entries_used_longest_ago_go_first_and_other_files_stay(folder, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", 3500)
    for age, key in enumerate([b"a", b"b", b"c"]):
        cache.store(key, bytes(1000))
        os.utime(folder / cache._entry_name(key), (age, age))
    (folder / "mine.kernel").write_bytes(bytes(5000))
    assert cache.load(b"a")
    cache.store(b"d", bytes(1000))
    assert [key for key in (b"a", b"b", b"c", b"d") if cache.load(key)] == [b"a", b"c", b"d"]
    assert (folder / "mine.kernel").exists()


def test_concurrent_writers_never_show_a_partial_entry(folder):
    payload = bytes(1 << 20)

    def write_and_read(_):
        cache.store(b"key", payload)
        return cache.load(b"key") == payload

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(write_and_read, range(64)))
    assert len([*folder.iterdir()]) == 1


def test_a_libsycl_that_lacks_a_symbol_compiles(folder, monkeypatch):
    assert interop.is_available()
    monkeypatch.setitem(interop.SYMBOLS, "make_bundle", "no_such_symbol")
    monkeypatch.setattr(kernels, "MAX_CPU_KERNELS", 1)
    built, device = record_calls(monkeypatch, builds, "build"), new_device()
    for dtype in (np.uint8, np.uint16, np.uint8):
        assert syclops.abs_diff(dtype(3), dtype(250), device=device) == 247
    assert len(built) == 2  # none was dropped, since none could be freed
    assert not folder.exists()


def test_the_kernel_used_longest_ago_is_dropped(monkeypatch):
    monkeypatch.setattr(kernels, "MAX_CPU_KERNELS", 2)
    built, device, new = record_calls(monkeypatch, builds, "build"), new_device(), []
    for dtype in (np.uint8, np.int32, np.uint8, np.int64, np.uint8, np.int32):
        built.clear()
        assert syclops.abs_diff(dtype(3), dtype(250), device=device) == 247
        new.append(len(built))
    assert new == [1, 1, 0, 1, 0, 1]


def test_threads_that_want_one_kernel_build_it_once(folder, monkeypatch):
    built, device = record_calls(monkeypatch, builds, "build"), new_device()
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda x: syclops.abs_diff(x, 10, device=device), range(4))
        assert [*results] == [10, 9, 8, 7]
    assert len(built) == 1


def test_a_dropped_kernel_gives_its_memory_back(python):
    result = python("tests/dropped_kernels.py")
    assert result.returncode == 0, result.stdout + result.stderr


def spirv_device():
    device = new_device()
    device.target = device.target._replace(takes_spirv=True)
    return device


def test_a_missing_ocloc_is_named_with_its_package(folder, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(syclops.DeviceError, match=r"needs Intel's compiler ocloc.*intel-ocloc"):
        syclops.abs_diff(3, 250, device=spirv_device())


@pytest.mark.needs("ocloc")
def test_a_module_is_compiled_once_and_without_a_fork(folder, monkeypatch):
    runs = []
    spawn = os.posix_spawn
    monkeypatch.setattr(os, "posix_spawn", lambda *a, **k: runs.append(a) or spawn(*a, **k))
    for options in ("", "-cl-opt-disable"):  # the driver builds twice, from one module
        device = spirv_device()
        device.target = device.target._replace(options=options)
        assert syclops.abs_diff(3, 250, device=device) == 247
    assert len(runs) == 1
