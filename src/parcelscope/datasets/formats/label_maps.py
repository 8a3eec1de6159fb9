"""PNG label maps: each pixel holds its class. Each class of a photo becomes one instance."""

import io
import re
from collections import defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from parcelscope import disk
from parcelscope.datasets.dataset import LABEL_MAPS, Dataset, ImageInfo, Sample
from parcelscope.datasets.files import blaming, with_suffix
from parcelscope.datasets.formats.legends import BACKGROUND, Value, find_legend, read_legend
from parcelscope.datasets.objects import Instance
from parcelscope.datasets.photos import PhotoFolder
from parcelscope.geometry import Mask
from parcelscope.geometry.frames import check_frame
from parcelscope.photo import corruption
from parcelscope.photo.decoding import FORMATS, MAX_BYTES, refusing

Pixels = NDArray[np.int32]

IGNORED = "ignored"  # the class of the crowd that holds a map's ignored pixels
MAX_VALUES = 256  # a picture with more is a photo, or a map that was smoothed

_UNNAMED: dict[Value, str] = {0: BACKGROUND, (0, 0, 0): BACKGROUND, 255: IGNORED, (224, 224, 192): IGNORED}  # as in VOC
_FOLDERS = ("segmentationclass", "masks", "labels", "annotations")
_BRUSH = re.compile(r"(task-\d+)-annotation-\d+-by-[^-]+-[^-]+-(.+)-\d+")  # Label Studio: a file a brush stroke


def find_maps(root: Path, files: list[Path]) -> list[Path]:
    """The PNG files that are label maps: by their place or name, or else all if the first are plainly maps."""
    pictures = with_suffix(files, ".png")
    named = [path for path in pictures if path.stem.endswith("_mask") or _BRUSH.fullmatch(path.stem)]
    placed = [path for path in pictures if any(part.lower() in _FOLDERS for part in _folders(root, path))]
    alone = len(pictures) == len(PhotoFolder(root, files).paths)
    return named or placed or (pictures if alone and all(map(_is_map, pictures[:5])) else [])


def read_label_maps(root: Path, files: list[Path], maps: list[Path], like: Dataset | None) -> Dataset:
    """Maps with no legend of their own use that of `like`."""
    listing = find_legend(root) or (find_legend(like.source) if like and like.format == LABEL_MAPS else None)
    legend = read_legend(listing) if listing else {}
    folder = PhotoFolder(root, sorted(set(files) - set(maps)))
    images: dict[str, ImageInfo] = {}
    regions: dict[str, list[tuple[Value, Mask]]] = defaultdict(list)
    for path in maps:
        with blaming(path):
            pixels, brush = _read_map(path), _BRUSH.fullmatch(path.stem)
            named = path.with_stem(brush[1] if brush else path.stem.removesuffix("_mask"))
            image = folder.described_by(named, named.name, (pixels.shape[1], pixels.shape[0]))
            images[image.name] = image
            found = [(brush[2], Mask.from_array(_painted(pixels)))] if brush else _regions(pixels)
            if listing and (unknown := [v for v, _ in found if v not in _UNNAMED | legend and not brush]):
                raise ValueError(f"has the value {unknown[0]}, which {listing.name} does not name")
            regions[image.name] += found

    values = {value for found in regions.values() for value, _ in found}
    notes = []
    listed = list(dict.fromkeys(name for name in legend.values() if name != BACKGROUND))
    if values - {0} == {255} and len(listed) <= 1 and 255 not in legend:
        legend[255] = next(iter(listed), "foreground")
        notes.append(f"{root}: the maps hold only 0 and 255, so 255 is read as {legend[255]}, not as ignored")
    names = {value: str(value) for value in values} | _UNNAMED | legend
    samples = [Sample(images[name], _instances(found, names)) for name, found in regions.items()]
    return Dataset.of(root, LABEL_MAPS, samples, listed, notes)


def read_mask(path: Path) -> Mask:
    """A PNG with 0 for background and one other value."""
    with blaming(path):
        pixels = _read_map(path)
        regions = [mask for value, mask in _regions(pixels) if _UNNAMED.get(value) != BACKGROUND]
        if len(regions) > 1:
            raise ValueError(f"is not binary: it has {len(regions)} values besides 0. Use evaluate for label maps")
    return regions[0] if regions else Mask.empty(pixels.shape[1], pixels.shape[0])


def decode_map(png: bytes) -> Pixels:
    """(height, width) values, or (height, width, 3) colours if the picture is not grey."""
    if not png.startswith(b"\x89PNG"):
        raise ValueError("is not a PNG file, as a mask must be: other formats can change its values")
    with refusing("the PNG"):
        picture = Image.open(io.BytesIO(png), formats=["PNG"])
    check_frame(*picture.size)
    with refusing("the PNG"):
        corruption.check_file(picture, png)
        pixels = np.asarray(picture.convert("RGB") if len(picture.getbands()) > 1 else picture).astype(np.int32)
    return pixels[..., 0] if pixels.ndim == 3 and (pixels == pixels[..., :1]).all() else pixels


def _read_map(path: Path) -> Pixels:
    return decode_map(disk.read_bytes(path, MAX_BYTES))


def _painted(pixels: Pixels) -> NDArray[np.bool_]:
    """A brush has soft edges: a pixel belongs to it from half strength."""
    strength = pixels.max(axis=2) if pixels.ndim == 3 else pixels
    return np.asarray(2 * strength > strength.max())


def _folders(root: Path, path: Path) -> tuple[str, ...]:
    return (root.absolute().name, *path.relative_to(root).parent.parts)


def _is_map(path: Path) -> bool:
    with blaming(path), refusing(path.name), Image.open(path, formats=FORMATS) as picture:
        grey = picture.mode.startswith("I") or (picture.mode in ("1", "L", "P") and picture.getcolors(64) is not None)
        return picture.format == "PNG" and grey


def _regions(pixels: Pixels) -> list[tuple[Value, Mask]]:
    codes = pixels @ (1 << 16, 1 << 8, 1) if pixels.ndim == 3 else pixels
    present = np.flatnonzero(np.bincount(codes.ravel())).tolist()
    if len(present) > MAX_VALUES:
        raise ValueError(f"has {len(present)} colours, so it is a photo or was resized with smoothing")
    return [(tuple(code.to_bytes(3)) if pixels.ndim == 3 else code, Mask.from_array(codes == code)) for code in present]


def _instances(found: list[tuple[Value, Mask]], names: dict[Value, str]) -> tuple[Instance, ...]:
    named = ((names[value], mask) for value, mask in found if names[value] != BACKGROUND)
    return tuple(Instance(name, box, mask, crowd=name == IGNORED) for name, mask in named if (box := mask.box))
