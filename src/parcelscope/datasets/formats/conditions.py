"""Labels for whole photos, with no objects. Each photo gets the attribute `condition`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from parcelscope.datasets.dataset import Dataset, Sample
from parcelscope.datasets.files import DatasetError, blaming, split_named, with_name, with_suffix
from parcelscope.datasets.names import NameIndex
from parcelscope.datasets.photos import PhotoFolder
from parcelscope.datasets.tables import GROUPS_FILE, read_table
from parcelscope.datasets.vocabulary import SEVERITIES, our_name
from parcelscope.evidence import DAMAGE_KINDS
from parcelscope.spelling import folded

_FILE_COLUMN = "filename"
_UNLABELLED = "unlabeled"  # Roboflow's column for photos that have no class


def class_tables(files: list[Path]) -> list[Path]:
    """Return Roboflow's multi-label tables. Its legends for label maps have the same name, but other columns."""
    return [path for path in with_name(files, "_classes.csv") if read_table(path, _FILE_COLUMN) is not None]


def read_class_tables(root: Path, files: list[Path], tables: list[Path]) -> Dataset:
    """Read tables with a row for each photo and a column of 0 or 1 for each class. The photos lie beside each table."""
    folder = PhotoFolder(root, files)
    samples: dict[Path, Sample] = {}
    notes = []
    for table in tables:
        photos = [path for path in folder.paths if path.is_relative_to(table.parent)]
        index = NameIndex(path.relative_to(table.parent).as_posix() for path in photos)
        for row in read_table(table, _FILE_COLUMN) or []:
            if not (name := row.pop(_FILE_COLUMN)):
                continue
            with blaming(table, name):
                attributes = _attributes(_ticked(row))
                if (number := index.find(name)) is None:
                    notes.append(f"{table}: skipped {name}, since no photo has that name")
                    continue
                sample = Sample(replace(folder.info(photos[number]), attributes=attributes))
                if samples.setdefault(photos[number], sample) != sample:
                    raise ValueError("is listed twice, with different classes")
    if not samples:
        raise DatasetError(tables[0], "names no photo that lies beside it")
    if unlisted := len(folder.paths) - len(samples):
        notes.append(f"{root}: photos left out, since no table lists them: {unlisted}")
    return Dataset.of(root, "class table", samples.values(), notes=notes)


def read_condition_folders(root: Path, files: list[Path]) -> Dataset | None:
    """Read photos that are sorted into folders such as severe/ and intact/. Return None if there are none."""
    folder = PhotoFolder(root, files)
    conditions = {path: _condition_folder(path.relative_to(root)) for path in folder.paths}
    names = {name for name in conditions.values() if name}
    # A single folder, such as photos/, beside a table or a JSON file is an export in some other format.
    is_other_format = len(names) == 1 and unread_labels(files) and our_name(min(names), {}) not in SEVERITIES
    if not names or is_other_format:
        return None
    samples = []
    for path, condition in conditions.items():
        if condition is None:
            raise DatasetError(path, "lies outside the folders that name a condition")
        samples.append(Sample(replace(folder.info(path), attributes={"condition": condition})))
    others = [path for path in files if path not in conditions and path.name.lower() != GROUPS_FILE]
    return Dataset.of(root, "folders", samples, notes=[f"{path}: skipped, since it is no photo" for path in others])


def unread_labels(files: list[Path]) -> list[Path]:
    """Return the files that may hold labels in a format that no reader knows."""
    tables = with_suffix(files, ".csv", ".json", ".jsonl", ".ndjson", ".tfrecord")
    found = tables + with_name(files, "_annotations.txt", "gt.txt")  # Roboflow's Keras format, and MOT
    return [path for path in found if path.name.lower() != GROUPS_FILE]


def _condition_folder(path: Path) -> str | None:
    return next((part for part in path.parent.parts if part != "images" and not split_named(part)), None)


def _ticked(row: dict[str, str]) -> list[str]:
    """Return the classes whose cell is 1."""
    for name, cell in row.items():
        if cell not in ("0", "1"):
            raise ValueError(f"the column '{name}' must hold 0 or 1, not {cell!r}")
    return [name for name, cell in row.items() if cell == "1" and folded(name) != _UNLABELLED]


def _attributes(classes: Sequence[str]) -> dict[str, str]:
    """Make one condition of a photo's classes. Kinds of damage that stand beside a severity become `kinds`.

    Any other mix of classes is joined by " + ", so that the user must say with --map what it means.
    """
    severities = [name for name in classes if our_name(name, {}) in SEVERITIES]
    kinds = [folded(name) for name in classes if folded(name) in DAMAGE_KINDS]
    worst = max(severities, key=lambda name: SEVERITIES.index(our_name(name, {})), default="")
    unknown_classes = len(classes) - len(severities) - len(kinds)
    match our_name(worst, {}):
        case "severe":
            settled = True
        case "minor":
            settled = not unknown_classes
        case _:
            settled = False
    if settled:
        return {"condition": worst, "kinds": " ".join(kinds)} if kinds else {"condition": worst}
    return {"condition": " + ".join(classes)} if classes else {}
