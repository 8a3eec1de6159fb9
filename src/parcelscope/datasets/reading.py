"""Recognising a format from its files, and handing them to its reader.

Most readers are imported only when they are needed, because they load image libraries that COCO boxes do not need.
"""

import re
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from parcelscope.datasets.dataset import Dataset
from parcelscope.datasets.files import PHOTO_SUFFIXES, DatasetError, read_text, walk, with_name, with_suffix
from parcelscope.datasets.formats.coco import read_coco, read_coco_splits
from parcelscope.datasets.formats.coco_results import read_results
from parcelscope.datasets.splitting.groups import groups_from_csv
from parcelscope.datasets.tables import GROUPS_FILE

FORMATS = "COCO, YOLO, Pascal VOC, LabelMe, PNG label maps, parcelscope's records or folders named by condition"
# Each kind of JSON document is recognised by the key of one of its lists.
_LIST_KEYS = {"coco": "categories|images|annotations", "records": "photos", "labelme": "shapes"}


def read_dataset(
    source: str | PathLike[str],
    like: Dataset | None = None,
    crowds_as_objects: bool = False,
    *,
    first_class_id: int | None = None,
) -> Dataset:
    """Read labels or predictions in any supported format.

    Args:
        source: The folder that a tool exported, or one COCO, YAML, VOC, LabelMe or records file.
        like: When reading predictions, their reference. It supplies the photo sizes and class names that they lack.
        crowds_as_objects: Read COCO annotations with `iscrowd` as ordinary objects.
        first_class_id: Whether COCO results count their classes from 0 or 1. Needed only if both would fit.

    Returns:
        The photos and their objects. Its `notes` say what was skipped or assumed.

    Raises:
        DatasetError: If the files cannot be used. The message names the file, the place in it and the cause.

    Example:
        >>> labels = read_dataset("export/")
        >>> labels.format, len(labels), labels.classes
        ('COCO', 4, ('parcel',))
        >>> len(read_dataset("predictions.json", like=labels).objects)
        2
    """
    path = Path(source)
    reader = _Reader(like, crowds_as_objects, first_class_id)
    if path.is_dir():
        files = walk(path)
        dataset = reader.folder(path, files)
    elif path.suffix.lower() in (".yaml", ".yml") and path.is_file():
        from parcelscope.datasets.formats.yolo import read_yolo

        files = walk(path.parent)
        dataset = read_yolo(path.parent, files, like, path)
    else:
        dataset = reader.file(path)
        files = list(path.parent.glob("*")) if dataset.format == "COCO" else []
    return dataset if like else groups_from_csv(dataset, with_name(files, GROUPS_FILE))


@dataclass(frozen=True)
class _Reader:
    like: Dataset | None
    crowds_as_objects: bool
    first_class_id: int | None

    def file(self, path: Path) -> Dataset:
        text, suffix = _read_document(path), path.suffix.lower()
        kind = _json_kind(text)
        if kind == "results":
            if self.like is None:
                cause = "is a list, such as COCO results or Label Studio's tasks, not a data set"
                raise DatasetError(path, f"{cause}; the reference comes first")
            return read_results(path, text, self.like, self.first_class_id)
        is_json = suffix == ".json" or re.match(r"\s*\{", text)
        if suffix == ".xml" or (is_json and kind in ("records", "labelme")) or path.name.lower() == "_classes.csv":
            photos = with_suffix(sorted(path.parent.glob("*")), *PHOTO_SUFFIXES)
            return replace(self.folder(path.parent, [path, *photos]), source=path)
        if not is_json:
            raise DatasetError(path, f"is not a data set. Give a file or the folder of {FORMATS}")
        return read_coco(path, text, self.crowds_as_objects)

    def folder(self, root: Path, files: list[Path]) -> Dataset:
        """Try the formats in turn, starting with those whose files are the easiest to recognise."""
        from parcelscope.datasets.formats import conditions, label_maps, labelme, records, voc, yolo, yolo_config

        like = self.like
        kinds = {path: _json_kind(_read_document(path)) for path in with_suffix(files, ".json", ".jsonl", ".ndjson")}

        def of_kind(kind: str) -> list[Path]:
            return [path for path in kinds if kinds[path] == kind]

        # Records are predictions. If some were left in a folder of labels, they must not become the reference.
        if like and of_kind("records"):
            return records.read_records(root, of_kind("records"))
        if of_kind("labelme"):
            # Any JSON file that is named like a photo is read too, so that a damaged one is refused and not dropped.
            stems = {path.stem for path in with_suffix(files, *PHOTO_SUFFIXES)}
            labels = [path for path, kind in kinds.items() if kind == "labelme" or path.stem in stems]
            return labelme.read_labelme(root, files, labels, as_predictions=like is not None)
        if coco := [path for path in of_kind("coco") if path.name != "notes.json"]:  # Label Studio's YOLO class list
            return read_coco_splits(root, coco, self.crowds_as_objects)
        if voc.is_voc(files):
            return voc.read_voc(root, files)
        if tables := conditions.class_tables(files):
            return conditions.read_class_tables(root, files, tables)
        if yolo.label_files(files, like):
            return yolo.read_yolo(root, files, like, yolo_config.find_config(files))
        if like and len(of_kind("results")) == 1:  # the folder that Ultralytics' validation writes
            return self.file(of_kind("results")[0])
        if maps := label_maps.find_maps(root, files):
            return label_maps.read_label_maps(root, files, maps, like)
        config = yolo_config.find_config(files)
        if config or (like and not files):  # a detector that found nothing leaves an empty folder
            return yolo.read_yolo(root, files, like, config)
        if of_kind("records"):
            return records.read_records(root, of_kind("records"))
        if with_suffix(files, ".xml"):  # nothing else was found, so let this reader say what is wrong with them
            return voc.read_voc(root, files)
        if dataset := conditions.read_condition_folders(root, files):
            return dataset
        unread = conditions.unread_labels(files)
        hint = f". If {unread[0].name} has the labels, export them again as COCO" if unread else ""
        raise DatasetError(root, f"holds no labels. Expected {FORMATS}{hint}")


def _read_document(path: Path) -> str:
    text = read_text(path)
    if not text or text.isspace():
        raise DatasetError(path, "is empty")
    return text


def _json_kind(text: str) -> str | None:
    """Tell the kind without parsing, so that a damaged file still reaches the reader that can explain its fault."""
    if re.match(r"\s*\[", text):
        return "results"
    return next((kind for kind, keys in _LIST_KEYS.items() if re.search(rf'"({keys})"\s*:\s*\[', text)), None)
