"""Reading a settings file, with errors that name the file, the key and the cause."""

import difflib
import hashlib
from collections.abc import Callable
from json import JSONDecodeError
from pathlib import Path
from tomllib import TOMLDecodeError
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

Settings = TypeVar("Settings", bound=BaseModel)


class SettingsError(ValueError):
    """A policy or calibration that cannot be used. The message is ready for a user."""


def read_settings(path: Path, kind: type[Settings], parse: Callable[[str], Any]) -> Settings:
    return parse_settings(read_text(path), str(path), kind, parse)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise SettingsError(f"{path}: cannot be opened ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise SettingsError(f"{path}: is not UTF-8 text; save it again with the encoding UTF-8") from error


def parse_settings(text: str, source: str, kind: type[Settings], parse: Callable[[str], Any]) -> Settings:
    """`source` says where the text came from, in errors."""
    try:
        return kind.model_validate(parse(text))
    except ValidationError as error:
        raise SettingsError(f"{source}: " + "; ".join(_explain(kind, fault) for fault in error.errors())) from error
    except (TOMLDecodeError, JSONDecodeError) as error:
        syntax = "TOML" if isinstance(error, TOMLDecodeError) else "JSON"
        raise SettingsError(f"{source}: is not valid {syntax}: {error}") from error
    except ValueError as error:
        raise SettingsError(f"{source}: {error}") from error


def digest(text: str) -> str:
    """A short version number that follows from content, so that nobody has to remember to raise it."""
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def _explain(kind: type[BaseModel], fault: ErrorDetails) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))
    message = fault["msg"].removeprefix("Value error, ")
    match fault["type"]:
        case "extra_forbidden":
            close = difflib.get_close_matches(key.lower(), _keys(kind), n=1)
            return f"unknown key '{key}'" + (f" (did you mean '{close[0]}'?)" if close else "")
        case "missing":
            return f"{key} is incomplete" if isinstance(fault["loc"][-1], int) else f"{key} is missing"
        case "value_error":
            return f"{key}: {message}" if key else message
    return f"{key or 'the file'} is {fault['input']!r}: {message[0].lower()}{message[1:]}"


def _keys(kind: type[BaseModel]) -> list[str]:
    keys = list(kind.model_fields)
    for name, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            keys += [f"{name}.{key}" for key in _keys(field.annotation)]
    return keys
