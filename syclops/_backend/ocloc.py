"""OpenCL C to SPIR-V, which is what Level Zero loads, by the compiler of Intel's GPU driver."""

import array
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from syclops._backend.runtime import DeviceError
from syclops._backend.source import Source

# No card is named, so every card gets the module that the tests run on the CPU. ocloc then
# assumes none of these extensions. A program mentions `double` only if its device has it.
EXTENSIONS = "-cl-ext=+cl_khr_fp64,+cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics"

# From the SPIR-V specification, "Physical Layout of a SPIR-V Module and Instruction".
_HEADER_WORDS, _VERSION_WORD, _VERSION_1_4 = 5, 1, 0x00010400
_OP_ENTRY_POINT, _OP_FUNCTION, _OP_VARIABLE = 15, 54, 59


def spirv(source: Source, options: str) -> bytes:
    compiler = shutil.which("ocloc")
    if compiler is None:
        raise DeviceError(
            "a Level Zero device needs Intel's compiler ocloc, which is not on PATH. Install the "
            "system package intel-ocloc, or intel-opencl-icd where there is none of that name, "
            "as on Debian 12"
        )
    with tempfile.TemporaryDirectory(prefix="syclops-") as folder:
        program, module = Path(folder, "program.cl"), Path(folder, "program.spv")
        program.write_text(source.text(), encoding="utf-8")
        command = [os.path.abspath(compiler), "compile", "-spv_only", "-file", str(program)]
        command += ["-out_dir", folder, "-output", "program", "-output_no_suffix"]
        command += ["-options", options, "-internal_options", EXTENSIONS]
        # With a `cwd`, or closing descriptors, Python would fork. That copies the page tables of
        # a process that may hold a whole model, and GPU drivers do not support it.
        done = subprocess.run(
            command, close_fds=False, capture_output=True, text=True, errors="replace", check=False
        )
        if done.returncode != 0 or not module.exists():
            log = done.stdout + done.stderr
            raise DeviceError(f"{compiler} did not compile {source.title}:\n{log}")
        return _with_every_variable_listed(module.read_bytes(), source.kernel)


def _with_every_variable_listed(module: bytes, kernel: str) -> bytes:
    """From SPIR-V 1.4 on, an entry point must list each global variable that it uses.

    ocloc leaves out some constants, which makes its module invalid. Listing too many is allowed.
    """
    words = array.array("I", module)
    if words[_VERSION_WORD] < _VERSION_1_4:
        return module
    variables, at = [], _HEADER_WORDS
    # An instruction's first word has its length in the upper half, and its opcode in the lower.
    while (opcode := words[at] & 0xFFFF) != _OP_FUNCTION:
        length = words[at] >> 16
        if opcode == _OP_ENTRY_POINT:
            entry_point = slice(at, at + length)
        elif opcode == _OP_VARIABLE:
            variables.append(words[at + 2])
        at += length
    # The list follows the execution model, the function, and its name, which ends in a NUL.
    name_words = len(kernel) // 4 + 1
    operands = [*words[entry_point][1 : 3 + name_words], *variables]
    first_word = (1 + len(operands)) << 16 | _OP_ENTRY_POINT
    words[entry_point] = array.array("I", [first_word, *operands])
    return words.tobytes()
