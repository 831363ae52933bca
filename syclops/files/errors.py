"""The errors that a file can cause, kept apart from those of our own code.

A reader raises BadFile for what it finds wrong. Anything else that it raises is a fault of ours,
and comes out as it is: a user who is told that a sound file is damaged would ignore it.
"""

import contextlib
import traceback
from collections.abc import Iterator

_LONGEST_CAUSE = 300


class BadFile(ValueError):
    """What is wrong with a file. `reading` adds its name."""


class NotTensors(BadFile):
    """The file is sound, for all we know, but is not one that we can read."""


class FileError(ValueError):
    """A file cannot be read. The message names it and the cause."""

    __module__ = "syclops.files"


@contextlib.contextmanager
def reading(label: object) -> Iterator[None]:
    """Makes a FileError of what the file or the system is to blame for."""
    try:
        yield
    except BadFile as error:
        raise FileError(f"{label}: {error}") from error
    except OSError as error:
        raise FileError(f"{label}: {error.strerror or error}") from error
    except MemoryError as error:
        raise FileError(f"{label}: there is not enough memory to read it") from error


@contextlib.contextmanager
def library_errors(cause: str = "") -> Iterator[None]:
    """Wraps a call of another's parser, which may raise nearly anything on a damaged file.

    The `cause` takes the place of the parser's own words.
    """
    try:
        yield
    except (BadFile, FileError, MemoryError, OSError):
        raise
    except RecursionError:
        raise BadFile("it nests too deeply") from None
    except Exception as error:
        if _was_raised_in_our_code(error):  # beside the call, or in a callback
            raise
        raise BadFile(cause or first_line(error)) from error


def first_line(error: Exception) -> str:
    line, _, _ = str(error).strip().partition("\n")
    return line[:_LONGEST_CAUSE] or type(error).__name__


def _was_raised_in_our_code(error: Exception) -> bool:
    *_, (innermost_frame, _) = traceback.walk_tb(error.__traceback__)
    return str(innermost_frame.f_globals.get("__name__")).startswith("syclops.")
