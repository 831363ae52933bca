"""JSON, with a limit on its size and no key twice."""

import json

from syclops.files.errors import BadFile, library_errors
from syclops.files.io.sources import ByteSource, start_of

MAX_JSON_BYTES = 4 << 30


def read_json(content: ByteSource) -> object:
    if content.size > MAX_JSON_BYTES:
        raise BadFile(f"JSON may have at most {MAX_JSON_BYTES >> 30} GiB")
    text = start_of(content, content.size)
    with library_errors():
        try:
            return json.loads(text, object_pairs_hook=_with_unique_keys)
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise BadFile(f"it is truncated, or not JSON ({error})") from None


def _with_unique_keys(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields: dict[str, object] = {}
    for key, value in pairs:
        if key in fields:
            raise BadFile(f"it has the key {key!r} twice")
        fields[key] = value
    return fields
