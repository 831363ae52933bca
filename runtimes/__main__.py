"""`python -m runtimes [NAME...]` builds environments under build/runtimes, and checks each.

torch XPU is not on PyPI, so an empty package with its version and its pins stands in for it.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parent.parent
BUILD = ROOT / "build" / "runtimes"
EXTRAS = "dask,gguf,images,onnx,report,torch"
# Of what torch XPU pins to one release of oneAPI, all that dpnp needs too.
PINNED_BY_TORCH = (
    "dpcpp-cpp-rt",
    "intel-cmplr-lib-rt",
    "intel-cmplr-lib-ur",
    "intel-cmplr-lic-rt",
    "intel-opencl-rt",
    "intel-openmp",
    "intel-sycl-rt",
    "mkl",
    "onemkl-license",
    "onemkl-sycl-blas",
    "onemkl-sycl-dft",
    "onemkl-sycl-lapack",
    "onemkl-sycl-rng",
)


class Environment(NamedTuple):
    python: str | None = None  # a release from conda-forge, in place of the one that runs this
    torch: str | None = None
    oneapi: str | None = None
    other_pins: tuple[str, ...] = ()


ENVIRONMENTS = {
    "2026.0.0": Environment(
        torch="2.13.0+xpu",
        oneapi="2026.0.0",
        other_pins=("tbb==2023.0.0", "tcmlib==1.5.0", "umf==1.1.0"),
    ),
    "2026.1.0": Environment(
        torch="2.14.0+xpu",
        oneapi="2026.1.0",
        other_pins=("tbb==2023.1.0", "tcmlib==1.5.0", "umf==1.1.0"),
    ),
    "newest": Environment(),
    "python3.14": Environment(python="3.14"),
}


def run(*command, **options):
    """Returns what the command printed, or ends this program with it."""
    done = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    if done.returncode != 0:
        sys.exit(f"{done.stdout}{done.stderr}FAILED: {' '.join(done.args)}")
    return done.stdout


def create(folder, environment):
    shutil.rmtree(folder, ignore_errors=True)
    if environment.python:
        packages = f"python={environment.python}", "pip"
        run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", *packages)
    else:
        run(sys.executable, "-m", "venv", folder)
    return folder / "bin" / "python"


def install_stand_in_for_torch(python, environment):
    pins = [f"{name}=={environment.oneapi}" for name in PINNED_BY_TORCH]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "pyproject.toml").write_text(
            f'[project]\nname = "torch"\nversion = "{environment.torch}"\n'
            f"dependencies = {json.dumps([*pins, *environment.other_pins])}\n"
        )
        run(python, "-m", "pip", "install", folder)


def installed(python):
    listed = json.loads(run(python, "-m", "pip", "list", "--format", "json"))
    return {package["name"]: package["version"] for package in listed}


def install_and_change_nothing(python, requirement):
    before = installed(python)
    run(python, "-m", "pip", "install", requirement)
    after = installed(python)
    changed = [name for name, version in before.items() if after.get(name) != version]
    if changed:
        sys.exit(f"FAILED: installing {requirement} changed {', '.join(changed)}")
    run(python, "-m", "pip", "check")


def check(name, wheel):
    environment = ENVIRONMENTS[name]
    python = create(BUILD / name, environment)
    if environment.torch:
        install_stand_in_for_torch(python, environment)
    install_and_change_nothing(python, wheel)
    if environment.torch:
        install_and_change_nothing(python, f"{wheel}[{EXTRAS}]")
    # Away from the source, so that the wheel is what runs.
    with tempfile.TemporaryDirectory() as folder:
        place = {"cwd": folder, "env": {**os.environ, "SYCLOPS_CACHE_DIR": folder}}
        for _ in ("compiling", "from the cache"):
            run(python, "-I", "-m", "syclops", "selfcheck", "--device", "cpu", **place)
        run(python, "-I", ROOT / "examples" / "wrapping.py", **place)
        run(python, "-I", ROOT / "tests" / "dropped_kernels.py", **place)
    runtime = installed(python)["intel-opencl-rt"]
    print(f"{name}: passed on {run(python, '--version').strip()}, runtime {runtime}", flush=True)


def main(names):
    if unknown := set(names) - set(ENVIRONMENTS):
        sys.exit(f"unknown: {', '.join(unknown)}; choose from {', '.join(ENVIRONMENTS)}")
    # setuptools would put into the wheel what an earlier build left here.
    shutil.rmtree(ROOT / "build" / "lib", ignore_errors=True)
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        [wheel] = Path(folder).glob("*.whl")
        for name in names or ENVIRONMENTS:
            check(name, wheel)


if __name__ == "__main__":
    main(sys.argv[1:])
