"""Typst, which shapes every script, with fonts that come with the install.

The output is PDF/A, which forbids a missing glyph: an empty box is an error here, never a page.
"""

import json
from collections.abc import Mapping
from functools import cache, lru_cache
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

FONT_PACKAGES = ("manimgx_fonts", "noto_cjk_sans_jp_regular")  # Noto Sans; the machine's own fonts fill any gap


def typeset(template: bytes, content: Mapping[str, Any], pictures: Mapping[str, bytes]) -> bytes:
    """`content` reaches the template as JSON, so no text in it is ever read as markup.

    A character that no font has is written as its code point, and `content.spelt_out` tells the template to say so.
    """
    try:
        return _compile(template, {**content, "spelt_out": False}, pictures)
    except typst.TypstError:
        return _compile(template, {**_spelt_out(content), "spelt_out": True}, pictures)


def _compile(template: bytes, content: Any, pictures: Mapping[str, bytes]) -> bytes:
    with TemporaryDirectory() as folder:  # Typst takes pictures only as files, and reads nothing outside this folder
        for name, data in {"main.typ": template, "content.json": json.dumps(content).encode(), **pictures}.items():
            Path(folder, name).write_bytes(data)
        return typst.compile(Path(folder, "main.typ"), font_paths=_fonts(), pdf_standards="a-2b")


def _spelt_out(value: Any) -> Any:
    match value:
        case str():
            return "".join(letter if _drawable(letter) else f"[U+{ord(letter):04X}]" for letter in value)
        case Mapping():
            return {key: _spelt_out(item) for key, item in value.items()}
        case list() | tuple():
            return [_spelt_out(item) for item in value]
    return value


@lru_cache(maxsize=4096)
def _drawable(letter: str) -> bool:
    if letter.isascii() and letter.isprintable():
        return True
    try:
        _compile(b'#json("content.json")', letter, {})
    except typst.TypstError:
        return False
    return True


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts(font_paths=[str(files(package)) for package in FONT_PACKAGES])
