"""Makes a PDF from a Typst template, with the machine's fonts.

The output is PDF/A, which forbids a missing glyph. So a character with no font is an error that can be handled here,
and never an empty box on the page.
"""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from parcelscope.report.wording import INVISIBLE

SHARED_FILES = ("style.typ", "palette.css")  # any template may import the first, which reads the second


def typeset(template: bytes, content: Mapping[str, Any], pictures: Mapping[str, bytes]) -> bytes:
    """The PDF that `template` makes of `content` and of `pictures`, which are given by file name.

    `content` reaches the template as content.json, so no text in it is ever read as markup.
    A character that cannot be drawn is written as its code point, and `content.spelt_out` tells the template to say so.
    """
    content = json.loads(json.dumps(content))  # tuples become lists, so that only a change of text makes a difference
    plain = _spelt_out(content, lambda letter: not INVISIBLE.match(letter))

    def attempt(shown: Any) -> bytes:
        return _compile(template, {**shown, "spelt_out": shown != content}, pictures)

    with suppress(typst.TypstError):
        return attempt(plain)
    with suppress(typst.TypstError):
        return attempt(_spelt_out(plain, _drawable))
    # Letters that each have a font can still form a cluster that has none, as a skin tone on a full stop does.
    return attempt(_spelt_out(plain, str.isascii))


def _compile(template: bytes, content: Any, pictures: Mapping[str, bytes]) -> bytes:
    shared = {name: files(__package__).joinpath("templates", name).read_bytes() for name in SHARED_FILES}
    inputs = {"main.typ": template, "content.json": json.dumps(content).encode(), **shared, **pictures}
    with TemporaryDirectory() as folder:  # Typst takes pictures only as files, and reads nothing outside this folder
        for name, data in inputs.items():
            Path(folder, name).write_bytes(data)
        return typst.compile(Path(folder, "main.typ"), font_paths=_fonts(), pdf_standards="a-2b")


def _spelt_out(value: Any, kept: Callable[[str], bool]) -> Any:
    match value:
        case str():
            return "".join(letter if kept(letter) else f"[U+{ord(letter):04X}]" for letter in value)
        case dict():
            return {key: _spelt_out(item, kept) for key, item in value.items()}
        case list():
            return [_spelt_out(item, kept) for item in value]
    return value


@lru_cache(maxsize=4096)
def _drawable(letter: str) -> bool:
    if letter.isascii():
        return True
    try:
        _compile(b'#json("content.json")', letter, {})
    except typst.TypstError:
        return False
    return True


@cache
def _fonts() -> typst.Fonts:
    """The machine's fonts and those built into Typst. Listing them is slow, so it is done once."""
    return typst.Fonts()
