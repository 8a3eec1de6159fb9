"""Recognising a format from its files. A reader is imported when it is needed: some bring image libraries."""

import re
from dataclasses import replace
from os import PathLike
from pathlib import Path

from parcelscope.datasets.dataset import Dataset, Sample
from parcelscope.datasets.files import (
    PHOTO_SUFFIXES,
    DatasetError,
    read_text,
    split_named,
    walk,
    with_name,
    with_suffix,
)
from parcelscope.datasets.formats.coco import read_coco
from parcelscope.datasets.formats.coco_results import read_results
from parcelscope.datasets.photos import PhotoFolder
from parcelscope.datasets.splitting.groups import groups_from_csv
from parcelscope.datasets.tables import GROUPS_FILE

FORMATS = "COCO, YOLO, Pascal VOC, LabelMe, PNG label maps, parcelscope's records or folders named by condition"
_SIGNATURES = {"coco": "categories|images|annotations", "records": "photos", "labelme": "shapes"}  # keys of lists


def read_dataset(source: str | PathLike[str], like: Dataset | None = None, crowds_as_objects: bool = False) -> Dataset:
    """Read a file or a folder in any supported format, or raise `DatasetError` with the file, place and cause.

    To read predictions, pass their reference as `like`: it lends the sizes and names that they leave out.
    """
    path = Path(source)
    if path.is_dir():
        return _read_folder(path, walk(path), like, crowds_as_objects)
    if path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        return _read_folder(path.parent, walk(path.parent), like, crowds_as_objects, listing=path)
    text = _read_document(path)
    if re.match(r"\s*\[", text):
        if like is None:
            cause = "is a list, such as COCO results or Label Studio's tasks, not a data set; the reference comes first"
            raise DatasetError(path, cause)
        return read_results(path, text, like)
    if not re.match(r"\s*\{", text) and path.suffix.lower() not in (".xml", ".json"):
        raise DatasetError(path, f"is not a data set. Give a file or the folder of {FORMATS}")
    if path.suffix.lower() == ".xml" or _kind(text) in ("records", "labelme"):
        photos = with_suffix(sorted(path.parent.glob("*")), *PHOTO_SUFFIXES)
        return replace(_recognise(path.parent, [path, *photos], like, crowds_as_objects), source=path)
    groups = with_name(path.parent.glob("*"), GROUPS_FILE) if like is None else []
    return groups_from_csv(read_coco(path, text, crowds_as_objects), groups)


def _read_document(path: Path) -> str:
    text = read_text(path)
    if not text or text.isspace():
        raise DatasetError(path, "is empty")
    return text


def _kind(text: str) -> str | None:
    return next((kind for kind, keys in _SIGNATURES.items() if re.search(rf'"({keys})"\s*:\s*\[', text)), None)


def _read_folder(
    root: Path, files: list[Path], like: Dataset | None, crowds_as_objects: bool, listing: Path | None = None
) -> Dataset:
    from parcelscope.datasets.formats.yolo import read_yolo

    dataset = read_yolo(root, files, like, listing) if listing else _recognise(root, files, like, crowds_as_objects)
    return groups_from_csv(dataset, with_name(files, GROUPS_FILE) if like is None else [])


def _recognise(root: Path, files: list[Path], like: Dataset | None, crowds_as_objects: bool) -> Dataset:
    from parcelscope.datasets.formats import label_maps, labelme, records, voc, yolo

    documents = {path: _kind(_read_document(path)) for path in with_suffix(files, ".json", ".jsonl", ".ndjson")}
    of_kind = {kind: [path for path in documents if documents[path] == kind] for kind in _SIGNATURES}
    if of_kind["records"] and like:  # results that were left in a folder of labels must not become the reference
        return records.read_records(root, of_kind["records"])
    if of_kind["labelme"]:  # a damaged file beside these is read too, so that it is refused rather than dropped
        stems = {path.stem for path in with_suffix(files, *PHOTO_SUFFIXES)}
        labels = [path for path, kind in documents.items() if kind == "labelme" or path.stem in stems]
        return labelme.read_labelme(root, files, labels)
    if coco := [path for path in of_kind["coco"] if path.name != "notes.json"]:  # Label Studio's, in a YOLO export
        top = [path for path in coco if path.parent == root] or coco
        return _merged(root, [read_coco(path, read_text(path), crowds_as_objects) for path in top])
    if with_suffix(files, ".xml"):
        return voc.read_voc(root, files)
    texts, listing = yolo.label_files(files), yolo.class_list(files)
    if not any("ImageSets" not in path.parts for path in texts) and (maps := label_maps.find_maps(root, files)):
        return label_maps.read_label_maps(root, files, maps, like)
    if texts or listing or (like and not files):  # a detector that found nothing leaves an empty folder
        return yolo.read_yolo(root, files, like, listing)
    return records.read_records(root, of_kind["records"]) if of_kind["records"] else _conditions(root, files)


def _merged(root: Path, parts: list[Dataset]) -> Dataset:
    """A COCO file for each split, as one data set."""
    if len(parts) == 1:
        return parts[0]
    splits = [next((image.split for image in part.images), part.source.name) for part in parts]
    if None in splits or len(set(splits)) < len(splits):
        raise DatasetError(root, f"holds several COCO files, such as {parts[0].source} and {parts[1].source}; give one")
    samples = (
        Sample(replace(image, name=f"{image.split}/{image.name}"), instances)
        for part in parts
        for image, instances in part
    )
    classes, notes = (name for part in parts for name in part.classes), (note for part in parts for note in part.notes)
    merged = Dataset.of(root, "COCO", samples, classes, notes)
    return replace(merged, class_ids=parts[0].class_ids, policy=parts[0].policy)


def _conditions(root: Path, files: list[Path]) -> Dataset:
    """Photos with no objects, each with the name of its folder as the attribute `condition`."""
    folder, samples = PhotoFolder(root, files), []
    conditions = {
        path: next((part for part in path.relative_to(root).parent.parts if _is_condition(part)), None)
        for path in folder.paths
    }
    if not any(conditions.values()):
        raise DatasetError(root, f"holds no labels. Expected {FORMATS}")
    for path, condition in conditions.items():
        if condition is None:
            raise DatasetError(path, "lies outside the folders that name a condition")
        samples.append(Sample(replace(folder.info(path), attributes={"condition": condition})))
    others = [path for path in files if path not in conditions and path.name.lower() != GROUPS_FILE]
    return Dataset.of(root, "folders", samples, notes=[f"{path}: skipped, since it is no photo" for path in others])


def _is_condition(folder: str) -> bool:
    return folder != "images" and not split_named(folder)
