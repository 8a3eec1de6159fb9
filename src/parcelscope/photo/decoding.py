"""What the decoders are asked to do, and what their failures mean to an operator."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from pillow_heif.as_plugin import register_heif_opener

from parcelscope.geometry.frames import MAX_PIXELS, TOO_MANY_PIXELS
from parcelscope.photo import corruption, jpeg, seams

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


@contextmanager
def refusing(name: str, sha256: str | None = None) -> Iterator[None]:
    """Turn a decoder's failure into a `PhotoError`."""
    try:
        yield
    except PhotoError:
        raise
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
    return Image.open(io.BytesIO(data), formats=FORMATS)


def decode_jpeg(data: bytes, reduction: int) -> Pixels:
    """Decode at 1/1, 1/2, 1/4 or 1/8 scale."""
    pixels = jpeg.decode(data, open_image(data).size, reduction)
    if seams.has_seam(pixels, block=8 // reduction):
        raise ValueError("its colours break at a seam")
    return corruption.whole(pixels, "JPEG")


def reduce(rgb: Image.Image, format: str | None, reduction: int) -> Pixels:
    """The same scales of a picture that is already decoded."""
    return corruption.whole(np.asarray(rgb.reduce(reduction)), format)


def to_rgb(image: Image.Image) -> Image.Image:
    """8-bit RGB, with 16-bit grey scaled and transparency laid on white."""
    if image.mode.startswith("I"):  # Pillow's own conversion clips these to white
        image = Image.fromarray((np.asarray(image) >> 8).clip(0, 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")
