"""A work folder is only ever resumed with the settings that started it."""

import json
from collections.abc import Mapping
from pathlib import Path

from parcelscope.disk import require_empty


def claim(folder: Path, settings: Mapping[str, object]) -> None:
    """Make `folder`, or check that it was made with these settings."""
    note, text = folder / "settings.json", json.dumps(settings)
    if note.exists() and (earlier := note.read_text(encoding="utf-8")):
        if earlier != text:
            raise ValueError(f"{folder} holds work done with other settings ({earlier}); choose another folder")
        return
    require_empty(folder, note)
    folder.mkdir(parents=True, exist_ok=True)
    note.write_text(text, encoding="utf-8")
