"""Writing a user's text to CSV so that a spreadsheet shows it as text and never runs it."""

import re

# A cell begins at the start of the text. Where a spreadsheet splits on semicolons or tabs, one can begin inside it too.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA_AHEAD = r"""(?=['\s"]*[=+@\-\uff1d\uff0b\uff20\uff0d])"""  # = + @ -, and their full-width forms
_UNESCAPED = re.compile(_CELL_START + _FORMULA_AHEAD)
_ESCAPED = re.compile(_CELL_START + "'" + _FORMULA_AHEAD)


def escape_formula(text: str) -> str:
    """Put an apostrophe before anything that a spreadsheet would run as a formula.

    >>> escape_formula("=1+1")
    "'=1+1"
    """
    return _UNESCAPED.sub("'", text)


def unescape_formula(text: str) -> str:
    """Undo `escape_formula`."""
    return _ESCAPED.sub("", text)
