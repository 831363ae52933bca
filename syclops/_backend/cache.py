"""The disk cache of compiled modules. It is disposable: any trouble with it is a miss."""

import contextlib
import hashlib
import os
import uuid
from pathlib import Path

import platformdirs


def _path(key: bytes) -> Path:
    folder = os.environ.get("SYCLOPS_CACHE_DIR") or platformdirs.user_cache_dir("syclops")
    return Path(os.path.expanduser(folder), f"{hashlib.sha256(key).hexdigest()}.kernel")


def _seal(key: bytes, module: bytes) -> bytes:
    # A damaged module can crash the driver, and one under the wrong name computes something else.
    return hashlib.sha256(key + module).digest()


def load(key: bytes) -> bytes | None:
    try:
        content = _path(key).read_bytes()
    except OSError:
        return None
    seal, module = content[:32], content[32:]
    return module if seal == _seal(key, module) else None


def store(key: bytes, module: bytes) -> None:
    path = _path(key)
    draft = path.with_name(f"{uuid.uuid4().hex}.draft")
    with contextlib.suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            draft.write_bytes(_seal(key, module) + module)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
