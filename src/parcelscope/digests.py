"""SHA-256 digests of content, as hexadecimal text."""

import hashlib
from pathlib import Path


def digest(content: str | bytes) -> str:
    """The SHA-256 of bytes, or of text as UTF-8."""
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()


def short_digest(content: str | bytes) -> str:
    """A version id that changes whenever the content does, so nobody has to remember to raise it.

    >>> short_digest("abc")
    'ba7816bf8f01'
    """
    return digest(content)[:12]


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, which is read in pieces. Raises `OSError`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
