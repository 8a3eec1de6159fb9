"""Changing settings in a policy's TOML. The other settings and the comments stay as they were written."""

from collections.abc import Mapping
from typing import Any

import tomlkit


def with_settings(text: str, settings: Mapping[str, object]) -> str:
    """`text` with these settings, each named by its dotted key. None removes one, which brings back its default."""
    document = tomlkit.parse(text.removeprefix("\ufeff"))
    for key, value in settings.items():
        *tables, name = key.split(".")
        table: Any = document
        for part in tables:
            if part not in table:
                table[part] = tomlkit.table() if table is document else tomlkit.inline_table()
            table = table[part]
        if value is None:
            table.pop(name, None)
        else:
            table[name] = value
    return tomlkit.dumps(document)
