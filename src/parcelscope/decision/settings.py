"""Reading a settings file, with errors that name the file, the key and the cause."""

import difflib
import reprlib
from collections.abc import Callable
from json import JSONDecodeError
from pathlib import Path
from tomllib import TOMLDecodeError
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from parcelscope import disk

Settings = TypeVar("Settings", bound=BaseModel)

MAX_POLICY_BYTES = 100_000
MAX_BYTES = 100_000_000  # of the other files, which list the hash of every photo
FAULTS_SHOWN = 5


class SettingsError(ValueError):
    """A policy or calibration that cannot be used. The message is ready for a user."""


def read_settings(path: Path, kind: type[Settings], parse: Callable[[str], Any]) -> Settings:
    return parse_settings(read_text(path, MAX_BYTES), str(path), kind, parse)


def read_text(path: Path, limit: int = MAX_POLICY_BYTES) -> str:
    try:
        return disk.read_text(path, limit)
    except disk.FileError as error:
        raise SettingsError(str(error)) from error


def parse_settings(text: str, source: str, kind: type[Settings], parse: Callable[[str], Any]) -> Settings:
    """`source` says where the text came from, in errors."""
    try:
        return kind.model_validate(parse(text))
    except ValidationError as error:
        faults = error.errors()
        shown = 1 if faults[0]["loc"] == ("schema_version",) else FAULTS_SHOWN  # another format has other keys
        raise SettingsError(f"{source}: " + "; ".join(_explain(kind, fault) for fault in faults[:shown])) from error
    except RecursionError as error:
        raise SettingsError(f"{source}: is nested too deeply") from error
    except (TOMLDecodeError, JSONDecodeError) as error:
        syntax = "TOML" if isinstance(error, TOMLDecodeError) else "JSON"
        raise SettingsError(f"{source}: is not valid {syntax}: {error}") from error
    except ValueError as error:
        raise SettingsError(f"{source}: {error}") from error


def _explain(kind: type[BaseModel], fault: ErrorDetails) -> str:
    key = ".".join(part for part in fault["loc"] if isinstance(part, str))[:100]
    message = fault["msg"].removeprefix("Value error, ")
    match fault["type"]:
        case "extra_forbidden":
            close = difflib.get_close_matches(key.lower(), _keys(kind), n=1)
            return f"unknown key '{key}'" + (f" (did you mean '{close[0]}'?)" if close else "")
        case "missing":
            return f"{key} is incomplete" if isinstance(fault["loc"][-1], int) else f"{key} is missing"
        case "value_error":
            return f"{key}: {message}" if key else message
        case "tuple_type":
            message = "It must be a list, in square brackets"
        case "model_type" | "dict_type":
            message = "It must be a table of keys and values"
    return f"{key or 'the file'} is {reprlib.repr(fault['input'])}: {message[0].lower()}{message[1:]}"


def _keys(kind: type[BaseModel]) -> list[str]:
    keys = list(kind.model_fields)
    for name, field in kind.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            keys += [f"{name}.{key}" for key in _keys(field.annotation)]
    return keys
