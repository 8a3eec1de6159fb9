"""A model's training history: which photos it was trained on, and whether training made it worse."""

import json
from pathlib import Path
from typing import Self

from pydantic import BaseModel

from parcelscope.decision.settings import read_settings
from parcelscope.record import SchemaVersion

FILE_NAME = "training.json"


class Lineage(BaseModel, frozen=True):
    """The fields of `training.json` that validation needs. `photos` are SHA-256 hashes."""

    schema_version: SchemaVersion = 1
    parent: str | None
    worse_than_parent: bool
    photos: tuple[str, ...]
    groups: tuple[str, ...]

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read a model folder's history, which is empty if it was never adapted. Raise `SettingsError` if damaged."""
        if (path := folder / FILE_NAME).exists():
            return read_settings(path, cls, json.loads)
        return cls(parent=None, worse_than_parent=False, photos=(), groups=())
