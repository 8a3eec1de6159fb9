"""PNG label maps, in which each pixel's value is its class. All pixels of one class in a photo become one instance."""

import io
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from parcelscope import disk
from parcelscope.datasets.dataset import LABEL_MAPS, Dataset, ImageInfo, Sample
from parcelscope.datasets.files import PHOTO_SUFFIXES, DatasetError, blaming, with_suffix
from parcelscope.datasets.formats.legends import (
    BACKGROUND,
    IGNORED,
    Legend,
    Value,
    find_legends,
    nearest_legend,
    read_legend,
)
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import PhotoFolder, SizeMismatches
from parcelscope.geometry import Mask
from parcelscope.geometry.frames import check_frame
from parcelscope.photo import corruption
from parcelscope.photo.decoding import FORMATS, MAX_BYTES, refusing

Pixels = NDArray[np.int32]

MAX_VALUES = 256  # a picture with more is a photo, or a map that was smoothed

# What values mean if no legend names them, following Pascal VOC.
_DEFAULTS: Legend = {0: BACKGROUND, (0, 0, 0): BACKGROUND, 255: IGNORED, (224, 224, 192): IGNORED}
_FOLDERS = ("segmentationclass", "segmentationclasspng", "masks", "labels", "annotations")
_BRUSH = re.compile(r"(task-\d+)-annotation-\d+-by-[^-]*-[^-]+-(.+)-\d+")  # Label Studio's file for one brush region


def find_maps(root: Path, files: list[Path]) -> list[Path]:
    """Return the PNG files that are label maps, judging by their names, or else their folders, or else their pixels."""
    pictures = with_suffix(files, ".png")
    if named := [path for path in pictures if _photo_stem(path) != path.stem]:
        return named
    if placed := [path for path in pictures if any(part.lower() in _FOLDERS for part in _folders(root, path))]:
        return placed
    only_png = len(pictures) == len(with_suffix(files, *PHOTO_SUFFIXES))
    return pictures if only_png and all(map(_is_map, pictures[:5])) else []


def read_label_maps(root: Path, files: list[Path], maps: list[Path], like: Dataset | None) -> Dataset:
    """Read `maps`, and look for their photos among `files`. Maps with no legend use that of the reference `like`."""
    if maps[0].absolute().parent.name.startswith("SegmentationObject"):
        raise DatasetError(root, "holds maps of object numbers, not of classes; give the SegmentationClass folder")
    legend_files = find_legends(root)
    if not legend_files and like and like.format == LABEL_MAPS:
        legend_files = find_legends(like.source)
    legend_of = {path: nearest_legend(path, legend_files) for path in maps}
    legends = {file: read_legend(file) if file else {} for file in dict.fromkeys(legend_of.values())}
    folder, mismatches = PhotoFolder(root, sorted(set(files) - set(maps))), SizeMismatches()
    images: dict[Path, ImageInfo] = {}
    regions: dict[Path, list[tuple[Value, Mask]]] = {}
    for path in maps:
        with mismatches.skipping(path):
            pixels = _read_map(path)
            photo = path.with_stem(_photo_stem(path))
            images[path] = folder.described_by(photo, photo.name, (pixels.shape[1], pixels.shape[0]))
            brush = _BRUSH.fullmatch(path.stem)
            regions[path] = [(brush[2], Mask.from_array(_painted(pixels)))] if brush else _regions(pixels)
    notes = mismatches.notes(len(images))

    classes = list(dict.fromkeys(name for one in legends.values() for name in one.values() if name != BACKGROUND))
    defaults = dict(_DEFAULTS)
    values = {value for found in regions.values() for value, _ in found}
    if values - {0} == {255} and len(classes) <= 1 and not any(255 in legend for legend in legends.values()):
        defaults[255] = classes[0] if classes else "foreground"
        notes.append(f"{root}: the maps hold only 0 and 255, so 255 is read as {defaults[255]}, not as ignored")

    instances: dict[str, list[Instance]] = defaultdict(list)  # a photo has several files if it was brushed
    for path, found in regions.items():
        with blaming(path):
            legend_file = legend_of[path]
            instances[images[path].name] += _instances(found, defaults | legends[legend_file], legend_file)
    by_name = {image.name: image for image in images.values()}
    samples = [Sample(by_name[name], tuple(found)) for name, found in instances.items()]
    return replace(Dataset.of(root, LABEL_MAPS, samples, classes, notes), left_out=tuple(mismatches.images))


def read_mask(path: Path) -> Mask:
    """Read a PNG that has 0 for background and one other value, or raise `DatasetError`."""
    with blaming(path):
        pixels = _read_map(path)
        regions = [mask for value, mask in _regions(pixels) if _DEFAULTS.get(value) != BACKGROUND]
        if len(regions) > 1:
            raise ValueError(f"is not binary: it has {len(regions)} values besides 0. Use evaluate for label maps")
    return regions[0] if regions else Mask.empty(pixels.shape[1], pixels.shape[0])


def decode_map(png: bytes) -> Pixels:
    """Return a PNG's (height, width) values, or its (height, width, 3) colours if it is not grey."""
    if not png.startswith(b"\x89PNG"):
        raise ValueError("is not a PNG file, as a mask must be: other formats can change its values")
    with refusing("the PNG"):
        picture = Image.open(io.BytesIO(png), formats=["PNG"])
    check_frame(*picture.size)
    with refusing("the PNG"):
        corruption.check_file(picture, png)
        pixels = np.asarray(picture.convert("RGB") if len(picture.getbands()) > 1 else picture).astype(np.int32)
    if "A" in picture.getbands():
        pixels = _without_transparent(pixels, np.asarray(picture.getchannel("A")))
    is_grey = pixels.ndim == 3 and (pixels == pixels[..., :1]).all()
    return pixels[..., 0] if is_grey else pixels


def _without_transparent(colours: Pixels, alpha: NDArray[np.uint8]) -> Pixels:
    """Make transparent pixels background. If only the transparency varies, it is itself the mask."""
    opaque = _painted(alpha.astype(np.int32))
    if opaque.all() or not opaque.any():
        return colours
    if not colours[opaque].any():
        return opaque.astype(np.int32) * 255
    return np.asarray(colours * opaque[..., None])


def _photo_stem(path: Path) -> str:
    """Return the stem of the photo that a map belongs to, by the naming habits of the tools."""
    if brush := _BRUSH.fullmatch(path.stem):
        return brush[1]
    if path.name == "label.png" and path.with_name("img.png").is_file():  # LabelMe's export of a single photo
        return "img"
    return path.stem.removesuffix("_mask")


def _read_map(path: Path) -> Pixels:
    return decode_map(disk.read_bytes(path, MAX_BYTES))


def _painted(pixels: Pixels) -> NDArray[np.bool_]:
    """Return the pixels above half strength, because a brush has soft edges."""
    strength = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    return np.asarray(2 * strength > strength.max())


def _folders(root: Path, path: Path) -> tuple[str, ...]:
    return (root.absolute().name, *path.relative_to(root).parent.parts)


def _is_map(path: Path) -> bool:
    with blaming(path), refusing(path.name), Image.open(path, formats=FORMATS) as picture:
        grey = picture.mode.startswith("I") or (picture.mode in ("1", "L", "P") and picture.getcolors(64) is not None)
        return picture.format == "PNG" and grey


def _regions(pixels: Pixels) -> list[tuple[Value, Mask]]:
    """Return each value in the map with the mask of its pixels."""
    codes = pixels @ (1 << 16, 1 << 8, 1) if pixels.ndim == 3 else pixels  # a colour as one number
    present = np.flatnonzero(np.bincount(codes.ravel())).tolist()
    if len(present) > MAX_VALUES:
        raise ValueError(f"has {len(present)} colours, so it is a photo or was resized with smoothing")
    regions: list[tuple[Value, Mask]] = []
    for code in present:
        value = tuple(code.to_bytes(3)) if pixels.ndim == 3 else code
        regions.append((value, Mask.from_array(codes == code)))
    return regions


def _instances(regions: list[tuple[Value, Mask]], legend: Legend, legend_file: Path | None) -> list[Instance]:
    instances = []
    for value, mask in regions:
        if legend_file and value not in legend and not isinstance(value, str):
            raise ValueError(f"has the value {value}, which {legend_file.name} does not name")
        name = legend.get(value, str(value))
        if name != BACKGROUND and (box := mask.box):
            instances.append(Instance(name, box, mask, crowd=name == IGNORED))
    return instances
