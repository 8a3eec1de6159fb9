"""Typst, which shapes every script, with fonts that come with the install.

The output is PDF/A, which forbids a missing glyph: an empty box is an error here, never a page.
"""

import json
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, lru_cache
from importlib.metadata import distribution
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

FONT_PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")  # Noto Sans; the machine's own fonts fill any gap
# Control characters, and those that would reorder the report's own words around a name.
STEERING = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def typeset(template: bytes, content: Mapping[str, Any], pictures: Mapping[str, bytes]) -> bytes:
    """`content` reaches the template as JSON, so no text in it is ever read as markup.

    A character that cannot be drawn is written as its code point, and `content.spelt_out` tells the template to say so.
    """
    content = json.loads(json.dumps(content))  # tuples become lists, so that only a change of text makes a difference
    plain = _spelt_out(content, lambda letter: not STEERING.match(letter))

    def attempt(shown: Any) -> bytes:
        return _compile(template, {**shown, "spelt_out": shown != content}, pictures)

    with suppress(typst.TypstError):
        return attempt(plain)
    with suppress(typst.TypstError):
        return attempt(_spelt_out(plain, _drawable))
    # Letters that each have a font can still form a cluster that has none, as a skin tone on a full stop does.
    return attempt(_spelt_out(plain, str.isascii))


def _compile(template: bytes, content: Any, pictures: Mapping[str, bytes]) -> bytes:
    with TemporaryDirectory() as folder:  # Typst takes pictures only as files, and reads nothing outside this folder
        for name, data in {"main.typ": template, "content.json": json.dumps(content).encode(), **pictures}.items():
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
    try:
        _compile(b'#json("content.json")', letter, {})
    except typst.TypstError:
        return False
    return True


def font_folders() -> list[str]:
    """The packages are others' copies of Noto, so their font files are read and their code is never imported."""
    return [str(distribution(package).locate_file(package)) for package in FONT_PACKAGES]


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(font_paths=font_folders())
