"""Other libraries in the process, and unusual shells."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

CALL = "print(syclops.abs_diff([3], [250])[0])"
INFER = """
import numpy
x = openvino.opset13.parameter([2], openvino.Type.f32)
model = openvino.compile_model(openvino.Model([openvino.opset13.relu(x)], [x]), "CPU")
print(model(numpy.float32([-1, 2]))[0].sum())
"""


@pytest.mark.parametrize(
    "start", ["import syclops, openvino.opset13", f"import openvino.opset13\n{INFER}import syclops"]
)
def test_openvino_in_either_order(python, start):
    result = python("-c", f"{start}\n{CALL}\n{INFER}\n{CALL}", SYCLOPS_DEVICE="cpu")
    assert (result.stdout.split()[-3:], result.returncode) == (["247", "2.0", "247"], 0), result


@pytest.mark.parametrize("entry", ["libintelocl.so", "/moved/libintelocl.so"])
def test_a_driver_name_that_leads_nowhere(python, entry):
    result = python("-c", f"import syclops; {CALL}", OCL_ICD_FILENAMES=entry, SYCLOPS_DEVICE="cpu")
    assert result.stdout.strip() == "247"


def test_debians_loader(python):
    loader = Path("/usr/lib/x86_64-linux-gnu/libOpenCL.so.1")
    if not loader.exists():
        pytest.skip("the Debian package ocl-icd-libopencl1 is not installed")
    code = f"import syclops; syclops.get_queue('cpu'); {CALL}"
    assert python("-c", code, LD_LIBRARY_PATH=str(loader.parent)).stdout.strip() == "247"
    result = python("-c", code, LD_PRELOAD=str(loader))
    assert result.stdout.strip() == "247" or f"loader {loader.resolve()}" in result.stderr


def test_a_driver_that_does_not_load_is_named(python, tmp_path):
    (tmp_path / "libintelocl.so").write_text("not a library")
    code = "import syclops; syclops.get_queue('cpu')"
    result = python("-c", code, OCL_ICD_FILENAMES=str(tmp_path / "libintelocl.so"))
    assert f"does not load: {tmp_path}" in result.stderr


def test_a_onemkl_that_is_too_new_is_named(python, tmp_path):
    failure = "libmkl_sycl_dft.so.6: undefined symbol: _ZN4sycl3_V1"
    (tmp_path / "dpnp.py").write_text(f"raise ImportError({failure!r})")
    result = python("-m", "syclops", "selfcheck", cwd=tmp_path)
    assert (result.returncode, result.stdout) == (2, "")
    assert "newer than the SYCL runtime. Run: pip install 'onemkl-sycl-blas==20" in result.stderr


@pytest.fixture
def command(tmp_path):
    np.savez(tmp_path / "t.npz", **{"é日本": np.ones(3, np.float32)})
    return [sys.executable, "-m", "syclops", "compare", tmp_path / "t.npz", tmp_path / "t.npz"]


@pytest.mark.parametrize(
    ("redirection", "status"), [("| true", 0), (">&- 2>&-", 0), (">/dev/full 2>&1", 2)]
)
def test_streams_that_take_nothing(command, redirection, status):
    script = f'set -o pipefail; "$@" {redirection}'
    result = subprocess.run(["bash", "-c", script, "-", *command], capture_output=True)
    assert (result.returncode, result.stderr) == (status, b"")


def test_a_name_that_the_terminal_cannot_show(command):
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    result = subprocess.run(command, capture_output=True, env=environment)
    assert (result.returncode, rb"\xe9\u65e5" in result.stdout) == (0, True)


@pytest.mark.usefixtures("ctrl_c_raises")
def test_ctrl_c_during_imports(command):
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        while "numpy" not in Path(f"/proc/{process.pid}/maps").read_text():
            time.sleep(0.001)
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"syclops: interrupted\n", 2)
