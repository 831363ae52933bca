"""If this process is the `syclops` command, Ctrl-C ends it in one line, even during imports."""

import contextlib
import os
import signal
import sys


def _stop(number: int, frame: object) -> None:
    with contextlib.suppress(OSError):
        show_cursor = b"\x1b[?25h\n" if os.isatty(2) else b""  # the progress bar hides it
        os.write(2, show_cursor + b"syclops: interrupted\n")
    os._exit(2)


def _is_the_command() -> bool:
    if sys.argv[:1] == ["-m"]:  # as it stands while Python imports the module's package
        return sys.orig_argv[-len(sys.argv)] in ("syclops", "-msyclops")
    return bool(sys.argv) and os.path.basename(sys.argv[0]) == "syclops"


if _is_the_command() and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
    signal.signal(signal.SIGINT, _stop)
