"""What a model folder says of its past: the photos it has seen, and whether training made it worse."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from parcelscope.decision.settings import read_settings
from parcelscope.record import SchemaVersion

FILE_NAME = "training.json"


class Lineage(BaseModel, frozen=True):
    """The part of `training.json` that matters after training. `photos` are SHA-256 hashes."""

    schema_version: SchemaVersion = 1
    parent: str | None
    worse_than_parent: bool
    photos: tuple[str, ...]
    groups: tuple[str, ...]

    @classmethod
    def load(cls, folder: Path) -> Self:
        """A model that was never adapted has seen none of a site's photos. A damaged file raises `SettingsError`."""
        if (path := folder / FILE_NAME).exists():
            return read_settings(path, cls, json.loads)
        return cls(parent=None, worse_than_parent=False, photos=(), groups=())
