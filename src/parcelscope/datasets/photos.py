"""The photos that labels describe: where they are, and whether they have the size that the labels state."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from parcelscope.datasets.dataset import ImageInfo
from parcelscope.datasets.files import PHOTO_SUFFIXES, DatasetError, blaming, split_named, with_suffix
from parcelscope.datasets.names import NameIndex
from parcelscope.geometry.frames import check_frame

QUARTER_TURNS = (5, 6, 7, 8)  # the EXIF orientations that swap width and height


class SizeMismatchError(ValueError):
    """Labels were drawn on a picture of another size than the photo `name`."""

    def __init__(self, name: str, labelled: tuple[int, int], actual: tuple[int, int]) -> None:
        cause = "the unrotated photo (EXIF orientation)" if labelled == actual[::-1] else "a resized copy"
        sizes = f"{labelled[0]}x{labelled[1]} against {actual[0]}x{actual[1]}"
        super().__init__(f"size mismatch for {name}: {sizes}; one was probably made on {cause}")
        self.image = ImageInfo(name, *actual)


class SizeMismatches:
    """Collects the photos whose labels have another size, so that a few of them do not refuse a whole data set."""

    def __init__(self) -> None:
        self.images: list[ImageInfo] = []
        self._errors: list[DatasetError] = []

    @contextmanager
    def skipping(self, path: Path, place: str | None = None) -> Iterator[None]:
        """Like `blaming`, but a size mismatch only ends the block, and is remembered."""
        with blaming(path, place):
            try:
                yield
            except SizeMismatchError as error:
                self.images.append(error.image)
                self._errors.append(DatasetError(path, str(error), place))

    def notes(self, photos_read: int) -> list[str]:
        """Return a note for each skipped photo. If most photos were skipped, raise the first `DatasetError`."""
        if len(self._errors) > photos_read:
            raise self._errors[0]
        return [f"{error}. The photo is left out" for error in self._errors]


def upright_size(path: Path) -> tuple[int, int]:
    """Return a photo's width and height after EXIF rotation. Only the header is read."""
    from PIL import ExifTags, Image  # imported late, because labels without photos do not need it

    from parcelscope.photo.decoding import FORMATS, PhotoError, refusing

    try:
        with refusing(path.name), Image.open(path, formats=FORMATS) as image:
            # getexif() decodes every pixel of a PNG that has no EXIF, and Pillow gives a TIFF's size upright already.
            has_exif = "exif" in image.info and image.format != "TIFF"
            turned = has_exif and image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
            return (image.height, image.width) if turned else image.size
    except PhotoError as error:
        raise DatasetError(path, error.cause) from error


def check_size(name: str, labelled: tuple[int, int], actual: tuple[int, int]) -> None:
    """Raise `SizeMismatchError` unless the two (width, height) sizes are equal."""
    if labelled != actual:
        raise SizeMismatchError(name, labelled, actual)


def checked_size(name: str, stated: tuple[int, int], path: Path | None) -> tuple[int, int]:
    """Return the size that a label file states, after checking it against the photo at `path`, if there is one.

    Some tools state a size of 0. The photo's own size is then used.
    """
    actual = upright_size(path) if path else stated
    if all(stated):
        check_size(name, stated, actual)
    if not all(actual):
        raise ValueError(f"{name} needs a width and height, or its photo beside the labels")
    check_frame(*actual)
    return actual


class PhotoFolder:
    """The photos among `files`. Each is named by its path below `root`."""

    def __init__(self, root: Path, files: list[Path]) -> None:
        self.root = root
        self.paths = with_suffix(files, *PHOTO_SUFFIXES)
        self._candidates = [path for path in self.paths if not _is_derived(path)]
        self._index = NameIndex(map(self.name, self._candidates))

    def name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def info(self, path: Path) -> ImageInfo:
        with blaming(path):
            return _info(self.name(path), (0, 0), path)

    def described_by(self, labels: Path, stated_name: str, stated_size: tuple[int, int]) -> ImageInfo:
        """Return the photo that the file `labels` describes.

        The label file's own name is tried first, because the name stated inside it is stale after a rename. If no photo
        is found, the result has the stated size and no path.
        """
        own_name = self.name(labels.with_suffix(""))
        for name in (own_name, stated_name):
            if (number := self._index.find(name)) is not None:
                path = self._candidates[number]
                return _info(self.name(path), stated_size, path)
        # LabelMe states a path from the label file, which may lead out of the folder: ..\photos\a.jpg
        stated_path = labels.parent / stated_name.replace("\\", "/")
        exists = stated_path.suffix.lower() in PHOTO_SUFFIXES and os.path.isfile(stated_path)  # noqa: PTH113 (never raises)
        return _info(own_name + Path(stated_name).suffix, stated_size, stated_path if exists else None)


def _info(name: str, stated_size: tuple[int, int], path: Path | None) -> ImageInfo:
    return ImageInfo(name, *checked_size(name, stated_size, path), path, split=split_named(*name.split("/")))


def _is_derived(path: Path) -> bool:
    """Whether a picture is a label map or a preview. VOC-style exports give these the names of their photos."""
    folder = path.parent.name
    return folder.startswith(("SegmentationClass", "SegmentationObject")) or folder.endswith("Visualization")
