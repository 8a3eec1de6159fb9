"""Telling when two pieces of typed text are the same word."""

import unicodedata


def folded(text: str) -> str:
    """What spellings share that differ by a capital, a Mac's accents, full-width letters or any kind of space."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())
