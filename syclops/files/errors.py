"""The errors that a file can cause."""

import contextlib
from collections.abc import Iterator


class FileError(ValueError):
    """A file cannot be read. The message names it and the cause."""

    __module__ = "syclops.files"


class NotTensors(ValueError):
    """The file is sound, for all we know, but is not one that we can read."""


@contextlib.contextmanager
def reading(source: object) -> Iterator[None]:
    """Parsers of damaged files raise nearly anything. All of it becomes a FileError."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{source}: {error.strerror or error}") from error
    except RecursionError:
        raise FileError(f"{source}: it nests too deeply") from None
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        raise FileError(f"{source}: {cause}") from error
