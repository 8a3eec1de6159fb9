"""The photos that labels describe: where they are, and whether they have the stated size."""

from pathlib import Path

from parcelscope.datasets.dataset import ImageInfo
from parcelscope.datasets.files import PHOTO_SUFFIXES, DatasetError, blaming, split_named, with_suffix
from parcelscope.datasets.names import NameIndex
from parcelscope.geometry.frames import check_frame


def upright_size(path: Path) -> tuple[int, int]:
    """Width and height, from the header alone."""
    from PIL import ExifTags, Image  # not paid for by labels that come without their photos

    from parcelscope.photo.decoding import FORMATS, PhotoError, refusing

    try:
        with refusing(path.name), Image.open(path, formats=FORMATS) as image:
            # Asking a PNG without EXIF for it decodes every pixel, and a TIFF's size is upright already.
            tagged = "exif" in image.info and image.format != "TIFF"
            turned = tagged and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            return (image.height, image.width) if turned else image.size
    except PhotoError as error:
        raise DatasetError(path, error.cause) from error


def check_size(name: str, labelled: tuple[int, int], actual: tuple[int, int]) -> None:
    """Raise `ValueError` unless labels were drawn on a frame of the `actual` size."""
    if labelled != actual:
        cause = "the unrotated photo (EXIF orientation)" if labelled == actual[::-1] else "a resized copy"
        sizes = ["x".join(map(str, size)) for size in (labelled, actual)]
        raise ValueError(f"size mismatch for {name}: {sizes[0]} against {sizes[1]}; one was probably made on {cause}")


def settled_size(name: str, stated: tuple[int, int], path: Path | None) -> tuple[int, int]:
    """The size that a label file states, checked against the photo; the photo's own if it states 0."""
    actual = upright_size(path) if path else stated
    if all(stated):
        check_size(name, stated, actual)
    if not all(actual):
        raise ValueError(f"{name} needs a width and height, or its photo beside the labels")
    check_frame(*actual)
    return actual


class PhotoFolder:
    """The photos among `files`, which lie under `root`."""

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root, self.paths = root, with_suffix(files, *PHOTO_SUFFIXES)
        # Label maps often share their photos' stems.
        self._candidates = [path for path in self.paths if not path.parent.name.startswith("Segmentation")]
        self._index = NameIndex(map(self.name, self._candidates))

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def info(self, path: Path) -> ImageInfo:
        name = self.name(path)
        with blaming(path):
            return ImageInfo(name, *settled_size(name, (0, 0), path), path, split=split_named(*name.split("/")))

    def described_by(self, labels: Path, stated_name: str, stated_size: tuple[int, int]) -> ImageInfo:
        """The photo of a file that labels one. Its own name comes first: the stated one is stale after a rename."""
        own_name = self.name(labels.with_suffix(""))
        number = self._index.find(own_name)
        number = self._index.find(stated_name) if number is None else number
        path = None if number is None else self._candidates[number]
        name = self.name(path) if path else own_name + Path(stated_name).suffix
        return ImageInfo(name, *settled_size(name, stated_size, path), path, split=split_named(*name.split("/")))
