"""The files of an OpenCL C program, and the single text that a compiler is given."""

import dataclasses
import functools
import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

INCLUDE = re.compile(r'^#include "(.+)"$', re.MULTILINE)
_INCLUDE_GUARD = re.compile(r"^#ifndef (\w+_(?:CL|H))\n#define \1$", re.MULTILINE)

# These are pragmas because drivers refuse options that OpenCL does not list. The first makes a
# misspelt name in an #if an error, where C would take it for 0.
_OUR_DIAGNOSTICS = """\
#pragma clang diagnostic push
#pragma clang diagnostic error "-Wundef"
#pragma clang diagnostic ignored "-Wunknown-warning-option"
#pragma clang diagnostic ignored "-Wbitwise-conditional-parentheses"
#pragma clang diagnostic ignored "-Wconstant-logical-operand"
#pragma clang diagnostic ignored "-Wshift-op-parentheses"
#pragma clang diagnostic ignored "-Wundefined-internal"
#pragma clang diagnostic ignored "-Wpsabi"
#pragma clang diagnostic ignored "-Wpass-failed"
"""
# PoCL goes on to read its own headers under whichever diagnostics were set last.
_END_OF_OURS = "#pragma clang diagnostic pop\n"


@dataclasses.dataclass(frozen=True)
class Source:
    """A program with one kernel."""

    kernel: str  # the kernel's name
    main: str  # the file that has the kernel
    title: str  # what errors call the program
    files: Mapping[str, str]  # the text of every file, by the name under which it is included
    buffers: tuple[str, ...] = ()  # the kernel's pointer arguments

    def text(self) -> str:
        """The program with its includes pasted in. Errors still name the true file and line.

        Drivers cache a build by its text and options. With an include folder they would either
        miss a change to an included file, or never find their earlier build.
        """
        return _OUR_DIAGNOSTICS + "".join(self._pasted(self.main, set())) + _END_OF_OURS

    def _pasted(self, name: str, guarded_and_pasted: set[str]) -> Iterator[str]:
        """Conditions are not evaluated here, so no #include may stand under an #if."""
        if name in guarded_and_pasted:
            return
        content = self.files[name]
        if _INCLUDE_GUARD.search(content):
            guarded_and_pasted.add(name)
        yield f'#line 1 "{name}"\n'
        start = 0
        for include in INCLUDE.finditer(content):
            yield content[start : include.start()]
            yield from self._pasted(include[1], guarded_and_pasted)
            start = include.end()
            line = content.count("\n", 0, start) + 1
            yield f'#line {line} "{name}"\n'
        yield content[start:] + "\n"

    @functools.cached_property
    def digest(self) -> str:
        # No program has a NUL, so two programs never join into the same text.
        parts = [self.main, *self.files.keys(), *self.files.values()]
        return hashlib.sha256("\0".join(parts).encode()).hexdigest()

    def dump_if_asked(self) -> None:
        dumps = os.environ.get("SYCLOPS_DUMP_KERNELS")
        if not dumps:
            return
        folder = Path(dumps, f"{self.kernel}-{Path(self.title).stem}-{self.digest[:8]}")
        try:
            for name, content in self.files.items():
                path = folder / name.lstrip("/")
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content, encoding="utf-8")
        except OSError as error:
            reason = (
                f"SYCLOPS_DUMP_KERNELS must name a folder that can be written: {error.strerror}"
            )
            raise OSError(error.errno, reason, dumps) from None
