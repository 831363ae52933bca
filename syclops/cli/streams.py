"""Standard streams that never raise, so that the exit status stays ours to choose."""

import errno
import io
import sys
from typing import Any


class _Forgiving(io.FileIO):
    failure: OSError | None = None

    def write(self, content: Any) -> int:
        try:
            return super().write(content)
        except OSError as error:
            self.failure = self.failure or error
            return len(content)


def make_forgiving() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if stream is not None and stream is getattr(sys, f"__{name}__"):
            raw = _Forgiving(stream.fileno(), "w", closefd=False)
            text = io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, "backslashreplace")
            setattr(sys, name, text)
        elif stream is None:  # its descriptor is closed
            setattr(sys, name, io.StringIO())


def lost_output() -> OSError | None:
    """Why the output was not written. A reader that has left, as `head` does, lost nothing."""
    sys.stdout.flush()
    sys.stderr.flush()
    raw = getattr(getattr(sys.stdout, "buffer", None), "raw", None)
    failure: OSError | None = getattr(raw, "failure", None)
    return None if failure is None or failure.errno == errno.EPIPE else failure
