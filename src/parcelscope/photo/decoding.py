"""Sets up Pillow's decoders, and turns their failures into messages for an operator."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from pillow_heif.as_plugin import register_heif_opener

from parcelscope.geometry.frames import MAX_PIXELS, TOO_MANY_PIXELS
from parcelscope.photo import bit_depth

Pixels = NDArray[np.uint8]  # (height, width, 3), RGB

MAX_BYTES = 200_000_000

# A short list keeps Pillow's rarely used parsers, one of which runs Ghostscript, away from uploads. JPEG includes MPO.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")

register_heif_opener()
if Image.MAX_IMAGE_PIXELS is not None:  # Pillow's own limit is below a 200-megapixel phone photo
    Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class PhotoError(ValueError):
    """A photo that is refused. `sha256` is the hash of its bytes, if they were read."""

    def __init__(self, name: str, cause: str, sha256: str | None = None) -> None:
        super().__init__(name, cause, sha256)
        self.name, self.cause, self.sha256 = name, cause, sha256

    def __str__(self) -> str:
        return f"{self.name}: {self.cause}"


class UnsupportedPhotoError(ValueError):
    """A photo that is sound, but of a kind or size that is not read. `refusing` adds its name."""


@contextmanager
def refusing(name: str, sha256: str | None = None) -> Iterator[None]:
    """Turn a decoder's failure into a `PhotoError`."""
    try:
        yield
    except PhotoError:
        raise
    except UnsupportedPhotoError as error:
        raise PhotoError(name, str(error), sha256) from error
    except UnidentifiedImageError as error:
        cause = "it is not an image in a supported format, or its header is damaged"
        raise PhotoError(name, cause, sha256) from error
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise PhotoError(name, f"it is {TOO_MANY_PIXELS}", sha256) from error
    except MemoryError as error:
        raise PhotoError(name, "there is not enough memory to decode it", sha256) from error
    except Exception as error:  # on damaged data, decoders raise anything from EOFError to struct.error
        raise PhotoError(name, f"it is cut short or damaged ({str(error).strip()})", sha256) from error


def open_image(data: bytes) -> Image.Image:
    """Read the header only. The format comes from the content, never from a name."""
    try:
        return Image.open(io.BytesIO(data), formats=FORMATS)
    except UnidentifiedImageError:
        if bits := bit_depth.unsupported_bits(data):
            cause = f"its bit depth, {bits} bits a sample, is not supported; save it with 8 bits"
            raise UnsupportedPhotoError(cause) from None
        raise


def to_rgb(image: Image.Image) -> Image.Image:
    """An 8-bit image as RGB, with any transparency laid on white."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
