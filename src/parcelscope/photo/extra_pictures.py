"""Files that hold more than one picture: TIFF pages, MPO views, HEIC bursts and animations.

Only the main picture is inspected, so another one that may show something new must rule out release. The previews,
gain maps and depth maps that cameras add show nothing new.
"""

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.ExifTags import Base as Tag
from PIL.MpoImagePlugin import MpoImageFile

from parcelscope.geometry.frames import MAX_PIXELS
from parcelscope.photo.bit_depth import to_8_bits
from parcelscope.photo.decoding import Pixels, to_rgb

NOT_INSPECTED = (
    "The file holds more than one picture, and only the main one was inspected. "
    "Send each picture as a photo of its own."
)
MOST_PICTURES = 16  # a camera adds a few; a file with more is not examined
COMPARED_SIDE = 256  # pixels; a copy is compared with the main picture at no more than this size
MOST_DIFFERENCE = 20  # of 255, at any one pixel of that comparison

_MP_ENTRIES = 0xB002
_TIFF_TRANSPARENCY_MASK = 4  # a bit of NewSubfileType
# How Apple, Adobe, Google and ISO 21496 mark a gain map or a depth map in a JPEG's metadata.
_MAP_MARKS = (b"apdi:AuxiliaryImageType", b"hdrgm:", b"urn:iso:std:iso:ts:21496", b"depthData:", b"GDepth:")


def doubts(image: Image.Image, main: Pixels) -> tuple[str, ...]:
    """A doubt if the file behind `image` holds another view than `main`. Leaves `image` at another frame."""
    main_frame, most_pixels = image.tell(), MAX_PIXELS
    try:
        frames = getattr(image, "n_frames", 1)
        if frames > MOST_PICTURES:
            return (NOT_INSPECTED,)
        for frame in range(frames):
            if frame == main_frame or _is_listed_as_preview(image, frame):
                continue
            image.seek(frame)
            most_pixels -= image.width * image.height
            if most_pixels < 0 or not _adds_nothing(image, main):
                return (NOT_INSPECTED,)
    except Exception:  # a picture that cannot be decoded could show anything
        return (NOT_INSPECTED,)
    return ()


def _is_listed_as_preview(image: Image.Image, frame: int) -> bool:
    if not isinstance(image, MpoImageFile) or not image.mpinfo:
        return False
    return bool(image.mpinfo[_MP_ENTRIES][frame]["Attribute"]["MPType"].startswith("Large Thumbnail"))


def _adds_nothing(extra: Image.Image, main: Pixels) -> bool:
    if isinstance(extra, MpoImageFile) and _is_gain_or_depth_map(extra, main):
        return True
    if getattr(extra, "tag_v2", {}).get(Tag.NewSubfileType, 0) & _TIFF_TRANSPARENCY_MASK:
        return True
    pixels = np.asarray(to_rgb(to_8_bits(extra)[0]))
    is_blank = bool((pixels == pixels[0, 0]).all())
    return is_blank or _is_copy(pixels, main)


def _is_gain_or_depth_map(extra: MpoImageFile, main: Pixels) -> bool:
    """It is marked as one, or it is the small grey companion of a colour photo."""
    if any(mark in segment for _, segment in extra.applist for mark in _MAP_MARKS):
        return True
    is_smaller = extra.width < main.shape[1] and extra.height < main.shape[0]
    return extra.mode == "L" and is_smaller and bool((main[::8, ::8, 0] != main[::8, ::8, 2]).any())


def _is_copy(extra: Pixels, main: Pixels) -> bool:
    """Compared at a quarter of the copy's size, where compression and sharpening no longer show."""
    size = [min(max(side // 4, 1), COMPARED_SIDE) for side in (extra.shape[1], extra.shape[0])]

    def shrunk(pixels: Pixels) -> NDArray[np.int16]:
        return cv2.resize(pixels, size, interpolation=cv2.INTER_AREA).astype(np.int16)

    return bool(np.abs(shrunk(extra) - shrunk(main)).max() <= MOST_DIFFERENCE)
