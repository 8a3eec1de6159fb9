"""Optional pictures that make renders look real."""

import hashlib
import tomllib
from dataclasses import astuple, dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from .noise import Array, fractions

SUFFIXES = {".jpg", ".jpeg", ".png", ".hdr"}
TRASHNET = range(1, 404)  # the numbers of that collection's cardboard photos
SORTED = tomllib.loads(Path(__file__).with_name("sorted.toml").read_text(encoding="utf-8"))


@dataclass(frozen=True)
class Assets:
    light: tuple[Path, ...] = ()
    textures: tuple[Path, ...] = ()
    board: tuple[Path, ...] = ()  # flat and sound
    scenes: tuple[Path, ...] = ()

    @classmethod
    def find(cls, folder: Path | None) -> "Assets":
        """Pictures in the folders named light, textures, cardboard and scenes, at any depth."""
        if folder is None:
            return cls()
        files = sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)
        names = ("light", "textures", "cardboard", "scenes")
        found = {name: tuple(path for path in files if path.parent.name == name) for name in names}
        if not any(found.values()):
            raise ValueError(f"{folder} has no pictures in a folder named {', '.join(names)}")
        not_sound = {f"cardboard{number}.jpg" for number in set(TRASHNET) - set(SORTED["sound"])}
        board = tuple(path for path in found.pop("cardboard") if path.name not in not_sound)
        return cls(board=board, **found)

    @property
    def fingerprint(self) -> str:
        names = [[path.name for path in paths] for paths in astuple(self)]
        return hashlib.sha256(repr(names).encode()).hexdigest()[:12]


@lru_cache(maxsize=512)
def picture(path: Path) -> Array:
    """RGB: 8-bit for a photo, linear float for a light map."""
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH)
    if pixels is None:
        raise ValueError(f"{path} is not a picture")
    return pixels


def pick(rng: Generator, paths: tuple[Path, ...]) -> Array:
    return picture(paths[rng.integers(len(paths))])


def cutting(rng: Generator, paths: tuple[Path, ...], shape: tuple[int, ...], least: float = 0.4) -> Array:
    """A random part of one of the photos, stretched to a shape, from 0 to 1."""
    photo = pick(rng, paths)
    height, width = (np.array(photo.shape[:2]) * rng.uniform(least, 1, 2)).astype(int)
    top, left = rng.integers(photo.shape[0] - height + 1), rng.integers(photo.shape[1] - width + 1)
    part = photo[top : top + height, left : left + width]
    return fractions(cv2.resize(part, (shape[1], shape[0]), interpolation=cv2.INTER_LINEAR))
