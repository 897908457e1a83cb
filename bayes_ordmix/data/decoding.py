"""Which encoding a file's text has."""

import codecs

from charset_normalizer import from_bytes

from ..errors import InputError


def checked_encoding(encoding: str) -> str:
    try:
        "".encode(codecs.lookup(encoding).name)
    except (LookupError, TypeError) as error:
        raise InputError(
            f"encoding={encoding!r} is unknown. Use a name such as 'cp1251' or 'gbk'."
        ) from error
    return encoding


def encoding_of(content: bytes) -> str:
    """UTF-8 or UTF-16 if the bytes are valid as such, and otherwise Windows-1252."""
    # No threshold: by the library's measure, a table of digits with one accent is too messy to be text.
    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=float("inf"))
    return max((match.encoding for match in matches), default="utf_8")
