"""parcelscope's own records, as predictions: each parcel and each damage region is an object."""

from pathlib import Path

import msgspec

from parcelscope.datasets.dataset import Dataset, ImageInfo, Sample
from parcelscope.datasets.files import blaming, decode_json, read_lines, read_text
from parcelscope.datasets.formats.coco_objects import Coordinate
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import check_size
from parcelscope.evidence import DAMAGE_KINDS
from parcelscope.geometry import Box, Mask
from parcelscope.geometry.frames import check_frame, checked
from parcelscope.record import readable_version


class _Rle(msgspec.Struct):
    size: tuple[int, int]
    counts: str


class _Region(msgspec.Struct):
    """Only the fields that are measured. Others are ignored, so records from the station's API can be read too."""

    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate]
    score: float
    mask: _Rle
    kind: str = "parcel"
    damage: "list[_Region]" = []


class _Photo(msgspec.Struct):
    name: str
    width: int | None = None
    height: int | None = None
    refused: str | None = None
    parcels: list[_Region] = []


class _Versioned(msgspec.Struct):
    schema_version: int = 1


class _Record(msgspec.Struct):
    photos: list[_Photo]


def read_records(source: Path, files: list[Path]) -> Dataset:
    """Read `files`. Each holds one record, or one record on each line."""
    samples, notes = [], []
    for path in files:
        lines = read_lines(path)
        one_a_line = bool(lines) and lines[0][1].endswith("}")
        documents = lines if one_a_line or not lines else [(None, read_text(path))]
        for place, text in documents:
            with blaming(path, place):
                readable_version(decode_json(text, _Versioned).schema_version)
                for photo in decode_json(text, _Record).photos:
                    if photo.width and photo.height:
                        samples.append(_sample(ImageInfo(photo.name, photo.width, photo.height), photo.parcels))
                    else:
                        notes.append(f"{path}: {photo.name} has no predictions, since it was refused: {photo.refused}")
    return Dataset.of(source, "records", samples, ("parcel", *DAMAGE_KINDS), notes)


def _sample(image: ImageInfo, parcels: list[_Region]) -> Sample:
    check_frame(image.width, image.height)
    instances = []
    for region in (region for parcel in parcels for region in (parcel, *parcel.damage)):
        mask = checked(Mask.from_rle(msgspec.structs.asdict(region.mask)))
        check_size(image.name, (mask.width, mask.height), (image.width, image.height))
        instances.append(Instance(region.kind, Box(*region.box), mask, region.score, stated_area=mask.area))
    return Sample(image, tuple(instances))
