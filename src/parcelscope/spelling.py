"""Telling when two pieces of typed text are the same word."""

import unicodedata


def folded(text: str) -> str:
    """`text` in a form for comparing: case, the encoding of accents, letter width and spacing no longer matter.

    >>> folded(" Wet  Patch") == folded("wet patch")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
