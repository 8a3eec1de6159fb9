"""Pascal VOC: an XML file a photo."""

from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

from parcelscope import disk
from parcelscope.datasets.dataset import Dataset, ImageInfo, Sample
from parcelscope.datasets.files import DatasetError, blaming, read_lines, split_named, with_suffix
from parcelscope.datasets.formats.shapes import drawn_box, drawn_polygon, shape_at
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import PhotoFolder

MAX_XML_BYTES = 10_000_000  # expat limits what entities add, to a hundred times a file's size


def read_voc(root: Path, files: list[Path]) -> Dataset:
    folder, samples, notes = PhotoFolder(root, files), [], list[str]()
    lists = [path for path in files if path.parent.parts[-2:] == ("ImageSets", "Main") and split_named(path.stem)]
    splits = {name: split_named(path.stem) for path in lists for _, name in read_lines(path)}
    for path in with_suffix(files, ".xml"):
        annotation = _parse(path)
        with blaming(path):
            width, height = (int(float(annotation.findtext(f"size/{side}") or 0)) for side in ("width", "height"))
            image = folder.described_by(path, (annotation.findtext("filename") or "").strip(), (width, height))
        instances = []
        for number, element in enumerate(annotation.iterfind("object"), start=1):
            with shape_at(path, f"object {number}", notes):
                instances.append(_instance(element, image))
        samples.append(Sample(replace(image, split=splits.get(path.stem, image.split)), tuple(instances)))
    return Dataset.of(root, "Pascal VOC", samples, notes=notes)


def _parse(path: Path) -> ElementTree.Element:
    try:
        with blaming(path):
            annotation = ElementTree.fromstring(disk.read_bytes(path, MAX_XML_BYTES))
    except (ElementTree.ParseError, LookupError) as error:
        raise DatasetError(path, f"is not valid XML: {error}") from error
    if annotation.tag != "annotation":
        raise DatasetError(path, f"starts with <{annotation.tag}>, not <annotation>; export as Pascal VOC or COCO")
    return annotation


def _instance(element: ElementTree.Element, image: ImageInfo) -> Instance:
    label = _text(element, "name")
    if points := [float(point.text or "") for point in element.iterfind("polygon/*")]:  # Roboflow's x1, y1, x2, ...
        shape = drawn_polygon(label, points, image)
    else:
        corners = [float(_text(element, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")]
        shape = drawn_box(label, corners, image)
    attributes: dict[str, object] = {
        flag: True for flag in ("difficult", "truncated", "occluded") if _is_set(element.findtext(flag))
    }
    attributes |= {_text(extra, "name"): extra.findtext("value") for extra in element.iterfind("attributes/attribute")}
    return replace(shape, attributes=attributes)


def _is_set(flag: str | None) -> bool:
    return (flag or "").strip().lower() in ("1", "true")


def _text(element: ElementTree.Element, tag: str) -> str:
    if text := (element.findtext(tag) or "").strip():
        return text
    raise ValueError(f"<{tag}> is missing or empty")
