"""Pictures with more than 8 bits a sample.

Industrial cameras often store 10, 12 or 14 bits in a 16-bit file and do not say so. Such a picture cannot be told from
an underexposed one. It is brightened so that a person can see it, and it gets a doubt so that the model's verdict on it
is not used.
"""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from parcelscope.photo import jpeg

CAMERA_DEPTHS = (8, 10, 12, 14)
UNKNOWN_DEPTH = (
    "The photo has a bit depth of 16, but its values need only {bits} bits. If the camera gives {bits}-bit data, "
    "set it to save 8 bits. If not, the photo is underexposed: take the photo again."
)


def has_16_bit_colour(image: Image.Image) -> bool:
    """Whether the file has 16-bit colour. Ask before loading: Pillow keeps only the high bytes, and forgets."""
    is_colour = image.format in ("PNG", "TIFF") and image.mode in ("RGB", "RGBA")
    return is_colour and any(";16" in str(tile.args) for tile in getattr(image, "tile", ()))


def to_8_bits(image: Image.Image, *, had_16_bit_colour: bool = False) -> tuple[Image.Image, tuple[str, ...]]:
    """Returns `image` with 8 bits a sample, and a doubt if its true depth is unknown."""
    if image.mode.startswith("I"):
        samples = np.asarray(image).clip(0, 2**16 - 1).astype(np.uint16)
    elif had_16_bit_colour:
        samples = np.asarray(image).astype(np.uint16) * np.uint16(256)
    else:
        return image, ()
    eight_bits, doubts = from_16_bits(samples, _declared_bits(image))
    return Image.fromarray(eight_bits), doubts


def from_16_bits(samples: NDArray[np.uint16], declared_bits: int = 16) -> tuple[NDArray[np.uint8], tuple[str, ...]]:
    """Scale grey, RGB or RGBA samples to 8 bits. Returns them, and a doubt if their true depth is unknown."""
    has_alpha = samples.shape[2:] == (4,)
    colour = samples[..., :3] if has_alpha else samples
    bits_used = int(colour.max(initial=0)).bit_length()
    doubts: tuple[str, ...] = ()
    if bits_used <= declared_bits < 16:
        bits = declared_bits
    else:
        bits = next((depth for depth in CAMERA_DEPTHS if bits_used <= depth), 16)
        if bits < 16:
            doubts = (UNKNOWN_DEPTH.format(bits=bits),)
    return (samples >> (bits - 8)).clip(0, 255).astype(np.uint8), doubts


def unsupported_bits(data: bytes) -> int | None:
    """The bits a sample of a TIFF or JPEG that Pillow could not open, if they are neither 8 nor 16."""
    if data.startswith(b"\xff\xd8"):
        bits = jpeg.precision(data)
    elif data.startswith((b"II*\0", b"MM\0*")):
        tags, file = TiffImagePlugin.ImageFileDirectory_v2(data[:8]), io.BytesIO(data)
        file.seek(tags.next)
        tags.load(file)
        bits = _largest(tags.get(Tag.BitsPerSample, 8))
    else:
        return None
    return None if bits in (8, 16) else bits


def _declared_bits(image: Image.Image) -> int:
    """The bits per sample that the file states. Only TIFF can state fewer than 16 in a 16-bit file."""
    tags = getattr(image, "tag_v2", {})
    by_size = _largest(tags.get(Tag.BitsPerSample, 16))
    by_maximum = _largest(tags.get(Tag.MaxSampleValue, 2**16 - 1)).bit_length()
    return max(min(by_size, by_maximum), 8)


def _largest(tag: Any) -> int:
    """A TIFF tag has one value, or one for each channel."""
    return int(np.max(tag))
